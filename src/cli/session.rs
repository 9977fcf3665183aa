//! A person's way to the gate: the daemon's socket or, with no daemon, a gate in this process.

use anyhow::{Context as _, Result, anyhow};
use headgate_access::Identity;
use headgate_hal::Hal;
use headgate_serve::admin::Client;
use headgate_store::audit::Door;
use headgate_store::{Folder, FolderLock};
use headgate_tools::{Caller, Context, Gate, Object, Settings, Tool};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::runtime::Runtime;

use super::{Exit, print};
pub use crate::daemon::Holder;

pub enum Session {
    Daemon(Client),
    /// No daemon runs. The folder is held for each call alone, so that a command that waits for its reader or
    /// for an answer keeps neither `stop` from working nor the daemon from starting.
    Alone(Folder),
    Local {
        gate: Gate,
        runtime: Runtime,
        _lock: FolderLock,
    },
}

impl Session {
    pub fn open(folder: &Folder) -> Result<Self> {
        Ok(match Holder::of(folder)? {
            Holder::Daemon(client) => Self::Daemon(client),
            Holder::Us(_) => Self::Alone(folder.clone()),
        })
    }

    /// Opens the folder once for all of `calls`, which must wait for nothing else.
    pub fn holding<R>(&mut self, calls: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        if let Self::Alone(folder) = self {
            match Holder::of(folder)? {
                Holder::Daemon(client) => *self = Self::Daemon(client),
                Holder::Us(lock) => {
                    return calls(&mut Self::local(
                        Context::offline(folder.clone(), local_settings())?,
                        lock,
                    )?);
                }
            }
        }
        calls(self)
    }

    /// With an engine of its own, which closes everything. End it with [`Self::shut_down`].
    pub fn with_engine(folder: &Folder, lock: FolderLock) -> Result<Self> {
        Self::local(Context::running(folder.clone(), local_settings(), Hal::new)?, lock)
    }

    fn local(context: Context, _lock: FolderLock) -> Result<Self> {
        Ok(Self::Local { gate: Gate::new(context), runtime: super::runtime()?, _lock })
    }

    /// For a call that waits for a model, which may take longer than the usual limit.
    pub fn patient(folder: &Folder) -> Result<Self> {
        let session = Self::open(folder)?;
        if let Self::Daemon(client) = &session {
            client.set_timeout(std::time::Duration::from_mins(15))?;
        }
        Ok(session)
    }

    pub fn shut_down(self) -> Result<()> {
        if let Self::Local { gate, runtime, .. } = &self {
            runtime.block_on(gate.context().engine.shut_down())?;
        }
        Ok(())
    }

    /// The reply as it is, whatever its state.
    pub fn call_raw(&mut self, tool: &str, arguments: Object) -> Result<Object> {
        match self {
            Self::Daemon(client) => client.call(tool, arguments).map_err(|error| {
                Exit::Unconfirmed(format!("the daemon gave no answer ({error}), so the outcome is not known"))
                    .into()
            }),
            Self::Alone(_) => self.holding(|session| session.call_raw(tool, arguments)),
            Self::Local { gate, runtime, .. } => {
                let caller = Caller { identity: Identity::admin(), door: Door::Cli };
                Ok(runtime.block_on(gate.call(caller, tool, arguments)).body)
            }
        }
    }

    pub fn call<T: Tool<Output: DeserializeOwned> + Serialize>(&mut self, tool: &T) -> Result<T::Output> {
        self.call_with(tool, Object::new())
    }

    /// A dry run.
    pub fn preview<T: Tool + Serialize>(&mut self, tool: &T) -> Result<headgate_tools::Preview> {
        #[derive(serde::Deserialize)]
        struct DryRun {
            preview: headgate_tools::Preview,
        }

        let flag = Object::from_iter([("dry_run".to_owned(), true.into())]);
        Ok(self.call_with::<T, DryRun>(tool, flag)?.preview)
    }

    /// `R` may be another type than the tool's own, as for a dry run.
    pub fn call_with<T: Tool + Serialize, R: DeserializeOwned>(
        &mut self,
        tool: &T,
        mut extra: Object,
    ) -> Result<R> {
        extra.extend(serde_json::from_value::<Object>(serde_json::to_value(tool)?)?);
        let reply = self.call_raw(T::SPEC.name, extra)?;
        succeeded(&reply)?;
        serde_json::from_value(reply.into())
            .context("the daemon's answer is not understood; is it another version?")
    }
}

pub fn succeeded(reply: &Object) -> Result<()> {
    let text = |key| reply.get(key).and_then(Value::as_str);
    print::warnings(text("audit_warning"));
    let message = || text("message").unwrap_or("the call failed").to_owned();
    match text("call_state") {
        _ if text("performed") == Some("unknown") => Err(Exit::Unconfirmed(message()).into()),
        Some("executed") => Ok(()),
        Some("already_executed") if !reply.contains_key("performed") => Ok(()),
        _ => Err(anyhow!(message())),
    }
}

/// With no daemon there is no address, and no request is made.
fn local_settings() -> Settings {
    Settings {
        manual: &crate::daemon::MANUAL,
        listening_url: String::new(),
        time_to_decide: Settings::DEFAULT_TIME_TO_DECIDE,
        protocol: Default::default(),
    }
}
