//! The MQTT driver: one broker, and the relays behind it.

mod connection;
mod publisher;
mod relay;
mod tls;

use std::collections::BTreeSet;
use std::time::Duration;

use rumqttc::{Packet, SubscribeReasonCode};
use tokio::time::Instant;

pub(crate) use connection::Broker;
use connection::{Connection, PING_TIMEOUT};
pub use publisher::{Publication, Publisher};
use relay::MqttRelay;

use crate::driver::{Backoff, Driver, Failure, Ledger, wait_until};
use crate::{Command, Fault, ReportSender, Wiring};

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

pub(crate) struct Mqtt {
    broker: Broker,
    connection: Option<Connection>,
    link: Backoff,
    relays: Vec<MqttRelay>,
    ledger: Ledger,
}

impl Mqtt {
    pub fn new(broker: Broker, reports: ReportSender) -> Self {
        Self {
            connection: None,
            link: Backoff::new(broker.to_string()),
            broker,
            relays: Vec::new(),
            ledger: Ledger::new(reports),
        }
    }

    fn subscriptions(&self) -> BTreeSet<String> {
        self.relays.iter().flat_map(MqttRelay::subscriptions).cloned().collect()
    }

    /// Connects if need be, hears what has come, and asks the relays that are due.
    async fn converse(&mut self) -> Result<(), Fault> {
        let connection = match &mut self.connection {
            Some(connection) => connection,
            None => {
                let mut connection = Connection::open(&self.broker).await?;
                self.subscriptions().iter().for_each(|topic| connection.subscribe(topic));
                self.relays.iter_mut().for_each(MqttRelay::start_afresh);
                self.connection.insert(connection)
            }
        };
        while let Some(packet) = connection.receive().await? {
            match packet {
                Packet::Publish(message) => {
                    self.relays.iter_mut().for_each(|relay| relay.hear(&message, &mut self.ledger));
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
        for relay in self.relays.iter_mut().filter(|relay| relay.ask_at <= Instant::now()) {
            relay.ask(connection, &mut self.ledger);
        }
        connection.flush().await
    }

    fn lose(&mut self, fault: &Fault) {
        if let Some(connection) = self.connection.take() {
            connection.reset();
        }
        self.link.fail(fault);
        self.relays.iter_mut().for_each(|relay| relay.lose(fault, &mut self.ledger));
    }
}

impl Driver for Mqtt {
    fn ledger(&mut self) -> &mut Ledger {
        &mut self.ledger
    }

    async fn configure(&mut self, wiring: &Wiring) {
        let before = self.subscriptions();
        self.relays.retain(|old| wiring.relays.contains(&old.relay));
        for relay in &wiring.relays {
            if self.relays.iter().all(|old| old.relay != *relay) {
                self.relays.extend(MqttRelay::new(relay));
            }
        }
        let after = self.subscriptions();
        if let Some(connection) = &mut self.connection {
            before.difference(&after).for_each(|topic| connection.unsubscribe(topic));
            after.difference(&before).for_each(|topic| connection.subscribe(topic));
        }
    }

    async fn prepare(&mut self) -> Result<(), Fault> {
        self.converse().await.inspect_err(|fault| self.lose(fault))
    }

    async fn switch(&mut self, command: Command) -> Result<(), Failure> {
        let relay = self.relays.iter_mut().find(|relay| relay.relay.id == command.relay);
        let (Some(relay), Some(connection)) = (relay, &mut self.connection) else {
            return Err(Fault::not_wired().not_sent());
        };
        relay.switch(command, connection).map_err(Fault::not_sent)?;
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
            () = wait_until(self.relays.iter().map(|relay| relay.ask_at).min()) => {}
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
