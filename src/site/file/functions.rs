//! `[[function]]`. The tools write functions through the same reader.

use super::function_options::{Scope, table_of};
use super::names::Names;
use super::settings::{Setting, Settings, Value};
use super::source::Source;
use super::table::{Field, Table};
use super::{MOST_FUNCTIONS, Mistakes, syntax};
use crate::{Function, FunctionId, Input, Name, Output, Place, RuleType, Site};

const COMMON_KEYS: [&str; 3] = ["name", "type", "active"];

/// `site` has everything but its functions, and is given them.
pub fn read(
    file: &Table,
    (places, outputs, inputs): (&Names<Place>, &Names<Output>, &Names<Input>),
    site: &mut Site,
    current: &Site,
) {
    let (mut functions, mut declared) = (Names::new("function"), Vec::new());
    for item in file.get("function").map(|field| field.list(MOST_FUNCTIONS)).unwrap_or_default() {
        let Some((kind, table)) = typed(item) else { continue };
        let Some(name) = table.name().filter(|name| functions.declare(name, table.at_key("name"))) else {
            continue;
        };
        if site.sequences.iter().any(|sequence| sequence.name.matches(&name)) {
            table.at_key("name").mistake(format_args!("a sequence is called \"{name}\" too"), "Rename one.");
        }
        if table.get("active").is_none() {
            let cause = format_args!("\"{name}\" has no `active`, so it will do nothing");
            table.at.warn(cause, "Add active = true, or active = false.");
        }
        let old = current.functions.iter().find(|old| old.name.matches(&name));
        let id = old.map_or_else(FunctionId::random, |old| old.id);
        functions.define(&name, Some(id));
        declared.push((id, name, kind, table));
    }
    let scope = Scope { site, places, outputs, inputs, functions: &functions };
    let read = declared.iter().filter_map(|(id, name, kind, table)| {
        let active = table.get("active").and_then(Field::flag).unwrap_or(false);
        let rule = file.at.source.flawless(|| kind.read(table, &scope))?;
        Some((Function { id: *id, name: name.clone(), active, rule }, table))
    });
    let (read, tables): (Vec<_>, Vec<_>) = read.unzip();
    site.functions = read;
    keep_ids_of_renamed(site, current);
    site.functions.iter().zip(tables).for_each(|(function, table)| check(site, function, table));
}

/// A rename must not cut a run short, or forget a start. A list has neither, and others hold its id.
fn keep_ids_of_renamed(site: &mut Site, current: &Site) {
    for old in current.functions.iter().filter(|old| old.rule.kind() != RuleType::ActionList) {
        if site.function(old.id).is_none() {
            let is_renamed = |new: &&mut Function| new.rule == old.rule && current.function(new.id).is_none();
            site.functions.iter_mut().find(is_renamed).into_iter().for_each(|new| new.id = old.id);
        }
    }
}

/// Which keys are known depends on the type, so that is read first.
fn typed(item: Field<'_>) -> Option<(RuleType, Table<'_>)> {
    let entries = item.value.get_ref().as_table();
    let given = entries.and_then(|entries| entries.iter().find(|(key, _)| key.get_ref() == "type"));
    let Some((_, value)) = given else {
        return item.at.refuse("this function has no `type`", "Add one, such as type = \"pid\".");
    };
    let field = Field { key: "type", value, at: item.at.source.at(value.span().start) };
    let kind = field.one_of(&RuleType::words())?;
    Some((kind, item.table("this function", &[&COMMON_KEYS[..], kind.keys()].concat())?))
}

fn check(site: &Site, function: &Function, table: &Table) {
    for flaw in site.check_function(function) {
        table.at_key(flaw.key).mistake(flaw.cause, flaw.advice);
    }
}

/// A function of this type with these options. It takes the place of the site's own with that id.
pub fn function_from(
    site: &Site,
    (id, name, active): (FunctionId, Name, bool),
    kind: RuleType,
    options: &toml::Table,
) -> Result<Function, Mistakes> {
    let text = toml::to_string(options).unwrap_or_default();
    let source = Source::new(&text);
    let at = source.at(0);
    let scope = Scope {
        site,
        places: &Names::of("place", at, site.places.iter().map(|each| (&each.name, each.clone()))),
        outputs: &Names::of("output", at, site.outputs.iter().map(|each| (&each.name, each.clone()))),
        inputs: &Names::of("input", at, site.inputs.iter().map(|each| (&each.name, each.clone()))),
        functions: &Names::of("function", at, site.functions.iter().map(|each| (&each.name, each.id))),
    };
    let function = syntax::parse(&source).and_then(|document| {
        let table = Table::new(at, &document, "this function", kind.keys());
        Some(Function { id, name, active, rule: kind.read(&table, &scope)? })
    });
    source.finish()?;
    function.ok_or_else(Mistakes::default)
}

/// The options that differ from their defaults.
pub fn options_of(site: &Site, function: &Function) -> toml::Table {
    table_of(function.rule.options(site))
}

pub fn settings(site: &Site, function: &Function) -> Settings {
    let mut settings = Settings::default()
        .text("type", Some(function.rule.kind().word()))
        .bare("active", Some(function.active));
    settings.0.extend(function.rule.options(site).into_iter().filter_map(|row| {
        let implied = row.value == row.default;
        let value = match row.value? {
            toml::Value::Array(items) if items.iter().any(toml::Value::is_table) => {
                Value::Steps(items.iter().map(toml::Value::to_string).collect())
            }
            value => Value::Plain(value.to_string()),
        };
        Some(Setting { day: None, key: row.key.into(), value, implied })
    }));
    settings
}
