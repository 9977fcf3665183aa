//! The MQTT driver: one broker, and the relays and sensors behind it.

mod connection;
mod meaning;
mod payload;
mod presence;
mod publisher;
mod relay;
mod sensor;
mod settings;
mod tls;

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use rumqttc::{Packet, SubscribeReasonCode};
use tokio::time::Instant;

pub(crate) use connection::Broker;
use connection::{Connection, PING_TIMEOUT};
pub use meaning::Meaning;
use payload::Heard;
pub use publisher::{Publication, Publisher};
use relay::MqttRelay;
use sensor::MqttSensor;
pub(crate) use settings::inspect;

use crate::driver::{Backoff, Driver, Failure, Ledger, ON_EXPIRES, wait_until};
use crate::{Command, Fault, PointId, ReportSender, Wiring};

const LAST_ANSWER_TIMEOUT: Duration = Duration::from_millis(500);

/// A broker hangs up on a client that publishes to any other topic.
pub(crate) fn check_topic(topic: &str) -> Result<(), Fault> {
    if rumqttc::has_wildcards(topic) || topic.contains(char::is_control) || !(1..=1024).contains(&topic.len())
    {
        return Err(Fault::Refused(
            "a topic has 1 to 1024 bytes, and no +, # or control characters".to_owned(),
        ));
    }
    Ok(())
}

fn earlier(one: Option<Instant>, other: Option<Instant>) -> Option<Instant> {
    one.into_iter().chain(other).min()
}

/// Positions in the driver's lists.
#[derive(Default)]
struct Listeners {
    relays: BTreeSet<usize>,
    sensors: BTreeSet<usize>,
}

pub(crate) struct Mqtt {
    broker: Broker,
    connection: Option<Connection>,
    link: Backoff,
    relays: Vec<MqttRelay>,
    sensors: Vec<MqttSensor>,
    /// By topic, so that a message costs the same on a large site.
    listeners: HashMap<String, Listeners>,
    /// No relay or sensor is due before this, so a message need not look at them all.
    round_at: Option<Instant>,
    ledger: Ledger,
}

impl Mqtt {
    pub fn new(broker: Broker, reports: ReportSender) -> Self {
        Self {
            connection: None,
            link: Backoff::new(broker.to_string()),
            broker,
            relays: Vec::new(),
            sensors: Vec::new(),
            listeners: HashMap::new(),
            round_at: None,
            ledger: Ledger::new(reports),
        }
    }

    fn subscriptions(&self) -> BTreeSet<String> {
        self.listeners.keys().cloned().collect()
    }

    fn note_listeners(&mut self) {
        self.listeners.clear();
        for (position, relay) in self.relays.iter().enumerate() {
            for topic in relay.subscriptions() {
                self.listeners.entry(topic.clone()).or_default().relays.insert(position);
            }
        }
        for (position, sensor) in self.sensors.iter().enumerate() {
            for topic in sensor.subscriptions() {
                self.listeners.entry(topic.clone()).or_default().sensors.insert(position);
            }
        }
    }

    /// Subscribing is enough to be sent whatever is retained on the command topics.
    fn subscribe(&self, connection: &mut Connection) {
        let topics = self.subscriptions();
        topics.iter().for_each(|topic| connection.subscribe(topic));
        let commands: BTreeSet<_> =
            self.relays.iter().flat_map(|relay| relay.command_topics.clone()).collect();
        for topic in commands.difference(&topics) {
            connection.subscribe(topic);
            connection.unsubscribe(topic);
        }
    }

    /// Connects if need be, hears what has come, and asks the relays that are due.
    async fn converse(&mut self) -> Result<(), Fault> {
        let connection = match &mut self.connection {
            Some(connection) => connection,
            None => {
                let mut connection = Connection::open(&self.broker).await?;
                self.subscribe(&mut connection);
                self.relays.iter_mut().for_each(MqttRelay::start_afresh);
                self.round_at = Some(Instant::now());
                self.connection.insert(connection)
            }
        };
        let mut in_turn = Listeners::default();
        while let Some(packet) = connection.receive().await? {
            match packet {
                Packet::Publish(message) => {
                    let message = Heard::new(message);
                    let is_command = |relay: &MqttRelay| relay.command_topics.contains(message.topic());
                    if message.is_retained() && self.relays.iter().any(is_command) {
                        tracing::warn!(
                            "a command is retained on {:?}. {}",
                            message.topic(),
                            settings::CLEAR_RETAINED
                        );
                    }
                    if let Some(Listeners { relays, sensors }) = self.listeners.get(message.topic()) {
                        relays.iter().for_each(|&at| self.relays[at].hear(&message, &mut self.ledger));
                        sensors.iter().for_each(|&at| self.sensors[at].hear(&message, &self.ledger));
                        in_turn.relays.extend(relays);
                        in_turn.sensors.extend(sensors);
                    }
                }
                Packet::SubAck(ack) if ack.return_codes.contains(&SubscribeReasonCode::Failure) => {
                    tracing::warn!("{} refused a subscription; check its access rules", self.broker);
                }
                _ => {}
            }
        }
        if connection.is_stable() {
            self.link.recover();
        }
        let now = Instant::now();
        if self.round_at.take_if(|at| *at <= now).is_some() {
            in_turn.relays = (0..self.relays.len()).collect();
            in_turn.sensors = (0..self.sensors.len()).collect();
        }
        for at in in_turn.relays {
            let relay = &mut self.relays[at];
            if relay.ask_at <= now {
                relay.ask(connection, &mut self.ledger);
            }
            self.round_at = earlier(self.round_at, Some(relay.ask_at));
        }
        for at in in_turn.sensors {
            self.sensors[at].tend(now, connection, &self.ledger);
            self.round_at = earlier(self.round_at, self.sensors[at].due());
        }
        connection.flush().await
    }

    fn lose(&mut self, fault: &Fault) {
        if let Some(connection) = self.connection.take() {
            connection.reset();
        }
        self.link.fail(fault);
        self.relays.iter_mut().for_each(|relay| relay.lose_broker(fault, &mut self.ledger));
        self.sensors.iter_mut().for_each(|sensor| sensor.lose(fault, &self.ledger));
    }
}

impl Driver for Mqtt {
    fn ledger(&mut self) -> &mut Ledger {
        &mut self.ledger
    }

    async fn configure(&mut self, wiring: &Wiring) {
        let before = self.subscriptions();
        let relays = take_over(&mut self.relays, |own| &own.relay, &wiring.relays, |relay| relay.id);
        let sensors = take_over(&mut self.sensors, |own| &own.sensor, &wiring.sensors, |sensor| sensor.id);
        let (old_relays, old_sensors) = (self.relays.len(), self.sensors.len());
        self.relays.extend(relays.filter_map(MqttRelay::new));
        self.sensors.extend(sensors.filter_map(MqttSensor::new));
        self.note_listeners();
        self.round_at = Some(Instant::now());
        let after = self.subscriptions();
        let Some(connection) = &mut self.connection else { return };
        before.difference(&after).for_each(|topic| connection.unsubscribe(topic));
        // Even the topics that they share with others, so that the new points hear what is retained.
        let relays = self.relays[old_relays..].iter().flat_map(MqttRelay::subscriptions);
        let sensors = self.sensors[old_sensors..].iter().flat_map(MqttSensor::subscriptions);
        BTreeSet::from_iter(relays.chain(sensors)).into_iter().for_each(|topic| connection.subscribe(topic));
    }

    async fn prepare(&mut self) -> Result<(), Fault> {
        self.converse().await.inspect_err(|fault| self.lose(fault))
    }

    /// The kernel of a frozen broker still takes what is sent, and no reset gets that back: the broker
    /// would pass it on whenever it woke. So an "on" goes only to one that has just been heard.
    async fn prepare_for_on(&mut self) -> Result<(), Fault> {
        match &mut self.connection {
            Some(connection) if !connection.was_just_heard() => connection.confirm_within(ON_EXPIRES),
            _ => return Ok(()),
        }
        loop {
            self.prepare().await?;
            match &mut self.connection {
                Some(connection) if !connection.is_confirmed() => connection.wait().await,
                _ => return Ok(()),
            }
        }
    }

    async fn switch(&mut self, command: Command) -> Result<(), Failure> {
        let relay = self.relays.iter_mut().find(|relay| relay.relay.id == command.relay);
        let (Some(relay), Some(connection)) = (relay, &mut self.connection) else {
            return Err(Fault::not_wired().not_sent());
        };
        relay.switch(command, connection, &mut self.ledger).map_err(Fault::not_sent)?;
        self.round_at = earlier(self.round_at, Some(relay.ask_at));
        if let Err(fault) = connection.flush().await {
            self.lose(&fault);
        }
        Ok(())
    }

    async fn due(&mut self) {
        let Some(connection) = &mut self.connection else {
            return wait_until(Some(self.link.retry_at())).await;
        };
        tokio::select! {
            () = connection.wait() => {}
            () = wait_until(self.round_at) => {}
        }
    }

    async fn tend(&mut self) {
        let _ = self.prepare().await;
    }

    /// Waits for the broker to have the commands, and briefly for the devices to answer them.
    async fn settle(&mut self) {
        let Some(connection) = &mut self.connection else { return };
        connection.confirm_within(PING_TIMEOUT);
        let give_up = Instant::now() + LAST_ANSWER_TIMEOUT;
        while self.prepare().await.is_ok()
            && let Some(connection) = &mut self.connection
        {
            let is_patient = Instant::now() < give_up && self.relays.iter().any(MqttRelay::owes_answer);
            if connection.is_confirmed() && !is_patient {
                return;
            }
            tokio::select! {
                () = connection.wait() => {}
                () = wait_until(Some(give_up)), if is_patient => {}
            }
        }
    }

    async fn close(&mut self) {
        if let Some(connection) = self.connection.take() {
            connection.close().await;
        }
    }
}

/// Keeps those of `own` that are wired as before, and returns the rest of `wired`.
fn take_over<'a, Own, Point: PartialEq>(
    own: &mut Vec<Own>,
    point_of: fn(&Own) -> &Point,
    wired: &'a [Point],
    id: fn(&Point) -> PointId,
) -> impl Iterator<Item = &'a Point> + use<'a, Own, Point> {
    let mut new: HashMap<_, _> = wired.iter().map(|point| (id(point), point)).collect();
    own.retain(|own| {
        let point = point_of(own);
        new.get(&id(point)) == Some(&point) && new.remove(&id(point)).is_some()
    });
    wired.iter().filter(move |point| new.contains_key(&id(point)))
}
