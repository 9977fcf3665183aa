//! What a target is told. Its JSON is the documented body of a webhook.

use headgate_control::{Alarm, AlarmNumber, Entry, Happening};
use headgate_site::{Interest, Name, Recipient, Severity, Site, shortened};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::requests::RequestId;

/// In characters. Even in four-byte ones, it fits ntfy's 4,096 bytes.
const LONGEST_MESSAGE: usize = 900;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    /// The same on each attempt, so that a receiver can drop repeats.
    pub id: Uuid,
    pub event: NoticeEvent,
    pub severity: Severity,
    pub site: Name,
    /// RFC 3339 with the site's offset.
    pub at: String,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alarm: Option<AlarmFacts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<RequestFacts>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoticeEvent {
    AlarmRaised,
    /// Its cause is over, but it is latched.
    AlarmOver,
    /// A person has seen it, but its cause goes on.
    AlarmAcknowledged,
    AlarmCleared,
    Stopped,
    StillStopped,
    Resumed,
    RequestWaiting,
    Test,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AlarmFacts {
    pub number: AlarmNumber,
    pub kind: String,
    /// Of its `[[alarm]]`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<Name>,
    pub since: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RequestFacts {
    pub id: RequestId,
    pub approval_url: String,
    pub expires: String,
}

impl Notice {
    pub fn new(site: &Site, event: NoticeEvent, at: Timestamp, message: String) -> Self {
        let message = shortened(&message, LONGEST_MESSAGE);
        let is_stop = matches!(event, NoticeEvent::Stopped | NoticeEvent::StillStopped);
        Self {
            id: Uuid::new_v4(),
            event,
            severity: if is_stop { Severity::Warning } else { Severity::Info },
            site: site.name.clone(),
            at: site.local_time(at),
            message,
            alarm: None,
            request: None,
        }
    }

    /// `None` for what is only logged.
    pub fn of_entry(site: &Site, entry: &Entry) -> Option<Self> {
        let (event, alarm) = match &entry.what {
            Happening::AlarmRaised(alarm) => (NoticeEvent::AlarmRaised, Some(alarm)),
            Happening::AlarmOver(alarm) => (NoticeEvent::AlarmOver, Some(alarm)),
            Happening::AlarmAcknowledged { alarm, .. } => (NoticeEvent::AlarmAcknowledged, Some(alarm)),
            Happening::AlarmCleared { alarm, .. } => (NoticeEvent::AlarmCleared, Some(alarm)),
            Happening::Stopped(_) => (NoticeEvent::Stopped, None),
            Happening::StillStopped(_) => (NoticeEvent::StillStopped, None),
            Happening::Resumed { .. } => (NoticeEvent::Resumed, None),
            _ => return None,
        };
        let notice = Self::new(site, event, entry.at, entry.what.to_string());
        Some(Self {
            severity: alarm.map_or(notice.severity, |alarm| alarm.severity),
            alarm: alarm.map(|alarm| AlarmFacts::of(site, alarm)),
            ..notice
        })
    }

    pub fn is_for(&self, recipient: &Recipient) -> bool {
        let wants = |interest| recipient.events.contains(&interest);
        match (&self.alarm, &self.request) {
            (Some(_), _) => wants(Interest::Alarms) && self.severity >= recipient.severity,
            (_, Some(_)) => wants(Interest::Requests),
            _ => wants(Interest::Stops),
        }
    }
}

impl AlarmFacts {
    pub fn of(site: &Site, alarm: &Alarm) -> Self {
        let rule = site.alarms.iter().find(|rule| Some(rule.id) == alarm.kind.rule());
        Self {
            number: alarm.number,
            kind: alarm.kind.word(),
            name: rule.map(|rule| rule.name.clone()),
            since: site.local_time(alarm.since),
        }
    }
}
