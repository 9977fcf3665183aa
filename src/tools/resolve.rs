//! From what a caller typed to one thing on the site. An id is tried first, then the whole name.
//! Part of a name never picks anything: it only fills the list of candidates.

use headgate_site::{Input, LONGEST_NAME, Name, NameKey, Output, OutputKind, Place, Sequence, Site, closest};
use uuid::Uuid;

use super::thing::{self, Thing};
use super::{Failure, ReasonCode};

pub(super) const MOST_CANDIDATES: usize = 10;

pub(super) trait Named {
    fn uuid(&self) -> Uuid;
    fn name(&self) -> &Name;
}

macro_rules! named {
    ($($kind:ty),+) => {$(
        impl Named for &$kind {
            fn uuid(&self) -> Uuid {
                self.id.0
            }

            fn name(&self) -> &Name {
                &self.name
            }
        }
    )+};
}
named!(Place, Output, Input, Sequence, headgate_site::Function);

impl Named for (Uuid, &Name) {
    fn uuid(&self) -> Uuid {
        self.0
    }

    fn name(&self) -> &Name {
        self.1
    }
}

/// Everything that has this id or name.
pub(super) fn matching<T: Named>(typed: &str, among: impl Iterator<Item = T> + Clone) -> Vec<T> {
    if typed.chars().count() > 4 * LONGEST_NAME {
        return Vec::new();
    }
    let by_id = typed.trim().parse::<Uuid>().ok().and_then(|id| among.clone().find(|item| item.uuid() == id));
    let key = NameKey::new(typed);
    by_id.map_or_else(|| among.filter(|item| *item.name().key() == key).collect(), |item| vec![item])
}

/// `what` is a noun such as "output". For a list whose names are unique.
pub(super) fn one<T: Named>(
    what: &str,
    typed: &str,
    among: impl Iterator<Item = T> + Clone,
) -> Result<T, Failure> {
    matching(typed, among.clone()).pop().ok_or_else(|| not_found(what, typed, &among.collect::<Vec<_>>()))
}

pub(super) fn not_found(what: &str, typed: &str, among: &[impl Named]) -> Failure {
    let typed: String = typed.chars().take(LONGEST_NAME).collect();
    let key = NameKey::new(&typed);
    // No name is like an id, and a plot's id comes this way each time that it is looked up.
    let is_id = typed.trim().parse::<Uuid>().is_ok();
    let nearest = closest(&typed, among.iter().filter(|_| !is_id).map(|item| item.name().as_str()));
    let mut names: Vec<_> = among.iter().map(Named::name).collect();
    names.sort_by_key(|name| (Some(name.as_str()) != nearest, !name.key().as_str().contains(key.as_str())));
    names.truncate(MOST_CANDIDATES);
    let hint = nearest.map(|name| format!(" Did you mean {name:?}?")).unwrap_or_default();
    Failure::failed(format!("There is no {what} {typed:?}.{hint}"))
        .because(ReasonCode::TargetNotFound)
        .with("status", "needs_disambiguation")
        .with("available_targets", names)
        .with("available_total", among.len())
}

pub(super) fn output<'a>(site: &'a Site, typed: &str) -> Result<&'a Output, Failure> {
    one("output", typed, site.outputs.iter())
}

/// An output, or a place that stands for its only valve, so that "water Bench A" needs no look-up.
pub(super) fn output_or_valve_of_place<'a>(site: &'a Site, typed: &str) -> Result<&'a Output, Failure> {
    output(site, typed).or_else(|missing| {
        let Some(place) = matching(typed, site.places.iter()).pop() else { return Err(missing) };
        let inside: Vec<_> =
            site.outputs.iter().filter(|output| site.is_within(output.place, place.id)).collect();
        let valves: Vec<_> =
            inside.iter().copied().filter(|output| output.kind == OutputKind::Valve).collect();
        match valves[..] {
            [valve] => Ok(valve),
            _ if inside.is_empty() => Err(missing),
            _ => {
                let choices: Vec<_> = inside.into_iter().map(Thing::Output).collect();
                let message =
                    format!("{} is a place, with {} valves. Name an output.", place.name, valves.len());
                Err(Failure { message, ..thing::ambiguous(site, &place.name, &choices) })
            }
        }
    })
}

pub(super) fn input<'a>(site: &'a Site, typed: &str) -> Result<&'a Input, Failure> {
    one("sensor", typed, site.inputs.iter())
}
