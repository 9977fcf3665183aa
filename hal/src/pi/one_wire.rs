//! DS18B20 probes, through the files of the kernel's 1-Wire driver.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use super::PiAddress;
use super::sampler::{Probe, Raw};
use crate::{Address, Fault, Sensor};

#[derive(Clone)]
pub(super) struct Probes {
    /// Holds a folder for each probe.
    pub devices: PathBuf,
}

impl Probes {
    pub fn of_kernel() -> Self {
        Self { devices: "/sys/bus/w1/devices".into() }
    }

    fn missing(&self, id: &str) -> Fault {
        let Ok(entries) = fs::read_dir(&self.devices) else {
            return Fault::unreachable("1-Wire is not turned on");
        };
        let names = entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        let mut present: Vec<_> = names.filter(|name| name.starts_with("28-")).collect();
        present.sort();
        let present = if present.is_empty() { "none".to_owned() } else { present.join(", ") };
        Fault::Unreachable(format!("the probe {id} is not on the bus, which has {present}"))
    }
}

impl Probe for Probes {
    fn read(&self, sensor: &Sensor) -> Result<Raw, Fault> {
        let Address::Pi(PiAddress::OneWire { id }) = &sensor.address else { return Err(Fault::not_wired()) };
        let text = fs::read_to_string(self.devices.join(id).join("w1_slave")).map_err(|error| {
            if error.kind() == ErrorKind::NotFound { self.missing(id) } else { Fault::unreachable(error) }
        })?;
        Ok(vec![Ok(celsius(&text)?); sensor.profile.measurements.len()])
    }
}

/// The first line has nine bytes and the kernel's verdict on their CRC, and the second the value.
fn celsius(text: &str) -> Result<f64, Fault> {
    let garbled = |how: &str| Err(Fault::Garbled(how.to_owned()));
    let words: Vec<_> = text.lines().next().unwrap_or_default().split_whitespace().collect();
    let value = text.split_once("t=").and_then(|(_, value)| value.trim().parse::<i32>().ok());
    let ([bytes @ .., ":", _, verdict], Some(thousandths)) = (&words[..], value) else {
        return garbled("the kernel gave no temperature");
    };
    match bytes {
        // The second line then holds the previous value.
        _ if *verdict != "YES" => garbled("its checksum is wrong"),
        _ if bytes.iter().all(|byte| *byte == "00") => garbled("the data line is held low"),
        ["50", "05", _, _, _, _, "0c", ..] => garbled("85 °C is its power-on value, so check its supply"),
        _ => Ok(f64::from(thousandths) / 1000.0),
    }
}
