//! The site's `[[alarm]]`s. Only a good reading raises or ends one.

use headgate_site::{AlarmId, AlarmRule, InputId};

use super::{AlarmKind, Controller, Mono};

/// Thresholds that a reading has passed, each with the time at which it did.
pub(super) type Passed = Vec<(AlarmKind, Mono)>;

impl AlarmKind {
    pub fn rule(self) -> Option<AlarmId> {
        match self {
            Self::Above(rule) | Self::Below(rule) => Some(rule),
            _ => None,
        }
    }
}

fn sides(rule: &AlarmRule) -> impl Iterator<Item = (AlarmKind, f64)> {
    let above = rule.above.map(|limit| (AlarmKind::Above(rule.id), limit));
    above.into_iter().chain(rule.below.map(|limit| (AlarmKind::Below(rule.id), limit)))
}

impl Controller {
    /// Whether an alarm of this rule stands, be it only for its latch.
    pub fn is_alarming(&self, rule: AlarmId) -> bool {
        self.alarms.iter().any(|alarm| alarm.kind.rule() == Some(rule))
    }

    pub(super) fn judge_input(&mut self, input: InputId) {
        let site = self.site.clone();
        site.alarms.iter().filter(|rule| rule.reading.input == input).for_each(|rule| self.judge(rule));
    }

    pub(super) fn judge_delayed(&mut self) {
        let site = self.site.clone();
        for (kind, _) in self.passed.clone() {
            site.alarms.iter().filter(|rule| Some(rule.id) == kind.rule()).for_each(|rule| self.judge(rule));
        }
    }

    pub(super) fn judge_all(&mut self) {
        self.site.clone().alarms.iter().for_each(|rule| self.judge(rule));
    }

    pub(super) fn forget_removed_thresholds(&mut self) {
        let site = self.site.clone();
        let exists = |kind| site.alarms.iter().flat_map(sides).any(|(own, _)| own == kind);
        self.passed.retain(|(kind, _)| exists(*kind));
        self.clear(|kind| kind.rule().is_some() && !exists(kind), None);
    }

    /// A gap in the readings does not restart the delay, or a flaky sensor could put an alarm off for ever.
    fn judge(&mut self, rule: &AlarmRule) {
        let Some(value) = self.value(&rule.reading) else { return };
        for (kind, limit) in sides(rule) {
            let is_above = matches!(kind, AlarmKind::Above(_));
            let excess = if is_above { value - limit } else { limit - value };
            let since = self.passed.extract_if(.., |(own, _)| *own == kind).next().map(|(_, since)| since);
            if self.alarms.iter().any(|alarm| alarm.kind == kind && !alarm.over) {
                // The margin makes 0.3 - 0.1 reach 0.2.
                if excess + rule.hysteresis <= rule.hysteresis * 1e-9 {
                    self.end_cause(kind, rule.latch);
                }
            } else if excess > 0.0 {
                let since = since.unwrap_or(self.now.mono);
                if self.timer.reached(since + rule.delay) {
                    let message = self.describe(rule, value, if is_above { "above" } else { "below" }, limit);
                    self.announce(kind, message, rule.severity, rule.latch);
                } else {
                    self.passed.push((kind, since));
                }
            }
        }
    }

    fn describe(&self, rule: &AlarmRule, value: f64, side: &str, limit: f64) -> String {
        let Some((input, measurement)) = self.site.measurement(&rule.reading) else {
            return rule.name.to_string();
        };
        let amount = |number: f64| format!("{number} {}", measurement.unit).trim_end().to_owned();
        let what = measurement.name.replace('_', " ");
        format!("{}: {} {what} reached {}, {side} {}.", rule.name, input.name, amount(value), amount(limit))
    }
}
