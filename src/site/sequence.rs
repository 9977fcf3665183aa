//! A sequence: ordered steps and a weekly schedule.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{DAY, Name, OutputId, SequenceId, StepId, TimeOfDay};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sequence {
    pub id: SequenceId,
    pub name: Name,
    pub active: bool,
    /// How long neighbouring slots are on together.
    pub overlap: Duration,
    pub steps: Vec<Step>,
    /// Monday first.
    pub days: [Day; 7],
    #[serde(default)]
    pub watering: super::Watering,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub id: StepId,
    pub output: OutputId,
    pub label: Option<Name>,
    pub enabled: bool,
    /// Zero skips the step.
    pub run: Duration,
    /// Steps of one group switch together, where the first of them stands and for its duration.
    pub group: Option<Name>,
    pub mode: StepMode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepMode {
    Single,
    /// On from `lead` after the pass starts until `lag` before it ends.
    WholePass {
        lead: Duration,
        lag: Duration,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Day {
    pub enabled: bool,
    pub window: Window,
    pub overrides: BTreeMap<StepId, StepOverride>,
}

/// When passes start. A window belongs to the day on which it opens, and may cross midnight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    pub start: TimeOfDay,
    /// A pass that would end later is not started.
    pub end: Option<TimeOfDay>,
    /// From one start to the next. Without it there is one pass.
    pub every: Option<Duration>,
}

/// How one step differs on one weekday.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StepOverride {
    pub enabled: Option<bool>,
    pub run: Option<Duration>,
    pub group: Option<Grouping>,
    /// Steps with a position go first, in its order.
    pub position: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Grouping {
    Alone,
    With(Name),
}

/// 0 is Monday.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "u8", into = "u8")]
pub struct Weekday(u8);

#[derive(Debug, thiserror::Error)]
#[error("weekdays run from 0 (Monday) to 6 (Sunday)")]
pub struct WeekdayError;

impl Weekday {
    pub const ALL: [Self; 7] = [Self(0), Self(1), Self(2), Self(3), Self(4), Self(5), Self(6)];

    pub fn of(date: jiff::civil::Date) -> Self {
        Self(date.weekday().to_monday_zero_offset() as u8)
    }

    pub fn index(self) -> usize {
        self.0.into()
    }

    pub fn name(self) -> &'static str {
        ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"][self.index()]
    }

    pub fn short_name(self) -> &'static str {
        &self.name()[..3]
    }
}

impl TryFrom<u8> for Weekday {
    type Error = WeekdayError;

    fn try_from(number: u8) -> Result<Self, WeekdayError> {
        Self::ALL.get(usize::from(number)).copied().ok_or(WeekdayError)
    }
}

impl From<Weekday> for u8 {
    fn from(day: Weekday) -> Self {
        day.0
    }
}

/// Once, early in the morning, when least water is lost to sun and wind.
impl Default for Window {
    fn default() -> Self {
        Self { start: TimeOfDay::hour(6), end: None, every: None }
    }
}

impl Default for Day {
    fn default() -> Self {
        Self { enabled: true, window: Window::default(), overrides: BTreeMap::new() }
    }
}

impl Window {
    pub const SHORTEST_EVERY: Duration = Duration::from_secs(1);

    /// Repeats with no stated end stop at midnight.
    pub fn length(&self) -> Duration {
        match (self.end, self.every) {
            (Some(end), _) => self.start.until(end),
            (None, Some(_)) => self.start.until(TimeOfDay::MIDNIGHT),
            (None, None) => DAY,
        }
    }

    /// How many passes of this length start in the window.
    pub fn passes(&self, pass: Duration) -> u32 {
        match (self.length().checked_sub(pass), self.every) {
            (None, _) => 0,
            _ if pass.is_zero() => 0,
            (Some(_), None) => 1,
            (Some(spare), Some(every)) => {
                (spare.as_millis() / every.max(Self::SHORTEST_EVERY).as_millis()) as u32 + 1
            }
        }
    }
}

impl Step {
    pub fn new(output: OutputId, run: Duration) -> Self {
        Self {
            id: StepId::random(),
            output,
            label: None,
            enabled: true,
            run,
            group: None,
            mode: StepMode::Single,
        }
    }
}

impl Sequence {
    pub fn day(&self, day: Weekday) -> &Day {
        &self.days[day.index()]
    }

    pub fn day_mut(&mut self, day: Weekday) -> &mut Day {
        &mut self.days[day.index()]
    }

    pub fn enabled_days(&self) -> impl Iterator<Item = Weekday> {
        Weekday::ALL.into_iter().filter(|day| self.day(*day).enabled)
    }

    /// Every step, in that day's order and with that day's overrides applied.
    pub fn steps_on(&self, day: Weekday) -> Vec<Step> {
        let overrides = &self.day(day).overrides;
        let mut steps = self.steps.clone();
        steps.sort_by_key(|step| overrides.get(&step.id).and_then(|o| o.position).unwrap_or(usize::MAX));
        for step in &mut steps {
            let Some(differs) = overrides.get(&step.id) else { continue };
            step.enabled = differs.enabled.unwrap_or(step.enabled);
            step.run = differs.run.unwrap_or(step.run);
            match &differs.group {
                Some(Grouping::Alone) => step.group = None,
                Some(Grouping::With(group)) => step.group = Some(group.clone()),
                None => {}
            }
        }
        steps
    }
}
