//! The site's outputs by index, so that the loop over them looks nothing up.

use std::collections::HashMap;
use std::time::Duration;

use headgate_site::{Output, OutputId, PumpTiming, Site};

use super::irrigation::Pipework;

#[derive(Debug)]
pub(super) struct Plumbing {
    index: HashMap<OutputId, usize>,
    fittings: Vec<Fitting>,
    pumps: Vec<usize>,
    motors: Vec<usize>,
    pub pipework: Pipework,
}

#[derive(Debug)]
struct Fitting {
    supply: Option<usize>,
    valves: Vec<usize>,
    is_plain: bool,
    timing: PumpTiming,
    longest_timer: Option<Duration>,
}

impl Plumbing {
    pub fn of(site: &Site) -> Self {
        let index: HashMap<_, _> =
            site.outputs.iter().enumerate().map(|(index, output)| (output.id, index)).collect();
        let fitting = |output: &Output| Fitting {
            supply: output.supply.and_then(|pump| index.get(&pump).copied()),
            valves: Vec::new(),
            is_plain: !output.kind.may_supply_valves() && output.motor.is_none(),
            timing: output.pump.unwrap_or_default(),
            longest_timer: site.profile(&output.board).and_then(|profile| profile.longest_timer),
        };
        let mut fittings: Vec<_> = site.outputs.iter().map(fitting).collect();
        for valve in 0..fittings.len() {
            fittings[valve].supply.into_iter().for_each(|pump| fittings[pump].valves.push(valve));
        }
        let (pumps, rest): (_, Vec<_>) =
            (0..site.outputs.len()).partition(|&at| site.outputs[at].kind.may_supply_valves());
        let motors = rest.into_iter().filter(|&at| site.outputs[at].motor.is_some()).collect();
        Self { fittings, index, pumps, motors, pipework: Pipework::of(site) }
    }

    pub fn index(&self, output: OutputId) -> Option<usize> {
        self.index.get(&output).copied()
    }

    /// Master valves too, which control treats alike.
    pub fn pumps(&self) -> &[usize] {
        &self.pumps
    }

    pub fn motors(&self) -> &[usize] {
        &self.motors
    }

    /// Neither a pump nor a motor.
    pub fn is_plain(&self, index: usize) -> bool {
        self.fittings[index].is_plain
    }

    pub fn supply(&self, valve: usize) -> Option<usize> {
        self.fittings[valve].supply
    }

    /// The output whose rest binds this one: its supply, or else itself.
    pub fn pump_of(&self, index: usize) -> usize {
        self.supply(index).unwrap_or(index)
    }

    pub fn valves(&self, pump: usize) -> &[usize] {
        &self.fittings[pump].valves
    }

    /// The output and, if it is a pump, the valves that it follows.
    pub fn with_valves(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::once(index).chain(self.valves(index).iter().copied())
    }

    pub fn timing(&self, pump: usize) -> PumpTiming {
        self.fittings[pump].timing
    }

    pub fn longest_timer(&self, index: usize) -> Option<Duration> {
        self.fittings[index].longest_timer
    }
}
