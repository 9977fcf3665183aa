//! MCP reads in closed loops, against Headgate and against the floor.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;
use serde_json::json;

use crate::client::{Client, Era, Request, Server, Transport};
use crate::daemon::{Headgate, SENSORS, sensor};
use crate::floor::Floor;
use crate::process::Process;
use crate::report::{Table, Times};
use crate::usual::Plan;

pub const MANY_CLIENTS: u16 = 16;
const WARM_UP_CALLS: usize = 64;
/// For each client.
const MOST_CALLS: usize = 2_000_000;

#[derive(Deserialize)]
struct Reading {
    #[expect(dead_code, reason = "parsing it is the check")]
    value: f64,
}

/// Connected and warm clients, each with a sensor of its own.
pub struct Readers(Vec<(Client, Request)>);

impl Readers {
    pub fn new(server: &dyn Server, transport: Transport, era: Era, count: u16) -> Result<Self> {
        let reader = |index| {
            let mut client = Client::connect(server, transport, era)?;
            let request =
                client.prepare("get_sensor_reading", json!({ "device_id": sensor(SENSORS - index) }));
            (0..WARM_UP_CALLS).try_for_each(|_| client.call::<Reading>(&request).map(drop))?;
            Ok((client, request))
        };
        Ok(Self((0..count).map(reader).collect::<Result<_>>()?))
    }

    /// Reads as fast as the server answers, for as long as `work` takes.
    pub fn during<T>(&mut self, work: impl FnOnce() -> Result<T>) -> Result<(T, Times)> {
        let done = AtomicBool::new(false);
        let read = |(client, request): &mut (Client, Request)| {
            let mut times = Vec::new();
            while !done.load(Ordering::Relaxed) {
                ensure!(times.len() < MOST_CALLS, "a client ran out of calls");
                let sent = Instant::now();
                client.call::<Reading>(request)?;
                times.push(sent.elapsed());
            }
            Ok(times)
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> = self.0.iter_mut().map(|reader| scope.spawn(|| read(reader))).collect();
            let outcome = work();
            done.store(true, Ordering::Relaxed);
            let mut times = Vec::new();
            for thread in threads {
                times.extend(thread.join().map_err(|_| anyhow!("a client panicked"))??);
            }
            Ok((outcome?, Times::new(times)?))
        })
    }
}

pub fn compare(headgate: &Headgate, daemon: &Process, plan: &Plan) -> Result<Table> {
    let floor = Floor::start()?;
    let servers: [(_, &dyn Server, _); 2] =
        [("Headgate", headgate, daemon), ("empty rmcp", &floor, &floor.process)];
    let mut table = Table::new(&[
        "MCP read",
        "Clients",
        "Server",
        "p50, ms",
        "p99, ms",
        "Calls a second",
        "Server CPU a call, µs",
        "Reply, bytes",
    ]);
    for (transport, door) in [(Transport::Http, "HTTP"), (Transport::Stdio, "stdio")] {
        for era in [Era::Modern, Era::Legacy] {
            for count in [1, MANY_CLIENTS] {
                for (name, server, process) in servers {
                    let mut readers = Readers::new(server, transport, era, count)?;
                    // Over stdio the work is spread over a process for each client.
                    let process = Some(process).filter(|_| transport == Transport::Http);
                    let [p50, p99, rate, cpu] = run(&mut readers, process, plan.reads)?;
                    let (read, bytes) = (format!("{door}, {}", era.version()), readers.0[0].0.reply_bytes());
                    table.row(&[
                        &read,
                        &count.to_string(),
                        name,
                        &p50,
                        &p99,
                        &rate,
                        &cpu,
                        &bytes.to_string(),
                    ]);
                }
            }
        }
    }
    Ok(table)
}

fn run(readers: &mut Readers, server: Option<&Process>, length: Duration) -> Result<[String; 4]> {
    let cpu_time = || server.map(Process::cpu_time).transpose();
    let (used, began) = (cpu_time()?, Instant::now());
    let (elapsed, times) = readers.during(|| {
        std::thread::sleep(length);
        Ok(began.elapsed())
    })?;
    let calls = times.count() as f64;
    let cpu = cpu_time()?.zip(used).map(|(after, before)| (after - before).as_secs_f64() * 1e6 / calls);
    Ok([
        times.percentile(50),
        times.percentile(99),
        format!("{:.0}", calls / elapsed.as_secs_f64()),
        cpu.map(|cpu| format!("{cpu:.0}")).unwrap_or_default(),
    ])
}
