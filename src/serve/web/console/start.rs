//! The set-up guide, where the first password link leads. Its progress is read from the site, so it
//! can be left and taken up again.

use askama::Template;
use axum::Router;
use axum::response::Redirect;
use axum::routing::get;
use headgate_site::{Name, OutputKind, Site, Weekday};
use headgate_tools::Gate;
use headgate_tools::function::{
    ActivateFunction, CreateSequenceFunction, DeleteFunction, ModifySequenceSchedule,
};
use headgate_tools::people::SetSiteOptions;
use serde::Deserialize;

use super::admin::site::{BusForms, OptionsForm};
use super::{FormToken, Formats, Page, Person, Posted, Shown, words};

pub const PATH: &str = "/start";

words! {
    title = "Set up your site", "현장 설정하기";
    steps = "Steps", "단계";
    site = "Time zone", "시간대";
    device = "First device", "첫 장치";
    schedule = "First schedule", "첫 일정";
    finish = "Finish", "마무리";
    done = "done", "완료";
    where_is_it = "Where is the site?", "현장은 어디에 있나요?";
    have_a_file = "Have a site file already? Apply it instead", "현장 파일이 이미 있다면 바로 적용하세요";
    what_is_wired = "What is connected?", "무엇이 연결되어 있나요?";
    about_device = "Start with one valve or relay. With no hardware at hand, choose the profile sim-relays, which only pretends.",
        "밸브나 릴레이 하나로 시작하세요. 아직 하드웨어가 없다면 흉내만 내는 sim-relays 프로파일을 고르면 됩니다.";
    keep_dry = "Keep the water shut off and the pump unplugged until you have tested each output.", "출력을 하나씩 시험해 보기 전에는 물을 잠그고 펌프 전원을 빼 두세요.";
    add_device = "Add a device", "장치 추가";
    so_far = "So far", "지금까지 추가한 것";
    go_on = "Go on", "다음";
    resume = "Go on with the set-up", "설정 계속하기";
    skip = "Skip this", "건너뛰기";
    when = "When should it run?", "언제 실행할까요?";
    needs_output = "A schedule needs an output to switch. Add one first.", "일정을 만들려면 켜고 끌 출력이 있어야 합니다. 먼저 장치를 추가하세요.";
    name = "Name", "이름";
    morning = "Morning watering", "아침 관수";
    outputs = "What runs, one after another", "차례로 실행할 것";
    start = "Starts at", "시작 시각";
    minutes = "Minutes for each", "하나당 시간 (분)";
    days = "Days", "요일";
    activate = "Let it run by itself from its next start", "다음 시작 시각부터 자동으로 실행";
    activate_hint = "Leave this off until the wiring is tested.", "배선을 시험하기 전에는 끈 채로 두세요.";
    create = "Save the schedule", "일정 저장";
    ready = "The site is set up", "현장 설정을 마쳤습니다";
    active = "Active", "자동 실행 중";
    inactive = "Not active yet", "아직 자동 실행 안 함";
    next = "Worth doing next", "이어서 하면 좋은 일";
    run_checks = "Run the checks", "점검 실행하기";
    add_people = "Add the other people", "다른 사용자 추가하기";
    connect = "Connect an assistant", "AI 연결하기";
    back_up = "Take a first backup", "첫 백업 받기";
    to_today = "Go to Today", "오늘 화면으로";
}

/// Whether this person could set the site up, and nothing on it runs by itself yet.
pub fn is_open_to(person: &Person) -> bool {
    let site = person.gate.context().engine.site();
    site.sequences.is_empty() && site.functions.is_empty() && person.may_call::<SetSiteOptions>()
}

/// The text of a link back to the guide, for the page of a device that was just added.
pub fn way_back(person: &Person) -> Option<String> {
    is_open_to(person).then(|| Words(person.language()).resume())
}

pub fn routes() -> Router<Gate> {
    Router::new()
        .route(PATH, get(async |person| show(person, Step::Site).await))
        .route("/start/device", get(async |person| show(person, Step::Device).await))
        .route("/start/schedule", get(async |person| show(person, Step::Schedule).await).post(schedule))
        .route("/start/finish", get(async |person| show(person, Step::Finish).await))
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Site,
    Device,
    Schedule,
    Finish,
}

#[derive(Template)]
#[template(path = "start/guide.html")]
struct Guide<'a> {
    t: Words,
    f: Formats,
    token: FormToken,
    step: Step,
    site: &'a Site,
    options: OptionsForm,
    buses: BusForms,
}

impl Guide<'_> {
    /// Each with its path, its label, whether it is the present one and whether it is done.
    fn steps(&self) -> [(&'static str, String, bool, bool); 4] {
        let t = self.t;
        [
            (Step::Site, "start", t.site(), !self.is_unplaced()),
            (Step::Device, "start/device", t.device(), !self.devices().is_empty()),
            (Step::Schedule, "start/schedule", t.schedule(), !self.site.sequences.is_empty()),
            (Step::Finish, "start/finish", t.finish(), false),
        ]
        .map(|(step, path, label, is_done)| (path, label, step == self.step, is_done))
    }

    fn is_unplaced(&self) -> bool {
        let blank = Site::default();
        self.site.name == blank.name && self.site.timezone == blank.timezone
    }

    fn devices(&self) -> Vec<&Name> {
        let outputs = self.site.outputs.iter().map(|output| &output.name);
        outputs.chain(self.site.inputs.iter().map(|input| &input.name)).collect()
    }

    /// A pump follows its valves. Only valves are ticked.
    fn outputs(&self) -> Vec<(&Name, bool)> {
        let own = self.site.outputs.iter().filter(|output| !self.site.follows_valves(output.id));
        own.map(|output| (&output.name, output.kind == OutputKind::Valve)).collect()
    }

    fn weekdays(&self) -> Vec<(usize, &'static str)> {
        jiff::civil::Weekday::Monday
            .cycle_forward()
            .take(7)
            .map(|day| self.f.weekday(day))
            .enumerate()
            .collect()
    }
}

async fn show(person: Person, step: Step) -> Shown {
    person.require::<SetSiteOptions>()?;
    let (t, options) = (Words(person.language()), OptionsForm::of(&person, true).await?);
    let (site, buses) = (person.gate.context().engine.site(), options.buses());
    let guide =
        Guide { t, f: person.formats(), token: person.form_token(), step, site: &site, options, buses };
    Ok(Page::new(t.title(), &guide)?.narrow().using(&["admin.css", "start.js"]))
}

#[derive(Deserialize)]
struct FirstSchedule {
    name: Name,
    #[serde(default)]
    output: Vec<String>,
    start: String,
    minutes: f64,
    #[serde(default)]
    day: Vec<usize>,
    #[serde(default)]
    active: bool,
}

async fn schedule(Posted(person, form): Posted<FirstSchedule>) -> Shown<Redirect> {
    let sequence = CreateSequenceFunction {
        name: form.name,
        device_ids: form.output,
        step_duration: Some(form.minutes * 60.0),
        state: None,
        pause_seconds: None,
    };
    let function_id = person.call(&sequence).await?.function_id.to_string();
    let times = ModifySequenceSchedule {
        function_id: function_id.clone(),
        start: Some(form.start),
        weekdays: Some(form.day.iter().filter_map(|day| Weekday::ALL.get(*day).copied()).collect()),
        ..Default::default()
    };
    let finished = async {
        person.call(&times).await?;
        if form.active {
            person.call(&ActivateFunction { function_id: function_id.clone() }).await?;
        }
        Ok::<_, headgate_tools::Failure>(())
    };
    if let Err(failure) = finished.await {
        // Or the mended form would be refused for its name.
        person.call(&DeleteFunction { function_id }).await?;
        return Err(failure.into());
    }
    Ok(person.visit.redirect("/start/finish"))
}
