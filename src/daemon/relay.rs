//! A relay as a service.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use headgate_relay::hub::Relay;
use headgate_store::Folder;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::signals::Signals;
use super::systemd::Systemd;

/// Serves until SIGTERM, SIGINT or SIGHUP.
pub async fn run(folder: &Folder, listen: SocketAddr, away_after: Duration) -> Result<()> {
    let mut signals = Signals::catch().context("cannot catch signals")?;
    // The usual 1,024 files would not hold a thousand sites.
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum })
        .context("cannot raise the limit on files")?;
    let relay = Relay::open(folder, listen, away_after)?;
    tracing::info!("The relay is listening on {}", relay.address()?);
    let systemd = Systemd::from_environment();
    systemd.ready();
    tokio::select! {
        () = relay.run() => {}
        () = signals.next() => systemd.stopping(),
    }
    Ok(())
}
