//! The binary under test, and the site that it runs.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use headgate_store::Folder;

use crate::client::Server;
use crate::peers::TOPIC;
use crate::person::Person;
use crate::process::{Process, free_address};

pub const VALVES: u16 = 32;
pub const SENSORS: u16 = 64;
pub const MODBUS_VALVE: &str = "Modbus valve";

pub struct Headgate {
    pub binary: PathBuf,
    data: PathBuf,
    site: String,
    address: SocketAddr,
    key: String,
}

impl Headgate {
    pub fn init(binary: &Path, folder: &Path, broker: SocketAddr) -> Result<Self> {
        let mut headgate = Self { site: site(broker), ..Self::at(binary, folder)? };
        headgate.create(&headgate.site, folder)?;
        headgate.issue_key("benchmark", "operations")?;
        Ok(headgate)
    }

    /// With no key yet, and whatever data `folder` has.
    pub fn at(binary: &Path, folder: &Path) -> Result<Self> {
        let (data, address) = (folder.join("data"), free_address()?);
        Ok(Self { binary: binary.to_owned(), data, site: String::new(), address, key: String::new() })
    }

    pub fn create(&self, site: &str, folder: &Path) -> Result<()> {
        let file = folder.join("site.toml");
        std::fs::write(&file, site)?;
        output(self.command().args(["init", "--site"]).arg(file)).map(drop)
    }

    pub fn issue_key(&mut self, name: &str, profile: &str) -> Result<()> {
        let create = ["key", "create", "--user", "admin", "--name", name, "--profile", profile];
        self.key = output(self.command().args(create))?;
        Ok(())
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.binary);
        command.env_clear().env("HEADGATE_DATA", &self.data).stdin(Stdio::null());
        command
    }

    pub fn start(&self) -> Result<Process> {
        Process::listening(self.command().args(["run", "--listen", &self.address.to_string()]), self.address)
    }

    pub fn folder(&self) -> Folder {
        Folder::new(&self.data)
    }

    pub fn person(&self) -> Result<Person> {
        Person::connect(&self.folder())
    }

    pub fn site(&self) -> &str {
        &self.site
    }

    pub fn site_with_modbus_valve(&self, board: SocketAddr) -> String {
        format!(
            "{}[bus.cabinet]\nkind = 'modbus-tcp'\naddress = '{board}'\n\
             [board.coils]\nprofile = 'modbus-coils'\nbus = 'cabinet'\nunit = 1\n\
             [[output]]\nname = '{MODBUS_VALVE}'\nkind = 'valve'\nboard = 'coils'\nchannel = 1\n",
            self.site
        )
    }
}

impl Server for Headgate {
    fn address(&self) -> SocketAddr {
        self.address
    }

    fn key(&self) -> &str {
        &self.key
    }

    fn stdio(&self) -> Command {
        let mut command = self.command();
        command.arg("mcp").env("HEADGATE_MCP_API_KEY", &self.key);
        command
    }
}

pub fn valve(channel: u16) -> String {
    format!("Valve {channel}")
}

pub fn sensor(number: u16) -> String {
    format!("Sensor {number}")
}

fn site(broker: SocketAddr) -> String {
    let head = format!(
        "name = 'Benchmark'\ntimezone = 'Europe/Berlin'\n\
         [bus.broker]\nkind = 'mqtt'\nurl = 'mqtt://{broker}'\n\
         [board.relays]\nprofile = 'tasmota-relay'\nbus = 'broker'\ntopic = '{TOPIC}'\n"
    );
    let valves = (1..=VALVES).map(|channel| {
        let name = valve(channel);
        format!("[[output]]\nname = '{name}'\nkind = 'valve'\nboard = 'relays'\nchannel = {channel}\n")
    });
    let sensors = (1..=SENSORS).map(|number| {
        format!(
            "[board.air{number}]\nprofile = 'mqtt-json'\nbus = 'broker'\ntopic = 'air/{number}'\n\
             [[input]]\nname = '{}'\nboard = 'air{number}'\nevery = '10s'\n",
            sensor(number)
        )
    });
    [head].into_iter().chain(valves).chain(sensors).collect()
}

pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
