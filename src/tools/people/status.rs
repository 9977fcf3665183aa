//! The whole site at a glance, and what it has done.

use headgate_control::ClockTrust;
use headgate_site::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::spec;
use crate::device::{LogEntry, OutputState, RainDelayState, read_log};
use crate::function::FunctionState;
use crate::measurement::SensorState;
use crate::system::{AlarmState, SequenceState, StopState, count_waiting};
use crate::{Caller, Class, Context, Failure, ReadTool, Spec, Tool, resolve};

const USUAL_ENTRIES: u32 = 50;
const MOST_ENTRIES: u32 = 10_000;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetStatus {}

#[derive(Debug, Serialize, Deserialize)]
pub struct Status {
    pub site: Name,
    pub local_time: String,
    pub clock: ClockTrust,
    pub stop: Option<StopState>,
    pub rain_delay: Option<RainDelayState>,
    pub alarms: Vec<AlarmState>,
    /// `None` if the database cannot be read.
    pub waiting_requests: Option<usize>,
    pub outputs: Vec<OutputState>,
    pub sensors: Vec<SensorState>,
    pub sequences: Vec<SequenceState>,
    pub functions: Vec<FunctionState>,
}

impl Tool for GetStatus {
    const SPEC: Spec = spec(
        "get_status",
        "Status",
        Class::Read,
        "Every output, reading, sequence and function, the stop and the alarms.",
    );
    type Output = Status;
}

impl ReadTool for GetStatus {
    async fn read(self, context: &Context, caller: &Caller) -> Result<Status, Failure> {
        let waiting_requests = count_waiting(context, caller).await;
        let (controller, now) = (context.engine.controller(), context.engine.now());
        let site = controller.site();
        Ok(Status {
            site: site.name.clone(),
            local_time: site.local_time(now.wall),
            clock: controller.clock_trust(),
            stop: StopState::of(&controller),
            rain_delay: RainDelayState::of(&controller, now),
            alarms: AlarmState::all(&controller).collect(),
            waiting_requests,
            outputs: OutputState::all(&controller, now).collect(),
            sensors: SensorState::all(&context.engine, site).collect(),
            sequences: SequenceState::all(&controller, now).map(|(sequence, _)| sequence).collect(),
            functions: FunctionState::all(&controller).map(|(function, _)| function).collect(),
        })
    }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct GetRunLog {
    /// An output's name or id. Without it, the whole site.
    pub device_id: Option<String>,
    /// 50 unless given; 10,000 at most.
    pub limit: Option<u32>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct RunLog {
    pub count: usize,
    /// Newest first.
    pub entries: Vec<LogEntry>,
    /// There are older entries.
    pub truncated: bool,
}

impl Tool for GetRunLog {
    const SPEC: Spec =
        spec("get_run_log", "Run log", Class::Read, "What ran, what did not, and why; newest first.")
            .working_offline();
    type Output = RunLog;
}

impl ReadTool for GetRunLog {
    async fn read(self, context: &Context, _: &Caller) -> Result<RunLog, Failure> {
        let limit = self.limit.unwrap_or(USUAL_ENTRIES);
        if !(1..=MOST_ENTRIES).contains(&limit) {
            return Err(Failure::invalid(format!("limit must be from 1 to {MOST_ENTRIES}.")));
        }
        let site = context.engine.site();
        let output = self.device_id.map(|typed| resolve::output(&site, &typed)).transpose()?;
        let mut entries = read_log(context, output.map(|output| output.id), limit + 1).await?;
        let truncated = entries.len() > limit as usize;
        entries.truncate(limit as usize);
        Ok(RunLog { count: entries.len(), entries, truncated })
    }
}
