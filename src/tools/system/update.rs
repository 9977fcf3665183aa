//! Whether a newer Headgate is on offer, by the system's package lists. Nothing is asked of the network.

use std::process::{Command, Stdio};

use headgate_access::Module;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Caller, Class, Context, Drawer, Failure, ReadTool, Spec, Tool};

/// apt takes tens of megabytes, which a Pi can spare only once.
static ASKING: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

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
        let turn = ASKING.lock().await;
        let ask = move |_: &Context| {
            let _turn = turn;
            let mut apt = Command::new("timeout");
            apt.args(["20", "apt-cache", "policy", "headgate"]).env("LC_ALL", "C").stdin(Stdio::null());
            let answer = apt.output().ok().filter(|output| output.status.success());
            Ok(UpdateStatus::of(
                answer.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).as_deref(),
            ))
        };
        context.off_thread(ask).await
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
