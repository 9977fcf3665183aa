//! What works with no model. Each acts first, and only then turns to Teams.

use std::time::Duration;

use headgate_access::TeamsLink;
use headgate_control::{Commanded, StopScope};
use headgate_hal::Reported;
use headgate_tools::Failure;
use headgate_tools::device::OutputState;
use headgate_tools::measurement::{MeasurementState, SensorState};
use headgate_tools::people::{GetStatus, Resume, Status, Stop};

use super::cards::{Card, Tone, to_the_minute};
use super::grammar::Command;
use super::turn::{Turn, person};
use super::words::Words;
use crate::typed::call;
use crate::web::console::{approvals, roughly};

/// Teams takes eight messages in two seconds.
const MOST_CARDS: usize = 6;

impl Turn {
    pub async fn obey(&self, command: Command, link: &TeamsLink) {
        let (t, gate) = (self.t, &self.teams.gate);
        let card = match command {
            Command::Status => {
                call(gate, person(link), &GetStatus {}).await.map(|status| status_card(t, &status))
            }
            Command::Stop { all } => self.stop(all, link).await,
            Command::Resume => self.resume(link).await,
            Command::Approvals => match self.list_requests(link).await {
                Ok(()) => return,
                Err(failure) => Err(failure),
            },
        };
        self.privately(|_| vec![card.unwrap_or_else(|failure| Card::of_failure(t, &failure))]).await;
    }

    pub async fn stop(&self, all: bool, link: &TeamsLink) -> Result<Card, Failure> {
        // Whoever may not stop everything still stops what they may.
        let caller = person(link);
        let is_narrowed = all && !Stop::may_cover_all(&caller.identity);
        let done = call(&self.teams.gate, caller, &Stop { all: all && !is_narrowed }).await?;
        let scope = self.context().engine.controller().stop().map_or(StopScope::Water, |stop| stop.scope);
        Ok(Card::new(Tone::Attention, &stopped(self.t, scope))
            .texts((is_narrowed && scope != StopScope::All).then(|| self.t.only_water()))
            .text(&self.t.until_resumed())
            .texts(done.outcome.warning))
    }

    async fn resume(&self, link: &TeamsLink) -> Result<Card, Failure> {
        let (t, was_stopped) = (self.t, self.context().engine.controller().stop().is_some());
        let done = call(&self.teams.gate, person(link), &Resume {}).await?;
        let card = match was_stopped {
            true => Card::new(Tone::Good, &t.resumed()).text(&t.not_replayed()),
            false => Card::new(Tone::Default, &t.was_not_stopped()),
        };
        Ok(card.texts(done.outcome.warning))
    }

    async fn list_requests(&self, link: &TeamsLink) -> Result<(), Failure> {
        let (t, context, waiting) = (self.t, self.context(), self.teams.gate.waiting(&person(link)).await?);
        let last = match waiting.len() {
            0 => Some(Card::new(Tone::Default, &approvals::Words(t.0).nothing_waits())),
            count if count > MOST_CARDS => Some(
                Card::new(Tone::Default, &t.more_lines(count - MOST_CARDS))
                    .link(&t.open_console(), &context.link("/approvals")),
            ),
            _ => None,
        };
        self.privately(|chat| {
            let oldest_first = waiting.iter().rev().take(MOST_CARDS);
            oldest_first
                .map(|review| self.bot.request_card(t, context, review, link, chat))
                .chain(last)
                .collect()
        })
        .await;
        Ok(())
    }
}

fn stopped(t: Words, scope: StopScope) -> String {
    if scope == StopScope::All { t.all_stopped() } else { t.water_stopped() }
}

fn status_card(t: Words, status: &Status) -> Card {
    let mut card = Card::new(Tone::Default, status.site.as_str()).small(&to_the_minute(&status.local_time));
    if let Some(stop) = &status.stop {
        let since = t.stopped_by(&stop.by, to_the_minute(&stop.since));
        card = card
            .strong(Tone::Attention, &stopped(t, stop.scope))
            .text(&format!("{since} {}", t.until_resumed()));
    }
    let alarms: Vec<_> = status.alarms.iter().map(|alarm| alarm.message.clone()).collect();
    let is_on =
        |output: &&OutputState| output.commanded == Some(Commanded::On) || output.reported == Reported::On;
    let with_end = |output: &OutputState| match output.ends_in_sec {
        Some(seconds) => t.ends_in(&output.name, roughly(t.0, Duration::from_secs(seconds))),
        None => output.name.to_string(),
    };
    let on: Vec<_> = status.outputs.iter().filter(is_on).map(with_end).collect();
    let unknown = status.outputs.iter().filter(|output| output.reported == Reported::Unknown);
    let unknown: Vec<_> = unknown.map(|output| output.name.to_string()).collect();
    let readings: Vec<_> = status.sensors.iter().map(|sensor| readings(t, sensor)).collect();
    let mut starts: Vec<_> = status
        .sequences
        .iter()
        .filter_map(|sequence| {
            Some(format!("{} {}", to_the_minute(sequence.next_start.as_ref()?), sequence.name))
        })
        .collect();
    starts.sort();
    card.texts(alarms.is_empty().then(|| t.no_alarms()))
        .list(t, Tone::Attention, &t.alarms(), &alarms)
        .texts((on.is_empty() && unknown.is_empty()).then(|| t.nothing_runs()))
        .list(t, Tone::Default, &t.running(), &on)
        .list(t, Tone::Warning, &t.state_unknown(), &unknown)
        .list(t, Tone::Default, &t.readings(), &readings)
        .list(t, Tone::Default, &t.next_starts(), &starts)
        .texts(status.waiting_requests.filter(|count| *count > 0).map(|count| t.waiting(count)))
}

fn readings(t: Words, sensor: &SensorState) -> String {
    let shown = |reading: &MeasurementState| match reading.value {
        Some(value) => format!("{value} {}", reading.unit).trim_end().to_owned(),
        None => t.no_reading(),
    };
    format!("{}: {}", sensor.name, sensor.measurements.iter().map(shown).collect::<Vec<_>>().join(", "))
}
