//! The conversation with one MQTT relay.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::connection::Connection;
use super::payload::{Heard, Names};
use super::presence::{Presence, offline};
use super::settings::command_topics;
use crate::driver::{Ledger, ON_EXPIRES};
use crate::profile::Protocol;
use crate::profile::mqtt::{LEVEL, MILLISECONDS, Message, Mqtt, SECONDS, StateTopic, same_word};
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
    profile: Arc<Mqtt>,
    names: Names,
    on: Message,
    off: Message,
    state: StateTopic,
    state_topics: Vec<String>,
    pub command_topics: BTreeSet<String>,
    presence: Presence,
    /// The percentage that a device that cannot be asked last gave. It stands while the device is online.
    last_word: Option<f64>,
    awaited: VecDeque<Sent>,
    unanswered_questions: u32,
    is_lost: bool,
    pub ask_at: Instant,
}

impl MqttRelay {
    pub fn new(relay: &Relay) -> Option<Self> {
        let (Protocol::Mqtt(profile), Address::Mqtt { topic, .. }) =
            (&relay.profile.protocol, &relay.address)
        else {
            return None;
        };
        let names = Names { device: topic.clone(), channel: relay.channel };
        let state = profile.state.clone()?;
        let is_first = relay.channel == *relay.profile.channels.as_ref()?.start();
        let other_topic = state.first_channel_topic.as_ref().filter(|_| is_first);
        Some(Self {
            relay: relay.clone(),
            profile: profile.clone(),
            on: profile.on.clone()?,
            off: profile.off.clone()?,
            state_topics: [&state.topic]
                .into_iter()
                .chain(other_topic)
                .map(|topic| names.fill(topic))
                .collect(),
            command_topics: command_topics(profile, &names),
            presence: Presence::new(profile, &names),
            state,
            names,
            last_word: None,
            awaited: VecDeque::new(),
            unanswered_questions: 0,
            is_lost: false,
            ask_at: Instant::now(),
        })
    }

    pub fn subscriptions(&self) -> impl Iterator<Item = &String> {
        self.state_topics.iter().chain(self.presence.topics())
    }

    pub fn owes_answer(&self) -> bool {
        self.awaited.iter().any(|sent| matches!(sent, Sent::Command { .. }))
    }

    pub fn switch(
        &mut self,
        command: Command,
        connection: &mut Connection,
        ledger: &mut Ledger,
    ) -> Result<(), Fault> {
        let percent = command.switch.percent();
        match command.switch.limit() {
            Some(_) if self.presence.is_online() == Some(false) => return Err(offline()),
            Some(limit) => {
                connection.publish(&self.on_message(percent, limit));
                connection.confirm_within(ON_EXPIRES);
            }
            None => connection.publish(&self.names.message(&self.off)),
        }
        if let Some(ask) = self.profile.ask.as_ref().filter(|_| self.profile.ask_after_command) {
            connection.publish(&self.names.message(ask));
        }
        ledger.aim(self.relay.id, percent);
        self.expect(Sent::Command { id: command.id, on: command.switch != Switch::Off });
        // A device that tells only of changes has nothing to say to a command that is none.
        let now = Instant::now();
        self.ask_at = match self.standing_word() {
            Some(standing) if standing == f64::from(percent) && self.awaited.len() == 1 => now,
            Some(_) if self.awaited.len() == 1 => now + ANSWER_TIMEOUT,
            _ => self.ask_at.min(now + ANSWER_TIMEOUT),
        };
        Ok(())
    }

    /// Times round up and are never zero, which some devices take for "for ever".
    fn on_message(&self, percent: u8, limit: Duration) -> Message {
        let milliseconds = limit.as_millis().max(1);
        let level = (f64::from(percent) * self.profile.full_level() / 100.0).round().max(1.0);
        let payload = (self.on.payload.replace(MILLISECONDS, &milliseconds.to_string()))
            .replace(SECONDS, &milliseconds.div_ceil(1000).to_string())
            .replace(LEVEL, &level.to_string());
        self.names.message(&Message { topic: self.on.topic.clone(), payload })
    }

    pub fn ask(&mut self, connection: &mut Connection, ledger: &mut Ledger) {
        if let Some(percent) = self.standing_word() {
            return self.observe(percent, ledger);
        }
        let is_silent = self.unanswered_questions >= 2;
        if self.presence.is_online() == Some(false) {
            self.lose_device(&offline(), ledger);
        } else if is_silent {
            ledger.missed(self.relay.id, &Fault::Timeout);
            self.lose_device(&Fault::Timeout, ledger);
        }
        if let Some(ask) = &self.profile.ask {
            connection.publish(&self.names.message(ask));
            self.expect(Sent::Question);
        }
        self.unanswered_questions = self.unanswered_questions.saturating_add(1);
        self.ask_at = Instant::now() + if is_silent { ASK_WHILE_LOST } else { ANSWER_TIMEOUT };
    }

    pub fn hear(&mut self, message: &Heard, ledger: &mut Ledger) {
        let had_word = self.standing_word().is_some();
        if self.presence.hear(message) {
            ledger.present(self.relay.id, self.presence.is_online());
            if self.presence.is_online() == Some(false) {
                self.last_word = None;
                self.lose_device(&offline(), ledger);
            } else if !message.is_retained() {
                self.start_afresh();
            }
        }
        if let Some(percent) = self.percent_in(message) {
            self.last_word = self.profile.ask.is_none().then_some(percent);
            if !message.is_retained() {
                self.presence.overrule();
                return self.observe(percent, ledger);
            }
        }
        if !had_word && self.standing_word().is_some() && !self.owes_answer() {
            self.ask_at = Instant::now();
        }
    }

    fn percent_in(&self, message: &Heard) -> Option<f64> {
        self.state_topics.iter().find(|topic| *topic == message.topic())?;
        percent(&self.profile, &self.state, &self.names, message)
    }

    fn standing_word(&self) -> Option<f64> {
        self.last_word.filter(|_| self.presence.is_online() == Some(true))
    }

    /// The device, or the way to it, is back.
    pub fn start_afresh(&mut self) {
        self.awaited.retain(|sent| matches!(sent, Sent::Command { .. }));
        (self.unanswered_questions, self.ask_at) = (0, Instant::now());
    }

    pub fn lose_broker(&mut self, fault: &Fault, ledger: &mut Ledger) {
        self.presence.forget();
        self.last_word = None;
        ledger.present(self.relay.id, None);
        self.lose(fault, ledger);
    }

    fn lose(&mut self, fault: &Fault, ledger: &mut Ledger) {
        self.finish(self.awaited.len(), ledger);
        ledger.lost(self.relay.id, fault);
    }

    fn lose_device(&mut self, fault: &Fault, ledger: &mut Ledger) {
        if !std::mem::replace(&mut self.is_lost, true) {
            tracing::warn!("relay {} of MQTT device {:?} {fault}", self.relay.channel, self.names.device);
        }
        self.lose(fault, ledger);
    }

    /// Answers carry no id, but they come in order. So a state that was already on its way does not
    /// confirm a later command, and one that fits nothing is taken as the oldest command's refusal.
    fn observe(&mut self, percent: f64, ledger: &mut Ledger) {
        let on = percent > 0.0;
        let fits = |sent: &Sent| !matches!(*sent, Sent::Command { on: wanted, .. } if wanted != on);
        let answered = self.awaited.iter().position(fits).unwrap_or(0) + 1;
        self.finish(answered.min(self.awaited.len()), ledger);
        ledger.observed_level(self.relay.id, percent, 100.0 / self.profile.full_level());

        if std::mem::take(&mut self.is_lost) {
            tracing::info!("relay {} of MQTT device {:?} is back", self.relay.channel, self.names.device);
        }
        self.unanswered_questions = 0;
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
}

/// The level that a message of state gives, which is 0 for off.
pub(super) fn percent(profile: &Mqtt, state: &StateTopic, names: &Names, message: &Heard) -> Option<f64> {
    let word = message.text(&names.fill(&state.path))?;
    match &state.level_path {
        _ if same_word(&word, &state.off) => Some(0.0),
        _ if !same_word(&word, &state.on) => None,
        Some(path) => {
            let level: f64 = message.text(&names.fill(path))?.parse().ok()?;
            Some(100.0 * level.max(1.0) / profile.full_level())
        }
        None => Some(100.0),
    }
}
