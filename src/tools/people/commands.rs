//! A person's direct control of the whole site.

use std::time::Duration;

use headgate_access::{Identity, Permission};
use headgate_control::{AlarmNumber, Controller, Order, StopScope};
use headgate_site::duration::{self, format};
use headgate_site::{Name, NameKey, OutputId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::spec;
use crate::order::{Ordered, carry_out};
use crate::{
    Change, Class, Context, Failure, Preview, ReasonCode, Spec, Target, Tool, WriteTool, preview, resolve,
};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Stop {
    /// Lights, heaters and fans too.
    #[serde(default)]
    pub all: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Resume {}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct JogPump {
    pub device_id: String,
    pub duration_seconds: f64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct AcknowledgeAlarms {
    /// Its number, or the name of its `[[alarm]]`. Without it, all.
    pub alarm: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct TrustClock {}

#[derive(Serialize, Deserialize)]
pub enum Command {
    Stop(StopScope),
    Resume { releases: Vec<OutputId> },
    Jog { pump: OutputId, duration: Duration },
    Acknowledge(Option<AlarmNumber>),
    TrustClock,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Done {
    pub message: String,
    #[serde(flatten)]
    pub outcome: Ordered,
}

macro_rules! command_tool {
    ($tool:ident, $name:literal, $title:literal, $description:literal, $propose:expr) => {
        impl Tool for $tool {
            const SPEC: Spec = spec($name, $title, Class::Physical, $description);
            type Output = Done;
        }

        impl WriteTool for $tool {
            type Change = Command;

            fn propose(self, context: &Context) -> Result<Command, Failure> {
                let propose: fn(Self, &Context) -> Result<Command, Failure> = $propose;
                propose(self, context)
            }
        }
    };
}

impl Tool for Stop {
    const SPEC: Spec = spec(
        "stop",
        "Stop",
        Class::Physical,
        "Stops water and dosing, or everything, until a person resumes.",
    )
    .needing(Permission::StopWater);
    type Output = Done;
}

impl Stop {
    /// One who could not resume must not be able to cut a night's heating.
    pub fn may_cover_all(identity: &Identity) -> bool {
        identity.can(Permission::EditControllers)
    }
}

impl WriteTool for Stop {
    type Change = Command;

    fn propose(self, context: &Context) -> Result<Command, Failure> {
        let identity = &context.caller.identity;
        if self.all && !Self::may_cover_all(identity) {
            let message = format!("The role {} can stop water, but not everything.", identity.role);
            return Err(Failure::refused(ReasonCode::InsufficientRole, message));
        }
        Ok(Command::Stop(if self.all { StopScope::All } else { StopScope::Water }))
    }
}

command_tool!(Resume, "resume", "Resume", "Releases a stop. Nothing is replayed.", |_, context| {
    let controller = context.engine.controller();
    let scope = controller.stop().map_or(StopScope::All, |stop| stop.scope);
    let covered = controller.site().outputs.iter().filter(|output| scope.covers(output.kind));
    Ok(Command::Resume { releases: covered.map(|output| output.id).collect() })
});
command_tool!(
    JogPump,
    "jog_pump",
    "Jog a pump",
    "Runs a pump for a few seconds, whatever its valves do.",
    |jog, context| {
        let pump = resolve::output(&context.engine.site(), &jog.device_id)?.id;
        Ok(Command::Jog {
            pump,
            duration: duration::from_seconds(jog.duration_seconds).map_err(Failure::invalid)?,
        })
    }
);
command_tool!(
    AcknowledgeAlarms,
    "acknowledge_alarms",
    "Acknowledge alarms",
    "Clears alarms whose cause is over, and marks the others as seen.",
    |ack, context| {
        let only = ack.alarm.map(|typed| standing_alarm(&context.engine.controller(), &typed));
        Ok(Command::Acknowledge(only.transpose()?))
    }
);
command_tool!(
    TrustClock,
    "trust_clock",
    "Vouch for the clock",
    "Says that the controller's time is right.",
    |_, _| { Ok(Command::TrustClock) }
);

/// Of a rule's two alarms, above and below, the one that is over comes first.
fn standing_alarm(controller: &Controller, typed: &str) -> Result<AlarmNumber, Failure> {
    let (number, key) = (typed.trim().parse().ok().map(AlarmNumber), NameKey::new(typed));
    let alarms = || controller.alarms().iter();
    let rule = controller.site().alarms.iter().find(|rule| *rule.name.key() == key);
    let by_name = || alarms().filter(|alarm| alarm.kind.rule() == rule.map(|rule| rule.id) && rule.is_some());
    let found = alarms()
        .find(|alarm| Some(alarm.number) == number)
        .or_else(|| by_name().max_by_key(|alarm| alarm.over));
    found
        .map(|alarm| alarm.number)
        .ok_or_else(|| Failure::failed("No such alarm stands. `headgate status` lists them."))
}

impl Command {
    /// `None` for what is no order.
    fn order(&self, by: &Name) -> Option<Order> {
        let by = by.clone();
        match *self {
            Self::Stop(scope) => Some(Order::Stop { scope, by }),
            Self::Resume { .. } => Some(Order::Resume { by }),
            Self::Jog { pump, duration } => Some(Order::Jog { pump, duration, by }),
            Self::Acknowledge(only) => Some(Order::Acknowledge { only, by }),
            Self::TrustClock => None,
        }
    }
}

impl Change for Command {
    type Output = Done;

    fn preview(&self, context: &Context) -> Result<Preview, Failure> {
        let summary = match *self {
            Self::Stop(scope) => format!("Stop {} until a person resumes.", scope.subject().to_lowercase()),
            Self::Resume { .. } => "Release the stop.".to_owned(),
            Self::Jog { pump, duration } => {
                format!("Jog {} for {}.", context.engine.site().output_name(pump), format(duration))
            }
            Self::Acknowledge(None) => "Acknowledge every alarm.".to_owned(),
            Self::Acknowledge(Some(number)) => format!("Acknowledge alarm {}.", number.0),
            Self::TrustClock => "Vouch for the clock.".to_owned(),
        };
        match self.order(&preview::approver()) {
            Some(order) => preview::of_order(context, summary, order, &[], Duration::ZERO),
            None => Ok(Preview::of(summary)),
        }
    }

    async fn apply(self, context: &Context, by: &Name) -> Result<Done, Failure> {
        let before = context.engine.controller();
        let outcome = match self.order(by) {
            Some(order) => carry_out(context, order).await?,
            None => Ordered::from(&context.engine.vouch_for_clock().await?),
        };
        let after = context.engine.controller();
        let message = match self {
            Self::Stop(scope) => {
                let held = after.stop().map_or(scope, |stop| stop.scope);
                format!("{} is stopped until `headgate resume`.", held.subject())
            }
            Self::Resume { .. } if before.stop().is_none() => "Nothing was stopped.".to_owned(),
            Self::Resume { .. } => "Resumed. Sequences run again from their next start.".to_owned(),
            Self::Jog { pump, duration } => {
                format!("{} is on for {}.", after.site().output_name(pump), format(duration))
            }
            Self::Acknowledge(only) => {
                let count = only.map_or(before.alarms().len(), |_| 1);
                format!("{count} acknowledged, {} still standing.", after.alarms().len())
            }
            Self::TrustClock => "The clock is trusted until the machine next boots.".to_owned(),
        };
        Ok(Done { message, outcome })
    }

    fn targets(&self) -> Vec<Target> {
        match self {
            Self::Resume { releases } => releases.iter().copied().map(Target::Output).collect(),
            Self::Jog { pump, .. } => vec![Target::Output(*pump)],
            _ => Vec::new(),
        }
    }

    fn is_urgent(&self) -> bool {
        matches!(self, Self::Stop(_))
    }

    fn ignores_groups(&self) -> bool {
        matches!(self, Self::Stop(_))
    }
}
