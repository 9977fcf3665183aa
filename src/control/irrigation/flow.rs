//! The watch on each meter, while water runs and while none should.

use std::mem::discriminant;

use headgate_site::{InputId, OutputId, Quantity};

use super::pipework::Line;
use super::{FlowFault, WaterEvent};
use crate::mode::Taken;
use crate::{AlarmKind, Controller, Ending, Mono};

/// So many valves locked for one kind of fault point to their supply.
const FAULTS_OF_A_SUPPLY: usize = 3;
const SAMPLES_TO_LEARN: u32 = 3;

#[derive(Clone, Debug, PartialEq)]
enum Phase {
    /// Every valve and pump is known to be off.
    Idle,
    Changing,
    /// These are open, and their pumps run.
    Flowing(Vec<OutputId>),
}

#[derive(Clone)]
pub(super) struct LineState {
    phase: Phase,
    since: Mono,
    wrong: Option<(FlowFault, Mono)>,
    /// The sum and the count of this phase's flows, after the fill.
    learning: (f64, u32),
    read_at: Mono,
    counter: Option<f64>,
}

impl Controller {
    /// Litres a minute: as stated, or else as learned.
    pub fn expected_flow(&self, output: OutputId) -> Option<f64> {
        let stated = self.site.outputs[self.plumbing.index(output)?].water.flow;
        stated.or_else(|| self.irrigation.ledger.learned.get(&output).copied())
    }

    fn phase_of(&self, line: &Line) -> Phase {
        let relays = |zone: usize| [zone, self.plumbing.pump_of(zone)].map(|at| &self.outputs[at].relay);
        // A valve that is away may have been off for days, and a leak must still be seen.
        let is_shut = |zone: usize| self.outputs[zone].relay.was_idle;
        let is_open = |zone: &usize| relays(*zone).iter().all(|relay| relay.open_since().is_some());
        let open: Vec<_> = line.zones.iter().copied().filter(|&zone| !is_shut(zone)).collect();
        if open.is_empty() && line.zones.iter().all(|&zone| relays(zone)[1].was_idle) {
            Phase::Idle
        } else if !open.is_empty() && open.iter().all(is_open) {
            Phase::Flowing(open.into_iter().map(|zone| self.site.outputs[zone].id).collect())
        } else {
            Phase::Changing
        }
    }

    /// Follows what `drive` has done. Gives whether any lease has changed for it.
    pub(crate) fn review_lines(&mut self) -> bool {
        let (plumbing, now) = (self.plumbing.clone(), self.now.mono);
        let mut changed = false;
        for line in &plumbing.pipework.lines {
            let phase = self.phase_of(line);
            let old = self.irrigation.lines.remove(&line.meter.input);
            let (read_at, counter) = old.as_ref().map_or((now, None), |old| (old.read_at, old.counter));
            let state = match old {
                Some(old) if old.phase == phase => old,
                old => {
                    old.into_iter().for_each(|old| self.learn(&old));
                    LineState { phase, since: now, wrong: None, learning: (0.0, 0), read_at, counter }
                }
            };
            let due = state.read_at.max(state.since) + line.every;
            let is_flowing = matches!(state.phase, Phase::Flowing(_));
            self.irrigation.lines.insert(line.meter.input, state);
            if self.is_forecast && is_flowing && self.is_dosing() && self.timer.reached(due) {
                self.count_litres(line, None);
                changed = true;
            }
        }
        self.end_idle_injection() || changed
    }

    fn learn(&mut self, LineState { phase, learning: (sum, count), .. }: &LineState) {
        let Phase::Flowing(open) = phase else { return };
        let ([output], true) = (&open[..], *count >= SAMPLES_TO_LEARN) else { return };
        if let Some(valve) = self.site.output(*output).filter(|valve| self.expected_flow(valve.id).is_none())
        {
            let (output, name, flow) = (valve.id, valve.name.clone(), sum / f64::from(*count));
            self.ledger().learned.insert(output, flow);
            self.log_water(WaterEvent::Learned { output, name, flow });
            self.memory_changed = true;
        }
    }

    fn flow_in(&self, line: &Line) -> Option<f64> {
        match &self.irrigation.lines.get(&line.meter.input)?.phase {
            Phase::Flowing(open) if self.is_forecast => open.iter().map(|id| self.expected_flow(*id)).sum(),
            _ if self.is_forecast => None,
            _ => self.measured(&line.meter.flow(), Quantity::Flow),
        }
    }

    fn is_counted_by(&self, zone: usize, line: &Line) -> bool {
        let meters = [zone, self.plumbing.pump_of(zone)].map(|at| self.site.outputs[at].water.meter);
        meters[0].or(meters[1]).is_some_and(|meter| meter.input == line.meter.input)
    }

    /// The flow at this valve's meter, while the valve is known to be open and water is known to move.
    pub(super) fn flow_through(&self, zone: usize) -> Option<f64> {
        let line = self.plumbing.pipework.lines.iter().find(|line| self.is_counted_by(zone, line))?;
        let is_open = |at: usize| self.outputs[at].relay.open_since().is_some();
        self.flow_in(line).filter(|flow| *flow > 0.0 && is_open(zone) && is_open(self.plumbing.pump_of(zone)))
    }

    pub(super) fn follow_meter(&mut self, input: InputId) {
        let plumbing = self.plumbing.clone();
        let Some(line) = plumbing.pipework.lines.iter().find(|line| line.meter.input == input) else {
            return;
        };
        self.count_litres(line, self.measured(&line.meter.volume(), Quantity::Volume));
        if let Some(flow) = self.flow_in(line) {
            self.judge_flow(line, flow);
        }
    }

    /// By the meter's counter if it has one. Valves that are open together share by their expected flows.
    fn count_litres(&mut self, line: &Line, counter: Option<f64>) {
        let (now, flow) = (self.now.mono, self.flow_in(line));
        let open: Vec<_> =
            line.zones.iter().copied().filter(|&zone| self.outputs[zone].run.is_some()).collect();
        let opened = open.iter().map(|&zone| self.outputs[zone].relay.switched_at).min().unwrap_or(now);
        let max_age = self.site.input(line.meter.input).map(|input| input.max_age()).unwrap_or_default();
        let Some(state) = self.irrigation.lines.get_mut(&line.meter.input) else { return };
        let minutes = now.since(state.read_at.max(opened)).min(max_age).as_secs_f64() / 60.0;
        // What a counter gained before these valves opened is not theirs.
        let is_gap = opened.since(state.read_at) > max_age;
        let litres = match (counter, state.counter, flow) {
            (Some(total), Some(before), _) if total >= before && !is_gap => total - before,
            (_, _, Some(flow)) => flow * minutes,
            (Some(_), _, None) => 0.0,
            (None, _, None) if self.is_forecast => 0.0,
            (None, _, None) => return,
        };
        (state.read_at, state.counter) = (now, counter);

        let flows: Option<Vec<_>> =
            open.iter().map(|&zone| self.expected_flow(self.site.outputs[zone].id)).collect();
        let weights = flows.unwrap_or_else(|| vec![1.0; open.len()]);
        let total: f64 = weights.iter().sum();
        let shares = open.into_iter().zip(weights).filter(|(zone, _)| self.is_counted_by(*zone, line));
        let shares: Vec<_> = shares.map(|(zone, weight)| (zone, litres * weight / total)).collect();
        for (zone, litres) in shares {
            if let Some(run) = &mut self.outputs[zone].run {
                *run.litres.get_or_insert(0.0) += litres;
            }
            self.pour(zone, litres);
        }
    }

    fn judge_flow(&mut self, line: &Line, flow: f64) {
        let (meter, now) = (line.meter, self.now.mono);
        let settled = self.irrigation.lines.get(&meter.input).filter(|state| now >= state.since + meter.fill);
        let Some(phase) = settled.map(|state| state.phase.clone()) else { return };
        let (open, margin) = match phase {
            Phase::Changing => return,
            Phase::Idle => (Vec::new(), 0.0),
            Phase::Flowing(open) => (open, meter.tolerance / 100.0),
        };
        let expected: Option<f64> = open.iter().map(|output| self.expected_flow(*output)).sum();
        let fault = match expected {
            _ if open.is_empty() => (flow > meter.leak_above).then_some(FlowFault::Leak { flow }),
            _ if flow <= 0.0 => Some(FlowFault::Low { flow }),
            Some(expected) if flow < expected * (1.0 - margin) => Some(FlowFault::Low { flow }),
            Some(expected) if flow > expected * (1.0 + margin) => Some(FlowFault::High { flow }),
            _ => None,
        };
        let Some(state) = self.irrigation.lines.get_mut(&meter.input) else { return };
        let earlier = state.wrong.take();
        let Some(fault) = fault else {
            state.learning = (state.learning.0 + flow, state.learning.1 + 1);
            return;
        };
        let since = earlier.filter(|(kind, _)| is_alike(*kind, fault)).map_or(now, |(_, since)| since);
        if now < since + meter.persist {
            state.wrong = Some((fault, since));
        } else if open.is_empty() {
            self.report_leak(line, fault);
        } else {
            state.learning = (0.0, 0);
            let zones: Vec<_> = open.into_iter().filter_map(|output| self.plumbing.index(output)).collect();
            zones.into_iter().for_each(|zone| self.shut_zone(zone, fault));
        }
    }

    fn report_leak(&mut self, line: &Line, fault: FlowFault) {
        let name = self.site.input(line.meter.input).map_or("A meter", |input| input.name.as_str());
        self.raise(AlarmKind::Leak(line.meter.input), format!("{name} shows {fault}."));
        let supplies: Vec<_> = line.zones.iter().filter_map(|&zone| self.plumbing.supply(zone)).collect();
        supplies
            .into_iter()
            .filter(|_| line.meter.leak_locks)
            .for_each(|supply| self.lock_for(supply, fault));
    }

    fn shut_zone(&mut self, zone: usize, fault: FlowFault) {
        self.lock_for(zone, fault);
        let Some(supply) = self.plumbing.supply(zone) else { return };
        let faults =
            self.plumbing.valves(supply).iter().filter_map(|&at| self.outputs[at].taken.as_ref()?.fault);
        if faults.filter(|other| is_alike(*other, fault)).count() >= FAULTS_OF_A_SUPPLY {
            self.lock_for(supply, FlowFault::Supply);
        }
    }

    /// The lock is the one that `Mode::Off` sets, and is released in the same way.
    fn lock_for(&mut self, index: usize, fault: FlowFault) {
        if self.outputs[index].taken.as_ref().is_some_and(Taken::is_lock) {
            return;
        }
        let (output, name) = (self.site.outputs[index].id, self.site.outputs[index].name.clone());
        self.outputs[index].taken = Some(Taken::for_fault(fault, self.now));
        self.end_everything_on(index, &Ending::Flow(fault));
        let locked = WaterEvent::Locked { output, name, fault };
        let (kind, message) =
            (AlarmKind::Flow(output), format!("{locked}. Mend it, then set its mode to auto."));
        self.log_water(locked);
        self.announce(kind, message, kind.severity(), true);
    }
}

fn is_alike(a: FlowFault, b: FlowFault) -> bool {
    discriminant(&a) == discriminant(&b)
}
