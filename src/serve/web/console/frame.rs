//! The one layout, and the headers that every page has.

use std::sync::LazyLock;

use askama::Template;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use headgate_site::Name;
use headgate_store::audit::CallState;
use headgate_tools::people::ListOwnKeys;
use headgate_tools::system::count_waiting;
use headgate_tools::{Failure, Gate, ReasonCode};
use http::header::{
    CACHE_CONTROL, CONTENT_LENGTH, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY,
    X_CONTENT_TYPE_OPTIONS,
};
use http::{HeaderValue, StatusCode};

use super::stop::StopControls;
use super::{FormToken, Person, Visit, words};

const STYLESHEET: &str = include_str!("../../templates/console.css");
const POLICY: &str =
    "default-src 'none'; style-src 'self'; img-src 'self' data:; base-uri 'self'; frame-ancestors 'none'";

/// In the stylesheet's address, so that a browser may keep it for good.
static STYLESHEET_VERSION: LazyLock<u32> = LazyLock::new(|| crc32fast::hash(STYLESHEET.as_bytes()));

words! {
    skip = "Skip to the content", "본문으로 건너뛰기";
    menu = "Main", "주 메뉴";
    requests = "Requests", "요청";
    waiting(count) = "{count} waiting", "{count}건 대기";
    account = "Account", "계정";
    sign_out(user) = "Sign out {user}", "{user} 로그아웃";
    not_done = "That did not work", "처리하지 못했습니다";
    in_doubt = "Sent, but not confirmed. Check the equipment", "보냈지만 확인되지 않았습니다. 장비를 확인하세요";
    go_home = "Go to the first page", "첫 화면으로";
}

/// What a handler returns.
pub type Shown<T = Page> = Result<T, Problem>;

/// The part of a page that is its own. The title becomes its heading.
#[derive(Clone)]
pub struct Page {
    title: String,
    content: String,
    status: StatusCode,
    leaves_the_site: bool,
}

impl Page {
    pub fn new(title: String, content: &impl Template) -> Shown {
        let content =
            content.render().map_err(|error| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error))?;
        Ok(Self { title, content, status: StatusCode::OK, leaves_the_site: false })
    }

    pub fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    /// Browsers hold a form's redirects to `form-action` too, and an OAuth client's cannot be foreseen.
    pub fn whose_form_leaves_the_site(self) -> Self {
        Self { leaves_the_site: true, ..self }
    }
}

/// Why a handler has no page to show. `?` makes one of a tool's failure.
#[derive(Clone)]
pub enum Problem {
    Told {
        status: StatusCode,
        message: String,
        in_doubt: bool,
    },
    /// Another page must come first.
    Detour(Redirect),
}

impl Problem {
    pub fn new(status: StatusCode, message: impl ToString) -> Self {
        Self::Told { status, message: message.to_string(), in_doubt: false }
    }
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        let status = match failure.reason {
            Some(ReasonCode::ConfirmationNotFound | ReasonCode::TargetNotFound) => StatusCode::NOT_FOUND,
            Some(ReasonCode::InsufficientRole) => StatusCode::FORBIDDEN,
            Some(ReasonCode::InvalidArguments) => StatusCode::BAD_REQUEST,
            Some(_) if failure.state == CallState::Failed => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::CONFLICT,
        };
        Self::Told { status, message: failure.message, in_doubt: failure.in_doubt }
    }
}

// Both travel as extensions to `around`, which knows the visitor.
impl IntoResponse for Page {
    fn into_response(self) -> Response {
        axum::Extension(self).into_response()
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        match self {
            Self::Detour(redirect) => redirect.into_response(),
            Self::Told { status, .. } => (status, axum::Extension(self)).into_response(),
        }
    }
}

#[derive(Template)]
#[template(path = "layout.html")]
struct Layout<'a> {
    t: Words,
    visit: &'a Visit,
    page: &'a Page,
    stylesheet_version: u32,
    inside: Option<Inside>,
}

/// What only a signed-in person is shown, the site's name included.
struct Inside {
    site: Name,
    user: Name,
    token: FormToken,
    menu: Vec<MenuItem>,
    stop: StopControls,
}

struct MenuItem {
    path: &'static str,
    label: String,
    badge: Option<String>,
}

impl Inside {
    async fn of(person: Person) -> Self {
        let (t, context) = (Words(person.language()), person.gate.context());
        let waiting = count_waiting(context, &person.caller()).await.filter(|count| *count > 0);
        let mut menu = vec![MenuItem {
            path: "approvals",
            label: t.requests(),
            badge: waiting.map(|count| t.waiting(count)),
        }];
        if person.may_call::<ListOwnKeys>() {
            menu.push(MenuItem { path: "account", label: t.account(), badge: None });
        }
        Self {
            site: context.engine.site().name.clone(),
            user: person.session.user.name.clone(),
            token: person.form_token(),
            menu,
            stop: StopControls::of(&person),
        }
    }
}

#[derive(Template)]
#[template(path = "problem.html")]
struct ProblemPage {
    t: Words,
    message: String,
}

pub async fn around(State(gate): State<Gate>, request: Request, next: Next) -> Response {
    let (parts, body) = request.into_parts();
    let visit = Visit::of(&parts);
    let t = Words(visit.language);
    let mut response = next.run(Request::from_parts(parts, body)).await;
    let page = response.extensions_mut().remove::<Page>().or_else(|| {
        let Problem::Told { status, message, in_doubt } = response.extensions_mut().remove()? else {
            return None;
        };
        let title = if in_doubt { t.in_doubt() } else { t.not_done() };
        Some(Page::new(title, &ProblemPage { t, message }).ok()?.with_status(status))
    });
    if let Some(page) = &page {
        let inside = match Person::of(&visit, &gate) {
            Some(person) => Some(Inside::of(person).await),
            None => None,
        };
        let layout = Layout { t, visit: &visit, page, stylesheet_version: *STYLESHEET_VERSION, inside };
        let Ok(html) = layout.render() else { return StatusCode::INTERNAL_SERVER_ERROR.into_response() };
        *response.status_mut() = page.status;
        *response.body_mut() = Body::from(html);
        response.headers_mut().remove(CONTENT_LENGTH);
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/html; charset=utf-8"));
    }
    let forms = if page.is_some_and(|page| page.leaves_the_site) { "" } else { "; form-action 'self'" };
    // With `no-referrer`, browsers send our own forms with `Origin: null`.
    let headers =
        [(X_CONTENT_TYPE_OPTIONS, "nosniff"), (REFERRER_POLICY, "same-origin"), (CACHE_CONTROL, "no-store")];
    (headers, [(CONTENT_SECURITY_POLICY, format!("{POLICY}{forms}"))], response).into_response()
}

pub async fn stylesheet() -> impl IntoResponse {
    ([(CONTENT_TYPE, "text/css; charset=utf-8"), (CACHE_CONTROL, "max-age=31536000, immutable")], STYLESHEET)
}
