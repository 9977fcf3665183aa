//! The far end of each bus, which notes when a relay is switched.

use std::collections::HashSet;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::process::Command;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use bytes::BytesMut;
use rumqttc::{Connect, Packet, Publish, QoS, Subscribe};

use crate::daemon::SENSORS;
use crate::process::{PATIENCE, Process, connect, free_address, free_listener};

pub const TOPIC: &str = "relays";
const MAX_PACKET_BYTES: usize = 1 << 16;

pub struct Broker {
    pub address: SocketAddr,
    pub process: Process,
}

impl Broker {
    pub fn start(folder: &Path) -> Result<Self> {
        Self::start_at(folder, free_address()?)
    }

    pub fn start_at(folder: &Path, address: SocketAddr) -> Result<Self> {
        let file = folder.join("mosquitto.conf");
        let listener = format!("listener {} {}", address.port(), address.ip());
        std::fs::write(&file, listener + "\nallow_anonymous true\nset_tcp_nodelay true\nlog_type error\n")?;
        let process = Process::listening(Command::new("mosquitto").arg("-c").arg(file), address)
            .context("the benchmark needs mosquitto on PATH; Debian's package puts it in /usr/sbin")?;
        Ok(Self { address, process })
    }
}

#[derive(Debug)]
pub struct Switch {
    pub channel: u16,
    pub on: bool,
    /// When its command was read from the socket.
    pub at: Instant,
}

/// The changes of one board's relays, in order.
pub struct Wire(Receiver<Result<Switch>>);

pub struct Relays {
    pub on: HashSet<u16>,
    changes: Sender<Result<Switch>>,
}

impl Relays {
    pub fn obey(&mut self, switch: Switch) {
        let moved = if switch.on { self.on.insert(switch.channel) } else { self.on.remove(&switch.channel) };
        if moved {
            self.changes.send(Ok(switch)).ok();
        }
    }
}

impl Wire {
    pub fn watch(board: impl FnOnce(&mut Relays) -> Result<()> + Send + 'static) -> Self {
        let (changes, receiver) = channel();
        std::thread::spawn(move || {
            let mut relays = Relays { on: HashSet::new(), changes };
            if let Err(error) = board(&mut relays) {
                relays.changes.send(Err(error)).ok();
            }
        });
        Self(receiver)
    }

    pub fn tasmota(broker: SocketAddr) -> Result<Self> {
        let mqtt = Mqtt::tasmota(broker)?;
        Ok(Self::watch(|relays| mqtt.serve(relays)))
    }

    pub fn modbus_tcp() -> Result<(Self, SocketAddr)> {
        let listener = free_listener()?;
        let address = listener.local_addr()?;
        Ok((Self::watch(move |relays| serve_modbus(listener.accept()?.0, relays)), address))
    }

    pub fn changes(self) -> impl Iterator<Item = Result<Switch>> {
        self.0.into_iter()
    }

    pub fn next(&self) -> Result<Switch> {
        self.0.recv_timeout(PATIENCE).context("no command came")?
    }
}

/// The sensors report in turn, each once a `period`, until the broker goes.
pub fn start_sensors(broker: SocketAddr, period: Duration) -> Result<()> {
    start_many_sensors(broker, SENSORS, period)
}

pub fn start_many_sensors(broker: SocketAddr, count: u16, period: Duration) -> Result<()> {
    let mut mqtt = Mqtt::connect(broker, "sensors")?;
    std::thread::spawn(move || {
        (1..=count).cycle().try_for_each(|number| {
            std::thread::sleep(period / u32::from(count));
            let (temperature, humidity) = (20.0 + fastrand::f64(), 60.0 + fastrand::f64());
            let payload = format!(r#"{{"temperature":{temperature:.1},"humidity":{humidity:.1}}}"#);
            mqtt.send(Packet::Publish(Publish::new(format!("air/{number}"), QoS::AtMostOnce, payload)))
        })
    });
    Ok(())
}

pub struct Mqtt {
    stream: TcpStream,
    input: BytesMut,
}

impl Mqtt {
    pub fn connect(broker: SocketAddr, id: &str) -> Result<Self> {
        let mut mqtt = Self { stream: connect(broker)?, input: BytesMut::new() };
        mqtt.send(Packet::Connect(Connect { keep_alive: 0, ..Connect::new(id) }))?;
        ensure!(matches!(mqtt.receive()?, Packet::ConnAck(_)), "the broker did not accept us");
        Ok(mqtt)
    }

    pub fn tasmota(broker: SocketAddr) -> Result<Self> {
        let mut mqtt = Self::connect(broker, "relays")?;
        let commands = Subscribe::new(format!("cmnd/{TOPIC}/#"), QoS::AtMostOnce);
        mqtt.send(Packet::Subscribe(Subscribe { pkid: 1, ..commands }))?;
        ensure!(matches!(mqtt.receive()?, Packet::SubAck(_)), "the broker did not take the subscription");
        Ok(mqtt)
    }

    /// Switches the first relay of a [`Self::tasmota`].
    pub fn command(&mut self, on: bool) -> Result<()> {
        let (name, payload) = if on { ("TimedPower", "1000") } else { ("POWER", "OFF") };
        self.send(Packet::Publish(Publish::new(format!("cmnd/{TOPIC}/{name}1"), QoS::AtMostOnce, payload)))
    }

    fn send(&mut self, packet: Packet) -> Result<()> {
        let mut output = BytesMut::new();
        packet.write(&mut output, MAX_PACKET_BYTES)?;
        Ok(self.stream.write_all(&output)?)
    }

    fn receive(&mut self) -> Result<Packet> {
        loop {
            match Packet::read(&mut self.input, MAX_PACKET_BYTES) {
                Err(rumqttc::Error::InsufficientBytes(_)) => {}
                packet => return Ok(packet?),
            }
            let mut chunk = [0; 4096];
            let count = self.stream.read(&mut chunk)?;
            ensure!(count > 0, "the broker hung up");
            self.input.extend_from_slice(&chunk[..count]);
        }
    }

    /// It keeps no timers, so that every "off" that is seen is Headgate's.
    pub fn serve(mut self, relays: &mut Relays) -> Result<()> {
        loop {
            let Packet::Publish(command) = self.receive()? else { continue };
            let at = Instant::now();
            let name = command.topic.trim_end_matches(char::is_numeric);
            let channel = command.topic[name.len()..].parse()?;
            if !command.payload.is_empty() {
                relays.obey(Switch { channel, on: name.ends_with("TimedPower"), at });
            }
            let state = if relays.on.contains(&channel) { "ON" } else { "OFF" };
            let topic = format!("stat/{TOPIC}/POWER{channel}");
            self.send(Packet::Publish(Publish::new(topic, QoS::AtMostOnce, state)))?;
        }
    }
}

/// A board with one coil. Both requests that it knows are twelve bytes long.
fn serve_modbus(mut stream: TcpStream, relays: &mut Relays) -> Result<()> {
    const READ_COILS: u8 = 1;
    const WRITE_COIL: u8 = 5;
    stream.set_nodelay(true)?;
    let mut frame = [0; 12];
    loop {
        stream.read_exact(&mut frame)?;
        match frame {
            [.., WRITE_COIL, 0, 0, value, 0] => {
                relays.obey(Switch { channel: 1, on: value == 0xFF, at: Instant::now() });
                stream.write_all(&frame)?;
            }
            [high, low, .., unit, READ_COILS, 0, 0, 0, 1] => {
                let coil = u8::from(relays.on.contains(&1));
                stream.write_all(&[high, low, 0, 0, 0, 4, unit, READ_COILS, 1, coil])?;
            }
            _ => bail!("unexpected Modbus request {frame:02x?}"),
        }
    }
}
