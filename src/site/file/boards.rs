//! `[board.NAME]`

use std::path::PathBuf;
use std::sync::Arc;

use headgate_hal::pi::PiAddress;
use headgate_hal::{Address, Link, Profile, Transport};

use super::MOST_OF_A_KIND;
use super::buses::{MODBUS_RTU, MODBUS_RTU_OVER_TCP, MODBUS_TCP, MQTT, join};
use super::names::Names;
use super::pi;
use super::pins::{Pins, chip_of};
use super::profiles::Profiles;
use super::table::{Field, Table};
use super::values::name_at;
use crate::{Board, Bus, Name, Site};

pub const KEYS: &[&str] = &["profile", "bus", "unit", "topic", "chip"];

pub struct WiredBoard {
    pub board: Board,
    pub profile: Arc<Profile>,
    pub hardware: Hardware,
}

/// A device, whichever bus, login or line settings it is reached by.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Hardware {
    Modbus(Endpoint, u8),
    Mqtt(Endpoint, String),
    Gpio(Option<String>),
    /// Its channels are not line numbers.
    Hat(Option<String>, Vec<u16>),
    Pwm,
    Pi(PiAddress),
    Simulated(String),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Endpoint {
    Network(String),
    Serial(PathBuf),
}

impl From<Link> for Endpoint {
    fn from(link: Link) -> Self {
        let address = match link {
            Link::ModbusRtu { port, .. } => return Self::Serial(port),
            Link::ModbusTcp { address } | Link::ModbusRtuOverTcp { address, .. } => address,
            Link::Mqtt { host, port, .. } => join(&host, port),
        };
        Self::Network(match address.rsplit_once(':') {
            Some(("127.0.0.1" | "[::1]", port)) => format!("localhost:{port}"),
            _ => address,
        })
    }
}

impl Hardware {
    pub fn of(site: &Site, board: &Board) -> Option<Self> {
        Some(match site.address(board)? {
            Address::Modbus { link, unit } => Self::Modbus(link.into(), unit),
            Address::Mqtt { link, topic } => Self::Mqtt(link.into(), topic),
            Address::Gpio { chip } => match site.profile_named(&board.profile)?.hat() {
                Some(hat) => Self::Hat(chip_of(&chip), hat.lines.to_vec()),
                None => Self::Gpio(chip_of(&chip)),
            },
            Address::Pi(PiAddress::Pwm { .. }) => Self::Pwm,
            Address::Pi(address) => Self::Pi(address),
            Address::Simulated { board } => Self::Simulated(board),
        })
    }
}

/// `site` has the buses and profiles already.
pub fn read<'a>(
    file: &Table<'a>,
    buses: &Names<Bus>,
    profiles: &Profiles,
    site: &Site,
    pins: &mut Pins<'a>,
) -> Names<WiredBoard> {
    let profiles = profiles.choices();
    let mut boards = Names::new("board");
    for field in file.named("board", "[board.relays]", MOST_OF_A_KIND) {
        let name = name_at(field.at, field.key).filter(|name| boards.declare(name, field.at));
        let table = field.table("this board", &[KEYS, pi::BOARD_KEYS].concat());
        let Some((name, table)) = name.zip(table) else { continue };
        let profile = table.need("profile", "\"modbus-coils\"").and_then(|field| field.one_of(&profiles)?);
        let wired = profile.and_then(|profile| {
            let board = board(name.clone(), &table, profile, buses);
            Some(WiredBoard { hardware: Hardware::of(site, &board)?, board, profile: profile.clone() })
        });
        boards.define(&name, wired.inspect(|wired| pins.board(wired, field.at)));
    }
    boards
}

fn board(name: Name, table: &Table, profile: &Profile, buses: &Names<Bus>) -> Board {
    for (transport, owner, key) in
        [(Transport::Modbus, "a Modbus board", "unit"), (Transport::Mqtt, "an MQTT board", "topic")]
    {
        if profile.transport != transport {
            table.only_for(owner, &[key]);
        }
    }
    if profile.transport != Transport::Pi {
        table.only_for("a sensor, counter, solenoid or PWM board on the Pi itself", pi::BOARD_KEYS);
    }
    if !matches!(profile.transport, Transport::Gpio | Transport::Pi) {
        table.only_for("a GPIO board", &["chip"]);
    }
    let mut board = Board {
        name,
        profile: profile.name.clone(),
        bus: None,
        unit: None,
        topic: None,
        chip: None,
        pi: None,
    };
    match profile.transport {
        Transport::Modbus => {
            let bus = bus(table, profile, buses);
            board.bus = bus.map(|bus| bus.name.clone());
            board.unit = table.need("unit", "1").and_then(|field| match bus.map(|bus| &bus.link) {
                // Unit 0 would switch every board on the line.
                Some(Link::ModbusRtu { .. } | Link::ModbusRtuOverTcp { .. }) => {
                    field.whole(1..=247, "On a serial bus it is")
                }
                _ => field.whole(0..=255, "Write"),
            });
        }
        Transport::Mqtt => {
            board.bus = bus(table, profile, buses).map(|bus| bus.name.clone());
            board.topic = table.need("topic", "\"shed\"").and_then(topic);
        }
        Transport::Pi => board.pi = profile.pi_device().and_then(|device| pi::board(table, device)),
        Transport::Gpio | Transport::Simulated => {
            table.only_for("a Modbus or MQTT board", &["bus"]);
            board.chip = table.get("chip").and_then(Field::text).map(str::to_owned);
        }
    }
    board
}

fn bus<'a>(table: &Table, profile: &Profile, buses: &'a Names<Bus>) -> Option<&'a Bus> {
    let field = table.need("bus", "\"cabinet\"")?;
    let bus = buses.resolve(field)?;
    let kinds = match (profile.transport == Transport::Mqtt, matches!(bus.link, Link::Mqtt { .. })) {
        (true, false) => MQTT.to_owned(),
        (false, true) => format!("{MODBUS_TCP}, {MODBUS_RTU} or {MODBUS_RTU_OVER_TCP}"),
        _ => return Some(bus),
    };
    field.at.refuse(
        format_args!("\"{}\" is the wrong kind of bus for the profile {}", bus.name, profile.name),
        format_args!("Name a bus of the kind {kinds}."),
    )
}

pub fn topic(field: Field) -> Option<String> {
    match field.text()? {
        text if text.contains(['+', '#']) => {
            field.cannot_be(text, "Write the device's own topic, without the wildcards + and #.")
        }
        text if text.split('/').any(str::is_empty) => field.cannot_be(text, "Remove the extra slash."),
        text => Some(text.to_owned()),
    }
}
