//! A broker in software, with a one-relay Tasmota device called `shed` behind it.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard};

use bytes::BytesMut;
use headgate_hal::{Address, Link, Login};
use rumqttc::{ConnAck, Connect, ConnectReturnCode, Packet, PubAck, Publish, QoS};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::task::JoinSet;

use crate::rig::{Port, serve};

const MAX_PACKET: usize = 1 << 20;

#[derive(Default)]
pub struct State {
    pub is_on: bool,
    pub device_is_silent: bool,
    pub is_stalled: bool,
    /// It stalls once an "on" comes, before it has passed that on.
    pub stalls_at_an_on: bool,
    /// The topics that came while it was stalled. A frozen broker would publish to them on waking.
    pub backlog: Vec<String>,
    pub retained: HashMap<&'static str, String>,
    pub connects: Vec<Connect>,
    pub published: Vec<Publish>,
    /// How each connection ended.
    pub endings: Vec<io::ErrorKind>,
    /// What a device publishes whenever a message has this topic: a topic and a payload.
    pub answers: HashMap<&'static str, (&'static str, &'static str)>,
    subscriptions: Vec<(String, UnboundedSender<Packet>)>,
}

impl State {
    pub fn publish(&self, topic: &str, payload: &str) {
        for (_, client) in self.subscriptions.iter().filter(|(wanted, _)| wanted == topic) {
            let _ = client.send(Packet::Publish(Publish::new(topic, QoS::AtMostOnce, payload)));
        }
    }

    pub fn is_subscribed(&self, topic: &str) -> bool {
        self.subscriptions.iter().any(|(wanted, client)| wanted == topic && !client.is_closed())
    }

    /// Everything published but questions, as `topic payload`.
    pub fn commands(&self) -> Vec<String> {
        let commands = self.published.iter().filter(|message| !message.payload.is_empty());
        commands
            .map(|message| format!("{} {}", message.topic, String::from_utf8_lossy(&message.payload)))
            .collect()
    }

    fn handle(&mut self, packet: Packet, client: &UnboundedSender<Packet>) {
        if matches!(&packet, Packet::Publish(message) if message.topic.contains("TimedPower")) {
            self.is_stalled |= self.stalls_at_an_on;
        }
        match packet {
            Packet::Publish(message) if self.is_stalled => self.backlog.push(message.topic),
            _ if self.is_stalled => {}
            Packet::Connect(connect) => {
                let is_wrong = connect.login.as_ref().is_none_or(|login| login.password != "right");
                let code = if is_wrong {
                    ConnectReturnCode::BadUserNamePassword
                } else {
                    ConnectReturnCode::Success
                };
                client.send(Packet::ConnAck(ConnAck::new(code, false))).unwrap();
                self.connects.push(connect);
            }
            Packet::Subscribe(subscribe) => {
                for filter in subscribe.filters {
                    if let Some(payload) = self.retained.get(filter.path.as_str()) {
                        let message = Publish::new(&filter.path, QoS::AtMostOnce, payload.as_str());
                        client.send(Packet::Publish(Publish { retain: true, ..message })).unwrap();
                    }
                    self.subscriptions.push((filter.path, client.clone()));
                }
            }
            Packet::Publish(message) => {
                if message.qos == QoS::AtLeastOnce {
                    client.send(Packet::PubAck(PubAck::new(message.pkid))).unwrap();
                }
                self.run_device(&message);
                if let Some((topic, payload)) = self.answers.get(message.topic.as_str()) {
                    self.publish(topic, payload);
                }
                self.published.push(message);
            }
            Packet::PingReq => client.send(Packet::PingResp).unwrap(),
            _ => {}
        }
    }

    fn run_device(&mut self, message: &Publish) {
        self.is_on = match (message.topic.as_str(), &message.payload[..]) {
            _ if self.device_is_silent => return,
            ("cmnd/shed/TimedPower1", _) => true,
            ("cmnd/shed/POWER1", b"OFF") => false,
            ("cmnd/shed/POWER1", b"") => self.is_on,
            _ => return,
        };
        self.publish("stat/shed/POWER", if self.is_on { "ON" } else { "OFF" });
    }
}

async fn converse(mut stream: TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let (client, mut outbox) = unbounded_channel::<Packet>();
    let (mut input, mut output) = (BytesMut::new(), BytesMut::new());
    loop {
        tokio::select! {
            Some(packet) = outbox.recv() => {
                packet.write(&mut output, MAX_PACKET).unwrap();
                stream.write_all_buf(&mut output).await?;
            }
            count = stream.read_buf(&mut input) => if count? == 0 { return Ok(()) },
        }
        while let Ok(packet) = Packet::read(&mut input, MAX_PACKET) {
            state.lock().unwrap().handle(packet, &client);
        }
    }
}

pub struct Broker {
    state: Arc<Mutex<State>>,
    port: Port,
    server: JoinSet<()>,
}

impl Broker {
    pub fn new() -> Self {
        let mut broker = Self { state: Arc::default(), port: Port::new(), server: JoinSet::new() };
        broker.start();
        broker
    }

    pub fn start(&mut self) {
        let state = self.state.clone();
        self.server = serve(&self.port, move |stream| {
            let state = state.clone();
            async move {
                let ending = converse(stream, &state)
                    .await
                    .map_or_else(|error| error.kind(), |()| io::ErrorKind::UnexpectedEof);
                state.lock().unwrap().endings.push(ending);
            }
        });
    }

    pub async fn stop(&mut self) {
        self.server.shutdown().await;
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn device(&self, topic: &str, password: &str) -> Address {
        Address::Mqtt { link: self.link(password), topic: topic.into() }
    }

    pub fn link(&self, password: &str) -> Link {
        let login = Some(Login { username: "grower".into(), password: password.into() });
        Link::Mqtt { host: "127.0.0.1".into(), port: self.port.number(), login, tls: None }
    }
}
