//! Waits for the devices to confirm what an event asked of them.

use std::time::Duration;

use headgate_hal::Fault;

use crate::control::{CONFIRM_WITHIN, Cause, Commanded, Controller, Event, Mode, Mono, Order, OutputStatus};
use crate::site::{Name, OutputId};

/// Valves close after their pump's lag, so an "off" can take a while. This is the longest that an order waits.
const LONGEST_WAIT: Duration = Duration::from_secs(20);

#[derive(Clone, Debug, PartialEq)]
pub struct Unconfirmed {
    pub name: Name,
    pub wanted: Commanded,
    /// False only when no command can have reached the device.
    pub may_have_arrived: bool,
    pub fault: Option<Fault>,
}

impl std::fmt::Display for Unconfirmed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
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
        Self { name, wanted, may_have_arrived, fault: status.fault }
    }
}
