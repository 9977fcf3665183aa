//! A sensor that pushes its readings.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::connection::Connection;
use super::payload::{Heard, Names};
use super::presence::{Presence, offline};
use crate::driver::{Ledger, next_sample};
use crate::profile::Protocol;
use crate::profile::mqtt::{Mqtt, Source, same_word};
use crate::{Address, Fault, Sensor};

/// Of readings that come faster, the latest is reported, so that a chatty device cannot fill the disk.
const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct MqttSensor {
    pub sensor: Sensor,
    profile: Arc<Mqtt>,
    names: Names,
    /// One for each measurement.
    topics: Vec<String>,
    presence: Presence,
    stamp: Option<String>,
    unreported: Vec<Option<Result<f64, Fault>>>,
    report_at: Instant,
    ask_at: Instant,
}

impl MqttSensor {
    pub fn new(sensor: &Sensor) -> Option<Self> {
        let (Protocol::Mqtt(profile), Address::Mqtt { topic, .. }) =
            (&sensor.profile.protocol, &sensor.address)
        else {
            return None;
        };
        let names = Names { device: topic.clone(), channel: 0 };
        Some(Self {
            sensor: sensor.clone(),
            profile: profile.clone(),
            topics: profile.sources.iter().map(|source| names.fill(&source.topic)).collect(),
            presence: Presence::new(profile, &names),
            names,
            stamp: None,
            unreported: vec![None; profile.sources.len()],
            report_at: Instant::now(),
            ask_at: Instant::now(),
        })
    }

    pub fn subscriptions(&self) -> impl Iterator<Item = &String> {
        self.topics.iter().chain(self.presence.topics())
    }

    pub fn due(&self) -> Option<Instant> {
        let report = self.has_news().then_some(self.report_at);
        report.into_iter().chain(self.profile.ask_readings.is_some().then_some(self.ask_at)).min()
    }

    pub fn tend(&mut self, now: Instant, connection: &mut Connection, ledger: &Ledger) {
        if let Some(ask) = self.profile.ask_readings.as_ref().filter(|_| self.ask_at <= now) {
            connection.publish(&self.names.message(ask));
            self.ask_at = next_sample(self.ask_at, self.sensor.every);
        }
        if self.report_at <= now {
            self.report(ledger);
        }
    }

    pub fn hear(&mut self, message: &Heard, ledger: &Ledger) {
        if self.presence.hear(message) {
            ledger.present(self.sensor.id, self.presence.is_online());
            match self.presence.is_online() {
                Some(false) => self.unreported.fill(Some(Err(offline()))),
                _ => self.ask_at = Instant::now(),
            }
        }
        if self.topics.iter().all(|topic| topic != message.topic()) {
            return;
        }
        let stamp = self.profile.stamp.as_ref().and_then(|path| message.text(path));
        let is_repeat = stamp.is_some() && std::mem::replace(&mut self.stamp, stamp.clone()) == stamp;
        if is_repeat || message.is_retained() {
            return;
        }
        for (index, source) in self.profile.sources.iter().enumerate() {
            if self.topics[index] == message.topic()
                && let Some(raw) = number(source, message)
            {
                self.unreported[index] =
                    Some(raw.and_then(|raw| self.sensor.profile.measurements[index].accept(raw)));
            }
        }
    }

    /// The broker is gone. What was read stays good for its maximum age.
    pub fn lose(&mut self, fault: &Fault, ledger: &Ledger) {
        self.report(ledger);
        self.presence.forget();
        self.ask_at = Instant::now();
        ledger.present(self.sensor.id, None);
        ledger.troubled(self.sensor.id, fault);
    }

    fn has_news(&self) -> bool {
        self.unreported.iter().any(Option::is_some)
    }

    fn report(&mut self, ledger: &Ledger) {
        if self.has_news() {
            let values = self.unreported.iter_mut().map(|value| value.take().unwrap_or(Err(Fault::Absent)));
            ledger.sampled(self.sensor.id, values.collect());
            self.report_at = Instant::now() + SHORTEST_INTERVAL;
        }
    }
}

/// `None` if the message says nothing of this measurement.
pub(super) fn number(source: &Source, message: &Heard) -> Option<Result<f64, Fault>> {
    let text = message.text(&source.path)?;
    if let Some([path, wanted]) = &source.expect
        && message.text(path).is_some_and(|found| !same_word(&found, wanted))
    {
        return Some(Err(Fault::Garbled(format!("{path} is not {wanted}"))));
    }
    let number = match text.as_str() {
        _ if !source.map.is_empty() => {
            source.map.iter().find(|(word, _)| same_word(word, &text)).map(|(_, number)| *number)
        }
        "true" => Some(1.0),
        "false" => Some(0.0),
        text => text.trim().parse().ok().filter(|number: &f64| number.is_finite()),
    };
    // The text is anybody's, and faults are shown to assistants, so it is not repeated.
    Some(number.ok_or_else(|| Fault::Garbled("the value is not a number or a known word".to_owned())))
}
