//! When a sequence starts.

use headgate_site::{Sequence, Weekday};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::values::{self, WindowEdit};
use super::{EditStatus, Edited, NamedDay, ScheduleMode, SequenceEdit, Times, spec};
use crate::{Class, Context, Failure, Spec, Tool, WriteTool};

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct ModifySequenceSchedule {
    pub function_id: String,
    /// HH:MM
    pub start: Option<String>,
    /// HH:MM, or none.
    pub end: Option<String>,
    /// Start to start; 0 is once a day.
    pub period_seconds: Option<f64>,
    /// All days that run; 0 is Monday.
    #[schemars(with = "Option<Vec<i64>>")]
    pub weekdays: Option<Vec<Weekday>>,
    /// Change only this day's times.
    #[schemars(with = "Option<i64>")]
    pub day: Option<Weekday>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ScheduleModified {
    pub status: EditStatus,
    pub mode: ScheduleMode,
    pub applied: Vec<DayWindow>,
    pub enabled_weekdays: Vec<NamedDay>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct DayWindow {
    #[serde(flatten)]
    pub day: NamedDay,
    pub start: String,
    pub end: Option<String>,
    pub period_seconds: Option<f64>,
    pub runs_on_this_day: bool,
}

impl Tool for ModifySequenceSchedule {
    const SPEC: Spec = spec(
        "modify_sequence_schedule",
        "Reschedule a sequence",
        Class::Config,
        "Change when a sequence starts and repeats. If it is active, a person must approve.",
    );
    type Output = Edited<ScheduleModified>;
}

impl WriteTool for ModifySequenceSchedule {
    type Change = SequenceEdit<ScheduleModified>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        let site = context.engine.site();
        let before = values::sequence(&site, &self.function_id)?;
        let edit = WindowEdit::read(self.start.as_deref(), self.end.as_deref(), self.period_seconds)?;
        let mut after = before.clone();
        match self.weekdays.as_deref() {
            None if edit == WindowEdit::default() => {
                return Err(Failure::invalid(
                    "Give at least one of start, end, period_seconds and weekdays.",
                ));
            }
            None => {}
            Some([]) => {
                return Err(Failure::invalid(
                    "weekdays cannot be empty. To stop it running, use deactivate_function.",
                ));
            }
            Some(days) => {
                Weekday::ALL.into_iter().for_each(|day| after.day_mut(day).enabled = days.contains(&day))
            }
        }
        let named: Vec<_> = self.day.map_or_else(|| after.enabled_days().collect(), |day| vec![day]);
        // A week with one window keeps one, so that a day that is enabled later is like the others.
        let is_uniform =
            self.day.is_none() && before.days.iter().all(|day| day.window == before.days[0].window);
        for day in Weekday::ALL.into_iter().filter(|day| is_uniform || named.contains(day)) {
            after.day_mut(day).window = edit.applied_to(before.day(day).window)?;
        }
        let report = ScheduleModified {
            status: EditStatus::Modified,
            mode: ScheduleMode::of(&after),
            applied: named.into_iter().map(|day| DayWindow::of(&after, day)).collect(),
            enabled_weekdays: after.enabled_days().map(NamedDay::from).collect(),
        };
        SequenceEdit::replacing(context, before, after, report)
    }
}

impl DayWindow {
    fn of(sequence: &Sequence, day: Weekday) -> Self {
        let Times { start, end, period } = sequence.day(day).window.into();
        Self {
            day: day.into(),
            start,
            end,
            period_seconds: period,
            runs_on_this_day: sequence.day(day).enabled,
        }
    }
}
