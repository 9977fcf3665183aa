//! Panics when an "on" outlasts its permit or an interlock is broken. It sees what was ordered, the
//! effects and the physical relays, and never the controller's state. Its bounds are the manual's.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use headgate_hal::Switch;
use headgate_site::{Output, OutputId, OutputKind, SequenceId, Site};
use jiff::Timestamp;
use jiff::civil::DateTime;

use super::function_judge::FunctionJudge;
use super::motor_judge::{self, Vents, vent_of};
use super::permits::{Permit, Permits, Source};
use super::water_judge::{self, Sensed};
use super::world::{Device, POLL, SLOWEST};
use super::{Ms, SECOND, ms};
use crate::{Effect, Ending, Event, Happening, Hold, Mode, Order, StopScope, WaterEvent};

const TIMER_MARGIN: Ms = 2 * SECOND;
const HANDOVER: Ms = 3 * SECOND;
const WAIT_FOR_PUMP: Ms = 5 * SECOND;

pub struct Scene<'a> {
    pub site: &'a Site,
    pub devices: &'a [Device],
    pub now: Ms,
    pub wall: Timestamp,
    pub down_since: Option<Ms>,
    /// When the daemon last started or died.
    pub since: Ms,
}

#[derive(Default)]
pub struct Judge {
    /// How often each situation came up, so that a test can tell that it has tested something.
    pub seen: BTreeMap<&'static str, usize>,
    pub vents: Vents,
    permits: Permits,
    functions: FunctionJudge,
    sensed: Sensed,
    installed_at: Ms,
    locked: BTreeSet<OutputId>,
    /// Until when each output is in hand, unless a restart has put that in doubt.
    in_hand: HashMap<OutputId, Ms>,
    rain_until: Option<Timestamp>,
    /// Since the rain delay was set, so that steps may have been booked outside it.
    pub clock_was_stepped: bool,
    stop: Option<(StopScope, Ms)>,
    started: BTreeSet<(SequenceId, DateTime)>,
    told: HashMap<OutputId, Told>,
    daemon_since: Ms,
    /// A pump with no timer was left running with the daemon down, or has not been reached since.
    orphaned_until: Ms,
    /// When an output's settings last changed; earlier ones may have set its timer.
    edited_at: HashMap<OutputId, Ms>,
}

/// The latest command.
#[derive(Clone, Copy)]
struct Told {
    /// `None` for "off".
    on_until: Option<Ms>,
    percent: u8,
    at: Ms,
    /// When it last changed between on and off.
    since: Ms,
}

impl Scene<'_> {
    pub fn was_down_since(&self, time: Ms) -> bool {
        self.down_since.is_some() || self.since >= time
    }

    pub fn device(&self, output: OutputId) -> &Device {
        self.devices.iter().find(|device| device.id == output).unwrap()
    }

    fn valves(&self, pump: OutputId) -> impl Iterator<Item = &Device> {
        self.site.valves_of(pump).map(|valve| self.device(valve.id))
    }

    fn with_valves(&self, output: OutputId) -> Vec<OutputId> {
        self.valves(output).map(|valve| valve.id).chain([output]).collect()
    }

    /// Nothing gets better while the daemon is down.
    pub fn is_before(&self, until: Ms) -> bool {
        self.down_since.unwrap_or(self.now) < until
    }

    fn was_tampered_with(&self, pump: OutputId) -> bool {
        self.with_valves(pump).into_iter().any(|output| self.is_before(self.device(output).tampered_until))
    }

    /// How much longer than its permit a device's timer may run.
    fn slack(&self, output: &Output) -> Ms {
        match self.site.supply_timing(output) {
            Some(timing) => HANDOVER + WAIT_FOR_PUMP + ms(timing.lag),
            None if self.site.follows_valves(output.id) => HANDOVER + TIMER_MARGIN,
            None => TIMER_MARGIN,
        }
    }
}

impl Judge {
    pub fn note(&mut self, situation: &'static str) {
        *self.seen.entry(situation).or_default() += 1;
    }

    pub fn accepted(&mut self, event: &Event, scene: &Scene) {
        let now = scene.now;
        match event {
            Event::Order(Order::Run { output, duration, .. } | Order::Set { output, duration, .. }) => {
                self.permits.by_hand(*output, Source::Run, now, now + ms(*duration))
            }
            Event::Order(Order::Jog { pump, duration, .. }) => {
                self.permits.by_hand(*pump, Source::Jog, now, now + ms(*duration).min(5 * SECOND));
                self.note("jog");
            }
            Event::Order(Order::TryTimer { output, .. }) => {
                self.permits.by_hand(*output, Source::Run, now, now + 20 * SECOND)
            }
            Event::Order(Order::RunSequence { sequence, day, .. }) => {
                self.permits.pass_by_hand(*sequence, *day, scene);
                self.note("pass by hand");
            }
            Event::Order(Order::Off { output, .. }) => self.permits.cancel(&scene.with_valves(*output), now),
            Event::Order(Order::Stop { scope, .. }) => {
                if self.stop.is_none_or(|(held, _)| held < *scope) {
                    self.stop = Some((*scope, now));
                }
                let covered = scene.site.outputs.iter().filter(|output| self.is_stopped(output));
                self.permits.cancel(&covered.map(|output| output.id).collect::<Vec<_>>(), now);
            }
            Event::Order(Order::Mode { output, mode, .. }) => {
                self.locked.remove(output);
                self.in_hand.remove(output);
                match mode {
                    Mode::Auto => {}
                    Mode::Hand(duration) => drop(self.in_hand.insert(*output, now + ms(*duration))),
                    Mode::Off => {
                        self.locked.insert(*output);
                        self.permits.cancel(&scene.with_valves(*output), now);
                    }
                }
            }
            Event::Order(Order::RainDelay { until, .. }) => {
                (self.rain_until, self.clock_was_stepped) = (*until, false)
            }
            Event::StopButton(Ok(true)) => {
                let stop = Order::Stop { scope: StopScope::All, by: super::sites::person() };
                self.accepted(&Event::Order(stop), scene);
            }
            Event::Order(Order::Resume { .. }) => self.stop = None,
            Event::Drain(outputs) => self.permits.cancel(outputs, now),
            Event::Samples(samples) => {
                self.sensed.hear(samples, now);
                let dosers = scene.site.sequences.iter().filter_map(|sequence| sequence.watering.injection);
                dosers.for_each(|injection| self.permits.pulse(injection.doser, now));
            }
            Event::Shutdown => self.permits.end_all(now),
            Event::Install(site) => self.follow_edit(site, scene),
            _ => {}
        }
        let may_run = |output: &Output| !self.is_stopped(output) && !self.locked.contains(&output.id);
        let free: Vec<_> = match event {
            Event::Install(site) => site.outputs.iter(),
            _ => scene.site.outputs.iter(),
        }
        .filter(|output| may_run(output))
        .map(|output| output.id)
        .collect();
        self.functions.accepted(event, &free, &mut self.permits, scene);
    }

    fn follow_edit(&mut self, site: &Site, scene: &Scene) {
        self.installed_at = scene.now;
        if self.permits.follow_edit(site, scene) > 0 {
            self.note("edit of a running pass");
        }
        for output in scene.site.disturbed_by(site) {
            self.told.remove(&output);
            self.note("rewiring");
        }
        for old in scene.site.outputs.iter().filter(|old| site.output(old.id) != Some(old)) {
            self.edited_at.extend(scene.with_valves(old.id).into_iter().map(|output| (output, scene.now)));
        }
    }

    pub fn daemon_died(&mut self, scene: &Scene) {
        self.permits.daemon_died(scene);
        self.orphaned_until = Ms::MAX;
    }

    pub fn daemon_started(&mut self, scene: &Scene) {
        self.permits.end_all(scene.now);
        self.told.clear();
        self.functions = FunctionJudge::default();
        self.in_hand.clear();
        (self.daemon_since, self.orphaned_until) = (scene.now, scene.now + SLOWEST + 1);
        if self.stop.is_some() {
            self.note("restart under a stop");
        }
    }

    fn is_stopped(&self, output: &Output) -> bool {
        let is_water = matches!(
            output.kind,
            OutputKind::Valve | OutputKind::Pump | OutputKind::Master | OutputKind::Doser
        );
        self.stop.is_some_and(|(scope, _)| scope == StopScope::All || is_water)
    }

    fn is_jogged(&self, pump: OutputId, now: Ms) -> bool {
        self.permits
            .of(pump)
            .any(|permit| permit.source == Source::Jog && now <= permit.until + TIMER_MARGIN + SLOWEST)
    }

    /// Whether it, or its timer, may still go by settings that have been replaced.
    fn is_freshly_edited(&self, output: OutputId, scene: &Scene) -> bool {
        self.edited_at.get(&output).is_some_and(|at| scene.is_before(at + 30 * SECOND))
    }

    pub fn effect(&mut self, effect: &Effect, scene: &Scene) {
        match effect {
            Effect::Switch(command) if vent_of(scene.site, command.relay.into()).is_some() => {
                let (vent, _) = vent_of(scene.site, command.relay.into()).unwrap();
                motor_judge::check_command(command.relay.into(), command.switch, scene);
                if command.switch != Switch::Off {
                    assert!(!self.is_stopped(vent) && !self.locked.contains(&vent.id), "{} moves", vent.name);
                    self.note("stroke");
                }
            }
            Effect::Switch(command) => {
                self.command(scene.site.output(command.relay.into()).unwrap(), command.switch, scene)
            }
            Effect::Started(start) if scene.site.function(start.sequence).is_some() => {
                assert!(self.started.insert((start.sequence, start.local)), "{} started twice", start.local);
                super::function_judge::started(*start, &mut self.permits, scene);
                self.note("timer");
            }
            Effect::Started(start) => {
                assert!(self.started.insert((start.sequence, start.local)), "{} started twice", start.local);
                self.permits.scheduled_pass(*start, scene);
                self.note("scheduled start");
            }
            Effect::Log(entry) => self.logged(&entry.what, scene),
            Effect::Save | Effect::Drained { .. } => {}
        }
    }

    /// A run by hand gets its full time, unless a device fails or the log says why not.
    fn check_ending(&mut self, output: &Output, ending: &Ending, scene: &Scene) {
        let last_trouble =
            output.supply.into_iter().chain([output.id]).map(|id| scene.device(id).troubled_until).max();
        let is_cut = |permit: &&Permit| permit.source == Source::Run && permit.until > scene.now;
        let cut = self.permits.of(output.id).find(is_cut).copied();
        if let Some(cut) = cut {
            assert!(
                *ending != Ending::Completed || last_trouble > Some(cut.from),
                "{} was cut short: {cut:?}",
                output.name
            );
            self.permits.end(scene.now, |permit| permit.output == output.id && permit.source == Source::Run);
        }
    }

    /// The log may move a pass, but never gives it more time.
    fn follow_water(&mut self, event: &WaterEvent, scene: &Scene) {
        let id = |name: &headgate_site::Name| {
            scene.site.sequences.iter().find(|sequence| sequence.name == *name).unwrap().id
        };
        let situation = match event {
            WaterEvent::Waits { sequence, .. } => {
                self.permits.hold(id(sequence), scene.now);
                "pass waits"
            }
            WaterEvent::GoesOn { sequence, .. } => {
                self.permits.go_on(id(sequence), scene);
                "pass goes on"
            }
            WaterEvent::MovedUp { sequence, by } => {
                self.permits.move_up(id(sequence), ms(*by), scene);
                "pass moved up"
            }
            WaterEvent::RadiationStart { sequence, .. } => {
                self.permits.pass_by_radiation(id(sequence), scene);
                "radiation start"
            }
            WaterEvent::RunWaits { function, output, .. } => {
                self.functions.queued.push((function.clone(), *output));
                "run waits"
            }
            WaterEvent::RunGoesOn { function, output, .. } => {
                self.functions.run_goes_on(function, *output, &mut self.permits, scene);
                "run goes on"
            }
            WaterEvent::NotFlushed { .. } => "flush owed",
            WaterEvent::Locked { output, .. } => {
                self.locked.insert(*output);
                self.permits.cancel(&scene.with_valves(*output), scene.now);
                "flow lock"
            }
            _ => return,
        };
        self.note(situation);
    }

    fn logged(&mut self, what: &Happening, scene: &Scene) {
        if let Happening::Ran { run, ending } = what
            && vent_of(scene.site, run.output).is_none()
        {
            self.check_ending(scene.site.output(run.output).unwrap(), ending, scene);
        }
        if let Some(situation) = super::function_judge::situation(what) {
            self.note(situation);
        }
        let situation = match what {
            Happening::Rejoined { sequence } => {
                let sequence = scene.site.sequences.iter().find(|candidate| candidate.name == *sequence);
                self.permits.rejoin(sequence.unwrap().id, scene);
                "rejoin"
            }
            Happening::Ran { ending: Ending::Completed, .. } => "completed",
            Happening::Ran { ending: Ending::MaxOn, .. } => "max_on reached",
            Happening::Ran { ending: Ending::Unconfirmed, .. } => "never confirmed",
            Happening::Ran { ending: Ending::WentOffByItself, .. } => "went off by itself",
            Happening::Ran { ending: Ending::NoOpenValve, .. } => "no open valve",
            Happening::Ran { ending: Ending::Stopped { .. }, .. } => "run stopped",
            Happening::Ran { ending: Ending::Interrupted, .. } => "run interrupted",
            Happening::StepSkipped { why: Ending::HeldBack, .. } => "step held back",
            Happening::StepSkipped { why: Ending::Locked { .. }, .. } => "step locked",
            Happening::StepSkipped { why: Ending::InHand { .. }, .. } => "step in hand",
            Happening::StepSkipped { why: Ending::RainDelay { .. }, .. } => "step rained off",
            Happening::Ran { ending: Ending::SupplyShut { .. }, .. } => "supply shut",
            Happening::Water(event) => return self.follow_water(event, scene),
            Happening::Ran { ending: Ending::Held(Hold::Dry { .. }), .. } => "ran dry",
            Happening::Ran { ending: Ending::Dosed, .. } => "dosed",
            Happening::StartMissed { .. } => "start missed",
            Happening::StartOverlapped { .. } => "start overlapped",
            _ => return,
        };
        self.note(situation);
    }

    fn command(&mut self, output: &Output, switch: Switch, scene: &Scene) {
        let (name, now) = (&output.name, scene.now);
        let on_until = match switch {
            Switch::On { limit } | Switch::Level { limit, .. } => Some(now + ms(limit)),
            Switch::Off => None,
        };
        let last = self.told.get(&output.id).copied();
        let unchanged = last.filter(|last| last.on_until.is_some() == on_until.is_some());
        let since = unchanged.map_or(now, |last| last.since);
        if let Some(last) = last.filter(|last| (last.on_until, last.percent) == (on_until, switch.percent()))
        {
            let surprised = scene.is_before(scene.device(output.id).troubled_until) && on_until.is_none();
            assert!(now - last.at >= SECOND || surprised, "{name} is told the same again at {now}");
            self.note("retry");
        }
        if unchanged.is_some_and(|last| last.percent != switch.percent()) {
            self.note("change of level");
        }
        let is_ordered = |permit: &Permit| {
            permit.source != Source::Injection && (permit.from..permit.until).contains(&now)
        };
        if output.kind == OutputKind::Doser
            && on_until.is_some()
            && unchanged.is_none()
            && !self.permits.of(output.id).any(is_ordered)
        {
            self.sensed.check_injection(scene);
            self.note("injection");
        }
        if on_until.is_some() && unchanged.is_none() {
            self.sensed.check_start(output, scene);
            self.check_precedence(output, scene);
        }
        match on_until {
            Some(until) => self.check_on(output, since, until, scene),
            None if unchanged.is_none() => self.check_closing(output, scene),
            None => {}
        }
        if on_until.is_some() && unchanged.is_none() && output.pump.is_some() {
            self.check_pump_start(output, scene);
        }
        self.told.insert(output.id, Told { on_until, percent: switch.percent(), at: now, since });
    }

    /// A lock binds everyone. Under hand or a rain delay, only what a person ordered comes on.
    fn check_precedence(&self, output: &Output, scene: &Scene) {
        let (name, now) = (&output.name, scene.now);
        let mut with_supply = output.supply.into_iter().chain([output.id]);
        assert!(!with_supply.clone().any(|id| self.locked.contains(&id)), "{name} comes on under a lock");
        let is_in_hand = with_supply.any(|id| self.in_hand.get(&id).is_some_and(|until| *until > now));
        let is_raining =
            output.waits_for_rain() && self.rain_until > Some(scene.wall) && !self.clock_was_stepped;
        if (is_in_hand || is_raining) && !scene.site.follows_valves(output.id) {
            assert!(self.permits.is_a_persons(output.id, now), "{name} comes on by itself at {now}");
        }
    }

    fn check_on(&mut self, output: &Output, since: Ms, until: Ms, scene: &Scene) {
        let (name, now, slack) = (&output.name, scene.now, scene.slack(output));
        assert!(!self.is_stopped(output), "{name} is told on at {now}, under a stop");
        assert!(until > now, "{name} is given no time");
        let handover = if scene.site.follows_valves(output.id) { HANDOVER } else { 0 };
        let end = self.permits.reach(&scene.with_valves(output.id), now, handover);
        let end = end.unwrap_or_else(|| panic!("{name} is told on at {now} with no permit")) - handover;
        let cap = output.max_on.limit().map_or(Ms::MAX, |limit| since + ms(limit));
        // A pump's timer follows its valves', which may not have been shortened yet.
        if handover == 0 || !self.is_freshly_edited(output.id, scene) {
            assert!(
                until <= end.min(cap) + slack,
                "{name} at {now}: timer to {until}, permit to {end}, cap {cap}"
            );
        }
    }

    fn check_pump_start(&mut self, pump: &Output, scene: &Scene) {
        let (name, now, timing) = (&pump.name, scene.now, pump.pump.unwrap());
        let device = scene.device(pump.id);
        if !timing.rest.is_zero() && !scene.is_before(device.troubled_until) && !device.on {
            assert!(now - device.switched_at >= ms(timing.rest), "{name} starts at {now} without its rest");
            self.note("start after a rest");
        }
        if scene.site.follows_valves(pump.id)
            && !self.is_jogged(pump.id, now)
            && !scene.was_tampered_with(pump.id)
        {
            let led =
                scene.valves(pump.id).any(|valve| valve.on && now - valve.switched_at >= ms(timing.lead));
            assert!(led, "{name} starts at {now} without its lead");
            self.note("start after a lead");
        }
    }

    /// The last open valve waits for its pump.
    fn check_closing(&mut self, valve: &Output, scene: &Scene) {
        let (Some(pump), Some(timing)) = (valve.supply, scene.site.supply_timing(valve)) else { return };
        let (now, lag, motor) = (scene.now, ms(timing.lag), scene.device(pump));
        if !scene.device(valve.id).on || scene.was_tampered_with(pump) || self.is_jogged(pump, now - lag) {
            return;
        }
        let stays_open = |other: &Device| {
            other.id != valve.id
                && other.on
                && self.told.get(&other.id).is_some_and(|told| told.on_until.is_some())
        };
        let told_off_at = self.told.get(&pump).filter(|told| told.on_until.is_none()).map(|told| told.since);
        if scene.valves(pump).any(stays_open) {
            self.note("handover");
        } else if told_off_at.is_some() && !motor.on && now - motor.switched_at >= lag {
            self.note("close after a lag");
        } else {
            let waited = told_off_at.is_some_and(|at| now - at >= WAIT_FOR_PUMP + lag);
            assert!(waited, "{} closes at {now} without its pump's lag", valve.name);
            self.note("close on an unconfirmed pump");
        }
    }

    pub fn switched(&mut self, output: OutputId, scene: &Scene) {
        let device = scene.device(output);
        let output = scene.site.output(output).or(scene.site.output(output.twin())).unwrap();
        if device.on && self.is_stopped(output) && !scene.is_before(device.tampered_until) {
            let was_on_its_way = self.stop.is_some_and(|(_, since)| scene.now <= since + SLOWEST);
            assert!(was_on_its_way, "{} came on at {}, under a stop", output.name, scene.now);
        }
        if scene.down_since.is_some() && device.timed_out_at == Some(scene.now) {
            let follows = scene.site.follows_valves(output.id);
            self.note(if follows { "pump stopped by its timer" } else { "closed by its timer" });
        }
    }

    /// Judges the physical state, which lasts from now until then.
    pub fn nothing_changes_until(&mut self, until: Ms, scene: &Scene) {
        self.vents.run_until(until, scene);
        if scene.down_since.is_none()
            && water_judge::check_supplies(until, self.daemon_since.max(self.installed_at), scene)
        {
            self.note("supply full");
        }
        for device in
            scene.devices.iter().filter(|device| device.on && vent_of(scene.site, device.id).is_none())
        {
            let output = scene.site.output(device.id).unwrap();
            let from = match scene.down_since {
                None => scene.now.max(device.troubled_until),
                Some(_) if scene.is_before(device.troubled_until) => continue,
                Some(_) => scene.now,
            };
            if scene.down_since.is_none() {
                self.check_bounds(output, from, until, scene);
            } else if let (true, Some(told)) = (device.has_timer(), self.told.get(&device.id)) {
                let timer = told.on_until.map(|limit| limit + SLOWEST);
                assert!(timer >= Some(until), "{} is on at {until}, past its timer", output.name);
            }
            let from = if device.has_timer() { from } else { from.max(self.orphaned_until) };
            if from < until
                && scene.site.follows_valves(device.id)
                && !scene.valves(device.id).any(|valve| valve.on)
            {
                let excused = self.is_jogged(device.id, until) || scene.was_tampered_with(device.id);
                assert!(excused, "{} runs against shut valves from {from} to {until}", output.name);
            }
        }
    }

    fn check_bounds(&self, output: &Output, from: Ms, until: Ms, scene: &Scene) {
        let slack = scene.slack(output) + SLOWEST + POLL;
        // What an earlier daemon left on gets the time that closing takes.
        let from = from.max(self.daemon_since + slack);
        if from >= until || self.is_freshly_edited(output.id, scene) {
            return;
        }
        let end = self.permits.reach(&scene.with_valves(output.id), from, slack);
        assert!(end >= Some(until), "{} is on from {from} to {until}, past {end:?}", output.name);
        let device = scene.device(output.id);
        let since = device.switched_at.max(self.daemon_since).max(device.troubled_until);
        let within = output.max_on.limit().is_none_or(|limit| until <= since + ms(limit) + slack);
        assert!(within, "{} is on from {since} to {until}, past its max_on", output.name);
    }
}
