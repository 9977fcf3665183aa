//! `headgate doctor`. It moves nothing.

use std::pin::Pin;
use std::time::Duration;

use headgate_access::Permission;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Finding, boards, machine, nodes, relay, standing, teams};
use crate::{Caller, Class, Context, Drawer, Failure, ReadTool, Spec, Tool};

type Check = fn(Context) -> Pin<Box<dyn Future<Output = Vec<Finding>> + Send>>;

const FOLDER: &str = "database";

/// To add a check, add a row. They run side by side, and are reported in this order.
const CHECKS: &[(&str, Check)] = &[
    ("devices", |context| Box::pin(boards::examine(context))),
    ("timers", |context| Box::pin(blocking(context, standing::timers))),
    ("permissions", |context| Box::pin(blocking(context, nodes::check))),
    ("gpio", |context| Box::pin(blocking(context, machine::gpio))),
    ("clock", |context| Box::pin(blocking(context, machine::clock))),
    (FOLDER, |context| Box::pin(blocking(context, |context| machine::check_folder(&context.folder)))),
    ("storage", |context| Box::pin(blocking(context, machine::storage))),
    ("sandbox", |_| Box::pin(crate::connections::sandbox::examine())),
    ("notifications", |context| Box::pin(blocking(context, standing::notifications))),
    ("relay", |context| Box::pin(relay::examine(context))),
    ("teams", |context| Box::pin(teams::examine(context))),
    ("alarms", |context| Box::pin(blocking(context, standing::alarms))),
];

/// Less than the command line waits for an answer.
const LONGEST_CHECK: Duration = Duration::from_secs(100);

async fn blocking(context: Context, check: fn(&Context) -> Vec<Finding>) -> Vec<Finding> {
    let findings = context.off_thread(move |context| Ok(check(context))).await;
    findings.unwrap_or_else(|failure| vec![About("doctor", "a check").problem(failure, "Run it again.")])
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct CheckSite {
    /// Leaves out free space and the database's pages, which take as long as the database is large.
    #[serde(default)]
    pub skip_database: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Checkup {
    pub daemon_running: bool,
    pub findings: Vec<Finding>,
}

impl Tool for CheckSite {
    const SPEC: Spec = Spec::new(
        "check_site",
        "Check the site",
        Drawer::System,
        Class::Read,
        "Asks every device, and checks the machine. Moves nothing.",
    )
    .for_people_only()
    .needing(Permission::EditSettings)
    .working_offline();
    type Output = Checkup;
}

impl ReadTool for CheckSite {
    async fn read(self, context: &Context, _: &Caller) -> Result<Checkup, Failure> {
        let mut running = Vec::new();
        for (name, check) in CHECKS.iter().filter(|(name, _)| !self.skip_database || *name != FOLDER) {
            running.push((*name, tokio::spawn(tokio::time::timeout(LONGEST_CHECK, check(context.clone())))));
        }
        let mut findings = Vec::new();
        for (name, check) in running {
            match check.await {
                Ok(Ok(found)) => findings.extend(found),
                _ => findings.push(About("doctor", name).problem(
                    "the check did not finish",
                    "Run it again, and look for a failing disk or bus in `journalctl -u headgate`.",
                )),
            }
        }
        Ok(Checkup { daemon_running: context.engine.is_running(), findings })
    }
}
