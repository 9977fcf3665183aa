//! The stop, the alarms and the sequences, as every tool tells them.

use headgate_control::{AlarmNumber, Controller, Now, StopScope};
use headgate_site::{Name, SequenceId, Severity};
use headgate_store::requests;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::device::seconds_left;
use crate::gate::queue::{self, Request};
use crate::{Caller, Context};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StopState {
    pub scope: StopScope,
    pub by: Name,
    pub since: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AlarmState {
    pub number: AlarmNumber,
    pub severity: Severity,
    pub message: String,
    pub since: String,
    /// It stays until a person acknowledges it. The others clear when their cause is over.
    pub needs_acknowledging: bool,
    pub cause_is_over: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub acknowledged_by: Option<Name>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SequenceState {
    pub function_id: SequenceId,
    pub name: Name,
    pub active: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running: Option<PassState>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_start: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PassState {
    pub seconds_running: u64,
    pub ends_in_sec: u64,
    pub ends_at: String,
    /// `None` for a scheduled pass.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_by: Option<Name>,
    /// Why it stands still. Its end is then counted as if it went on now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting: Option<String>,
}

impl StopState {
    pub(crate) fn of(controller: &Controller) -> Option<Self> {
        let stop = controller.stop()?;
        Some(Self { scope: stop.scope, by: stop.by.clone(), since: controller.site().local_time(stop.since) })
    }
}

impl AlarmState {
    /// Oldest first.
    pub(crate) fn all(controller: &Controller) -> impl DoubleEndedIterator<Item = Self> {
        controller.alarms().iter().map(|alarm| Self {
            number: alarm.number,
            severity: alarm.severity,
            message: alarm.message.clone(),
            since: controller.site().local_time(alarm.since),
            needs_acknowledging: alarm.latched && alarm.acknowledged_by.is_none(),
            cause_is_over: alarm.over,
            acknowledged_by: alarm.acknowledged_by.clone(),
        })
    }
}

impl SequenceState {
    /// Each with the time of its next start, to sort by.
    pub(crate) fn all(controller: &Controller, now: Now) -> impl Iterator<Item = (Self, Option<Timestamp>)> {
        let site = controller.site();
        site.sequences.iter().map(move |sequence| {
            let next = controller.next_start(sequence.id, now.wall).map(|start| start.at);
            let running = controller.pass_status(sequence.id, now.mono).map(|pass| PassState {
                seconds_running: pass.running_for.as_secs(),
                ends_in_sec: seconds_left(pass.ends_in),
                ends_at: site.local_time(now.wall_at(now.mono + pass.ends_in)),
                started_by: pass.started_by,
                waiting: pass.waiting_for.map(|why| why.to_string()),
            });
            let state = Self {
                function_id: sequence.id,
                name: sequence.name.clone(),
                active: sequence.active,
                running,
                next_start: next.map(|at| site.local_time(at)),
            };
            (state, next)
        })
    }
}

/// Those that the caller may know of. `None` if the database cannot be read, which must not hide
/// the live state.
pub async fn count_waiting(context: &Context, caller: &Caller) -> Option<usize> {
    let (pending, now): (Vec<Request>, _) =
        (context.store.read(requests::pending).await.ok()?, Timestamp::now());
    Some(
        pending
            .iter()
            .filter(|request| !request.is_overdue(now) && queue::is_visible(context, request, caller))
            .count(),
    )
}
