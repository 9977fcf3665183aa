//! The present state with its reasons as types, for a page to word in its own language.

use std::time::Duration;

use headgate_control::{Alarm, Cause, ClockTrust, Ending};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::spec;
use crate::device::{OutputState, RainDelayState};
use crate::function::FunctionState;
use crate::measurement::SensorState;
use crate::system::SequenceState;
use crate::{Caller, Class, Context, Failure, ReadTool, Spec, Tool};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetLiveState {}

#[derive(Debug, Serialize, Deserialize)]
pub struct LiveState {
    pub clock: ClockTrust,
    pub rain_delay: Option<RainDelayState>,
    /// Oldest first.
    pub alarms: Vec<Alarm>,
    pub outputs: Vec<LiveOutput>,
    pub sensors: Vec<SensorState>,
    pub sequences: Vec<SequenceState>,
    pub functions: Vec<FunctionState>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct LiveOutput {
    pub state: OutputState,
    pub causes: Vec<Cause>,
    /// Why automation could not have it now.
    pub blocked: Option<Ending>,
    pub waits_for_pump: bool,
    pub follows_valves: bool,
    pub takes_level: bool,
    pub default_run: Duration,
}

impl Tool for GetLiveState {
    const SPEC: Spec = spec(
        "get_live_state",
        "Live state",
        Class::Read,
        "Like get_status, with typed reasons and what each output can be told.",
    );
    type Output = LiveState;
}

impl ReadTool for GetLiveState {
    async fn read(self, context: &Context, _: &Caller) -> Result<LiveState, Failure> {
        let (controller, now) = (context.engine.controller(), context.engine.now());
        let site = controller.site();
        let outputs = site.outputs.iter().filter_map(|output| {
            let status = controller.output_status(output.id, now.mono)?;
            Some(LiveOutput {
                state: OutputState::of(&controller, output, now)?,
                causes: status.causes,
                blocked: status.blocked,
                waits_for_pump: status.waits_for_pump,
                follows_valves: site.follows_valves(output.id),
                takes_level: site.takes_level(output),
                default_run: output.default_run,
            })
        });
        Ok(LiveState {
            clock: controller.clock_trust(),
            rain_delay: RainDelayState::of(&controller, now),
            alarms: controller.alarms().to_vec(),
            outputs: outputs.collect(),
            sensors: SensorState::all(&context.engine, site).collect(),
            sequences: SequenceState::all(&controller, now).map(|(sequence, _)| sequence).collect(),
            functions: FunctionState::all(&controller).map(|(function, _)| function).collect(),
        })
    }
}
