//! The one change that creates, edits, activates, deactivates or deletes a sequence.

use std::sync::Arc;

use headgate_control::Event;
use headgate_site::file::{self, LARGEST_FILE, MOST_SEQUENCES};
use headgate_site::{FindingCode, Name, Sequence, SequenceId, Site};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::wording::{self, quoted};
use super::{Warnings, clashes};
use crate::preview::{Trial, capped};
use crate::{Change, Context, Failure, Preview, ReasonCode, Target};

/// `R` is the part of the result that is particular to one tool.
#[derive(Serialize, Deserialize)]
pub struct SequenceEdit<R> {
    versions: Versions,
    /// An active function starts it, whether or not the caller can see that one.
    is_started: bool,
    report: R,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Versions {
    Create(Box<Sequence>),
    Replace { before: Box<Sequence>, after: Box<Sequence> },
    Delete(Box<Sequence>),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Edited<R> {
    pub function_id: SequenceId,
    pub name: Name,
    #[serde(flatten)]
    pub report: R,
    pub is_activated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_start: Option<String>,
    #[serde(flatten)]
    pub warnings: Warnings,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EditStatus {
    Created,
    Modified,
    Configured,
    Deleted,
}

impl<R> SequenceEdit<R> {
    pub(super) fn new(context: &Context, versions: Versions, report: R) -> Result<Self, Failure> {
        versions.applied_to(&context.engine.site())?;
        let is_started = context.engine.whole().site().is_started_by_function(versions.latest().id);
        Ok(Self { versions, is_started, report })
    }

    pub(super) fn replacing(
        context: &Context,
        before: &Sequence,
        after: Sequence,
        report: R,
    ) -> Result<Self, Failure> {
        Self::new(
            context,
            Versions::Replace { before: Box::new(before.clone()), after: Box::new(after) },
            report,
        )
    }
}

impl Versions {
    fn before(&self) -> Option<&Sequence> {
        match self {
            Self::Replace { before, .. } | Self::Delete(before) => Some(before),
            Self::Create(_) => None,
        }
    }

    fn after(&self) -> Option<&Sequence> {
        match self {
            Self::Create(after) | Self::Replace { after, .. } => Some(after),
            Self::Delete(_) => None,
        }
    }

    fn latest(&self) -> &Sequence {
        let (Self::Create(sequence) | Self::Replace { after: sequence, .. } | Self::Delete(sequence)) = self;
        sequence
    }

    /// Checked again on approval, since other sequences may have taken the name or the room meanwhile.
    fn applied_to(&self, site: &Site) -> Result<Site, Failure> {
        let (mut next, id) = (site.clone(), self.latest().id);
        let Some(after) = self.after() else {
            if site.starters_of(id).next().is_some() {
                return Err(Failure::invalid(
                    "A function starts this sequence. Take it out of that one first.",
                ));
            }
            next.sequences.retain(|sequence| sequence.id != id);
            return Ok(next);
        };
        match next.sequences.iter_mut().find(|sequence| sequence.id == id) {
            Some(sequence) => sequence.clone_from(after),
            None => next.sequences.push(after.clone()),
        }
        let deactivates = self.before().is_some_and(|before| before.active && !after.active);
        if !deactivates {
            // Activating takes no name and no room, and measuring the room writes out the whole site.
            if site.sequence(id).is_none_or(|old| *after != Sequence { active: true, ..old.clone() }) {
                check_limits(site, &next, after)?;
            }
            check_may_be_active(site, after)?;
            check_starters(&next, after)?;
        }
        Ok(next)
    }

    fn summary(&self, is_started: bool) -> String {
        let name = quoted(&self.before().unwrap_or(self.latest()).name);
        match self {
            Self::Create(_) => format!("Create the sequence {name}, inactive."),
            Self::Delete(_) => format!("Delete the sequence {name}. A running pass ends at once."),
            Self::Replace { before, after } => match (before.active, after.active) {
                (true, true) if before == after => format!("Leave the sequence {name} as it is, active."),
                (false, false) if before == after => format!("Leave the sequence {name} as it is, inactive."),
                (false, true) => format!("Activate the sequence {name}. It waits for its next start."),
                (true, false) => format!("Deactivate the sequence {name}. A running pass ends at once."),
                (false, false) if is_started => {
                    format!(
                        "Change the sequence {name}, which an active function starts. A running pass follows at once."
                    )
                }
                (false, false) => format!("Change the inactive sequence {name}."),
                (true, true) => {
                    format!(
                        "Change the active sequence {name}. A scheduled pass that is running follows at once."
                    )
                }
            },
        }
    }
}

/// What the tools make must go through the site file and back.
fn check_limits(site: &Site, next: &Site, after: &Sequence) -> Result<(), Failure> {
    if let Some(other) =
        site.sequences.iter().find(|other| other.id != after.id && other.name.matches(&after.name))
    {
        let message = format!("There is already a sequence {}. Choose another name.", quoted(&other.name));
        return Err(Failure::invalid(message));
    }
    if let Some(other) = site.functions.iter().find(|other| other.name.matches(&after.name)) {
        let message = format!("There is already a function {}. Choose another name.", quoted(&other.name));
        return Err(Failure::invalid(message));
    }
    if next.sequences.len() > MOST_SEQUENCES {
        return Err(Failure::invalid(format!(
            "A site has {MOST_SEQUENCES} sequences at most. Delete one first."
        )));
    }
    // Deactivating adds a byte to the file, and is never refused.
    let size = file::export(next).len();
    if size + MOST_SEQUENCES + file::MOST_FUNCTIONS > LARGEST_FILE && size > file::export(site).len() {
        let most = LARGEST_FILE >> 20;
        return Err(Failure::invalid(format!(
            "The site file would exceed {most} MiB. Delete a sequence first."
        )));
    }
    Ok(())
}

fn check_may_be_active(site: &Site, sequence: &Sequence) -> Result<(), Failure> {
    let mut findings = if sequence.active { site.check_sequence(sequence) } else { Vec::new() };
    findings.retain(|finding| finding.blocks);
    if findings.is_empty() {
        return Ok(());
    }
    let Warnings { warnings, warning_codes } = Warnings::of(&findings);
    let message = format!("It cannot be active like this. {}", capped(warnings).join(" "));
    Err(Failure::refused(ReasonCode::Interlock, message).with("warning_codes", warning_codes))
}

/// An edit can leave it unfit to start, or close a loop in a trigger that starts it.
fn check_starters(next: &Site, sequence: &Sequence) -> Result<(), Failure> {
    let flaw = next.starters_of(sequence.id).flat_map(|starter| next.check_function(starter)).next();
    flaw.map_or(Ok(()), |flaw| {
        let message =
            format!("A function starts this sequence, and could not be so: {}. {}", flaw.cause, flaw.advice);
        Err(Failure::invalid(message))
    })
}

/// The same sequence, but for the words that only people read.
fn unnamed(sequence: &Sequence) -> Sequence {
    let mut sequence = Sequence { name: Name::literal("unnamed"), ..sequence.clone() };
    sequence.steps.iter_mut().for_each(|step| step.label = None);
    sequence
}

fn conflicts(context: &Context, site: &Site, after: &Sequence) -> Vec<String> {
    let mut lines = Vec::new();
    if after.active {
        let controller = context.engine.controller();
        let mut outputs = after.steps.iter().filter_map(|step| site.output(step.output));
        if let Some(stop) =
            controller.stop().filter(|stop| outputs.any(|output| stop.scope.covers(output.kind)))
        {
            lines.push(format!("{} is stopped until a person resumes.", stop.scope.subject()));
        }
        lines.extend(clashes::with_others(site, after, context.engine.now().wall));
    }
    // The plan tells of repeats.
    let findings =
        site.check_sequence(after).into_iter().filter(|found| found.code != FindingCode::RepeatsPerDay);
    lines.extend(findings.map(|finding| format!("{}.", finding.sentence)));
    capped(lines)
}

impl<R: Serialize + DeserializeOwned + Send + Sync + 'static> Change for SequenceEdit<R> {
    type Output = Edited<R>;

    fn preview(&self, context: &Context) -> Result<Preview, Failure> {
        let (controller, now) = (context.engine.controller(), context.engine.now());
        let (site, id) = (controller.site(), self.versions.latest().id);
        let (before, after) = (self.versions.before(), self.versions.after());
        let either_active = before.into_iter().chain(after).any(|sequence| sequence.active);
        let plan = |sequence: Option<&Sequence>| match sequence {
            None => Vec::new(),
            Some(sequence) if either_active && !sequence.active && self.is_started => {
                vec!["Inactive, but a function still starts it.".to_owned()]
            }
            Some(sequence) if either_active && !sequence.active => vec!["Inactive.".to_owned()],
            Some(sequence) => wording::week(site, sequence),
        };
        let (plan_before, plan_after) = (plan(before), plan(after));

        let next = Arc::new(self.versions.applied_to(site)?);
        let mut trial = Trial::of(&controller, now, Event::Install(next))?;
        let next_start = trial.controller().next_start(id, now.wall);
        let (mut effects, mut timeline) = (Vec::new(), Vec::new());
        if let Some(running) = controller.pass_status(id, now.mono) {
            let edited = trial.controller().pass_status(id, now.mono);
            trial.run_for(edited.map_or(running.ends_in, |edited| edited.ends_in.max(running.ends_in)));
            effects = capped([trial.caused(), trial.prevented()].concat());
        }
        if let Some((before, after)) = before.zip(after).filter(|(before, after)| before != after) {
            effects
                .extend((before.name != after.name).then(|| format!("Renamed to {}", quoted(&after.name))));
            effects.extend((plan_before == plan_after).then(|| "The weekly plan stays the same".to_owned()));
        }
        // A sequence that is being switched off will water nothing.
        let watering = after.filter(|after| after.active || !either_active || self.is_started);
        if let Some((after, day)) = watering.and_then(|after| {
            Some((after, next_start.map(|start| start.day).or(after.enabled_days().next())?))
        }) {
            effects.extend(capped(super::watering::litres_per_pass(&controller, site, after, day)));
            let layout = after.layout(day);
            let on = layout.members().map(|(slot, member)| (member.output, [slot.from, slot.until]));
            timeline = crate::preview::timeline(site, on);
        }
        let starters = site.starters_of(id).filter(|starter| starter.active);
        effects.extend(capped(
            starters.map(|starter| format!("Started by {}", quoted(&starter.name))).collect(),
        ));
        effects.extend(next_start.map(|start| format!("Next start {}", wording::start(site, start))));
        let conflicts = after.map(|after| conflicts(context, site, after)).unwrap_or_default();
        Ok(Preview {
            summary: self.versions.summary(self.is_started),
            effects,
            conflicts,
            plan_before,
            plan_after,
            timeline,
        })
    }

    async fn apply(self, context: &Context, _: &Name) -> Result<Edited<R>, Failure> {
        let (site, after) = (context.engine.site(), self.versions.after());
        let mut warnings = Warnings::of(&after.map(|after| site.check_sequence(after)).unwrap_or_default());
        if self.versions.before() != after {
            warnings.warnings.extend(context.replace_site(self.versions.applied_to(&site)?).await?);
        }
        let Sequence { id, name, .. } = self.versions.latest();
        let next_start = context.engine.controller().next_start(*id, context.engine.now().wall);
        Ok(Edited {
            function_id: *id,
            name: name.clone(),
            report: self.report,
            is_activated: after.is_some_and(|after| after.active),
            next_start: next_start.map(|start| site.local_time(start.at)),
            warnings,
        })
    }

    fn targets(&self) -> Vec<Target> {
        let before = self.versions.before();
        let used = before.into_iter().flat_map(Sequence::outputs).collect::<Vec<_>>();
        let added = self.versions.latest().outputs().filter(|output| !used.contains(output));
        let sequence = before.map(|before| Target::Sequence(before.id));
        sequence.into_iter().chain(added.map(Target::Output)).collect()
    }

    fn event(&self, context: &Context) -> Result<Option<Event>, Failure> {
        Ok(Some(Event::Install(Arc::new(self.versions.applied_to(&context.engine.site())?))))
    }

    fn is_inert(&self) -> bool {
        match &self.versions {
            Versions::Create(new) => !new.active,
            // A pass that was started by hand runs as it was approved, whatever is edited meanwhile.
            Versions::Replace { before, after } => {
                !(before.active || after.active || self.is_started) || unnamed(before) == unnamed(after)
            }
            Versions::Delete(_) => false,
        }
    }
}
