//! Random sites and random things to do to them. Some of the sites would not pass validation.

use std::time::Duration;

use fastrand::Rng;
use headgate_site::*;
use jiff::SignedDuration;

use super::farm::{METER, WELL, farm};
use super::rig::Rig;
use super::sites::{
    BRIEF, DIMMERS, PLAIN, TIMED, Varied, add_output, empty_site, name, percent, person, sequence_id, step,
};
use super::world::{Health, SLOWEST};
use super::{Ms, SECOND, from_ms};
use crate::{Event, Mode, Order, PassAction, StopScope, Voucher};

/// Shortly before an ordinary midnight, the end of a week, and both changes of daylight saving.
const BEGINNINGS: [(&str, &str, &str); 6] = [
    ("Europe/Berlin", "2027-01-04", "23:45"),
    ("America/Los_Angeles", "2027-06-06", "23:50"),
    ("Asia/Seoul", "2027-06-09", "05:50"),
    ("Europe/Berlin", "2027-03-28", "01:45"),
    ("Europe/Berlin", "2027-10-31", "02:45"),
    ("America/Santiago", "2027-09-04", "23:45"),
];

pub struct Dice {
    pub rng: Rng,
    begins: TimeOfDay,
    names_used: usize,
}

impl Dice {
    /// The rig's devices are healthy and instant, and its daemon has not started.
    pub fn with_rig(seed: u64) -> (Self, Rig) {
        let mut rng = Rng::with_seed(seed);
        let (zone, date, time) = rng.choice(BEGINNINGS).unwrap();
        let mut dice = Self { rng, begins: time.parse().unwrap(), names_used: 0 };
        let site = dice.site().in_zone(zone);
        (dice, Rig::unstarted(site, &format!("{date} {time}")))
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn seconds(&mut self, choices: &[u64]) -> Duration {
        Duration::from_secs(self.pick(choices))
    }

    fn fresh_name(&mut self, stem: &str) -> String {
        self.names_used += 1;
        format!("{stem}{}", self.names_used)
    }

    fn any_output(&mut self, site: &Site) -> OutputId {
        site.outputs[self.rng.usize(..site.outputs.len())].id
    }

    fn pumped_valve(&mut self, site: &Site) -> OutputId {
        let valves: Vec<_> = site.outputs.iter().filter(|output| output.supply.is_some()).collect();
        self.rng.choice(valves).map_or(site.outputs[0].id, |valve| valve.id)
    }

    fn site(&mut self) -> Site {
        let mut site = empty_site();
        for (kind, most) in [(OutputKind::Pump, 3), (OutputKind::Valve, 5), (OutputKind::Light, 1)] {
            (0..self.rng.u32(1..=most)).for_each(|_| self.add_output(&mut site, kind));
        }
        for kind in [OutputKind::Vent, OutputKind::Master] {
            if self.rng.bool() {
                self.add_output(&mut site, kind);
            }
        }
        self.rng.shuffle(&mut site.outputs);
        site.sequences = (0..self.rng.u32(1..=3)).map(|_| self.sequence(&site)).collect();
        site
    }

    fn add_output(&mut self, site: &mut Site, kind: OutputKind) {
        let supply = self.supply(site).filter(|_| kind == OutputKind::Valve);
        let output = add_output(site, &self.fresh_name(kind.word()), kind);
        output.supply = supply;
        self.wire(output);
        self.tune(output);
    }

    fn supply(&mut self, site: &Site) -> Option<OutputId> {
        let pumps: Vec<_> = site.outputs.iter().filter(|output| output.pump.is_some()).collect();
        let pump = if self.rng.bool() { pumps.first() } else { self.rng.choice(&pumps) };
        pump.map(|pump| pump.id).filter(|_| !self.one_in(6))
    }

    fn wire(&mut self, output: &mut Output) {
        self.names_used += 1;
        let usual = if output.kind == OutputKind::Light { DIMMERS } else { TIMED };
        (output.board, output.channel) =
            (name(self.pick(&[usual, usual, usual, BRIEF, PLAIN, PLAIN])), self.names_used as u16);
    }

    fn tune(&mut self, output: &mut Output) {
        output.max_on = match output.kind {
            OutputKind::Light if self.rng.bool() => MaxOn::Continuous,
            _ => MaxOn::Limit(self.seconds(&[20, 90, 300, 7200, 7200, 7200])),
        };
        if let Some(motor) = &mut output.motor {
            output.max_on = output.kind.default_max_on();
            (motor.travel, motor.reverse_pause) = (self.seconds(&[10, 40, 100]), self.seconds(&[1, 2, 6]));
            motor.safe_position = self.pick(&[None, Some(0), Some(30)]).map(percent);
        }
        if let Some(timing) = &mut output.pump {
            let (lead, lag) = (self.seconds(&[0, 2, 2, 7]), self.seconds(&[0, 2, 2, 7]));
            *timing = PumpTiming { lead, lag, rest: self.seconds(&[0, 0, 0, 10, 45]) };
        }
    }

    fn run_time(&mut self) -> Duration {
        self.seconds(&[0, 1, 4, 15, 30, 30, 60, 60, 120, 400])
    }

    fn step(&mut self, site: &Site) -> Step {
        let mut step = step(&self.fresh_name("step"), self.any_output(site), self.run_time());
        step.enabled = !self.one_in(10);
        step.group = self.one_in(4).then(|| name(self.pick(&["east", "west"])));
        if self.one_in(7) {
            step.mode = StepMode::WholePass { lead: self.seconds(&[0, 5, 90]), lag: self.seconds(&[0, 5]) };
        }
        step
    }

    fn sequence(&mut self, site: &Site) -> Sequence {
        let text = self.fresh_name("sequence");
        let mut sequence = Sequence {
            id: sequence_id(&text),
            name: name(&text),
            active: !self.one_in(8),
            overlap: self.seconds(&[0, 0, 1, 5, 40]),
            steps: (0..self.rng.u32(..=5)).map(|_| self.step(site)).collect(),
            days: Default::default(),
            watering: Watering::default(),
        };
        self.schedule(&mut sequence);
        sequence
    }

    fn schedule(&mut self, sequence: &mut Sequence) {
        let start = self.begins.plus(DAY - Duration::from_mins(5) + Duration::from_mins(self.rng.u64(..25)));
        let back_to_back = sequence.layout(Weekday::ALL[0]).length.max(Duration::from_secs(20));
        let period = self.seconds(&[60, 180, 300, 600]);
        let every = self.pick(&[None, Some(back_to_back), Some(period), Some(period)]);
        let end = (!self.one_in(4)).then(|| start.plus(self.seconds(&[300, 1800, 7200, 7200])));
        for day in &mut sequence.days {
            *day = Day { enabled: !self.one_in(10), window: Window { start, end, every }, ..Day::default() };
            if let Some(step) = self.rng.choice(&sequence.steps).filter(|_| self.one_in(4)) {
                let run = Some(self.run_time());
                let differs =
                    StepOverride { run, position: self.rng.bool().then_some(0), ..StepOverride::default() };
                day.overrides.insert(step.id, differs);
            }
        }
    }

    /// Gives the rig's site a meter, a level, limits, exclusions and irrigation options.
    pub fn add_water(&mut self, rig: &mut Rig) {
        let (mut site, sensors) =
            (Site::clone(&rig.site), farm(&[], "steps = [{ outputs = 'A', run = '1m' }]"));
        site.boards.extend(sensors.boards);
        site.profiles.extend(sensors.profiles);
        site.inputs = sensors
            .inputs
            .into_iter()
            .map(|input| Input { max_age: Some(self.seconds(&[300])), ..input })
            .collect();
        let level = MeasurementRef { input: site.inputs[WELL].id, measurement: "level".into() };
        let meter = Meter {
            fill: self.seconds(&[5, 60]),
            leak_locks: self.one_in(4),
            ..Meter::on(site.inputs[METER].id)
        };
        for at in 0..site.outputs.len() {
            let rival = site.outputs[self.rng.usize(..site.outputs.len())].clone();
            let output = &mut site.outputs[at];
            if output.pump.is_some() {
                let guard = DryRun {
                    sensor: level.clone(),
                    low: Threshold::Below(20.0),
                    recover: self.seconds(&[0, 20]),
                };
                output.water.dry_run = self.rng.bool().then_some(guard);
                output.water.most_open = self.pick(&[None, Some(1), Some(1), Some(2)]);
                output.water.meter = Some(meter);
            }
            let are_apart = rival.motor.or(output.motor).is_none()
                && rival.supply != Some(output.id)
                && output.supply != Some(rival.id);
            output.water.excludes.extend((are_apart && self.one_in(5)).then_some(rival.id));
        }
        let doser = add_output(&mut site, "Feed", OutputKind::Doser);
        (doser.channel, doser.water.flow) = (999, Some(0.5));
        let doser = doser.id;
        for sequence in &mut site.sequences {
            let from = self.begins.plus(Duration::from_mins(self.rng.u64(..25)));
            sequence.watering = Watering {
                no_water: Vec::from_iter(self.one_in(3).then(|| (from, from.plus(Duration::from_mins(3))))),
                budget: self.pick(&[None, None, Some(50), Some(150)]),
                cycle: self
                    .one_in(4)
                    .then(|| Cycle { longest: self.seconds(&[20]), soak: self.seconds(&[30]) }),
                litres: sequence
                    .steps
                    .iter()
                    .take(self.rng.usize(..3))
                    .map(|step| (step.output, 10.0))
                    .collect(),
                injection: self.rng.bool().then_some(Injection {
                    doser,
                    ml_per_litre: 5.0,
                    flush: Duration::from_secs(5),
                }),
                ..Watering::default()
            };
        }
        *rig = Rig::unstarted(site.clone(), &site.timezone.to_datetime(rig.wall()).to_string());
    }

    /// Readings, or a pause, a resume or a skip.
    pub fn water(&mut self, rig: &mut Rig) {
        if self.one_in(4) {
            let action =
                self.pick(&[PassAction::Pause, PassAction::Resume, PassAction::Resume, PassAction::Skip]);
            let sequence = rig.site.sequences[self.rng.usize(..rig.site.sequences.len())].id;
            rig.order(Order::Pass { sequence, action, by: person() }).ok();
        }
        let is_wet = rig.site.outputs.iter().any(|output| {
            output.pump.is_some() && rig.devices.iter().any(|device| device.id == output.id && device.on)
        });
        let flow =
            if is_wet { self.pick(&[20.0, 20.0, 20.0, 0.0, 60.0]) } else { self.pick(&[0.0, 0.0, 0.0, 5.0]) };
        rig.sense(METER, &[flow, rig.now as f64 / 3000.0]);
        rig.sense(WELL, &[if self.one_in(10) { 10.0 } else { 50.0 }]);
    }

    pub fn slow_down(&mut self, rig: &mut Rig) {
        for device in &mut rig.devices {
            device.latency = self.pick(&[0, 20, 20, 300, 1200, SLOWEST]);
        }
    }

    /// Often no time at all, or about as long as a command, a lead or a lag takes.
    pub fn pause(&mut self) -> Ms {
        let longest = self.pick(&[0, 100, 3 * SECOND, 10 * SECOND, 60 * SECOND, 150 * SECOND]);
        let pause = self.rng.i64(0..=longest);
        if self.rng.bool() { pause } else { pause / SECOND * SECOND }
    }

    pub fn order(&mut self, rig: &mut Rig) {
        let (output, by) = (self.any_output(&rig.site), person());
        let sequence =
            self.rng.choice(&rig.site.sequences).map_or(sequence_id("gone"), |sequence| sequence.id);
        let order = match self.rng.u32(..27) {
            _ if rig.controller().stop().is_some() && self.one_in(3) => Order::Resume { by },
            0..3 => Order::Run { output, duration: self.run_time(), by },
            3..9 => {
                Order::Run { output: self.pumped_valve(&rig.site), duration: self.seconds(&[18, 60, 85]), by }
            }
            9..11 => Order::Jog { pump: output, duration: from_ms(self.rng.i64(0..6 * SECOND)), by },
            11..14 => Order::Off { output, by },
            14..17 => Order::RunSequence { sequence, day: self.pick(&Weekday::ALL), by },
            17 => Order::Stop { scope: self.pick(&[StopScope::Water, StopScope::All]), by },
            18 => Order::Acknowledge { only: None, by },
            19..23 => {
                let has_range = |output: &&Output| output.motor.is_some() || output.kind == OutputKind::Light;
                let outputs: Vec<_> = rig.site.outputs.iter().filter(has_range).collect();
                let output = self.rng.choice(outputs).map_or(output, |output| output.id);
                let level = percent(self.pick(&[0, 20, 55, 56, 100]));
                Order::Set { output, level, duration: self.seconds(&[15, 85, 240, 240]), by }
            }
            23 | 24 => {
                let hand = Mode::Hand(self.seconds(&[20, 400]));
                Order::Mode { output, mode: self.pick(&[Mode::Auto, Mode::Auto, hand, hand, Mode::Off]), by }
            }
            25 => {
                Order::RainDelay { until: self.rng.bool().then(|| rig.wall() + self.seconds(&[30, 300])), by }
            }
            _ => Order::Resume { by },
        };
        if rig.order(order).is_err() {
            rig.judge.note("refusal");
        }
    }

    pub fn clock_step(&mut self) -> SignedDuration {
        let size = self.pick(&[30, 2 * SECOND, 45 * SECOND, 600 * SECOND, 7 * 3600 * SECOND]);
        SignedDuration::from_millis(if self.rng.bool() { size } else { -size })
    }

    pub fn fault(&mut self, rig: &mut Rig) {
        use Health::*;
        let on = self
            .rng
            .choice(rig.devices.iter().filter(|device| device.on).collect::<Vec<_>>())
            .map(|device| device.id);
        let output = on.unwrap_or_else(|| self.pumped_valve(&rig.site));
        let output = if self.one_in(3) { self.any_output(&rig.site) } else { output };
        let broken = rig.devices.iter().find(|device| device.health != Good).map(|device| device.id);
        match broken {
            Some(broken) if self.rng.bool() => rig.set_health(broken, Good),
            _ if self.one_in(3) => rig.tamper(output, self.one_in(3)),
            _ => rig.set_health(output, self.pick(&[Deaf, Mute, TimesOut, Stuck, Dead, Dead])),
        }
    }

    pub fn restart(&mut self, rig: &mut Rig) {
        if self.one_in(3) {
            rig.shut_down()
        } else {
            rig.crash()
        }
        rig.pass(self.pause() + self.pick(&[0, 0, 100 * SECOND]));
        if self.one_in(3) {
            rig.reboot();
            if self.rng.bool() {
                rig.step_clock(self.clock_step());
            }
        }
        rig.start(self.pick(&[None, Some(Voucher::Rtc), Some(Voucher::Ntp), Some(Voucher::Ntp)]));
    }

    pub fn vouch(&mut self, rig: &mut Rig) {
        rig.tell(Event::ClockVouched(self.pick(&[Voucher::Ntp, Voucher::Rtc, Voucher::Person])));
    }

    pub fn edit(&mut self, rig: &mut Rig) {
        let mut site = Site::clone(&rig.site);
        let at = self.rng.usize(..site.outputs.len());
        match self.rng.u32(..14) {
            0 => self.wire(&mut site.outputs[at]),
            1 | 2 => self.tune(&mut site.outputs[at]),
            3 if site.outputs[at].kind == OutputKind::Valve => site.outputs[at].supply = self.supply(&site),
            4 => self.add_output(&mut site, OutputKind::Valve),
            5 if site.outputs.len() > 2 => {
                let gone = site.outputs.remove(at).id;
                site.outputs
                    .iter_mut()
                    .for_each(|output| output.supply = output.supply.filter(|&pump| pump != gone));
                site.sequences
                    .iter_mut()
                    .for_each(|sequence| sequence.steps.retain(|step| step.output != gone));
            }
            6 => {
                let sequence = self.sequence(&site);
                site.sequences.push(sequence);
                site.sequences.swap_remove(0);
            }
            _ => self.edit_sequence(&mut site),
        }
        // Without a drain it must either be refused or be harmless.
        if !self.one_in(4) || rig.send(Event::Install(site.clone().into())).is_err() {
            rig.edit(site);
        }
    }

    fn edit_sequence(&mut self, site: &mut Site) {
        let (new_step, output) = (self.step(site), self.any_output(site));
        let at = self.rng.usize(..site.sequences.len());
        let sequence = &mut site.sequences[at];
        let at = self.rng.usize(..=sequence.steps.len());
        match (self.rng.u32(..10), sequence.steps.get_mut(at)) {
            (0, _) => sequence.active = !sequence.active,
            (1, _) => self.schedule(sequence),
            (2, _) => self.rng.shuffle(&mut sequence.steps),
            (3 | 4, Some(step)) => step.run = self.run_time(),
            (5 | 6, Some(step)) => step.enabled = !step.enabled,
            (7, Some(step)) => step.output = output,
            (8, Some(_)) => drop(sequence.steps.remove(at)),
            _ => sequence.steps.insert(at, new_step),
        }
    }
}
