//! A sequence's schedule and day plans, as results give them.

use std::time::Duration;

use headgate_control::Start;
use headgate_records::map::rounded;
use headgate_site::{
    DAY, Finding, FindingCode, Name, Sequence, Site, Slot, Step, TimeOfDay, Weekday, Window,
};
use jiff::{Timestamp, ToSpan};
use serde::{Deserialize, Serialize};

use super::wording::{following_pumps, names};

#[derive(Debug, Serialize, Deserialize)]
pub struct NamedDay {
    pub day: Weekday,
    pub day_name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ScheduleMode {
    /// Every enabled day has the same window, and no settings of its own for any step.
    Shared,
    PerDay,
}

/// A window. What it lacks is null, never made up.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Times {
    pub start: String,
    pub end: Option<String>,
    /// In seconds.
    pub period: Option<f64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct DayPlan {
    #[serde(flatten)]
    pub day: NamedDay,
    pub runs: bool,
    pub window_start: String,
    pub window_end: Option<String>,
    pub period_seconds: Option<f64>,
    /// Of the first pass.
    pub slots: Vec<SlotPlan>,
    pub following_pumps: Vec<String>,
    pub excluded: Vec<String>,
    pub one_pass_seconds: f64,
    pub runs_per_day: u32,
    #[serde(flatten)]
    pub warnings: Warnings,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SlotPlan {
    pub starts_at: String,
    pub ends_at: String,
    /// How long its outputs are on, overlaps included.
    pub minutes: f64,
    /// Each step's label, or else its output's name.
    pub devices: Vec<String>,
    /// The outputs' names, where a label stands for one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outputs: Option<Vec<String>>,
    pub simultaneous: bool,
    pub group: Option<Name>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub spans_whole_cycle: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Warnings {
    pub warnings: Vec<String>,
    pub warning_codes: Vec<WarningCode>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct WarningCode {
    pub code: FindingCode,
    pub blocks_activation: bool,
    #[serde(flatten)]
    pub figures: Figures,
}

/// Given in a day plan, with the codes that are about time. Times are in seconds.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Figures {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub span: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub period: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window_sec: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeats: Option<u32>,
}

impl From<Weekday> for NamedDay {
    fn from(day: Weekday) -> Self {
        Self { day, day_name: day.short_name().to_owned() }
    }
}

impl ScheduleMode {
    pub(super) fn of(sequence: &Sequence) -> Self {
        let usual = first_window(sequence);
        let mut days = sequence.enabled_days().map(|day| sequence.day(day));
        if days.all(|day| day.window == usual && day.overrides.is_empty()) {
            Self::Shared
        } else {
            Self::PerDay
        }
    }
}

impl From<Window> for Times {
    fn from(window: Window) -> Self {
        let end =
            |end: TimeOfDay| if end == TimeOfDay::MIDNIGHT { "24:00".to_owned() } else { end.to_string() };
        Self {
            start: window.start.to_string(),
            end: window.end.map(end),
            period: window.every.map(|every| every.as_secs_f64()),
        }
    }
}

/// Stands for the sequence where a result has room for only one window.
pub(super) fn first_window(sequence: &Sequence) -> Window {
    sequence.enabled_days().next().map_or(sequence.days[0].window, |day| sequence.day(day).window)
}

pub(super) fn label(site: &Site, step: &Step) -> String {
    step.label.as_ref().map_or(site.output_name(step.output), Name::as_str).to_owned()
}

impl Warnings {
    pub(super) fn of<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Self {
        let describe = |finding: &Finding| {
            let (code, blocks_activation) = (finding.code, finding.blocks);
            (finding.to_string(), WarningCode { code, blocks_activation, figures: Figures::default() })
        };
        let (warnings, warning_codes) = findings.into_iter().map(describe).unzip();
        Self { warnings, warning_codes }
    }
}

impl Figures {
    fn of(code: FindingCode, window: Window, pass: Duration) -> Self {
        let (span, window_sec) = (Some(pass.as_secs_f64()), Some(window.length().as_secs_f64()));
        let period = window.every.map(|every| every.as_secs_f64());
        match code {
            FindingCode::WindowCutoff => Self { span, window_sec, ..Self::default() },
            FindingCode::PeriodRestart => Self { span, period, ..Self::default() },
            FindingCode::RepeatsPerDay => {
                Self { span: None, period, window_sec, repeats: Some(window.passes(pass)) }
            }
            _ => Self::default(),
        }
    }
}

/// Milliseconds from the day's midnight to its first start. The sun's are those of the next such day, and a pass that
/// is to finish by a time may start the evening before.
pub(super) fn first_start(site: &Site, sequence: &Sequence, day: Weekday, now: Timestamp) -> i64 {
    let mut dates = site.timezone.to_datetime(now).date().series(1.day());
    let anchored = dates.find(|date| Weekday::of(*date) == day).and_then(|date| {
        let start = Start::anchored(site, sequence, date)?;
        Some(site.timezone.to_datetime(start.at).duration_since(date.into()).as_millis() as i64)
    });
    anchored.unwrap_or(sequence.day(day).window.start.since_midnight().as_millis() as i64)
}

/// So many milliseconds from any midnight.
pub(super) fn time_of_day(millis: i64) -> TimeOfDay {
    TimeOfDay::MIDNIGHT.plus(Duration::from_millis(millis.rem_euclid(DAY.as_millis() as i64).unsigned_abs()))
}

impl DayPlan {
    /// `findings` are those of the whole sequence.
    pub(super) fn of(
        site: &Site,
        sequence: &Sequence,
        day: Weekday,
        findings: &[Finding],
        now: Timestamp,
    ) -> Self {
        let (window, layout) = (sequence.day(day).window, sequence.layout(day));
        let first = time_of_day(first_start(site, sequence, day, now));
        let mut warnings = Warnings::of(findings.iter().filter(|finding| finding.days.contains(&day)));
        for warning in &mut warnings.warning_codes {
            warning.figures = Figures::of(warning.code, window, layout.length);
        }
        let is_left_out = |step: &&Step| !layout.members().any(|(_, member)| member.step == step.id);
        let Times { start, end, period } = Window { start: first, ..window }.into();
        Self {
            day: day.into(),
            runs: sequence.day(day).enabled,
            window_start: start,
            window_end: end,
            period_seconds: period,
            slots: layout.slots.iter().map(|slot| SlotPlan::of(site, sequence, first, slot)).collect(),
            following_pumps: names(
                site,
                following_pumps(site, layout.members().map(|(_, member)| member.output)),
            ),
            excluded: sequence.steps.iter().filter(is_left_out).map(|step| label(site, step)).collect(),
            one_pass_seconds: layout.length.as_secs_f64(),
            runs_per_day: window.passes(layout.length),
            warnings,
        }
    }
}

impl SlotPlan {
    fn of(site: &Site, sequence: &Sequence, start: TimeOfDay, slot: &Slot) -> Self {
        let minute = |offset| format!("{:.5}", start.plus(offset).to_string());
        let steps = slot
            .members
            .iter()
            .filter_map(|member| sequence.steps.iter().find(|step| step.id == member.step));
        let devices: Vec<_> = steps.map(|step| label(site, step)).collect();
        let outputs = names(site, slot.members.iter().map(|member| member.output));
        Self {
            starts_at: minute(slot.from),
            ends_at: minute(slot.until),
            minutes: rounded((slot.until - slot.from).as_secs_f64() / 60.0, 2),
            outputs: (outputs != devices).then_some(outputs),
            simultaneous: devices.len() > 1,
            devices,
            group: slot.group.clone(),
            spans_whole_cycle: slot.whole_pass,
        }
    }
}
