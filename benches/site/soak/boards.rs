//! The broker and the boards, their faults, and when each valve was open.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use parking_lot::Mutex;
use rustix::process::Signal;

use super::schedule::{Period, Schedule, seconds};
use super::valves::{NUMBERS_A_UNIT, SILENT_UNIT};
use crate::peers::{Broker, Mqtt, Relays, Switch, Wire, start_sensors};
use crate::process::free_listener;

const SENSORS_EVERY: Duration = Duration::from_secs(10);
const RECONNECT_EVERY: Duration = Duration::from_millis(100);

pub struct FlappingBroker {
    broker: Broker,
    folder: PathBuf,
}

impl FlappingBroker {
    pub fn start(folder: &Path) -> Result<Self> {
        let broker = Broker::start(folder)?;
        start_sensors(broker.address, SENSORS_EVERY)?;
        Ok(Self { broker, folder: folder.to_owned() })
    }

    pub fn address(&self) -> SocketAddr {
        self.broker.address
    }

    /// By turns it is frozen, and killed up to three times in a row. It is given back running.
    pub fn flap(mut self, schedule: &Schedule) -> Result<(Self, Vec<Period>)> {
        let (mut freezes, mut outages) = (false, Vec::new());
        schedule.repeat(1002, 30..120, |random| {
            freezes = !freezes;
            if freezes {
                let began = Instant::now();
                self.broker.process.signal(Signal::STOP)?;
                schedule.wait(seconds(random, 3..40));
                outages.push(began..Instant::now());
                return self.broker.process.signal(Signal::CONT);
            }
            for _ in 0..random.u8(1..=3) {
                let began = Instant::now();
                self.broker.process.0.kill()?;
                self.broker.process.0.wait()?;
                schedule.wait(seconds(random, 0..15));
                self.broker = Broker::start_at(&self.folder, self.broker.address)?;
                outages.push(began..Instant::now());
                start_sensors(self.broker.address, SENSORS_EVERY)?;
                schedule.wait(seconds(random, 0..3));
            }
            Ok(())
        })?;
        Ok((self, outages))
    }
}

#[derive(Clone, Copy)]
pub struct Opening {
    pub on: Instant,
    pub off: Option<Instant>,
}

pub type Openings = BTreeMap<u16, Vec<Opening>>;

#[derive(Default)]
struct Seen {
    openings: Openings,
    error: Option<anyhow::Error>,
}

/// They keep no timers, and keep their relays as they are while they are cut off.
pub struct Boards {
    pub modbus: SocketAddr,
    is_silent: Arc<AtomicBool>,
    seen: Arc<Mutex<Seen>>,
}

impl Boards {
    pub fn start(broker: SocketAddr) -> Result<Self> {
        let listener = free_listener()?;
        let boards = Self { modbus: listener.local_addr()?, is_silent: Arc::default(), seen: Arc::default() };
        boards.record(Wire::watch(move |relays| {
            loop {
                Mqtt::tasmota(broker).and_then(|mqtt| mqtt.serve(relays)).ok();
                std::thread::sleep(RECONNECT_EVERY);
            }
        }));
        let is_silent = boards.is_silent.clone();
        boards.record(Wire::watch(move |relays| {
            listener.incoming().try_for_each(|stream| serve_gateway(stream?, relays, &is_silent))
        }));
        Ok(boards)
    }

    fn record(&self, wire: Wire) {
        let seen = self.seen.clone();
        std::thread::spawn(move || {
            for change in wire.changes() {
                let mut seen = seen.lock();
                match change {
                    Ok(Switch { channel, on, at }) => {
                        let openings = seen.openings.entry(channel).or_default();
                        match openings.last_mut() {
                            Some(last) if !on => last.off = Some(at),
                            _ => openings.push(Opening { on: at, off: None }),
                        }
                    }
                    Err(error) => seen.error = Some(error),
                }
            }
        });
    }

    pub fn is_open(&self, valve: u16) -> bool {
        self.seen
            .lock()
            .openings
            .get(&valve)
            .and_then(|all| all.last())
            .is_some_and(|last| last.off.is_none())
    }

    pub fn openings(&self) -> Result<Openings> {
        let mut seen = self.seen.lock();
        seen.error.take().map_or_else(|| Ok(seen.openings.clone()), Err)
    }

    pub fn silence_a_unit(&self, schedule: &Schedule) -> Result<Vec<Period>> {
        schedule.repeat(1003, 30..120, |random| {
            self.is_silent.store(true, Ordering::Relaxed);
            schedule.wait(seconds(random, 5..60));
            self.is_silent.store(false, Ordering::Relaxed);
            Ok(())
        })
    }
}

/// Units of up to eight coils behind one address, until the daemon hangs up.
fn serve_gateway(mut stream: TcpStream, relays: &mut Relays, is_silent: &AtomicBool) -> Result<()> {
    const READ_COILS: u8 = 1;
    const WRITE_COIL: u8 = 5;
    stream.set_nodelay(true)?;
    let mut frame = [0; 12];
    while stream.read_exact(&mut frame).is_ok() {
        let valve = |unit: u8, coil: u8| u16::from(unit) * NUMBERS_A_UNIT + u16::from(coil) + 1;
        let reply = match frame {
            [.., SILENT_UNIT, _, _, _, _, _] if is_silent.load(Ordering::Relaxed) => continue,
            [.., unit, WRITE_COIL, 0, coil, value, 0] => {
                relays.obey(Switch { channel: valve(unit, coil), on: value == 0xFF, at: Instant::now() });
                frame.to_vec()
            }
            [high, low, .., unit, READ_COILS, 0, first, 0, count @ 1..=8] => {
                let bit = |bit: u8| u8::from(relays.on.contains(&valve(unit, first + bit))) << bit;
                vec![high, low, 0, 0, 0, 4, unit, READ_COILS, 1, (0..count).map(bit).sum()]
            }
            _ => bail!("unexpected Modbus request {frame:02x?}"),
        };
        stream.write_all(&reply).ok();
    }
    Ok(())
}
