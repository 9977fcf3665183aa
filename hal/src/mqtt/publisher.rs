//! Publishes to a broker on a connection of its own, so that no amount of it can delay a command.

use std::collections::HashMap;
use std::time::Duration;

use rumqttc::{LastWill, Packet, QoS};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::Instant;

use super::connection::{Broker, Connection, MAX_PACKET_BYTES};
use crate::driver::{Backoff, wait_until};
use crate::{Fault, Link};

const ACK_TIMEOUT: Duration = Duration::from_secs(5);
const MOST_IN_FLIGHT: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Publication {
    pub topic: String,
    pub payload: String,
    pub retain: bool,
}

/// A handle; clones share one connection, which is kept up until the last is dropped.
#[derive(Clone)]
pub struct Publisher {
    letters: mpsc::Sender<Letter>,
    connects: watch::Receiver<u64>,
}

type Receipt = oneshot::Sender<Result<(), Fault>>;
type Letter = (Publication, Receipt);

impl Publisher {
    /// Call inside a tokio runtime. The broker publishes `will` whenever the connection ends, for
    /// whatever reason.
    pub fn start(link: &Link, will: Option<Publication>) -> Result<Self, Fault> {
        let mut broker = Broker::of(link)?;
        if let Some(will) = will {
            will.check()?;
            broker.hello.last_will =
                Some(LastWill::new(will.topic, will.payload, QoS::AtLeastOnce, will.retain));
        }
        let (letters, inbox) = mpsc::channel(MOST_IN_FLIGHT);
        let (count, connects) = watch::channel(0);
        tokio::spawn(run(broker, inbox, count));
        Ok(Self { letters, connects })
    }

    /// Returns once the broker has acknowledged it. While the broker is away this fails, and nothing is
    /// kept for later. What failed may have arrived all the same.
    pub async fn publish(&self, publication: Publication) -> Result<(), Fault> {
        publication.check()?;
        let (receipt, outcome) = oneshot::channel();
        self.letters.send((publication, receipt)).await.map_err(Fault::unreachable)?;
        outcome.await.map_err(Fault::unreachable)?
    }

    /// Returns when there has been a connect that this handle has not yet returned for: the time to
    /// publish again what a restarted broker has lost. Can be cancelled.
    pub async fn connected(&mut self) {
        let _ = self.connects.changed().await;
    }
}

impl Publication {
    fn check(&self) -> Result<(), Fault> {
        super::check_topic(&self.topic)?;
        let fits = self.topic.len() + self.payload.len() + 16 <= MAX_PACKET_BYTES;
        if fits { Ok(()) } else { Err(Fault::Refused("a message has at most 1 MiB".to_owned())) }
    }
}

async fn run(broker: Broker, mut inbox: mpsc::Receiver<Letter>, connects: watch::Sender<u64>) {
    let mut link = Backoff::new(format!("publishing: {broker}"));
    loop {
        let mut in_flight = HashMap::new();
        let fault = match Connection::open(&broker).await {
            Ok(mut connection) => {
                connects.send_modify(|count| *count += 1);
                match serve(&mut connection, &mut inbox, &mut in_flight, &mut link).await {
                    // Leaving without a goodbye has the broker publish the will.
                    Ok(()) => return,
                    Err(fault) => fault,
                }
            }
            Err(fault) => fault,
        };
        link.fail(&fault);
        in_flight.into_values().for_each(|(_, receipt)| _ = receipt.send(Err(fault.clone())));
        while !link.may_retry() {
            tokio::select! {
                letter = inbox.recv() => match letter {
                    Some((_, receipt)) => _ = receipt.send(Err(fault.clone())),
                    None => return,
                },
                () = wait_until(Some(link.retry_at())) => {}
            }
        }
    }
}

/// Ends well only when the last handle has been dropped.
async fn serve(
    connection: &mut Connection,
    inbox: &mut mpsc::Receiver<Letter>,
    in_flight: &mut HashMap<u16, (Instant, Receipt)>,
    link: &mut Backoff,
) -> Result<(), Fault> {
    loop {
        while let Some(packet) = connection.receive().await? {
            if let Packet::PubAck(ack) = packet
                && let Some((_, receipt)) = in_flight.remove(&ack.pkid)
            {
                let _ = receipt.send(Ok(()));
            }
        }
        connection.flush().await?;
        if connection.is_stable() {
            link.recover();
        }
        let deadline = in_flight.values().map(|(deadline, _)| *deadline).min();
        if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
            return Err(Fault::Timeout);
        }
        tokio::select! {
            letter = inbox.recv(), if in_flight.len() < MOST_IN_FLIGHT => {
                let Some((publication, receipt)) = letter else { return Ok(()) };
                in_flight.insert(connection.publish_for_ack(publication), (Instant::now() + ACK_TIMEOUT, receipt));
            }
            () = connection.wait() => {}
            () = wait_until(deadline) => {}
        }
    }
}
