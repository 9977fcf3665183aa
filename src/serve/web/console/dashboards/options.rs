//! The form that adds a widget, or changes its options.

use askama::Template;
use axum::extract::{Path, Query};
use headgate_records::dashboards::{TabId, WidgetId, WidgetType};
use headgate_tools::dashboard::CreateWidget;
use headgate_tools::{Failure, ReasonCode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Words, one};
use crate::web::console::equipment::measurement_label;
use crate::web::console::{FormToken, Page, Person, Shown};

#[derive(Deserialize)]
pub struct Which {
    id: Option<WidgetId>,
    kind: Option<WidgetType>,
}

#[derive(Template)]
#[template(path = "dashboards/options.html")]
struct Form {
    t: Words,
    token: Option<FormToken>,
    tab: TabId,
    widget: Option<WidgetId>,
    kind: WidgetType,
    name: String,
    options: Value,
    choices: Vec<Choice>,
}

struct Choice {
    value: String,
    label: String,
    is_chosen: bool,
}

impl Form {
    fn number(&self, key: &str, usual: &str) -> String {
        self.options[key].as_f64().map_or_else(|| usual.to_owned(), |number| number.to_string())
    }

    fn needs_name(&self) -> bool {
        is_list(self.kind)
    }

    fn has_advice(&self) -> bool {
        self.options["with_advice"] == true
    }
}

/// It shows no one thing whose name it could take.
fn is_list(kind: WidgetType) -> bool {
    matches!(kind, WidgetType::Notes | WidgetType::Notices | WidgetType::Alarms | WidgetType::Approvals)
}

/// The things that a widget of this kind can show. Each value is JSON.
fn choices(person: &Person, kind: WidgetType, options: &Value) -> Vec<Choice> {
    let (t, site) = (Words(person.language()), person.gate.context().engine.site());
    let named = |key: &str, value: Value, label: &str| Choice {
        is_chosen: options[key] == value,
        value: value.to_string(),
        label: label.to_owned(),
    };
    match kind {
        WidgetType::Reading | WidgetType::Gauge | WidgetType::Graph => {
            let chosen = options["series"].as_array().map_or(std::slice::from_ref(options), Vec::as_slice);
            let pairs = site
                .inputs
                .iter()
                .flat_map(|input| site.measurements(input).iter().map(move |it| (input, it)));
            let choices = pairs.map(|(input, measurement)| {
                let source = json!({ "sensor": input.id, "measurement": measurement.name });
                let is_same =
                    |it: &Value| ["sensor", "measurement"].into_iter().all(|key| it[key] == source[key]);
                Choice {
                    is_chosen: chosen.iter().any(is_same),
                    label: format!("{} · {}", input.name, measurement_label(t.0, &measurement.name)),
                    value: source.to_string(),
                }
            });
            choices.collect()
        }
        WidgetType::Output => {
            site.outputs.iter().map(|it| named("output", json!(it.id), it.name.as_str())).collect()
        }
        WidgetType::Sequence => {
            site.sequences.iter().map(|it| named("function", json!(it.id), it.name.as_str())).collect()
        }
        WidgetType::Notes => {
            let places = site.places.iter().map(|it| named("place", json!(it.id), it.name.as_str()));
            [named("place", Value::Null, &t.whole_site())].into_iter().chain(places).collect()
        }
        WidgetType::Notices | WidgetType::Alarms | WidgetType::Approvals => Vec::new(),
    }
}

pub async fn form(person: Person, Path(tab): Path<TabId>, Query(which): Query<Which>) -> Shown {
    let t = Words(person.language());
    let widget =
        one(&person, tab).await?.widgets.into_iter().find(|widget| Some(widget.widget_id) == which.id);
    let kind = widget.as_ref().map(|widget| widget.widget_type).or(which.kind);
    let kind = kind.ok_or_else(|| Failure::refused(ReasonCode::TargetNotFound, t.gone()))?;
    let options = widget.as_ref().map_or(Value::Null, |widget| widget.options.clone().into());
    let form = Form {
        t,
        token: person.may_call::<CreateWidget>().then(|| person.form_token()),
        tab,
        widget: widget.as_ref().map(|widget| widget.widget_id),
        kind,
        name: widget
            .map(|widget| widget.name.to_string())
            .or(is_list(kind).then(|| t.kind(kind)))
            .unwrap_or_default(),
        choices: choices(&person, kind, &options),
        options,
    };
    Ok(Page::new(t.kind(kind), &form)?.narrow())
}
