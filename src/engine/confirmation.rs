//! Waits for the devices to confirm what an event asked of them.

use std::time::Duration;

use headgate_control::{
    CONFIRM_WITHIN, Cause, Commanded, Controller, Event, Mode, Mono, Order, OutputStatus,
};
use headgate_hal::Fault;
use headgate_site::{Name, OutputId};

/// Valves close after their pump's lag, so an "off" can take a while. This is the longest that an order waits.
const LONGEST_WAIT: Duration = Duration::from_secs(20);

#[derive(Clone, Debug, PartialEq)]
pub struct Unconfirmed {
    pub name: Name,
    pub wanted: Commanded,
    /// False only when no command can have reached the device.
    pub may_have_arrived: bool,
    pub fault: Option<Fault>,
    /// It has not been told yet, so it is not at fault.
    waits_for_pump: bool,
}

impl std::fmt::Display for Unconfirmed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.waits_for_pump {
            return write!(f, "{} is not closed yet, and will be when its pump's lag is over", self.name);
        }
        let wanted = if self.wanted == Commanded::On { "on" } else { "off" };
        write!(f, "{} has not confirmed that it is {wanted}", self.name)?;
        self.fault.as_ref().map_or(Ok(()), |fault| write!(f, ": its device {fault}"))
    }
}

pub(super) struct Confirmation {
    wanted: Commanded,
    waiting: Vec<OutputId>,
    unconfirmed: Vec<Unconfirmed>,
    since: Mono,
    /// A drain is over when the controller says so, however long that takes.
    draining: bool,
}

impl Confirmation {
    /// `controller` has just accepted `event`.
    pub fn of(event: &Event, controller: &Controller, now: Mono) -> Self {
        let site = controller.site();
        let all = site.outputs.iter();
        let (wanted, waiting) = match event {
            Event::Order(
                Order::Run { output, .. }
                | Order::Set { output, .. }
                | Order::Jog { pump: output, .. }
                | Order::TryTimer { output, .. },
            ) => (Commanded::On, vec![*output]),
            Event::Order(Order::RunSequence { sequence, .. }) => {
                let cause =
                    site.sequence(*sequence).map(|sequence| Cause::Sequence { name: sequence.name.clone() });
                let first = |id: &OutputId| {
                    let status = controller.output_status(*id, now);
                    status.is_some_and(|status| status.causes.iter().any(|held| Some(held) == cause.as_ref()))
                };
                (Commanded::On, all.map(|output| output.id).filter(first).collect())
            }
            Event::Order(Order::Off { output, .. } | Order::Mode { output, mode: Mode::Off, .. }) => {
                (Commanded::Off, site.valves_of(*output).map(|valve| valve.id).chain([*output]).collect())
            }
            Event::Order(Order::Stop { scope, .. }) => (
                Commanded::Off,
                all.filter(|output| scope.covers(output.kind)).map(|output| output.id).collect(),
            ),
            Event::Drain(outputs) => (Commanded::Off, outputs.clone()),
            Event::Shutdown => (Commanded::Off, all.map(|output| output.id).collect()),
            _ => (Commanded::Off, Vec::new()),
        };
        let draining = matches!(event, Event::Drain(_) | Event::Shutdown);
        Self { wanted, waiting, unconfirmed: Vec::new(), since: now, draining }
    }

    /// The outputs that did not confirm, once there is nothing left to wait for.
    pub fn check(&mut self, controller: &Controller, drained: bool, now: Mono) -> Option<Vec<Unconfirmed>> {
        if self.draining && !drained {
            return None;
        }
        let wanted = self.wanted;
        let waited = now.since(self.since);
        self.waiting.retain(|&id| {
            let (Some(status), Some(output)) =
                (controller.output_status(id, now), controller.site().output(id))
            else {
                return false;
            };
            let told = status.commanded == Some(wanted);
            let is_there = wanted == Commanded::On && status.motor.is_some_and(|motor| motor.arrived);
            if (told && status.confirmed) || is_there {
                return false;
            }
            let overtaken = !told && status.causes.is_empty() == (wanted == Commanded::On);
            let hopeless = overtaken
                || (told && status.overdue)
                || waited >= longest_wait(wanted, &status)
                || self.draining;
            if hopeless {
                self.unconfirmed.push(Unconfirmed::new(output.name.clone(), wanted, status));
            }
            !hopeless
        });
        self.waiting.is_empty().then(|| std::mem::take(&mut self.unconfirmed))
    }
}

/// A motor may first have to halt, and then pause.
fn longest_wait(wanted: Commanded, status: &OutputStatus) -> Duration {
    if wanted == Commanded::On && status.motor.is_none() { CONFIRM_WITHIN } else { LONGEST_WAIT }
}

impl Unconfirmed {
    fn new(name: Name, wanted: Commanded, status: OutputStatus) -> Self {
        // An "off" is repeated until it is obeyed, so it may always yet arrive.
        let may_have_arrived = wanted == Commanded::Off || status.on_may_have_arrived;
        let waits_for_pump = wanted == Commanded::Off && status.waits_for_pump && status.fault.is_none();
        Self { name, wanted, may_have_arrived, fault: status.fault, waits_for_pump }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use headgate_control::{Boot, Effect, Now};
    use headgate_hal::{Reported, Switch};
    use headgate_site::Site;
    use headgate_site::testing::{edited, load};
    use jiff::Timestamp;

    use super::*;

    /// Every device obeys at once.
    fn tell(controller: &mut Controller, event: Event, seconds: u64) -> Mono {
        let passed = Duration::from_secs(seconds);
        let now = Now { mono: Mono::default() + passed, wall: Timestamp::UNIX_EPOCH + passed };
        for effect in controller.handle(event, now).effects {
            if let Effect::Switch(command) = effect {
                let state = if command.switch == Switch::Off { Reported::Off } else { Reported::On };
                let report = Event::Relay { output: command.relay.into(), state, after: command.id };
                tell(controller, report, seconds);
            }
        }
        now.mono
    }

    #[test]
    fn a_valve_that_waits_out_a_long_lag_is_not_said_to_have_failed() {
        let site = Arc::new(load(&edited("lag = \"2s\"", "lag = \"1m\""), &Site::default()));
        let (output, by) = (site.outputs[1].id, Name::literal("admin"));
        let start = Now { mono: Mono::default(), wall: Timestamp::UNIX_EPOCH };
        let controller = &mut Controller::new(site, Boot::default(), start);
        tell(controller, Event::Tick, 0);
        tell(controller, Event::Tick, 100);
        tell(
            controller,
            Event::Order(Order::Run { output, duration: Duration::from_mins(5), by: by.clone() }),
            100,
        );
        tell(controller, Event::Tick, 103);
        let off = Event::Order(Order::Off { output, by });
        let ordered = tell(controller, off.clone(), 110);
        let mut confirmation = Confirmation::of(&off, controller, ordered);
        let later = tell(controller, Event::Tick, 130);
        let [valve] = &confirmation.check(controller, false, later).unwrap()[..] else { panic!() };
        assert_eq!(valve.to_string(), "Valve A is not closed yet, and will be when its pump's lag is over");
    }
}
