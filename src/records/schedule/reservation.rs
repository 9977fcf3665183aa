//! What is due of a reservation, given the time. It reads no clock and moves nothing.

use std::time::Duration;

use headgate_control::ClockTrust;
use headgate_site::{Name, OutputId, Percent, Site};
use headgate_store::column::word_enum;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Job, JobState, Task};

/// A time that is noticed later than this is missed.
pub const GRACE: SignedDuration = SignedDuration::from_secs(60);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reservation {
    pub output: OutputId,
    /// For when the output is gone.
    pub output_name: Name,
    /// Without one, it switches off.
    pub run: Option<Run>,
    /// A digest of the output and the site's time, as they were approved.
    pub version: String,
    pub due: Option<Timestamp>,
    pub last: Option<Firing>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub level: Percent,
    pub duration: Duration,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Firing {
    pub due: Timestamp,
    pub noticed: Timestamp,
    pub outcome: FiringOutcome,
    pub detail: Option<String>,
}

word_enum!(FiringOutcome, "an outcome" {
    /// Recorded before anything moves.
    Begun = "begun",
    Ran = "ran",
    /// By a rain delay, which a person has set.
    Skipped = "skipped",
    Refused = "refused",
    Missed = "missed",
    Unknown = "unknown",
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Until this time, or else until something changes.
    Wait(Option<Timestamp>),
    Fire(Timestamp),
    Miss(Timestamp, &'static str),
    /// Its last firing was begun and never finished.
    Interrupted(Timestamp),
    /// The clock that missed this time was ahead, and the time is still to come.
    Rearm(Timestamp),
}

impl Job {
    pub fn step(&self, site: &Site, now: Timestamp, trust: ClockTrust) -> Step {
        let Some(Reservation { due, last, .. }) = self.reservation().filter(|_| self.is_watched()) else {
            return Step::Wait(None);
        };
        let is_trusted = matches!(trust, ClockTrust::Vouched(_));
        match last {
            Some(last) if last.outcome == FiringOutcome::Begun => return Step::Interrupted(last.due),
            Some(last) if last.outcome == FiringOutcome::Missed && is_trusted && now < last.noticed => {
                let coming = self.timing.after(site, now.max(self.spent)).next();
                if let Some(coming) = coming.filter(|coming| due.is_none_or(|due| *coming < due)) {
                    return Step::Rearm(coming);
                }
            }
            _ => {}
        }
        let Some(due) = due.filter(|_| trust != ClockTrust::Waiting) else { return Step::Wait(None) };
        let too_late = due.checked_add(GRACE).unwrap_or(due);
        if due <= self.spent {
            Step::Miss(due, "its time came before a backup was restored, so it may have run already")
        } else if now >= too_late && is_trusted {
            Step::Miss(due, "Headgate was not running, or its clock was wrong")
        } else if now >= too_late {
            Step::Miss(due, "nothing has vouched for the clock")
        } else if !is_trusted {
            Step::Wait(Some(too_late))
        } else if now < due {
            Step::Wait(Some(due))
        } else {
            Step::Fire(due)
        }
    }

    /// Whether the passing of time can still call for anything.
    pub fn is_watched(&self) -> bool {
        let outcome = self.reservation().map(|own| own.last.as_ref().map(|last| last.outcome));
        match self.state {
            JobState::Pending => outcome.is_some(),
            JobState::Failed => outcome == Some(Some(FiringOutcome::Missed)),
            _ => false,
        }
    }

    /// Notes what became of one time, and moves on to the next.
    pub fn record(&mut self, site: &Site, firing: Firing) {
        let Task::Switch(reservation) = &mut self.task else { return };
        let mut passed = firing.due.max(self.spent);
        if firing.outcome == FiringOutcome::Missed {
            // All that are too late go together, and the one that is due just now still runs.
            passed = passed.max(firing.noticed.checked_sub(GRACE).unwrap_or(passed));
        } else {
            self.spent = passed;
        }
        reservation.due = self.timing.after(site, passed).next();
        self.state = match firing.outcome {
            _ if reservation.due.is_some() => JobState::Pending,
            FiringOutcome::Begun => JobState::Pending,
            FiringOutcome::Ran | FiringOutcome::Skipped => JobState::Completed,
            _ => JobState::Failed,
        };
        reservation.last = Some(firing);
    }

    /// Makes it wait for `due`.
    pub fn arm(&mut self, due: Timestamp) {
        if let Task::Switch(reservation) = &mut self.task {
            reservation.due = Some(due);
            reservation.last.take_if(|last| last.outcome == FiringOutcome::Missed && last.due >= due);
        }
        (self.state, self.note) = (JobState::Pending, None);
    }
}
