//! The site, its weather and its pipes, as its sensors tell them.

use std::collections::BTreeMap;
use std::f64::consts::TAU;

use fastrand::Rng;
use headgate_hal::Fault;
use headgate_site::{InputId, OutputId, Site, file};

use super::{DAY, MINUTE};
use crate::tests::Ms;
use crate::tests::rig::{Beat, Rig};
use crate::tests::sites::{id, sequence_id};
use crate::tests::witness::Witness;
use crate::{Commanded, Event, Sample, Voucher};

const SITE: &str = include_str!("../../../../benches/site/plan.toml");
/// The year begins on 1 May, so that a short run both heats and waters.
const FIRST_DAY: f64 = 120.0;
const VALVE_FLOW: f64 = 20.0;
const METERED: [&str; 2] = ["Well pump", "Tank pump"];
const STORY_KEPT: usize = 200;

pub struct Estate {
    pub rig: Rig,
    pub rng: Rng,
    pub upsets: Upsets,
    pub events: usize,
    /// How often each pump has started, by the kind of valve that had just opened, or else "open".
    pub pump_starts: BTreeMap<(String, String), usize>,
    volumes: [f64; 2],
    rain: f64,
    read_at: Ms,
    /// How much of the story has been counted.
    counted: usize,
}

#[derive(Default)]
pub struct Upsets {
    /// Positions in `site.inputs`.
    pub silent: Option<usize>,
    pub failing: Option<usize>,
    pub low_well: bool,
    pub burst: bool,
    pub leak: bool,
    pub storm: bool,
}

/// With ids that follow from names, so that a seed always gives the same run.
fn site() -> Site {
    let import =
        |known: &Site| file::import(SITE, known).unwrap_or_else(|mistakes| panic!("{mistakes}")).site;
    let mut known = import(&Site::default());
    known.outputs.iter_mut().for_each(|output| output.id = id(output.name.as_str()));
    known.inputs.iter_mut().for_each(|input| input.id = InputId(id(input.name.as_str()).0));
    known.sequences.iter_mut().for_each(|own| own.id = sequence_id(own.name.as_str()));
    known.functions.iter_mut().for_each(|own| own.id = sequence_id(own.name.as_str()));
    import(&known)
}

impl Estate {
    pub fn new(seed: u64) -> Self {
        let (mut rig, mut rng) = (Rig::unstarted(site(), "2027-05-01 00:00"), Rng::with_seed(seed));
        assert_eq!(rig.site.outputs.len(), 64);
        rig.devices.iter_mut().for_each(|device| device.latency = [0, 0, 20, 300][rng.usize(..4)]);
        rig.witness = Some(Witness::of(&rig.site));
        rig.start(Some(Voucher::Ntp));
        Self {
            rig,
            rng,
            upsets: Upsets::default(),
            events: 0,
            pump_starts: BTreeMap::new(),
            volumes: [0.0; 2],
            rain: 0.0,
            read_at: 0,
            counted: 0,
        }
    }

    pub fn open_valves(&self) -> Vec<OutputId> {
        let on =
            self.rig.devices.iter().filter(|device| device.on).filter_map(|own| self.rig.site.output(own.id));
        on.filter(|output| output.supply.is_some()).map(|output| output.id).collect()
    }

    /// Sensors are read each minute while a valve is open, and else every five.
    pub fn live_a_while(&mut self) {
        let samples = self.samples();
        self.rig.tell(Event::Samples(samples));
        let every = if self.open_valves().is_empty() { 5 * MINUTE } else { MINUTE };
        self.rig.pass(every - self.rig.now % every);
        let Rig { site, story, entries, commands, switchings, .. } = &mut self.rig;
        self.events +=
            story[self.counted..].iter().filter(|(_, beat)| matches!(beat, Beat::Event(_))).count();
        story.drain(..story.len().saturating_sub(STORY_KEPT));
        self.counted = story.len();
        for (at, (_, start)) in
            switchings.iter().enumerate().filter(|(_, (_, edge))| edge.state == Commanded::On)
        {
            let mut earlier = switchings[..at].iter().rev().filter_map(|(_, edge)| site.output(edge.output));
            if site.follows_valves(start.output) {
                let valve = earlier.find(|valve| valve.supply == Some(start.output));
                let zone = valve.and_then(|valve| valve.name.as_str().split(' ').next()).unwrap_or("open");
                *self
                    .pump_starts
                    .entry((site.output_name(start.output).to_owned(), zone.to_owned()))
                    .or_default() += 1;
            }
        }
        entries.clear();
        commands.clear();
        switchings.clear();
    }

    fn meter(&mut self, line: usize, minutes: f64) -> Vec<f64> {
        let (pump, site) = (id(METERED[line]), self.rig.site.clone());
        let open = site.valves_of(pump).filter(|valve| self.rig.device(valve.id).on).count() as f64;
        let pumped = if self.rig.device(pump).on { open * VALVE_FLOW } else { 0.0 };
        let flow =
            pumped * if self.upsets.burst { 3.0 } else { 1.0 } + if self.upsets.leak { 4.0 } else { 0.0 };
        self.volumes[line] += flow * minutes.min(1.0);
        vec![flow, self.volumes[line]]
    }

    /// In the order of the site's inputs.
    fn samples(&mut self) -> Vec<Sample> {
        let now = self.rig.now;
        let minutes = (now - std::mem::replace(&mut self.read_at, now)) as f64 / MINUTE as f64;
        let days = now as f64 / DAY as f64;
        let (summer, noon) = (-((days + FIRST_DAY) / 365.0 * TAU).cos(), -((days - 0.05) * TAU).cos());
        let (outside, storm) = (9.0 + 11.0 * summer + 5.0 * noon, self.upsets.storm);
        let sun = (noon + 0.3 * summer).max(0.0) * (450.0 + 250.0 * summer);
        self.rain += if storm { 0.4 * minutes } else { 0.0 };
        let values = [
            self.meter(0, minutes),
            self.meter(1, minutes),
            vec![if self.upsets.low_well { 10.0 } else { 70.0 }],
            vec![outside, 70.0 - 20.0 * noon, if storm { 18.0 } else { 3.0 }, sun],
            vec![self.rain, if storm { 24.0 } else { 0.0 }],
            vec![if storm { 45.0 } else { 25.0 }, outside + 3.0],
            vec![21.0 + 4.0 * summer + 6.0 * noon, 65.0 - 18.0 * noon],
        ];
        let inputs = self.rig.site.inputs.iter().zip(values).enumerate();
        let samples =
            inputs.filter(|(at, _)| self.upsets.silent != Some(*at)).map(|(at, (input, values))| {
                let fails = self.upsets.failing == Some(at);
                let read = |value: f64| if fails { Err(Fault::Timeout) } else { Ok(value.round()) };
                Sample { input: input.id, values: values.into_iter().map(read).collect() }
            });
        samples.collect()
    }
}
