//! The standing alarms, and their acknowledgement.

use std::cmp::Reverse;

use askama::Template;
use headgate_control::Alarm;
use headgate_site::Severity;
use headgate_tools::people::AcknowledgeAlarms;

use super::{Badge, Words, reasons};
use crate::web::console::{FormToken, Language, Person};

#[derive(Template)]
#[template(path = "equipment/alarms.html")]
pub struct Alarms {
    t: Words,
    token: Option<FormToken>,
    rows: Vec<Row>,
    left_out: usize,
}

impl askama::filters::HtmlSafe for Alarms {}

struct Row {
    number: u64,
    severity: Badge,
    in_korean: Option<String>,
    message: String,
    facts: String,
    is_seen: bool,
}

impl Alarms {
    /// Those that nobody has seen come first, the gravest and newest at the top.
    pub fn new(person: &Person, alarms: &[Alarm], most: usize) -> Self {
        let (t, f, site) = (Words(person.language()), person.formats(), person.gate.context().engine.site());
        let mut alarms: Vec<_> = alarms.iter().collect();
        alarms.sort_by_key(|alarm| (alarm.acknowledged_by.is_some(), Reverse((alarm.severity, alarm.since))));
        let rows = alarms.iter().take(most).map(|alarm| {
            let facts = [
                Some(t.since(f.when(alarm.since))),
                alarm.over.then(|| t.cause_is_over()),
                alarm.acknowledged_by.as_ref().map(|user| t.seen_by(user)),
            ];
            Row {
                number: alarm.number.0,
                severity: match alarm.severity {
                    Severity::Critical => Badge::new("bad", t.critical()),
                    Severity::Warning => Badge::new("warning", t.warning()),
                    Severity::Info => Badge::new("idle", t.info()),
                },
                in_korean: (t.0 == Language::Korean).then(|| reasons::alarm_in_korean(&site, alarm.kind)),
                message: alarm.message.clone(),
                facts: facts.into_iter().flatten().collect::<Vec<_>>().join(" · "),
                is_seen: alarm.acknowledged_by.is_some(),
            }
        });
        Self {
            t,
            token: person.may_call::<AcknowledgeAlarms>().then(|| person.form_token()),
            rows: rows.collect(),
            left_out: alarms.len().saturating_sub(most),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Only where all are in sight.
    fn offers_all(&self) -> bool {
        self.left_out == 0 && self.rows.iter().filter(|row| !row.is_seen).count() > 1
    }
}
