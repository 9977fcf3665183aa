//! The conversation with one MQTT relay.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::connection::Connection;
use crate::driver::{Ledger, ON_EXPIRES};
use crate::profile::Protocol;
use crate::profile::mqtt::{Message, Mqtt, TIMER};
use crate::{Address, Command, CommandId, Fault, Relay, Switch};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(3);
const ASK_WHILE_ON: Duration = Duration::from_secs(5);
const ASK_WHILE_LOST: Duration = Duration::from_secs(10);
const ASK_WHILE_OFF: Duration = Duration::from_secs(25);

/// Something published that the device will answer with its state.
#[derive(Clone, Copy)]
enum Sent {
    Question,
    Command { id: CommandId, on: bool },
}

pub(super) struct MqttRelay {
    pub relay: Relay,
    device: String,
    topics: Arc<Mqtt>,
    state_topics: Vec<String>,
    presence_topic: String,
    awaited: VecDeque<Sent>,
    unanswered_questions: u32,
    is_offline: bool,
    is_lost: bool,
    pub ask_at: Instant,
}

impl MqttRelay {
    pub fn new(relay: &Relay) -> Option<Self> {
        let profile = &relay.profile;
        let (Protocol::Mqtt(topics), Address::Mqtt { topic: device, .. }) =
            (&profile.protocol, &relay.address)
        else {
            return None;
        };
        let is_first = relay.channel == *profile.channels.as_ref()?.start();
        let other_topic = topics.state.first_channel_topic.as_ref().filter(|_| is_first);
        let state_topics = [&topics.state.topic].into_iter().chain(other_topic);
        Some(Self {
            relay: relay.clone(),
            device: device.clone(),
            topics: topics.clone(),
            state_topics: state_topics.map(|topic| fill(topic, device, relay.channel)).collect(),
            presence_topic: fill(&topics.presence.topic, device, relay.channel),
            awaited: VecDeque::new(),
            unanswered_questions: 0,
            is_offline: false,
            is_lost: false,
            ask_at: Instant::now(),
        })
    }

    pub fn subscriptions(&self) -> impl Iterator<Item = &String> {
        self.state_topics.iter().chain([&self.presence_topic])
    }

    pub fn owes_answer(&self) -> bool {
        self.awaited.iter().any(|sent| matches!(sent, Sent::Command { .. }))
    }

    pub fn switch(&mut self, command: Command, connection: &mut Connection) -> Result<(), Fault> {
        match command.switch.limit() {
            Some(_) if self.is_offline => return Err(offline()),
            Some(limit) => {
                let Message { topic, payload } = &self.topics.on;
                let milliseconds = limit.as_millis().max(1).to_string();
                self.publish(topic, &payload.replace(TIMER, &milliseconds), connection);
                connection.confirm_within(ON_EXPIRES);
            }
            None => self.publish(&self.topics.off.topic, &self.topics.off.payload, connection),
        }
        self.expect(Sent::Command { id: command.id, on: command.switch != Switch::Off });
        self.ask_at = self.ask_at.min(Instant::now() + ANSWER_TIMEOUT);
        Ok(())
    }

    pub fn ask(&mut self, connection: &mut Connection, ledger: &mut Ledger) {
        let is_silent = self.unanswered_questions >= 2;
        if is_silent {
            self.lose_device(&Fault::Timeout, ledger);
        }
        self.publish(&self.topics.ask.topic, &self.topics.ask.payload, connection);
        self.expect(Sent::Question);
        self.unanswered_questions = self.unanswered_questions.saturating_add(1);
        self.ask_at = Instant::now() + if is_silent { ASK_WHILE_LOST } else { ANSWER_TIMEOUT };
    }

    pub fn hear(&mut self, message: &rumqttc::Publish, ledger: &mut Ledger) {
        let says = |word: &String| message.payload == word.as_bytes();
        let Mqtt { state, presence, .. } = &*self.topics.clone();
        if message.topic == self.presence_topic {
            if says(&presence.offline) {
                self.is_offline = true;
                self.lose_device(&offline(), ledger);
            } else if says(&presence.online) && !message.retain {
                self.start_afresh();
            }
        } else if self.state_topics.contains(&message.topic)
            && !message.retain
            && (says(&state.on) || says(&state.off))
        {
            self.observe(says(&state.on), ledger);
        }
    }

    /// The device, or the way to it, is back.
    pub fn start_afresh(&mut self) {
        self.awaited.retain(|sent| matches!(sent, Sent::Command { .. }));
        (self.is_offline, self.unanswered_questions, self.ask_at) = (false, 0, Instant::now());
    }

    pub fn lose(&mut self, fault: &Fault, ledger: &mut Ledger) {
        self.finish(self.awaited.len(), ledger);
        ledger.lost(self.relay.id, fault);
    }

    fn lose_device(&mut self, fault: &Fault, ledger: &mut Ledger) {
        if !std::mem::replace(&mut self.is_lost, true) {
            tracing::warn!("relay {} of MQTT device {:?} {fault}", self.relay.channel, self.device);
        }
        self.lose(fault, ledger);
    }

    /// Answers carry no id, but they come in order. So a state that was already on its way does not
    /// confirm a later command, and one that fits nothing is taken as the oldest command's refusal.
    fn observe(&mut self, on: bool, ledger: &mut Ledger) {
        let fits = |sent: &Sent| !matches!(*sent, Sent::Command { on: wanted, .. } if wanted != on);
        let answered = self.awaited.iter().position(fits).unwrap_or(0) + 1;
        self.finish(answered.min(self.awaited.len()), ledger);
        ledger.observed(self.relay.id, on);

        if std::mem::take(&mut self.is_lost) {
            tracing::info!("relay {} of MQTT device {:?} is back", self.relay.channel, self.device);
        }
        (self.is_offline, self.unanswered_questions) = (false, 0);
        self.ask_at = Instant::now()
            + match (self.awaited.is_empty(), on) {
                (false, _) => ANSWER_TIMEOUT,
                (true, true) => ASK_WHILE_ON,
                (true, false) => ASK_WHILE_OFF,
            };
    }

    fn finish(&mut self, count: usize, ledger: &mut Ledger) {
        for sent in self.awaited.drain(..count) {
            if let Sent::Command { id, .. } = sent {
                ledger.sent(self.relay.id, id);
            }
        }
    }

    /// A repeat stands in for what it repeats, or one lost message would leave every answer one behind.
    fn expect(&mut self, new: Sent) {
        match new {
            Sent::Question if !self.awaited.is_empty() => return,
            Sent::Question => {}
            Sent::Command { on, .. } => {
                self.awaited
                    .pop_back_if(|last| matches!(*last, Sent::Command { on: same, .. } if same == on));
            }
        }
        self.awaited.push_back(new);
    }

    fn publish(&self, topic: &str, payload: &str, connection: &mut Connection) {
        let fill = |template| fill(template, &self.device, self.relay.channel);
        connection.publish(&fill(topic), &fill(payload));
    }
}

/// The user's text goes in last, so that it is never taken for a placeholder.
fn fill(template: &str, device: &str, channel: u16) -> String {
    template.replace("{channel}", &channel.to_string()).replace("{topic}", device)
}

fn offline() -> Fault {
    Fault::unreachable("the broker says that it is offline")
}
