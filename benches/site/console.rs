//! The console, as a signed-in browser asks for it: the first page, and charts of a year of samples.

use std::f64::consts::TAU;
use std::io::{Read, Write};
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use headgate_control::{Cause, Ending, Entry, Happening, Run};
use headgate_store::history::History;
use headgate_store::{self as store, Store, journal};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::client::Server;
use crate::daemon::Headgate;
use crate::process::connect;
use crate::report::{Table, Times};
use crate::usual::Plan;

const PASSWORD: &str = "a-password-for-the-benchmark";
const DAY: i64 = 86_400;
const YEAR: i64 = 365 * DAY;
/// As many as the History page begins with.
const SERIES: usize = 4;
const OUTPUTS: usize = 6;
const RUN: Duration = Duration::from_mins(10);

/// No daemon may be running.
pub fn measure(headgate: &Headgate, plan: &Plan) -> Result<Table> {
    let (series, outputs) = fill_a_year(headgate, plan)?;
    let _daemon = headgate.start()?;
    headgate.person()?.call("set_password", json!({ "user": "admin", "password": PASSWORD }))?;
    let browser = Browser::sign_in(headgate.address())?;
    let mut table = Table::new(&["Console", "First, ms", "p50, ms", "Slowest, ms", "Compressed, KB"]);

    let page = String::from_utf8(browser.get("/", "identity")?)?;
    let assets = page.split('"').filter(|text| text.starts_with("assets/"));
    let paths: Vec<_> =
        std::iter::once("/".to_owned()).chain(assets.map(|path| format!("/{path}"))).collect();
    ensure!(paths.len() > 2, "the first page names no assets");
    browser.time(&format!("Today, with its {} assets", paths.len() - 1), &paths, plan, &mut table)?;

    for (period, range) in [("A year", "365d"), ("A month", "30d"), ("A day", "24h")] {
        let path = format!("/history/points?{}&{}&range={range}", series.join("&"), outputs.join("&"));
        let title = format!(
            "{period}: {SERIES} sensors read every {} s, and {OUTPUTS} valves' runs",
            plan.history_every
        );
        browser.time(&title, std::slice::from_ref(&path), plan, &mut table)?;
        let chart = serde_json::from_slice::<Value>(&browser.get(&path, "identity")?)?["chart"].take();
        let points = chart["series"][SERIES - 1]["points"].as_array().map_or(0, Vec::len);
        ensure!(points > 100 && chart["runs"][OUTPUTS - 1]["count"] != 0, "{period} has {points} points");
    }
    Ok(table)
}

/// Samples of some sensors, and two runs a day of every valve. Returns the query's parts for a chart of them.
fn fill_a_year(headgate: &Headgate, plan: &Plan) -> Result<(Vec<String>, Vec<String>)> {
    let store = Store::open(&headgate.folder())?;
    let (site, now) = (store.read_blocking(store::site::load)?, Timestamp::now().as_second());
    let mut series = Vec::new();
    for input in &site.inputs[..SERIES] {
        let measurement = site.measurements(input).first().context("a sensor measures nothing")?;
        let mut random = fastrand::Rng::with_seed(series.len() as u64);
        for day in (now - YEAR..now).step_by(DAY as usize) {
            let samples = (day..day + DAY).step_by(plan.history_every).filter_map(|second| {
                let wave = |period: i64| (TAU * (second % period) as f64 / period as f64).sin();
                let value = 18.0 + 6.0 * wave(YEAR) + 4.0 * wave(DAY) + 0.4 * random.f64();
                Some((Timestamp::from_second(second).ok()?, value))
            });
            History::new(&store).import(input.id, measurement, samples).wait()?;
        }
        series.push(format!("series={}.{}", input.id, measurement.name));
    }
    let mut entries = Vec::new();
    for start in (now - YEAR..now - DAY / 4).step_by(DAY as usize / 2) {
        for (turn, output) in (0..).zip(&site.outputs) {
            let started = Timestamp::from_second(start)? + RUN * turn;
            let (name, causes) = (output.name.clone(), vec![Cause::Valves]);
            let run = Run { output: output.id, name, started, causes, delivered: RUN, litres: None };
            entries
                .push(Entry { at: started + RUN, what: Happening::Ran { run, ending: Ending::Completed } });
        }
    }
    store.write(move |db| entries.iter().try_for_each(|entry| journal::append(db, entry))).wait()?;
    Ok((series, site.outputs[..OUTPUTS].iter().map(|output| format!("output={}", output.id)).collect()))
}

struct Browser {
    address: SocketAddr,
    cookies: String,
}

impl Browser {
    fn sign_in(address: SocketAddr) -> Result<Self> {
        let (form, stranger) =
            (format!("user=admin&password={PASSWORD}"), Self { address, cookies: String::new() });
        let (head, _) = stranger.ask("POST /sign-in", &format!("Content-Length: {}", form.len()), &form)?;
        let cookies = head.lines().filter_map(|line| line.strip_prefix("set-cookie: ")?.split(';').next());
        Ok(Self { address, cookies: cookies.collect::<Vec<_>>().join("; ") })
    }

    /// HTTP/1.0, so that the body is all that follows the head.
    fn ask(&self, line: &str, header: &str, body: &str) -> Result<(String, Vec<u8>)> {
        let (Self { address, cookies }, mut stream) = (self, connect(self.address)?);
        let request =
            format!("{line} HTTP/1.0\r\nHost: {address}\r\nCookie: {cookies}\r\n{header}\r\n\r\n{body}");
        stream.write_all(request.as_bytes())?;
        let mut answer = Vec::new();
        stream.read_to_end(&mut answer)?;
        let end =
            answer.windows(4).position(|bytes| bytes == b"\r\n\r\n").context("the answer has no head")?;
        let body = answer.split_off(end + 4);
        Ok((String::from_utf8(answer)?, body))
    }

    fn get(&self, path: &str, encoding: &str) -> Result<Vec<u8>> {
        let (head, body) = self.ask(&format!("GET {path}"), &format!("Accept-Encoding: {encoding}"), "")?;
        ensure!(head.split(' ').nth(1) == Some("200"), "{path}: {head}");
        Ok(body)
    }

    /// Each time fetches all of `paths`, one after another, each on a new connection.
    fn time(&self, title: &str, paths: &[String], plan: &Plan, table: &mut Table) -> Result<()> {
        let (mut times, mut bytes) = (Vec::new(), 0);
        for _ in 0..plan.page_loads {
            let began = Instant::now();
            bytes = paths.iter().map(|path| Ok(self.get(path, "gzip")?.len())).sum::<Result<usize>>()?;
            times.push(began.elapsed());
        }
        let (first, all) = (Times::new(times[..1].to_vec())?, Times::new(times)?);
        let size = format!("{:.1}", bytes as f64 / 1000.0);
        table.row(&[title, &first.percentile(100), &all.percentile(50), &all.percentile(100), &size]);
        Ok(())
    }
}
