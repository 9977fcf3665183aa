//! What a change alters or rests on. Its version, the groups that it needs and whether it would move
//! a hidden device all follow from this.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use headgate_site::{FunctionId, InputId, OutputId, PlaceId, Reference, SequenceId, Site};
use headgate_store::rows;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use uuid::Uuid;

use super::thing::Thing;
use super::{Context, Failure};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    /// With its place, its wiring and its pump; a pump, with its valves.
    Output(OutputId),
    Input(InputId),
    /// The place itself, not the devices in it. Name it beside a record that belongs to a place, so that groups apply.
    Place(PlaceId),
    /// With every output that it uses, and the time zone.
    Sequence(SequenceId),
    /// With all that it uses, and with the functions that call it.
    Function(FunctionId),
    /// The rows whose `column` holds the id as text. Their version is all that they hold.
    Rows {
        table: &'static str,
        column: &'static str,
        id: Uuid,
    },
    Site,
}

/// A digest of everything that some targets rest on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Version(String);

impl Version {
    pub fn of(targets: &[Target], context: &Context) -> Result<Self, Failure> {
        let site = context.engine.whole().site();
        let facts = targets.iter().map(|target| match *target {
            Target::Rows { table, column, id } => {
                context.read(|db| rows::as_text(db, table, column, &id.to_string())).map(Value::from)
            }
            _ => Ok(target.facts(&site)),
        });
        Ok(Self::of_facts(&facts.collect::<Result<Value, _>>()?.to_string()))
    }

    pub fn of_facts(facts: &str) -> Self {
        Self(STANDARD_NO_PAD.encode(ring::digest::digest(&ring::digest::SHA256, facts.as_bytes())))
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.0
    }
}

impl Target {
    /// The row of `table` with this `id`.
    pub const fn record(table: &'static str, id: Uuid) -> Self {
        Self::Rows { table, column: "id", id }
    }

    pub(super) fn of(reference: &Reference) -> Self {
        match reference {
            Reference::Output(id) => Self::Output(*id),
            Reference::Sensor(of) => Self::Input(of.input),
            Reference::Place(id) => Self::Place(*id),
            Reference::List(id) => Self::Function(*id),
            Reference::Sequence(id) => Self::Sequence(*id),
        }
    }

    /// All that a function uses, with the lists that it calls opened up.
    fn used_by(id: FunctionId, site: &Site) -> impl Iterator<Item = Self> {
        let used = site.function(id).map(|function| site.used_by(function)).unwrap_or_default();
        used.into_iter()
            .map(|reference| Self::of(&reference))
            .filter(|used| !matches!(used, Self::Function(_)))
    }

    /// The places and devices that really change with it, those that it moves through a trigger included.
    pub(super) fn reach(self, site: &Site) -> Vec<Thing<'_>> {
        let mut things = self.own_reach(site);
        let outputs = things
            .iter()
            .filter_map(|thing| if let Thing::Output(output) = thing { Some(output.id) } else { None });
        let triggers = site.set_off_by(outputs.collect()).into_iter().filter(|trigger| trigger.active);
        things.extend(
            triggers
                .flat_map(|trigger| site.moved_by(trigger))
                .filter_map(|id| site.output(id))
                .map(Thing::Output),
        );
        things
    }

    fn own_reach(self, site: &Site) -> Vec<Thing<'_>> {
        let with_pump =
            |id| std::iter::successors(site.output(id), |output| site.output(output.supply?)).take(2);
        match self {
            Self::Output(id) => with_pump(id).chain(site.valves_of(id)).map(Thing::Output).collect(),
            Self::Input(id) => site.input(id).map(Thing::Input).into_iter().collect(),
            Self::Place(id) => site.place(id).map(Thing::Place).into_iter().collect(),
            Self::Sequence(id) => {
                let outputs = site.sequence(id).into_iter().flat_map(|sequence| sequence.outputs());
                outputs.flat_map(with_pump).map(Thing::Output).collect()
            }
            Self::Function(id) => Self::used_by(id, site).flat_map(|used| used.own_reach(site)).collect(),
            Self::Rows { .. } => Vec::new(),
            Self::Site => Thing::places(site).chain(Thing::devices(site)).collect(),
        }
    }

    fn facts(self, site: &Site) -> Value {
        match self {
            Self::Output(id) => {
                let with_pump =
                    std::iter::successors(site.output(id), |output| site.output(output.supply?)).take(2);
                let facts = with_pump.map(|output| {
                    let board = site.board(&output.board);
                    let bus = board.and_then(|board| site.bus(board.bus.as_ref()?));
                    let valves: Vec<_> =
                        site.valves_of(output.id).map(|valve| valve.id).filter(|_| output.id == id).collect();
                    json!([output, site.path(output.place), board, site.profile(&output.board), bus, valves])
                });
                let triggers = site
                    .set_off_by(site.moving_with(id).collect())
                    .into_iter()
                    .filter(|trigger| trigger.active);
                facts
                    .chain(triggers.map(|trigger| {
                        json!([
                            json!(trigger),
                            site.lists_of(trigger).map(|list| json!(list)).collect::<Value>(),
                            site.started_by(trigger).map(|sequence| json!(sequence)).collect::<Value>()
                        ])
                    }))
                    .collect()
            }
            Self::Sequence(id) => {
                let sequence = site.sequence(id);
                let used = sequence.into_iter().flat_map(|sequence| sequence.outputs());
                let outputs: Value = used.map(|output| Self::Output(output).facts(site)).collect();
                let starters: Vec<_> =
                    site.starters_of(id).filter(|starter| starter.active).map(|starter| starter.id).collect();
                json!([sequence, outputs, starters, site.timezone.iana_name()])
            }
            Self::Input(id) => json!(site.input(id).map(|input| (input, site.board(&input.board)))),
            Self::Place(id) => json!([site.place(id), site.path(Some(id))]),
            Self::Function(id) => {
                let function = site.function(id);
                let lists: Vec<_> =
                    function.into_iter().flat_map(|function| site.lists_of(function)).collect();
                let callers: Vec<_> = site.functions.iter().filter(|other| other.rule.calls(id)).collect();
                let used: Value = Self::used_by(id, site).map(|used| used.facts(site)).collect();
                json!([function, lists, callers, used, site.timezone.iana_name(), site.position])
            }
            Self::Rows { .. } => Value::Null,
            Self::Site => json!(site),
        }
    }
}
