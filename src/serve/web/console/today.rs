//! The site at a glance.

use askama::Template;
use axum::Router;
use axum::routing::get;
use headgate_control::{ClockTrust, Quality};
use headgate_site::OutputKind;
use headgate_tools::Gate;
use headgate_tools::device::OperateDevice;
use headgate_tools::people::LiveState;
use headgate_tools::schedule::SearchSchedule;
use jiff::Timestamp;

use super::approvals::Waiting;
use super::equipment::{self, Alarms, Log, OutputView, ReadingView, SequenceView, moment};
use super::{FormToken, Page, Person, Shown, dashboards, words};

const MOST_READINGS: usize = 24;
const MOST_OUTPUTS: usize = 30;
const MOST_ROWS: usize = 6;
const MOST_REQUESTS: usize = 3;

words! {
    today = "Today", "오늘";
    alarms = "Alarms", "경보";
    requests = "Waiting for you", "승인 대기";
    running = "Running now", "지금 작동 중";
    nothing_runs = "Nothing is running.", "작동 중인 장치가 없습니다.";
    trouble = "Not answering", "응답 없는 장치";
    all_devices = "All devices", "모든 장치";
    more(count) = "and {count} more", "외 {count}개";
    next = "Up next", "다음 일정";
    nothing_planned = "Nothing is planned.", "예정된 일정이 없습니다.";
    schedule = "Schedule", "일정";
    sequence = "Sequence", "시퀀스";
    function = "Function", "기능";
    work = "Work", "작업";
    reservation = "Reservation", "예약";
    lately = "Lately", "최근 기록";
    history = "History", "기록";
    readings = "Readings", "측정값";
    all_sensors = "All sensors", "모든 센서";
    water_now = "Water now", "지금 관수";
    valve = "Valve", "밸브";
    minutes = "Minutes", "시간(분)";
    start = "Start", "시작";
    rain_delay = "Rain delay", "강우 지연";
    about_rain_delay = "Skips scheduled watering, except under shelter, for:", "비를 맞는 구역의 예약 관수를 다음 기간 동안 건너뜁니다.";
    days(count) = "{count} d", "{count}일";
    delayed(time, user) = "Scheduled watering is skipped until {time}. Set by {user}.",
        "{time}까지 예약 관수를 건너뜁니다. {user} 님이 설정했습니다.";
    lift = "Lift the delay", "지연 해제";
    clock = "The controller's clock is not verified", "제어기의 시계가 확인되지 않았습니다";
    clock_says(time) = "It says {time}. Schedules go by it.", "현재 {time}입니다. 일정은 이 시계를 따릅니다.";
    clock_is_right = "That is right", "시각이 맞습니다";
    no_devices = "No devices yet", "아직 장치가 없습니다";
    about_devices = "Add a valve, a pump or a sensor, and it shows here.", "밸브, 펌프, 센서를 추가하면 여기에 표시됩니다.";
    add_device = "Add a device", "장치 추가";
}

pub fn routes() -> Router<Gate> {
    Router::new().route("/", get(show)).route("/alarms", get(alarms))
}

#[derive(Template)]
#[template(path = "today.html")]
struct Today {
    t: Words,
    /// `None` for one who may not control.
    token: Option<FormToken>,
    is_empty: bool,
    doubtful_time: Option<String>,
    rain_delay: Option<String>,
    offers_rain_delay: bool,
    alarms: Alarms,
    waiting: Option<Waiting>,
    passes: Vec<SequenceView>,
    running: Vec<OutputView>,
    more_running: usize,
    silent: Vec<OutputView>,
    valves: Vec<(String, String)>,
    coming: Vec<Coming>,
    log: Log,
    readings: Vec<ReadingView>,
}

struct Coming {
    at: Timestamp,
    when: String,
    what: String,
    kind: String,
}

async fn coming(person: &Person, live: &LiveState) -> Vec<Coming> {
    let (t, f) = (Words(person.language()), person.formats());
    let sequences =
        live.sequences.iter().map(|it| (it.next_start.clone(), it.name.to_string(), t.sequence()));
    let functions =
        live.functions.iter().map(|it| (it.next_start.clone(), it.name.to_string(), t.function()));
    let jobs = person.call(&SearchSchedule { limit: Some(4 * MOST_ROWS), ..Default::default() }).await;
    let jobs = jobs.into_iter().flat_map(|jobs| jobs.results).map(|job| {
        (job.when, job.content, if job.kind.as_str() == "human" { t.work() } else { t.reservation() })
    });
    let mut coming: Vec<_> = (sequences.chain(functions).chain(jobs))
        .filter_map(|(at, what, kind)| {
            let at = moment(at.as_ref()).filter(|at| *at >= f.now)?;
            Some(Coming { at, when: f.when(at), what, kind })
        })
        .collect();
    coming.sort_by_key(|row| row.at);
    coming.truncate(MOST_ROWS);
    coming
}

async fn show(person: Person) -> Shown {
    let (t, f, live) = (Words(person.language()), person.formats(), equipment::look(&person).await?);
    let outputs = live.outputs.iter().map(|output| OutputView::new(&person, output).brief());
    let (mut running, mut silent): (Vec<_>, Vec<_>) = outputs.partition(|output| output.is_on);
    running.sort_by_key(OutputView::follows_valves);
    let more_running = running.len().saturating_sub(MOST_OUTPUTS);
    running.truncate(MOST_OUTPUTS);
    silent.retain(|output| output.is_in_trouble);
    silent.truncate(MOST_ROWS);

    let measured =
        live.sensors.iter().flat_map(|sensor| sensor.measurements.iter().map(move |it| (sensor, it)));
    let (good, troubled): (Vec<_>, Vec<_>) = measured.partition(|(_, state)| state.quality == Quality::Good);
    let shown = troubled.into_iter().chain(good).take(MOST_READINGS);
    let mut readings: Vec<_> =
        shown.map(|(sensor, state)| ReadingView::new(&person, sensor, state)).collect();
    ReadingView::add_sparklines(&person, &mut readings).await;

    let valves =
        live.outputs.iter().map(|output| &output.state).filter(|state| state.kind == OutputKind::Valve);
    let passes = live.sequences.iter().filter(|sequence| sequence.running.is_some());
    let today = Today {
        t,
        token: person.may_call::<OperateDevice>().then(|| person.form_token()),
        is_empty: live.outputs.is_empty() && live.sensors.is_empty(),
        doubtful_time: (!matches!(live.clock, ClockTrust::Vouched(_))).then(|| f.date_time(f.now)),
        rain_delay: (live.rain_delay.as_ref())
            .and_then(|delay| Some(t.delayed(f.when(moment(Some(&delay.until))?), &delay.by))),
        offers_rain_delay: person.gate.context().engine.site().outputs.iter().any(|it| it.waits_for_rain()),
        alarms: Alarms::new(&person, &live.alarms, MOST_ROWS),
        // A database that cannot be read must not hide the live state.
        waiting: Waiting::of(&person, MOST_REQUESTS).await.ok().filter(|waiting| !waiting.is_empty()),
        passes: passes.map(|sequence| SequenceView::new(&person, sequence)).collect(),
        running,
        more_running,
        silent,
        valves: valves.map(|valve| (valve.device_id.to_string(), valve.name.to_string())).collect(),
        coming: coming(&person, &live).await,
        log: Log::of(&person, None, MOST_ROWS - 1).await,
        readings,
    };
    let boards = dashboards::list(&person).await.unwrap_or_default();
    Ok(Page::new(t.today(), &today)?.with_tabs(dashboards::tabs(&person, &boards)).using(&["equipment.css"]))
}

#[derive(Template)]
#[template(source = r#"<div id="alarms" class="card" data-live>{{ alarms }}</div>"#, ext = "html")]
struct AllAlarms {
    alarms: Alarms,
}

async fn alarms(person: Person) -> Shown {
    let alarms = Alarms::new(&person, &equipment::look(&person).await?.alarms, usize::MAX);
    Ok(Page::new(Words(person.language()).alarms(), &AllAlarms { alarms })?
        .narrow()
        .using(&["equipment.css"]))
}
