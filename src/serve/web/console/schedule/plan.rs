//! A sequence's week, in the reader's language.

use std::time::Duration;

use askama::Template;
use headgate_site::{Anchor, Layout, Sequence, Site, Slot, Weekday, Window};

use super::{Bar, Words};
use crate::web::console::{Formats, Person};

#[derive(Template)]
#[template(path = "schedule/plan.html")]
pub struct Plan {
    t: Words,
    pub passes: Vec<Pass>,
}

/// That of all the days that are alike.
pub struct Pass {
    pub days: String,
    pub starts: String,
    length: String,
    slots: Vec<Turn>,
    pumps: String,
}

struct Turn {
    outputs: String,
    time: String,
    bar: Bar,
}

impl Plan {
    pub fn of(person: &Person, site: &Site, sequence: &Sequence) -> Self {
        let (t, f) = (Words(person.language()), person.formats());
        let mut alike: Vec<(Vec<Weekday>, (Window, Layout))> = Vec::new();
        for day in sequence.enabled_days() {
            let own = (sequence.day(day).window, sequence.layout(day));
            match alike.iter_mut().find(|(_, other)| *other == own) {
                Some((days, _)) => days.push(day),
                None if own.1.slots.is_empty() => {}
                None => alike.push((vec![day], own)),
            }
        }
        let passes = alike.into_iter().map(|(days, (window, layout))| {
            let names: Vec<_> = days.iter().map(|day| f.day_name(*day)).collect();
            let supplies = |pump| {
                layout.members().any(|(_, it)| site.output(it.output).and_then(|it| it.supply) == Some(pump))
            };
            let pumps = site.outputs.iter().filter(|output| output.pump.is_some() && supplies(output.id));
            let by_the_clock = sequence.watering.anchor.is_none() && sequence.watering.radiation.is_none();
            let turn = |slot: &Slot| {
                let start = match by_the_clock {
                    true => format!("{:.5}", window.start.plus(slot.from).to_string()),
                    false => t.after(f.duration(slot.from)),
                };
                let percent = |time: Duration| 100.0 * time.div_duration_f64(layout.length);
                Turn {
                    outputs: slot
                        .members
                        .iter()
                        .map(|it| site.output_name(it.output))
                        .collect::<Vec<_>>()
                        .join(" + "),
                    time: format!("{start} · {}", f.duration(slot.until - slot.from)),
                    bar: Bar { from: percent(slot.from), until: percent(slot.until) },
                }
            };
            Pass {
                days: if days == Weekday::ALL { t.every_day() } else { names.join(", ") },
                starts: starts(t, &f, sequence, window, layout.length),
                length: f.duration(layout.length),
                slots: layout.slots.iter().map(turn).collect(),
                pumps: pumps.map(|pump| pump.name.as_str()).collect::<Vec<_>>().join(", "),
            }
        });
        Self { t, passes: passes.collect() }
    }
}

fn starts(t: Words, f: &Formats, sequence: &Sequence, window: Window, pass: Duration) -> String {
    let by_radiation = sequence.watering.radiation.as_ref().and(window.end);
    match (sequence.watering.anchor, by_radiation, window.passes(pass), window.every) {
        (Some(Anchor::StartAt(mark)), ..) => t.once_at(mark),
        (Some(Anchor::FinishBy(mark)), ..) => t.finish_by(mark),
        (_, Some(end), ..) => t.by_radiation(window.start, end),
        (.., 0, _) => t.does_not_fit(),
        (.., count @ 2.., Some(every)) => t.repeats(window.start, count, f.duration(every)),
        _ => t.once_at(window.start),
    }
}
