//! Alarms. A condition clears when it is over; an incident stays until a person acknowledges it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Controller, Happening};
use crate::site::{Name, OutputId, SequenceId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alarm {
    pub kind: AlarmKind,
    pub since: Timestamp,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AlarmKind {
    /// Stays until the output obeys and a person has then acknowledged it.
    NotObeying(OutputId),
    /// Silent for long, though it was off and is not wanted.
    NotAnswering(OutputId),
    ClockUnverified,
    ClockBehind,
    Storage,
    /// It cannot be read.
    StopButton,
    /// What was saved before a restart could not be read.
    MemoryLost,
    MaxOn(OutputId),
    WentOffByItself(OutputId),
    /// Removed or rewired without having confirmed that it was off.
    Abandoned(OutputId),
    MissedStart(SequenceId),
}

impl AlarmKind {
    pub fn is_incident(self) -> bool {
        matches!(
            self,
            Self::MemoryLost
                | Self::NotObeying(_)
                | Self::MaxOn(_)
                | Self::WentOffByItself(_)
                | Self::Abandoned(_)
                | Self::MissedStart(_)
        )
    }
}

impl Controller {
    pub fn alarms(&self) -> &[Alarm] {
        &self.alarms
    }

    pub(super) fn is_raised(&self, kind: AlarmKind) -> bool {
        self.alarms.iter().any(|alarm| alarm.kind == kind)
    }

    pub(super) fn raise(&mut self, kind: AlarmKind, message: String) {
        if !self.is_raised(kind) {
            let alarm = Alarm { kind, since: self.now.wall, message };
            self.log(Happening::AlarmRaised(alarm.clone()));
            self.alarms.push(alarm);
            self.memory_changed |= kind.is_incident();
        }
    }

    /// A message means that the condition holds.
    pub(super) fn set_condition(&mut self, kind: AlarmKind, message: Option<String>) {
        match message {
            Some(message) => self.raise(kind, message),
            None => self.clear(|raised| raised == kind, None),
        }
    }

    pub(super) fn clear(&mut self, over: impl Fn(AlarmKind) -> bool, by: Option<&Name>) {
        let cleared: Vec<_> = self.alarms.extract_if(.., |alarm| over(alarm.kind)).collect();
        for alarm in cleared {
            self.memory_changed |= alarm.kind.is_incident();
            self.log(Happening::AlarmCleared { alarm, by: by.cloned() });
        }
    }
}
