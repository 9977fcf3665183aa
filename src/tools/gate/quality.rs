//! How well assistants get on with the tools, worked out from the audit. It names no user and no argument.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use headgate_access::Permission;
use headgate_store::audit::{self, CallState, Door, Fullness, Outline};
use jiff::Timestamp;
use serde::Serialize;

use super::Gate;
use crate::{Caller, Class, Failure, ReasonCode, find};

/// The server cannot see where a question ends, so calls this close together count as one bundle.
const LONGEST_GAP: Duration = Duration::from_secs(90);
const LONG_BUNDLE: u32 = 10;
const LOOK_UPS: &[&str] =
    &["resolve_target", "search_devices", "get_device_list", "open_drawer", "get_tool_detail"];
/// In place of a name that a model made up.
const UNKNOWN: &str = "unknown";

#[derive(Debug, Serialize)]
pub struct Quality {
    pub days: u16,
    pub transport: Option<Door>,
    /// Later than the period's start if older rows have made way.
    pub first_call: Option<Timestamp>,
    #[serde(flatten)]
    pub all: Outcomes,
    #[serde(flatten)]
    pub habits: Habits,
    pub by_drawer: BTreeMap<&'static str, Outcomes>,
    pub by_tool: BTreeMap<&'static str, Outcomes>,
}

#[derive(Debug, Default, Serialize)]
pub struct Outcomes {
    pub calls: u32,
    pub failed: u32,
    pub refused: u32,
    pub pending: u32,
    pub empty: u32,
    pub asked_back: u32,
    pub truncated: u32,
    pub read_ms: Spread,
}

#[derive(Debug, Default, Serialize)]
pub struct Habits {
    pub bundles: u32,
    pub calls_per_bundle: Spread,
    pub long_bundles: u32,
    pub bundles_begun_by_a_look_up: u32,
    pub bundles_that_opened_a_drawer: u32,
    pub bundles_that_used_the_drawer: u32,
    pub repeated_calls: u32,
    pub longest_repeat: u32,
    pub gap_ms: Spread,
}

/// Serialises as its median and 90th percentile, by nearest rank.
#[derive(Debug, Default)]
pub struct Spread(Vec<f32>);

impl Spread {
    pub fn percentile(&self, percent: usize) -> Option<f32> {
        let mut values = self.0.clone();
        let rank = (values.len() * percent).div_ceil(100).saturating_sub(1);
        (rank < values.len()).then(|| *values.select_nth_unstable_by(rank, f32::total_cmp).1)
    }
}

impl Serialize for Spread {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map([("median", self.percentile(50)), ("p90", self.percentile(90))])
    }
}

fn milliseconds(duration: Duration) -> f32 {
    duration.as_micros() as f32 / 1000.0
}

impl Outcomes {
    fn add(&mut self, row: &Outline, is_read: bool) {
        let is_question = row.reason_code == Some(ReasonCode::AmbiguousTarget.as_str());
        let is_empty = row.fullness == Fullness::Empty;
        // "Which one?" and "there is none" are answers.
        let state = if is_question || is_empty { CallState::Executed } else { row.state };
        self.calls += 1;
        self.failed += u32::from(state == CallState::Failed);
        self.refused += u32::from(matches!(state, CallState::Refused | CallState::ApprovalRejected));
        self.pending += u32::from(state == CallState::PendingApproval);
        self.empty += u32::from(is_empty);
        self.asked_back += u32::from(is_question);
        self.truncated += u32::from(row.fullness == Fullness::Cut);
        self.read_ms.0.extend((is_read && state == CallState::Executed).then(|| milliseconds(row.duration)));
    }
}

struct Bundle {
    ended: Timestamp,
    calls: u32,
    first_tool: &'static str,
    last_tool: &'static str,
    in_a_row: u32,
    opened_drawer: bool,
    used_drawer: bool,
}

impl Habits {
    /// A row's time is that of its answer.
    fn follow(&mut self, open: Option<Bundle>, row: &Outline, tool: &'static str) -> Bundle {
        let gap = |bundle: &Bundle| {
            Duration::try_from(row.at.duration_since(bundle.ended))
                .unwrap_or_default()
                .saturating_sub(row.duration)
        };
        let mut bundle = match open {
            Some(bundle) if gap(&bundle) <= LONGEST_GAP => {
                self.gap_ms.0.push(milliseconds(gap(&bundle)));
                bundle
            }
            over => {
                over.into_iter().for_each(|bundle| self.close(&bundle));
                Bundle {
                    ended: row.at,
                    calls: 0,
                    first_tool: tool,
                    last_tool: "",
                    in_a_row: 0,
                    opened_drawer: false,
                    used_drawer: false,
                }
            }
        };
        bundle.in_a_row = if bundle.last_tool == tool { bundle.in_a_row + 1 } else { 1 };
        self.repeated_calls += u32::from(bundle.in_a_row > 1);
        self.longest_repeat = self.longest_repeat.max(bundle.in_a_row);
        bundle.used_drawer |=
            bundle.opened_drawer && find(tool).is_some_and(|tool| !tool.spec.is_listed(true));
        bundle.opened_drawer |= tool == "open_drawer";
        Bundle { ended: row.at, calls: bundle.calls + 1, last_tool: tool, ..bundle }
    }

    fn close(&mut self, bundle: &Bundle) {
        self.bundles += 1;
        self.calls_per_bundle.0.push(bundle.calls as f32);
        self.long_bundles += u32::from(bundle.calls >= LONG_BUNDLE);
        self.bundles_begun_by_a_look_up += u32::from(LOOK_UPS.contains(&bundle.first_tool));
        self.bundles_that_opened_a_drawer += u32::from(bundle.opened_drawer);
        self.bundles_that_used_the_drawer += u32::from(bundle.used_drawer);
    }
}

struct Tally {
    quality: Quality,
    /// By user, key and door, in one text.
    open: HashMap<String, Option<Bundle>>,
    assistant: String,
}

impl Tally {
    fn new(days: u16, transport: Option<Door>) -> Self {
        let (first_call, all, habits, by_drawer, by_tool, open, assistant) = Default::default();
        let quality = Quality { days, transport, first_call, all, habits, by_drawer, by_tool };
        Self { quality, open, assistant }
    }

    fn add(&mut self, row: &Outline) {
        let quality = &mut self.quality;
        if row.door == Door::Prompt || quality.transport.is_some_and(|door| door != row.door) {
            return;
        }
        let spec = find(row.tool).map(|tool| &tool.spec);
        let (tool, drawer) = spec.map_or((UNKNOWN, UNKNOWN), |spec| (spec.name, spec.drawer.as_str()));
        let is_read = spec.is_some_and(|spec| spec.class == Class::Read);
        quality.first_call.get_or_insert(row.at);
        quality.all.add(row, is_read);
        quality.by_drawer.entry(drawer).or_default().add(row, is_read);
        quality.by_tool.entry(tool).or_default().add(row, is_read);
        self.assistant.clear();
        self.assistant.extend([row.user, "\n", row.key, "\n", row.door.as_str()]);
        let open = match self.open.get_mut(&self.assistant) {
            Some(open) => open,
            None => self.open.entry(self.assistant.clone()).or_default(),
        };
        *open = Some(quality.habits.follow(open.take(), row, tool));
    }

    fn finish(mut self) -> Quality {
        self.open.values().flatten().for_each(|bundle| self.quality.habits.close(bundle));
        self.quality
    }
}

impl Gate {
    pub async fn quality(
        &self,
        mut caller: Caller,
        days: u16,
        transport: Option<Door>,
    ) -> Result<Quality, Failure> {
        self.admit(&mut caller)?;
        if !caller.identity.can(Permission::ViewLogs) {
            let message = format!("This needs the permission {}.", Permission::ViewLogs);
            return Err(Failure::refused(ReasonCode::InsufficientRole, message));
        }
        if ![1, 7, 30].contains(&days) {
            return Err(Failure::invalid("days is 1, 7 or 30."));
        }
        let (store, _turn) = (&self.context().store, self.0.summing_up.lock().await);
        // With a failing disk, what is already there is still worth showing.
        super::commit(store.flush()).await.ok();
        let since = Timestamp::now() - Duration::from_hours(24 * u64::from(days));
        let tally = store.read(move |db| {
            let mut tally = Tally::new(days, transport);
            audit::each_by_assistants(db, since, |row| tally.add(row))?;
            Ok(tally)
        });
        Ok(tally.await?.finish())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn calls_are_bundled_by_assistant_and_by_gap() {
        let mut tally = Tally::new(1, None);
        let calls = [
            (0, "a", "open_drawer"),
            (1, "b", "get_system_brief"),
            (11, "a", "get_local_time"),
            (32, "a", "get_local_time"),
            (123, "a", "get_local_time"),
            (215, "a", "get_local_time"),
        ];
        for (second, key, tool) in calls {
            tally.add(&Outline {
                at: Timestamp::from_second(second).unwrap(),
                tool,
                user: "admin",
                key,
                door: Door::McpHttp,
                state: CallState::Executed,
                reason_code: None,
                duration: Duration::from_secs(1),
                fullness: Fullness::Whole,
            });
        }
        let expected = json!({
            "bundles": 3, "calls_per_bundle": { "median": 1.0, "p90": 4.0 }, "long_bundles": 0,
            "bundles_begun_by_a_look_up": 1, "bundles_that_opened_a_drawer": 1, "bundles_that_used_the_drawer": 1,
            "repeated_calls": 2, "longest_repeat": 3, "gap_ms": { "median": 20_000.0, "p90": 90_000.0 },
        });
        assert_eq!(json!(tally.finish().habits), expected);
    }
}
