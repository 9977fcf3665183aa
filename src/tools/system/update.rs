//! Whether a newer Headgate is on offer, by the system's package lists. Nothing is asked of the network.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::SystemTime;

use headgate_access::Module;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Caller, Class, Context, Drawer, Failure, ReadTool, Spec, Tool};

/// What apt's answer rests on. apt and dpkg replace a file by renaming, which its folder shows too.
const APT_STATE: [&str; 6] = [
    "/var/lib/dpkg/status",
    "/var/lib/apt/lists",
    "/etc/apt/sources.list",
    "/etc/apt/sources.list.d",
    "/etc/apt/preferences",
    "/etc/apt/preferences.d",
];

/// Held while apt runs: it takes tens of megabytes, which a Pi can spare only once.
static POLICY: tokio::sync::Mutex<Remembered> = tokio::sync::Mutex::const_new(Remembered::NOTHING);

/// An answer, and when each file that it rests on was last changed.
struct Remembered {
    answer: Option<String>,
    changed: Vec<Option<SystemTime>>,
}

impl Remembered {
    const NOTHING: Self = Self { answer: None, changed: Vec::new() };

    fn or_ask(&mut self, files: &[impl AsRef<Path>], ask: impl FnOnce() -> Option<String>) -> Option<&str> {
        let changed: Vec<_> =
            files.iter().map(|file| file.as_ref().metadata().ok()?.modified().ok()).collect();
        if self.answer.is_none() || self.changed != changed {
            *self = Self { answer: ask(), changed };
        }
        self.answer.as_deref()
    }
}

/// It takes about a second.
fn ask_apt() -> Option<String> {
    let mut apt = Command::new("timeout");
    apt.args(["20", "apt-cache", "policy", "headgate"]).env("LC_ALL", "C").stdin(Stdio::null());
    let output = apt.output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}

#[derive(Deserialize, JsonSchema)]
pub struct GetSystemUpdateStatus {}

#[derive(Debug, Serialize)]
pub struct UpdateStatus {
    running_version: &'static str,
    installed_package: Option<String>,
    offered_package: Option<String>,
    /// `None` if it is not known.
    update_available: Option<bool>,
    message: &'static str,
}

impl Tool for GetSystemUpdateStatus {
    const SPEC: Spec = Spec::new(
        "get_system_update_status",
        "Version and updates",
        Drawer::System,
        Class::Read,
        "The running version, and whether the system's package lists offer a newer one. null means unknown.",
    )
    .in_module(Module::Admin)
    .working_offline();
    type Output = UpdateStatus;
}

impl ReadTool for GetSystemUpdateStatus {
    async fn read(self, context: &Context, _: &Caller) -> Result<UpdateStatus, Failure> {
        let mut policy = POLICY.lock().await;
        context.off_thread(move |_| Ok(UpdateStatus::of(policy.or_ask(&APT_STATE, ask_apt)))).await
    }
}

impl UpdateStatus {
    /// From what `apt-cache policy` printed, if it ran.
    fn of(policy: Option<&str>) -> Self {
        let lines = || policy.unwrap_or_default().lines().map(str::trim);
        let field = |name: &str| {
            let value = lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
            value.filter(|value| *value != "(none)").map(str::to_owned)
        };
        // A package that was installed from a file is its own candidate, which says nothing of newer ones.
        let has_repository = lines().any(|line| line.ends_with(" Packages"));
        let (installed, offered) = (field("Installed:"), field("Candidate:").filter(|_| has_repository));
        let (update_available, message) = match (&installed, &offered) {
            _ if policy.is_none() => (None, "Not known: this system's package lists cannot be read."),
            (None, _) => (None, "Not known: Headgate was not installed as a package."),
            (_, None) => (None, "Not known: no repository in the package lists carries Headgate."),
            _ if installed == offered => (Some(false), "There was nothing newer at the last `apt update`."),
            _ => (Some(true), "An administrator can install it with `sudo apt install headgate`."),
        };
        Self {
            running_version: env!("CARGO_PKG_VERSION"),
            installed_package: installed,
            offered_package: offered,
            update_available,
            message,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn apt_is_asked_again_only_after_a_failure_or_a_change() {
        let folder = tempfile::tempdir().unwrap();
        let (files, mut remembered) = ([folder.path().join("status")], Remembered::NOTHING);
        let mut answer =
            |fresh: Option<&str>| remembered.or_ask(&files, || fresh.map(Into::into)).map(String::from);
        assert_eq!(answer(None), None);
        assert_eq!([answer(Some("a")).unwrap(), answer(Some("b")).unwrap()], ["a", "a"]);
        let status = std::fs::File::create(&files[0]).unwrap();
        assert_eq!([answer(Some("c")).unwrap(), answer(Some("d")).unwrap()], ["c", "c"]);
        status.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        assert_eq!(answer(Some("e")).unwrap(), "e");
    }

    #[test]
    fn only_a_repository_can_say_whether_there_is_an_update() {
        let verdict = |installed: &str, candidate: &str, source: &str| {
            let policy = format!(
                "headgate:\n  Installed: {installed}\n  Candidate: {candidate}\n  Version table:\n     {candidate} 500\n        500 {source}\n"
            );
            UpdateStatus::of(Some(&policy)).update_available
        };
        let repository = "https://apt.example stable/main arm64 Packages";
        assert_eq!(verdict("0.1.0", "0.2.0", repository), Some(true));
        assert_eq!(verdict("0.1.0", "0.1.0", repository), Some(false));
        assert_eq!(verdict("0.1.0", "0.1.0", "/var/lib/dpkg/status"), None);
        assert_eq!(verdict("(none)", "0.2.0", repository), None);
        assert_eq!(UpdateStatus::of(None).update_available, None);
    }
}
