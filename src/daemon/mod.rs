//! Starts the engine and the doors in the right order, and stops them again.

mod assistant;
mod audit;
mod crops;
pub mod demo;
mod demo_grounds;
mod demo_knowledge;
mod demo_records;
mod environment;
mod holder;
mod init;
mod notify;
mod publish;
pub mod relay;
mod reservations;
mod signals;
mod sources;
mod systemd;
#[cfg(test)]
mod tests;

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context as _, ensure};
use headgate_engine::{Engine, Unconfirmed};
use headgate_hal::{Hal, ReportSender, Reported};
use headgate_records::knowledge::Manual;
use headgate_serve::{Doors, Port};
use headgate_store::{Folder, FolderLock, Store};
use headgate_tools::{Context, Gate, Settings};
pub use holder::Holder;
pub use init::initialise;
use signals::Signals;
use systemd::Systemd;
use tokio::task::JoinSet;

pub static MANUAL: Manual = include!(concat!(env!("OUT_DIR"), "/manual.rs"));

const FLUSH_WITHIN: Duration = Duration::from_secs(5);

pub struct Daemon {
    gate: Gate,
    doors: Doors,
    signals: Signals,
    background: JoinSet<()>,
    /// Last, so that it is released only when the sockets are gone.
    _lock: FolderLock,
}

impl Daemon {
    /// Once the folder is locked, the outputs go safe whatever else fails.
    pub async fn start(
        folder: Folder,
        listen: SocketAddr,
        hal: impl FnOnce(ReportSender) -> Hal + Send + 'static,
    ) -> anyhow::Result<Self> {
        let lock = holder::lock_for_daemon(&folder)?;
        let signals = Signals::catch().context("cannot catch signals")?;
        // The errors of these wait until the engine has started.
        let (port, time_to_decide) = (Port::bind(listen), environment::time_to_decide());
        let protocol = environment::protocol();
        let settings = Settings {
            manual: &MANUAL,
            protocol: protocol.as_ref().cloned().unwrap_or_default(),
            listening_url: port.as_ref().map(|port| port.address().url()).unwrap_or_default(),
            time_to_decide: *time_to_decide.as_ref().unwrap_or(&Settings::DEFAULT_TIME_TO_DECIDE),
        };
        let gate = match Context::running(folder.clone(), settings, hal) {
            Ok(context) => Gate::new(context),
            Err(error) => {
                go_safe_without_database(&folder).await;
                return Err(error.into());
            }
        };
        if let Err(error) = folder.save_last_good(&gate.context().engine.site()) {
            tracing::warn!("`safe-off` may not know the current wiring: {error}");
        }
        match time_to_decide.and(protocol).and(port).and_then(|port| Doors::open(&gate, port)) {
            Ok(doors) => {
                let mut background = JoinSet::new();
                background.spawn(crops::steer(gate.clone()));
                background.spawn(crops::build_journals(gate.clone()));
                background.spawn(assistant::run(gate.clone()));
                background.spawn(notify::run(gate.clone()));
                background.spawn(publish::run(gate.clone()));
                background.spawn(headgate_assistant::public::SharedFiles::of(&folder).keep_swept());
                background.spawn(reservations::run(gate.clone()));
                background.spawn(sources::run(gate.clone()));
                Ok(Self { gate, doors, signals, background, _lock: lock }.announce())
            }
            Err(error) => {
                if let Err(also) = wind_down(gate.context()).await {
                    tracing::error!("{also:#}");
                }
                Err(error)
            }
        }
    }

    pub fn gate(&self) -> &Gate {
        &self.gate
    }

    /// Where it listens, with no slash at the end.
    pub fn url(&self) -> &str {
        &self.gate.context().settings.listening_url
    }

    /// Serves until SIGTERM, SIGINT or SIGHUP, and then shuts down.
    pub async fn run_until_signal(mut self) -> anyhow::Result<()> {
        // Not a link itself, since more people read a log than may administer.
        if !self.gate.context().access.has_any_password() {
            tracing::info!(
                "Nobody can sign in yet. `sudo headgate user password admin --link` prints a link for that."
            );
        }
        let systemd = Systemd::from_environment();
        systemd.ready();
        let _feeding = systemd.feed_watchdog(&self.gate.context().engine);
        let forgetting = tokio::spawn(audit::keep_within_days(self.gate.context().clone()));
        self.signals.next().await;
        forgetting.abort();
        systemd.stopping();
        self.shut_down().await
    }

    /// Pumps, valves, the disk, the doors. An error if an output may still be on, or data is unsaved.
    pub async fn shut_down(mut self) -> anyhow::Result<()> {
        let outcome = wind_down(self.gate.context()).await;
        self.background.shutdown().await;
        outcome
    }

    fn announce(self) -> Self {
        tracing::info!("Listening on {}", self.url());
        if let Some(fingerprint) = self.doors.fingerprint() {
            tracing::info!("The certificate's SHA-256 fingerprint is {fingerprint}");
        }
        self
    }
}

async fn go_safe_without_database(folder: &Folder) {
    // A folder that never had a site has no outputs.
    if !folder.last_good().exists() {
        return;
    }
    let safe_off = async { anyhow::Ok(Engine::safe_off(folder.load_last_good()?).await?) };
    match safe_off.await {
        Ok(unconfirmed) if unconfirmed.is_empty() => tracing::info!("Every output is in its safe state."),
        Ok(unconfirmed) => unconfirmed.iter().for_each(|output| tracing::error!("{output}.")),
        Err(error) => tracing::error!("The outputs could not be driven to their safe state: {error}"),
    }
}

async fn wind_down(context: &Context) -> anyhow::Result<()> {
    let closed = close_outputs(&context.engine).await;
    closed.and(flush(&context.store).await)
}

async fn close_outputs(engine: &Engine) -> anyhow::Result<()> {
    let receipt = engine.shut_down().await?;
    let (controller, now) = (engine.controller(), engine.now().mono);
    let has_been_on = |unconfirmed: &&Unconfirmed| {
        let output = controller.site().outputs.iter().find(|output| output.name == unconfirmed.name);
        let status = output.and_then(|output| controller.output_status(output.id, now));
        status.is_none_or(|status| status.on_may_have_arrived || status.reported == Reported::On)
    };
    let (in_doubt, idle): (Vec<_>, Vec<_>) = receipt.unconfirmed.iter().partition(has_been_on);
    idle.iter().for_each(|output| tracing::warn!("{output}."));
    let in_doubt: Vec<_> = in_doubt.iter().map(ToString::to_string).collect();
    ensure!(in_doubt.is_empty(), "check the equipment, which may still be running: {}", in_doubt.join("; "));
    Ok(())
}

async fn flush(store: &Store) -> anyhow::Result<()> {
    let flushed = tokio::time::timeout(FLUSH_WITHIN, store.flush()).await;
    if flushed.is_err() {
        // Dropping the last handle would wait for the disk again, with no limit.
        std::mem::forget(store.clone());
    }
    flushed.context("the disk does not answer")?.context("the latest readings were not saved")
}
