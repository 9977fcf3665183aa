//! Profiles of MQTT devices. `{topic}` is filled in everywhere, and `{channel}` for relays.

use std::collections::BTreeMap;
use std::num::{NonZeroU16, NonZeroU32};
use std::ops::RangeInclusive;
use std::time::Duration;

use serde::Deserialize;

use super::{Abilities, Dialect, Flaw, Profile, Protocol, require};

/// Devices keep a timer in a signed 32-bit count of milliseconds.
const LONGEST_TIMER: Duration = Duration::from_millis(i32::MAX as u64);

pub(crate) const TOPIC: &str = "{topic}";
pub(crate) const CHANNEL: &str = "{channel}";
pub(crate) const MILLISECONDS: &str = "{milliseconds}";
pub(crate) const SECONDS: &str = "{seconds}";
pub(crate) const LEVEL: &str = "{level}";

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Mqtt {
    /// A payload with a time in it hands the deadline to the device.
    pub on: Option<Message>,
    pub off: Option<Message>,
    /// Without it, the device must retain its state and have a presence.
    pub ask: Option<Message>,
    /// For a device that does not answer a command with its state.
    #[serde(default)]
    pub ask_after_command: bool,
    pub state: Option<StateTopic>,
    longest_timer_seconds: Option<NonZeroU32>,
    full_level: Option<NonZeroU16>,
    /// The device's own, and that of any bridge on the way to it.
    #[serde(default)]
    pub presence: Vec<PresenceTopic>,
    /// Where measurements come, unless their source says.
    readings: Option<String>,
    /// Published at the input's `every`.
    pub ask_readings: Option<Message>,
    /// The path of something that differs in each new measurement.
    pub stamp: Option<String>,
    max_age_seconds: Option<NonZeroU32>,
    #[serde(default, rename = "check")]
    pub checks: Vec<Check>,
    #[serde(skip)]
    pub sources: Vec<Source>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Message {
    pub topic: String,
    pub payload: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StateTopic {
    pub topic: String,
    /// Where the first channel may answer instead.
    pub first_channel_topic: Option<String>,
    #[serde(default)]
    pub path: String,
    pub on: String,
    pub off: String,
    pub level_path: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PresenceTopic {
    pub topic: String,
    #[serde(default)]
    pub path: String,
    pub online: String,
    pub offline: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Source {
    #[serde(default)]
    pub topic: String,
    #[serde(default)]
    pub path: String,
    /// The number that each word stands for.
    #[serde(default)]
    pub map: BTreeMap<String, f64>,
    /// A path and its value, such as the unit's. A message with another value there is a fault.
    pub expect: Option<[String; 2]>,
}

/// A setting that can be unsafe, and how to ask for it.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Check {
    pub name: String,
    pub ask: Message,
    pub topic: String,
    #[serde(default)]
    pub path: String,
    pub safe: Vec<String>,
    pub mend: String,
}

impl Dialect for Mqtt {
    type Source = Source;

    fn complete(
        &mut self,
        channels: Option<&RangeInclusive<u16>>,
        sources: Vec<Source>,
    ) -> Result<Abilities, Flaw> {
        self.sources = sources;
        for (index, source) in self.sources.iter_mut().enumerate() {
            let path = format!("measurement.{index}.source");
            if source.topic.is_empty() {
                source.topic = self.readings.clone().unwrap_or_default();
            }
            let rule = "a source needs a `topic`, unless `protocol` has `readings`";
            require(!source.topic.is_empty(), &path, rule)?;
            check_topic(&source.topic, &path, &[TOPIC])?;
        }
        for (index, presence) in self.presence.iter().enumerate() {
            check_topic(&presence.topic, &format!("protocol.presence.{index}"), &[TOPIC])?;
        }
        for (index, check) in self.checks.iter().enumerate() {
            let path = format!("protocol.check.{index}");
            check.ask.check(&path, &[TOPIC, CHANNEL])?;
            check_topic(&check.topic, &path, &[TOPIC, CHANNEL])?;
        }
        self.ask_readings.iter().try_for_each(|ask| ask.check("protocol.ask_readings", &[TOPIC]))?;
        channels.map_or(Ok(Abilities::default()), |channels| self.check_relays(channels))
    }
}

impl Mqtt {
    pub fn full_level(&self) -> f64 {
        self.full_level.map_or(100, NonZeroU16::get).into()
    }

    fn check_relays(&self, channels: &RangeInclusive<u16>) -> Result<Abilities, Flaw> {
        let (Some(on), Some(off), Some(state)) = (&self.on, &self.off, &self.state) else {
            return Err(Flaw {
                path: "protocol".into(),
                rule: "channels need `on`, `off` and `state`".into(),
            });
        };
        on.check("protocol.on", &[TOPIC, CHANNEL, MILLISECONDS, SECONDS, LEVEL])?;
        // A timer on an "off" turns some devices back on.
        off.check("protocol.off", &[TOPIC, CHANNEL])?;
        self.ask.iter().try_for_each(|ask| ask.check("protocol.ask", &[TOPIC, CHANNEL]))?;
        for topic in [&state.topic].into_iter().chain(&state.first_channel_topic) {
            check_topic(topic, "protocol.state", &[TOPIC, CHANNEL])?;
            let is_own = [on, off].iter().all(|command| command.topic != *topic);
            require(is_own, "protocol.state", "the state needs a topic that commands do not use")?;
        }
        require(!same_word(&state.on, &state.off), "protocol.state", "`on` and `off` must differ")?;
        let is_knowable = self.ask.is_some() || !self.presence.is_empty();
        require(is_knowable, "protocol", "a device that cannot be asked needs a `presence`")?;
        let tells_apart =
            on.has(CHANNEL) && off.has(CHANNEL) && (state.topic.clone() + &state.path).contains(CHANNEL);
        let rule = "with several channels, `on`, `off` and `state` each need {channel}";
        require(channels.len() == 1 || tells_apart, "channels", rule)?;
        let has_levels = on.has(LEVEL);
        let rule = "{level} in `on` and `level_path` in `state` go together";
        require(has_levels == state.level_path.is_some(), "protocol.state", rule)?;
        let longest = self.longest_timer_seconds.map_or(LONGEST_TIMER, seconds);
        Ok(Abilities {
            longest_timer: (on.has(MILLISECONDS) || on.has(SECONDS)).then_some(longest),
            has_levels,
        })
    }
}

impl Profile {
    /// How long a reading stays good, for a device that reports at its own pace.
    pub fn usual_max_age(&self) -> Option<Duration> {
        let Protocol::Mqtt(mqtt) = &self.protocol else { return None };
        mqtt.max_age_seconds.map(seconds)
    }
}

impl Message {
    pub fn has(&self, placeholder: &str) -> bool {
        self.topic.contains(placeholder) || self.payload.contains(placeholder)
    }

    fn check(&self, path: &str, allowed: &[&str]) -> Result<(), Flaw> {
        check_topic(
            &self.topic,
            path,
            &[TOPIC, CHANNEL].map(|own| if allowed.contains(&own) { own } else { TOPIC }),
        )?;
        check_placeholders(&self.payload, path, allowed)
    }
}

pub(crate) fn same_word(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b)
}

fn seconds(count: NonZeroU32) -> Duration {
    Duration::from_secs(count.get().into())
}

fn check_topic(topic: &str, path: &str, allowed: &[&str]) -> Result<(), Flaw> {
    require(crate::mqtt::check_topic(topic).is_ok(), path, "a topic has 1 to 1024 bytes, and no + or #")?;
    check_placeholders(topic, path, allowed)
}

/// A misspelt `{seconds}` would leave a valve with no timer.
fn check_placeholders(text: &str, path: &str, allowed: &[&str]) -> Result<(), Flaw> {
    let names = text.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    let is_word = |name: &&str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
    names.filter(is_word).map(|name| format!("{{{name}}}")).try_for_each(|name| {
        require(allowed.contains(&name.as_str()), path, &format!("{name} cannot be used here"))
    })
}
