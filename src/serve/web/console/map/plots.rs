//! Plots, their stages and their journals.

use std::collections::BTreeMap;
use std::sync::Arc;

use askama::Template;
use axum::extract::{Path, Query};
use headgate_site::Site;
use headgate_tools::space::{CreatePlot, CreatePlotJournal, ListPrograms, ProgramSummary};
use jiff::civil::Date;
use serde::Deserialize;
use serde_json::json;

use super::{Words, page};
use crate::web::console::{FormToken, Formats, Person, Shown};

const MOST_ROWS: usize = 500;

#[derive(Deserialize)]
struct Plot {
    plot_id: String,
    name: String,
    subject: String,
    variety: Option<String>,
    place: Option<String>,
    area_m2: Option<f64>,
    started_on: Date,
    expected_end_on: Option<Date>,
    ended_on: Option<Date>,
    active: bool,
    day: Option<i32>,
    program: Option<String>,
    stage: Option<String>,
    proposed_stage: Option<Proposal>,
}

#[derive(Deserialize)]
struct Proposal {
    stage_key: String,
}

#[derive(Deserialize)]
struct Listed {
    plots: Vec<Plot>,
}

#[derive(Deserialize)]
pub struct Wanted {
    #[serde(default)]
    ended: bool,
}

#[derive(Template)]
#[template(path = "map/plots.html")]
struct Plots {
    t: Words,
    f: Formats,
    token: FormToken,
    site: Arc<Site>,
    plots: Vec<Plot>,
    programs: Vec<ProgramSummary>,
    ended: bool,
    may_edit: bool,
}

pub async fn list(person: Person, Query(Wanted { ended }): Query<Wanted>) -> Shown {
    let Listed { plots } =
        person.ask("list_plots", json!({ "include_ended": ended, "limit": MOST_ROWS })).await?;
    let t = Words(person.language());
    let content = Plots {
        t,
        f: person.formats(),
        token: person.form_token(),
        site: person.gate.context().engine.site(),
        plots,
        programs: person.call(&ListPrograms::default()).await?.programs,
        ended,
        may_edit: person.may_call::<CreatePlot>(),
    };
    page(&person, t.plots(), &content)
}

#[derive(Deserialize)]
struct Detail {
    #[serde(flatten)]
    plot: Plot,
    #[serde(default)]
    targets: BTreeMap<String, f64>,
    guidance: Option<String>,
    #[serde(default)]
    steers: Vec<String>,
    review: Option<String>,
    program_id: Option<String>,
    auto_advance: bool,
    stages: Vec<Stage>,
    confirmations: Vec<Confirmation>,
    recent: Vec<Spread>,
}

#[derive(Deserialize)]
struct Stage {
    key: String,
    name: String,
    started_on: Option<Date>,
    days: Option<i32>,
    state: StageState,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum StageState {
    Past,
    Current,
    Coming,
    NotReached,
}

#[derive(Deserialize)]
struct Confirmation {
    undone: bool,
}

#[derive(Deserialize)]
struct Spread {
    sensor: String,
    measurement: String,
    #[serde(default)]
    unit: String,
    min: Option<f64>,
    mean: Option<f64>,
    max: Option<f64>,
}

impl Spread {
    fn figures(&self, f: &Formats) -> [String; 3] {
        [self.min, self.mean, self.max].map(|figure| f.number(figure.unwrap_or(f64::NAN)))
    }
}

impl Detail {
    fn is_due(&self, stage: &Stage) -> bool {
        self.plot.proposed_stage.as_ref().is_some_and(|due| due.stage_key == stage.key)
    }

    fn can_undo(&self) -> bool {
        self.confirmations.iter().any(|confirmation| !confirmation.undone)
    }
}

#[derive(Deserialize)]
struct Journals {
    journals: Vec<Journal>,
}

#[derive(Deserialize)]
struct Journal {
    journal_id: String,
    name: String,
    start: Date,
    end: Date,
    status: String,
    error: Option<String>,
    #[serde(default)]
    periods: Vec<Period>,
    #[serde(rename = "_omitted")]
    omitted: Option<String>,
}

#[derive(Deserialize)]
struct Period {
    from: Date,
    to: Date,
    #[serde(default)]
    stages: Vec<String>,
    growing_degree_days: Option<f64>,
    readings: Vec<Spread>,
    runs: Vec<Runs>,
}

#[derive(Deserialize)]
struct Runs {
    output: String,
    runs: u32,
    minutes: f64,
}

#[derive(Template)]
#[template(path = "map/plot.html")]
struct OnePlot {
    t: Words,
    f: Formats,
    token: FormToken,
    detail: Detail,
    journals: Vec<Journal>,
    may_edit: bool,
    may_add_journal: bool,
}

pub async fn show(person: Person, Path(id): Path<String>) -> Shown {
    let detail: Detail = person.ask("get_plot", json!({ "plot_id": id })).await?;
    let of_plot = json!({ "target_type": "plot", "target_id": detail.plot.plot_id });
    let Journals { journals } = person.ask("list_plot_journals", of_plot).await?;
    let content = OnePlot {
        t: Words(person.language()),
        f: person.formats(),
        token: person.form_token(),
        detail,
        journals,
        may_edit: person.may_call::<CreatePlot>(),
        may_add_journal: person.may_call::<CreatePlotJournal>(),
    };
    page(&person, content.detail.plot.name.clone(), &content)
}

#[derive(Deserialize)]
pub struct Reading {
    by: Option<String>,
}

#[derive(Template)]
#[template(path = "map/journal.html")]
struct OneJournal {
    t: Words,
    f: Formats,
    journal: Journal,
    /// Each with whether it is the one shown.
    lengths: [(&'static str, String, bool); 4],
}

pub async fn journal(person: Person, Path(id): Path<String>, Query(Reading { by }): Query<Reading>) -> Shown {
    let (t, by) = (Words(person.language()), by.unwrap_or_else(|| "week".to_owned()));
    let journal: Journal =
        person.ask("get_plot_journal", json!({ "journal_id": id, "granularity": by })).await?;
    let lengths = [("day", t.by_day()), ("week", t.by_week()), ("month", t.by_month()), ("all", t.in_all())];
    let lengths = lengths.map(|(word, label)| (word, label, word == by));
    page(&person, journal.name.clone(), &OneJournal { t, f: person.formats(), journal, lengths })
}
