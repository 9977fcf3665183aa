//! The site's water settings by index, so that a site without them pays nothing.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use headgate_site::{MeasurementRef, Meter, Output, Site};

#[derive(Debug, Default)]
pub(crate) struct Pipework {
    /// For each output, whether a limit or an interlock may hold it back.
    pub(super) is_guarded: Vec<bool>,
    pub(super) rivals: BTreeMap<usize, Vec<usize>>,
    pub(super) with_level: Vec<usize>,
    pub(super) dosers: Vec<usize>,
    pub(super) lines: Vec<Line>,
    /// Those whose samples are added up.
    pub(super) weather: Vec<MeasurementRef>,
    /// Positions in `site.sequences`.
    pub(super) by_radiation: Vec<usize>,
    pub(super) balanced: Vec<usize>,
}

/// A meter, and the valves behind it. A pump that stands alone counts as its own valve.
#[derive(Debug)]
pub(super) struct Line {
    /// As the first output that names it sets it.
    pub meter: Meter,
    /// How often the meter is read, which a forecast copies.
    pub every: Duration,
    pub zones: Vec<usize>,
    /// The indexes among which its zones lie.
    pub span: Range<usize>,
    /// Those of its zones.
    pub supplies: Vec<usize>,
}

fn positions<T>(all: &[T], holds: impl Fn(&T) -> bool) -> Vec<usize> {
    (0..all.len()).filter(|&at| holds(&all[at])).collect()
}

impl Pipework {
    pub fn of(site: &Site) -> Self {
        let (outputs, mut own) = (&site.outputs, Self::default());
        for (index, output) in outputs.iter().enumerate() {
            if !output.water.excludes.is_empty() {
                for rival in positions(outputs, |other| output.excludes(other)) {
                    own.rivals.entry(index).or_default().push(rival);
                    own.rivals.entry(rival).or_default().push(index);
                }
            }
            let Some(meter) = output.water.meter else { continue };
            let Some(every) = site.input(meter.input).map(|input| input.every) else { continue };
            let mut zones = positions(outputs, |valve| valve.supply == Some(output.id));
            if zones.is_empty() {
                zones.push(index);
            }
            match own.lines.iter_mut().find(|line| line.meter.input == meter.input) {
                Some(line) => {
                    zones.retain(|zone| !line.zones.contains(zone));
                    line.zones.extend(zones);
                }
                None => own.lines.push(Line { meter, every, zones, span: 0..0, supplies: Vec::new() }),
            }
        }
        for line in &mut own.lines {
            let feeds = |pump: &Output| line.zones.iter().any(|&zone| outputs[zone].supply == Some(pump.id));
            line.supplies = positions(outputs, feeds);
            let ends = line.zones.iter().min().zip(line.zones.iter().max());
            line.span = ends.map_or(0..0, |(&first, &last)| first..last + 1);
        }
        let has_limit = |Output { water, .. }: &Output| {
            water.most_open.is_some() || water.most_flow.is_some() || water.dry_run.is_some()
        };
        let bound = positions(outputs, has_limit).into_iter().chain(own.rivals.keys().copied());
        let bound: Vec<_> = bound.map(|index| outputs[index].id).collect();
        let is_guarded = |output: &Output| {
            bound.contains(&output.id) || output.supply.is_some_and(|supply| bound.contains(&supply))
        };
        own.is_guarded = outputs.iter().map(is_guarded).collect();
        own.with_level = positions(outputs, |output| output.water.dry_run.is_some());
        own.dosers = positions(outputs, |output| output.kind == headgate_site::OutputKind::Doser);
        own.by_radiation =
            positions(&site.sequences, |each| each.active && each.watering.radiation.is_some());
        own.balanced = positions(&site.sequences, |each| each.watering.balance.is_some());
        for sensor in site.sequences.iter().flat_map(|sequence| sequence.watering.weather()) {
            if !own.weather.contains(sensor) {
                own.weather.push(sensor.clone());
            }
        }
        own
    }
}
