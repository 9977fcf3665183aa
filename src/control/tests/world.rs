//! Relays as they physically are, and the drivers in front of them. Nothing here knows the controller.

use std::collections::VecDeque;

use headgate_hal::{Command, CommandId, Delivery, Fault, Reported, Switch};
use headgate_site::OutputId;

use super::{Ms, SECOND, ms};
use crate::Event;

pub const POLL: Ms = SECOND;
/// The longest that a command takes to reach its device. An answer takes a quarter as long.
pub const SLOWEST: Ms = 2 * SECOND;
/// From the end of a fault until a retry must have put things right.
pub const RECOVERY: Ms = 10 * SECOND + POLL + 2 * SLOWEST;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    Good,
    /// Commands vanish without a word.
    Deaf,
    /// Commands take effect, and the driver hears nothing back.
    Mute,
    /// Commands take effect, and the driver reports a time-out.
    TimesOut,
    /// It answers, but its contacts do not move.
    Stuck,
    /// Its bus is down. Its own timer goes on.
    Dead,
}

pub struct Device {
    pub id: OutputId,
    pub longest_timer: Option<Ms>,
    /// Its timer runs this many times too long.
    pub timer_stretch: Ms,
    pub latency: Ms,
    pub on: bool,
    /// The last level above zero that it took.
    pub level: u8,
    pub switched_at: Ms,
    pub health: Health,
    /// Until then, the controller cannot be blamed for this relay's state.
    pub troubled_until: Ms,
    /// Until then, the controller may not know that somebody has switched it by hand.
    pub tampered_until: Ms,
    /// When its own timer last switched it off.
    pub timed_out_at: Option<Ms>,
    timer: Option<Ms>,
    driver: Driver,
}

/// Dies with the daemon.
#[derive(Default)]
struct Driver {
    queued: Option<(Ms, Command)>,
    finished: CommandId,
    level: Option<u8>,
    poll_at: Option<Ms>,
    last_said: Reported,
    reports: VecDeque<(Ms, Event)>,
}

impl Device {
    pub fn new(id: OutputId, longest_timer: Option<Ms>, latency: Ms) -> Self {
        let long_ago = Ms::MIN / 2;
        Self {
            id,
            longest_timer,
            timer_stretch: 1,
            level: 100,
            latency,
            on: false,
            switched_at: long_ago,
            health: Health::Good,
            troubled_until: long_ago,
            tampered_until: long_ago,
            timed_out_at: None,
            timer: None,
            driver: Driver::default(),
        }
    }

    pub fn has_timer(&self) -> bool {
        self.longest_timer.is_some()
    }

    /// A newer command takes the place of one that is still queued.
    pub fn send(&mut self, command: Command, now: Ms) {
        let due = self.driver.queued.map_or(now + self.latency, |(due, _)| due);
        self.driver.queued = Some((due, command));
    }

    pub fn set_health(&mut self, health: Health, now: Ms) {
        self.health = health;
        self.troubled_until = if health == Health::Good { now + RECOVERY } else { Ms::MAX };
        self.poll_soon(now);
    }

    /// The button on the device.
    pub fn tamper(&mut self, on: bool, now: Ms) {
        self.switch(on, now);
        self.troubled_until = self.troubled_until.max(now + RECOVERY);
        self.tampered_until = now + RECOVERY;
    }

    pub fn lose_driver(&mut self, now: Ms) {
        if std::mem::take(&mut self.driver).queued.is_some() {
            self.troubled_until = self.troubled_until.max(now + 1);
        }
    }

    /// Trouble that no daemon was there to deal with starts afresh.
    pub fn connect(&mut self, down_since: Ms, now: Ms) {
        self.driver = Driver::default();
        self.poll_soon(now);
        for until in [&mut self.troubled_until, &mut self.tampered_until] {
            if *until > down_since {
                *until = (*until).max(now + RECOVERY);
            }
        }
    }

    pub fn next_change(&self) -> Option<Ms> {
        let Driver { queued, poll_at, reports, .. } = &self.driver;
        let times = [self.timer, queued.map(|(due, _)| due), *poll_at, reports.front().map(|(at, _)| *at)];
        times.into_iter().flatten().min()
    }

    /// Does what is due, and gives the next report that has arrived.
    pub fn advance(&mut self, now: Ms) -> Option<Event> {
        if self.timer.take_if(|at| *at <= now).is_some() && self.on {
            self.switch(false, now);
            self.timed_out_at = Some(now);
        }
        if let Some((_, command)) = self.driver.queued.take_if(|(due, _)| *due <= now) {
            self.carry_out(command, now);
        }
        if self.driver.poll_at.take_if(|at| *at <= now).is_some() && self.seen() != self.driver.last_said {
            self.report(now);
        }
        self.driver.reports.pop_front_if(|(at, _)| *at <= now).map(|(_, event)| event)
    }

    fn carry_out(&mut self, command: Command, now: Ms) {
        self.driver.finished = command.id;
        self.driver.level = Some(command.switch.percent()).filter(|level| *level > 0);
        if !matches!(self.health, Health::Deaf | Health::Dead) {
            self.timer = command
                .switch
                .limit()
                .zip(self.longest_timer)
                .map(|(limit, longest)| now + ms(limit).min(longest) * self.timer_stretch);
            if self.health != Health::Stuck && command.switch != Switch::Off {
                let before = std::mem::replace(&mut self.level, command.switch.percent());
                if before != self.level {
                    self.poll_soon(now);
                }
            }
            self.switch(command.switch != Switch::Off, now);
        }
        let (delivery, fault) = match self.health {
            Health::Good | Health::Stuck => return self.report(now),
            Health::Deaf | Health::Mute => return,
            Health::TimesOut => (Delivery::MaybeSent, Fault::Timeout),
            Health::Dead => (Delivery::NotSent, Fault::Unreachable("the cable is out".into())),
        };
        self.say(Event::CommandFailed { output: self.id, command: command.id, delivery, fault }, now);
    }

    fn switch(&mut self, on: bool, now: Ms) {
        if self.on != on && self.health != Health::Stuck {
            (self.on, self.switched_at) = (on, now);
            self.poll_soon(now);
        }
    }

    fn poll_soon(&mut self, now: Ms) {
        self.driver.poll_at.get_or_insert(now + POLL);
    }

    fn seen(&self) -> Reported {
        match (self.health, self.on) {
            (Health::Dead, _) => Reported::Unknown,
            (_, true) if self.driver.level.is_some_and(|told| told != self.level) => Reported::Unknown,
            (_, true) => Reported::On,
            (_, false) => Reported::Off,
        }
    }

    fn report(&mut self, now: Ms) {
        self.driver.last_said = self.seen();
        self.say(Event::Relay { output: self.id, state: self.seen(), after: self.driver.finished }, now);
    }

    fn say(&mut self, event: Event, now: Ms) {
        self.driver.reports.push_back((now + self.latency / 4, event));
    }
}
