//! Everything about one device.

use std::collections::HashSet;

use headgate_control::{Controller, Refusal};
use headgate_hal::{Link, Polarity};
use headgate_site::duration::format;
use headgate_site::{Input, Name, Output, Reference, SequenceId, Site};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{OutputState, RecentRun, recent_runs};
use crate::function::FunctionState;
use crate::measurement::SensorState;
use crate::page::Excerpt;
use crate::thing::Thing;
use crate::{Caller, Class, Context, Drawer, Failure, ReadTool, Spec, Tool};

const MOST_RELATED: usize = 50;

#[derive(Deserialize, JsonSchema)]
pub struct GetDeviceDetail {
    /// Name or id.
    pub device_id: String,
}

#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum DeviceDetail {
    Output(Box<OutputDetail>),
    Input(Box<InputDetail>),
}

#[derive(Debug, Serialize)]
pub struct OutputDetail {
    #[serde(flatten)]
    pub state: OutputState,
    pub settings: OutputSettings,
    pub wiring: Option<Wired>,
    /// The pump that follows this valve.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pump: Option<Name>,
    /// The valves that this pump follows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub valves: Option<Excerpt<Name>>,
    /// For a pump, also those that use its valves.
    pub sequences: Excerpt<SequenceUse>,
    /// Likewise, the other functions that switch or watch it.
    pub functions: Excerpt<FunctionState>,
    pub recent_runs: Option<Vec<RecentRun>>,
}

#[derive(Debug, Serialize)]
pub struct InputDetail {
    #[serde(flatten)]
    pub state: SensorState,
    pub settings: InputSettings,
    pub wiring: Option<Wired>,
    /// Those that read it.
    pub functions: Excerpt<FunctionState>,
}

/// Durations as the site file writes them.
#[derive(Debug, Serialize)]
pub struct OutputSettings {
    pub max_on: String,
    pub default_run: String,
    #[serde(flatten)]
    pub pump: Option<PumpSettings>,
    #[serde(flatten)]
    pub motor: Option<MotorSettings>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub takes_level: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub sheltered: bool,
}

#[derive(Debug, Serialize)]
pub struct MotorSettings {
    pub close_channel: u16,
    pub travel: String,
    pub reverse_pause: String,
    pub safe_position: Option<u8>,
}

#[derive(Debug, Serialize)]
pub struct PumpSettings {
    pub lead: String,
    pub lag: String,
    pub rest: String,
}

#[derive(Debug, Serialize)]
pub struct InputSettings {
    pub every: String,
    pub stale_after: String,
}

#[derive(Debug, Serialize)]
pub struct SequenceUse {
    pub function_id: SequenceId,
    pub name: Name,
    pub active: bool,
}

/// It has no field that could hold a login.
#[derive(Debug, Serialize)]
pub struct Wired {
    pub board: Name,
    pub profile: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bus: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub connection: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chip: Option<String>,
    #[serde(flatten)]
    pub relay: Option<WiredRelay>,
}

#[derive(Debug, Serialize)]
pub struct WiredRelay {
    pub board_channel: u16,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub polarity: Option<Polarity>,
    /// Whether the device switches off by itself if the controller is lost.
    pub has_timer: bool,
    /// Set where the reported state is only the last command that was sent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub no_read_back: bool,
}

impl Wired {
    fn of(site: &Site, board: &Name, relay: Option<WiredRelay>) -> Option<Self> {
        let board = site.board(board)?;
        let connection = board.bus.as_ref().and_then(|bus| site.bus(bus)).map(|bus| match &bus.link {
            Link::ModbusTcp { address } => format!("Modbus TCP at {address}"),
            Link::ModbusRtu { port, baud, .. } => format!("Modbus RTU on {}, {baud} baud", port.display()),
            Link::ModbusRtuOverTcp { address, .. } => format!("Modbus RTU over TCP at {address}"),
            Link::Mqtt { host, port, .. } => format!("MQTT at {host}, port {port}"),
        });
        Some(Self {
            board: board.name.clone(),
            profile: board.profile.clone(),
            bus: board.bus.clone(),
            connection,
            unit: board.unit,
            topic: board.topic.clone(),
            chip: board.chip.clone(),
            relay,
        })
    }
}

impl Tool for GetDeviceDetail {
    const SPEC: Spec = Spec::new(
        "get_device_detail",
        "Device detail",
        Drawer::Device,
        Class::Read,
        "One device's state, settings, wiring and functions; for an output also its pump or valves, sequences and last runs.",
    );
    type Output = DeviceDetail;
}

impl ReadTool for GetDeviceDetail {
    async fn read(self, context: &Context, _: &Caller) -> Result<DeviceDetail, Failure> {
        let controller = context.engine.controller();
        let site = controller.site();
        let device = Thing::find(site, "device", &self.device_id, Thing::devices(site))?;
        Ok(match device {
            Thing::Output(output) => {
                DeviceDetail::Output(output_detail(context, &controller, output).await?.into())
            }
            Thing::Input(input) => DeviceDetail::Input(input_detail(context, &controller, input).into()),
            Thing::Place(_) | Thing::Sequence(_) | Thing::Function(_) => return Err(Refusal::Gone.into()),
        })
    }
}

async fn output_detail(
    context: &Context,
    controller: &Controller,
    output: &Output,
) -> Result<OutputDetail, Failure> {
    let site = controller.site();
    let state = OutputState::of(controller, output, context.engine.now()).ok_or(Refusal::Gone)?;
    let moved_by: HashSet<_> = site.valves_of(output.id).chain([output]).map(|output| output.id).collect();
    let sequences = site
        .sequences
        .iter()
        .filter(|sequence| sequence.steps.iter().any(|step| moved_by.contains(&step.output)))
        .map(|sequence| SequenceUse {
            function_id: sequence.id,
            name: sequence.name.clone(),
            active: sequence.active,
        });
    let sequences = Excerpt::of(sequences, MOST_RELATED);
    let has_timer = site.profile(&output.board).is_some_and(|profile| profile.has_timer);
    let no_read_back = site.profile(&output.board).is_some_and(|profile| !profile.reads_back());
    let relay =
        WiredRelay { no_read_back, board_channel: output.channel, polarity: output.polarity, has_timer };
    let recent_runs = recent_runs(context, output.id).await;
    Ok(OutputDetail {
        state,
        settings: OutputSettings {
            max_on: output.max_on.limit().map_or_else(|| "continuous".to_owned(), format),
            default_run: format(output.default_run),
            motor: output.motor.map(|motor| MotorSettings {
                close_channel: motor.close_channel,
                travel: format(motor.travel),
                reverse_pause: format(motor.reverse_pause),
                safe_position: motor.safe_position.map(u8::from),
            }),
            takes_level: site.takes_level(output),
            sheltered: output.sheltered,
            pump: output.pump.map(|pump| PumpSettings {
                lead: format(pump.lead),
                lag: format(pump.lag),
                rest: format(pump.rest),
            }),
        },
        wiring: Wired::of(site, &output.board, Some(relay)),
        pump: output.supply.and_then(|pump| site.output(pump)).map(|pump| pump.name.clone()),
        valves: output
            .pump
            .map(|_| Excerpt::of(site.valves_of(output.id).map(|valve| valve.name.clone()), MOST_RELATED)),
        sequences,
        functions: functions_using(
            controller,
            |used| matches!(used, Reference::Output(id) if moved_by.contains(id)),
        ),
        recent_runs,
    })
}

fn functions_using(controller: &Controller, is_it: impl Fn(&Reference) -> bool) -> Excerpt<FunctionState> {
    let site = controller.site();
    let using = site.functions.iter().filter(|function| site.used_by(function).iter().any(&is_it));
    Excerpt::of(using.filter_map(|function| Some(FunctionState::of(controller, function)?.0)), MOST_RELATED)
}

fn input_detail(context: &Context, controller: &Controller, input: &Input) -> InputDetail {
    let site = controller.site();
    InputDetail {
        state: SensorState::new(site, input, &context.engine.readings(site, input)),
        settings: InputSettings { every: format(input.every), stale_after: format(input.max_age()) },
        wiring: Wired::of(site, &input.board, None),
        functions: functions_using(
            controller,
            |used| matches!(used, Reference::Sensor(of) if of.input == input.id),
        ),
    }
}
