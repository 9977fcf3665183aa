//! What an output is doing, as every tool tells it.

use std::time::Duration;

use headgate_control::{Cause, Commanded, Controller, Ending, Mode, MotorStatus, Now};
use headgate_hal::Reported;
use headgate_site::{Name, Output, OutputId, OutputKind, Percent};
use serde::{Deserialize, Serialize};

use super::ModeName;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OutputState {
    pub device_id: OutputId,
    pub name: Name,
    pub kind: OutputKind,
    /// Such as `House 1 > Bench A`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
    /// `None` just after a start, while a valve waits for its pump to stop.
    pub commanded: Option<Commanded>,
    pub reported: Reported,
    /// The device has answered the current command, and agrees with it.
    pub confirmed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commanded_level: Option<Percent>,
    /// Only once the device has confirmed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reported_level: Option<Percent>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub motor: Option<MotorStatus>,
    pub mode: ModeName,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode_by: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode_since: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode_until: Option<String>,
    /// Why schedules cannot run it, other than the stop and the hold below.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked: Option<String>,
    /// Since it was told to be on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds_on: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ends_in_sec: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ends_at: Option<String>,
    /// Who has it on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// For how much longer sequences leave it alone, after a person's "off".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held_back_sec: Option<u64>,
    /// A stop covers it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stopped: bool,
    /// The end of a sentence that begins with the output's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
}

/// What is said of an output whose confirmation is overdue.
pub(crate) fn failing(reported: Reported) -> &'static str {
    if reported == Reported::Unknown { "is not answering" } else { "is not obeying" }
}

/// Rounded up, so that what has not ended never shows zero.
pub(crate) fn seconds_left(left: Duration) -> u64 {
    left.as_secs_f64().ceil() as u64
}

impl OutputState {
    pub(crate) fn of(controller: &Controller, output: &Output, now: Now) -> Option<Self> {
        let (site, status) = (controller.site(), controller.output_status(output.id, now.mono)?);
        let closing = status.waits_for_pump.then(|| "closing after its pump".to_owned());
        let causes: Vec<_> = status.causes.iter().map(Cause::to_string).chain(closing).collect();
        let silence = failing(status.reported);
        let level = status.level.filter(|_| site.takes_level(output));
        let blocked = status.blocked.filter(|why| !matches!(why, Ending::Stopped { .. } | Ending::HeldBack));
        Some(Self {
            device_id: output.id,
            name: output.name.clone(),
            kind: output.kind,
            place: site.path(output.place),
            commanded: status.commanded,
            reported: status.reported,
            confirmed: status.confirmed,
            commanded_level: level,
            reported_level: level.filter(|_| status.confirmed),
            motor: status.motor,
            mode: match status.mode.as_ref().map(|taken| taken.mode) {
                None | Some(Mode::Auto) => ModeName::Auto,
                Some(Mode::Hand(_)) => ModeName::Hand,
                Some(Mode::Off) => ModeName::Off,
            },
            mode_since: status.mode.as_ref().map(|taken| site.local_time(taken.since)),
            mode_until: status.mode.as_ref().and_then(|taken| Some(site.local_time(taken.until?))),
            mode_by: status.mode.map(|taken| taken.by),
            blocked: blocked.map(|why| why.to_string()),
            seconds_on: status.on_for.map(|on_for| on_for.as_secs()),
            started_at: status.on_since.map(|at| site.local_time(at)),
            ends_in_sec: status.ends_in.map(seconds_left),
            ends_at: status.ends_in.map(|left| site.local_time(now.wall_at(now.mono + left))),
            reason: (!causes.is_empty()).then(|| causes.join(" and ")),
            held_back_sec: status.held_back_for.map(seconds_left),
            stopped: status.stopped,
            fault: status.fault.map(|fault| fault.to_string()).or(status.overdue.then(|| silence.to_owned())),
        })
    }

    pub(crate) fn all(controller: &Controller, now: Now) -> impl Iterator<Item = Self> {
        controller.site().outputs.iter().filter_map(move |output| Self::of(controller, output, now))
    }
}
