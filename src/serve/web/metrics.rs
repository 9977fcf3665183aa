//! `/metrics`: the site's present state in Prometheus's text format. What is not known has no sample.

use std::fmt::{Display, Write};
use std::sync::Arc;

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use headgate_access::{Permission, Switch};
use headgate_control::{Commanded, Controller, Mono, StopScope};
use headgate_hal::Reported;
use headgate_site::Severity;
use headgate_tools::{Context, Gate, SWITCHED_OFF};
use http::StatusCode;
use http::header::CONTENT_TYPE;
use http::request::Parts;

use super::bearer::Authenticator;
use super::{VERSION, refuse};

const FORMAT: &str = "text/plain; version=0.0.4; charset=utf-8";

/// Written out, with their braces.
struct Labels(String);

#[derive(Default)]
struct Page(String);

pub async fn answer(
    State((gate, authenticator)): State<(Gate, Arc<Authenticator>)>,
    request: Parts,
) -> Response {
    match authenticator.identify(&request).await {
        Err(challenge) => challenge.into_response(),
        Ok(identity) if !identity.can(Permission::ViewStats) => {
            refuse(StatusCode::FORBIDDEN, "forbidden", "This key's user lacks the permission view_stats.")
        }
        // A key may be a monitor's, which must outlast the switch. A token is an assistant's for certain.
        Ok(identity)
            if identity.key.as_ref().is_some_and(|key| key.scopes.is_some())
                && !gate.context().is_on(Switch::ExternalMcp) =>
        {
            refuse(StatusCode::SERVICE_UNAVAILABLE, "mcp_disabled", SWITCHED_OFF)
        }
        Ok(_) => ([(CONTENT_TYPE, FORMAT)], render(gate.context())).into_response(),
    }
}

/// Any key could be an assistant's, so hidden devices are left out.
fn render(context: &Context) -> String {
    let (controller, now) = (context.engine.for_assistants().controller(), context.engine.now().mono);
    let site = controller.site();
    let mut page = Page::default();
    let about = [(Labels::of(&[("site", site.name.as_str()), ("version", VERSION)]), ())];
    page.family("info", "The site and the version.", &about, |()| Some(1));
    page.outputs(&controller, now);
    page.readings(&controller, now);
    page.alarms(&controller);

    let targets: Vec<_> = site
        .recipients
        .iter()
        .map(|target| (Labels::of(&[("target", target.name.as_str())]), context.outbox.health(target.id)))
        .collect();
    page.family("notify_waiting", "Notices not yet delivered.", &targets, |health| Some(health.waiting));
    page.flags("notify_failing", "Whether the last attempt failed.", &targets, |health| {
        Some(health.failing.is_some())
    });
    page.family("notify_dropped_total", "Notices given up.", &targets, |health| Some(health.dropped));
    page.0
}

impl Labels {
    fn of(pairs: &[(&str, &str)]) -> Self {
        let mut text = String::from("{");
        for (position, (name, value)) in pairs.iter().enumerate() {
            text.extend([if position == 0 { "" } else { "," }, name, "=\""]);
            for c in value.chars() {
                match c {
                    '\\' | '"' => text.extend(['\\', c]),
                    '\n' => text.push_str("\\n"),
                    c => text.push(c),
                }
            }
            text.push('"');
        }
        Self(text + "}")
    }
}

impl Page {
    fn outputs(&mut self, controller: &Controller, now: Mono) {
        let site = controller.site();
        let mut rows = Vec::new();
        for output in &site.outputs {
            let (id, place) = (output.id.to_string(), site.path(output.place).unwrap_or_default());
            let labels = [
                ("id", &*id),
                ("name", output.name.as_str()),
                ("kind", output.kind.word()),
                ("place", &place),
            ];
            rows.extend(controller.output_status(output.id, now).map(|status| (Labels::of(&labels), status)));
        }
        self.flags("output_on", "Whether the device reports on.", &rows, |status| {
            (status.reported != Reported::Unknown).then_some(status.reported == Reported::On)
        });
        self.flags("output_commanded_on", "Whether it is told to be on.", &rows, |status| {
            Some(status.commanded? == Commanded::On)
        });
        self.family("output_level_percent", "The level that it is told.", &rows, |status| {
            status.level.map(u8::from)
        });
        self.family("output_position_percent", "A motor's estimated position.", &rows, |status| {
            status.motor.as_ref()?.estimated_position.map(u8::from)
        });
        self.flags("output_confirmed", "Whether the device agrees.", &rows, |status| Some(status.confirmed));
    }

    fn readings(&mut self, controller: &Controller, now: Mono) {
        let site = controller.site();
        let mut rows = Vec::new();
        for input in &site.inputs {
            let (id, place) = (input.id.to_string(), site.path(input.place).unwrap_or_default());
            for reading in controller.readings(input.id, controller.measurements(input.id), now) {
                let labels = Labels::of(&[
                    ("id", &id),
                    ("name", input.name.as_str()),
                    ("measurement", &reading.measurement.name),
                    ("unit", &reading.measurement.unit),
                    ("place", &place),
                ]);
                rows.push((labels, reading));
            }
        }
        self.family("reading", "The present value, only while it is good.", &rows, |reading| reading.value);
        self.flags("reading_good", "Whether there is a value.", &rows, |reading| {
            Some(reading.value.is_some())
        });
        self.family("reading_age_seconds", "Since the last attempt.", &rows, |reading| {
            Some(reading.taken?.1.as_secs())
        });
    }

    fn alarms(&mut self, controller: &Controller) {
        let severities =
            Severity::ALL.map(|severity| (Labels::of(&[("severity", severity.word())]), severity));
        self.family("alarms", "Standing alarms of every kind.", &severities, |severity| {
            Some(controller.alarms().iter().filter(|alarm| alarm.severity == *severity).count())
        });
        let rules = controller.site().alarms.iter();
        let rules: Vec<_> = rules
            .map(|rule| {
                (Labels::of(&[("name", rule.name.as_str()), ("severity", rule.severity.word())]), rule.id)
            })
            .collect();
        self.flags("alarm_raised", "Whether this alarm stands.", &rules, |id| {
            Some(controller.is_alarming(*id))
        });
        let scopes = [("water", StopScope::Water), ("all", StopScope::All)]
            .map(|(word, scope)| (Labels::of(&[("scope", word)]), scope));
        self.flags("stopped", "Whether a stop covers this much.", &scopes, |scope| {
            Some(controller.stop().is_some_and(|stop| stop.scope >= *scope))
        });
    }

    fn flags<T>(&mut self, name: &str, help: &str, rows: &[(Labels, T)], flag: impl Fn(&T) -> Option<bool>) {
        self.family(name, help, rows, |row| flag(row).map(u8::from));
    }

    fn family<T, V: Display>(
        &mut self,
        name: &str,
        help: &str,
        rows: &[(Labels, T)],
        value: impl Fn(&T) -> Option<V>,
    ) {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        writeln!(self.0, "# HELP headgate_{name} {help}\n# TYPE headgate_{name} {kind}").ok();
        for (Labels(labels), row) in rows {
            if let Some(value) = value(row) {
                writeln!(self.0, "headgate_{name}{labels} {value}").ok();
            }
        }
    }
}
