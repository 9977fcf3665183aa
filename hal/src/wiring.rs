//! What is connected where.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Profile;

/// The caller's name for a relay or sensor. It comes back in every report about that point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PointId(pub u128);

/// How to reach a bus.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Link {
    ModbusTcp {
        address: String,
    },
    /// `frame_gap` can lengthen the silence between frames.
    ModbusRtu {
        port: PathBuf,
        baud: u32,
        parity: Parity,
        stop_bits: u8,
        frame_gap: Duration,
    },
    ModbusRtuOverTcp {
        address: String,
        frame_gap: Duration,
    },
    Mqtt {
        host: String,
        port: u16,
        login: Option<Login>,
        tls: Option<Tls>,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Tls {
    /// The only authorities to trust; without it, the system's.
    pub ca_file: Option<PathBuf>,
    pub identity: Option<Identity>,
}

/// A client certificate.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity {
    pub cert_file: PathBuf,
    pub key_file: PathBuf,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Parity {
    #[default]
    None,
    Even,
    Odd,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Login {
    pub username: String,
    pub password: String,
}

impl std::fmt::Debug for Login {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Login").field("username", &self.username).finish_non_exhaustive()
    }
}

/// Where one board is. Two equal addresses are the same hardware.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    Modbus {
        link: Link,
        unit: u8,
    },
    Mqtt {
        link: Link,
        topic: String,
    },
    /// The chip with this label; without one, the Raspberry Pi's header.
    Gpio {
        chip: Option<String>,
    },
    Pi(crate::pi::PiAddress),
    Simulated {
        board: String,
    },
}

/// The level of a GPIO line at which its relay is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Polarity {
    ActiveHigh,
    ActiveLow,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relay {
    pub id: PointId,
    pub profile: Arc<Profile>,
    pub address: Address,
    /// As the user numbers it; see [`Profile::channels`].
    pub channel: u16,
    /// Set for GPIO lines alone, and not for those of a [HAT](Profile::hat).
    pub polarity: Option<Polarity>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sensor {
    pub id: PointId,
    pub profile: Arc<Profile>,
    pub address: Address,
    pub every: Duration,
}

/// Where a valve's water comes from and goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outlet {
    pub valve: PointId,
    /// Without one, the valve is on mains pressure.
    pub pump: Option<PointId>,
    /// The sensors that notice this valve's water.
    pub sensors: Vec<PointId>,
}

/// What shares the air of one greenhouse, for the simulator.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct House {
    pub sensors: Vec<PointId>,
    pub heaters: Vec<PointId>,
    pub fans: Vec<PointId>,
    pub vents: Vec<Vent>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Vent {
    pub opens: PointId,
    pub closes: PointId,
    pub travel: Duration,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Wiring {
    pub relays: Vec<Relay>,
    pub sensors: Vec<Sensor>,
    pub outlets: Vec<Outlet>,
    pub houses: Vec<House>,
    /// How far local time is ahead of UTC, for the simulator's day and night.
    pub utc_offset_seconds: i32,
}
