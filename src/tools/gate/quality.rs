//! How well assistants get on with the tools, worked out from the audit. It names no user and no argument.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use headgate_access::Permission;
use headgate_site::Name;
use headgate_store::audit::{self, CallState, Door, Fullness, Row};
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
        // No value is negative, so they are in the order of their bits.
        let mut bits: Vec<_> = self.0.iter().map(|value| value.to_bits()).collect();
        let rank = (bits.len() * percent).div_ceil(100).saturating_sub(1);
        (rank < bits.len()).then(|| f32::from_bits(*bits.select_nth_unstable(rank).1))
    }
}

impl Serialize for Spread {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map([("median", self.percentile(50)), ("p90", self.percentile(90))])
    }
}

fn milliseconds(duration: Duration) -> f32 {
    duration.as_micros() as u64 as f32 / 1000.0
}

/// The calls of one assistant to one tool that ended alike.
struct Pattern {
    /// Its place in [`Tally::open`].
    assistant: usize,
    tool: &'static str,
    drawer: &'static str,
    is_in_a_drawer: bool,
    opens_a_drawer: bool,
    state: CallState,
    fullness: Fullness,
    is_question: bool,
    is_answered_read: bool,
    calls: u32,
    read_ms: Vec<f32>,
}

impl Pattern {
    fn of(row: &Row, assistant: usize) -> Self {
        let spec = find(&row.tool).map(|tool| &tool.spec);
        let (tool, drawer) = spec.map_or((UNKNOWN, UNKNOWN), |spec| (spec.name, spec.drawer.as_str()));
        let is_question = row.reason_code.as_deref() == Some(ReasonCode::AmbiguousTarget.as_str());
        // "Which one?" and "there is none" are answers.
        let state =
            if is_question || row.fullness == Fullness::Empty { CallState::Executed } else { row.state };
        Self {
            assistant,
            tool,
            drawer,
            is_in_a_drawer: spec.is_some_and(|spec| !spec.is_listed(true)),
            opens_a_drawer: tool == "open_drawer",
            state,
            fullness: row.fullness,
            is_question,
            is_answered_read: state == CallState::Executed
                && spec.is_some_and(|spec| spec.class == Class::Read),
            calls: 0,
            read_ms: Vec::new(),
        }
    }
}

impl Outcomes {
    fn add(&mut self, pattern: &Pattern) {
        let Pattern { state, fullness, calls, .. } = *pattern;
        let all_if = |holds: bool| if holds { calls } else { 0 };
        self.calls += calls;
        self.failed += all_if(state == CallState::Failed);
        self.refused += all_if(matches!(state, CallState::Refused | CallState::ApprovalRejected));
        self.pending += all_if(state == CallState::PendingApproval);
        self.empty += all_if(fullness == Fullness::Empty);
        self.asked_back += all_if(pattern.is_question);
        self.truncated += all_if(fullness == Fullness::Cut);
        self.read_ms.0.extend_from_slice(&pattern.read_ms);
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
    /// A call's time is that of its answer.
    fn follow(&mut self, open: Option<Bundle>, pattern: &Pattern, at: Timestamp, took: Duration) -> Bundle {
        let (tool, ended) = (pattern.tool, open.as_ref().map_or(at, |bundle| bundle.ended));
        let gap = Duration::try_from(at.duration_since(ended)).unwrap_or_default().saturating_sub(took);
        let mut bundle = match open {
            Some(bundle) if gap <= LONGEST_GAP => {
                self.gap_ms.0.push(milliseconds(gap));
                bundle
            }
            over => {
                over.into_iter().for_each(|bundle| self.close(&bundle));
                Bundle {
                    ended: at,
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
        bundle.used_drawer |= bundle.opened_drawer && pattern.is_in_a_drawer;
        bundle.opened_drawer |= pattern.opens_a_drawer;
        Bundle { ended: at, calls: bundle.calls + 1, last_tool: tool, ..bundle }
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
    /// `None` for those that do not count.
    patterns: Vec<Option<Pattern>>,
    /// By user, key and door, in one text: a place in `open`.
    assistants: HashMap<String, usize>,
    open: Vec<Option<Bundle>>,
}

impl Tally {
    fn new(days: u16, transport: Option<Door>) -> Self {
        let (first_call, all, habits, by_drawer, by_tool, patterns, assistants, open) = Default::default();
        let quality = Quality { days, transport, first_call, all, habits, by_drawer, by_tool };
        Self { quality, patterns, assistants, open }
    }

    fn finish(self) -> Quality {
        let mut quality = self.quality;
        self.open.iter().flatten().for_each(|bundle| quality.habits.close(bundle));
        for pattern in self.patterns.iter().flatten() {
            quality.all.add(pattern);
            quality.by_drawer.entry(pattern.drawer).or_default().add(pattern);
            quality.by_tool.entry(pattern.tool).or_default().add(pattern);
        }
        quality
    }
}

impl audit::Visitor for Tally {
    fn learn(&mut self, row: &Row) {
        let counts = row.door != Door::Prompt && self.quality.transport.is_none_or(|door| door == row.door);
        let who = format!("{}\n{}\n{}", row.user, row.key.as_ref().map_or("", Name::as_str), row.door);
        let assistant = *self.assistants.entry(who).or_insert(self.open.len());
        self.open.resize_with(self.assistants.len(), || None);
        self.patterns.push(counts.then(|| Pattern::of(row, assistant)));
    }

    fn visit(&mut self, pattern: usize, at: Timestamp, duration: Duration) {
        let Some(pattern) = &mut self.patterns[pattern] else { return };
        self.quality.first_call.get_or_insert(at);
        pattern.calls += 1;
        if pattern.is_answered_read {
            pattern.read_ms.push(milliseconds(duration));
        }
        let open = &mut self.open[pattern.assistant];
        *open = Some(self.quality.habits.follow(open.take(), pattern, at, duration));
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
            audit::each_by_assistants(db, since, &mut tally)?;
            Ok(tally)
        });
        Ok(tally.await?.finish())
    }
}

#[cfg(test)]
mod tests {
    use headgate_store::audit::Visitor;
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
        for (number, (second, key, tool)) in calls.into_iter().enumerate() {
            let row = Row {
                at: Timestamp::from_second(second).unwrap(),
                tool: tool.into(),
                arguments: "{}".into(),
                user: Name::literal("admin"),
                key: Some(Name::literal(key)),
                door: Door::McpHttp,
                kind: audit::Kind::Read,
                reason: None,
                confirmation: None,
                state: CallState::Executed,
                reason_code: None,
                duration: Duration::from_secs(1),
                reply_bytes: 0,
                fullness: Fullness::Whole,
            };
            tally.learn(&row);
            tally.visit(number, row.at, row.duration);
        }
        let expected = json!({
            "bundles": 3, "calls_per_bundle": { "median": 1.0, "p90": 4.0 }, "long_bundles": 0,
            "bundles_begun_by_a_look_up": 1, "bundles_that_opened_a_drawer": 1, "bundles_that_used_the_drawer": 1,
            "repeated_calls": 2, "longest_repeat": 3, "gap_ms": { "median": 20_000.0, "p90": 90_000.0 },
        });
        assert_eq!(json!(tally.finish().habits), expected);
    }
}
