//! How buses and boards are doing, by what is already known. It sends nothing.

use headgate_access::Permission;
use headgate_site::Name;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Finding;
use super::boards::{self, Survey};
use crate::{Caller, Class, Context, Drawer, Failure, ReadTool, Spec, Tool};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetBusHealth {}

#[derive(Debug, Serialize, Deserialize)]
pub struct BusHealth {
    pub buses: Vec<Finding>,
    /// Those in use.
    pub boards: Vec<BoardHealth>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct BoardHealth {
    pub finding: Finding,
    pub profile: String,
    pub bus: Option<Name>,
    pub last_reply: Option<Timestamp>,
    pub missed_replies: u64,
    /// Commands and samples.
    pub failures: u64,
}

impl Tool for GetBusHealth {
    const SPEC: Spec = Spec::new(
        "get_bus_health",
        "Bus health",
        Drawer::Device,
        Class::Read,
        "Whether each bus and board answers, and what it has missed.",
    )
    .for_people_only()
    .needing(Permission::ViewSettings);
    type Output = BusHealth;
}

impl ReadTool for GetBusHealth {
    async fn read(self, context: &Context, _: &Caller) -> Result<BusHealth, Failure> {
        let (site, inspector) = (context.engine.site(), context.engine.inspector());
        let contacts = boards::live(&context.engine);
        let findings = Survey::new(&site, inspector, &contacts).findings(|_| true);
        let (buses, of_boards): (Vec<_>, Vec<_>) =
            findings.into_iter().partition(|finding| finding.check == "bus");
        let boards = of_boards.into_iter().filter_map(|finding| {
            let board = site.boards.iter().find(|board| board.name.as_str() == finding.subject)?;
            let health = inspector.health(&site.address(board)?).unwrap_or_default();
            Some(BoardHealth {
                finding,
                profile: board.profile.clone(),
                bus: board.bus.clone(),
                last_reply: health.last_reply.and_then(|at| at.try_into().ok()),
                missed_replies: health.missed_replies,
                failures: health.failed_commands + health.failed_samples,
            })
        });
        Ok(BusHealth { buses, boards: boards.collect() })
    }
}
