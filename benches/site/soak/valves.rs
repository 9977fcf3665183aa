//! The valves of the soak: where each is wired, and who opens it.

use std::net::SocketAddr;
use std::time::Duration;

use crate::daemon::{VALVES, valve};

pub const HEALTHY_UNIT: u8 = 1;
pub const SILENT_UNIT: u8 = 2;
/// A Modbus valve's number is this times its unit, plus its channel.
pub const NUMBERS_A_UNIT: u16 = 100;
const COILS: u16 = 4;
pub const PASS_EVERY: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq)]
pub enum Opener {
    /// A person, for a time.
    Person,
    /// A person, who then says "off".
    PersonUntilOff,
    Approval,
    Sequence,
}

#[derive(Clone, Copy)]
pub struct Valve {
    pub number: u16,
    pub opener: Opener,
}

impl Valve {
    /// `None` for MQTT.
    pub fn unit(self) -> Option<u8> {
        u8::try_from(self.number / NUMBERS_A_UNIT).ok().filter(|&unit| unit > 0)
    }

    /// Of a sequence's step or an assistant's request.
    pub fn usual_run(self) -> Duration {
        Duration::from_secs(6 + u64::from(self.number % 8))
    }
}

/// Few are for approvals, since those that a stalled disk refuses count against the key's hourly cap.
pub fn all() -> impl Iterator<Item = Valve> {
    let modbus = [HEALTHY_UNIT, SILENT_UNIT].map(|unit| u16::from(unit) * NUMBERS_A_UNIT);
    (1..=VALVES).chain(modbus.into_iter().flat_map(|base| base + 1..=base + COILS)).map(|number| {
        let opener = match number % NUMBERS_A_UNIT {
            1 => Opener::Approval,
            channel if channel % 4 == 2 => Opener::Sequence,
            channel if channel % 4 == 3 => Opener::PersonUntilOff,
            _ => Opener::Person,
        };
        Valve { number, opener }
    })
}

/// What the soak adds to the usual site.
pub fn more_site(modbus: SocketAddr) -> String {
    let mut text = format!("[bus.cabinet]\nkind = 'modbus-tcp'\naddress = '{modbus}'\n");
    for unit in [HEALTHY_UNIT, SILENT_UNIT] {
        text += &format!("[board.unit{unit}]\nprofile = 'modbus-coils'\nbus = 'cabinet'\nunit = {unit}\n");
    }
    for one in all() {
        let (name, channel) = (valve(one.number), one.number % NUMBERS_A_UNIT);
        if let Some(unit) = one.unit() {
            text += &format!(
                "[[output]]\nname = '{name}'\nkind = 'valve'\nboard = 'unit{unit}'\nchannel = {channel}\n"
            );
        }
        if one.opener == Opener::Sequence {
            let (every, run) = (PASS_EVERY.as_secs(), one.usual_run().as_secs());
            text += &format!(
                "[[sequence]]\nname = 'Passes of {name}'\nactive = true\nstart = '00:00'\nevery = '{every}s'\n\
                 steps = [{{ outputs = ['{name}'], run = '{run}s' }}]\n"
            );
        }
    }
    text
}
