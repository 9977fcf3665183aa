//! The one alarm for all sensors that give no good reading.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use headgate_hal::Fault;
use headgate_site::{InputId, Severity};

use super::{AlarmKind, Controller, Mono, Sample};

/// After a sensor's maximum age, so that those that failed with it are in the same alarm.
const GATHER: Duration = Duration::from_secs(30);
/// While the alarm stands, further sensors raise it anew, but no more often than this.
const ANNOUNCE_EVERY: Duration = Duration::from_mins(10);
const MOST_NAMED: usize = 5;

#[derive(Clone, Default)]
pub(super) struct Silence {
    /// Those that the alarm is about.
    pub lost: Arc<BTreeSet<InputId>>,
    announced_at: Option<Mono>,
    /// No other sensor is due before this.
    look_at: Option<Mono>,
}

impl Controller {
    pub(super) fn take_sample(&mut self, sample: Sample) {
        let (input, is_sound) = (sample.input, self.is_sound(&sample));
        self.readings.take(sample, is_sound, self.now);
        self.judge_input(input);
        self.follow_sample(input);
        if is_sound && self.silence.lost.contains(&input) {
            self.keep_lost(|lost| lost != input);
        }
    }

    /// After a start or an edit.
    pub(super) fn review_alarms(&mut self) {
        self.forget_the_unwatched();
        self.judge_all();
    }

    /// An alarm goes with its sensor or its threshold.
    pub(super) fn forget_the_unwatched(&mut self) {
        let site = self.site.clone();
        self.keep_lost(|lost| site.input(lost).is_some());
        self.forget_removed_thresholds();
    }

    pub(super) fn watch_sensors(&mut self) {
        // A forecast gets no samples.
        if self.is_forecast {
            return;
        }
        self.judge_delayed();
        if !self.silence.look_at.is_some_and(|at| self.timer.reached(at)) {
            return;
        }
        let now = self.now.mono;
        let is_standing = !self.silence.lost.is_empty();
        let earliest =
            self.silence.announced_at.filter(|_| is_standing).map_or(now, |at| at + ANNOUNCE_EVERY);
        let is_told = |input| self.silence.lost.contains(&input) || self.functions.have_lost(input);
        let others = || self.readings.soundness().filter(|sensor| !is_told(sensor.input));
        let due = others().map(|sensor| (sensor.sound_until + GATHER).max(earliest)).min();
        self.silence.look_at = if due.is_some_and(|at| self.timer.reached(at)) {
            let failing: Vec<_> =
                others().filter(|sensor| sensor.is_failing || sensor.sound_until <= now).collect();
            Arc::make_mut(&mut self.silence.lost).extend(failing.iter().map(|sensor| sensor.input));
            self.silence.announced_at = Some(now);
            self.announce(AlarmKind::Sensors, self.describe_lost(), self.severity_of_lost(), false);
            self.timer.wake_by(now + ANNOUNCE_EVERY);
            Some(now + ANNOUNCE_EVERY)
        } else {
            due
        };
    }

    /// Some value is good, and so is each that an alarm watches.
    fn is_sound(&self, Sample { input, values }: &Sample) -> bool {
        let is_watched = |name: &String| {
            self.site
                .alarms
                .iter()
                .any(|rule| rule.reading.input == *input && rule.reading.measurement == *name)
        };
        let mut measured = self.readings(*input, self.measurements(*input), self.now.mono).zip(values);
        values.iter().any(Result::is_ok)
            && measured.all(|(before, value)| {
                let stands = matches!(value, Err(Fault::Absent)) && before.value.is_some();
                value.is_ok() || stands || !is_watched(&before.measurement.name)
            })
    }

    fn keep_lost(&mut self, keep: impl Fn(InputId) -> bool) {
        self.silence.look_at = Some(self.now.mono);
        let before = self.silence.lost.len();
        Arc::make_mut(&mut self.silence.lost).retain(|lost| keep(*lost));
        if self.silence.lost.is_empty() {
            self.clear(|kind| kind == AlarmKind::Sensors, None);
        } else if self.silence.lost.len() < before {
            let message = self.describe_lost();
            if let Some(alarm) = self.alarms.iter_mut().find(|alarm| alarm.kind == AlarmKind::Sensors) {
                alarm.message = message;
            }
            self.memory_changed = true;
        }
    }

    fn describe_lost(&self) -> String {
        let lost = self.site.inputs.iter().filter(|input| self.silence.lost.contains(&input.id));
        let names: Vec<_> = lost.take(MOST_NAMED).map(|input| input.name.as_str()).collect();
        match self.silence.lost.len() {
            1 => format!("{} gives no good reading.", names.concat()),
            count if count <= MOST_NAMED => {
                format!("{count} sensors give no good reading: {}.", names.join(", "))
            }
            count => format!("{count} sensors give no good reading, among them {}.", names.join(", ")),
        }
    }

    fn severity_of_lost(&self) -> Severity {
        self.severity_without(|input| self.silence.lost.contains(&input))
    }

    /// A critical alarm that cannot see is critical itself.
    pub(super) fn severity_without(&self, is_lost: impl Fn(InputId) -> bool) -> Severity {
        let blind = self.site.alarms.iter().filter(|rule| is_lost(rule.reading.input));
        blind.map(|rule| rule.severity).fold(Severity::Warning, Ord::max)
    }
}
