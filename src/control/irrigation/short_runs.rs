//! Runs, and gaps between them, that are over before `fill` and `persist` are. No one of them shows a fault, but
//! several in a row do.

use std::time::Duration;

use super::FlowFault;
use super::flow::{Phase, Stretch, is_alike};
use super::pipework::Line;
use crate::Controller;

const FEWEST_IN_A_ROW: u32 = 3;

/// The latest stretches of one phase have all ended on this fault.
#[derive(Clone)]
pub(super) struct Doubt {
    phase: Phase,
    fault: FlowFault,
    count: u32,
    lasted: Duration,
}

impl Phase {
    fn shares_a_valve(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Flowing(own), Self::Flowing(others)) if own.iter().any(|id| others.contains(id)))
    }
}

impl Controller {
    /// Goes by its last reading, which the filling of the pipes has swayed least. Gives whether valves were locked.
    pub(super) fn judge_short_run(&mut self, line: &Line, ended: Stretch) -> bool {
        let (Some(latest), Some(state)) = (ended.latest, self.irrigation.lines.get_mut(&line.meter.input))
        else {
            return false;
        };
        let earlier = state.doubts.extract_if(.., |doubt| doubt.phase == ended.phase).next();
        let (Err(fault), false) = (latest, ended.was_right_after_fill()) else {
            // A pump may well fall short in each overlap of valves that are right by themselves.
            state.doubts.retain(|doubt| !doubt.phase.shares_a_valve(&ended.phase));
            return false;
        };
        let earlier = earlier.filter(|doubt| is_alike(doubt.fault, fault));
        let (count, lasted) = earlier.map_or((0, Duration::ZERO), |doubt| (doubt.count, doubt.lasted));
        let (count, lasted) = (count + 1, lasted + self.now.mono.since(ended.since));
        if count < FEWEST_IN_A_ROW || lasted < line.meter.fill + line.meter.persist {
            state.doubts.push(Doubt { phase: ended.phase, fault, count, lasted });
            return false;
        }
        match &ended.phase {
            Phase::Flowing(open) => self.shut_zones(open, fault),
            // A valve that is slow to close would show the same, so the supply is not locked.
            _ => self.report_leak(line, fault),
        }
        ended.phase != Phase::Idle
    }
}
