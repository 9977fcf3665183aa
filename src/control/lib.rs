//! Every decision about what is on. [`Controller::handle`] takes an event and the time and returns
//! effects; it does no I/O and reads no clock. The daemon, `plan` and previews all run this code.
//!
//! Events only grant and end leases. Commands come from one place, `drive`, which compares the
//! leases with what the devices last said, after every event.

mod alarm;
mod button;
mod calendar;
mod clock;
mod drive;
mod event;
pub mod forecast;
mod function;
mod irrigation;
mod journal;
mod lease;
mod memory;
mod mode;
mod motor;
mod obedience;
mod orders;
mod outputs;
mod pass;
mod plumbing;
mod precedence;
mod pump;
mod readings;
mod reconfigure;
mod relay;
mod silence;
mod status;
mod thresholds;
mod time;
mod trial;
mod usage;
mod view;

#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

pub use alarm::{Alarm, AlarmKind, AlarmNumber};
use button::Button;
use calendar::Calendar;
pub use calendar::{Occurrence, STARTS_REMEMBERED, Start};
use clock::Clock;
pub use clock::{ClockTrust, Voucher};
pub use event::{Effect, Event, Order, Refusal, Response, Stop, StopScope};
use function::Functions;
pub use function::{ClimateStatus, ClimateTargets, Demand, FunctionStatus, NoStart, Role, Skip};
use headgate_hal::CommandId;
use headgate_site::Site;
pub use irrigation::{Adjustment, FlowFault, Hold, PassAction, WaterEvent, Wetness};
pub use journal::{Cause, Ending, Entry, Happening, Run};
use lease::OutputState;
pub use memory::{Boot, Memory};
pub use mode::{LONGEST_RAIN_DELAY, Mode, ModeStatus, RainDelay};
pub use motor::{Direction, MotorStatus};
pub use orders::{LONGEST_JOG, OFF_HOLD};
use outputs::Outputs;
use pass::{Pass, RecordedPass};
use plumbing::Plumbing;
use readings::Readings;
pub use readings::{Quality, Reading, Sample};
use reconfigure::Drain;
pub use relay::CONFIRM_WITHIN;
use silence::Silence;
pub use status::{Commanded, OutputStatus, PassStatus};
use thresholds::Passed;
use time::Timer;
pub use time::{Mono, Now};
pub use trial::{TRIAL_LEASE, TRIAL_TIMER};
pub use usage::Usage;

const STOP_REMINDER: Duration = Duration::from_hours(1);

#[derive(Clone)]
pub struct Controller {
    site: Arc<Site>,
    plumbing: Arc<Plumbing>,
    outputs: Outputs,
    readings: Readings,
    passes: Vec<Pass>,
    /// Passes that a restart has cut, or is about to.
    interrupted: Vec<RecordedPass>,
    calendar: Calendar,
    functions: Functions,
    clock: Clock,
    stop: Option<Stop>,
    button: Button,
    remind_at: Mono,
    rain_delay: Option<RainDelay>,
    alarms: Vec<Alarm>,
    last_alarm: AlarmNumber,
    passed: Passed,
    silence: Silence,
    is_forecast: bool,
    irrigation: irrigation::Irrigation,
    drain: Option<Drain>,
    shutting_down: bool,
    last_command: CommandId,
    now: Now,
    timer: Timer,
    effects: Vec<Effect>,
    memory_changed: bool,
}

impl Controller {
    /// The first event, usually a tick, drives every output to its safe state.
    pub fn new(site: Arc<Site>, boot: Boot, now: Now) -> Self {
        let mut controller = Self {
            plumbing: Arc::new(Plumbing::of(&site)),
            outputs: site.outputs.iter().map(|output| OutputState::new(output, now.mono)).collect(),
            readings: Readings::new(&site, now.mono),
            passes: Vec::new(),
            interrupted: Vec::new(),
            calendar: Calendar::new(&site, &boot, now),
            functions: Functions::new(&site, &boot, now),
            clock: Clock::new(&boot, now),
            stop: None,
            button: Button::new(&site, now.mono),
            remind_at: now.mono,
            rain_delay: None,
            alarms: Vec::new(),
            last_alarm: AlarmNumber::default(),
            passed: Passed::new(),
            silence: Silence::default(),
            is_forecast: false,
            irrigation: irrigation::Irrigation::default(),
            drain: None,
            shutting_down: false,
            last_command: CommandId::default(),
            now,
            timer: Timer::new(now.mono),
            effects: Vec::new(),
            memory_changed: true,
            site,
        };
        controller.recall(boot.memory);
        controller.review_alarms();
        controller
    }

    pub fn handle(&mut self, event: Event, now: Now) -> Response {
        // What is saved is dated by the wall clock.
        self.memory_changed |= now.was_set_since(self.now);
        self.now = now;
        self.timer = Timer::new(now.mono);
        self.advance();
        let outcome = self.apply(event);
        if outcome == Ok(Reach::Schedule) {
            self.advance();
        }
        if self.run_functions() {
            self.expire_leases();
        }
        self.shut_supplies();
        self.review_water();
        self.review_motors();
        if self.has_finished_pass() {
            self.advance();
            self.review_water();
        }
        // A forecast looks at a reading only as a pass starts, so it need not wake when one turns stale.
        if !self.is_forecast {
            self.readings.watch_ages(&mut self.timer);
        }
        self.watch_button();
        self.watch_sensors();
        self.drive();
        while self.review_lines() {
            self.review_water();
            self.drive();
        }
        self.report_drained();
        self.remind_of_stop();
        self.outputs.let_sleep(&self.plumbing);
        if std::mem::take(&mut self.memory_changed) {
            self.effects.push(Effect::Save);
        }
        Response { effects: std::mem::take(&mut self.effects), refusal: outcome.err() }
    }

    /// When a tick is next due, if no other event comes first.
    pub fn wake_at(&self) -> Option<Mono> {
        self.timer.wake()
    }

    pub fn site(&self) -> &Arc<Site> {
        &self.site
    }

    /// Does what the passing of time calls for.
    fn advance(&mut self) {
        self.review_clock();
        self.review_levels();
        self.close_days();
        self.report_short_doses();
        self.rejoin_passes();
        // A start may have been waiting for the end of a pass.
        loop {
            self.start_due_passes();
            self.retire_passes();
            self.expire_leases();
            if !self.has_finished_pass() {
                break;
            }
        }
    }

    fn apply(&mut self, event: Event) -> Result<Reach, Refusal> {
        match event {
            Event::Tick => return Ok(Reach::Outputs),
            Event::Relay { output, state, after } => {
                self.take_report(output, state, after);
                return Ok(Reach::Outputs);
            }
            Event::CommandFailed { output, command, delivery, fault } => {
                if let Some((index, contact)) = self.contact(output) {
                    self.outputs[index].contact(contact).failed(command, delivery, fault);
                }
                return Ok(Reach::Outputs);
            }
            Event::Samples(samples) => {
                for sample in samples {
                    let input = sample.input;
                    self.take_sample(sample);
                    self.show_functions(input);
                }
                return Ok(Reach::Outputs);
            }
            Event::Targets { coordinator, targets } => self.hand_targets(coordinator, targets)?,
            Event::StopButton(pressed) => self.take_button(pressed),
            Event::Order(order) => self.obey(order)?,
            Event::ClockVouched(voucher) => self.vouch(voucher),
            Event::ReservationFailed { output, message } => {
                self.raise_if_new(AlarmKind::Reservation(output), message)
            }
            Event::Storage { fault } => self.set_condition(
                AlarmKind::Storage,
                fault.map(|fault| {
                    format!("Control goes on from memory, because data is not being saved: {fault}.")
                }),
            ),
            // A narrower drain would be over first, and the daemon would end with valves still open.
            Event::Drain(_) if self.shutting_down => self.shut_down(),
            Event::Drain(outputs) => self.begin_drain(outputs, Ending::Reconfigured),
            Event::Install(site) => self.install(site)?,
            Event::Shutdown => self.shut_down(),
        }
        Ok(Reach::Schedule)
    }

    fn remind_of_stop(&mut self) {
        let Some(stop) = &self.stop else { return };
        if self.timer.reached(self.remind_at) {
            self.log(Happening::StillStopped(stop.clone()));
            self.remind_at = self.now.mono + STOP_REMINDER;
            self.timer.wake_by(self.remind_at);
        }
    }

    fn log_run(&mut self, run: Run, ending: Ending) {
        // What follows from a run is logged after it.
        let at = self.effects.len();
        self.credit_run(&run);
        self.credit_flush(&run, &ending);
        self.effects
            .insert(at, Effect::Log(Entry { at: self.now.wall, what: Happening::Ran { run, ending } }));
    }

    fn log(&mut self, what: Happening) {
        self.effects.push(Effect::Log(Entry { at: self.now.wall, what }));
    }
}

/// What an event may have changed. New leases and starts need their deadlines looked at again.
#[derive(Debug, PartialEq)]
enum Reach {
    Outputs,
    Schedule,
}
