//! What is said to a driver, and what it says back.

use std::time::Duration;

use crate::PointId;

/// Grows with every command, so that a report can be told from one that was already on its way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct CommandId(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Switch {
    /// A device with a timer is told to go off by itself after `limit`.
    On {
        limit: Duration,
    },
    /// For a device that [has levels](crate::Profile::has_levels), on which `On` is 100 and `Off` is 0.
    /// It is reported on once it is at this level, and unknown while it is at another above zero.
    Level {
        percent: u8,
        limit: Duration,
    },
    Off,
}

impl Switch {
    pub fn percent(self) -> u8 {
        match self {
            Self::On { .. } => 100,
            Self::Level { percent, .. } => percent.min(100),
            Self::Off => 0,
        }
    }

    /// How long it may stay on; `None` if it switches off.
    pub fn limit(self) -> Option<Duration> {
        match self {
            Self::On { limit } | Self::Level { percent: 1.., limit } => Some(limit),
            Self::Level { .. } | Self::Off => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Command {
    pub id: CommandId,
    pub relay: PointId,
    pub switch: Switch,
}

/// What a device said of a relay. Never inferred from a command, unless the device cannot be
/// [read back](crate::Profile::reads_back).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reported {
    On,
    Off,
    #[default]
    Unknown,
}

/// Whether a failed command can have reached the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    NotSent,
    MaybeSent,
}

/// Why there is no value.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("cannot be reached: {0}")]
    Unreachable(String),
    #[error("did not answer in time")]
    Timeout,
    #[error("refused: {0}")]
    Refused(String),
    #[error("sent an answer that makes no sense: {0}")]
    Garbled(String),
    #[error("reported {0}, which is outside its range")]
    OutOfRange(f64),
    /// Not a failure: a device sent its other measurements alone, and what was known of this one stands.
    #[error("was not in the message")]
    Absent,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Report {
    /// `after` is the last command for this relay that the driver had finished with when it learned the state.
    Relay {
        relay: PointId,
        state: Reported,
        after: CommandId,
    },
    Failed {
        relay: PointId,
        command: CommandId,
        delivery: Delivery,
        fault: Fault,
    },
    /// One value or fault for each of the profile's measurements, in the profile's order.
    Sample {
        sensor: PointId,
        values: Vec<Result<f64, Fault>>,
    },
}

pub type ReportSender = tokio::sync::mpsc::UnboundedSender<Report>;
