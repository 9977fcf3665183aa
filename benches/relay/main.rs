//! A relay's memory with many idle sites, and what it adds to a call. See docs/relay.md.

#[expect(dead_code, reason = "the site's benchmark uses the rest")]
#[path = "../site/process.rs"]
mod process;
#[expect(dead_code, reason = "the site's benchmark uses the rest")]
#[path = "../site/report.rs"]
mod report;

use std::net::SocketAddr;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use headgate_net::tls::Certificate;
use headgate_relay::site::{self, CertificateSource, Enrolment};
use headgate_relay::{Endpoint, hub};
use headgate_store::Folder;
use process::{PATIENCE, Process, free_address};
use report::{Table, Times};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

const VERSION: &str = "2026-07-28";

fn headgate(data: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_headgate"));
    command.arg("--data").arg(data).args(arguments).stderr(Stdio::null());
    command
}

fn printed(mut command: Command) -> Result<String> {
    let output = command.output()?;
    ensure!(output.status.success(), "{command:?} failed");
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}

/// Real links, whose far ends are tasks of this process.
async fn link_idle_sites(
    folder: &Folder,
    relay: &Endpoint,
    count: usize,
) -> Result<Vec<watch::Receiver<bool>>> {
    let add = |number| hub::add(folder, format!("site-{number}.test").parse()?, Some(relay.clone()), None);
    let mut links = Vec::new();
    for ticket in (0..count).map(add).collect::<Result<Vec<_>>>()? {
        let (linked, mut link) = watch::channel(false);
        tokio::spawn(async move { site::hold(&ticket, &linked, |_, _| async {}).await });
        timeout(PATIENCE, link.wait_for(|linked| *linked)).await.context("a site did not link")??;
        links.push(link);
    }
    Ok(links)
}

struct Caller {
    client: reqwest::Client,
    key: String,
}

impl Caller {
    async fn time(&self, url: &str) -> Result<Duration> {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": VERSION,
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let params = json!({ "name": "get_local_time", "arguments": {}, "_meta": meta });
        let request = (self.client.post(format!("{url}/mcp")).bearer_auth(&self.key))
            .header("accept", "application/json, text/event-stream")
            .header("mcp-protocol-version", VERSION)
            .header("mcp-method", "tools/call")
            .header("mcp-name", "get_local_time")
            .json(&json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params }));
        let began = Instant::now();
        let body = request.send().await?.bytes().await?;
        let took = began.elapsed();
        let reply: Value = serde_json::from_slice(&body)?;
        ensure!(reply["result"]["structuredContent"]["call_state"] == "executed", "a wrong reply: {reply}");
        Ok(took)
    }
}

/// A real site, and a client that trusts its certificate.
fn start_site(
    data: &Path,
    relay: &Folder,
    at: &Endpoint,
    listen: SocketAddr,
) -> Result<(Process, Caller, String)> {
    printed(headgate(data, &["init"]))?;
    let key = printed(headgate(data, &["key", "create", "--user", "admin", "--name", "bench"]))?;
    let (folder, pem) = (Folder::new(data), data.join("public.pem"));
    let pinned = Certificate::generated(&folder, &pem, vec!["localhost".to_owned()])?.fingerprint.pin()?;
    let ticket = hub::add(relay, "localhost".parse()?, Some(at.clone()), None)?;
    let url = ticket.url();
    Enrolment { ticket, certificate: CertificateSource::Own { certificate: pem.clone(), key: pem } }
        .save(&folder)?;
    let daemon = Process::listening(&mut headgate(data, &["run", "--listen", &listen.to_string()]), listen)?;
    let client = reqwest::Client::builder().no_proxy().tls_backend_preconfigured(pinned).build()?;
    Ok((daemon, Caller { client, key }, url))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let is_short = std::env::args().any(|argument| argument == "--short");
    let (sites, idle, calls) = if is_short { (100, 2, 100) } else { (1000, 20, 2000) };
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum })?;
    let (machine, scratch) = (report::machine()?, tempfile::tempdir()?);
    let (folder, address, direct) =
        (Folder::new(scratch.path().join("relay")), free_address()?, free_address()?);
    let relay = Process::listening(
        &mut headgate(folder.path(), &["relay", "--listen", &address.to_string()]),
        address,
    )?;
    let endpoint = address.to_string().parse()?;
    let mut table = Table::new(&["Relay", "Figure"]);
    table.row(&["Memory with no site", &format!("{:.1} MiB", relay.memory_mib("VmRSS")?)]);

    let (_site, caller, relayed) = start_site(&scratch.path().join("site"), &folder, &endpoint, direct)?;
    let links = link_idle_sites(&folder, &endpoint, sites).await?;
    let (before, idle) = (relay.cpu_time()?, Duration::from_secs(idle));
    sleep(idle).await;
    let busy = 100.0 * (relay.cpu_time()? - before).div_duration_f64(idle);
    table.row(&[
        &format!("Peak memory with {sites} idle sites"),
        &format!("{:.1} MiB", relay.memory_mib("VmHWM")?),
    ]);
    table.row(&["CPU meanwhile", &format!("{busy:.1} %")]);

    // In turns, so that whatever else the machine does falls on both alike.
    let (direct, mut near, mut far) = (format!("http://{direct}"), Vec::new(), Vec::new());
    for _ in 0..calls {
        near.push(caller.time(&direct).await?);
        far.push(caller.time(&relayed).await?);
    }
    let added = far.iter().zip(&near).map(|(far, near)| far.saturating_sub(*near)).collect();
    for (what, times) in
        [("MCP call, direct and without TLS", near), ("Through the relay", far), ("Added", added)]
    {
        let times = Times::new(times)?;
        table.row(&[what, &format!("{} ms median, {} ms p99", times.percentile(50), times.percentile(99))]);
    }
    ensure!(links.iter().all(|link| link.has_changed().is_ok_and(|changed| !changed)), "a link was lost");
    println!("{machine}\n\n{table}");
    Ok(())
}
