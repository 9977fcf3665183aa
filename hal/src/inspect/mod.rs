//! Questions about the hardware, for commissioning and fault finding. Nothing here switches anything.

mod health;
mod likeness;
mod units;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use health::Health;
pub(crate) use health::{Chart, Charts};
pub use likeness::Likeness;
pub use units::{ModbusUnits, Readdressed};

use crate::modbus::Errands;
use crate::profile::Protocol;
use crate::{Address, Fault, Link, Profile, Wiring, mqtt};

/// A handle for any thread; clones are alike. One that no [`Hal`](crate::Hal) reports to opens buses
/// itself, and knows nobody's health.
#[derive(Clone, Default)]
pub struct Inspector(Arc<Mutex<Known>>);

#[derive(Default)]
struct Known {
    charts: HashMap<Address, Chart>,
    with_relays: HashSet<Address>,
    queues: HashMap<Link, Errands>,
}

/// One setting of a device that bears on safety.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub setting: String,
    pub channel: Option<u16>,
    pub verdict: Verdict,
    /// What to do if it is unsafe.
    pub mend: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Safe,
    /// With the value that was found.
    Unsafe(String),
    Unknown(Fault),
}

impl Finding {
    pub(crate) fn new(setting: &str, channel: Option<u16>, verdict: Verdict, mend: &str) -> Self {
        Self { setting: setting.to_owned(), channel, verdict, mend: mend.to_owned() }
    }
}

impl Verdict {
    /// The value is the device's, and ends up in terminals.
    pub(crate) fn of(is_safe: bool, value: &str) -> Self {
        if is_safe { Self::Safe } else { Self::Unsafe(value.escape_debug().take(40).collect()) }
    }
}

impl Inspector {
    /// `None` for a board that no output or input uses.
    pub fn health(&self, board: &Address) -> Option<Health> {
        Some(self.known().charts.get(board)?.with(|health| health.clone()))
    }

    /// Goes through the bus's own queue if it is running. Otherwise the bus is opened, until the result
    /// is dropped. Call inside a tokio runtime.
    pub fn modbus(&self, link: &Link) -> Result<ModbusUnits, Fault> {
        let mut known = self.known();
        known.queues.retain(|_, queue| !queue.is_closed());
        let queue = known.queues.get(link).cloned();
        if queue.is_none() && known.queues.keys().any(|running| is_same_port(running, link)) {
            return Err(Fault::Refused("the site is using this port with other settings".to_owned()));
        }
        ModbusUnits::new(self.clone(), link, queue)
    }

    /// Asks the board for the settings that its profile says to check, and an MQTT broker for retained
    /// commands. `channels` are those in use.
    pub async fn settings(
        &self,
        profile: &Profile,
        board: &Address,
        channels: &[u16],
    ) -> Result<Vec<Finding>, Fault> {
        match (&profile.protocol, board) {
            (Protocol::Modbus(modbus), Address::Modbus { link, unit }) if !modbus.checks.is_empty() => {
                self.modbus(link)?.settings(modbus, *unit, channels).await
            }
            (Protocol::Mqtt(topics), Address::Mqtt { link, topic }) => {
                mqtt::check_topic(topic)?;
                mqtt::inspect(&mqtt::Broker::of(link)?, topics, topic, channels).await
            }
            _ => Ok(Vec::new()),
        }
    }

    /// Keeps the charts of the boards that stay.
    pub(crate) fn follow(&self, wiring: &Wiring) -> Charts {
        let mut known = self.known();
        let old = std::mem::take(&mut known.charts);
        known.with_relays = wiring.relays.iter().map(|relay| relay.address.clone()).collect();
        let relays = wiring.relays.iter().map(|relay| (relay.id, &relay.address));
        let points = relays.chain(wiring.sensors.iter().map(|sensor| (sensor.id, &sensor.address)));
        let chart = |(point, board): (_, &Address)| {
            let chart = known.charts.entry(board.clone());
            (point, chart.or_insert_with(|| old.get(board).cloned().unwrap_or_default()).clone())
        };
        points.map(chart).collect()
    }

    pub(crate) fn add_queue(&self, link: &Link, queue: Errands) {
        self.known().queues.insert(link.clone(), queue);
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn is_same_port(a: &Link, b: &Link) -> bool {
    match (a, b) {
        (Link::ModbusRtu { port: a, .. }, Link::ModbusRtu { port: b, .. }) => a == b,
        (Link::ModbusRtuOverTcp { address: a, .. }, Link::ModbusRtuOverTcp { address: b, .. }) => a == b,
        _ => false,
    }
}
