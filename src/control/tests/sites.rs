//! Small sites, put together in a line or two.

use headgate_site::*;
use jiff::tz::TimeZone;
use uuid::Uuid;

use super::time;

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

/// A site with one thing changed.
pub(super) trait Varied: Into<Site> {
    fn with_output(self, output: &str, change: impl FnOnce(&mut Output)) -> Site {
        let mut site = self.into();
        change(site.outputs.iter_mut().find(|candidate| candidate.id == id(output)).unwrap());
        site
    }

    fn with_pump(self, lead: &str, lag: &str, rest: &str) -> Site {
        let timing = PumpTiming { lead: time(lead), lag: time(lag), rest: time(rest) };
        self.with_output("Pump", |pump| pump.pump = Some(timing))
    }

    fn with_max_on(self, output: &str, limit: &str) -> Site {
        self.with_output(output, |output| output.max_on = MaxOn::Limit(time(limit)))
    }

    fn without_timers(self) -> Site {
        let mut site = self.into();
        site.outputs.iter_mut().for_each(|output| output.board = name(PLAIN));
        site
    }

    fn with_sequence(self, change: impl FnOnce(&mut Sequence)) -> Site {
        let mut site = self.into();
        change(&mut site.sequences[0]);
        site
    }

    fn with_window(self, change: impl Fn(&mut Window)) -> Site {
        self.with_sequence(|sequence| sequence.days.iter_mut().for_each(|day| change(&mut day.window)))
    }

    fn repeating(self, every: &str, end: &str) -> Site {
        self.with_window(|window| (window.every, window.end) = (Some(time(every)), end.parse().ok()))
    }

    fn in_zone(self, zone: &str) -> Site {
        Site { timezone: TimeZone::get(zone).unwrap(), ..self.into() }
    }
}

impl Varied for Site {}
