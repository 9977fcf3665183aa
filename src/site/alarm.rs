//! Alarms on readings, who is told of them, and where the site's state is published.

use std::fmt;
use std::time::Duration;

use headgate_hal::Link;
use serde::{Deserialize, Serialize};

use super::{MeasurementRef, Name, Site, id_type};

id_type!(AlarmId, RecipientId);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AlarmRule {
    pub id: AlarmId,
    pub name: Name,
    pub reading: MeasurementRef,
    pub above: Option<f64>,
    pub below: Option<f64>,
    /// How long the reading must be past a threshold.
    pub delay: Duration,
    /// How far it must come back.
    pub hysteresis: f64,
    /// It stays until a person acknowledges it.
    pub latch: bool,
    pub severity: Severity,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Info,
    #[default]
    Warning,
    Critical,
}

/// A `[[notify]]` target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipient {
    pub id: RecipientId,
    pub name: Name,
    pub channel: Channel,
    pub events: Vec<Interest>,
    /// The least of the alarms that it gets.
    pub severity: Severity,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Channel {
    /// `header` is a whole line, `Name: value`.
    Webhook {
        url: Hidden,
        secret: Option<Hidden>,
        header: Option<Hidden>,
    },
    /// `url` ends in the topic.
    Ntfy {
        url: Hidden,
        token: Option<Hidden>,
    },
    Mqtt {
        bus: Name,
        topic: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Interest {
    Alarms,
    Stops,
    Requests,
}

/// A token, or an address that serves as one.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hidden(pub String);

/// `[publish]`
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Publishing {
    pub bus: Name,
    /// The start of every topic but Home Assistant's.
    pub topic: String,
    /// The start of Home Assistant's discovery topics, unless discovery is off.
    pub discovery: Option<String>,
}

impl fmt::Debug for Hidden {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(hidden)")
    }
}

impl Severity {
    pub const ALL: [Self; 3] = [Self::Info, Self::Warning, Self::Critical];

    pub fn word(self) -> &'static str {
        match self {
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Critical => "critical",
        }
    }
}

impl Interest {
    pub const ALL: [Self; 3] = [Self::Alarms, Self::Stops, Self::Requests];

    pub fn word(self) -> &'static str {
        match self {
            Self::Alarms => "alarms",
            Self::Stops => "stops",
            Self::Requests => "requests",
        }
    }
}

impl Channel {
    pub const WEBHOOK: &str = "webhook";
    pub const NTFY: &str = "ntfy";
    pub const MQTT: &str = "mqtt";

    pub fn word(&self) -> &'static str {
        match self {
            Self::Webhook { .. } => Self::WEBHOOK,
            Self::Ntfy { .. } => Self::NTFY,
            Self::Mqtt { .. } => Self::MQTT,
        }
    }

    /// The broker, for a channel that has one.
    pub fn link<'a>(&self, site: &'a Site) -> Option<&'a Link> {
        match self {
            Self::Mqtt { bus, .. } => Some(&site.bus(bus)?.link),
            Self::Webhook { .. } | Self::Ntfy { .. } => None,
        }
    }
}

/// The name and value in a `Name: value` line.
pub fn parse_header(line: &str) -> Option<(http::HeaderName, http::HeaderValue)> {
    let (name, value) = line.split_once(':').filter(|_| line.is_ascii())?;
    Some((name.trim().parse().ok()?, value.trim().parse().ok()?))
}

/// The server's own address and the topic, from a topic's address.
pub fn parse_ntfy(url: &str) -> Option<(url::Url, String)> {
    let mut server = url::Url::parse(url).ok()?;
    let path = server.path().trim_end_matches('/').to_owned();
    let (root, topic) = path.rsplit_once('/')?;
    let is_plain = topic.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    server.set_path(&format!("{root}/"));
    (is_plain && (1..=64).contains(&topic.len())).then(|| (server, topic.to_owned()))
}
