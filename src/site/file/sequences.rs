//! `[[sequence]]` and `[sequence.on.DAY]`

use std::collections::{BTreeMap, HashMap};

use super::names::Names;
use super::settings::Describer;
use super::source::At;
use super::steps::{self, Listed, Steps};
use super::table::{Field, Table};
use super::water::Known;
use super::{MOST_SEQUENCES, WATERING_KEYS, schedule};
use crate::{Day, Finding, FindingCode, Input, Name, Output, Sequence, SequenceId, Site, Weekday, Window};

const KEYS: &[&str] = &["name", "active", "days", "start", "end", "every", "overlap", "steps", "on"];

/// The sequence's own table or a weekday's, kept so that a finding can point at its line.
struct Part<'a> {
    table: Table<'a>,
    days: Vec<Weekday>,
    steps: Vec<Listed<'a>>,
}

/// `site` has everything but its sequences.
pub fn read(
    file: &Table,
    outputs: &Names<Output>,
    inputs: &Names<Input>,
    site: &Site,
    current: &Site,
) -> Vec<Sequence> {
    let tables = file.tables("sequence", "this sequence", &[KEYS, WATERING_KEYS].concat(), MOST_SEQUENCES);
    let old: HashMap<_, _> = current.sequences.iter().map(|old| (old.name.key(), old)).collect();
    let describer = Describer::new(&[site]);
    let known = Known { site, outputs, inputs };
    let read = |(name, table): (Name, Table)| {
        let old = old.get(name.key()).copied();
        let (sequence, parts) = file.at.source.flawless(|| sequence(name, table, &known, old))?;
        // The file leaves out settings that have no effect; an unedited sequence keeps them.
        let unedited = old
            .map(|old| Sequence { name: sequence.name.clone(), active: sequence.active, ..old.clone() })
            .filter(|old| describer.sequence(old) == describer.sequence(&sequence));
        let sequence = unedited.unwrap_or(sequence);
        for finding in site.check_sequence(&sequence) {
            note(&finding, sequence.active, &parts);
        }
        Some(sequence)
    };
    Names::<()>::new("sequence").declare_all(tables).into_iter().filter_map(read).collect()
}

fn sequence<'a>(
    name: Name,
    table: Table<'a>,
    known: &Known,
    old: Option<&Sequence>,
) -> Option<(Sequence, Vec<Part<'a>>)> {
    if table.get("active").is_none() {
        let cause = format_args!("\"{name}\" has no `active`, so it will not start by itself");
        table.at.warn(cause, "Add active = true, or active = false.");
    }
    let (outputs, watering) = (known.outputs, known.watering(&table));
    let active = table.get("active").and_then(Field::flag).unwrap_or(false);
    let overlap = table.get("overlap").and_then(Field::duration).unwrap_or_default();
    let enabled = table.get("days").map_or(Weekday::ALL.to_vec(), schedule::days);
    let window = schedule::window(&table, Window::default());
    let mut days =
        Weekday::ALL.map(|day| Day { enabled: enabled.contains(&day), window, overrides: BTreeMap::new() });

    let listed = steps::list(&table, outputs);
    let mut steps = listed.as_ref().map(|listed| Steps::new(listed, old));
    let mut parts = Vec::new();
    for field in table.named("on", "[sequence.on.thu]", Weekday::ALL.len()) {
        let Some((table, on)) = weekday_table(field, &enabled, &parts) else { continue };
        let window = schedule::window_of_day(&table, window);
        let listed = steps::list(&table, outputs);
        steps = steps.filter(|_| listed.is_some());
        let listed = listed.unwrap_or_default();
        let overrides = table.get("steps").and(steps.as_mut()).map(|steps| steps.overrides(&listed));
        for day in &on {
            days[day.index()].window = window;
            days[day.index()].overrides = overrides.clone().unwrap_or_default();
        }
        parts.push(Part { table, days: on, steps: listed });
    }
    parts.push(Part { table, days: Weekday::ALL.to_vec(), steps: listed? });

    let id = old.map_or_else(SequenceId::random, |old| old.id);
    Some((Sequence { id, name, active, overlap, steps: steps?.all, days, watering }, parts))
}

fn weekday_table<'a>(
    field: Field<'a>,
    enabled: &[Weekday],
    earlier: &[Part],
) -> Option<(Table<'a>, Vec<Weekday>)> {
    let table = field.table("this weekday", &["start", "end", "every", "steps"])?;
    let days = schedule::weekdays(field.at, field.key)?;
    if let Some(day) = days.iter().find(|day| earlier.iter().any(|part| part.days.contains(day))) {
        return field.at.refuse(format_args!("{} already has a table", day.name()), "Keep one of them.");
    }
    if !days.iter().any(|day| enabled.contains(day)) {
        field.at.warn(
            "this day is not among the sequence's `days`, so it does not run",
            "Add it there to have it run.",
        );
    }
    Some((table, days))
}

fn note(finding: &Finding, active: bool, parts: &[Part]) {
    let Some(at) = locate(finding, parts) else { return };
    let Finding { sentence, advice, .. } = finding;
    match (finding.blocks, active) {
        (true, true) => at.mistake(sentence, advice),
        (true, false) => at.warn(format_args!("{sentence}, so it cannot be made active"), advice),
        _ if finding.code == FindingCode::RepeatsPerDay => {}
        (false, _) => at.warn(sentence, advice),
    }
}

/// The step or key behind a finding: in the table of its days, or else in the sequence's own.
fn locate<'a>(finding: &Finding, parts: &[Part<'a>]) -> Option<At<'a>> {
    let key = match finding.code {
        FindingCode::WindowCutoff => "end",
        FindingCode::PeriodRestart => "every",
        _ if finding.days.is_empty() => "days",
        _ => "steps",
    };
    let covers =
        |part: &&Part| finding.days.first().map_or(part.days == Weekday::ALL, |day| part.days.contains(day));
    let mut parts = parts.iter().filter(covers);
    let step = parts.clone().flat_map(|part| &part.steps).find(|step| Some(step.output) == finding.output);
    step.map(|step| step.at)
        .or_else(|| parts.clone().find_map(|part| Some(part.table.get(key)?.at)))
        .or_else(|| Some(parts.next()?.table.at))
}
