//! The one change that creates, edits, deletes or replaces a device.

use std::cell::LazyCell;
use std::sync::Arc;

use headgate_site::file::edit::{self, Action, DeviceEdit};
use headgate_site::file::{self, Imported, Mistake};
use headgate_site::{Difference, Input, InputId, Name, Output, OutputId, SequenceId, Site, diff};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::shapes::Inheritance;
use crate::preview::capped;
use crate::{Change, Context, Failure, Preview, ReasonCode, Spec, Target, find, hidden};

/// It holds the edit and not the site that results, so a stored request has no passwords in it, and
/// undoes nothing that was changed meanwhile.
#[derive(Serialize, Deserialize)]
pub struct DeviceChange {
    tool: String,
    edit: DeviceEdit,
    name: Name,
    summary: String,
    /// What the person is shown. It runs only if it would still do just this.
    differences: Vec<String>,
    on_map: Vec<String>,
    outputs: Vec<OutputId>,
    inputs: Vec<InputId>,
    sequences: Vec<SequenceId>,
    warnings: Vec<String>,
    /// The site that it was worked out on, and the result. Working it out reads the whole site file.
    #[serde(skip)]
    worked_out: Option<(Arc<Site>, Site)>,
}

#[derive(Debug, Serialize)]
pub struct DeviceChanged {
    pub status: &'static str,
    pub device_id: Uuid,
    pub name: Name,
    pub differences: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl DeviceChange {
    pub(super) fn new(
        context: &Context,
        spec: &Spec,
        edit: DeviceEdit,
        name: Name,
        summary: String,
    ) -> Result<Self, Failure> {
        if let Action::Create { keys, .. } | Action::Modify { keys, .. } = &edit.action
            && keys.contains_key(file::AI_ENABLED)
            && !context.caller.is_person()
        {
            let message = "Only a person can change is_ai_enabled, with `headgate ai hide` and `show`.";
            return Err(Failure::refused(ReasonCode::NeedsPerson, message));
        }
        // Mistakes and warnings are worded from what the caller may see.
        let (shown, old) = (context.engine.site(), context.engine.whole().site());
        let Imported { site: mut new, warnings } = edit.applied_to(&shown).map_err(Failure::invalid)?;
        if !context.caller.is_person() && old.hides_anything() {
            new = edit.applied_to(&old).map_err(|_| hidden::excluded())?.site;
            hidden::check_kept(&old, &new)?;
            check_reads_nothing_hidden(&old, &new, InputId(edit.id))?;
        }
        let differences = differences(&old, &new);
        let on_map = Inheritance::of(context, &edit)?.lines();
        if differences.is_empty() && on_map.is_empty() {
            return Err(Failure::invalid(match edit.action {
                Action::HandOver(_) => format!("Nothing uses {name}."),
                _ => "This would change nothing.".to_owned(),
            }));
        }
        let known = LazyCell::new(|| Vec::from_iter(edit::warnings(&shown).iter().map(Mistake::unplaced)));
        let warnings = warnings.iter().map(Mistake::unplaced).filter(|it| !known.contains(it)).collect();

        let named = |id: Uuid| id == edit.id || matches!(edit.action, Action::HandOver(heir) if heir == id);
        let disturbed = old.disturbed_by(&new);
        let supply = new.output(OutputId(edit.id)).and_then(|output| output.supply);
        let is_touched = |output: &&Output| {
            named(output.id.0)
                || disturbed.contains(&output.id)
                || supply == Some(output.id)
                || new.output(output.id) != Some(*output)
        };
        let inputs = old.inputs.iter().filter(|input| {
            named(input.id.0) || new.input(input.id).and_then(|it| new.sensor(it)) != old.sensor(input)
        });
        let sequences = old.sequences.iter().filter(|sequence| new.sequence(sequence.id) != Some(*sequence));
        Ok(Self {
            tool: spec.name.to_owned(),
            outputs: old.outputs.iter().filter(is_touched).map(|output| output.id).collect(),
            inputs: inputs.map(|input| input.id).collect(),
            sequences: sequences.map(|sequence| sequence.id).collect(),
            edit,
            name,
            summary,
            differences,
            on_map,
            warnings,
            worked_out: Some((old, new)),
        })
    }

    fn site_after(&self, old: &Arc<Site>) -> Result<Site, Failure> {
        if let Some((_, new)) = self.worked_out.as_ref().filter(|(basis, _)| Arc::ptr_eq(basis, old)) {
            return Ok(new.clone());
        }
        let new = self.edit.applied_to(old).ok().map(|imported| imported.site);
        new.filter(|new| differences(old, new) == self.differences).ok_or_else(|| {
            Failure::refused(
                ReasonCode::TargetChanged,
                "The site has changed since this was asked. Ask again.",
            )
        })
    }
}

/// A second input on a hidden input's hardware would show its readings.
fn check_reads_nothing_hidden(old: &Site, new: &Site, input: InputId) -> Result<(), Failure> {
    let hardware = |site: &Site, input: &Input| file::Hardware::of(site, site.board(&input.board)?);
    let Some(wanted) = new.input(input).and_then(|input| hardware(new, input)) else { return Ok(()) };
    let is_there = |other: &Input| hardware(old, other).as_ref() == Some(&wanted);
    let is_new = !old.input(input).is_some_and(is_there);
    if is_new && old.inputs.iter().any(|other| other.hidden_from_ai && is_there(other)) {
        return Err(hidden::excluded());
    }
    Ok(())
}

/// With every setting of what is added, since that is what a person must judge.
fn differences(old: &Site, new: &Site) -> Vec<String> {
    let line = |difference: &Difference| match difference.added_settings(new) {
        Some(settings) => format!("{difference}: {settings}"),
        None => difference.to_string(),
    };
    diff(old, new).iter().map(line).collect()
}

impl Change for DeviceChange {
    type Output = DeviceChanged;

    fn preview(&self, context: &Context) -> Result<Preview, Failure> {
        let old = context.engine.whole().site();
        let new = self.site_after(&old)?;
        let (controller, now) = (context.engine.controller(), context.engine.now().mono);
        let shown = controller.site();
        let mut effects = [&self.differences[..], &self.on_map].concat();
        for output in new.outputs.iter().filter(|it| it.id.0 == self.edit.id || self.outputs.contains(&it.id))
        {
            if old.output(output.id).and_then(|before| old.relay(before)) != new.relay(output) {
                let then = if output.motor.is_some() { ", and then to its safe position" } else { "" };
                effects.push(format!("{} is driven off on its new wiring{then}", output.name));
            }
        }
        let is_on = |id: &OutputId| controller.output_status(*id, now).is_some_and(|it| it.on_for.is_some());
        let closing = old.disturbed_by(&new).into_iter().filter(is_on);
        let mut conflicts: Vec<_> = closing
            .map(|id| format!("{} is on, and is closed first, on its old wiring.", shown.output_name(id)))
            .collect();
        let outputs = self.outputs.iter().filter_map(|id| Some((id.0, &shown.output(*id)?.name)));
        let inputs = self.inputs.iter().filter_map(|id| Some((id.0, &shown.input(*id)?.name)));
        for (id, name) in outputs.chain(inputs).take(MOST_TRACED) {
            let users = edit::users_of(shown, id).into_iter().filter(|user| user.is_active);
            conflicts.extend(users.map(|user| format!("{name} is in use by {}.", user.label)));
        }
        conflicts.extend(self.warnings.iter().cloned());
        Ok(Preview { effects, conflicts: capped(conflicts), ..Preview::of(&self.summary) })
    }

    async fn apply(self, context: &Context, by: &Name) -> Result<DeviceChanged, Failure> {
        let prepared = context.off_thread(move |context| {
            Ok((self.site_after(&context.engine.site())?, Inheritance::of(context, &self.edit)?, self))
        });
        let (site, shapes, Self { edit, name, mut differences, on_map, mut warnings, .. }) = prepared.await?;
        if shapes.lines() != on_map {
            return Err(crate::record::changed_meanwhile("map"));
        }
        warnings.extend(context.replace_site(site).await?);
        warnings.extend(shapes.save(context, by).await);
        differences.extend(on_map);
        let status = match edit.action {
            Action::Create { .. } => "created",
            Action::Modify { .. } => "modified",
            Action::Delete => "deleted",
            Action::HandOver(_) => "rebound",
        };
        Ok(DeviceChanged { status, device_id: edit.id, name, differences, warnings })
    }

    fn targets(&self) -> Vec<Target> {
        let outputs = self.outputs.iter().copied().map(Target::Output);
        let inputs = self.inputs.iter().copied().map(Target::Input);
        outputs.chain(inputs).chain(self.sequences.iter().copied().map(Target::Sequence)).collect()
    }

    /// Wiring can reach any relay, so it also needs rights over the site as a whole.
    fn steps(&self) -> Vec<(Spec, Vec<Target>)> {
        let both = |spec: Spec| vec![(spec, self.targets()), (spec, Vec::new())];
        find(&self.tool).map(|tool| both(tool.spec)).unwrap_or_default()
    }

    fn audit_note(&self) -> Option<String> {
        Some(self.differences.join("; "))
    }
}

/// Each costs a pass over the site.
const MOST_TRACED: usize = 32;
