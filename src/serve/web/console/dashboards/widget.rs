//! What each type of widget shows.

use askama::Template;
use headgate_records::dashboards::{Content, Source};
use headgate_tools::Failure;
use headgate_tools::people::LiveState;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Widget, Words};
use crate::web::console::approvals::Waiting;
use crate::web::console::equipment::{Alarms, Graph, OutputView, ReadingView, SequenceView};
use crate::web::console::{FormToken, Formats, Person};

pub enum Body {
    Reading(Box<ReadingView>),
    Output(Box<OutputView>),
    Sequence(Box<SequenceView>),
    Graph(Graph),
    Alarms(Alarms),
    Writings(Writings),
    Approvals(Waiting, Option<Writings>),
    Fault(String),
}

/// Notes, notices or advice.
#[derive(Template)]
#[template(path = "dashboards/writings.html")]
pub struct Writings {
    t: Words,
    f: Formats,
    /// For reviewing advice.
    token: Option<FormToken>,
    rows: Vec<Writing>,
}

impl askama::filters::HtmlSafe for Writings {}

#[derive(Deserialize)]
struct Writing {
    #[serde(alias = "name")]
    title: String,
    #[serde(default, alias = "note", alias = "advice")]
    body: Option<String>,
    date: Timestamp,
    #[serde(alias = "agent_id")]
    author: Option<String>,
    written_by_assistant: Option<String>,
    target_name: Option<String>,
    #[serde(default)]
    pinned: bool,
    advice_id: Option<String>,
}

impl Writings {
    async fn of(person: &Person, tool: &str, arguments: Value) -> Result<Self, Failure> {
        #[derive(Deserialize)]
        struct Found {
            results: Vec<Writing>,
        }
        let rows = person.ask::<Found>(tool, arguments).await?.results;
        let token = person.may("review_advice").then(|| person.form_token());
        Ok(Self { t: Words(person.language()), f: person.formats(), token, rows })
    }

    fn facts(&self, row: &Writing) -> String {
        let by = row.written_by_assistant.as_ref().map(|assistant| format!("AI ({assistant})"));
        let facts = [Some(self.f.when(row.date)), row.target_name.clone(), by.or(row.author.clone())];
        facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }
}

impl Body {
    pub(super) async fn of(person: &Person, live: &LiveState, widget: &Widget) -> Result<Self, Failure> {
        let (gone, heading) = (|| Failure::failed(Words(person.language()).gone()), widget.name.to_string());
        let reading = |sensor: &str, measurement: &str| {
            let sensor = live.sensors.iter().find(|it| it.device_id.to_string() == sensor)?;
            let state = sensor.measurements.iter().find(|it| it.measurement == measurement)?;
            let mut reading = ReadingView::new(person, sensor, state);
            reading.heading.clone_from(&heading);
            Some(reading)
        };
        Ok(match widget.content()? {
            Content::Reading(Source { sensor, measurement }) => {
                let mut reading = reading(&sensor, &measurement).ok_or_else(gone)?;
                ReadingView::add_sparklines(person, std::slice::from_mut(&mut reading)).await;
                Self::Reading(Box::new(reading))
            }
            Content::Gauge(gauge) => {
                let reading = reading(&gauge.sensor, &gauge.measurement).ok_or_else(gone)?;
                Self::Reading(Box::new(reading.on_a_scale(person, gauge.min, gauge.max)))
            }
            Content::Graph(graph) => {
                let series =
                    graph.series.iter().filter_map(|it| Some(reading(&it.sensor, &it.measurement)?.series));
                let series =
                    Some(series.collect::<Vec<_>>()).filter(|series| !series.is_empty()).ok_or_else(gone)?;
                Self::Graph(Graph::of(person, series, graph.hours).await?)
            }
            Content::Output(options) => {
                let output = live.outputs.iter().find(|it| it.state.device_id.to_string() == options.output);
                Self::Output(Box::new(OutputView::new(person, output.ok_or_else(gone)?).headed(&heading)))
            }
            Content::Sequence(options) => {
                let sequence =
                    live.sequences.iter().find(|it| it.function_id.to_string() == options.function);
                let mut view = SequenceView::new(person, sequence.ok_or_else(gone)?);
                view.heading.clone_from(&heading);
                Self::Sequence(Box::new(view))
            }
            Content::Notes(notes) => {
                let arguments = json!({ "target_name": notes.place, "limit": notes.limit });
                Self::Writings(Writings::of(person, "search_notes", arguments).await?)
            }
            Content::Notices(list) => {
                Self::Writings(Writings::of(person, "list_notices", json!({ "limit": list.limit })).await?)
            }
            Content::Alarms(list) => Self::Alarms(Alarms::new(person, &live.alarms, list.limit.into())),
            Content::Approvals(options) => {
                let mut advice = None;
                if options.with_advice {
                    let arguments = json!({ "status": "pending", "limit": options.limit });
                    advice = Some(Writings::of(person, "list_advice", arguments).await?);
                }
                let waiting = Waiting::of(person, options.limit.into()).await?;
                Self::Approvals(waiting, advice.filter(|advice| !advice.rows.is_empty()))
            }
        })
    }

    /// The others have the widget's name in them.
    pub fn needs_heading(&self) -> bool {
        !matches!(self, Self::Reading(_) | Self::Output(_) | Self::Sequence(_))
    }

    pub fn shows_readings(&self) -> bool {
        matches!(self, Self::Reading(_) | Self::Graph(_))
    }
}
