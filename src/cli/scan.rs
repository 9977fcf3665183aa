//! `headgate scan`

use std::ops::RangeInclusive;

use anyhow::{Context, Result, bail};
use clap::Args;
use headgate_hal::Inspector;
use headgate_site::Site;
use headgate_store::Folder;
use headgate_tools::commissioning::{FoundUnit, NamedBus, ScanUnit, SetUnitAddress};
use headgate_tools::{Failure, Tool};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::arguments::Format;
use super::session::{Holder, Session};
use super::{Exit, print};

const MOST_GUESSES: usize = 4;

#[derive(Args)]
pub struct Scan {
    /// A bus of the site, a serial port like /dev/ttyUSB0, or an address like 192.168.1.50:502
    bus: String,
    /// The addresses to try, like 7 or 1-10. Each absent one takes about 1.5 s
    #[arg(long, visible_alias = "unit", value_name = "RANGE", default_value = "1-247", value_parser = parse_units)]
    units: RangeInclusive<u8>,
    /// For a serial port [default: 9600]
    #[arg(long)]
    baud: Option<u32>,
    /// For a serial port: none, even or odd [default: none]
    #[arg(long)]
    parity: Option<String>,
    /// For a serial port: 1 or 2 [default: 1]
    #[arg(long)]
    stop_bits: Option<u8>,
    /// The address is a converter that passes RTU frames
    #[arg(long)]
    rtu_over_tcp: bool,
    /// Give the one --unit this address. Every device at the old one takes it, so connect one at a time
    #[arg(long, value_name = "NEW", requires = "profile", value_parser = clap::value_parser!(u8).range(1..=247))]
    set_address: Option<u8>,
    /// The unit's profile, which says where it keeps its address
    #[arg(long, requires = "set_address")]
    profile: Option<String>,
    #[command(flatten)]
    format: Format,
}

fn parse_units(text: &str) -> Result<RangeInclusive<u8>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let range = first.trim().parse::<u8>().ok().zip(last.trim().parse::<u8>().ok());
    let range = range.map(|(first, last)| first..=last).filter(|range| !range.is_empty());
    range.ok_or("write an address like 7, or a range like 1-10, up to 255")
}

pub fn scan(folder: &Folder, scan: Scan) -> Result<()> {
    let Scan { bus: name, units, baud, parity, stop_bits, rtu_over_tcp, set_address, profile, format } = scan;
    let bus = NamedBus { name, baud, parity, stop_bits, rtu_over_tcp };
    if let Some((new_unit, profile)) = set_address.zip(profile) {
        if units.start() != units.end() {
            bail!(Exit::Usage("name the one unit whose address is to change, like --unit 1".into()));
        }
        return readdress(folder, &SetUnitAddress { bus, unit: *units.start(), new_unit, profile }, format);
    }
    print::note(&format!("Trying units {} to {}. Ctrl-C is safe at any time.", units.start(), units.end()));
    let mut found = Vec::new();
    for unit in units {
        let tool = ScanUnit { bus: bus.clone(), unit };
        let tried = call(folder, &tool, async |site, inspector| tool.run(site, inspector).await);
        if let Some(unit) = tried.with_context(|| format!("cannot scan {}", bus.name))?.found {
            if !format.json {
                print::line(describe(&unit))?;
            }
            found.push(unit);
        }
    }
    if format.json {
        print::json(&found)?;
    }
    if found.is_empty() {
        bail!("no unit answered; check the power, swap A and B, or try another --baud, such as 4800");
    }
    Ok(())
}

/// Chosen anew for each unit, and with no lock held meanwhile, so that a long scan keeps neither the
/// daemon from starting nor `stop` from working.
fn call<T: Tool<Output: DeserializeOwned> + Serialize>(
    folder: &Folder,
    tool: &T,
    alone: impl AsyncFnOnce(&Site, &Inspector) -> Result<T::Output, Failure>,
) -> Result<T::Output> {
    let site = if folder.database().try_exists()? {
        match Holder::of(folder)? {
            Holder::Daemon(client) => return Session::Daemon(client).call(tool),
            Holder::Us(_lock) => folder.load_last_good()?,
        }
    } else {
        Site::default()
    };
    Ok(super::runtime()?.block_on(alone(&site, &Inspector::default()))?)
}

fn readdress(folder: &Folder, tool: &SetUnitAddress, format: Format) -> Result<()> {
    let set = call(folder, tool, async |site, inspector| tool.run(site, inspector).await)?;
    let SetUnitAddress { unit, new_unit, .. } = tool;
    print::warnings(
        set.boards_to_update.iter().map(|board| format!("the board \"{board}\" still has unit = {unit}")),
    );
    if format.json {
        print::json(&set)
    } else if set.needs_restart {
        print::line(format!(
            "Unit {unit} accepted the address {new_unit}. Switch its power off and on, then scan again."
        ))
    } else {
        print::line(format!("Unit {unit} now answers as unit {new_unit}."))
    }
}

fn describe(found: &FoundUnit) -> String {
    let mut text = format!("unit {}", found.unit);
    text.extend(found.boards.iter().map(|board| format!(", the site's board \"{board}\"")));
    if found.garbled {
        return text + "\n  garbled: two units may share this address, or the speed is wrong";
    } else if found.profiles.is_empty() {
        return text + "\n  no profile suits it; docs/profiles.md says how to write one";
    }
    for guess in found.profiles.iter().take(MOST_GUESSES) {
        let odds = if guess.holds_its_address { "likely" } else { "maybe " };
        let readings = guess.readings.iter().take(MOST_GUESSES).map(|reading| format!(", {reading}"));
        text += &format!("\n  {odds} {}{}", guess.profile, readings.collect::<String>());
    }
    text
}
