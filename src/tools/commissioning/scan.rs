//! Finding the units on a Modbus bus, one a call, and giving one an address. Each request takes its
//! turn in the bus's own queue, behind any command.

use std::cmp::Reverse;
use std::path::Path;

use headgate_hal::{Address, Fault, Inspector, Likeness, Link, ModbusUnits, Profile, Readdressed};
use headgate_site::file::{Endpoint, edit};
use headgate_site::{Board, Name, Site};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::spec;
use crate::{
    Caller, Change, Class, Context, Failure, Preview, ReadTool, SiteLock, Spec, Target, Tool, WriteTool,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct NamedBus {
    /// A bus of the site, a serial port's path, or HOST:PORT.
    pub name: String,
    pub baud: Option<u32>,
    pub parity: Option<String>,
    pub stop_bits: Option<u8>,
    #[serde(default)]
    pub rtu_over_tcp: bool,
}

impl NamedBus {
    /// Whatever it is called here, a bus of the site is reached by the site's own link.
    pub fn link(&self, site: &Site) -> Result<Link, Failure> {
        let is_serial = self.baud.is_some() || self.parity.is_some() || self.stop_bits.is_some();
        let has_settings = is_serial || self.rtu_over_tcp;
        if let Some(bus) = Name::new(&self.name).ok().and_then(|name| site.bus(&name)) {
            return match bus.link {
                Link::Mqtt { .. } => Err(Failure::invalid(format!("{} is not a Modbus bus.", bus.name))),
                _ if has_settings => {
                    Err(Failure::invalid(format!("{} has its settings in the site file.", bus.name)))
                }
                _ => Ok(bus.link.clone()),
            };
        }
        let mut keys = toml::Table::new();
        let mut put = |key: &str, value: toml::Value| keys.insert(key.to_owned(), value);
        if self.name.starts_with('/') && !self.rtu_over_tcp {
            put("kind", "modbus-rtu".into());
            put("port", self.port(site).into());
            put("baud", self.baud.unwrap_or(9600).into());
            put("parity", self.parity.as_deref().unwrap_or("none").into());
            put("stop_bits", self.stop_bits.unwrap_or(1).into());
        } else if !is_serial && (self.name.contains(':') || self.name.parse::<std::net::IpAddr>().is_ok()) {
            put("kind", if self.rtu_over_tcp { "modbus-rtu-over-tcp" } else { "modbus-tcp" }.into());
            put("address", self.name.as_str().into());
        } else {
            // A misspelt name must not be looked up as a host.
            let buses: String = site.buses.iter().map(|bus| format!("\"{}\", ", bus.name)).collect();
            return Err(Failure::invalid(format!(
                "Name a bus: {buses}a serial port like /dev/ttyUSB0, or an address like 192.168.1.50:502. Only a \
                 serial port takes a baud rate, parity and stop bits, and only an address is RTU over TCP."
            )));
        }
        let link = edit::bus_of(keys).map_err(Failure::invalid)?.link;
        let own = site.buses.iter().find(|bus| is_same(&bus.link, &link) && !has_settings);
        Ok(own.map_or(link, |bus| bus.link.clone()))
    }

    /// As the site spells it, if it has this port under any name.
    fn port(&self, site: &Site) -> String {
        let real = Path::new(&self.name).canonicalize().ok();
        let own = site.buses.iter().find_map(|bus| match &bus.link {
            Link::ModbusRtu { port, .. } if real.is_some() && port.canonicalize().ok() == real => {
                port.to_str()
            }
            _ => None,
        });
        own.unwrap_or(&self.name).to_owned()
    }
}

fn is_same(a: &Link, b: &Link) -> bool {
    Endpoint::from(a.clone()) == Endpoint::from(b.clone())
}

fn boards_at<'a>(site: &'a Site, link: &Link, unit: u8) -> Vec<&'a Board> {
    let is_there = |board: &&Board| match site.address(board) {
        Some(Address::Modbus { link: own, unit: at }) => at == unit && is_same(&own, link),
        _ => false,
    };
    site.boards.iter().filter(is_there).collect()
}

fn bus_failure(fault: Fault) -> Failure {
    match fault {
        Fault::Refused(why) => Failure::failed(format!("Refused: {why}.")),
        fault => Failure::failed(format!("The bus or unit {fault}.")),
    }
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct ScanUnit {
    pub bus: NamedBus,
    pub unit: u8,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Scanned {
    /// `None` if nothing answers.
    pub found: Option<FoundUnit>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct FoundUnit {
    pub unit: u8,
    /// The site's boards at this address.
    pub boards: Vec<Name>,
    /// The likeliest first.
    pub profiles: Vec<Guess>,
    /// Its answer made no sense: two units may share the address, or the speed is wrong.
    pub garbled: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Guess {
    pub profile: String,
    /// Its own address is in the register where this profile expects it.
    pub holds_its_address: bool,
    /// What it would read as, such as `temperature 21.5 °C`.
    pub readings: Vec<String>,
}

impl ScanUnit {
    /// Needs no data folder, so that a bus can be scanned before its site is written.
    pub async fn run(&self, site: &Site, inspector: &Inspector) -> Result<Scanned, Failure> {
        let link = self.bus.link(site)?;
        let units = inspector.modbus(&link).map_err(bus_failure)?;
        let there = units.is_there(self.unit).await;
        let profiles = if there == Ok(true) { guesses(&units, site, self.unit).await } else { Vec::new() };
        units.close().await;
        let garbled = matches!(there, Err(Fault::Garbled(_)));
        let is_there = garbled || there.map_err(bus_failure)?;
        let boards = boards_at(site, &link, self.unit).into_iter().map(|board| board.name.clone()).collect();
        Ok(Scanned { found: is_there.then_some(FoundUnit { unit: self.unit, boards, profiles, garbled }) })
    }
}

async fn guesses(units: &ModbusUnits, site: &Site, unit: u8) -> Vec<Guess> {
    let profiles: Vec<_> = site.every_profile().cloned().collect();
    let mut guesses = Vec::new();
    for profile in &profiles {
        guesses.extend(units.likeness(profile, unit).await.map(|likeness| Guess::new(profile, likeness)));
    }
    guesses.sort_by_key(|guess| Reverse((guess.holds_its_address, guess.readings.len())));
    guesses
}

impl Guess {
    fn new(profile: &Profile, Likeness { holds_its_address, values }: Likeness) -> Self {
        let readings = profile.measurements.iter().zip(values);
        Self {
            profile: profile.name.clone(),
            holds_its_address,
            readings: readings
                .map(|(of, value)| format!("{} {value} {}", of.name, of.unit).trim().to_owned())
                .collect(),
        }
    }
}

impl Tool for ScanUnit {
    const SPEC: Spec = spec(
        "scan_unit",
        "Look for a Modbus unit",
        Class::Read,
        "Whether a unit answers, and the profiles that would suit it. Only reads.",
    )
    .working_offline();
    type Output = Scanned;
}

impl ReadTool for ScanUnit {
    async fn read(self, context: &Context, _: &Caller) -> Result<Scanned, Failure> {
        self.run(&context.engine.site(), context.engine.inspector()).await
    }
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct SetUnitAddress {
    pub bus: NamedBus,
    pub unit: u8,
    pub new_unit: u8,
    /// Says which register holds the address.
    pub profile: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct AddressSet {
    /// It took the address, but answers there only after its power has been off.
    pub needs_restart: bool,
    /// The site's boards that still name the old address.
    pub boards_to_update: Vec<Name>,
}

impl SetUnitAddress {
    pub async fn run(&self, site: &Site, inspector: &Inspector) -> Result<AddressSet, Failure> {
        let link = self.bus.link(site)?;
        let profile = site.profile_named(&self.profile);
        let profile = profile
            .ok_or_else(|| Failure::invalid("There is no such profile; `headgate profiles` lists them."))?;
        let boards: Vec<_> =
            boards_at(site, &link, self.unit).into_iter().map(|it| it.name.clone()).collect();
        // The driver refuses this too, but only while the daemon runs.
        if let Some(output) =
            site.outputs.iter().find(|it| boards.iter().any(|board| board.matches(&it.board)))
        {
            return Err(Failure::invalid(format!(
                "{} is wired to unit {}, and could no longer be switched off. Take it out of the site first.",
                output.name, self.unit
            )));
        }
        let units = inspector.modbus(&link).map_err(bus_failure)?;
        let outcome = units.set_address(profile, self.unit, self.new_unit).await;
        units.close().await;
        let needs_restart = outcome.map_err(bus_failure)? == Readdressed::NeedsRestart;
        Ok(AddressSet { needs_restart, boards_to_update: boards })
    }
}

impl Tool for SetUnitAddress {
    /// It holds no lock while it waits for the bus. The driver refuses a unit that has been given an output meanwhile.
    const SPEC: Spec = spec(
        "set_unit_address",
        "Set a Modbus address",
        Class::Approval,
        "Gives a unit an address that is free. Every device at the old one takes it.",
    )
    .locking(SiteLock::None)
    .working_offline();
    type Output = AddressSet;
}

impl WriteTool for SetUnitAddress {
    type Change = Self;

    fn propose(self, context: &Context) -> Result<Self, Failure> {
        self.bus.link(&context.engine.site()).map(|_| self)
    }
}

impl Change for SetUnitAddress {
    type Output = AddressSet;

    fn preview(&self, _: &Context) -> Result<Preview, Failure> {
        Ok(Preview::of(format!(
            "Give unit {} of {} the address {}.",
            self.unit, self.bus.name, self.new_unit
        )))
    }

    async fn apply(self, context: &Context, _: &Name) -> Result<AddressSet, Failure> {
        // Or two units could find the same address free.
        static ONE_AT_A_TIME: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
        let _turn = ONE_AT_A_TIME.lock().await;
        self.run(&context.engine.site(), context.engine.inspector()).await
    }

    fn targets(&self) -> Vec<Target> {
        vec![Target::Site]
    }
}
