//! Reading outputs.

use headgate_control::Refusal;
use headgate_hal::Reported;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{OutputState, RecentRun, recent_runs};
use crate::several::{Answers, Targets};
use crate::system::StopState;
use crate::{Caller, Class, Context, Drawer, Failure, ReadTool, Spec, Tool, resolve};

#[derive(Deserialize, JsonSchema)]
pub struct GetOutputState {
    /// Name or id.
    pub device_id: Option<String>,
    /// Up to 10.
    #[serde(default)]
    pub device_ids: Vec<String>,
    /// Always 0.
    pub channel: Option<u32>,
}

#[derive(Debug, Serialize)]
pub struct OutputReport {
    #[serde(flatten)]
    pub state: OutputState,
    pub channels: Channels,
    /// The stop that covers it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop: Option<StopState>,
    /// Only when one output is asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recent_runs: Option<Vec<RecentRun>>,
}

#[derive(Debug, Serialize)]
pub struct Channels {
    #[serde(rename = "0")]
    pub only: Channel,
}

/// What the device itself says, never what it was told.
#[derive(Debug, Serialize)]
pub struct Channel {
    /// `None` when unknown.
    pub state: Option<Reported>,
    pub seconds_on: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<String>,
}

impl Channel {
    fn of(output: &OutputState) -> Self {
        let state = Some(output.reported);
        match output.reported {
            Reported::On => {
                Self { state, seconds_on: output.seconds_on, started_at: output.started_at.clone() }
            }
            Reported::Off => Self { state, seconds_on: Some(0), started_at: None },
            Reported::Unknown => Self { state: None, seconds_on: None, started_at: None },
        }
    }
}

impl Tool for GetOutputState {
    const SPEC: Spec = Spec::new(
        "get_output_state",
        "Output state",
        Drawer::Device,
        Class::Read,
        "Whether a valve, pump or other output is on, why and until when, its level or position, what blocks it, and its last runs. `state` is what the \
         device reports; null means unknown, not off.",
    );
    type Output = Answers<OutputReport>;
}

impl ReadTool for GetOutputState {
    async fn read(self, context: &Context, _: &Caller) -> Result<Self::Output, Failure> {
        if self.channel.is_some_and(|channel| channel != 0) {
            return Err(Failure::invalid("Each output is one channel, 0. Leave channel out."));
        }
        let targets = Targets::new("device_id", self.device_id, self.device_ids)?;
        let with_runs = targets.count() == 1;
        targets.answer(|typed| report(context, typed, with_runs)).await
    }
}

async fn report(context: &Context, typed: String, with_runs: bool) -> Result<OutputReport, Failure> {
    let controller = context.engine.controller();
    let output = resolve::output(controller.site(), &typed)?;
    let state = OutputState::of(&controller, output, context.engine.now()).ok_or(Refusal::Gone)?;
    Ok(OutputReport {
        channels: Channels { only: Channel::of(&state) },
        stop: StopState::of(&controller).filter(|_| state.stopped),
        recent_runs: if with_runs { recent_runs(context, output.id).await } else { None },
        state,
    })
}
