//! A vent or curtain: one motor, with a relay for each direction and an end stop at each end.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{OutputId, Percent};

/// Its output's own channel opens it. 0 is closed and 100 is open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Motor {
    pub close_channel: u16,
    /// From one end stop to the other.
    pub travel: Duration,
    /// Both relays have been off for this long before either comes on.
    pub reverse_pause: Duration,
    /// Where it goes after a start, and when its last lease has run out.
    pub safe_position: Option<Percent>,
}

impl Motor {
    pub const DEFAULT_PAUSE: Duration = Duration::from_secs(2);
    pub const LONGEST_PAUSE: Duration = Duration::from_secs(10);
    pub const LONGEST_TRAVEL: Duration = Duration::from_mins(20);

    /// A run to an end stop lasts this much longer than the estimate says, so that it surely gets there.
    pub fn overrun(self) -> Duration {
        self.travel / 5
    }

    /// Enough to find an end stop and then any position, with the pauses and slow devices.
    pub fn longest_move(self) -> Duration {
        self.travel + self.overrun() + self.travel / 2 + self.reverse_pause * 2 + Duration::from_secs(20)
    }
}

impl OutputId {
    /// The id of a motor's closing relay from the motor's own, and the other way round.
    pub fn twin(self) -> Self {
        Self(Uuid::from_u128(self.0.as_u128() ^ (1 << 127)))
    }
}
