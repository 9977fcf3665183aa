//! Stands in for the engine: carries effects to the world and the disk, and ticks only when asked to.

use std::sync::Arc;
use std::time::Duration;

use headgate_hal::Command;
use headgate_site::{OutputId, Site, Weekday};
use jiff::civil::DateTime;
use jiff::{SignedDuration, Timestamp};

use super::judge::{Judge, Scene};
use super::motor_judge::vent_of;
use super::sites::{id, percent, person, sequence_id};
use super::witness::Witness;
use super::world::{Device, Health};
use super::{Ms, from_ms, ms, time};
use crate::forecast::{Forecast, Switching};
use crate::*;

/// A Monday.
pub const MONDAY: &str = "2027-01-04";

pub struct Rig {
    pub site: Arc<Site>,
    pub devices: Vec<Device>,
    pub now: Ms,
    pub judge: Judge,
    /// Only for a site that is never edited.
    pub witness: Option<Witness>,
    pub entries: Vec<Entry>,
    pub commands: Vec<(Ms, Command)>,
    /// What physically happened, and when.
    pub switchings: Vec<(Ms, Switching)>,
    /// All that the daemon was told and did, for the report of a failure.
    pub story: Vec<(Ms, Beat)>,
    pub disk: Disk,
    /// The latest [`Effect::Drained`].
    pub drained: Option<Vec<OutputId>>,
    daemon: Option<Controller>,
    /// When the daemon last started or died.
    since: Ms,
    wall_at_zero: Timestamp,
    boots: u32,
    booted_at: Ms,
}

#[derive(Default)]
pub struct Disk {
    pub memory: Memory,
    pub starts: Vec<Occurrence>,
    pub read_only: bool,
}

pub enum Beat {
    Event(Event),
    Effect(Effect),
    World(String),
}

impl Beat {
    pub fn told(&self, site: &Site) -> String {
        match self {
            Self::Event(Event::Install(_)) => "install".to_owned(),
            Self::Event(Event::Relay { output, state, .. }) => {
                format!("{} says {state:?}", site.output_name(*output))
            }
            Self::Event(event) => format!("{event:?}"),
            Self::Effect(Effect::Switch(command)) => {
                format!("  {} {:?}", site.output_name(command.relay.into()), command.switch)
            }
            Self::Effect(Effect::Log(entry)) => format!("  {}", entry.what),
            Self::Effect(effect) => format!("  {effect:?}"),
            Self::World(what) => what.clone(),
        }
    }
}

impl Rig {
    /// At noon on a Monday.
    pub fn new(site: Site) -> Self {
        Self::at(site, "12:00")
    }

    /// `local` is a date and time, or a time on [`MONDAY`].
    pub fn at(site: Site, local: &str) -> Self {
        let mut rig = Self::unstarted(site, local);
        rig.start(Some(Voucher::Ntp));
        rig
    }

    pub fn unstarted(site: Site, local: &str) -> Self {
        let local: DateTime = local.parse().or(format!("{MONDAY} {local}").parse()).unwrap();
        Self {
            devices: relays(&site).map(|relay| device(&site, relay, 0)).collect(),
            wall_at_zero: site.timezone.to_timestamp(local).unwrap(),
            site: Arc::new(site),
            now: 0,
            judge: Judge::default(),
            witness: None,
            entries: Vec::new(),
            commands: Vec::new(),
            switchings: Vec::new(),
            story: Vec::new(),
            disk: Disk::default(),
            drained: None,
            daemon: None,
            since: 0,
            boots: 0,
            booted_at: 0,
        }
    }

    pub fn controller(&self) -> &Controller {
        self.daemon.as_ref().unwrap()
    }

    /// Its last part, after a failure.
    pub fn print_story(&self) {
        for (at, beat) in &self.story[self.story.len().saturating_sub(60)..] {
            eprintln!("{at} {}", beat.told(&self.site));
        }
    }

    pub fn wall(&self) -> Timestamp {
        self.wall_at_zero + SignedDuration::from_millis(self.now)
    }

    /// Each daemon has a monotonic clock of its own.
    pub fn clocks(&self) -> Now {
        Now { mono: Mono::default() + from_ms(self.now - self.since), wall: self.wall() }
    }

    pub fn forecast(&self) -> Forecast {
        Forecast::from(self.controller(), self.clocks())
    }

    pub fn device(&mut self, output: OutputId) -> &mut Device {
        self.devices.iter_mut().find(|device| device.id == output).unwrap()
    }

    fn judged(&mut self) -> (&mut Judge, Scene<'_>) {
        let (now, wall) = (self.now, self.wall());
        let down_since = self.daemon.is_none().then_some(self.since);
        (
            &mut self.judge,
            Scene { site: &self.site, devices: &self.devices, now, wall, down_since, since: self.since },
        )
    }

    pub fn start(&mut self, voucher: Option<Voucher>) {
        let boot = Boot {
            memory: serde_json::from_str(&serde_json::to_string(&self.disk.memory).unwrap()).unwrap(),
            starts: self.disk.starts.clone(),
            id: Some(self.boots.to_string()),
            uptime: from_ms(self.now - self.booted_at),
            voucher,
        };
        let down_since = std::mem::replace(&mut self.since, self.now);
        self.devices.iter_mut().for_each(|device| device.connect(down_since, self.now));
        self.witness.iter_mut().for_each(|witness| *witness = Witness::of(&self.site));
        self.daemon = Some(Controller::new(self.site.clone(), boot, self.clocks()));
        let (judge, scene) = self.judged();
        judge.daemon_started(&scene);
        self.tell(Event::Tick);
    }

    /// Relays keep their state, and their timers go on.
    pub fn crash(&mut self) {
        let (judge, scene) = self.judged();
        judge.daemon_died(&scene);
        self.story.push((self.now, Beat::World("the daemon dies".into())));
        (self.daemon, self.since) = (None, self.now);
        self.devices.iter_mut().for_each(|device| device.lose_driver(self.now));
    }

    pub fn shut_down(&mut self) {
        self.drain(Event::Shutdown);
        self.crash();
    }

    /// The machine boots, with the daemon already down.
    pub fn reboot(&mut self) {
        (self.boots, self.booted_at) = (self.boots + 1, self.now);
    }

    pub fn crash_for(&mut self, down: &str) {
        self.crash();
        self.wait(down);
        self.start(Some(Voucher::Ntp));
    }

    /// The engine's tick of each second is what notices this.
    pub fn step_clock(&mut self, by: SignedDuration) {
        self.wall_at_zero += by;
        self.judge.clock_was_stepped = true;
        self.story.push((self.now, Beat::World(format!("the clock steps by {by:#}"))));
        if self.daemon.is_some() {
            self.tell(Event::Tick);
        }
    }

    pub fn edit(&mut self, site: Site) {
        let disturbed = self.site.disturbed_by(&site);
        if !disturbed.is_empty() {
            self.drain(Event::Drain(disturbed));
        }
        self.tell(Event::Install(Arc::new(site)));
    }

    fn drain(&mut self, event: Event) {
        self.drained = None;
        self.tell(event);
        let began = self.now;
        while self.drained.is_none() {
            assert!(self.now < began + 60_000, "the drain never ended");
            self.pass(100);
        }
    }

    pub fn tell(&mut self, event: Event) {
        self.send(event).unwrap();
    }

    pub fn order(&mut self, order: Order) -> Result<(), Refusal> {
        self.send(Event::Order(order))
    }

    pub fn send(&mut self, event: Event) -> Result<(), Refusal> {
        let outcome = self.handle(event);
        self.pass(0);
        outcome
    }

    fn handle(&mut self, event: Event) -> Result<(), Refusal> {
        let now = self.clocks();
        let Some(controller) = &mut self.daemon else { return Ok(()) };
        self.story.push((self.now, Beat::Event(event.clone())));
        let untouched = matches!(event, Event::Order(_) | Event::Install(_) | Event::Targets { .. })
            .then(|| controller.clone());
        let response = controller.handle(event.clone(), now);
        if let Some(witness) = &mut self.witness {
            witness.check(&event, &response.effects, controller, &mut self.judge);
        }
        if let Some(refusal) = &response.refusal {
            assert_unchanged(controller, &response.effects, untouched.unwrap(), now, refusal);
        } else {
            let (judge, scene) = self.judged();
            judge.accepted(&event, &scene);
            if let Event::Install(site) = event {
                self.rewire(site, &response.effects);
            }
        }
        response.effects.into_iter().for_each(|effect| self.perform(effect));
        self.assert_saved();
        response.refusal.map_or(Ok(()), Err)
    }

    fn rewire(&mut self, site: Arc<Site>, effects: &[Effect]) {
        let (old, mut devices) = (std::mem::replace(&mut self.site, site), std::mem::take(&mut self.devices));
        for relay in relays(&self.site) {
            let before = devices.iter().position(|device| device.id == relay);
            let wired_as_before = before.is_some() && wired(&old, relay) == wired(&self.site, relay);
            self.devices.push(match before {
                Some(at) if wired_as_before => devices.remove(at),
                _ => device(&self.site, relay, before.map_or(0, |at| devices[at].latency)),
            });
        }
        for left in devices.iter().filter(|device| device.on) {
            assert!(left.troubled_until > self.now, "{} was left on: {effects:?}", old.output_name(left.id));
        }
    }

    fn perform(&mut self, effect: Effect) {
        self.story.push((self.now, Beat::Effect(effect.clone())));
        let (judge, scene) = self.judged();
        judge.effect(&effect, &scene);
        let now = self.now;
        match effect {
            Effect::Switch(command) => {
                self.device(command.relay.into()).send(command, now);
                self.commands.push((now, command));
            }
            Effect::Log(entry) => self.entries.push(entry),
            Effect::Started(_) | Effect::Save if self.disk.read_only => {}
            Effect::Started(occurrence) => self.disk.starts.push(occurrence),
            Effect::Save => self.disk.memory = self.controller().memory(),
            Effect::Drained { unconfirmed } => self.drained = Some(unconfirmed),
        }
    }

    fn assert_saved(&self) {
        let (saved, live) = (&self.disk.memory, self.controller().memory());
        // Times are left out: a very small step of the clock is not worth a save.
        let is_saved = (&saved.stop, &saved.incidents) == (&live.stop, &live.incidents)
            && saved.modes.keys().eq(live.modes.keys())
            && saved.rain_delay == live.rain_delay
            && saved.held_back.keys().eq(live.held_back.keys())
            && saved
                .passes
                .iter()
                .map(|pass| &pass.remaining)
                .eq(live.passes.iter().map(|pass| &pass.remaining))
            && saved.running().eq(live.running());
        assert!(is_saved || self.disk.read_only, "no save was asked for: {saved:?} became {live:?}");
    }

    pub fn wait(&mut self, duration: &str) {
        self.pass(ms(time(duration)));
    }

    pub fn pass(&mut self, duration: Ms) {
        let end = self.now + duration;
        let mut rounds = 0;
        loop {
            let wake = self.daemon.as_ref().and_then(Controller::wake_at);
            let wake = wake.map(|wake| self.since + ms(wake.since(Mono::default())));
            let next = self.devices.iter().filter_map(Device::next_change).chain(wake).min();
            let until = next.map_or(end, |next| next.min(end));
            if until > self.now {
                self.sleep_until(until);
                rounds = 0;
            }
            if next != Some(self.now) {
                return;
            }
            rounds += 1;
            assert!(rounds < 50, "commands and answers chase each other");
            if wake == next {
                self.handle(Event::Tick).unwrap();
            }
            (0..self.devices.len()).for_each(|at| self.advance_device(at));
        }
    }

    fn sleep_until(&mut self, until: Ms) {
        let (judge, scene) = self.judged();
        judge.nothing_changes_until(until, &scene);
        self.now = until - 1;
        if let Some(controller) = &self.daemon {
            let mut wide_awake = controller.clone();
            wide_awake.outputs = controller.outputs.iter().cloned().collect();
            let effects = wide_awake.handle(Event::Tick, self.clocks()).effects;
            assert_eq!(effects, [], "no wake-up was asked for, at {} ms", self.now);
        }
        self.now = until;
    }

    fn advance_device(&mut self, at: usize) {
        if self.devices[at].next_change().is_none_or(|due| due > self.now) {
            return;
        }
        let (was_on, level) = (self.devices[at].on, self.devices[at].level);
        let report = self.devices[at].advance(self.now);
        if was_on && self.devices[at].on && self.devices[at].level != level {
            self.record(self.devices[at].id);
        }
        self.note_switching(self.devices[at].id, was_on);
        if let Some(report) = report {
            self.handle(report).unwrap();
        }
    }

    fn record(&mut self, relay: OutputId) {
        let percent = if self.device(relay).on { self.device(relay).level } else { 0 };
        self.switchings.push((self.now, Switching::of(&self.site, self.wall(), relay, percent).unwrap()));
    }

    fn note_switching(&mut self, output: OutputId, was_on: bool) {
        if self.device(output).on != was_on {
            self.record(output);
            let (judge, scene) = self.judged();
            judge.switched(output, &scene);
        }
    }

    pub fn tamper(&mut self, output: OutputId, on: bool) {
        let (now, was_on) = (self.now, self.device(output).on);
        self.device(output).tamper(on, now);
        self.story
            .push((now, Beat::World(format!("{} is set to {on} by hand", self.site.output_name(output)))));
        self.note_switching(output, was_on);
    }

    pub fn set_health(&mut self, output: OutputId, health: Health) {
        let now = self.now;
        self.device(output).set_health(health, now);
        self.story.push((now, Beat::World(format!("{} becomes {health:?}", self.site.output_name(output)))));
    }
}

/// Shorthand for the examples.
impl Rig {
    pub fn try_run(&mut self, output: &str, duration: &str) -> Result<(), Refusal> {
        self.order(Order::Run { output: id(output), duration: time(duration), by: person() })
    }

    pub fn run(&mut self, output: &str, duration: &str) {
        self.try_run(output, duration).unwrap();
    }

    pub fn set(&mut self, output: &str, level: u8, duration: &str) -> Result<(), Refusal> {
        self.order(Order::Set {
            output: id(output),
            level: percent(level),
            duration: time(duration),
            by: person(),
        })
    }

    pub fn mode(&mut self, output: &str, mode: Mode) {
        self.order(Order::Mode { output: id(output), mode, by: person() }).unwrap();
    }

    pub fn acknowledge(&mut self) {
        self.order(Order::Acknowledge { only: None, by: person() }).unwrap();
    }

    pub fn jog(&mut self, pump: &str, duration: &str) -> Result<(), Refusal> {
        self.order(Order::Jog { pump: id(pump), duration: time(duration), by: person() })
    }

    pub fn off(&mut self, output: &str) {
        self.order(Order::Off { output: id(output), by: person() }).unwrap();
    }

    pub fn run_sequence(&mut self) -> Result<(), Refusal> {
        self.order(Order::RunSequence { sequence: sequence_id("Daily"), day: Weekday::ALL[0], by: person() })
    }

    pub fn stop(&mut self, scope: StopScope) {
        self.order(Order::Stop { scope, by: person() }).unwrap();
    }

    pub fn resume(&mut self) {
        self.order(Order::Resume { by: person() }).unwrap();
    }

    pub fn change(&mut self, change: impl FnOnce(Site) -> Site) {
        self.edit(change(Site::clone(&self.site)));
    }

    pub fn status(&self, output: &str) -> OutputStatus {
        self.controller().output_status(id(output), self.clocks().mono).unwrap()
    }

    pub fn alarms(&self) -> Vec<AlarmKind> {
        self.controller().alarms().iter().map(|alarm| alarm.kind).collect()
    }

    /// Such as `0s +A, 2s +Pump, 58s -Pump, 1m -A`, from the start of the test.
    pub fn timeline(&self) -> String {
        self.describe(|at, _| headgate_site::duration::format(from_ms(at)))
    }

    /// Such as `Mon 06:00:00 +Tap`.
    pub fn local_timeline(&self) -> String {
        self.describe(|_, wall| self.site.timezone.to_datetime(wall).strftime("%a %H:%M:%S").to_string())
    }

    fn describe(&self, when: impl Fn(Ms, Timestamp) -> String) -> String {
        let line = |(at, switching): &(Ms, Switching)| {
            let sign = match (switching.state, switching.direction) {
                (Commanded::Off, _) => '-',
                (Commanded::On, None) => '+',
                (Commanded::On, Some(Direction::Opening)) => '>',
                (Commanded::On, Some(Direction::Closing)) => '<',
            };
            format!("{} {sign}{}", when(*at, switching.at), self.site.output_name(switching.output))
        };
        self.switchings.iter().map(line).collect::<Vec<_>>().join(", ")
    }

    /// How long the output was physically on, each time.
    pub fn runs_of(&self, output: OutputId) -> Vec<Duration> {
        let edges = self.switchings.iter().filter(|(_, switching)| switching.output == output);
        let mut edges: Vec<_> = edges.collect();
        // A change of level is no new run.
        edges.dedup_by_key(|(_, switching)| switching.state);
        let times: Vec<_> = edges.iter().map(|(at, _)| *at).collect();
        times.chunks(2).map(|run| from_ms(run.get(1).unwrap_or(&self.now) - run[0])).collect()
    }

    #[track_caller]
    pub fn assert_logged(&self, line: &str) {
        let log: Vec<_> = self.entries.iter().map(|entry| entry.what.to_string()).collect();
        assert!(log.iter().any(|logged| logged == line), "{line:?} is not in {log:#?}");
    }
}

fn relays(site: &Site) -> impl Iterator<Item = OutputId> {
    site.outputs
        .iter()
        .flat_map(|output| [output.id].into_iter().chain(output.motor.map(|_| output.id.twin())))
}

fn owner(site: &Site, relay: OutputId) -> &headgate_site::Output {
    vent_of(site, relay).map_or_else(|| site.output(relay).unwrap(), |(vent, _)| vent)
}

fn wired(site: &Site, relay: OutputId) -> Vec<headgate_hal::Relay> {
    site.relays(owner(site, relay)).collect()
}

fn device(site: &Site, relay: OutputId, latency: Ms) -> Device {
    Device::new(relay, site.profile(&owner(site, relay).board).unwrap().longest_timer.map(ms), latency)
}

/// A refused event must have done just what a tick would.
fn assert_unchanged(
    refused: &Controller,
    effects: &[Effect],
    mut ticked: Controller,
    now: Now,
    why: &Refusal,
) {
    assert_eq!(effects, ticked.handle(Event::Tick, now).effects, "{why}");
    let view = |controller: &Controller| {
        let outputs = controller.site().outputs.iter();
        let status: Vec<_> = outputs.map(|output| controller.output_status(output.id, now.mono)).collect();
        (status, controller.memory(), controller.wake_at())
    };
    assert_eq!(view(refused), view(&ticked), "{why}");
}
