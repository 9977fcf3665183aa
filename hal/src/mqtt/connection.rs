//! One connection to a broker, with a clean session, so that nothing is ever sent twice.
//!
//! This uses rumqttc's packets but not its event loop, which hides the socket. An "on" that is stuck in
//! a stalled connection can only be withdrawn by resetting that socket.

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use bytes::BytesMut;
use rumqttc::{Connect, ConnectReturnCode, Packet, Publish, QoS, Subscribe, Unsubscribe};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout};
use tokio_rustls::client::TlsStream;

use super::{Publication, tls};
use crate::driver::{CONNECT_TIMEOUT, ON_EXPIRES, connect, wait_until};
use crate::profile::mqtt::Message;
use crate::{Fault, Link, Login, Tls};

pub(super) const MAX_PACKET_BYTES: usize = 1 << 20;
const KEEP_ALIVE_SECONDS: u16 = 30;
const PING_EVERY: Duration = Duration::from_secs(KEEP_ALIVE_SECONDS as u64 / 2);
pub(super) const PING_TIMEOUT: Duration = Duration::from_secs(5);
/// A broker that hangs up sooner than this after each connect is still backed off from.
const STABLE_AFTER: Duration = Duration::from_secs(5);
/// Long enough for a burst of "on"s to share one ping.
const JUST_NOW: Duration = Duration::from_millis(5);

/// Where to connect, and as whom.
pub(crate) struct Broker {
    host: String,
    port: u16,
    tls: Option<Tls>,
    pub hello: Connect,
}

impl Broker {
    pub fn new(host: &str, port: u16, login: Option<&Login>, tls: Option<&Tls>) -> Self {
        // A broker drops the older of two clients with one id, and need not take more than 23 bytes.
        let mut hello = Connect::new(format!("headgate{:015x}", RandomState::new().hash_one(()) >> 4));
        hello.login = login.map(|login| rumqttc::Login::new(&login.username, &login.password));
        hello.keep_alive = KEEP_ALIVE_SECONDS;
        Self { host: host.to_owned(), port, tls: tls.cloned(), hello }
    }

    pub fn of(link: &Link) -> Result<Self, Fault> {
        let Link::Mqtt { host, port, login, tls } = link else {
            return Err(Fault::Refused("it is not an MQTT bus".to_owned()));
        };
        Ok(Self::new(host, *port, login.as_ref(), tls.as_ref()))
    }

    async fn connect(&self) -> Result<Box<dyn Stream>, Fault> {
        let stream = connect((self.host.as_str(), self.port)).await?;
        Ok(match &self.tls {
            Some(settings) => Box::new(tls::secure(stream, &self.host, settings).await?),
            None => Box::new(stream),
        })
    }
}

impl fmt::Display for Broker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "MQTT broker {:?} port {}", self.host, self.port)
    }
}

trait Stream: AsyncRead + AsyncWrite + Unpin + Send + Sync {
    fn socket(&self) -> &TcpStream;
}

impl Stream for TcpStream {
    fn socket(&self) -> &TcpStream {
        self
    }
}

impl Stream for TlsStream<TcpStream> {
    fn socket(&self) -> &TcpStream {
        self.get_ref().0
    }
}

pub(super) struct Connection {
    stream: Box<dyn Stream>,
    input: BytesMut,
    output: BytesMut,
    /// Once set, the connection is of no more use.
    fault: Option<Fault>,
    /// The deadline of each unanswered ping, in the order sent.
    pings: Vec<Instant>,
    next_ping: Instant,
    packet_id: u16,
    since: Instant,
    heard_at: Instant,
}

impl Connection {
    pub async fn open(broker: &Broker) -> Result<Self, Fault> {
        let handshake = async {
            let mut connection = Self {
                stream: broker.connect().await?,
                input: BytesMut::new(),
                output: BytesMut::new(),
                fault: None,
                pings: Vec::new(),
                next_ping: Instant::now() + PING_EVERY,
                packet_id: 0,
                since: Instant::now(),
                heard_at: Instant::now(),
            };
            connection.write(&Packet::Connect(broker.hello.clone()));
            connection.flush().await?;
            loop {
                match connection.next_packet()? {
                    None => connection.read().await,
                    Some(Packet::ConnAck(ack)) if ack.code == ConnectReturnCode::Success => {
                        return Ok(connection);
                    }
                    Some(Packet::ConnAck(ack)) => return Err(Fault::Refused(format!("{:?}", ack.code))),
                    Some(_) => return Err(Fault::Garbled("it is not an MQTT broker".to_owned())),
                }
            }
        };
        timeout(CONNECT_TIMEOUT, handshake).await.map_err(|_| Fault::Timeout)?
    }

    pub fn publish(&mut self, Message { topic, payload }: &Message) {
        self.write(&Packet::Publish(Publish::new(topic, QoS::AtMostOnce, payload.as_str())));
    }

    /// Returns the id that the broker's acknowledgement will have.
    pub fn publish_for_ack(&mut self, Publication { topic, payload, retain }: Publication) -> u16 {
        let pkid = self.next_packet_id();
        self.write(&Packet::Publish(Publish {
            pkid,
            retain,
            ..Publish::new(topic, QoS::AtLeastOnce, payload)
        }));
        pkid
    }

    pub fn is_stable(&self) -> bool {
        self.since.elapsed() > STABLE_AFTER
    }

    pub fn was_just_heard(&self) -> bool {
        self.heard_at.elapsed() < JUST_NOW
    }

    pub fn subscribe(&mut self, topic: &str) {
        let pkid = self.next_packet_id();
        self.write(&Packet::Subscribe(Subscribe { pkid, ..Subscribe::new(topic, QoS::AtMostOnce) }));
    }

    pub fn unsubscribe(&mut self, topic: &str) {
        let pkid = self.next_packet_id();
        self.write(&Packet::Unsubscribe(Unsubscribe { pkid, ..Unsubscribe::new(topic) }));
    }

    /// Fails the connection unless the broker shows, within `limit`, that it has all that was written.
    pub fn confirm_within(&mut self, limit: Duration) {
        self.write(&Packet::PingReq);
        self.pings.push(Instant::now() + limit);
        self.next_ping = Instant::now() + PING_EVERY;
    }

    pub fn is_confirmed(&self) -> bool {
        self.pings.is_empty()
    }

    /// Waits until something has come or a ping needs seeing to. Can be cancelled.
    pub async fn wait(&mut self) {
        let deadline = self.pings.iter().copied().chain([self.next_ping]).min();
        tokio::select! {
            biased;
            () = self.read() => {}
            () = wait_until(deadline) => {}
        }
    }

    /// The next packet that has already come, if there is one.
    pub async fn receive(&mut self) -> Result<Option<Packet>, Fault> {
        let mut packet = self.next_packet()?;
        if packet.is_none() {
            tokio::select! {
                biased;
                () = self.read() => packet = self.next_packet()?,
                () = async {} => {}
            }
        }
        let now = Instant::now();
        match packet {
            Some(Packet::PingResp) if !self.pings.is_empty() => drop(self.pings.remove(0)),
            None if self.pings.iter().any(|&deadline| deadline <= now) => return Err(Fault::Timeout),
            _ if self.next_ping <= now => self.confirm_within(PING_TIMEOUT),
            _ => {}
        }
        Ok(packet)
    }

    pub async fn flush(&mut self) -> Result<(), Fault> {
        let write = async {
            self.stream.write_all_buf(&mut self.output).await?;
            self.stream.flush().await
        };
        timeout(ON_EXPIRES, write).await.map_err(|_| Fault::Timeout)?.map_err(Fault::unreachable)
    }

    pub async fn close(mut self) {
        self.write(&Packet::Disconnect);
        let _ = self.flush().await;
    }

    /// Unlike an ordinary close, this throws away what the kernel has not yet delivered.
    pub fn reset(self) {
        let _ = self.stream.socket().set_zero_linger();
    }

    fn next_packet_id(&mut self) -> u16 {
        self.packet_id = self.packet_id % u16::MAX + 1;
        self.packet_id
    }

    fn write(&mut self, packet: &Packet) {
        if let Err(error) = packet.write(&mut self.output, MAX_PACKET_BYTES) {
            self.fault = Some(Fault::Refused(error.to_string()));
        }
    }

    async fn read(&mut self) {
        if self.fault.is_none() {
            self.input.reserve(1024);
            self.fault = match self.stream.read_buf(&mut self.input).await {
                Ok(0) => Some(Fault::unreachable("it closed the connection")),
                Ok(_) => None,
                Err(error) => Some(Fault::unreachable(error)),
            };
            self.heard_at = Instant::now();
        }
    }

    fn next_packet(&mut self) -> Result<Option<Packet>, Fault> {
        match Packet::read(&mut self.input, MAX_PACKET_BYTES) {
            Ok(packet) => Ok(Some(packet)),
            Err(rumqttc::Error::InsufficientBytes(_)) => self.fault.clone().map_or(Ok(None), Err),
            Err(error) => Err(Fault::Garbled(error.to_string())),
        }
    }
}
