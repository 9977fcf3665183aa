//! Several writes under one approval. They are rehearsed in order on a copy of the controller, each
//! meeting what the earlier ones left, before anything moves.

use std::sync::Arc;
use std::time::Duration;

use headgate_control::Event;
use headgate_control::forecast::Forecast;
use headgate_site::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::arguments::Arguments;
use crate::change::AnyChange;
use crate::gate::{no_such_tool, rights, write};
use crate::preview::{Trial, capped};
use crate::record::Claim;
use crate::registry::{Handler, Writer};
use crate::{
    Change, Class, Context, Drawer, Entry, Failure, Object, Preview, ReasonCode, SiteLock, Spec, Target,
    Tool, WriteTool, find,
};

const MOST_STEPS: usize = 20;

#[derive(Deserialize, JsonSchema)]
pub struct ProposePlan {
    pub steps: Vec<WantedStep>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WantedStep {
    #[serde(alias = "tool", alias = "name")]
    pub tool_name: String,
    #[serde(default)]
    pub arguments: Object,
}

#[derive(Serialize, Deserialize)]
pub struct Plan {
    steps: Vec<Step>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "StoredStep", into = "StoredStep")]
struct Step {
    tool: &'static Entry,
    writer: Writer,
    stored: Value,
    change: Arc<dyn AnyChange>,
}

#[derive(Serialize, Deserialize)]
struct StoredStep {
    tool: String,
    change: Value,
}

#[derive(Debug, Serialize)]
pub struct PlanRun {
    pub count: usize,
    pub steps: Vec<StepReport>,
}

#[derive(Debug, Serialize)]
pub struct StepReport {
    pub step: usize,
    pub tool_name: &'static str,
    pub summary: String,
    pub outcome: StepOutcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Object>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StepOutcome {
    Executed,
    Failed,
    /// A command may have reached its device.
    Unknown,
    NotRun,
}

impl Tool for ProposePlan {
    const SPEC: Spec = Spec::new(
        "propose_plan",
        "Several writes at once",
        Drawer::System,
        Class::Physical,
        "Up to 20 writes under one approval, checked as a whole. They start in order without waiting for runs to \
         end; to water in turn, use a sequence.",
    )
    // A plan may hold edits, and no other order may come between its steps.
    .locking(SiteLock::Alone)
    .with_hint(r#"steps: [{"tool_name": "operate_device", "arguments": {"device_id": "Valve A", "state": "on"}}]"#);
    type Output = PlanRun;
}

impl WriteTool for ProposePlan {
    type Change = Plan;

    fn propose(self, context: &Context) -> Result<Plan, Failure> {
        if !(1..=MOST_STEPS).contains(&self.steps.len()) {
            return Err(Failure::invalid(format!("A plan has from 1 to {MOST_STEPS} steps.")));
        }
        let (mut rehearsal, mut steps) = (Rehearsal::of(context), Vec::new());
        for (index, wanted) in self.steps.into_iter().enumerate() {
            let step = Step::propose(wanted, &rehearsal.scene()).map_err(at_step(index))?;
            rehearsal.play(&step).map_err(at_step(index))?;
            steps.push(step);
        }
        Ok(Plan { steps })
    }
}

impl ProposePlan {
    /// Such a plan is refused, and may be malformed too. Its arguments must still stay out of the audit.
    pub(crate) fn has_secret_step(given: &Object) -> bool {
        given.get("steps").map(Value::to_string).is_some_and(|steps| {
            // The tool's name may be misspelt.
            let is_personal = |(name, value): (&str, &str)| steps.contains(&format!("{name:?}:{value:?}"));
            crate::all().iter().map(|tool| &tool.spec).any(|spec| {
                spec.secret_arguments && steps.contains(spec.name)
                    || spec.personal_with.is_some_and(is_personal)
            })
        })
    }
}

fn at_step(index: usize) -> impl Fn(Failure) -> Failure {
    move |failure| {
        Failure { message: format!("Step {}: {failure}", index + 1), ..failure }.with("step", index + 1)
    }
}

fn writer_of(tool: &Entry) -> Result<Writer, Failure> {
    match tool.handler {
        // A plan is shown to everyone who may decide it.
        _ if tool.spec.secret_arguments => Err(cannot_be_planned(tool)),
        Handler::Write(writer) if !tool.spec.people_only && tool.spec.name != ProposePlan::SPEC.name => {
            Ok(writer)
        }
        _ => Err(cannot_be_planned(tool)),
    }
}

fn cannot_be_planned(tool: &Entry) -> Failure {
    Failure::invalid(format!("{} cannot be part of a plan. Call it by itself.", tool.spec.name))
}

impl Step {
    fn propose(wanted: WantedStep, context: &Context) -> Result<Self, Failure> {
        let identity = &context.caller.identity;
        let unknown = || no_such_tool(identity, &wanted.tool_name).because(ReasonCode::InvalidArguments);
        let tool = find(wanted.tool_name.trim()).ok_or_else(unknown)?;
        rights::check_offer(identity, &tool.spec)?;
        let (writer, arguments) = (writer_of(tool)?, Arguments::sort_out(tool, wanted.arguments)?);
        // Nobody would be told of an ignored `delay`, and the step would run at once.
        if let Some(name) =
            arguments.ignored.first().map(String::as_str).or(arguments.dry_run.then_some("dry_run"))
        {
            return Err(Failure::invalid(format!("{} takes no {name:?} in a plan.", tool.spec.name)));
        }
        rights::check_allowed(context, identity, &tool.spec)?;
        let change = (writer.propose)(&arguments.values, context)?;
        rights::check_change(context, identity, &tool.spec, &*change)?;
        Ok(Self { tool, writer, stored: change.to_stored()?, change: change.into() })
    }

    async fn apply(&self, context: &Context, by: &Name) -> Result<Object, Failure> {
        (self.writer.revive)(&self.stored)?.apply(&write::acting(context, self.tool.spec.class), by).await
    }
}

impl TryFrom<StoredStep> for Step {
    type Error = Failure;

    fn try_from(step: StoredStep) -> Result<Self, Failure> {
        let tool = find(&step.tool).ok_or_else(|| Failure::failed("Its tool is gone."))?;
        let writer = writer_of(tool)?;
        Ok(Self { tool, writer, change: (writer.revive)(&step.change)?.into(), stored: step.change })
    }
}

impl From<Step> for StoredStep {
    fn from(step: Step) -> Self {
        Self { tool: step.tool.spec.name.to_owned(), change: step.stored }
    }
}

struct Rehearsal<'a> {
    context: &'a Context,
    forecast: Forecast,
    /// What the steps so far switch or alter, and whether the copy shows it.
    touched: Vec<(Target, Touch)>,
    /// The copy holds no records, so it cannot tell that a name has been taken.
    claims: Vec<Claim>,
    previews: Vec<Preview>,
}

#[derive(Clone, Copy, PartialEq)]
enum Touch {
    Order,
    Edit,
    Unrehearsed,
}

impl<'a> Rehearsal<'a> {
    fn of(context: &'a Context) -> Self {
        let forecast = Forecast::from(&context.engine.whole().controller(), context.engine.now());
        Self { context, forecast, touched: Vec::new(), claims: Vec::new(), previews: Vec::new() }
    }

    /// The site after the steps so far, as the caller may know it.
    fn scene(&self) -> Context {
        Context {
            engine: self.context.engine.imagining(self.forecast.controller().clone()),
            ..self.context.clone()
        }
    }

    fn play(&mut self, step: &Step) -> Result<(), Failure> {
        let scene = self.scene();
        let event = step.change.event(&Context { engine: scene.engine.whole(), ..scene.clone() })?;
        let touch = match &event {
            Some(Event::Install(_)) => Touch::Edit,
            Some(_) => Touch::Order,
            None if step.tool.spec.class == Class::Physical => return Err(cannot_be_planned(step.tool)),
            None => Touch::Unrehearsed,
        };
        // A second order would undo the first, and a step after an unrehearsed one would be checked against the past.
        let clashes = |earlier: Touch| {
            earlier == Touch::Unrehearsed || (earlier, touch) == (Touch::Order, Touch::Order)
        };
        let mut targets = step.change.targets();
        targets.retain(|target| !matches!(target, Target::Place(_)));
        if self.touched.iter().any(|(target, earlier)| clashes(*earlier) && targets.contains(target)) {
            return Err(Failure::invalid(
                "An earlier step already has this target. Steps do not wait for each other, so name it once.",
            ));
        }
        if let Some(claim) = step.change.claim() {
            if self.claims.contains(&claim) {
                return Err(Failure::invalid(format!(
                    "An earlier step already gives a {} this name.",
                    claim.noun
                )));
            }
            self.claims.push(claim);
        }
        if !step.tool.spec.class.only_records() {
            self.touched.extend(targets.into_iter().map(|target| (target, touch)));
        }
        self.previews.push(step.change.preview(&scene)?);
        Ok(event.map_or(Ok(()), |event| self.forecast.apply(event))?)
    }
}

impl Plan {
    fn rehearse<'a>(&self, context: &'a Context) -> Result<Rehearsal<'a>, Failure> {
        let mut rehearsal = Rehearsal::of(context);
        self.steps
            .iter()
            .enumerate()
            .try_for_each(|(index, step)| rehearsal.play(step).map_err(at_step(index)))?;
        Ok(rehearsal)
    }
}

impl Change for Plan {
    type Output = PlanRun;

    fn preview(&self, context: &Context) -> Result<Preview, Failure> {
        let rehearsal = self.rehearse(context)?;
        let (before, after, now) =
            (context.engine.controller(), rehearsal.scene().engine.controller(), context.engine.now());
        let runs = after
            .site()
            .outputs
            .iter()
            .filter_map(|output| after.output_status(output.id, now.mono)?.ends_in);
        let passes =
            after.site().sequences.iter().filter_map(|sequence| after.pass_status(sequence.id, now.mono));
        let length = runs.chain(passes.map(|pass| pass.ends_in)).max().unwrap_or(Duration::ZERO);
        let mut trial = Trial::between(&before, &after, &rehearsal.forecast.switchings, now);
        trial.run_for(length);

        let mut whole =
            Preview { effects: capped([trial.caused(), trial.prevented()].concat()), ..Preview::default() };
        let conflicts = trial.new_entries().filter(|what| what.is_conflict());
        whole.conflicts.extend(conflicts.map(|what| format!("It would mean: {what}.")));
        whole.effects.extend(trial.water());
        whole.timeline = trial.timeline();
        let mut summaries = Vec::new();
        for (index, (step, own)) in self.steps.iter().zip(rehearsal.previews).enumerate() {
            let numbered =
                |lines: Vec<String>| lines.into_iter().map(move |line| format!("({}) {line}", index + 1));
            summaries.extend(numbered(vec![own.summary]));
            if step.tool.spec.class != Class::Physical {
                whole.effects.extend(numbered(own.effects));
            }
            whole.conflicts.extend(numbered(own.conflicts));
            whole.plan_before.extend(numbered(own.plan_before));
            whole.plan_after.extend(numbered(own.plan_after));
        }
        Ok(Preview { summary: summaries.join(" "), conflicts: capped(whole.conflicts), ..whole })
    }

    async fn apply(self, context: &Context, by: &Name) -> Result<PlanRun, Failure> {
        let plan = Self { steps: self.steps.clone() };
        let asker = context.seen_by(context.caller.clone());
        let previews = asker.off_thread(move |context| Ok(plan.rehearse(context)?.previews)).await?;
        let (mut steps, mut fault) = (Vec::new(), None);
        for (index, (step, preview)) in self.steps.iter().zip(previews).enumerate() {
            let (outcome, result) = if fault.is_some() {
                (StepOutcome::NotRun, None)
            } else {
                match step.apply(context, by).await {
                    Ok(result) => (StepOutcome::Executed, Some(result)),
                    Err(failure) => {
                        fault = Some((index, failure.clone()));
                        (
                            if failure.in_doubt { StepOutcome::Unknown } else { StepOutcome::Failed },
                            Some(failure.into_body()),
                        )
                    }
                }
            };
            steps.push(StepReport {
                step: index + 1,
                tool_name: step.tool.spec.name,
                summary: preview.summary,
                outcome,
                result,
            });
        }
        match fault {
            None => Ok(PlanRun { count: steps.len(), steps }),
            Some((index, failure)) => Err(cut_short(index, failure, &steps)),
        }
    }

    fn targets(&self) -> Vec<Target> {
        self.steps.iter().flat_map(|step| step.change.targets()).collect()
    }

    fn steps(&self) -> Vec<(Spec, Vec<Target>)> {
        self.steps.iter().map(|step| (step.tool.spec, step.change.targets())).collect()
    }
}

/// What ran stays as it is: undoing it would be a move that nobody approved.
fn cut_short(index: usize, failure: Failure, steps: &[StepReport]) -> Failure {
    let told = |label: &str, steps: &[StepReport]| {
        let summaries: Vec<_> = steps.iter().map(|step| step.summary.as_str()).collect();
        if steps.is_empty() { String::new() } else { format!(" {label}: {}", summaries.join(" ")) }
    };
    let (done, left) = (told("Done, and not undone", &steps[..index]), told("Not run", &steps[index + 1..]));
    let message = format!("Step {} of {} failed: {failure}{done}{left}", index + 1, steps.len());
    Failure { reason: failure.reason, in_doubt: failure.in_doubt || index > 0, ..Failure::failed(message) }
        .with("status", if index > 0 { "partial_failure" } else { "error" })
        .with("steps", steps)
        .with("_reading", ["Tell the user the outcome of each step. Do not repeat those that were executed."])
}
