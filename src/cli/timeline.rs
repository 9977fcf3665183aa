//! When each output is on, as spans and as a bar for each day.

use std::collections::{BTreeMap, HashMap};

use headgate_control::Commanded;
use headgate_control::forecast::Switching;
use headgate_site::{OutputId, Site};
use jiff::civil::{Date, DateTime};
use jiff::{SignedDuration, Timestamp, ToSpan};

/// One for each half hour.
const CELLS: usize = 48;
pub const HOURS: &str = "00    03    06    09    12    15    18    21";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub output: OutputId,
    pub from: Timestamp,
    pub until: Timestamp,
}

/// Cut to the plan's own start and end. A change of level is no new span.
pub fn spans(on_at_first: &[OutputId], switchings: &[Switching], [start, end]: [Timestamp; 2]) -> Vec<Span> {
    let mut on: HashMap<_, _> = on_at_first.iter().map(|output| (*output, start)).collect();
    let mut spans = Vec::new();
    for &Switching { at, output, state, .. } in switchings {
        if state == Commanded::On {
            on.entry(output).or_insert(at);
        } else {
            spans.extend(on.remove(&output).map(|from| Span { output, from, until: at }));
        }
    }
    spans.extend(on.into_iter().map(|(output, from)| Span { output, from, until: end }));
    spans.retain(|span| span.from < span.until);
    spans
}

/// The day, the output and its bar, in which any half hour with some time on is filled.
pub fn rows(site: &Site, spans: &[Span]) -> Vec<[String; 3]> {
    let order: HashMap<_, _> = site.outputs.iter().enumerate().map(|(at, output)| (output.id, at)).collect();
    let cell = |time: DateTime| (i32::from(time.hour()) * 2 + i32::from(time.minute()) / 30) as usize;
    let mut bars: BTreeMap<(Date, usize), [bool; CELLS]> = BTreeMap::new();
    for span in spans {
        let [first, last] =
            [span.from, span.until - SignedDuration::from_nanos(1)].map(|at| site.timezone.to_datetime(at));
        for date in first.date().series(1.day()).take_while(|date| *date <= last.date()) {
            let from = if date == first.date() { cell(first) } else { 0 };
            let until = if date == last.date() { cell(last) } else { CELLS - 1 };
            // In the hour that autumn repeats, a span may end before it began.
            let bar = bars.entry((date, order[&span.output])).or_insert([false; CELLS]);
            bar[from.min(until)..=from.max(until)].fill(true);
        }
    }
    let mut shown = None;
    let row = |((date, output), bar): ((Date, usize), [bool; CELLS])| {
        let is_new = shown.replace(date) != Some(date);
        let day = if is_new { date.strftime("%a %Y-%m-%d").to_string() } else { String::new() };
        let bar = bar.iter().map(|on| if *on { '█' } else { '·' }).collect();
        [day, site.outputs[output].name.to_string(), bar]
    };
    bars.into_iter().map(row).collect()
}

#[cfg(test)]
mod tests {
    use headgate_site::file;

    use super::*;

    #[test]
    fn a_run_is_cut_to_the_plan_and_drawn_on_each_day_that_it_touches() {
        let text = "name = 'S'\ntimezone = 'UTC'\nboard.b = { profile = 'sim-relays' }\n\
                    output = [{ name = 'Lamp', kind = 'light', board = 'b', channel = 1 }]";
        let site = file::import(text, &Site::default()).unwrap().site;
        let (output, at) = (site.outputs[0].id, |time| format!("2027-01-0{time}Z").parse().unwrap());
        let edges = [("4T01:00", Commanded::Off), ("4T23:10", Commanded::On), ("4T23:40", Commanded::On)];
        let edges = edges.map(|(time, state)| Switching {
            at: at(time),
            output,
            state,
            level: None,
            direction: None,
        });
        let spans = spans(&[output], &edges, [at("4T00:00"), at("6T00:00")]);
        assert_eq!(spans.iter().map(|span| span.from).collect::<Vec<_>>(), [at("4T00:00"), at("4T23:10")]);
        let bars: Vec<_> = rows(&site, &spans).into_iter().map(|row| row.join(" ")).collect();
        let monday = format!("Mon 2027-01-04 Lamp ██{}██", "·".repeat(44));
        assert_eq!(bars, [monday, format!("Tue 2027-01-05 Lamp {}", "█".repeat(48))]);
    }
}
