//! The one layout, and the headers that every page has.

use askama::Template;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use headgate_site::Name;
use headgate_tools::Gate;
use headgate_tools::people::{ListOwnKeys, SetSiteOptions};
use headgate_tools::system::count_waiting;
use http::header::{
    ACCEPT, CACHE_CONTROL, CONTENT_LENGTH, CONTENT_SECURITY_POLICY, CONTENT_TYPE, LOCATION, REFERRER_POLICY,
    X_CONTENT_TYPE_OPTIONS,
};
use http::{HeaderMap, HeaderValue, StatusCode};

use super::stop::StopControls;
use super::visit::Purpose;
use super::{FormToken, Language, Page, Person, Problem, Visit, assets, words};

const POLICY: &str = "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self'; \
    style-src-attr 'unsafe-inline'; base-uri 'self'; frame-ancestors 'none'; img-src 'self' data:";

words! {
    skip = "Skip to the content", "본문으로 건너뛰기";
    no_such_page = "There is no page at this address.", "이 주소에는 페이지가 없습니다.";
    menu = "Main", "주 메뉴";
    sections = "Sections", "하위 메뉴";
    today = "Today", "오늘";
    devices = "Devices", "장치";
    schedule = "Schedule", "일정";
    history = "History", "기록";
    map = "Map", "지도";
    ai = "AI", "AI";
    admin = "Admin", "관리";
    waiting(count) = "{count} waiting", "{count}건 대기";
    alarms(count) = "Alarms: {count}", "경보 {count}건";
    requests = "Requests", "요청";
    account = "Account", "계정";
    sign_out(user) = "Sign out {user}", "{user} 로그아웃";
    not_done = "That did not work", "처리하지 못했습니다";
    in_doubt = "Sent, but not confirmed. Check the equipment", "보냈지만 확인되지 않았습니다. 장비를 확인하세요";
    go_home = "Go to the first page", "첫 화면으로";
    offline = "No connection", "연결 끊김";
    as_of = "This page shows how things were at", "이 화면은 지금의 상태가 아닙니다. 마지막 확인:";
    no_answer = "No answer came. It may or may not have been done: check before you try again.",
        "응답이 없습니다. 실행되었을 수도 있으니 확인한 뒤 다시 시도하세요.";
    not_sent = "This is not saved yet. Check it, and send it again.", "아직 저장되지 않았습니다. 확인한 뒤 다시 보내세요.";
    done = "Done", "완료했습니다";
    copy = "Copy", "복사";
    copied = "Copied", "복사했습니다";
}

#[derive(Template)]
#[template(path = "layout.html")]
struct Layout<'a> {
    t: Words,
    visit: &'a Visit,
    page: &'a Page,
    inside: Option<Inside>,
}

impl Layout<'_> {
    fn asset(&self, name: &str) -> String {
        assets::link(name)
    }

    /// With its own name for itself.
    fn other_language(&self) -> (Language, &'static str) {
        match self.visit.language {
            Language::English => (Language::Korean, "한국어"),
            Language::Korean => (Language::English, "English"),
        }
    }
}

/// What only a signed-in person is shown, the site's name included.
struct Inside {
    site: Name,
    zone: String,
    now_ms: i64,
    user: Name,
    token: FormToken,
    menu: Vec<MenuItem>,
    has_account: bool,
    waiting: Option<String>,
    alarms: Option<String>,
    stop: StopControls,
}

struct MenuItem {
    path: &'static str,
    label: String,
    /// An SVG path, 24 units square.
    icon: &'static str,
    is_current: bool,
}

fn menu(person: &Person) -> Vec<MenuItem> {
    let t = Words(person.language());
    let section =
        match person.visit.target.trim_start_matches('/').split(['/', '?']).next().unwrap_or_default() {
            "" | "dashboards" | "alarms" => ".",
            "approvals" => "ai",
            "notes" => "map",
            "start" => "admin",
            section => section,
        };
    let items = [
        (
            ".",
            t.today(),
            "M8 12a4 4 0 1 0 8 0 4 4 0 1 0-8 0M12 2v2m0 16v2M2 12h2m16 0h2M5 5l1.4 1.4m11.2 11.2L19 19M5 19l1.4-1.4M17.6 6.4 19 5",
        ),
        ("devices", t.devices(), "M3 11v9l18-9v9zM12 15V5M8 5h8"),
        ("schedule", t.schedule(), "M4 6h16v14H4zM4 11h16M8 3v4m8-4v4"),
        ("history", t.history(), "M3 4v16h18M7 15l4-5 4 3 5-7"),
        ("map", t.map(), "M3 6l6-2 6 2 6-2v14l-6 2-6-2-6 2zM9 4v14m6-12v14"),
        ("ai", t.ai(), "M4 4h16v12h-9l-5 4v-4H4zM8 10h8"),
        ("admin", t.admin(), "M4 6h16M4 12h16M4 18h16M9 4v4m6 2v4m-7 2v4"),
    ];
    let is_admin = person.may_call::<SetSiteOptions>();
    let allowed = items.into_iter().filter(|(path, ..)| is_admin || *path != "admin");
    allowed.map(|(path, label, icon)| MenuItem { path, label, icon, is_current: path == section }).collect()
}

impl Inside {
    async fn of(person: Person) -> Self {
        let (t, context) = (Words(person.language()), person.gate.context());
        let waiting = count_waiting(context, &person.caller()).await.filter(|count| *count > 0);
        let (site, controller) = (context.engine.site(), context.engine.controller());
        let alarms = controller.alarms().iter().filter(|alarm| alarm.acknowledged_by.is_none()).count();
        Self {
            site: site.name.clone(),
            zone: site.timezone.iana_name().unwrap_or("UTC").to_owned(),
            now_ms: jiff::Timestamp::now().as_millisecond(),
            user: person.session.user.name.clone(),
            token: person.form_token(),
            menu: menu(&person),
            has_account: person.may_call::<ListOwnKeys>(),
            waiting: waiting.map(|count| t.waiting(count)),
            alarms: (alarms > 0).then(|| t.alarms(alarms)),
            stop: StopControls::of(&person),
        }
    }
}

#[derive(Template)]
#[template(path = "problem.html")]
struct ProblemPage {
    t: Words,
    message: String,
    in_doubt: bool,
    is_inline: bool,
}

/// The page that a handler left in its response, or one that tells its problem.
fn page_of(response: &mut Response, visit: &Visit) -> Option<Page> {
    response.extensions_mut().remove::<Page>().or_else(|| {
        let Problem::Told { status, message, in_doubt } = response.extensions_mut().remove()? else {
            return None;
        };
        let t = Words(visit.language);
        let title = if in_doubt { t.in_doubt() } else { t.not_done() };
        let problem = ProblemPage { t, message, in_doubt, is_inline: visit.purpose == Purpose::InlineForm };
        Some(Page::new(title, &problem).ok()?.with_status(status).narrow())
    })
}

async fn html_of(page: &Page, visit: &Visit, gate: &Gate) -> askama::Result<String> {
    if visit.purpose == Purpose::InlineForm {
        return Ok(page.content.clone());
    }
    let inside = match Person::of(visit, gate) {
        Some(person) => Some(Inside::of(person).await),
        None => None,
    };
    Layout { t: Words(visit.language), visit, page, inside }.render()
}

/// A page for a browser, and JSON for a program.
pub async fn not_found(visit: Visit, headers: HeaderMap) -> Response {
    let accepted = headers.get(ACCEPT).and_then(|value| value.to_str().ok());
    if accepted.is_some_and(|types| types.contains("text/html")) {
        return Problem::new(StatusCode::NOT_FOUND, Words(visit.language).no_such_page()).into_response();
    }
    crate::web::refuse(StatusCode::NOT_FOUND, "not_found", "There is nothing here. MCP is at /mcp.")
}

pub async fn around(State(gate): State<Gate>, request: Request, next: Next) -> Response {
    let (parts, body) = request.into_parts();
    let visit = Visit::of(&parts);
    let mut response = match visit.purpose {
        Purpose::FrameAlone => Page::default().into_response(),
        _ => next.run(Request::from_parts(parts, body)).await,
    };
    let page = page_of(&mut response, &visit);
    if let Some(page) = &page {
        let Ok(html) = html_of(page, &visit, &gate).await else {
            return StatusCode::INTERNAL_SERVER_ERROR.into_response();
        };
        *response.status_mut() = page.status;
        *response.body_mut() = Body::from(html);
        response.headers_mut().remove(CONTENT_LENGTH);
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/html; charset=utf-8"));
    }
    // A script cannot see where a redirect leads without following it.
    if visit.purpose != Purpose::Page
        && response.status().is_redirection()
        && response.headers().contains_key(LOCATION)
    {
        *response.status_mut() = StatusCode::NO_CONTENT;
    }
    let mut policy = POLICY.to_owned();
    policy.extend(page.iter().flat_map(|page| &page.image_origins).map(|origin| format!(" {origin}")));
    if !page.is_some_and(|page| page.leaves_the_site) {
        policy.push_str("; form-action 'self'");
    }
    // With `no-referrer`, browsers send our own forms with `Origin: null`.
    let headers =
        [(X_CONTENT_TYPE_OPTIONS, "nosniff"), (REFERRER_POLICY, "same-origin"), (CACHE_CONTROL, "no-store")];
    (headers, [(CONTENT_SECURITY_POLICY, policy)], response).into_response()
}
