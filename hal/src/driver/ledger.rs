//! What has been reported of each relay, and which commands are still owed an answer.

use std::collections::HashMap;
use std::sync::Arc;

use super::Failure;
use crate::inspect::{Charts, Health};
use crate::{CommandId, Delivery, Fault, PointId, Relay, Report, ReportSender, Reported};

pub(crate) struct Ledger {
    reports: ReportSender,
    entries: HashMap<PointId, Entry>,
    pub(super) charts: Arc<Charts>,
}

struct Entry {
    relay: Relay,
    reported: Option<Reported>,
    after: CommandId,
    owed: Option<CommandId>,
    /// The percentage that it was last told to be at.
    aim: u8,
}

impl Ledger {
    pub fn new(reports: ReportSender) -> Self {
        Self { reports, entries: HashMap::new(), charts: Arc::default() }
    }

    /// Whether every present relay is among `relays`, wired as it is now.
    pub fn is_kept_by(&self, relays: &[Relay]) -> bool {
        relays.iter().filter(|relay| self.has(relay)).count() == self.entries.len()
    }

    fn has(&self, relay: &Relay) -> bool {
        self.entries.get(&relay.id).is_some_and(|entry| entry.relay == *relay)
    }

    pub fn configure(&mut self, relays: &[Relay]) {
        let mut old = std::mem::take(&mut self.entries);
        for relay in relays {
            let new =
                || Entry { relay: relay.clone(), reported: None, after: CommandId(0), owed: None, aim: 0 };
            let kept = old.remove(&relay.id).filter(|entry| entry.relay == *relay);
            self.entries.insert(relay.id, kept.unwrap_or_else(new));
        }
    }

    pub fn is_on(&self, relay: PointId) -> bool {
        self.entries.get(&relay).is_some_and(|entry| entry.reported == Some(Reported::On))
    }

    pub fn is_owed(&self, relay: PointId) -> bool {
        self.entries.get(&relay).is_some_and(|entry| entry.owed.is_some())
    }

    /// The next state learned answers this command, and is reported even if it is no news.
    pub fn sent(&mut self, relay: PointId, command: CommandId) {
        if let Some(entry) = self.entries.get_mut(&relay) {
            entry.after = entry.after.max(command);
            entry.owed = Some(command);
        }
    }

    pub fn failed(&mut self, relay: PointId, command: CommandId, Failure { delivery, fault }: Failure) {
        if let Some(entry) = self.entries.get_mut(&relay) {
            entry.after = entry.after.max(command);
        }
        self.report(Report::Failed { relay, command, delivery, fault });
    }

    pub fn observed(&mut self, relay: PointId, on: bool) {
        self.chart(relay, Health::replied);
        self.learn(relay, if on { Reported::On } else { Reported::Off });
    }

    /// Says which level [`Ledger::observed_level`] is to expect from now on.
    pub fn aim(&mut self, relay: PointId, percent: u8) {
        if let Some(entry) = self.entries.get_mut(&relay) {
            entry.aim = percent;
        }
    }

    /// `step` is the device's resolution, in percent.
    pub fn observed_level(&mut self, relay: PointId, percent: f64, step: f64) {
        self.chart(relay, Health::replied);
        let aim = self.entries.get(&relay).map_or(0, |entry| entry.aim);
        let state = if percent == 0.0 {
            Reported::Off
        } else if aim == 0 || (percent - f64::from(aim)).abs() < step {
            Reported::On
        } else {
            Reported::Unknown
        };
        self.learn(relay, state);
    }

    pub fn lost(&mut self, relay: PointId, fault: &Fault) {
        self.troubled(relay, fault);
        if let Some(command) = self.entries.get_mut(&relay).and_then(|entry| entry.owed.take()) {
            self.report(Report::Failed {
                relay,
                command,
                delivery: Delivery::MaybeSent,
                fault: fault.clone(),
            });
        }
        self.learn(relay, Reported::Unknown);
    }

    pub fn sampled(&self, sensor: PointId, values: Vec<Result<f64, Fault>>) {
        if values.iter().any(Result::is_ok) {
            self.chart(sensor, Health::replied);
        }
        if let Some(fault) =
            values.iter().filter_map(|value| value.as_ref().err()).find(|fault| **fault != Fault::Absent)
        {
            self.troubled(sensor, fault);
            self.chart(sensor, |health| health.failed_samples += 1);
        }
        self.report(Report::Sample { sensor, values });
    }

    /// A request to this point's board got no usable reply.
    pub fn missed(&self, point: PointId, fault: &Fault) {
        self.troubled(point, fault);
        self.chart(point, |health| health.missed_replies += 1);
    }

    pub fn troubled(&self, point: PointId, fault: &Fault) {
        self.chart(point, |health| health.troubled(fault));
    }

    pub fn present(&self, point: PointId, online: Option<bool>) {
        self.chart(point, |health| health.online = online);
    }

    fn chart(&self, point: PointId, note: impl FnOnce(&mut Health)) {
        if let Some(chart) = self.charts.get(&point) {
            chart.with(note);
        }
    }

    fn learn(&mut self, relay: PointId, state: Reported) {
        let Some(entry) = self.entries.get_mut(&relay) else { return };
        let is_news = entry.reported.replace(state) != Some(state);
        if entry.owed.take().is_some() || is_news {
            let after = entry.after;
            self.report(Report::Relay { relay, state, after });
        }
    }

    /// With nobody listening any more, the last commands must still go out.
    fn report(&self, report: Report) {
        if let Report::Failed { relay, fault, .. } = &report {
            self.troubled(*relay, fault);
            self.chart(*relay, |health| health.failed_commands += 1);
        }
        let _ = self.reports.send(report);
    }
}
