//! The watch on each meter, while water runs and while none should.

use std::mem::{discriminant, replace};

use headgate_site::{InputId, Meter, OutputId, Quantity};

use super::pipework::Line;
use super::short_runs::Doubt;
use super::{FlowFault, WaterEvent};
use crate::mode::Taken;
use crate::{AlarmKind, Controller, Ending, Mono};

/// So many valves locked for one kind of fault point to their supply.
const FAULTS_OF_A_SUPPLY: usize = 3;
const SAMPLES_TO_LEARN: u32 = 3;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Phase {
    /// Every valve and pump is known to be off.
    Idle,
    Changing,
    /// These are open, and their pumps run.
    Flowing(Vec<OutputId>),
}

/// The time for which a line has been in one phase.
#[derive(Clone)]
pub(super) struct Stretch {
    pub phase: Phase,
    pub since: Mono,
    /// What its latest reading showed, be it in the fill.
    pub latest: Option<Result<(), FlowFault>>,
    wrong: Option<(FlowFault, Mono)>,
    /// The sum and the count of its right flows, after the fill.
    learning: (f64, u32),
}

#[derive(Clone)]
pub(super) struct LineState {
    stretch: Stretch,
    pub doubts: Vec<Doubt>,
    read_at: Mono,
    counter: Option<f64>,
}

impl Stretch {
    fn new(phase: Phase, since: Mono) -> Self {
        Self { phase, since, latest: None, wrong: None, learning: (0.0, 0) }
    }

    pub fn was_right_after_fill(&self) -> bool {
        self.learning.1 > 0
    }
}

impl Controller {
    /// Litres a minute: as stated, or else as learned.
    pub fn expected_flow(&self, output: OutputId) -> Option<f64> {
        let stated = self.site.outputs[self.plumbing.index(output)?].water.flow;
        stated.or_else(|| self.irrigation.ledger.learned.get(&output).copied())
    }

    fn phase_of(&self, line: &Line) -> Phase {
        let is_open = |at: usize| self.outputs[at].relay.open_since().is_some();
        // A valve that is away may have been off for days, and a leak must still be seen.
        let stirring =
            self.outputs.awake_within(line.span.clone()).filter(|(_, state)| !state.relay.was_idle);
        let mut open = Vec::new();
        for (index, _) in stirring.filter(|(index, _)| line.zones.contains(index)) {
            if !is_open(index) || !is_open(self.plumbing.pump_of(index)) {
                return Phase::Changing;
            }
            open.push(self.site.outputs[index].id);
        }
        match open[..] {
            [] if line.supplies.iter().all(|&pump| self.outputs[pump].relay.was_idle) => Phase::Idle,
            [] => Phase::Changing,
            _ => Phase::Flowing(open),
        }
    }

    /// Follows what `drive` has done. Gives whether any lease has changed for it.
    pub(crate) fn review_lines(&mut self) -> bool {
        let (plumbing, now) = (self.plumbing.clone(), self.now.mono);
        let mut changed = false;
        for line in &plumbing.pipework.lines {
            let phase = self.phase_of(line);
            let is_flowing = matches!(phase, Phase::Flowing(_));
            let state = self.irrigation.lines.entry(line.meter.input).or_insert_with(|| LineState {
                stretch: Stretch::new(phase.clone(), now),
                doubts: Vec::new(),
                read_at: now,
                counter: None,
            });
            let ended =
                (state.stretch.phase != phase).then(|| replace(&mut state.stretch, Stretch::new(phase, now)));
            let read_at = state.read_at.max(state.stretch.since);
            if let Some(ended) = ended {
                self.learn(&ended);
                changed |= self.judge_short_run(line, ended);
            }
            if self.is_forecast && is_flowing && self.is_dosing() && self.timer.reached(read_at + line.every)
            {
                self.count_litres(line, None);
                changed = true;
            }
        }
        self.end_idle_injection() || changed
    }

    fn learn(&mut self, Stretch { phase, learning: (sum, count), .. }: &Stretch) {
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
        match &self.irrigation.lines.get(&line.meter.input)?.stretch.phase {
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

    /// `open` is empty for an idle line.
    fn check_flow(&self, meter: Meter, open: &[OutputId], flow: f64) -> Result<(), FlowFault> {
        let expected: Option<f64> = open.iter().map(|output| self.expected_flow(*output)).sum();
        let margin = meter.tolerance / 100.0;
        match expected {
            _ if open.is_empty() && flow > meter.leak_above => Err(FlowFault::Leak { flow }),
            _ if open.is_empty() => Ok(()),
            _ if flow <= 0.0 => Err(FlowFault::Low { flow }),
            Some(expected) if flow < expected * (1.0 - margin) => Err(FlowFault::Low { flow }),
            Some(expected) if flow > expected * (1.0 + margin) => Err(FlowFault::High { flow }),
            _ => Ok(()),
        }
    }

    fn judge_flow(&mut self, line: &Line, flow: f64) {
        let (meter, now) = (line.meter, self.now.mono);
        let open = match self.irrigation.lines.get(&meter.input).map(|state| &state.stretch.phase) {
            None | Some(Phase::Changing) => return,
            Some(Phase::Idle) => Vec::new(),
            Some(Phase::Flowing(open)) => open.clone(),
        };
        let found = self.check_flow(meter, &open, flow);
        let Some(LineState { stretch, .. }) = self.irrigation.lines.get_mut(&meter.input) else { return };
        // A meter may give the mean since its last reading, which must not reach into the phase before.
        if now >= stretch.since + line.every.min(meter.fill) {
            stretch.latest = Some(found);
        }
        if now < stretch.since + meter.fill {
            return;
        }
        let earlier = stretch.wrong.take();
        let Err(fault) = found else {
            stretch.learning = (stretch.learning.0 + flow, stretch.learning.1 + 1);
            return;
        };
        let since = earlier.filter(|(kind, _)| is_alike(*kind, fault)).map_or(now, |(_, since)| since);
        if now < since + meter.persist {
            stretch.wrong = Some((fault, since));
            return;
        }
        // It has been dealt with, and is not to be judged again as it ends.
        stretch.latest = Some(Ok(()));
        if open.is_empty() {
            self.report_leak(line, fault);
            line.supplies
                .iter()
                .filter(|_| meter.leak_locks)
                .for_each(|&supply| self.lock_for(supply, fault));
        } else {
            stretch.learning = (0.0, 0);
            self.shut_zones(&open, fault);
        }
    }

    pub(super) fn report_leak(&mut self, line: &Line, fault: FlowFault) {
        let name = self.site.input(line.meter.input).map_or("A meter", |input| input.name.as_str());
        self.raise(AlarmKind::Leak(line.meter.input), format!("{name} shows {fault}."));
    }

    pub(super) fn shut_zones(&mut self, open: &[OutputId], fault: FlowFault) {
        let plumbing = self.plumbing.clone();
        open.iter().filter_map(|output| plumbing.index(*output)).for_each(|zone| self.shut_zone(zone, fault));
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

pub(super) fn is_alike(a: FlowFault, b: FlowFault) -> bool {
    discriminant(&a) == discriminant(&b)
}
