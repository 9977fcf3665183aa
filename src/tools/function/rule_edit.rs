//! The one change that creates, edits, activates, deactivates or deletes a function that is not a sequence.

use std::sync::Arc;

use headgate_control::Event;
use headgate_site::file::{self, LARGEST_FILE, MOST_FUNCTIONS};
use headgate_site::{Function, Name, Reference, Site};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::watering::litres_per_pass;
use super::wording::{self, quoted};
use super::{Edited, SequenceEdit, Warnings};
use crate::preview::{Trial, capped};
use crate::{Change, Context, Failure, Preview, Target};

#[derive(Serialize, Deserialize)]
pub struct RuleEdit<R> {
    /// `None` to create it.
    before: Option<Function>,
    after: Function,
    deletes: bool,
    /// It is active, or an active function calls it, whether or not the caller can see that one.
    is_in_use: bool,
    report: R,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FunctionEdit<R> {
    Sequence(SequenceEdit<R>),
    Rule(Box<RuleEdit<R>>),
}

impl<R> FunctionEdit<R> {
    /// With no `after`, it is deleted.
    pub(super) fn of_rule(
        context: &Context,
        before: Option<&Function>,
        after: Option<Function>,
        report: R,
    ) -> Result<Self, Failure> {
        let (whole, deletes) = (context.engine.whole().site(), after.is_none());
        let after = after.or(before.cloned()).ok_or(headgate_control::Refusal::Gone)?;
        let is_in_use = after.active || whole.is_in_use(after.id);
        let edit = RuleEdit { before: before.cloned(), after, deletes, is_in_use, report };
        edit.applied_to(&context.engine.site())?;
        Ok(Self::Rule(Box::new(edit)))
    }
}

impl<R> RuleEdit<R> {
    /// Checked again on approval, since other functions may have changed meanwhile.
    fn applied_to(&self, site: &Site) -> Result<Site, Failure> {
        let (mut next, after) = (site.clone(), &self.after);
        if self.deletes {
            next.functions.retain(|function| function.id != after.id);
            return match next.functions.iter().any(|other| other.rule.calls(after.id)) {
                true => {
                    Err(Failure::invalid("Another function calls this list. Take it out of that one first."))
                }
                false => Ok(next),
            };
        }
        match next.functions.iter_mut().find(|function| function.id == after.id) {
            Some(function) => function.clone_from(after),
            None => next.functions.push(after.clone()),
        }
        if self.before.as_ref().is_some_and(|before| before.active && !after.active) {
            return Ok(next);
        }
        let others = site.functions.iter().filter(|other| other.id != after.id).map(|other| &other.name);
        let mut names = others.chain(site.sequences.iter().map(|sequence| &sequence.name));
        if let Some(name) = names.find(|name| name.matches(&after.name)) {
            return Err(Failure::invalid(format!(
                "There is already a function {}. Choose another name.",
                quoted(name)
            )));
        }
        // Deactivating adds a byte to the file, and is never refused.
        let size = file::export(&next).len();
        let is_large =
            size + file::MOST_SEQUENCES + MOST_FUNCTIONS > LARGEST_FILE && size > file::export(site).len();
        if is_large || next.functions.len() > MOST_FUNCTIONS {
            let most = LARGEST_FILE >> 20;
            return Err(Failure::invalid(format!(
                "A site holds {MOST_FUNCTIONS} functions and {most} MiB. Delete one first."
            )));
        }
        let is_gone = |reference: &Reference| !next.has(reference);
        if after.rule.references().iter().any(is_gone) {
            return Err(headgate_control::Refusal::Gone.into());
        }
        // A list that is edited can close a loop in a trigger that calls it.
        let concerned = next.functions.iter().filter(|each| each.id == after.id || each.rule.calls(after.id));
        let flaws: Vec<_> = concerned.flat_map(|each| next.check_function(each)).collect();
        let words: Vec<_> = flaws.iter().map(|flaw| format!("{}. {}", flaw.cause, flaw.advice)).collect();
        match words.is_empty() {
            true => Ok(next),
            false => Err(Failure::invalid(format!(
                "{} cannot be like this: {}",
                quoted(&after.name),
                capped(words).join(" ")
            ))),
        }
    }

    fn summary(&self) -> String {
        let (after, before) = (&self.after, self.before.as_ref());
        let it = format!(
            "{} {}",
            after.rule.kind().word().replace('_', " "),
            quoted(&before.unwrap_or(after).name)
        );
        match (before.map(|before| before.active), after.active) {
            _ if self.deletes => format!("Delete the {it}. What it has on goes off at once."),
            (None, _) => format!("Create the {it}, inactive."),
            _ if before == Some(after) => format!("Leave the {it} as it is."),
            (Some(false), true) => {
                format!("Activate the {it}. From then on it switches its outputs by itself.")
            }
            (Some(true), false) => format!("Deactivate the {it}. What it has on goes off at once."),
            (Some(true), true) => format!("Change the active {it}. It follows at once."),
            (Some(false), false) if self.is_in_use => {
                format!("Change the {it}, which an active function calls.")
            }
            (Some(false), false) => format!("Change the inactive {it}."),
        }
    }
}

/// Its options that `shown` picks, one to a line, and then what the lists that it calls and the sequences that
/// it starts do.
fn plan(site: &Site, function: &Function, shown: impl Fn(&str) -> bool) -> Vec<String> {
    let state = if function.active { "Active." } else { "Inactive." }.to_owned();
    let rows = function.rule.options(site).into_iter().filter(|row| shown(&row.key));
    let own = rows.map(|row| {
        format!("{} = {}", row.key, row.value.map_or("(not set)".to_owned(), |value| value.to_string()))
    });
    let lists = site.lists_of(function).map(|list| {
        let state = if list.active { "" } else { " (inactive)" };
        format!("{}{state}: {}", quoted(&list.name), toml::Value::Table(file::options_of(site, list)))
    });
    let sequences = site.started_by(function).flat_map(|sequence| {
        let heading =
            format!("It starts one pass of {}, whatever the times in its plan:", quoted(&sequence.name));
        std::iter::once(heading).chain(wording::week(site, sequence))
    });
    std::iter::once(state).chain(own).chain(lists).chain(sequences).collect()
}

impl<R: Serialize + DeserializeOwned + Send + Sync + 'static> Change for RuleEdit<R> {
    type Output = Edited<R>;

    fn preview(&self, context: &Context) -> Result<Preview, Failure> {
        let (controller, now) = (context.engine.controller(), context.engine.now());
        let (site, after) = (controller.site(), &self.after);
        let next = Arc::new(self.applied_to(site)?);
        // Both sides show every option that either has set, so that a change to or from a default is seen.
        let set: Vec<_> =
            self.before.iter().chain([after]).map(|each| file::options_of(site, each)).collect();
        let shown = |key: &str| set.iter().any(|options| options.contains_key(key));
        let plan_before = self.before.as_ref().map(|before| plan(site, before, shown)).unwrap_or_default();
        let plan_after = if self.deletes { Vec::new() } else { plan(&next, after, shown) };

        let mut trial = Trial::of(&controller, now, Event::Install(next.clone()))?;
        let next_start = trial.controller().function_status(after.id).and_then(|status| status.next_start);
        trial.run_for(std::time::Duration::ZERO);
        let mut effects = trial.caused();
        let renamed = self.before.as_ref().is_some_and(|before| before.name != after.name);
        effects.extend(renamed.then(|| format!("Renamed to {}", quoted(&after.name))));
        effects.extend(next_start.map(|at| format!("Next start {}", site.local_time(at))));
        let mut conflicts = Vec::new();
        if self.is_in_use {
            let callers = next.functions.iter().filter(|other| other.active && other.rule.calls(after.id));
            effects.extend(callers.map(|caller| format!("Called by {}", quoted(&caller.name))));
        }
        if after.active && !self.deletes {
            let span = match &after.rule {
                headgate_site::Rule::DailySpan(span) => Some(span.start.until(span.end)),
                _ => None,
            };
            let held = after.rule.held().into_iter().filter_map(|output| Some((output, span?)));
            effects.extend(crate::preview::water_lines(&controller, next.runs_of(after).chain(held)));
            for started in next.started_by(after) {
                effects.push(format!("Starts {}", quoted(&started.name)));
                let day = started.enabled_days().next();
                effects.extend(
                    day.into_iter().flat_map(|day| litres_per_pass(&controller, &next, started, day)),
                );
            }
            let moved = next.moved_by(after);
            let set_off = next.set_off_by(moved.clone()).into_iter().filter(|other| other.active);
            effects.extend(set_off.map(|other| format!("May set off {}", quoted(&other.name))));
            let functions = next.functions.iter().filter(|other| other.active && other.id != after.id);
            let functions = functions.map(|other| (&other.name, next.moved_by(other)));
            let sequences = next.sequences.iter().filter(|sequence| sequence.active);
            let sequences = sequences
                .map(|each| (&each.name, each.steps.iter().map(|step| step.output).collect::<Vec<_>>()));
            conflicts.extend(functions.chain(sequences).filter_map(|(name, outputs)| {
                let shared = outputs.into_iter().find(|output| moved.contains(output))?;
                Some(format!("{} also switches {}.", quoted(name), site.output_name(shared)))
            }));
            conflicts.extend(super::list::holds(&controller));
        }
        Ok(Preview {
            summary: self.summary(),
            effects: capped(effects),
            conflicts: capped(conflicts),
            plan_before,
            plan_after,
            ..Preview::default()
        })
    }

    async fn apply(self, context: &Context, _: &Name) -> Result<Edited<R>, Failure> {
        let site = context.engine.site();
        let mut warnings = Warnings { warnings: Vec::new(), warning_codes: Vec::new() };
        if self.deletes || self.before.as_ref() != Some(&self.after) {
            warnings.warnings = context.replace_site(self.applied_to(&site)?).await?;
        }
        let status = context.engine.controller().function_status(self.after.id);
        Ok(Edited {
            function_id: self.after.id,
            name: self.after.name,
            report: self.report,
            is_activated: self.after.active && !self.deletes,
            next_start: status.and_then(|status| status.next_start).map(|at| site.local_time(at)),
            warnings,
        })
    }

    fn targets(&self) -> Vec<Target> {
        let own = self.before.as_ref().map(|before| Target::Function(before.id));
        own.into_iter().chain(self.after.rule.references().iter().map(Target::of)).collect()
    }

    fn event(&self, context: &Context) -> Result<Option<Event>, Failure> {
        Ok(Some(Event::Install(Arc::new(self.applied_to(&context.engine.site())?))))
    }

    fn is_inert(&self) -> bool {
        let after = &self.after;
        let only_renames = self
            .before
            .as_ref()
            .is_some_and(|before| (before.active, &before.rule) == (after.active, &after.rule));
        !self.deletes && (!self.is_in_use || only_renames)
    }
}

/// The same call on either kind of edit.
macro_rules! either {
    ($edit:expr, $inner:ident => $call:expr) => {
        match $edit {
            FunctionEdit::Sequence($inner) => $call,
            FunctionEdit::Rule($inner) => $call,
        }
    };
}

impl<R: Serialize + DeserializeOwned + Send + Sync + 'static> Change for FunctionEdit<R> {
    type Output = Edited<R>;

    fn preview(&self, context: &Context) -> Result<Preview, Failure> {
        either!(self, edit => edit.preview(context))
    }

    async fn apply(self, context: &Context, by: &Name) -> Result<Edited<R>, Failure> {
        either!(self, edit => edit.apply(context, by).await)
    }

    fn targets(&self) -> Vec<Target> {
        either!(self, edit => edit.targets())
    }

    fn event(&self, context: &Context) -> Result<Option<Event>, Failure> {
        either!(self, edit => edit.event(context))
    }

    fn is_inert(&self) -> bool {
        either!(self, edit => edit.is_inert())
    }
}
