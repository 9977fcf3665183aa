//! One device: its state, its past, and tests of it.

use std::collections::HashSet;

use askama::Template;
use axum::extract::Path;
use headgate_site::{InputId, Name, OutputId, Site};
use headgate_tools::commissioning::MeasureTimer;
use headgate_tools::definition::ModifyOutput;
use headgate_tools::device::{ExplainOutput, OperateDevice};
use headgate_tools::diagnosis::GetBusHealth;
use headgate_tools::{Failure, ReasonCode};
use uuid::Uuid;

use super::Words;
use super::health::FindingView;
use crate::web::console::dashboards::Action;
use crate::web::console::equipment::{self, Log, OutputView, ReadingView, moment};
use crate::web::console::{FormToken, Page, Person, Posted, Shown, start};

const MOST_RUNS: usize = 12;

#[derive(Template)]
#[template(path = "devices/detail.html")]
struct Detail {
    t: Words,
    id: Uuid,
    output: Option<OutputDetail>,
    readings: Vec<ReadingView>,
    /// Each with its label.
    facts: Vec<(String, String)>,
    board: Option<FindingView>,
    to_guide: Option<String>,
}

struct OutputDetail {
    view: OutputView,
    schedules: Vec<Schedule>,
    log: Log,
    /// For tests. A pump that follows its valves is jogged instead.
    token: Option<FormToken>,
    timer_question: Option<String>,
}

/// A sequence or a function.
struct Schedule {
    link: String,
    name: Name,
    is_active: bool,
}

impl Schedule {
    /// A pump runs with its valves.
    fn running(site: &Site, output: OutputId) -> Vec<Self> {
        let own: HashSet<_> = site.valves_of(output).map(|valve| valve.id).chain([output]).collect();
        let is_own = |id| own.contains(&id);
        let sequences = site.sequences.iter().filter(|it| it.steps.iter().any(|step| is_own(step.output)));
        let functions = (site.functions.iter())
            .filter(|it| site.runs_of(it).map(|(id, _)| id).chain(it.rule.held()).any(is_own));
        let sequences = sequences.map(|it| (format!("schedule/sequences/{}", it.id), &it.name, it.active));
        let functions = functions.map(|it| (format!("schedule/functions/{}", it.id), &it.name, it.active));
        let all = sequences.chain(functions);
        all.map(|(link, name, is_active)| Self { link, name: name.clone(), is_active }).collect()
    }
}

pub async fn show(person: Person, Path(id): Path<Uuid>) -> Shown {
    let (t, f, live) = (Words(person.language()), person.formats(), equipment::look(&person).await?);
    let site = person.gate.context().engine.site();
    let wiring = (site.output(OutputId(id)).map(|it| (&it.name, it.place, &it.board)))
        .or(site.input(InputId(id)).map(|it| (&it.name, it.place, &it.board)));
    let (name, place, board) =
        wiring.ok_or_else(|| Failure::refused(ReasonCode::TargetNotFound, t.none_found()))?;
    let mut detail = Detail {
        t,
        id,
        output: None,
        readings: Vec::new(),
        facts: Vec::new(),
        board: None,
        to_guide: start::way_back(&person),
    };
    let profile = site.board(board).and_then(|board| site.profile_named(&board.profile));

    if let Some(output) = live.outputs.iter().find(|output| output.state.device_id.0 == id) {
        let view = OutputView::new(&person, output).headed(&t.state());
        let explained = person.call(&ExplainOutput { device_id: id.to_string(), hours: Some(1) }).await?;
        detail.facts.extend([(t.commanded(), view.commanded.clone()), (t.reported(), view.reported.clone())]);
        let next = explained.next_run.and_then(|next| moment(Some(&next.at)));
        detail.facts.extend(next.map(|at| (t.next_run(), f.when(at))));
        let is_plain = !output.follows_valves && output.state.motor.is_none();
        let has_timer = profile.is_some_and(|profile| profile.has_timer) && person.may_call::<MeasureTimer>();
        detail.output = Some(OutputDetail {
            view,
            schedules: Schedule::running(&site, OutputId(id)),
            log: Log::of(&person, Some(OutputId(id)), MOST_RUNS).await,
            token: (is_plain && person.may_call::<OperateDevice>()).then(|| person.form_token()),
            timer_question: has_timer.then(|| t.timer_question(name)),
        });
    }
    if let Some(sensor) = live.sensors.iter().find(|sensor| sensor.device_id.0 == id) {
        detail.readings = ReadingView::all(&person, sensor);
        detail.readings.iter_mut().for_each(|reading| reading.heading.clear());
        ReadingView::add_sparklines(&person, &mut detail.readings).await;
    }
    detail.facts.extend(site.path(place).map(|place| (t.place(), place)));
    if person.may_call::<GetBusHealth>() {
        detail.facts.push((t.board(), board.to_string()));
        detail.facts.extend(profile.map(|profile| (t.profile(), profile.name.clone())));
        let boards = person.read(GetBusHealth {}).await?.boards;
        let own = boards.iter().find(|health| health.finding.subject == board.as_str());
        detail.board = own.map(|health| FindingView::new(t, &health.finding));
    }

    let page = Page::new(name.to_string(), &detail)?.using(&["equipment.css"]);
    if person.may_call::<ModifyOutput>() {
        return page.with_actions(&Action { link: format!("devices/{id}/edit"), label: t.edit() });
    }
    Ok(page)
}

pub async fn time_timer(Path(id): Path<Uuid>, Posted(person, _): Posted<Vec<(String, String)>>) -> Shown {
    let (t, measured) =
        (Words(person.language()), person.call(&MeasureTimer { device_id: id.to_string() }).await?);
    Page::new(t.test_timer(), &FindingView::new(t, &measured.finding))
}
