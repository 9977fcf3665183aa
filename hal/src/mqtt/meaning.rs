//! What the driver makes of one payload, with no broker. The fuzzer calls this.

use rumqttc::{Publish, QoS};

use super::payload::{Heard, Names};
use super::presence::Presence;
use super::{relay, sensor};
use crate::profile::Protocol;
use crate::{Fault, Profile};

#[derive(Debug, PartialEq)]
pub struct Meaning {
    /// One for each measurement; `None` if the payload says nothing of it.
    pub readings: Vec<Option<Result<f64, Fault>>>,
    /// The first channel's level, which is 0 for off.
    pub percent: Option<f64>,
    pub is_online: Option<bool>,
}

impl Profile {
    /// As if `payload` had come on each of the profile's topics. `None` for another transport.
    pub fn meaning_of(&self, payload: &[u8]) -> Option<Meaning> {
        let Protocol::Mqtt(mqtt) = &self.protocol else { return None };
        let channel = self.channels.as_ref().map_or(0, |channels| *channels.start());
        let names = Names { device: "device".to_owned(), channel };
        let on_topic = |topic: &str| Heard::new(Publish::new(topic, QoS::AtMostOnce, payload));
        let mut presence = Presence::new(mqtt, &names);
        for own in &mqtt.presence {
            presence.hear(&on_topic(&names.fill(&own.topic)));
        }
        let message = on_topic("");
        let readings = mqtt.sources.iter().zip(&self.measurements).map(|(source, measurement)| {
            Some(sensor::number(source, &message)?.and_then(|raw| measurement.accept(raw)))
        });
        Some(Meaning {
            readings: readings.collect(),
            percent: mqtt.state.as_ref().and_then(|state| relay::percent(mqtt, state, &names, &message)),
            is_online: presence.is_online(),
        })
    }
}
