//! Profiles of MQTT devices.

use std::ops::RangeInclusive;
use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Abilities, Dialect, Flaw, require};

/// Devices keep a timer in a signed 32-bit count of milliseconds.
const LONGEST_TIMER: Duration = Duration::from_millis(i32::MAX as u64);

/// How to talk to an MQTT relay. `{topic}` and `{channel}` are filled in everywhere.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Mqtt {
    /// A payload with [`TIMER`] in it hands the deadline to the device.
    pub on: Message,
    pub off: Message,
    pub ask: Message,
    pub state: StateTopic,
    pub presence: PresenceTopic,
}

pub(crate) const TIMER: &str = "{milliseconds}";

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
    pub on: String,
    pub off: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PresenceTopic {
    pub topic: String,
    pub online: String,
    pub offline: String,
}

impl Dialect for Mqtt {
    type Source = IgnoredAny;

    fn complete(
        &mut self,
        _: Option<&RangeInclusive<u16>>,
        sources: Vec<IgnoredAny>,
    ) -> Result<Abilities, Flaw> {
        require(sources.is_empty(), "measurement", "an MQTT board measures nothing")?;
        let longest_timer = self.on.payload.contains(TIMER).then_some(LONGEST_TIMER);
        Ok(Abilities { longest_timer, has_levels: false })
    }
}
