//! What a handler returns: a page, or why there is none.

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};
use headgate_store::audit::CallState;
use headgate_tools::{Failure, ReasonCode};
use http::StatusCode;

use super::{Language, words};

words! {
    changed_meanwhile = "Nothing was saved: someone has changed this since you opened it. Reload the page to see their version.",
        "저장하지 않았습니다. 편집하는 동안 다른 사람이 변경했습니다. 새로 고쳐서 변경 내용을 확인하세요.";
}

pub type Shown<T = Page> = Result<T, Problem>;

/// The part of a page that is its own. The title becomes its heading.
#[derive(Clone, Default)]
pub struct Page {
    pub(super) title: String,
    pub(super) content: String,
    pub(super) actions: String,
    pub(super) tabs: Vec<(String, String)>,
    pub(super) assets: Vec<&'static str>,
    pub(super) image_origins: Vec<String>,
    pub(super) status: StatusCode,
    pub(super) is_narrow: bool,
    pub(super) leaves_the_site: bool,
}

fn render(template: &impl Template) -> Shown<String> {
    template.render().map_err(|error| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error))
}

impl Page {
    pub fn new(title: String, content: &impl Template) -> Shown {
        Ok(Self { title, content: render(content)?, ..Self::default() })
    }

    pub fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    /// Stylesheets and scripts, by their paths within `assets/`. Scripts run in this order.
    pub fn using(mut self, assets: &[&'static str]) -> Self {
        self.assets.extend(assets);
        self
    }

    /// Paths and labels. The tab with the longest path that begins the page's own is the current one.
    pub fn with_tabs<P: Into<String>>(self, tabs: impl IntoIterator<Item = (P, String)>) -> Self {
        Self { tabs: tabs.into_iter().map(|(path, label)| (path.into(), label)).collect(), ..self }
    }

    /// Shown beside the heading.
    pub fn with_actions(self, actions: &impl Template) -> Shown {
        Ok(Self { actions: render(actions)?, ..self })
    }

    /// For a form or for prose.
    pub fn narrow(self) -> Self {
        Self { is_narrow: true, ..self }
    }

    /// Lets it load pictures, such as a map's tiles, from this origin.
    pub fn with_images_from(mut self, origin: &str) -> Self {
        let is_plain = origin.chars().all(|c| c.is_ascii_alphanumeric() || ":/.-*".contains(c));
        self.image_origins.extend(is_plain.then(|| origin.to_owned()));
        self
    }

    /// Browsers hold a form's redirects to `form-action` too, and an OAuth client's cannot be foreseen.
    pub fn whose_form_leaves_the_site(self) -> Self {
        Self { leaves_the_site: true, ..self }
    }

    pub(super) fn links(&self, ending: &str) -> Vec<String> {
        self.assets
            .iter()
            .filter(|name| name.ends_with(ending))
            .map(|name| super::assets::link(name))
            .collect()
    }

    pub(super) fn is_current_tab(&self, path: &str, target: &str) -> bool {
        let paths = self.tabs.iter().map(|(path, _)| path.as_str());
        let matching = paths.filter(|path| target.trim_start_matches('/').starts_with(*path));
        matching.max_by_key(|path| path.len()) == Some(path)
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

    /// For an editor, whose tool was given the version that it showed.
    pub fn of_saving(language: Language, failure: Failure) -> Self {
        match failure.reason {
            Some(ReasonCode::TargetChanged) => {
                Self::new(StatusCode::CONFLICT, Words(language).changed_meanwhile())
            }
            _ => failure.into(),
        }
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
