//! What exists: places, devices, sequences and their names. No I/O and no clock.

mod address;
mod alarm;
mod check;
mod check_watering;
mod device;
mod diff;
pub mod duration;
pub mod file;
mod forecast;
mod function;
mod hidden;
mod id;
mod issuer;
mod layout;
mod motor;
mod name;
mod percent;
mod positions;
mod sequence;
mod stop_button;
mod teams;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
mod text;
mod time_of_day;
mod water;
mod watering;
mod wiring;

use std::sync::Arc;

pub use address::*;
pub use alarm::*;
pub use check::*;
pub use device::*;
pub use diff::*;
pub use forecast::*;
pub use function::*;
use headgate_hal::Profile;
pub use id::*;
pub use issuer::*;
use jiff::fmt::temporal::DateTimePrinter;
use jiff::tz::TimeZone;
pub use layout::*;
pub use motor::*;
pub use name::*;
pub use percent::*;
pub use positions::Positions;
pub use sequence::*;
use serde::{Deserialize, Serialize};
pub use stop_button::*;
pub use teams::*;
pub use text::*;
pub use time_of_day::*;
pub use water::*;
pub use watering::*;

/// Stored as JSON: a new field needs a default, and a changed one needs a migration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Site {
    pub name: Name,
    #[serde(with = "jiff::fmt::serde::tz::required")]
    pub timezone: TimeZone,
    pub position: Option<Position>,
    /// The start of every link, with no slash at its end. Without it, the listening address serves.
    pub public_url: Option<String>,
    /// Without it, the built-in authorization server serves.
    pub oauth: Option<OutsideIssuer>,
    /// The most that sensor history may take of the disk.
    #[serde(default = "Megabytes::of_history")]
    pub history_limit: Megabytes,
    /// How long the audit is kept.
    #[serde(default = "usual_audit_days")]
    pub audit_days: u16,
    #[serde(default)]
    pub stop_button: Option<StopButton>,
    pub places: Vec<Place>,
    pub buses: Vec<Bus>,
    /// The site's own, which come before the built-in ones.
    #[serde(default)]
    pub profiles: Vec<Arc<Profile>>,
    pub boards: Vec<Board>,
    pub outputs: Vec<Output>,
    pub inputs: Vec<Input>,
    pub sequences: Vec<Sequence>,
    #[serde(default)]
    pub functions: Vec<Function>,
    #[serde(default)]
    pub alarms: Vec<AlarmRule>,
    #[serde(default)]
    pub recipients: Vec<Recipient>,
    pub teams: Option<TeamsBot>,
    pub publishing: Option<Publishing>,
    pub forecast: Option<ForecastSource>,
    #[serde(skip)]
    pub positions: Positions,
}

/// Millions of bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Megabytes(pub u32);

impl Megabytes {
    fn of_history() -> Self {
        Self(1000)
    }

    pub fn bytes(self) -> i64 {
        i64::from(self.0) * 1_000_000
    }
}

/// Degrees north and east.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub latitude: f64,
    pub longitude: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub id: PlaceId,
    pub name: Name,
    pub kind: PlaceKind,
    pub parent: Option<PlaceId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PlaceKind {
    Site,
    Zone,
    Facility,
    Bay,
}

fn usual_audit_days() -> u16 {
    365
}

impl Default for Site {
    fn default() -> Self {
        Self {
            name: Name::literal("New site"),
            timezone: TimeZone::UTC,
            position: None,
            public_url: None,
            stop_button: None,
            oauth: None,
            history_limit: Megabytes::of_history(),
            audit_days: usual_audit_days(),
            places: Vec::new(),
            buses: Vec::new(),
            profiles: Vec::new(),
            boards: Vec::new(),
            outputs: Vec::new(),
            inputs: Vec::new(),
            sequences: Vec::new(),
            functions: Vec::new(),
            alarms: Vec::new(),
            recipients: Vec::new(),
            teams: None,
            publishing: None,
            forecast: None,
            positions: Positions::default(),
        }
    }
}

impl Site {
    pub fn place(&self, id: PlaceId) -> Option<&Place> {
        self.positions.by_id.find(&self.places, &id.0, |place| &place.id.0)
    }

    pub fn output(&self, id: OutputId) -> Option<&Output> {
        self.positions.by_id.find(&self.outputs, &id.0, |output| &output.id.0)
    }

    pub fn input(&self, id: InputId) -> Option<&Input> {
        self.positions.by_id.find(&self.inputs, &id.0, |input| &input.id.0)
    }

    pub fn sequence(&self, id: SequenceId) -> Option<&Sequence> {
        self.positions.by_id.find(&self.sequences, &id.0, |sequence| &sequence.id.0)
    }

    pub fn board(&self, name: &Name) -> Option<&Board> {
        self.positions.boards.find(&self.boards, name.key(), |board| board.name.key())
    }

    pub fn bus(&self, name: &Name) -> Option<&Bus> {
        self.buses.iter().find(|bus| bus.name.matches(name))
    }

    /// The output's name, for a sentence.
    pub fn output_name(&self, id: OutputId) -> &str {
        self.output(id).map_or("a removed output", |output| output.name.as_str())
    }

    /// The valves that name `pump` as their supply.
    pub fn valves_of(&self, pump: OutputId) -> impl Iterator<Item = &Output> {
        self.outputs.iter().filter(move |output| output.supply == Some(pump))
    }

    /// Whether this is a pump that follows its valves, and so cannot be run by itself.
    pub fn follows_valves(&self, output: OutputId) -> bool {
        self.output(output).is_some_and(|own| own.kind.may_supply_valves())
            && self.valves_of(output).next().is_some()
    }

    /// `place` and then the places around it, innermost first.
    pub fn ancestry(&self, place: Option<PlaceId>) -> impl Iterator<Item = &Place> {
        let find = |id: Option<PlaceId>| self.place(id?);
        std::iter::successors(find(place), move |place| find(place.parent)).take(self.places.len())
    }

    pub fn is_within(&self, place: Option<PlaceId>, outer: PlaceId) -> bool {
        self.ancestry(place).any(|place| place.id == outer)
    }

    /// `outer` and all that lie in it.
    fn places_within(&self, outer: PlaceId) -> Vec<PlaceId> {
        let (mut found, mut searched) = (vec![outer], 0);
        while let Some(&parent) = found.get(searched).filter(|_| searched < self.places.len()) {
            found.extend(self.places.iter().filter(|it| it.parent == Some(parent)).map(|it| it.id));
            searched += 1;
        }
        found
    }

    /// RFC 3339 with the site's offset, to the second.
    pub fn local_time(&self, at: jiff::Timestamp) -> String {
        let whole = jiff::Timestamp::from_second(at.as_second()).unwrap_or(at);
        DateTimePrinter::new().timestamp_with_offset_to_string(&whole, self.timezone.to_offset(at))
    }

    /// Such as `House 1 > Bench A`.
    pub fn path(&self, place: Option<PlaceId>) -> Option<String> {
        let mut names: Vec<_> = self.ancestry(place).map(|place| place.name.as_str()).collect();
        names.reverse();
        (!names.is_empty()).then(|| names.join(" > "))
    }

    /// For each measurement, the sensors of the narrowest level that has it: those in the place, or else
    /// those that belong directly to a place around it.
    pub fn sensors_for(&self, place: PlaceId) -> Vec<(&Input, &headgate_hal::Measurement)> {
        let mut found: Vec<(&Input, &headgate_hal::Measurement)> = Vec::new();
        let inner = self.places_within(place);
        for level in self.ancestry(Some(place)) {
            let narrower = found.len();
            let is_here = |input: &&Input| match input.place {
                Some(own) if level.id == place => inner.contains(&own),
                own => own == Some(level.id),
            };
            for input in self.inputs.iter().filter(is_here) {
                for measurement in self.measurements(input) {
                    let is_covered = found[..narrower].iter().any(|(other, known)| {
                        known.name == measurement.name
                            && self.is_soil_probe(other) == self.is_soil_probe(input)
                    });
                    if !is_covered {
                        found.push((input, measurement));
                    }
                }
            }
        }
        found
    }

    /// Those in the place, and those that belong directly to a place around it.
    pub fn outputs_for(&self, place: PlaceId) -> impl Iterator<Item = &Output> {
        self.outputs.iter().filter(move |output| {
            self.is_within(output.place, place)
                || output.place.is_some_and(|own| self.is_within(Some(place), own))
        })
    }

    /// Each with its place. One that has none follows no plot.
    pub fn coordinators(&self) -> impl Iterator<Item = (&Function, Option<PlaceId>)> {
        self.functions.iter().filter_map(|function| match &function.rule {
            Rule::Coordinator(own) => Some((function, own.place)),
            _ => None,
        })
    }
}
