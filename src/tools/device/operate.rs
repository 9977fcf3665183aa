//! Switching one output.

use std::time::Duration;

use headgate_access::Module;
use headgate_control::{Commanded, Event, OFF_HOLD, Order, Refusal};
use headgate_site::duration::{self, format};
use headgate_site::{Name, OutputId, OutputKind, Percent};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::order::{Ordered, carry_out};
use crate::{
    Change, Class, Context, Drawer, Failure, Preview, Spec, Target, Tool, WriteTool, preview, resolve,
};

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct OperateDevice {
    /// An output, or a place with one valve.
    pub device_id: String,
    pub state: WantedState,
    pub duration_minutes: Option<f64>,
    pub duration_seconds: Option<f64>,
    /// Minutes.
    #[schemars(skip)]
    pub duration: Option<f64>,
    /// For set_value: 0 to 100.
    pub value: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
pub struct SetOutputState {
    pub device_id: String,
    pub state: WantedState,
    /// Seconds; 0 is the default run.
    pub duration: Option<f64>,
    /// For set_value: 0 to 100.
    pub value: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WantedState {
    #[serde(alias = "open", alias = "ON", alias = "On")]
    On,
    #[default]
    #[serde(alias = "OFF", alias = "Off")]
    Off,
    SetValue,
    // Off, except that it runs a vent shut where "off" only halts it.
    #[schemars(skip)]
    Close,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    On { output: OutputId, level: Percent, duration: Duration, is_default: bool },
    Off { output: OutputId },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Operated {
    pub device_id: OutputId,
    pub name: String,
    pub state: Commanded,
    /// In seconds; zero for "off".
    pub resolved_duration: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ends_at: Option<String>,
    pub execution_result: String,
    #[serde(flatten)]
    pub outcome: Ordered,
}

impl Tool for OperateDevice {
    const SPEC: Spec = Spec::new(
        "operate_device",
        "Switch an output",
        Drawer::Device,
        Class::Physical,
        "Switch one output on for a set time, or off. A person must approve, off too. With no duration the output's \
         default run applies; nothing stays on for ever. To water, name the valve: its pump follows by itself. \
         set_value gives a dimmer its level or a vent its opening; off only halts a vent.",
    )
    .hiding(&["duration"]);
    type Output = Operated;
}

impl WriteTool for OperateDevice {
    type Change = Operation;

    fn propose(self, context: &Context) -> Result<Operation, Failure> {
        let site = context.engine.site();
        let output = resolve::output_or_valve_of_place(&site, &self.device_id)?;
        let level = match (self.state, output.motor) {
            (WantedState::Close, Some(_)) => Percent::ZERO,
            (WantedState::Off | WantedState::Close, _) => return Ok(Operation::Off { output: output.id }),
            (WantedState::On, _) => Percent::FULL,
            (WantedState::SetValue, None) if !site.takes_level(output) => {
                return Err(Refusal::NoLevels(output.name.clone()).into());
            }
            (WantedState::SetValue, _) => {
                let value =
                    self.value.ok_or_else(|| Failure::invalid("set_value needs a value, 0 to 100."))?;
                Percent::try_from(value).map_err(Failure::invalid)?
            }
        };
        // `value` can mean seconds, but where it could also mean a level nobody should have to guess.
        let has_range = output.motor.is_some() || site.takes_level(output);
        if has_range && self.state != WantedState::SetValue && self.value.is_some_and(|value| value != 0.0) {
            return Err(Failure::invalid(
                "For a level or position, use state set_value. For a time, use duration_seconds.",
            ));
        } else if level == Percent::ZERO && output.motor.is_none() {
            return Ok(Operation::Off { output: output.id });
        }
        let given = self.given_duration()?;
        let duration = given.unwrap_or(output.default_run);
        Ok(Operation::On { output: output.id, level, duration, is_default: given.is_none() })
    }
}

impl Tool for SetOutputState {
    const SPEC: Spec = Spec::new(
        "set_output_state",
        "Switch an output, in seconds",
        Drawer::Device,
        Class::Physical,
        "operate_device with its duration in seconds. A person must approve.",
    )
    .in_module(Module::Devices);
    type Output = Operated;
}

impl WriteTool for SetOutputState {
    type Change = Operation;

    fn propose(self, context: &Context) -> Result<Operation, Failure> {
        let Self { device_id, state, duration, value } = self;
        let duration_seconds = duration.filter(|seconds| *seconds != 0.0);
        OperateDevice { device_id, state, duration_seconds, value, ..Default::default() }.propose(context)
    }
}

impl OperateDevice {
    /// Clients fill unused numbers with zero, so a zero beside a real duration is no contradiction.
    fn given_duration(&self) -> Result<Option<Duration>, Failure> {
        let given = [
            (self.duration_seconds, 1.0),
            (self.duration_minutes, 60.0),
            (self.duration, 60.0),
            (self.value.filter(|_| self.state == WantedState::On), 1.0),
        ];
        let seconds = given.into_iter().filter_map(|(amount, unit)| Some(amount? * unit));
        let mut durations =
            seconds.map(duration::from_seconds).collect::<Result<Vec<_>, _>>().map_err(Failure::invalid)?;
        let any_given = !durations.is_empty();
        durations.retain(|duration| !duration.is_zero());
        durations.dedup();
        match durations[..] {
            [] if any_given => Err(Failure::invalid(
                "A duration of zero is no run. Give a real one, or none for the default.",
            )),
            [] => Ok(None),
            [duration] => Ok(Some(duration)),
            _ => Err(Failure::invalid(
                "The durations disagree. Give duration_minutes or duration_seconds, not both.",
            )),
        }
    }
}

fn at(level: Percent) -> String {
    if level == Percent::FULL { String::new() } else { format!(" at {level}") }
}

impl Operation {
    fn output(&self) -> OutputId {
        let (Self::On { output, .. } | Self::Off { output }) = self;
        *output
    }

    fn order(&self, by: &Name) -> Order {
        match *self {
            Self::On { output, level, duration, .. } => {
                Order::Set { output, level, duration, by: by.clone() }
            }
            Self::Off { output } => Order::Off { output, by: by.clone() },
        }
    }
}

impl Change for Operation {
    type Output = Operated;

    fn preview(&self, context: &Context) -> Result<Preview, Failure> {
        let site = context.engine.site();
        let output = site.output(self.output()).ok_or(Refusal::Gone)?;
        let (name, is_valve) = (preview::placed(&site, output), output.kind == OutputKind::Valve);
        let (summary, length) = match *self {
            Self::On { level, duration, is_default, .. } => {
                let time =
                    format!("for {}{}", format(duration), if is_default { ", its default run" } else { "" });
                let summary = match output.motor.map(|motor| motor.safe_position) {
                    Some(Some(safe)) => format!("Move {name} to {level} open {time}, then to {safe}."),
                    Some(None) => format!("Move {name} to {level} open {time}. It then stays where it is."),
                    None => {
                        format!("{} {name}{} {time}.", if is_valve { "Open" } else { "Switch on" }, at(level))
                    }
                };
                (summary, duration)
            }
            Self::Off { .. } if output.motor.is_some() => {
                (format!("Halt {name} where it is."), Duration::ZERO)
            }
            Self::Off { .. } => {
                (format!("{} {name}.", if is_valve { "Close" } else { "Switch off" }), Duration::ZERO)
            }
        };
        preview::of_order(context, summary, self.order(&preview::approver()), &[output.id], length)
    }

    async fn apply(self, context: &Context, by: &Name) -> Result<Operated, Failure> {
        let outcome = carry_out(context, self.order(by)).await?;
        let (controller, now) = (context.engine.controller(), context.engine.now());
        let (site, status) = (controller.site(), controller.output_status(self.output(), now.mono));
        let name = site.output_name(self.output()).to_owned();
        let motor = status.as_ref().and_then(|status| status.motor);
        let (state, duration, execution_result) = match self {
            Self::On { level, duration, .. } => {
                let doing = match motor.map(|motor| motor.arrived) {
                    Some(true) => format!("is held at {level} open"),
                    Some(false) => format!("is moving, to be held at {level} open"),
                    None => format!("is on{}", at(level)),
                };
                (Commanded::On, duration, format!("{name} {doing} for {}.", format(duration)))
            }
            Self::Off { .. } if motor.is_some() => {
                (Commanded::Off, Duration::ZERO, format!("{name} is halted."))
            }
            Self::Off { .. } if status.as_ref().is_some_and(|status| status.held_back_for.is_some()) => (
                Commanded::Off,
                Duration::ZERO,
                format!("{name} is off. Sequences leave it alone for up to {}.", format(OFF_HOLD)),
            ),
            Self::Off { .. } => (Commanded::Off, Duration::ZERO, format!("{name} is off.")),
        };
        let ends_at = status
            .and_then(|status| status.ends_in)
            .map(|left| site.local_time(now.wall_at(now.mono + left)));
        let (device_id, resolved_duration) = (self.output(), duration.as_secs_f64());
        Ok(Operated { device_id, name, state, resolved_duration, ends_at, execution_result, outcome })
    }

    fn targets(&self) -> Vec<Target> {
        vec![Target::Output(self.output())]
    }

    fn event(&self, _: &Context) -> Result<Option<Event>, Failure> {
        Ok(Some(Event::Order(self.order(&preview::approver()))))
    }

    fn is_urgent(&self) -> bool {
        matches!(self, Self::Off { .. })
    }
}
