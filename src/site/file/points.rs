//! `[[output]]` and `[[input]]`

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use headgate_hal::pi::PiAddress;
use headgate_hal::{Polarity, Transport};

use super::boards::{Hardware, WiredBoard};
use super::names::{Names, SpareIds};
use super::pins::Pins;
use super::table::{Field, Table};
use super::{MOST_OF_A_KIND, motors};
use crate::{
    Board, DAY, Input, InputId, LONGEST_RUN, MaxOn, Name, Output, OutputId, OutputKind, Place, PlaceId,
    PumpTiming, Site, duration,
};

pub const POLARITIES: &[(&str, Polarity)] =
    &[("active-high", Polarity::ActiveHigh), ("active-low", Polarity::ActiveLow)];
pub const AI_ENABLED: &str = "is_ai_enabled";
pub const CONTINUOUS: &str = "continuous";

const LONGEST_LEAD_OR_LAG: Duration = Duration::from_mins(5);
/// A device's timer is renewed when half of it is left. This allows for retries, and a valve's wait for its pump.
const RENEWAL_TAKES: Duration = Duration::from_secs(15);
const SECOND: Duration = Duration::from_secs(1);

pub const INPUT_KEYS: &[&str] = &["name", "place", "board", "every", "max_age", AI_ENABLED];
pub const OUTPUT_KEYS: &[&str] = &[
    "name",
    "kind",
    "place",
    "board",
    "channel",
    "polarity",
    "supply",
    "max_on",
    "default_run",
    "lead",
    "lag",
    "rest",
    AI_ENABLED,
    "close_channel",
    "travel",
    "reverse_pause",
    "safe_position",
    "sheltered",
    "watts",
];

pub struct Reader<'a> {
    pub file: &'a Table<'a>,
    pub current: &'a Site,
    pub places: &'a Names<Place>,
    pub boards: &'a Names<WiredBoard>,
}

impl<'a> Reader<'a> {
    /// `site` has the boards already.
    pub fn outputs(&self, site: &Site, pins: &mut Pins<'a>) -> (Names<Output>, Vec<(Name, Table<'a>)>) {
        let keys = [OUTPUT_KEYS, super::WATER_KEYS].concat();
        let mut outputs = Names::new("output");
        let tables = outputs.declare_all(self.file.tables("output", "this output", &keys, MOST_OF_A_KIND));
        let old = || self.current.outputs.iter();
        let mut by_name: SpareIds<_, _> = old().map(|old| (old.name.key().clone(), old.id)).collect();
        let mut by_wiring: SpareIds<_, _> = old()
            .filter(|old| !outputs.has(&old.name))
            .filter_map(|old| Some(((self.old_hardware(&old.board)?, old.channel), old.id)))
            .collect();

        let mut taken = HashMap::new();
        for (name, table) in &tables {
            let output = self.output(name, table).map(|(output, hardware)| {
                let wiring = (hardware.clone(), output.channel);
                let id = by_name.take(name.key()).or_else(|| by_wiring.take(&wiring)).unwrap_or(output.id);
                let closing = output.motor.map(|motor| ("close_channel", motor.close_channel));
                let channels = [("channel", output.channel)].into_iter().chain(closing);
                for ((key, channel), relay) in channels.zip(site.relays(&output)) {
                    let at = table.at_key(key);
                    pins.output(name, &relay, at);
                    if let Some((first, line)) = taken.insert((hardware.clone(), channel), (name, at.line()))
                    {
                        at.mistake(
                            format_args!(
                                "\"{first}\" (line {line}) is already on channel {channel} of this device"
                            ),
                            "Give each output a channel of its own.",
                        );
                    }
                }
                Output { id, ..output }
            });
            outputs.define(name, output);
        }

        for (name, table) in &tables {
            let Some(field) = table.get("supply") else { continue };
            let supplied = outputs.resolve(field).zip(outputs.get(name));
            outputs.define(name, supplied.and_then(|(pump, valve)| self.supplied(valve, pump, table)));
        }
        warn_of_idle_timing(&outputs, &tables);
        (outputs, tables)
    }

    pub fn inputs(&self, outputs: &Names<Output>) -> Names<Input> {
        let mut names = Names::new("input");
        let tables = names.declare_all(self.file.tables("input", "this input", INPUT_KEYS, MOST_OF_A_KIND));
        let old = || self.current.inputs.iter();
        let mut by_name: SpareIds<_, _> = old().map(|old| (old.name.key().clone(), old.id)).collect();
        let old_wiring = |board| Some((self.old_hardware(board)?, &self.current.board(board)?.profile));
        let mut by_wiring: SpareIds<_, _> = old()
            .filter(|old| !names.has(&old.name))
            .filter_map(|old| Some((old_wiring(&old.board)?, old.id)))
            .collect();

        let mut input = |name: Name, table: Table| {
            outputs.is_free(&name, table.at_key("name"));
            let place = self.place(&table);
            let every = table.get("every").and_then(|field| field.duration_in(SECOND..=DAY));
            let wired = self.board(&table)?;
            if wired.profile.measurements.is_empty() {
                return lacks(&table, wired, "measures nothing", "Name a sensor's board.");
            }
            let wiring = (wired.hardware.clone(), &wired.board.profile);
            let id =
                by_name.take(name.key()).or_else(|| by_wiring.take(&wiring)).unwrap_or_else(InputId::random);
            let (board, every) = (wired.board.name.clone(), every.unwrap_or(Input::DEFAULT_EVERY));
            let usual_max_age = wired.profile.usual_max_age().map(|usual| usual.clamp(3 * every, 7 * DAY));
            let shortest = if usual_max_age.is_some() { SECOND } else { every + SECOND };
            let max_age =
                table.get("max_age").map_or(usual_max_age, |field| field.duration_in(shortest..=7 * DAY));
            Some(Input { id, name, place, board, every, max_age, hidden_from_ai: is_hidden(&table) })
        };
        for (name, table) in tables {
            names.define(&name, input(name.clone(), table));
        }
        names
    }

    /// With a new id, and no supply yet.
    fn output(&self, name: &Name, table: &Table) -> Option<(Output, &Hardware)> {
        let place = self.place(table);
        let wiring = self.board(table).and_then(|wired| Some((wired, channel(table, wired, "channel")?)));
        let polarity = wiring.and_then(|(wired, _)| polarity(table, wired));
        let kind =
            table.need("kind", "\"valve\"")?.one_of(&OutputKind::ALL.map(|kind| (kind.word(), kind)))?;
        if kind != OutputKind::Valve {
            table.only_for("a valve", &["supply"]);
        }
        if !kind.moves_water() {
            table.only_for("an output that moves water", &["sheltered"]);
        }
        let sheltered = table.get("sheltered").and_then(Field::flag).unwrap_or_default();
        if kind.has_motor() {
            table.only_for("an output without a motor", &["watts"]);
        }
        let watts = table.get("watts").and_then(|field| field.number(0.1..=1e7));
        let pump = pump_timing(table, kind);
        let motor = motors::read(table, kind, wiring.map(|(wired, _)| wired));
        let (max_on, default_run) = run_times(table, kind)?;
        let (wired, channel) = wiring?;
        let (id, name, board) = (OutputId::random(), name.clone(), wired.board.name.clone());
        let output = Output {
            id,
            name,
            kind,
            place,
            board,
            channel,
            polarity,
            supply: None,
            max_on,
            default_run,
            pump,
            hidden_from_ai: is_hidden(table),
            motor,
            sheltered,
            watts,
            water: Default::default(),
        };
        motors::check_default_run(table, &output);
        Some((output, &wired.hardware))
    }

    fn supplied(&self, valve: &Output, pump: &Output, table: &Table) -> Option<Output> {
        if valve.kind != OutputKind::Valve {
            return None;
        }
        let at = table.at_key("supply");
        let Some(PumpTiming { lead, lag, .. }) = pump.pump else {
            return at.refuse(
                format_args!("\"{}\" is a {}, not a pump", pump.name, pump.kind.word()),
                "Name a pump or a master valve as the supply, or remove `supply` for a valve on mains pressure.",
            );
        };
        if valve.default_run <= lead + lag {
            table.get("default_run").map_or(table.at_key("max_on"), |field| field.at).mistake(
                format_args!(
                    "a default run of {} leaves \"{}\" no time to run",
                    duration::format(valve.default_run),
                    pump.name
                ),
                format_args!(
                    "Make it longer than the pump's lead plus lag, {}.",
                    duration::format(lead + lag)
                ),
            );
        }
        let timer = self.boards.get(&valve.board).and_then(|wired| wired.profile.longest_timer);
        if let Some(timer) = timer.filter(|timer| *timer < (lag + RENEWAL_TAKES) * 2) {
            at.mistake(
                format_args!(
                    "the timer of this valve's board holds only {}, so it could close against \"{}\"",
                    duration::format(timer),
                    pump.name
                ),
                format_args!(
                    "Shorten the pump's `lag`, or use a board whose timer holds {}.",
                    duration::format((lag + RENEWAL_TAKES) * 2)
                ),
            );
        }
        let has_timer =
            |output: &Output| self.boards.get(&output.board).is_some_and(|wired| wired.profile.has_timer);
        if self.boards.get(&valve.board).is_some_and(|wired| !wired.profile.reads_back()) {
            at.warn(
                format_args!("\"{}\" cannot report that it is open, so its pump starts on trust", valve.name),
                "Protect the pump with a pressure switch or relief valve.",
            );
        }
        if has_timer(valve) && !has_timer(pump) && pump.kind == OutputKind::Pump {
            at.warn(
                format_args!(
                    "if the controller dies, the timer on its board closes \"{}\" while \"{}\", whose board has \
                     none, keeps running",
                    valve.name, pump.name
                ),
                "Move the pump to a board with a timer, or protect it with a pressure switch or relief valve.",
            );
        }
        Some(Output { supply: Some(pump.id), ..valve.clone() })
    }

    fn place(&self, table: &Table) -> Option<PlaceId> {
        Some(self.places.resolve(table.get("place")?)?.id)
    }

    fn board(&self, table: &Table) -> Option<&WiredBoard> {
        self.boards.resolve(table.need("board", "\"relays\"")?)
    }

    fn old_hardware(&self, board: &Name) -> Option<Hardware> {
        Hardware::of(self.current, self.current.board(board)?)
    }
}

fn is_hidden(table: &Table) -> bool {
    table.get(AI_ENABLED).and_then(Field::flag) == Some(false)
}

fn lacks<T>(table: &Table, wired: &WiredBoard, lack: &str, suggestion: &str) -> Option<T> {
    let Board { name, profile, .. } = &wired.board;
    table.at_key("board").refuse(format_args!("the board \"{name}\" ({profile}) {lack}"), suggestion)
}

pub(super) fn channel(table: &Table, wired: &WiredBoard, key: &str) -> Option<u16> {
    let Some(channels) = wired.profile.channels.clone() else {
        return lacks(table, wired, "has no relays", "Name a relay board.");
    };
    let field = table.need(key, "1")?;
    if let Some(PiAddress::Latching(board)) = &wired.board.pi {
        return field.whole(1..=board.lines.len() as u16, "With this board's `lines` it is");
    }
    field.whole(channels, format_args!("With the profile {} it is", wired.profile.name))
}

fn polarity(table: &Table, wired: &WiredBoard) -> Option<Polarity> {
    if wired.profile.hat().is_some() {
        let at = table.get("polarity")?.at;
        return at.refuse(format_args!("the profile {} sets the polarity", wired.profile.name), "Remove it.");
    } else if wired.profile.transport != Transport::Gpio {
        table.only_for("an output on a GPIO board", &["polarity"]);
        return None;
    }
    match table.get("polarity") {
        Some(field) => field.one_of(POLARITIES),
        None => table.at.refuse(
            "this GPIO output has no `polarity`, and a wrong guess would switch it on in place of off",
            "Add polarity = \"active-low\" if its relay is on while the pin is low, or else \"active-high\".",
        ),
    }
}

fn pump_timing(table: &Table, kind: OutputKind) -> Option<PumpTiming> {
    if !kind.may_supply_valves() {
        table.only_for("a pump or master valve", &["lead", "lag", "rest"]);
        return None;
    }
    let usual = PumpTiming::default();
    let read = |key, most| table.get(key).and_then(|field| field.duration_in(Duration::ZERO..=most));
    Some(PumpTiming {
        lead: read("lead", LONGEST_LEAD_OR_LAG).unwrap_or(usual.lead),
        lag: read("lag", LONGEST_LEAD_OR_LAG).unwrap_or(usual.lag),
        rest: read("rest", DAY).unwrap_or(usual.rest),
    })
}

/// `max_on` and `default_run`.
fn run_times(table: &Table, kind: OutputKind) -> Option<(MaxOn, Duration)> {
    let run_time = |field: Field| field.duration_in(Duration::from_millis(100)..=LONGEST_RUN);
    let stated_run = table.get("default_run").map(run_time);
    let max_on = match table.get("max_on") {
        None => kind.default_max_on(),
        Some(field) if !field.is_word(CONTINUOUS) => MaxOn::Limit(run_time(field)?),
        Some(_) if kind.may_be_continuous() => MaxOn::Continuous,
        Some(field) => field.at.refuse(
            format_args!("a {} cannot be continuous", kind.word()),
            "Give the longest time that it may stay on, like \"2h\".",
        )?,
    };
    let default_run = stated_run.unwrap_or(Some(kind.default_run(max_on)))?;
    if default_run > max_on.longest_run() {
        table.at_key("default_run").mistake(
            format_args!("`default_run` is longer than `max_on`, {}", duration::format(max_on.longest_run())),
            "Shorten it, or raise `max_on`.",
        );
    }
    Some((max_on, default_run))
}

/// Lead and lag on a pump that stands alone suggest a forgotten `supply`.
fn warn_of_idle_timing(outputs: &Names<Output>, tables: &[(Name, Table)]) {
    let supplies: HashSet<_> = outputs.items().filter_map(|output| output.supply).collect();
    for (name, table) in tables {
        if let Some(field) = table.get("lead").or(table.get("lag"))
            && outputs.get(name).is_some_and(|pump| !supplies.contains(&pump.id))
        {
            field.at.warn(
                format_args!("`{}` does nothing, since no valve names \"{name}\" as its supply", field.key),
                format_args!("Add supply = \"{name}\" to the valves that it feeds."),
            );
        }
    }
}
