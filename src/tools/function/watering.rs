//! Irrigation options as the tools take and show them, and pausing, resuming and skipping.

use headgate_control::{Controller, Event, Order, PassAction, Refusal};
use headgate_records::map::rounded;
use headgate_site::file::{Mistakes, WaterOptions};
use headgate_site::{Name, OutputId, Sequence, SequenceId, Site, Weekday};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::wording::quoted;
use super::{spec, values};
use crate::order::carry_out;
use crate::people::Done;
use crate::{Change, Class, Context, Failure, Object, Preview, Spec, Target, Tool, WriteTool, preview};

/// Sets those of `keys` that `params` names; null takes one away. Gives what `read` makes of the result.
pub(crate) fn with_params<T>(
    mut options: WaterOptions,
    params: &Object,
    keys: &[&str],
    read: impl FnOnce(&WaterOptions) -> Result<T, Mistakes>,
) -> Result<T, Failure> {
    for (key, value) in params.iter().filter(|(key, _)| keys.contains(&key.as_str())) {
        let value = (!value.is_null()).then(|| toml::Value::try_from(value)).transpose();
        let unfit = |_| Failure::invalid(format!("{key} holds a null or a number that is too large."));
        options.set(key, value.map_err(unfit)?);
    }
    read(&options).map_err(refusal)
}

pub(super) fn refusal(mistakes: Mistakes) -> Failure {
    let found = mistakes.found.into_iter();
    let sentences = found.map(|found| format!("{}. {}", found.cause, found.suggestion.unwrap_or_default()));
    Failure::invalid(preview::capped(sentences.collect()).join(" "))
}

/// An output of a sequence, as far as it has to do with water.
#[derive(Debug, Serialize, Deserialize)]
pub struct Zone {
    pub device: String,
    #[serde(default, skip_serializing_if = "toml::Table::is_empty")]
    pub settings: toml::Table,
    /// Stated or learned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub litres_per_minute: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deficit_mm: Option<f64>,
    /// Fertiliser was left in its line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flush_owed_seconds: Option<u64>,
}

impl Zone {
    pub(super) fn all(controller: &Controller, sequence: &Sequence) -> Vec<Self> {
        let site = controller.site();
        let pumps = super::wording::following_pumps(site, sequence.outputs());
        let mut seen = std::collections::HashSet::new();
        let outputs = sequence.outputs().chain(pumps).filter(|id| seen.insert(*id));
        let tenths = |value: f64| rounded(value, 1);
        let zones = outputs.filter_map(|id| site.output(id)).map(|output| Self {
            device: output.name.to_string(),
            settings: WaterOptions::of_output(site, &output.water).to_table(),
            litres_per_minute: output.water.flow.or(controller.expected_flow(output.id).map(tenths)),
            deficit_mm: controller
                .deficit(sequence.id, output.id)
                .filter(|_| output.pump.is_none())
                .map(tenths),
            flush_owed_seconds: controller.flush_owed(output.id).map(|owed| owed.as_secs()),
        });
        zones
            .filter(|zone| {
                !zone.settings.is_empty()
                    || zone.litres_per_minute.or(zone.deficit_mm).is_some()
                    || zone.flush_owed_seconds.is_some()
            })
            .collect()
    }
}

/// A line for each zone of a pass.
pub(super) fn litres_per_pass(
    controller: &Controller,
    site: &Site,
    sequence: &Sequence,
    day: Weekday,
) -> Vec<String> {
    let layout = sequence.layout(day);
    let runs = layout.members().map(|(slot, member)| (member.output, slot.until - slot.from));
    let line = |used: headgate_control::Usage| {
        let litres = used.litres.into_iter().chain(sequence.watering.litres_of(used.output)).reduce(f64::min);
        let time = litres
            .zip(used.litres)
            .map_or(used.time, |(litres, most)| used.time.mul_f64((litres / most).min(1.0)));
        preview::water_line(site.output(used.output)?, time, litres)
    };
    controller.usage(runs).into_iter().filter_map(line).collect()
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ControlPass {
    pub function_id: String,
    pub action: PassCommand,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PassCommand {
    Pause,
    Resume,
    Skip,
}

#[derive(Serialize, Deserialize)]
pub struct Steering {
    sequence: SequenceId,
    action: PassAction,
    /// What the pass stood at when a skip was asked for. No other step is skipped.
    at: Option<Vec<OutputId>>,
}

impl Tool for ControlPass {
    const SPEC: Spec = spec(
        "control_pass",
        "Pause, resume or skip",
        Class::Physical,
        "Pause or resume a sequence's running pass, or skip its current step. A person must approve.",
    );
    type Output = Done;
}

impl WriteTool for ControlPass {
    type Change = Steering;

    fn propose(self, context: &Context) -> Result<Steering, Failure> {
        let controller = context.engine.controller();
        let sequence = values::sequence(controller.site(), &self.function_id)?.id;
        let (action, at) = match self.action {
            PassCommand::Pause => (PassAction::Pause, None),
            PassCommand::Resume => (PassAction::Resume, None),
            PassCommand::Skip => (PassAction::Skip, Some(controller.step_in_turn(sequence))),
        };
        Ok(Steering { sequence, action, at })
    }
}

impl Steering {
    fn order(&self, context: &Context, by: &Name) -> Result<Order, Failure> {
        if self.at.as_ref().is_some_and(|at| *at != context.engine.controller().step_in_turn(self.sequence)) {
            let reason = crate::ReasonCode::TargetChanged;
            return Err(Failure::refused(
                reason,
                "The pass has gone on to another step since this was asked for.",
            ));
        }
        Ok(Order::Pass { sequence: self.sequence, action: self.action, by: by.clone() })
    }

    /// As a request, and as a result.
    fn words(&self, site: &Site) -> Result<(String, String), Failure> {
        let name = quoted(&site.sequence(self.sequence).ok_or(Refusal::Gone)?.name);
        let step = super::wording::names(site, self.at.iter().flatten().copied()).join(" + ");
        Ok(match self.action {
            PassAction::Pause => (format!("Pause the pass of {name}."), format!("{name} is paused.")),
            PassAction::Resume => {
                (format!("Resume the pass of {name}."), format!("{name} is no longer paused."))
            }
            PassAction::Skip if step.is_empty() => {
                (format!("End the pass of {name}."), format!("{name} has ended."))
            }
            PassAction::Skip => {
                (format!("Skip {step} in the pass of {name}."), format!("{name} skipped {step}."))
            }
        })
    }
}

impl Change for Steering {
    type Output = Done;

    fn preview(&self, context: &Context) -> Result<Preview, Failure> {
        let controller = context.engine.controller();
        let left = controller.pass_status(self.sequence, context.engine.now().mono).map(|pass| pass.ends_in);
        let order = self.order(context, &preview::approver())?;
        preview::of_order(context, self.words(controller.site())?.0, order, &[], left.unwrap_or_default())
    }

    async fn apply(self, context: &Context, by: &Name) -> Result<Done, Failure> {
        let (_, message) = self.words(&context.engine.site())?;
        let order = self.order(context, by)?;
        Ok(Done { message, outcome: carry_out(context, order).await? })
    }

    fn targets(&self) -> Vec<Target> {
        vec![Target::Sequence(self.sequence)]
    }

    fn event(&self, context: &Context) -> Result<Option<Event>, Failure> {
        Ok(Some(Event::Order(self.order(context, &preview::approver())?)))
    }

    fn is_urgent(&self) -> bool {
        self.action == PassAction::Pause
    }
}
