//! Size, start, memory and idle CPU.

use std::time::Instant;

use anyhow::Result;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::client::{Client, Era, Transport};
use crate::daemon::Headgate;
use crate::process::Process;
use crate::report::{Table, Times};
use crate::usual::Plan;

pub fn starts(headgate: &Headgate, plan: &Plan, table: &mut Table) -> Result<()> {
    table.row(&["Binary", &format!("{:.1} MB", std::fs::metadata(&headgate.binary)?.len() as f64 / 1e6)]);
    let start = |_| {
        let began = Instant::now();
        let _daemon = headgate.start()?;
        let mut client = Client::connect(headgate, Transport::Http, Era::Modern)?;
        client.call::<IgnoredAny>(&client.prepare("get_local_time", json!({})))?;
        Ok(began.elapsed())
    };
    let times = Times::new((0..plan.starts).map(start).collect::<Result<_>>()?)?;
    let figure = format!("{} ms, at worst {} ms", times.percentile(50), times.percentile(100));
    table.row(&[&format!("Start to first MCP answer, median of {}", times.count()), &figure]);
    Ok(())
}

pub fn idle(daemon: &Process, plan: &Plan, table: &mut Table) -> Result<()> {
    std::thread::sleep(plan.idle / 6);
    let (began, used) = (Instant::now(), daemon.cpu_time()?);
    std::thread::sleep(plan.idle);
    let share = (daemon.cpu_time()? - used).div_duration_f64(began.elapsed());
    table.row(&[&format!("Idle CPU, over {:?}", plan.idle), &format!("{:.2} % of a core", share * 100.0)]);
    let (all, code) = (daemon.memory_mib("VmRSS")?, daemon.memory_mib("RssFile")?);
    table.row(&["Idle memory", &format!("{all:.1} MiB, of which {code:.1} MiB are pages of the binary")]);
    Ok(())
}

pub fn after_load(daemon: &Process, table: &mut Table) -> Result<()> {
    let (now, peak) = (daemon.memory_mib("VmRSS")?, daemon.memory_mib("VmHWM")?);
    table.row(&["Memory after load", &format!("{now:.1} MiB, at the peak {peak:.1} MiB")]);
    Ok(())
}
