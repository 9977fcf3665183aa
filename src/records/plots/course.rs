//! A plot's stages with their dates, and the edits that keep them in order. Errors are sentences.

use std::collections::BTreeMap;

use headgate_site::Name;
use jiff::ToSpan;
use jiff::civil::Date;

use super::{Plot, Transition};
use crate::programs::{Curve, LONGEST_STAGE, MOST_STAGES, Recipe, Stage, StageKey};

const MOST_TRANSITIONS: usize = 500;

#[derive(Clone, Debug)]
pub struct Dated {
    pub stage: Stage,
    /// Not known after a stage that has no length.
    pub start: Option<Date>,
    pub is_confirmed: bool,
}

pub struct Course {
    pub stages: Vec<Dated>,
    curves: BTreeMap<String, Curve>,
    started_on: Date,
    auto_advance: bool,
}

#[derive(Clone, Copy)]
pub enum Move {
    /// The stage's length, which moves the start of the next.
    Length(i32),
    By(i32),
    To(Date),
}

fn plus(date: Date, days: i32) -> Date {
    date.saturating_add(days.clamp(-1_000_000, 1_000_000).days())
}

impl Course {
    pub fn of(plot: &Plot, recipe: Option<&Recipe>) -> Self {
        let own = &plot.own;
        let mut stages = recipe.map(|recipe| recipe.stages.clone()).unwrap_or_default();
        for (after, stage) in &own.added {
            // The program may have gained a stage of this key since.
            if stages.iter().any(|known| known.key == stage.key) {
                continue;
            }
            let behind = |key: &StageKey| {
                stages.iter().position(|known| known.key == *key).map_or(stages.len(), |at| at + 1)
            };
            let at = after.as_ref().map_or(0, behind);
            // So that adding a stage does not take a crop's climate away.
            let targets =
                stages.get(at.saturating_sub(1)).map(|near| near.targets.clone()).unwrap_or_default();
            stages.insert(at, Stage { targets, ..stage.clone() });
        }
        stages.retain(|stage| !own.removed.contains(&stage.key));

        let mut dated: Vec<Dated> = Vec::new();
        for mut stage in stages {
            if let Some(guidance) = own.guidance.get(&stage.key) {
                stage.guidance = guidance.clone();
            }
            stage.targets.extend(own.targets.get(&stage.key).cloned().unwrap_or_default());
            let confirmed = own.ledger.iter().rfind(|entry| !entry.undone && entry.stage_key == stage.key);
            let start = match dated.last() {
                None => Some(plot.started_on),
                Some(before) => {
                    let planned =
                        own.planned_starts.get(&stage.key).copied().filter(|date| Some(*date) > before.start);
                    let by_length =
                        before.start.zip(before.stage.days).map(|(start, days)| plus(start, days.into()));
                    confirmed.map(|entry| entry.started_on).or(planned).or(by_length)
                }
            };
            dated.push(Dated { stage, start, is_confirmed: confirmed.is_some() });
        }
        // A stage that was confirmed early cuts short those before it.
        let mut latest = None;
        for stage in dated.iter_mut().rev() {
            if latest.is_some() {
                stage.start = stage.start.min(latest).or(latest);
            }
            latest = stage.start;
        }
        let curves = recipe.map(|recipe| recipe.curves.clone()).unwrap_or_default();
        Self { stages: dated, curves, started_on: plot.started_on, auto_advance: plot.auto_advance }
    }

    fn latest(&self, on: Date, counts: impl Fn(&Dated) -> bool) -> Option<usize> {
        let begun = self
            .stages
            .iter()
            .rposition(|stage| stage.start.is_some_and(|start| start <= on) && counts(stage));
        begun.or((self.started_on <= on && !self.stages.is_empty()).then_some(0))
    }

    /// The index of the stage that the plot is in.
    pub fn current(&self, on: Date) -> Option<usize> {
        self.latest(on, |stage| self.auto_advance || stage.is_confirmed)
    }

    pub fn stage_on(&self, on: Date) -> Option<&Dated> {
        self.stages.get(self.current(on)?)
    }

    /// The stage, with the targets that hold on that day.
    pub fn wanted_on(&self, on: Date) -> Option<Stage> {
        let (mut stage, day) = (self.stage_on(on)?.stage.clone(), (on - self.started_on).get_days() + 1);
        stage
            .targets
            .extend(self.curves.iter().filter_map(|(key, curve)| Some((key.clone(), curve.on(day)?))));
        Some(stage)
    }

    /// The days on which its targets may change.
    pub fn turns(&self) -> impl Iterator<Item = Date> {
        let curved = self.curves.values().flat_map(Curve::days).map(|day| plus(self.started_on, day - 1));
        self.stages.iter().filter_map(|stage| stage.start).chain(curved)
    }

    /// The stage that the calendar has reached, if that is further than the plot.
    pub fn proposed(&self, on: Date) -> Option<&Dated> {
        self.stages.get(self.latest(on, |_| true).filter(|due| Some(*due) > self.current(on))?)
    }

    /// The first day after the stage.
    pub fn end_of(&self, index: usize) -> Option<Date> {
        let Dated { stage, start, .. } = self.stages.get(index)?;
        self.stages
            .get(index + 1)
            .map_or_else(|| Some(plus((*start)?, stage.days?.into())), |next| next.start)
    }

    pub fn find(&self, typed: &str) -> Result<usize, String> {
        Stage::position(self.stages.iter().map(|dated| &dated.stage), typed).ok_or_else(|| {
            let keys: Vec<_> = self.stages.iter().map(|dated| dated.stage.key.to_string()).collect();
            format!("The plot has no stage \"{typed:.100}\". Its stages are [{}].", keys.join(", "))
        })
    }

    fn check_ahead(&self, index: usize, today: Date) -> Result<(), String> {
        match self.current(today).filter(|current| index <= *current) {
            Some(current) => Err(format!(
                "The plot is already in {}, and only later stages can be changed so.",
                self.stages[current].stage.name
            )),
            None => Ok(()),
        }
    }

    /// Returns the date.
    pub fn confirm(
        &self,
        plot: &mut Plot,
        index: usize,
        on: Option<Date>,
        today: Date,
        by: &Name,
    ) -> Result<Date, String> {
        let Dated { stage, start, .. } = &self.stages[index];
        let is_proposed = self.proposed(today).is_some_and(|due| due.stage.key == stage.key);
        let on = on.or(start.filter(|_| is_proposed));
        let on =
            on.ok_or_else(|| format!("{} is not due by the calendar, so give started_on.", stage.name))?;
        let last = self.stages.iter().rposition(|stage| stage.is_confirmed).unwrap_or(0);
        let Dated { stage: before, start: since, .. } = &self.stages[last];
        if on > today {
            return Err(format!("{on} has not come yet. To plan a date, use reschedule_plot_stage."));
        }
        if index <= last || Some(on) < *since {
            return Err(format!(
                "The plot reached {} on {}, so the stage and the date must come after that. undo_plot_stage takes a confirmation back.",
                before.name,
                since.unwrap_or(self.started_on)
            ));
        }
        if plot.own.ledger.len() >= MOST_TRANSITIONS {
            return Err(format!("A plot keeps {MOST_TRANSITIONS} confirmations at most."));
        }
        plot.own.ledger.push(Transition {
            stage_key: stage.key.clone(),
            started_on: on,
            by: by.clone(),
            undone: false,
        });
        Ok(on)
    }

    /// Later stages move with it.
    pub fn reschedule(&self, plot: &mut Plot, index: usize, wanted: Move, today: Date) -> Result<(), String> {
        let Dated { stage, start, .. } = &self.stages[index];
        let start = || start.ok_or_else(|| format!("{} has no date yet, so give started_on.", stage.name));
        let (index, date) = match wanted {
            Move::Length(days) if !(1..=LONGEST_STAGE.into()).contains(&days) => {
                return Err(format!("days is from 1 to {LONGEST_STAGE}."));
            }
            Move::Length(days) => (index + 1, plus(start()?, days)),
            Move::By(days) => (index, plus(start()?, days)),
            Move::To(date) => (index, date),
        };
        self.check_ahead(index, today)?;
        let Some(before) = index.checked_sub(1).map(|before| &self.stages[before]) else {
            return Err("The first stage starts with the plot. Change started_on with modify_plot.".into());
        };
        if date < today || self.stages[..index].iter().any(|earlier| earlier.start >= Some(date)) {
            return Err(format!(
                "{date} is in the past, or not after the start of {}. For what has happened, use confirm_plot_stage.",
                before.stage.name
            ));
        }
        let Some(moved) = self.stages.get(index) else {
            plot.expected_end_on = Some(date);
            return Ok(());
        };
        let shift = moved.start.map_or(0, |old| (date - old).get_days());
        for later in &self.stages[index + 1..] {
            plot.own
                .planned_starts
                .entry(later.stage.key.clone())
                .and_modify(|date| *date = plus(*date, shift));
        }
        plot.own.planned_starts.insert(moved.stage.key.clone(), date);
        Ok(())
    }

    /// `at` is the index that it will have.
    pub fn add(&self, plot: &mut Plot, at: usize, stage: Stage, today: Date) -> Result<(), String> {
        self.check_ahead(at, today)?;
        if self.stages.len() >= MOST_STAGES || plot.own.added.len() >= MOST_STAGES {
            return Err(format!("A plot has {MOST_STAGES} stages at most."));
        }
        if stage.days.is_none_or(|days| !(1..=LONGEST_STAGE).contains(&days)) {
            return Err(format!("days is from 1 to {LONGEST_STAGE}."));
        }
        if self.stages.iter().any(|known| known.stage.key == stage.key)
            || plot.own.removed.contains(&stage.key)
        {
            return Err(format!("The plot has, or had, a stage {}. Choose another name.", stage.key));
        }
        plot.own.added.push((at.checked_sub(1).map(|before| self.stages[before].stage.key.clone()), stage));
        Ok(())
    }

    pub fn remove(&self, plot: &mut Plot, index: usize, today: Date) -> Result<(), String> {
        self.check_ahead(index, today)?;
        plot.own.removed.push(self.stages[index].stage.key.clone());
        Ok(())
    }

    /// With the lengths that they have on this plot. Those that were skipped are left out.
    pub fn as_stages(&self) -> Vec<Stage> {
        let lengths = self.stages.iter().enumerate().map(|(index, Dated { stage, start, .. })| {
            let days = start.zip(self.end_of(index)).map(|(start, end)| (end - start).get_days());
            Stage { days: days.and_then(|days| days.try_into().ok()).or(stage.days), ..stage.clone() }
        });
        lengths.filter(|stage| stage.days != Some(0)).collect()
    }
}
