//! `[bus.NAME]`

use std::collections::{BTreeSet, HashMap};
use std::net::{IpAddr, Ipv6Addr};
use std::path::PathBuf;
use std::time::Duration;

use headgate_hal::{Identity, Link, Login, Parity, Tls};
use http::Uri;
use http::uri::Authority;

use super::MOST_OF_A_KIND;
use super::names::Names;
use super::table::{Field, Table};
use super::values::name_at;
use crate::Bus;

pub const MODBUS_TCP: &str = "modbus-tcp";
pub const MODBUS_RTU: &str = "modbus-rtu";
pub const MODBUS_RTU_OVER_TCP: &str = "modbus-rtu-over-tcp";
pub const MQTT: &str = "mqtt";
pub const PARITIES: &[(&str, Parity)] =
    &[("none", Parity::None), ("even", Parity::Even), ("odd", Parity::Odd)];
pub const DEFAULT_STOP_BITS: u8 = 1;

struct Kind {
    word: &'static str,
    keys: &'static [&'static str],
    read: fn(&Table) -> Option<Link>,
}

const KINDS: [Kind; 4] = [
    Kind { word: MODBUS_TCP, keys: &["address"], read: modbus_tcp },
    Kind { word: MODBUS_RTU, keys: &["port", "baud", "parity", "stop_bits", "frame_gap"], read: modbus_rtu },
    Kind { word: MODBUS_RTU_OVER_TCP, keys: &["address", "frame_gap"], read: modbus_rtu_over_tcp },
    Kind {
        word: MQTT,
        keys: &["url", "username", "password", "ca_file", "cert_file", "key_file"],
        read: mqtt,
    },
];

pub fn read(file: &Table) -> Names<Bus> {
    let keys = every_key();
    let mut buses = Names::new("bus");
    let mut serial_ports = HashMap::new();
    for field in file.named("bus", "[bus.cabinet]", MOST_OF_A_KIND) {
        let name = name_at(field.at, field.key).filter(|name| buses.declare(name, field.at));
        let Some((name, table)) = name.zip(field.table("this bus", &keys)) else { continue };
        let link = link(&table);
        if let Some(Link::ModbusRtu { port, .. }) = &link
            && let Some(first) = serial_ports.insert(port.clone(), name.clone())
        {
            table.at_key("port").mistake(
                format_args!("the bus \"{first}\" already has this serial port"),
                "Put all the boards on that port on one bus.",
            );
        }
        buses.define(&name, link.map(|link| Bus { name: name.clone(), link }));
    }
    buses
}

fn link(table: &Table) -> Option<Link> {
    let kind =
        table.need("kind", "\"modbus-tcp\"")?.one_of(&KINDS.each_ref().map(|kind| (kind.word, kind)))?;
    for key in every_key().into_iter().filter(|key| *key != "kind" && !kind.keys.contains(key)) {
        let owners: Vec<_> =
            KINDS.iter().filter(|other| other.keys.contains(&key)).map(|other| other.word).collect();
        table.only_for(&format!("a bus of the kind {}", owners.join(" or ")), &[key]);
    }
    (kind.read)(table)
}

fn every_key() -> Vec<&'static str> {
    let keys: BTreeSet<_> = KINDS.iter().flat_map(|kind| kind.keys).copied().collect();
    ["kind"].into_iter().chain(keys).collect()
}

fn modbus_tcp(table: &Table) -> Option<Link> {
    Some(Link::ModbusTcp { address: address(table)? })
}

fn modbus_rtu_over_tcp(table: &Table) -> Option<Link> {
    let (address, frame_gap) = address(table).zip(frame_gap(table))?;
    Some(Link::ModbusRtuOverTcp { address, frame_gap })
}

/// A longer one would leave an "on" no time to be sent.
fn frame_gap(table: &Table) -> Option<Duration> {
    let allowed = Duration::ZERO..=Duration::from_millis(500);
    table.get("frame_gap").map_or(Some(Duration::ZERO), |field| field.duration_in(allowed))
}

fn address(table: &Table) -> Option<String> {
    const EXAMPLE: &str = "\"192.168.1.50:502\"";
    let field = table.need("address", EXAMPLE)?;
    match field.text()?.parse().ok().and_then(|authority| host_and_port(&authority, 502)) {
        Some((host, port)) => Some(join(&host, port)),
        None => not_an_address(field, EXAMPLE),
    }
}

fn modbus_rtu(table: &Table) -> Option<Link> {
    const EXAMPLE: &str = "\"/dev/ttyUSB0\"";
    let port = table.need("port", EXAMPLE).and_then(|field| whole_path(field, "serial port", EXAMPLE));
    let baud = table.need("baud", "9600").and_then(|field| field.whole(300..=4_000_000, "Write"));
    let parity = table.get("parity").map_or(Some(Parity::default()), |field| field.one_of(PARITIES));
    let stop_bits =
        table.get("stop_bits").map_or(Some(DEFAULT_STOP_BITS), |field| field.whole(1..=2, "Write"));
    let frame_gap = frame_gap(table)?;
    Some(Link::ModbusRtu { frame_gap, port: port?, baud: baud?, parity: parity?, stop_bits: stop_bits? })
}

fn mqtt(table: &Table) -> Option<Link> {
    let password = table.get("password").and_then(Field::verbatim);
    let username = password.map_or(table.get("username"), |_| table.need("username", "\"headgate\""));
    let login = username.and_then(Field::text).map(|username| Login {
        username: username.to_owned(),
        password: password.unwrap_or_default().to_owned(),
    });
    let (host, port, is_secure) = broker(table.need("url", BROKER_EXAMPLE)?)?;
    if !is_secure {
        table.only_for("a `url` that starts with mqtts://", &["ca_file", "cert_file", "key_file"]);
    }
    Some(Link::Mqtt { host, port, login, tls: is_secure.then(|| tls(table)) })
}

fn tls(table: &Table) -> Tls {
    const EXAMPLE: &str = "\"/etc/headgate/broker.pem\"";
    let needed = |key| whole_path(table.need(key, EXAMPLE)?, "file", EXAMPLE);
    let identity = table.get("cert_file").or(table.get("key_file")).and_then(|_| {
        let (cert_file, key_file) = needed("cert_file").zip(needed("key_file"))?;
        Some(Identity { cert_file, key_file })
    });
    Tls { ca_file: table.get("ca_file").and_then(|_| needed("ca_file")), identity }
}

fn whole_path(field: Field, of: &str, example: &str) -> Option<PathBuf> {
    match field.text()? {
        path if path.starts_with('/') => Some(PathBuf::from(path)),
        text => field.cannot_be(text, format_args!("Write the {of}'s whole path, like {example}.")),
    }
}

const BROKER_EXAMPLE: &str = "\"mqtt://192.168.1.10:1883\"";

/// Its host, its port, and whether it speaks TLS.
fn broker(field: Field) -> Option<(String, u16, bool)> {
    let text = field.text()?;
    if text.contains('@') {
        return field.at.refuse("`url` cannot hold a login", "Give it as `username` and `password`.");
    }
    let Ok(uri) = text.to_lowercase().parse::<Uri>() else { return not_an_address(field, BROKER_EXAMPLE) };
    let (default_port, is_secure) = match uri.scheme_str() {
        None | Some("mqtt" | "tcp") => (1883, false),
        Some("mqtts" | "ssl" | "tls") => (8883, true),
        _ => return not_an_address(field, BROKER_EXAMPLE),
    };
    let authority = uri.authority().filter(|_| matches!(uri.path(), "" | "/") && !text.contains(['?', '#']));
    match authority.and_then(|authority| host_and_port(authority, default_port)) {
        Some((host, port)) => Some((host, port, is_secure)),
        None => not_an_address(field, BROKER_EXAMPLE),
    }
}

/// Does not repeat the value, which may hold a password.
fn not_an_address<T>(field: Field, example: &str) -> Option<T> {
    field.at.refuse(
        format_args!("`{}` is not a host and port", field.key),
        format_args!("Write it like {example}."),
    )
}

/// The host comes in one spelling, and without the brackets of an IPv6 address.
pub fn host_and_port(authority: &Authority, default_port: u16) -> Option<(String, u16)> {
    let port = match authority.as_str().strip_prefix(authority.host())? {
        "" => default_port,
        rest => rest.strip_prefix(':')?.parse().ok().filter(|port| *port != 0)?,
    };
    let host = authority.host().trim_matches(['[', ']']);
    if let Ok(address) = host.parse::<IpAddr>() {
        return Some((address.to_string(), port));
    }
    // A resolver would take 192.168.1.010 for 192.168.1.8, and 192.168.1 for 192.168.0.1.
    let is_name = host.contains(|c: char| c.is_ascii_alphabetic())
        && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    is_name.then(|| (host.to_lowercase(), port))
}

pub fn join(host: &str, port: u16) -> String {
    if host.parse::<Ipv6Addr>().is_ok() { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}
