//! What the drawer's tools do with a function that is not a sequence.

use headgate_control::{Controller, Demand, Refusal};
use headgate_site::file::{self, OptionRow};
use headgate_site::{Function, FunctionId, Name, Percent, Rule, RuleType, Site};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::wording::quoted;
use super::{
    ActivitySet, EditStatus, FunctionCreated, FunctionEdit, FunctionRow, FunctionType, LiveFunction,
    OptionsModified, SEQUENCE_TYPE, values,
};
use crate::preview::capped;
use crate::{Context, Failure, Object, resolve};

const OPTIONS_NOTE: &str = "Change them with modify_function_options. null puts one back to its default.";

#[derive(Debug, Serialize, Deserialize)]
pub struct RuleDetail {
    #[serde(flatten)]
    pub live: LiveFunction,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub holds: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setpoint: Option<f64>,
    pub demands: Vec<DemandRow>,
    pub why: Vec<String>,
    pub options: Vec<OptionRow>,
    pub options_note: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct DemandRow {
    pub device: String,
    pub demand_percent: Percent,
    /// For a relay 0 or 100, as it takes its turns.
    pub asked_now: Percent,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked: Option<String>,
}

impl DemandRow {
    pub fn all(site: &Site, demands: Vec<Demand>) -> Vec<Self> {
        let row = |demand: Demand| Self {
            device: site.output_name(demand.output).to_owned(),
            demand_percent: demand.wanted,
            asked_now: demand.level,
            blocked: demand.blocked.map(|why| why.to_string()),
        };
        demands.into_iter().map(row).collect()
    }
}

/// `None` if it is a sequence.
pub(super) fn find<'a>(site: &'a Site, typed: &str) -> Result<Option<&'a Function>, Failure> {
    if !resolve::matching(typed, site.sequences.iter()).is_empty() {
        return Ok(None);
    }
    let missing = || {
        let sequences = site.sequences.iter().map(|each| (each.id.0, &each.name));
        let all: Vec<_> =
            sequences.chain(site.functions.iter().map(|each| (each.id.0, &each.name))).collect();
        resolve::not_found("function", typed, &all)
    };
    resolve::matching(typed, site.functions.iter()).pop().map(Some).ok_or_else(missing)
}

pub(super) fn type_words() -> Vec<&'static str> {
    RuleType::ALL.iter().map(|kind| kind.tool_word()).chain([SEQUENCE_TYPE]).collect()
}

/// As the site file would have it: with no nulls, and names in place of ids.
fn as_toml(site: &Site, value: &Value) -> Option<toml::Value> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64().map_or(number.as_f64()?.into(), toml::Value::Integer),
        Value::String(text) => {
            let (id, rest) = text.split_at(text.find('.').unwrap_or(text.len()));
            let name = id.parse().ok().and_then(|id| name_of(site, id));
            name.map_or_else(|| text.clone(), |name| format!("{name}{rest}")).into()
        }
        Value::Array(items) => {
            toml::Value::Array(items.iter().filter_map(|item| as_toml(site, item)).collect())
        }
        Value::Object(entries) => toml::Value::Table(
            entries.iter().filter_map(|(key, value)| Some((key.clone(), as_toml(site, value)?))).collect(),
        ),
    })
}

fn name_of(site: &Site, id: uuid::Uuid) -> Option<&Name> {
    let outputs = site.outputs.iter().map(|each| (each.id.0, &each.name));
    let inputs = site.inputs.iter().map(|each| (each.id.0, &each.name));
    let places = site.places.iter().map(|each| (each.id.0, &each.name));
    let functions = site.functions.iter().map(|each| (each.id.0, &each.name));
    let sequences = site.sequences.iter().map(|each| (each.id.0, &each.name));
    outputs
        .chain(inputs)
        .chain(places)
        .chain(functions)
        .chain(sequences)
        .find(|(own, _)| *own == id)
        .map(|(_, name)| name)
}

/// `options`, with what `params` changes. A refusal lists every option of the type.
fn read(
    site: &Site,
    identity: (FunctionId, Name, bool),
    kind: RuleType,
    mut options: toml::Table,
    params: &Object,
) -> Result<Function, Failure> {
    for (key, value) in params {
        // Some clients write `guide_T_min`.
        let key = key.to_lowercase();
        match as_toml(site, value) {
            Some(value) => options.insert(key, value),
            None if kind.keys().contains(&key.as_str()) => options.remove(&key),
            // So that it is refused like any other unknown key.
            None => options.insert(key, false.into()),
        };
    }
    file::function_from(site, identity, kind, &options).map_err(|mistakes| {
        let words = mistakes
            .found
            .into_iter()
            .map(|found| format!("{}. {}", found.cause, found.suggestion.unwrap_or_default()));
        Failure::invalid(format!("params: {}", capped(words.collect()).join(" ")))
            .with("options", kind.options(site))
    })
}

pub(super) fn create(
    context: &Context,
    typed: &str,
    name: Name,
    params: &Object,
) -> Result<FunctionEdit<FunctionCreated>, Failure> {
    let Some((_, kind)) =
        RuleType::words().into_iter().find(|(word, _)| word.eq_ignore_ascii_case(typed.trim()))
    else {
        let message = format!("function_type is one of {}.", type_words().join(", "));
        return Err(Failure::invalid(message).with("valid_function_types", type_words()));
    };
    let site = context.engine.site();
    let function = read(&site, (FunctionId::random(), name, false), kind, toml::Table::new(), params)?;
    let report = FunctionCreated {
        status: EditStatus::Created,
        function_type: kind.tool_word().to_owned(),
        steps: Vec::new(),
        action_ids: Vec::new(),
        step_count: 0,
        activated: false,
        summary: file::options_of(&site, &function)
            .iter()
            .map(|(key, value)| format!("{key} = {value}"))
            .collect(),
        note: "It does nothing until activate_function.".to_owned(),
    };
    FunctionEdit::of_rule(context, None, Some(function), report)
}

pub(super) fn modify(
    context: &Context,
    before: &Function,
    params: &Object,
) -> Result<FunctionEdit<OptionsModified>, Failure> {
    let (site, kind, mut params) = (context.engine.site(), before.rule.kind(), params.clone());
    if params.is_empty() {
        return Err(Failure::invalid("params names nothing to change.").with("valid_keys", kind.keys()));
    }
    let name = match params.remove("name") {
        None => None,
        Some(Value::String(text)) => values::optional_name("name", &text)?,
        Some(_) => return Err(Failure::invalid("name must be a text.")),
    };
    let identity = (before.id, name.unwrap_or_else(|| before.name.clone()), before.active);
    let after = read(&site, identity, kind, file::options_of(&site, before), &params)?;
    let rows = before.rule.options(&site).into_iter().zip(after.rule.options(&site));
    let changed = rows.filter(|(old, new)| old.value != new.value).map(|(row, _)| row.key);
    let changed: Vec<_> =
        (after.name != before.name).then(|| "name".to_owned()).into_iter().chain(changed).collect();
    let reloaded = after.active && !changed.is_empty();
    let report = OptionsModified { status: EditStatus::Modified, changed, activated: after.active, reloaded };
    FunctionEdit::of_rule(context, Some(before), Some(after), report)
}

pub(super) fn set_active(
    context: &Context,
    before: &Function,
    active: bool,
) -> Result<FunctionEdit<ActivitySet>, Failure> {
    let is = if before.active == active { "was already" } else { "is" };
    let message = format!("{} {is} {}.", quoted(&before.name), if active { "active" } else { "inactive" });
    let report = ActivitySet { function_type: format!("{:?}", family(&before.rule)), message };
    FunctionEdit::of_rule(context, Some(before), Some(Function { active, ..before.clone() }), report)
}

fn family(rule: &Rule) -> FunctionType {
    match rule {
        Rule::Conditional(_) => FunctionType::Conditional,
        Rule::Pid(_) => FunctionType::Pid,
        Rule::BangBang(_) | Rule::Coordinator(_) | Rule::ActionList(_) => FunctionType::Custom,
        _ => FunctionType::Trigger,
    }
}

pub(super) fn row(function: &Function) -> FunctionRow {
    let period = match &function.rule {
        Rule::Interval(own) => Some(own.every),
        Rule::Conditional(own) => Some(own.period),
        Rule::BangBang(own) => Some(own.period),
        Rule::Pid(own) => Some(own.period),
        Rule::Coordinator(own) => Some(own.period),
        _ => None,
    };
    FunctionRow {
        function_id: function.id,
        name: function.name.clone(),
        function_type: family(&function.rule),
        trigger_type: function.rule.kind().tool_word().to_owned(),
        is_activated: function.active,
        period: period.map(|period| period.as_secs_f64()),
    }
}

pub(super) fn live(controller: &Controller, function: &Function) -> Option<LiveFunction> {
    let status = controller.function_status(function.id)?;
    Some(LiveFunction {
        function: row(function),
        running: status.running,
        pass: None,
        next_start: status.next_start.map(|at| controller.site().local_time(at)),
        stale_sensors: status.stale_sensors,
    })
}

pub(super) fn detail(controller: &Controller, function: &Function) -> Result<RuleDetail, Failure> {
    let (site, status) = (controller.site(), controller.function_status(function.id).ok_or(Refusal::Gone)?);
    Ok(RuleDetail {
        live: live(controller, function).ok_or(Refusal::Gone)?,
        holds: super::list::holds(controller),
        setpoint: match &function.rule {
            Rule::BangBang(own) => Some(own.setpoint),
            Rule::Pid(own) => Some(own.setpoint),
            _ => None,
        },
        demands: DemandRow::all(site, status.demands),
        why: status.why,
        options: function.rule.options(site),
        options_note: OPTIONS_NOTE.to_owned(),
    })
}
