//! The site on which the peers are measured too.

use std::time::Duration;

use anyhow::Result;

use crate::daemon::Headgate;
use crate::peers::{self, Broker, Wire};
use crate::report::{self, Table};
use crate::{Subject, footprint, reads, switching};

/// How much of everything to do.
pub struct Plan {
    pub starts: usize,
    pub idle: Duration,
    /// Less than `idle`, so that each sensor has reported before it is read.
    pub sensors_every: Duration,
    pub reads: Duration,
    pub switches: usize,
    pub closing_rounds: usize,
}

impl Plan {
    const FULL: Self = Self {
        starts: 20,
        idle: Duration::from_secs(60),
        sensors_every: Duration::from_secs(10),
        reads: Duration::from_secs(5),
        switches: 200,
        closing_rounds: 10,
    };
    pub const BRIEF: Self = Self { idle: Duration::from_secs(20), switches: 40, ..Self::FULL };
    pub const SHORT: Self = Self {
        starts: 2,
        idle: Duration::from_secs(1),
        sensors_every: Duration::from_millis(300),
        reads: Duration::from_millis(300),
        switches: 5,
        closing_rounds: 1,
    };
}

pub fn measure(subject: &Subject) -> Result<()> {
    let plan = if subject.short { &Plan::SHORT } else { &Plan::FULL };
    let (folder, machine) = (subject.folder()?, report::machine()?);
    let broker = Broker::start(folder.path())?;
    let mqtt = Wire::tasmota(broker.address)?;
    peers::start_sensors(broker.address, plan.sensors_every)?;
    let headgate = Headgate::init(&subject.binary, folder.path(), broker.address)?;

    let mut footprint = Table::new(&["Footprint", "Figure"]);
    footprint::starts(&headgate, plan, &mut footprint)?;
    let daemon = headgate.start()?;
    footprint::idle(&daemon, plan, &mut footprint)?;
    let reads = reads::compare(&headgate, &daemon, plan)?;
    let switching = switching::measure(&headgate, &mqtt, folder.path(), plan)?;
    footprint::after_load(&daemon, &mut footprint)?;

    println!("{machine}\n\n{footprint}\n{reads}\n{switching}");
    Ok(())
}
