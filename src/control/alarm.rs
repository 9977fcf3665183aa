//! Alarms. A condition clears when it is over; an incident stays until a person acknowledges it.

use headgate_site::{AlarmId, FunctionId, InputId, Name, OutputId, SequenceId, Severity};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Controller, Happening, Refusal};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alarm {
    pub number: AlarmNumber,
    pub kind: AlarmKind,
    pub severity: Severity,
    pub since: Timestamp,
    pub message: String,
    /// It does not clear before a person has acknowledged it.
    pub latched: bool,
    /// Its cause is over, and only the latch holds it.
    pub over: bool,
    pub acknowledged_by: Option<Name>,
}

/// Counts the alarms that have been raised.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AlarmNumber(pub u64);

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
    /// One for this output was missed, refused or made void.
    Reservation(OutputId),
    /// A function has fallen back.
    StaleSensor(FunctionId),
    /// A coordinator's air is too cold or too hot.
    HardLimit(FunctionId),
    /// Raised by a function's action.
    Function(FunctionId),
    /// Its water is low, or the level is unknown.
    DryRun(OutputId),
    /// Shut and locked for a wrong flow.
    Flow(OutputId),
    Leak(InputId),
    DoseShort(OutputId),
    Above(AlarmId),
    Below(AlarmId),
    /// One or more give no good reading.
    Sensors,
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
                | Self::Reservation(_)
                | Self::Function(_)
                | Self::Flow(_)
                | Self::Leak(_)
                | Self::DoseShort(_)
        )
    }

    pub fn output(self) -> Option<OutputId> {
        match self {
            Self::NotObeying(output)
            | Self::NotAnswering(output)
            | Self::MaxOn(output)
            | Self::WentOffByItself(output)
            | Self::Abandoned(output)
            | Self::Reservation(output)
            | Self::DryRun(output)
            | Self::Flow(output)
            | Self::DoseShort(output) => Some(output),
            _ => None,
        }
    }

    /// The others are over as soon as they have happened.
    fn has_lasting_cause(self) -> bool {
        !self.is_incident() || matches!(self, Self::NotObeying(_))
    }

    /// The others are found again after a start, if they still hold.
    pub(super) fn outlasts_restart(self) -> bool {
        self.is_incident() || self.rule().is_some() || self == Self::Sensors
    }

    /// Such as `not_obeying`.
    pub fn word(self) -> String {
        match serde_json::json!(self) {
            serde_json::Value::Object(tagged) => tagged.into_iter().map(|(word, _)| word).collect(),
            word => word.as_str().unwrap_or_default().to_owned(),
        }
    }

    /// Critical where equipment may be running unchecked, no schedule runs, or the air is past a hard limit.
    pub(super) fn severity(self) -> Severity {
        match self {
            Self::NotObeying(_)
            | Self::Abandoned(_)
            | Self::ClockBehind
            | Self::MemoryLost
            | Self::Leak(_)
            | Self::HardLimit(_) => Severity::Critical,
            _ => Severity::Warning,
        }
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
        let has_come_back = |alarm: &Alarm| alarm.kind == kind && alarm.over && kind.has_lasting_cause();
        if !self.is_raised(kind) || self.alarms.iter().any(has_come_back) {
            self.announce(kind, message, kind.severity(), kind.is_incident());
        }
    }

    /// For an incident that is news unless it stands in these very words.
    pub(super) fn raise_if_new(&mut self, kind: AlarmKind, message: String) {
        if !self.alarms.iter().any(|alarm| alarm.kind == kind && alarm.message == message) {
            self.announce(kind, message, kind.severity(), true);
        }
    }

    /// Raises it even if it stands. It then keeps its number, and needs acknowledging again.
    pub(super) fn announce(&mut self, kind: AlarmKind, message: String, severity: Severity, latched: bool) {
        let standing = self.alarms.extract_if(.., |alarm| alarm.kind == kind).next();
        self.last_alarm.0 += u64::from(standing.is_none());
        let (number, since) =
            standing.map_or((self.last_alarm, self.now.wall), |old| (old.number, old.since));
        let over = !kind.has_lasting_cause();
        let alarm = Alarm { number, kind, severity, since, message, latched, over, acknowledged_by: None };
        self.log(Happening::AlarmRaised(alarm.clone()));
        self.alarms.push(alarm);
        self.memory_changed = true;
    }

    /// For an incident with a lasting cause. An acknowledgement made while that lasted does not clear it.
    pub(super) fn end_incident(&mut self, kind: AlarmKind) {
        if let Some(alarm) = self.alarms.iter_mut().find(|alarm| alarm.kind == kind && !alarm.over) {
            alarm.acknowledged_by = None;
            self.end_cause(kind, true);
        }
    }

    /// Clears it, unless it is to wait for a person who has not yet seen it.
    pub(super) fn end_cause(&mut self, kind: AlarmKind, latch: bool) {
        match self.alarms.iter_mut().find(|alarm| alarm.kind == kind) {
            Some(alarm) if latch && alarm.acknowledged_by.is_none() => {
                (alarm.latched, alarm.over) = (true, true);
                let alarm = alarm.clone();
                self.log(Happening::AlarmOver(alarm));
                self.memory_changed = true;
            }
            _ => self.clear(|raised| raised == kind, None),
        }
    }

    /// Clears those whose cause is over. The others are marked, and clear when theirs is.
    pub(super) fn acknowledge(&mut self, only: Option<AlarmNumber>, by: &Name) -> Result<(), Refusal> {
        let is_meant = |alarm: &Alarm| only.is_none_or(|number| alarm.number == number);
        if only.is_some() && !self.alarms.iter().any(is_meant) {
            return Err(Refusal::Gone);
        }
        let over = self
            .alarms
            .iter()
            .filter(|alarm| is_meant(alarm) && alarm.over && !self.is_still_disobeying(alarm.kind));
        let over: Vec<_> = over.map(|alarm| alarm.kind).collect();
        self.clear(|kind| over.contains(&kind), Some(by));
        for index in 0..self.alarms.len() {
            let alarm = &mut self.alarms[index];
            if is_meant(alarm) && alarm.acknowledged_by.is_none() {
                alarm.acknowledged_by = Some(by.clone());
                let alarm = alarm.clone();
                self.log(Happening::AlarmAcknowledged { alarm, by: by.clone() });
                self.memory_changed = true;
            }
        }
        Ok(())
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
            self.memory_changed |= alarm.kind.outlasts_restart();
            self.log(Happening::AlarmCleared { alarm, by: by.cloned() });
        }
    }
}
