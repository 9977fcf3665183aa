//! People's own dashboards. Widgets flow in the order of their positions, so none can cover another.

mod options;
mod widget;
mod words;

use askama::Template;
use axum::Router;
use axum::extract::{Path, Query};
use axum::response::Redirect;
use axum::routing::{get, post};
use headgate_records::dashboards::{Area, Content, TabId, WidgetId, WidgetType};
use headgate_site::Name;
use headgate_tools::dashboard::CreateWidget;
use headgate_tools::{Failure, Gate, Object, ReasonCode};
use serde::Deserialize;
use serde_json::json;
use widget::Body;
use words::Words;

use super::{FormToken, Page, Person, Posted, Shown, equipment};

/// In columns of 24.
const WIDTHS: [(u16, &str); 4] = [(6, "¼"), (8, "⅓"), (12, "½"), (24, "1")];

pub fn routes() -> Router<Gate> {
    Router::new()
        .route("/dashboards", get(blank).post(create))
        .route("/dashboards/{tab}", get(show))
        .route("/dashboards/{tab}/move", post(shift))
        .route("/dashboards/{tab}/widget", get(options::form))
}

#[derive(Deserialize)]
pub struct Tab {
    pub tab_id: TabId,
    pub name: Name,
    #[serde(default)]
    widgets: Vec<Widget>,
}

#[derive(Deserialize)]
struct Widget {
    widget_id: WidgetId,
    name: Name,
    widget_type: WidgetType,
    options: Object,
    #[serde(flatten)]
    area: Area,
}

impl Widget {
    fn content(&self) -> Result<Content, Failure> {
        Ok(serde_json::from_value(json!({ "widget_type": self.widget_type, "options": self.options }))?)
    }
}

#[derive(Deserialize)]
struct Listed {
    #[serde(alias = "dashboards")]
    tabs: Vec<Tab>,
}

/// Without their widgets.
pub async fn list(person: &Person) -> Result<Vec<Tab>, Failure> {
    Ok(person.ask::<Listed>("list_tabs", json!({ "page_type": "dashboard" })).await?.tabs)
}

async fn one(person: &Person, tab: TabId) -> Result<Tab, Failure> {
    let mut listed: Listed =
        person.ask("list_dashboards", json!({ "tab_id": tab, "with_options": true })).await?;
    listed
        .tabs
        .pop()
        .ok_or_else(|| Failure::refused(ReasonCode::TargetNotFound, "There is no such dashboard."))
}

pub fn tabs(person: &Person, dashboards: &[Tab]) -> Vec<(String, String)> {
    let t = Words(person.language());
    let mut tabs = vec![(String::new(), t.today())];
    tabs.extend(dashboards.iter().map(|tab| (format!("dashboards/{}", tab.tab_id), tab.name.to_string())));
    tabs.extend(person.may_call::<CreateWidget>().then(|| ("dashboards".to_owned(), t.new_tab())));
    if tabs.len() == 1 { Vec::new() } else { tabs }
}

#[derive(Template)]
#[template(path = "dashboards/new.html")]
struct Blank {
    t: Words,
    token: Option<FormToken>,
}

async fn blank(person: Person) -> Shown {
    let (t, token) =
        (Words(person.language()), person.may_call::<CreateWidget>().then(|| person.form_token()));
    Ok(Page::new(t.new_dashboard(), &Blank { t, token })?.with_tabs(tabs(&person, &list(&person).await?)))
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

async fn create(Posted(person, Named { name }): Posted<Named>) -> Shown<Redirect> {
    #[derive(Deserialize)]
    struct Created {
        tab_id: TabId,
    }
    let created: Created =
        person.ask("create_tab", json!({ "page_type": "dashboard", "name": name })).await?;
    Ok(person.visit.redirect(&format!("/dashboards/{}?edit=true", created.tab_id)))
}

#[derive(Deserialize)]
struct Viewing {
    #[serde(default)]
    edit: bool,
}

#[derive(Template)]
#[template(path = "dashboards/show.html")]
struct Dashboard {
    t: Words,
    id: TabId,
    name: Name,
    /// Only while it is being edited.
    token: Option<FormToken>,
    widgets: Vec<(Widget, Body)>,
    kinds: Vec<(WidgetType, String)>,
}

#[derive(Template)]
#[template(source = r#"<a class="button small" href="{{ link }}">{{ label }}</a>"#, ext = "html")]
pub struct Action {
    pub link: String,
    pub label: String,
}

async fn show(person: Person, Path(id): Path<TabId>, Query(Viewing { edit }): Query<Viewing>) -> Shown {
    let (t, tab, may_edit) =
        (Words(person.language()), one(&person, id).await?, person.may_call::<CreateWidget>());
    let (live, mut widgets) = (equipment::look(&person).await?, Vec::new());
    for widget in tab.widgets {
        let body =
            Body::of(&person, &live, &widget).await.unwrap_or_else(|failure| Body::Fault(failure.message));
        widgets.push((widget, body));
    }
    let dashboard = Dashboard {
        t,
        id,
        name: tab.name.clone(),
        token: (edit && may_edit).then(|| person.form_token()),
        widgets,
        kinds: WidgetType::ALL.iter().map(|kind| (*kind, t.kind(*kind))).collect(),
    };
    let page = Page::new(tab.name.to_string(), &dashboard)?
        .with_tabs(tabs(&person, &list(&person).await?))
        .using(&["equipment.css"]);
    match (may_edit, edit) {
        (false, _) => Ok(page),
        (_, true) => page.with_actions(&Action { link: format!("dashboards/{id}"), label: t.done() }),
        (_, false) => {
            page.with_actions(&Action { link: format!("dashboards/{id}?edit=true"), label: t.edit() })
        }
    }
}

#[derive(Deserialize)]
struct Shift {
    widget_id: WidgetId,
    by: isize,
}

/// Stacks the widgets in their new order, and saves those whose place has changed.
async fn shift(Path(id): Path<TabId>, Posted(person, shift): Posted<Shift>) -> Shown<Redirect> {
    let mut widgets = one(&person, id).await?.widgets;
    if let Some(from) = widgets.iter().position(|widget| widget.widget_id == shift.widget_id) {
        let to = from.saturating_add_signed(shift.by.signum()).min(widgets.len() - 1);
        widgets.swap(from, to);
    }
    let mut row = 0;
    for Widget { widget_id, area, .. } in widgets {
        if area.position_y != row {
            let place = json!({ "widget_id": widget_id, "position_x": 0, "position_y": row });
            person.ask::<Object>("modify_widget", place).await?;
        }
        row += area.height;
    }
    Ok(person.visit.redirect(&format!("/dashboards/{id}?edit=true")))
}
