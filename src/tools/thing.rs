//! Anything on the site that has a name. A place, a device and a function may share one.

use headgate_access::Covered;
use headgate_site::{Function, Input, Name, Output, OutputKind, Place, PlaceId, PlaceKind, Sequence, Site};
use headgate_store::column::word_enum;
use serde::Serialize;
use uuid::Uuid;

use super::resolve::{self, Named};
use super::{Failure, ReasonCode};

#[derive(Clone, Copy)]
pub(super) enum Thing<'a> {
    Place(&'a Place),
    Output(&'a Output),
    Input(&'a Input),
    Sequence(&'a Sequence),
    /// A timer, a rule or a loop.
    Function(&'a Function),
}

word_enum!(ThingType, "a type" {
    Site = "site",
    Zone = "zone",
    Facility = "facility",
    Bay = "bay",
    Output = "output",
    Input = "input",
    Function = "function",
    Plot = "plot",
});

/// How a list shows a thing.
#[derive(Debug, Serialize)]
pub struct Label {
    pub id: Uuid,
    pub name: Name,
    pub r#type: ThingType,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<OutputKind>,
}

#[derive(Serialize)]
struct Candidate {
    target_id: Uuid,
    #[serde(flatten)]
    label: Label,
    r#where: String,
}

impl Named for Thing<'_> {
    fn uuid(&self) -> Uuid {
        match self {
            Self::Place(place) => place.id.0,
            Self::Output(output) => output.id.0,
            Self::Input(input) => input.id.0,
            Self::Sequence(sequence) => sequence.id.0,
            Self::Function(function) => function.id.0,
        }
    }

    fn name(&self) -> &Name {
        self.own_name()
    }
}

impl<'a> Thing<'a> {
    pub fn own_name(self) -> &'a Name {
        match self {
            Self::Place(Place { name, .. })
            | Self::Output(Output { name, .. })
            | Self::Input(Input { name, .. })
            | Self::Sequence(Sequence { name, .. })
            | Self::Function(Function { name, .. }) => name,
        }
    }

    pub fn places(site: &'a Site) -> impl Iterator<Item = Self> + Clone {
        site.places.iter().map(Self::Place)
    }

    pub fn inputs(site: &'a Site) -> impl Iterator<Item = Self> + Clone {
        site.inputs.iter().map(Self::Input)
    }

    pub fn devices(site: &'a Site) -> impl Iterator<Item = Self> + Clone {
        site.outputs.iter().map(Self::Output).chain(Self::inputs(site))
    }

    pub fn all(site: &'a Site) -> impl Iterator<Item = Self> + Clone {
        Self::places(site).chain(Self::devices(site)).chain(site.sequences.iter().map(Self::Sequence))
    }

    /// All that a record can be about.
    pub fn all_and_functions(site: &'a Site) -> impl Iterator<Item = Self> + Clone {
        Self::all(site).chain(site.functions.iter().map(Self::Function))
    }

    /// It never picks among equal names. `what` is a noun such as "device".
    pub fn find(
        site: &Site,
        what: &str,
        typed: &str,
        among: impl Iterator<Item = Self> + Clone,
    ) -> Result<Self, Failure> {
        match resolve::matching(typed, among.clone()).as_slice() {
            [] => Err(resolve::not_found(what, typed, &among.collect::<Vec<_>>())),
            [thing] => Ok(*thing),
            alike @ [first, ..] => Err(ambiguous(site, first.name(), alike)),
        }
    }

    /// The place that holds it.
    pub fn place(self) -> Option<PlaceId> {
        match self {
            Self::Place(Place { parent: place, .. })
            | Self::Output(Output { place, .. })
            | Self::Input(Input { place, .. }) => *place,
            Self::Sequence(_) | Self::Function(_) => None,
        }
    }

    /// How a group names it.
    pub fn covered(self) -> Option<Covered> {
        match self {
            Self::Place(place) => Some(Covered::Place(place.id)),
            Self::Output(output) => Some(Covered::Output(output.id)),
            Self::Input(input) => Some(Covered::Input(input.id)),
            _ => None,
        }
    }

    pub fn board(self) -> Option<&'a Name> {
        match self {
            Self::Output(Output { board, .. }) | Self::Input(Input { board, .. }) => Some(board),
            Self::Place(_) | Self::Sequence(_) | Self::Function(_) => None,
        }
    }

    pub fn r#type(self) -> ThingType {
        match self {
            Self::Place(place) => match place.kind {
                PlaceKind::Site => ThingType::Site,
                PlaceKind::Zone => ThingType::Zone,
                PlaceKind::Facility => ThingType::Facility,
                PlaceKind::Bay => ThingType::Bay,
            },
            Self::Output(_) => ThingType::Output,
            Self::Input(_) => ThingType::Input,
            Self::Sequence(_) | Self::Function(_) => ThingType::Function,
        }
    }

    /// Whether a lower-case word such as "output", "valves" or "sensor" says what it is.
    pub fn is_a(self, word: &str) -> bool {
        let everyday = match self {
            Self::Place(_) => "place",
            Self::Output(output) => output.kind.word(),
            Self::Input(_) => "sensor",
            Self::Sequence(_) => "sequence",
            Self::Function(_) => "function",
        };
        let words = [everyday, self.r#type().as_str()].into_iter().chain(self.board().map(|_| "device"));
        words.into_iter().any(|known| matches!(word.strip_prefix(known), Some("" | "s" | "es")))
    }

    pub fn label(self) -> Label {
        let kind = if let Self::Output(output) = self { Some(output.kind) } else { None };
        Label { id: self.uuid(), name: self.name().clone(), r#type: self.r#type(), kind }
    }

    /// The path of the place that holds it, or else the site's name.
    pub fn whereabouts(self, site: &Site) -> String {
        site.path(self.place()).unwrap_or_else(|| site.name.to_string())
    }
}

pub(super) fn ambiguous(site: &Site, name: &Name, alike: &[Thing]) -> Failure {
    let candidate = |thing: &Thing| Candidate {
        target_id: thing.uuid(),
        label: thing.label(),
        r#where: thing.whereabouts(site),
    };
    Failure::failed(format!(
        "{} things are called {:?}. Call again with the id of one.",
        alike.len(),
        name.as_str()
    ))
    .because(ReasonCode::AmbiguousTarget)
    .with("status", "needs_disambiguation")
    .with("error", "ambiguous_name")
    .with("needs_disambiguation", true)
    .with("candidates", alike.iter().take(resolve::MOST_CANDIDATES).map(candidate).collect::<Vec<_>>())
    .with("candidates_total", alike.len())
    .with("_reading", ["Ask the user which is meant, by type and place. Do not pick one, and show no ids."])
}
