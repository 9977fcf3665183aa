//! The run log: what ran, what did not, and why. Entries carry names, so that they outlive a rename.

use std::fmt;
use std::time::Duration;

use headgate_site::duration::format;
use headgate_site::{FunctionId, Name, OutputId};
use jiff::Timestamp;
use jiff::civil::DateTime;
use serde::{Deserialize, Serialize};

use super::{Alarm, FlowFault, Hold, Mode, Role, Skip, Stop, StopScope, WaterEvent, Wetness};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub at: Timestamp,
    pub what: Happening,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Happening {
    Ran {
        run: Run,
        ending: Ending,
    },
    /// A step of a pass that never began.
    StepSkipped {
        sequence: Name,
        output: OutputId,
        name: Name,
        why: Ending,
    },
    /// This start and any later ones up to the entry's time.
    StartMissed {
        sequence: Name,
        due: DateTime,
    },
    StartOverlapped {
        sequence: Name,
        due: DateTime,
    },
    FunctionStarted {
        function: Name,
        sequence: Name,
    },
    FunctionSkipped {
        function: Name,
        why: Skip,
    },
    Rejoined {
        sequence: Name,
    },
    Water(WaterEvent),
    Stopped(Stop),
    StillStopped(Stop),
    Resumed {
        by: Name,
    },
    /// By nobody when hand has run out.
    ModeSet {
        name: Name,
        mode: Mode,
        by: Option<Name>,
    },
    /// With no length, it was lifted.
    RainDelaySet {
        length: Option<Duration>,
        by: Name,
    },
    ObeysAgain {
        name: Name,
    },
    AlarmRaised(Alarm),
    /// Its cause is over, but it is latched.
    AlarmOver(Alarm),
    /// Its cause goes on.
    AlarmAcknowledged {
        alarm: Alarm,
        by: Name,
    },
    AlarmCleared {
        alarm: Alarm,
        by: Option<Name>,
    },
    /// Stands for an entry that was damaged on the disk.
    Unreadable,
}

/// One unbroken "on" of one output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub output: OutputId,
    pub name: Name,
    pub started: Timestamp,
    pub causes: Vec<Cause>,
    /// The time for which the device was known to be on.
    pub delivered: Duration,
    /// As far as a meter has measured them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub litres: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Hand {
        by: Name,
    },
    Jog {
        by: Name,
    },
    TimerTrial {
        by: Name,
    },
    Sequence {
        name: Name,
    },
    Function {
        id: FunctionId,
        name: Name,
        role: Role,
    },
    /// A pump following its valves.
    Valves,
    /// A motor on its way to its safe position.
    SafePosition,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    #[default]
    Completed,
    Off {
        by: Name,
    },
    OffByFunction {
        function: Name,
    },
    StaleSensor,
    HeldBack,
    InHand {
        by: Name,
    },
    Locked {
        by: Name,
    },
    RainDelay {
        by: Name,
    },
    SupplyShut {
        valve: Name,
    },
    Stopped {
        scope: StopScope,
    },
    Held(Hold),
    /// It, or its pass, had waited, and its window closed or its patience ran out.
    OutOfTime,
    Skipped {
        by: Name,
    },
    Wet(Wetness),
    TooShort {
        run: Duration,
    },
    Dosed,
    Flow(FlowFault),
    NoWaterToFeed,
    MaxOn,
    Unconfirmed,
    WentOffByItself,
    /// As a trial meant it to.
    TimerRanOut,
    NoOpenValve,
    Reconfigured,
    Interrupted,
}

impl Happening {
    pub fn output(&self) -> Option<OutputId> {
        match self {
            Self::Ran { run, .. } => Some(run.output),
            Self::StepSkipped { output, .. } => Some(*output),
            Self::FunctionSkipped {
                why: Skip::Blocked { output, .. } | Skip::StillQueued { output, .. },
                ..
            } => Some(*output),
            Self::Water(event) => event.output(),
            _ => None,
        }
    }
}

/// To the second, which is all that a reader wants of a measured time.
pub(super) fn rounded(duration: Duration) -> String {
    format(Duration::from_secs(duration.as_secs_f64().round() as u64))
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hand { by } => write!(f, "by hand ({by})"),
            Self::Jog { by } => write!(f, "jog ({by})"),
            Self::TimerTrial { by } => write!(f, "trial of its timer ({by})"),
            Self::Sequence { name } => write!(f, "sequence {name}"),
            Self::Function { name, role: Role::Protection, .. } => {
                write!(f, "kept from the weather by {name}")
            }
            Self::Function { name, .. } => write!(f, "function {name}"),
            Self::Valves => f.write_str("following its valves"),
            Self::SafePosition => f.write_str("going to its safe position"),
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("back in auto"),
            Self::Hand(duration) => write!(f, "in hand for {}", rounded(*duration)),
            Self::Off => f.write_str("locked off"),
        }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Completed => f.write_str("completed"),
            Self::Off { by } => write!(f, "switched off by {by}"),
            Self::OffByFunction { function } => write!(f, "switched off by the function {function}"),
            Self::StaleSensor => f.write_str("its sensor was stale"),
            Self::HeldBack => f.write_str("held back after a person switched it off"),
            Self::Stopped { scope } => write!(f, "{} stopped", scope.subject().to_lowercase()),
            Self::InHand { by } => write!(f, "taken into hand by {by}"),
            Self::Locked { by } => write!(f, "locked off by {by}"),
            Self::RainDelay { by } => write!(f, "rain delay set by {by}"),
            Self::SupplyShut { valve } => write!(f, "the supply was shut because {valve} would not close"),
            Self::Held(why) => why.fmt(f),
            Self::OutOfTime => f.write_str("it had to wait, and ran out of time"),
            Self::Skipped { by } => write!(f, "skipped by {by}"),
            Self::Wet(wetness) => wetness.fmt(f),
            Self::TooShort { run } => write!(f, "{} is under the shortest run", rounded(*run)),
            Self::Dosed => f.write_str("its litres were given"),
            Self::Flow(fault) => write!(f, "locked for {fault}"),
            Self::NoWaterToFeed => f.write_str("no water was known to flow, or the flush began"),
            Self::MaxOn => f.write_str("max_on was reached"),
            Self::Unconfirmed => f.write_str("the device never confirmed"),
            Self::WentOffByItself => f.write_str("the device, or its pump, went off by itself"),
            Self::TimerRanOut => f.write_str("the device's own timer ended it"),
            Self::NoOpenValve => f.write_str("no valve was known to be open"),
            Self::Reconfigured => f.write_str("the settings changed"),
            Self::Interrupted => f.write_str("interrupted by a restart"),
        }
    }
}

impl fmt::Display for Happening {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let minute = |due: &DateTime| due.strftime("%Y-%m-%d %H:%M").to_string();
        match self {
            Self::Ran { run, ending } => {
                let causes: Vec<_> = run.causes.iter().map(Cause::to_string).collect();
                // After a crash, only the time up to the last save is known.
                let about = if *ending == Ending::Interrupted { "at least " } else { "" };
                let litres = run.litres.map(|litres| format!(" ({litres:.0} L)")).unwrap_or_default();
                write!(
                    f,
                    "{} ran for {about}{}{litres}, {}: {ending}",
                    run.name,
                    rounded(run.delivered),
                    causes.join(" and ")
                )
            }
            Self::StepSkipped { sequence, name, why, .. } => write!(f, "{sequence} skipped {name}: {why}"),
            Self::StartMissed { sequence, due } => {
                write!(f, "{sequence} missed its starts from {}", minute(due))
            }
            Self::StartOverlapped { sequence, due } => {
                write!(f, "{sequence} skipped its start of {}: it was still running", minute(due))
            }
            Self::FunctionStarted { function, sequence } => write!(f, "{function} started {sequence}"),
            Self::FunctionSkipped { function, why } => write!(f, "{function} {why}"),
            Self::Rejoined { sequence } => write!(f, "{sequence} rejoined its pass after a restart"),
            Self::Water(event) => event.fmt(f),
            Self::Stopped(stop) => write!(f, "{} stopped by {}", stop.scope.subject(), stop.by),
            Self::StillStopped(stop) => {
                write!(f, "{} is still stopped; `headgate resume` releases it", stop.scope.subject())
            }
            Self::Resumed { by } => write!(f, "Resumed by {by}"),
            Self::ModeSet { name, mode, by } => {
                write!(f, "{name} is {mode}")?;
                by.iter().try_for_each(|by| write!(f, ", by {by}"))
            }
            Self::RainDelaySet { length: Some(length), by } => {
                write!(f, "Rain delay of {} set by {by}", rounded(*length))
            }
            Self::RainDelaySet { length: None, by } => write!(f, "Rain delay lifted by {by}"),
            Self::ObeysAgain { name } => write!(f, "{name} obeys again"),
            Self::AlarmRaised(alarm) => write!(f, "Alarm: {}", alarm.message),
            Self::AlarmOver(alarm) => write!(f, "Over, but not yet acknowledged: {}", alarm.message),
            Self::AlarmAcknowledged { alarm, by } => {
                write!(f, "Acknowledged by {by}, but not over: {}", alarm.message)
            }
            Self::AlarmCleared { alarm, by: Some(by) } => {
                write!(f, "Acknowledged by {by}: {}", alarm.message)
            }
            Self::AlarmCleared { alarm, by: None } => write!(f, "Over: {}", alarm.message),
            Self::Unreadable => f.write_str("This entry is damaged, and cannot be read"),
        }
    }
}
