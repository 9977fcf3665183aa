//! A plan in the server's own words. It names outputs, and never a label or a group, which a model can write.

use std::time::Duration;

use headgate_control::Start;
use headgate_site::duration::format;
use headgate_site::file::WaterOptions;
use headgate_site::{Anchor, Layout, Name, OutputId, Sequence, Site, Slot, Weekday, Window};

/// A model can write a sequence's name too, so the name cannot close its own quotes.
pub fn quoted(name: &Name) -> String {
    format!("\"{}\"", name.as_str().replace(['"', '“', '”', '＂'], "'"))
}

pub fn days(days: &[Weekday]) -> String {
    if days == Weekday::ALL {
        return "Every day".to_owned();
    }
    days.iter().map(|day| day.short_name()).collect::<Vec<_>>().join(", ")
}

pub fn start(site: &Site, start: Start) -> String {
    site.timezone.to_datetime(start.at).strftime("%a %Y-%m-%d at %H:%M").to_string()
}

/// Days with the same plan share a line.
pub fn week(site: &Site, sequence: &Sequence) -> Vec<String> {
    let mut lines: Vec<(Vec<Weekday>, String)> = Vec::new();
    for day in sequence.enabled_days() {
        let layout = sequence.layout(day);
        if layout.slots.is_empty() {
            continue;
        }
        let line =
            format!("{}: {}", starts(sequence, sequence.day(day).window, layout.length), pass(site, &layout));
        match lines.iter_mut().find(|(_, other)| *other == line) {
            Some((alike, _)) => alike.push(day),
            None => lines.push((vec![day], line)),
        }
    }
    if lines.is_empty() {
        return vec!["Nothing runs.".to_owned()];
    }
    let options = WaterOptions::of_sequence(site, &sequence.watering).0.into_iter();
    let options = options.map(|(key, value)| format!("With {key} = {value}."));
    lines.iter().map(|(alike, line)| format!("{} {line}", days(alike))).chain(options).collect()
}

fn starts(sequence: &Sequence, window: Window, pass: Duration) -> String {
    let start = window.start;
    match (sequence.watering.anchor, sequence.watering.radiation.as_ref().and(window.end)) {
        (Some(Anchor::StartAt(mark)), _) => return format!("at {mark}, once"),
        (Some(Anchor::FinishBy(mark)), _) => return format!("once, to finish by {mark}"),
        (None, Some(end)) => return format!("by radiation, from {start} until {end}"),
        (None, None) => {}
    }
    let count = match (window.passes(pass), window.every) {
        (0, _) => "never, as a pass does not fit".to_owned(),
        (passes @ 2.., Some(every)) => {
            format!("{passes} times, every {}, last at {}", format(every), start.plus(every * (passes - 1)))
        }
        _ => "once".to_owned(),
    };
    let end = window.end.map(|end| format!(", done by {end}")).unwrap_or_default();
    format!("at {start}, {count}{end}")
}

/// The times are those for which each output is on, overlaps included.
pub fn pass(site: &Site, layout: &Layout) -> String {
    let timed = |slot: &Slot| {
        let outputs = names(site, slot.members.iter().map(|member| member.output));
        format!("{} {}", outputs.join(" + "), format(slot.until - slot.from))
    };
    let (spanning, in_turn): (Vec<_>, Vec<_>) = layout.slots.iter().partition(|slot| slot.whole_pass);
    let mut turns = in_turn.iter().map(|slot| timed(slot)).collect::<Vec<_>>().join(", then ");
    if let [first, second, ..] = in_turn[..]
        && first.until > second.from
    {
        turns += &format!(", overlapping by {}", format(first.until - second.from));
    }
    if in_turn.windows(2).any(|pair| pair[1].from > pair[0].until) {
        turns += &format!(", over {} with the soaks", format(layout.length));
    }
    let mut parts = Vec::from_iter((!turns.is_empty()).then_some(turns));
    parts.extend(spanning.iter().map(|slot| match slot.from {
        Duration::ZERO => format!("{} from the start", timed(slot)),
        lead => format!("{} from {} after the start", timed(slot), format(lead)),
    }));
    let pumps = following_pumps(site, layout.members().map(|(_, member)| member.output));
    parts.extend(pumps.iter().map(|pump| format!("{} follows", site.output_name(*pump))));
    format!("{}.", parts.join("; "))
}

pub fn names(site: &Site, outputs: impl IntoIterator<Item = OutputId>) -> Vec<String> {
    outputs.into_iter().map(|output| site.output_name(output).to_owned()).collect()
}

/// Each once, in the order in which they are first needed.
pub fn following_pumps(site: &Site, outputs: impl Iterator<Item = OutputId>) -> Vec<OutputId> {
    let mut seen = std::collections::HashSet::new();
    outputs.filter_map(|output| site.output(output)?.supply).filter(|pump| seen.insert(*pump)).collect()
}

pub fn follows_by_itself(pump: &Name) -> String {
    format!("{pump} is not a step: it runs by itself whenever one of its valves is open.")
}
