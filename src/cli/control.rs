//! A person's direct control.

use std::time::Duration;

use anyhow::{Context as _, Result};
use headgate_engine::Engine;
use headgate_store::{Folder, FolderLock, StoreError};
use headgate_tools::device::{ModeName, OperateDevice, SetOutputMode, SetRainDelay, WantedState};
use headgate_tools::function::{ControlPass, PassCommand};
use headgate_tools::people::{AcknowledgeAlarms, Done, JogPump, Resume, Stop};

use super::session::{Holder, Session};
use super::{Exit, print};

/// How long `stop` and `safe-off` wait for the folder before they go to the devices: enough for a daemon to start.
const CLOSE_WITHIN: Duration = Duration::from_secs(2);
const SAVE_WITHIN: Duration = Duration::from_mins(15);

pub fn on(
    folder: &Folder,
    device_id: String,
    duration: Option<Duration>,
    jog: bool,
    value: Option<f64>,
) -> Result<()> {
    match duration.map(|duration| duration.as_secs_f64()) {
        Some(duration_seconds) if jog => {
            report(Session::open(folder)?.call(&JogPump { device_id, duration_seconds })?)
        }
        duration_seconds => {
            let state = if value.is_some() { WantedState::SetValue } else { WantedState::On };
            operate(folder, OperateDevice { device_id, state, duration_seconds, value, ..Default::default() })
        }
    }
}

pub fn off(folder: &Folder, device_id: String) -> Result<()> {
    operate(folder, OperateDevice { device_id, state: WantedState::Off, ..Default::default() })
}

pub fn mode(folder: &Folder, device_id: String, mode: ModeName, duration: Option<Duration>) -> Result<()> {
    let duration_minutes = duration.map(|duration| duration.as_secs_f64() / 60.0);
    report(Session::open(folder)?.call(&SetOutputMode { device_id, mode, duration_minutes })?)
}

pub fn pass(folder: &Folder, function_id: String, action: PassCommand) -> Result<()> {
    report(Session::open(folder)?.call(&ControlPass { function_id, action })?)
}

/// With neither an end nor a length, it lifts the delay.
pub fn rain_delay(folder: &Folder, length: Option<Duration>, until: Option<String>) -> Result<()> {
    let hours = Some(length.unwrap_or_default().as_secs_f64() / 3600.0);
    report(Session::open(folder)?.call(&SetRainDelay { hours, until })?)
}

fn operate(folder: &Folder, operation: OperateDevice) -> Result<()> {
    let operated = Session::open(folder)?.call(&operation)?;
    report(Done { message: operated.execution_result, outcome: operated.outcome })
}

pub fn report(done: Done) -> Result<()> {
    print::warnings(done.outcome.warning);
    print::line(done.message)
}

/// A daemon that has died may have left water running, so with none this closes the outputs itself.
pub fn stop(folder: &Folder, all: bool) -> Result<()> {
    let mut session = match holder_for_stop(folder)? {
        Holder::Daemon(client) => Session::Daemon(client),
        Holder::Us(lock) => match Session::with_engine(folder, lock) {
            Ok(session) => session,
            Err(error) if folder.last_good().exists() => {
                drive_safe(folder, None)?;
                return Err(error.context("everything is off, but the stop could not be saved"));
            }
            Err(error) => return Err(error),
        },
    };
    let stopped = session.call(&Stop { all });
    session.shut_down()?;
    report(stopped?)
}

/// The outputs do not wait for a command that is slow with the folder. Only saving the stop does.
fn holder_for_stop(folder: &Folder) -> Result<Holder> {
    match Holder::within(folder, CLOSE_WITHIN) {
        Err(error) if matches!(error.downcast_ref(), Some(StoreError::Locked(_))) => {
            print::warnings(drive_safe(folder, None).err().map(|error| format!("{error:#}")));
            print::note("Another command has the data folder. Waiting for it, to save the stop.");
            Holder::within(folder, SAVE_WITHIN).context("the stop could not be saved")
        }
        holder => holder,
    }
}

pub fn resume(folder: &Folder) -> Result<()> {
    report(Session::open(folder)?.call(&Resume {})?)
}

pub fn acknowledge(folder: &Folder, alarm: Option<String>) -> Result<()> {
    report(Session::open(folder)?.call(&AcknowledgeAlarms { alarm })?)
}

pub fn safe_off(folder: &Folder) -> Result<()> {
    // Whatever keeps this from the lock, the outputs still have to go off.
    let lock = match Holder::within(folder, CLOSE_WITHIN) {
        Ok(Holder::Daemon(client)) => {
            client.set_timeout(Duration::from_secs(30))?;
            match Session::Daemon(client).call(&Stop { all: true }) {
                Ok(done) => return report(done),
                Err(error) => print::warnings([format!("{error:#}; going to the devices directly")]),
            }
            None
        }
        Ok(Holder::Us(lock)) => Some(lock),
        Err(_) => None,
    };
    drive_safe(folder, lock)
}

/// `lock` is released before anything is printed.
fn drive_safe(folder: &Folder, lock: Option<FolderLock>) -> Result<()> {
    let site = folder.load_last_good()?;
    let count = site.outputs.len();
    let unconfirmed = super::runtime()?.block_on(Engine::safe_off(site))?;
    drop(lock);
    if unconfirmed.is_empty() {
        return print::line(format!("Every output is off ({count} confirmed)."));
    }
    let lines: Vec<_> = unconfirmed.iter().map(|output| format!("  {output}")).collect();
    Err(Exit::Unconfirmed(format!(
        "{} of {count} outputs did not confirm:\n{}",
        lines.len(),
        lines.join("\n")
    ))
    .into())
}
