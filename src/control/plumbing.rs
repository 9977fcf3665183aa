//! The site's outputs by index, so that the loop over them looks nothing up.

use std::collections::HashMap;

use crate::site::{OutputId, OutputKind, PumpTiming, Site};

#[derive(Debug)]
pub(super) struct Plumbing {
    index: HashMap<OutputId, usize>,
    fittings: Vec<Fitting>,
    pumps: Vec<usize>,
    others: Vec<usize>,
}

#[derive(Debug)]
struct Fitting {
    supply: Option<usize>,
    valves: Vec<usize>,
    timing: PumpTiming,
    has_timer: bool,
}

impl Plumbing {
    pub fn of(site: &Site) -> Self {
        let index: HashMap<_, _> =
            site.outputs.iter().enumerate().map(|(index, output)| (output.id, index)).collect();
        let fittings = site.outputs.iter().map(|output| Fitting {
            supply: output.supply.and_then(|pump| index.get(&pump).copied()),
            valves: site.valves_of(output.id).filter_map(|valve| index.get(&valve.id).copied()).collect(),
            timing: output.pump.unwrap_or_default(),
            has_timer: site.profile(&output.board).is_some_and(|profile| profile.has_timer),
        });
        let (pumps, others) =
            (0..site.outputs.len()).partition(|&at| site.outputs[at].kind == OutputKind::Pump);
        Self { fittings: fittings.collect(), index, pumps, others }
    }

    pub fn index(&self, output: OutputId) -> Option<usize> {
        self.index.get(&output).copied()
    }

    pub fn pumps(&self) -> &[usize] {
        &self.pumps
    }

    pub fn others(&self) -> &[usize] {
        &self.others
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

    pub fn has_timer(&self, index: usize) -> bool {
        self.fittings[index].has_timer
    }
}
