//! What goes into the controller and what comes out.

use std::sync::Arc;
use std::time::Duration;

use headgate_hal::{Command, CommandId, Delivery, Fault, Reported};
use headgate_site::duration::format;
use headgate_site::{Name, OutputId, OutputKind, Percent, SequenceId, Site, Weekday};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{AlarmNumber, Entry, FlowFault, Hold, Mode, Occurrence, PassAction, Sample, Voucher};

#[derive(Clone, Debug)]
pub enum Event {
    Tick,
    Order(Order),
    Relay {
        output: OutputId,
        state: Reported,
        after: CommandId,
    },
    CommandFailed {
        output: OutputId,
        command: CommandId,
        delivery: Delivery,
        fault: Fault,
    },
    /// Those that arrived together.
    Samples(Vec<Sample>),
    /// `None` puts the coordinator back on its own ranges.
    Targets {
        coordinator: headgate_site::FunctionId,
        targets: Option<super::ClimateTargets>,
    },
    /// Whether it is pressed.
    StopButton(Result<bool, Fault>),
    ClockVouched(Voucher),
    ReservationFailed {
        output: OutputId,
        message: String,
    },
    /// The result of the latest save.
    Storage {
        fault: Option<String>,
    },
    /// Closes these outputs and keeps them closed until the next `Install`. Answered by [`Effect::Drained`].
    Drain(Vec<OutputId>),
    /// Refused unless the outputs that it disturbs have been drained.
    Install(Arc<Site>),
    /// Drains every output for good, and keeps scheduled passes on record.
    Shutdown,
}

/// What a person wants, directly or by approving a request. `by` is that person.
#[derive(Clone, Debug, PartialEq)]
pub enum Order {
    Run {
        output: OutputId,
        duration: Duration,
        by: Name,
    },
    /// A run at a level, or a motor held at a position. `Run` is the same at 100.
    Set {
        output: OutputId,
        level: Percent,
        duration: Duration,
        by: Name,
    },
    Mode {
        output: OutputId,
        mode: Mode,
        by: Name,
    },
    /// `None` lifts it.
    RainDelay {
        until: Option<Timestamp>,
        by: Name,
    },
    /// Runs a pump briefly whatever its valves are doing.
    Jog {
        pump: OutputId,
        duration: Duration,
        by: Name,
    },
    /// A run that the device's own timer is left to end.
    TryTimer {
        output: OutputId,
        by: Name,
    },
    Off {
        output: OutputId,
        by: Name,
    },
    /// One pass of that weekday's plan, now.
    RunSequence {
        sequence: SequenceId,
        day: Weekday,
        by: Name,
    },
    Pass {
        sequence: SequenceId,
        action: PassAction,
        by: Name,
    },
    Stop {
        scope: StopScope,
        by: Name,
    },
    Resume {
        by: Name,
    },
    /// One alarm, or all. Those whose cause is over clear.
    Acknowledge {
        only: Option<AlarmNumber>,
        by: Name,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StopScope {
    Water,
    All,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stop {
    pub scope: StopScope,
    pub by: Name,
    pub since: Timestamp,
}

impl StopScope {
    pub fn covers(self, kind: OutputKind) -> bool {
        self == Self::All || kind.moves_water()
    }

    /// The subject of a sentence.
    pub fn subject(self) -> &'static str {
        match self {
            Self::Water => "Water",
            Self::All => "Everything",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// To be sent in the order given.
    Switch(Command),
    Log(Entry),
    /// To be handed back in [`super::Boot::starts`].
    Started(Occurrence),
    /// [`super::Controller::memory`] has changed.
    Save,
    /// The drained outputs have been told to go off, and all but these have confirmed it.
    Drained {
        unconfirmed: Vec<OutputId>,
    },
}

#[derive(Debug)]
pub struct Response {
    pub effects: Vec<Effect>,
    /// A refused event has changed nothing.
    pub refusal: Option<Refusal>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("It no longer exists.")]
    Gone,
    #[error("{} was stopped by {}. Only a person can resume, with `headgate resume`.", .0.scope.subject(), .0.by)]
    Stopped(Stop),
    #[error("The stop button is pressed, or its wire is cut. Release or mend it, then resume.")]
    ButtonPressed,
    #[error("The stop button has not been read yet. Try again in a moment.")]
    ButtonUnread,
    #[error("{0} is being closed for a change of settings or a shutdown.")]
    Draining(Name),
    #[error("{0} follows its valves and never runs against shut ones. Open one of its valves instead.")]
    FollowsValves(Name),
    #[error("{0} is not a pump; only pumps are jogged.")]
    NotAPump(Name),
    #[error("{0} has no timer of its own that could be tried.")]
    NoTimer(Name),
    #[error("A timer is tried only while {0} is known to be off and has no run ahead.")]
    NotAtRest(Name),
    #[error("A run must be longer than zero.")]
    NoDuration,
    #[error("{output} may be on for {} at most without a break, and this would make it {}.", format(*.limit), format(*.wanted))]
    TooLong { output: Name, wanted: Duration, limit: Duration },
    #[error("A run of {valve} must be longer than {}, which {pump} needs to start and stop.", format(*.needed))]
    TooShort { valve: Name, pump: Name, needed: Duration },
    #[error("{pump} must rest for another {}.", format(*.remaining))]
    Resting { pump: Name, remaining: Duration },
    #[error("{output} was locked off by {by}. A person releases it with `headgate mode`.")]
    Locked { output: Name, by: Name },
    #[error(
        "{supply} stays shut because {valve} will not close. Mend that valve, or shut it by hand and lock it off with `headgate mode`."
    )]
    SupplyShut { supply: Name, valve: Name },
    #[error("{0} is only on or off; it takes no level.")]
    NoLevels(Name),
    #[error("A level of zero is no run. Switch it off instead.")]
    ZeroLevel,
    #[error("{output} may need {} to get there, so hold it for at least that long.", format(*.needed))]
    TooShortToMove { output: Name, needed: Duration },
    #[error("{what} must end in the future, and within {} days.", .longest.as_secs() / 86_400)]
    OutOfBounds { what: &'static str, longest: Duration },
    #[error(
        "Targets need a VPD of 0.1 to 3 kPa, ranges that go from low to high, and a life of 1 s to 7 days."
    )]
    UnsoundTargets,
    #[error("{output} cannot come on now: {why}.")]
    Interlocked { output: Name, why: Hold },
    #[error("{output} was shut and locked for {fault}. Mend it, then release it with `headgate mode`.")]
    FlowLocked { output: Name, fault: FlowFault },
    #[error("{0} has no pass running.")]
    NotRunning(Name),
    #[error("{0} is not paused.")]
    NotPaused(Name),
    #[error("{0} is already running.")]
    AlreadyRunning(Name),
    #[error("{sequence} has no step that runs on {}.", .day.name())]
    NothingToRun { sequence: Name, day: Weekday },
    #[error("{0} is still on, and must be off before it is rewired or removed.")]
    StillOn(Name),
}
