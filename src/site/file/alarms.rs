//! `[[alarm]]`

use std::time::Duration;

use super::MOST_OF_A_KIND;
use super::names::{Names, SpareIds};
use super::settings::{Describer, Settings, Value};
use super::table::{Field, Table};
use crate::{AlarmId, AlarmRule, DAY, Input, Name, Severity, Site};

const KEYS: &[&str] = &["name", "reading", "above", "below", "delay", "hysteresis", "latch", "severity"];
const LARGEST: f64 = 1e12;

pub fn read(file: &Table, inputs: &Names<Input>, site: &Site, current: &Site) -> Vec<AlarmRule> {
    let mut names = Names::<()>::new("alarm");
    let tables = names.declare_all(file.tables("alarm", "this alarm", KEYS, MOST_OF_A_KIND));
    let old = || current.alarms.iter();
    let mut by_name: SpareIds<_, _> = old().map(|old| (old.name.key().clone(), old.id)).collect();
    let mut by_watch: SpareIds<_, _> =
        old().filter(|old| !names.has(&old.name)).map(|old| (watch(old), old.id)).collect();
    let with_id = |rule: AlarmRule| {
        let kept = by_name.take(rule.name.key()).or_else(|| by_watch.take(&watch(&rule)));
        AlarmRule { id: kept.unwrap_or(rule.id), ..rule }
    };
    tables.into_iter().filter_map(|(name, table)| rule(name, &table, inputs, site)).map(with_id).collect()
}

/// What tells a renamed alarm from a new one.
fn watch(rule: &AlarmRule) -> impl Eq + std::hash::Hash + use<> {
    (rule.reading.clone(), rule.above.map(f64::to_bits), rule.below.map(f64::to_bits))
}

fn rule(name: Name, table: &Table, inputs: &Names<Input>, site: &Site) -> Option<AlarmRule> {
    let reading =
        table.need("reading", "\"Air.temperature\"").and_then(|field| field.measurement(inputs, site));
    let number = |key, least| table.get(key).and_then(|field| field.number(least..=LARGEST));
    let (above, below) = (number("above", -LARGEST), number("below", -LARGEST));
    let hysteresis = number("hysteresis", 0.0).unwrap_or(0.0);
    if table.get("below").is_none() && table.get("above").is_none() {
        table.at.mistake("this alarm has no threshold", "Add `above`, `below` or both, such as above = 35.");
    }
    match above.zip(below) {
        Some((above, below)) if above <= below => table.at_key("above").mistake(
            "`above` must be higher than `below`, or the alarm would always stand",
            "Swap them: the readings between the two are the good ones.",
        ),
        Some((above, below)) if hysteresis >= above - below => table
            .at_key("hysteresis")
            .mistake("`hysteresis` spans all the good readings", "Make it less than `above` minus `below`."),
        _ => {}
    }
    let delay =
        table.get("delay").and_then(|field| field.duration_in(Duration::ZERO..=DAY)).unwrap_or_default();
    let latch = table.get("latch").and_then(Field::flag).unwrap_or(false);
    let severity = severity(table).unwrap_or_default();
    let rule = AlarmRule {
        id: AlarmId::random(),
        name,
        reading: reading?,
        above,
        below,
        delay,
        hysteresis,
        latch,
        severity,
    };
    warn_of_the_unreachable(&rule, table, site);
    Some(rule)
}

/// Such as a threshold in °F for a sensor that measures in °C.
fn warn_of_the_unreachable(rule: &AlarmRule, table: &Table, site: &Site) {
    let Some((input, measurement)) = site.measurement(&rule.reading) else { return };
    let [lowest, highest] = measurement.range();
    let never_raised = [
        ("above", rule.above.is_some_and(|above| above >= highest)),
        ("below", rule.below.is_some_and(|below| below <= lowest)),
    ];
    for (key, _) in never_raised.into_iter().filter(|(_, never)| *never) {
        table.at_key(key).warn(
            format_args!("\"{}\" never reads {key} this", input.name),
            format_args!("It measures from {lowest} to {highest} {}.", measurement.unit),
        );
    }
}

pub fn severity(table: &Table) -> Option<Severity> {
    table.get("severity")?.one_of(&Severity::ALL.map(|severity| (severity.word(), severity)))
}

impl Describer<'_> {
    pub fn alarm(&self, rule: &AlarmRule) -> Settings {
        let plain = |value: &dyn ToString| Some(Value::Plain(value.to_string()));
        Settings::default()
            .text("reading", Some(self.measurement(&rule.reading)))
            .bare("above", rule.above.map(|above| format!("{above:?}")))
            .bare("below", rule.below.map(|below| format!("{below:?}")))
            .duration("delay", rule.delay, Duration::ZERO)
            .put("hysteresis", plain(&format!("{:?}", rule.hysteresis)), rule.hysteresis == 0.0)
            .put("latch", plain(&rule.latch), !rule.latch)
            .text_or_default("severity", rule.severity.word(), rule.severity == Severity::default())
    }
}
