//! Routes each command to the driver of its bus.

use crate::{Command, Delivery, Fault, Report, ReportSender, Wiring};

pub struct Hal {
    reports: ReportSender,
}

impl Hal {
    pub fn new(reports: ReportSender) -> Self {
        Self { reports }
    }

    /// Call inside a tokio runtime, at start and whenever the site changes.
    pub fn configure(&mut self, _wiring: &Wiring) {}

    /// Never blocks. There are no drivers yet, so every command fails.
    pub fn switch(&self, command: Command) {
        let fault = Fault::Unreachable("there is no driver for this bus".into());
        let (relay, delivery) = (command.relay, Delivery::NotSent);
        let _ = self.reports.send(Report::Failed { relay, command: command.id, delivery, fault });
    }
}
