//! Places and sequences have no wiring to be known by, so a renamed one is known by what is in it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::Hash;
use std::mem::discriminant;
use std::time::Duration;

use uuid::Uuid;

use super::names::SpareIds;
use crate::{OutputId, Place, PlaceId, Sequence, Site, Weekday};

/// `old` with the names that `new` has given to its places and sequences, if it has renamed any.
pub fn follow(old: &Site, new: &Site) -> Option<Site> {
    let (before, after) = (contents(old, new), contents(new, old));
    let held = |place: &Place| {
        Some((discriminant(&place.kind), before.get(&place.id).or_else(|| after.get(&place.id))?))
    };
    let places = pairs(&old.places, &new.places, |place| place.id.0, held);
    let sequences = pairs(&old.sequences, &new.sequences, |sequence| sequence.id.0, |each| Some(week(each)));
    if places.is_empty() && sequences.is_empty() {
        return None;
    }
    let mut site = old.clone();
    places.into_iter().for_each(|(index, place)| site.places[index].name = place.name.clone());
    sequences.into_iter().for_each(|(index, sequence)| site.sequences[index].name = sequence.name.clone());
    Some(site)
}

/// Each thing that has come and has the `mark` of one that has gone, with the index of that one.
fn pairs<'a, T, Mark: Eq + Hash>(
    old: &[T],
    new: &'a [T],
    id: impl Fn(&T) -> Uuid,
    mark: impl Fn(&T) -> Option<Mark>,
) -> Vec<(usize, &'a T)> {
    let [before, after] = [old, new].map(|items| items.iter().map(&id).collect::<HashSet<_>>());
    let gone = old.iter().zip(0..).filter(|(item, _)| !after.contains(&id(item)));
    let mut gone: SpareIds<_, usize> = gone.filter_map(|(item, index)| Some((mark(item)?, index))).collect();
    let come = new.iter().filter(|item| !before.contains(&id(item)));
    come.filter_map(|item| Some((gone.take(&mark(item)?)?, item))).collect()
}

/// For each place that has any, the outputs and inputs within it that `other` has too.
fn contents(site: &Site, other: &Site) -> HashMap<PlaceId, BTreeSet<Uuid>> {
    let shared: HashSet<_> = devices(other).map(|(id, _)| id).collect();
    let parents: HashMap<_, _> = site.places.iter().map(|place| (place.id, place.parent)).collect();
    let mut contents: HashMap<_, BTreeSet<_>> = HashMap::new();
    for (device, place) in devices(site).filter(|(id, _)| shared.contains(id)) {
        for place in std::iter::successors(place, |inner| *parents.get(inner)?) {
            contents.entry(place).or_default().insert(device);
        }
    }
    contents
}

fn devices(site: &Site) -> impl Iterator<Item = (Uuid, Option<PlaceId>)> {
    let outputs = site.outputs.iter().map(|output| (output.id.0, output.place));
    outputs.chain(site.inputs.iter().map(|input| (input.id.0, input.place)))
}

/// When each of its days starts, and what runs on it.
fn week(sequence: &Sequence) -> [Option<(Duration, BTreeSet<OutputId>)>; 7] {
    Weekday::ALL.map(|weekday| {
        let day = sequence.day(weekday);
        let outputs = || sequence.layout(weekday).members().map(|(_, member)| member.output).collect();
        day.enabled.then(|| (day.window.start.since_midnight(), outputs()))
    })
}
