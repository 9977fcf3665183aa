//! Small sites, put together in a line or two.

use jiff::tz::TimeZone;
use uuid::Uuid;

use super::time;
use crate::site::*;

/// Its relays have timers of their own.
pub const TIMED: &str = "timed";
pub const PLAIN: &str = "plain";
/// Its timers hold a minute at most.
pub const BRIEF: &str = "brief";
pub const DIMMERS: &str = "dimmers";

pub fn percent(whole: u8) -> Percent {
    f64::from(whole).try_into().unwrap()
}

pub fn name(text: &str) -> Name {
    Name::new(text).unwrap()
}

pub fn person() -> Name {
    name("grower")
}

/// Ids follow from names, so that a seed always gives the same run.
fn uuid(text: &str) -> Uuid {
    Uuid::from_u128(text.bytes().fold(0, |id, byte| id << 8 | u128::from(byte)))
}

pub fn id(output: &str) -> OutputId {
    OutputId(uuid(output))
}

pub fn sequence_id(sequence: &str) -> SequenceId {
    SequenceId(uuid(sequence))
}

pub fn empty_site() -> Site {
    let board = |text, profile: &str| Board {
        name: name(text),
        profile: profile.into(),
        bus: None,
        unit: None,
        topic: None,
        chip: None,
        pi: None,
    };
    let mut brief = headgate_hal::Profile::clone(headgate_hal::Profile::named("sim-relays").unwrap());
    (brief.name, brief.longest_timer) = (BRIEF.into(), Some(time("1m")));
    Site {
        profiles: vec![brief.into()],
        timezone: TimeZone::get("Europe/Berlin").unwrap(),
        boards: vec![
            board(TIMED, "sim-relays"),
            board(PLAIN, "gpio"),
            board(BRIEF, BRIEF),
            board(DIMMERS, "sim-dimmers"),
        ],
        ..Site::default()
    }
}

pub fn add_output<'a>(site: &'a mut Site, text: &str, kind: OutputKind) -> &'a mut Output {
    let channel = site.outputs.len() as u16 + 1;
    site.outputs.push_mut(Output {
        id: id(text),
        name: name(text),
        kind,
        place: None,
        board: name(TIMED),
        channel,
        polarity: None,
        supply: None,
        max_on: kind.default_max_on(),
        default_run: time("10m"),
        hidden_from_ai: false,
        pump: kind.may_supply_valves().then(PumpTiming::default),
        motor: kind.has_motor().then(|| Motor {
            close_channel: channel + 1000,
            travel: time("100s"),
            reverse_pause: Motor::DEFAULT_PAUSE,
            safe_position: None,
        }),
        sheltered: false,
        watts: None,
        water: Water::default(),
    })
}

/// `Pump` follows valves `A`, `B` and `C` with a lead and lag of 2 s. `Tap`, `Well` and `Light` stand alone.
pub fn nursery() -> Site {
    let mut site = empty_site();
    add_output(&mut site, "Pump", OutputKind::Pump);
    for valve in ["A", "B", "C"] {
        add_output(&mut site, valve, OutputKind::Valve).supply = Some(id("Pump"));
    }
    add_output(&mut site, "Tap", OutputKind::Valve);
    add_output(&mut site, "Well", OutputKind::Pump);
    add_output(&mut site, "Light", OutputKind::Light).max_on = MaxOn::Continuous;
    site
}

pub fn step(key: &str, output: OutputId, run: std::time::Duration) -> Step {
    Step { id: StepId(uuid(key)), ..Step::new(output, run) }
}

/// The nursery with one sequence, `Daily`.
pub fn daily(start: &str, steps: &[(&str, &str)]) -> Site {
    let steps =
        steps.iter().enumerate().map(|(at, (output, run))| step(&at.to_string(), id(output), time(run)));
    let mut site = nursery();
    site.sequences.push(Sequence {
        id: sequence_id("Daily"),
        name: name("Daily"),
        active: true,
        overlap: time("0"),
        steps: steps.collect(),
        days: Default::default(),
        watering: Watering::default(),
    });
    site.with_window(|window| window.start = start.parse().unwrap())
}

impl Site {
    pub(super) fn with_output(mut self, output: &str, change: impl FnOnce(&mut Output)) -> Self {
        change(self.outputs.iter_mut().find(|candidate| candidate.id == id(output)).unwrap());
        self
    }

    pub(super) fn with_pump(self, lead: &str, lag: &str, rest: &str) -> Self {
        let timing = PumpTiming { lead: time(lead), lag: time(lag), rest: time(rest) };
        self.with_output("Pump", |pump| pump.pump = Some(timing))
    }

    pub(super) fn with_max_on(self, output: &str, limit: &str) -> Self {
        self.with_output(output, |output| output.max_on = MaxOn::Limit(time(limit)))
    }

    pub(super) fn without_timers(mut self) -> Self {
        self.outputs.iter_mut().for_each(|output| output.board = name(PLAIN));
        self
    }

    pub(super) fn with_sequence(mut self, change: impl FnOnce(&mut Sequence)) -> Self {
        change(&mut self.sequences[0]);
        self
    }

    pub(super) fn with_window(self, change: impl Fn(&mut Window)) -> Self {
        self.with_sequence(|sequence| sequence.days.iter_mut().for_each(|day| change(&mut day.window)))
    }

    pub(super) fn repeating(self, every: &str, end: &str) -> Self {
        self.with_window(|window| (window.every, window.end) = (Some(time(every)), end.parse().ok()))
    }

    pub(super) fn in_zone(self, zone: &str) -> Self {
        Self { timezone: TimeZone::get(zone).unwrap(), ..self }
    }
}
