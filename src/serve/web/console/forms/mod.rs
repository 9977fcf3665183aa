//! Any form to any tool: `POST /do/TOOL`, through the gate like every other call.

mod field;
mod tool_form;
mod values;

use askama::Template;
use axum::extract::Path;
use axum::response::{IntoResponse, Response};
pub use field::Field;
use headgate_access::Permission;
use headgate_tools::people::SetSiteOptions;
use headgate_tools::system::ProposePlan;
use headgate_tools::{Class, Object, Preview, Tool, find};
use http::StatusCode;
use serde_json::Value;
use tool_form::ToolForm;
pub use values::arguments;

use super::visit::{LocalPath, Purpose};
use super::{Language, Page, Posted, Problem, Shown, words};

words! {
    preview = "Preview", "미리 보기";
    not_yet = "Nothing has changed yet. This is what would happen:", "아직 바뀐 것은 없습니다. 실행하면 다음과 같이 됩니다.";
    effects = "What will happen", "함께 일어나는 일";
    conflicts = "Conflicts", "충돌";
    plan_before = "Plan now", "현재 계획";
    plan_after = "Plan afterwards", "변경 후 계획";
    no_runs = "No runs", "실행 없음";
    no_such_form = "There is no such form.", "그런 양식은 없습니다.";
    send = "Do it", "실행";
    yes = "Yes", "예";
    no = "No", "아니요";
}

/// What a change would do.
#[derive(Template)]
#[template(path = "forms/preview.html")]
pub struct PreviewView {
    t: Words,
    preview: Preview,
    has_summary: bool,
}

impl askama::filters::HtmlSafe for PreviewView {}

impl PreviewView {
    pub fn new(language: Language, preview: &Preview) -> Self {
        Self { t: Words(language), preview: preview.clone(), has_summary: true }
    }

    /// For where the summary is a heading already.
    pub fn without_summary(self) -> Self {
        Self { has_summary: false, ..self }
    }

    fn plans(&self) -> [(String, &[String]); 2] {
        [(self.t.plan_before(), &self.preview.plan_before), (self.t.plan_after(), &self.preview.plan_after)]
    }
}

/// Without JavaScript, the form comes again with what was typed, under its error or its preview.
#[derive(Template)]
#[template(path = "forms/again.html")]
struct Again {
    error: Option<String>,
    preview: Option<PreviewView>,
    form: Option<ToolForm>,
}

pub async fn act(
    Path(name): Path<String>,
    Posted(person, fields): Posted<Vec<(String, String)>>,
) -> Shown<Response> {
    let t = Words(person.language());
    // A decision and one's own account have pages of their own, with checks of their own. A plan could
    // carry a step past the check of a recent sign-in.
    let tool = find(&name).filter(|tool| {
        !matches!(tool.spec.class, Class::Read | Class::Decision)
            && tool.spec.permission != Some(Permission::EditOwnAccount)
            && tool.spec.name != ProposePlan::SPEC.name
    });
    let tool = tool.ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, t.no_such_form()))?;
    let back = fields.iter().rfind(|(name, _)| name == "back").map(|(_, path)| LocalPath::from(path.clone()));
    let back = back.unwrap_or_else(|| person.visit.came_from());
    let hands_out_rights = tool.spec.permission == Some(Permission::EditUsers)
        || tool.spec.name == SetSiteOptions::SPEC.name
        || tool.spec.people_only && tool.spec.secret_arguments;
    if hands_out_rights && person.may(&name) {
        person.require_recent(person.visit.came_from().as_str())?;
    }

    let given = arguments(tool, &fields)?;
    let again = |error, preview| {
        let form = ToolForm::new(&person, tool, &given, &back)
            .filter(|_| person.visit.purpose == Purpose::Page && !tool.spec.secret_arguments);
        Page::new(tool.spec.title.to_owned(), &Again { error, preview, form }).map(Page::narrow)
    };
    let result: Object = match person.ask(&name, given.clone().into()).await.map_err(Problem::from) {
        Ok(result) => result,
        Err(Problem::Told { status, message, in_doubt: false }) => {
            return Ok(again(Some(message), None)?.with_status(status).into_response());
        }
        Err(problem) => return Err(problem),
    };
    if let Some(preview) = result.get("preview").filter(|_| given.get("dry_run") == Some(&Value::Bool(true)))
    {
        let preview: Preview =
            serde_json::from_value(preview.clone()).map_err(headgate_tools::Failure::from)?;
        return Ok(again(None, Some(PreviewView::new(t.0, &preview)))?.into_response());
    }
    let text = |key: &str| result.get(key).and_then(Value::as_str);
    match text("warning").or(text("audit_warning")) {
        Some(warning) => {
            Err(Problem::new(StatusCode::OK, format!("{} {warning}", text("message").unwrap_or_default())))
        }
        None => Ok(person.visit.redirect(back.as_str()).into_response()),
    }
}
