//! Splits the wiring by bus, and routes each command to the driver of its bus.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::SystemTime;

use crate::driver::{Handle, Retired};
use crate::gpio::{Kernel, Relays};
use crate::modbus;
use crate::mqtt::{self, Mqtt};
use crate::pi::{self, direct::Direct};
use crate::simulator::LiveSimulator;
use crate::{
    Address, Command, Delivery, Fault, Inspector, Link, PointId, Profile, Relay, Report, ReportSender,
    Simulator, Switch, Transport, Wiring,
};

/// The hardware of one site.
///
/// A command ends in a [`Report::Relay`] that was read back or in a [`Report::Failed`], unless a newer
/// command for its relay replaces it first or an MQTT device ignores it. No command is retried.
pub struct Hal {
    reports: ReportSender,
    drivers: HashMap<Bus, Handle>,
    routes: HashMap<PointId, Result<(Bus, Arc<Profile>), Fault>>,
    retired: Vec<(Bus, Retired)>,
    /// What the simulator starts from.
    simulator: Option<Simulator>,
    inspector: Inspector,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Bus {
    Link(Link),
    /// All chips are one bus, since a chip can be named in two ways.
    Gpio,
    Pi(pi::Bus),
    Simulator,
}

impl Bus {
    fn of(profile: &Profile, address: &Address) -> Result<Self, Fault> {
        Ok(match address {
            Address::Modbus { link, .. } | Address::Mqtt { link, .. } => Self::Link(link.clone()),
            Address::Gpio { .. } => Self::Gpio,
            Address::Pi(address) => Self::Pi(
                pi::Bus::of(address, profile)
                    .ok_or_else(|| Fault::Refused("the profile is for another kind of device".to_owned()))?,
            ),
            Address::Simulated { .. } => Self::Simulator,
        })
    }

    /// Two serial links may be one port under two names, or at two speeds.
    fn may_share_hardware(&self, other: &Self) -> bool {
        let is_serial = |bus: &Self| matches!(bus, Self::Link(Link::ModbusRtu { .. }));
        let shares_lines = matches!((self, other), (Self::Pi(a), Self::Pi(b)) if a.shares_lines_with(b));
        self == other || shares_lines || (is_serial(self) && is_serial(other))
    }
}

impl Hal {
    pub fn new(reports: ReportSender) -> Self {
        Self {
            reports,
            drivers: HashMap::new(),
            routes: HashMap::new(),
            retired: Vec::new(),
            simulator: None,
            inspector: Inspector::default(),
        }
    }

    /// Like [`Hal::new`], with simulated devices going on from where `simulator` is.
    pub fn with_simulator(reports: ReportSender, simulator: Simulator) -> Self {
        Self { simulator: Some(simulator), ..Self::new(reports) }
    }

    /// Has `inspector` follow this hardware. Call before [`Hal::configure`].
    pub fn inspected_by(self, inspector: Inspector) -> Self {
        Self { inspector, ..self }
    }

    /// Call inside a tokio runtime, at start and whenever the site changes. Whatever is wired as before
    /// is left alone, and commands already given still go to the old wiring. Never blocks.
    pub fn configure(&mut self, wiring: &Wiring) {
        let buses = self.route(wiring);
        let charts = Arc::new(self.inspector.follow(wiring));
        self.retired.retain(|(_, driver)| driver.is_running());
        let removed = self.drivers.extract_if(|bus, _| !buses.contains_key(bus));
        self.retired.extend(removed.map(|(bus, driver)| (bus, driver.retire())));
        for (bus, wiring) in buses {
            let mut driver = self.drivers.remove(&bus).unwrap_or_else(|| self.start(&bus));
            driver.charts = charts.clone();
            driver.configure(wiring);
            self.drivers.insert(bus, driver);
        }
    }

    /// Never blocks.
    pub fn switch(&self, command: Command) {
        let fault = match self.routes.get(&command.relay) {
            Some(Ok((bus, profile))) => match fit(command.switch, profile) {
                Ok(switch) => return self.drivers[bus].switch(Command { switch, ..command }),
                Err(fault) => fault,
            },
            Some(Err(fault)) => fault.clone(),
            None => Fault::not_wired(),
        };
        let (relay, delivery) = (command.relay, Delivery::NotSent);
        let _ = self.reports.send(Report::Failed { relay, command: command.id, delivery, fault });
    }

    /// Returns each bus's share of the wiring, less the points that no driver could work.
    fn route(&mut self, wiring: &Wiring) -> HashMap<Bus, Wiring> {
        let mut buses = HashMap::<Bus, Wiring>::new();
        self.routes.clear();
        for relay in &wiring.relays {
            let route = check_relay(relay)
                .and_then(|()| Ok((Bus::of(&relay.profile, &relay.address)?, relay.profile.clone())));
            match &route {
                Ok((bus, _)) => buses.entry(bus.clone()).or_default().relays.push(relay.clone()),
                Err(fault) => tracing::warn!("channel {} of {:?} {fault}", relay.channel, relay.profile.name),
            }
            self.routes.insert(relay.id, route);
        }
        for sensor in &wiring.sensors {
            match check_board(&sensor.profile, &sensor.address)
                .and_then(|()| Bus::of(&sensor.profile, &sensor.address))
            {
                Ok(bus) => buses.entry(bus).or_default().sensors.push(sensor.clone()),
                Err(fault) => tracing::warn!("sensor {:?} {fault}", sensor.profile.name),
            }
        }
        for share in buses.values_mut() {
            let Wiring { relays, sensors, .. } = std::mem::take(share);
            *share = Wiring { relays, sensors, ..wiring.clone() };
        }
        buses
    }

    fn start(&mut self, bus: &Bus) -> Handle {
        let rivals = self.retired.iter().filter(|(old, _)| old.may_share_hardware(bus));
        let rivals = rivals.map(|(_, driver)| driver.clone()).collect();
        let reports = self.reports.clone();
        match bus {
            Bus::Link(link) => match link {
                Link::Mqtt { host, port, login, tls } => {
                    let broker = mqtt::Broker::new(host, *port, login.as_ref(), tls.as_ref());
                    Handle::spawn(Mqtt::new(broker, reports), rivals)
                }
                _ => {
                    let (driver, queue) =
                        modbus::start(link, reports, rivals).expect("every other link is Modbus");
                    self.inspector.add_queue(link, queue);
                    driver
                }
            },
            Bus::Gpio => Handle::spawn(Direct::new(Relays(Kernel), reports), rivals),
            Bus::Pi(bus) => bus.start(reports, rivals),
            Bus::Simulator => {
                let simulator = self.simulator.take().unwrap_or_else(|| Simulator::new(SystemTime::now()));
                Handle::spawn(LiveSimulator::new(simulator, reports), rivals)
            }
        }
    }
}

/// A driver gets `Level` only for levels from 1 to 99, and no limit that its timer cannot hold.
fn fit(switch: Switch, profile: &Profile) -> Result<Switch, Fault> {
    let Some(limit) = switch.limit() else { return Ok(Switch::Off) };
    let limit = profile.longest_timer.map_or(limit, |longest| limit.min(longest));
    match switch.percent() {
        100 => Ok(Switch::On { limit }),
        percent if profile.has_levels => Ok(Switch::Level { percent, limit }),
        _ => Err(Fault::Refused("the board can only be on or off".to_owned())),
    }
}

fn check_board(profile: &Profile, address: &Address) -> Result<(), Fault> {
    let refuse = |reason: &str| Err(Fault::Refused(reason.to_owned()));
    match (profile.transport, address) {
        (Transport::Modbus, Address::Modbus { link, unit }) if !matches!(link, Link::Mqtt { .. }) => {
            modbus::check_unit(link, *unit)
        }
        (Transport::Mqtt, Address::Mqtt { link: Link::Mqtt { .. }, topic }) => mqtt::check_topic(topic),
        (Transport::Gpio, Address::Gpio { .. })
        | (Transport::Pi, Address::Pi(_))
        | (Transport::Simulated, Address::Simulated { .. }) => Ok(()),
        _ => refuse("the profile is for another kind of bus"),
    }
}

fn check_relay(relay: &Relay) -> Result<(), Fault> {
    check_board(&relay.profile, &relay.address)?;
    let channels = relay.profile.channels.as_ref();
    let exists = channels.is_some_and(|channels| channels.contains(&relay.channel));
    if exists { Ok(()) } else { Err(Fault::Refused("the board has no such channel".to_owned())) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Outlet, Polarity};

    /// The GPIO driver leaves a valve's line alone at a start until its pump is off.
    #[test]
    fn every_bus_is_told_which_valves_have_a_pump() {
        let (valve, address) = (PointId(1), Address::Gpio { chip: None });
        let profile =
            Profile::builtin().iter().find(|it| it.transport == Transport::Gpio && it.hat().is_none());
        let (profile, polarity) = (profile.unwrap().clone(), Some(Polarity::ActiveLow));
        let wiring = Wiring {
            relays: vec![Relay { id: valve, profile, address, channel: 17, polarity }],
            outlets: vec![Outlet { valve, pump: Some(PointId(2)), sensors: Vec::new() }],
            ..Wiring::default()
        };
        let shares = Hal::new(tokio::sync::mpsc::unbounded_channel().0).route(&wiring);
        assert_eq!(shares[&Bus::Gpio], wiring);
    }
}
