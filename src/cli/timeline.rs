//! When each output is on, as bars: one for each day of a plan, or one for a request.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use headgate_site::Site;
use headgate_site::duration::format;
use headgate_tools::Stretch;
use headgate_tools::function::Span;
use jiff::civil::{Date, DateTime};
use jiff::{SignedDuration, ToSpan};

/// One for each half hour.
const CELLS: usize = 48;
pub const HOURS: &str = "00    03    06    09    12    15    18    21";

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
        [day, site.outputs[output].name.to_string(), draw(&bar)]
    };
    bars.into_iter().map(row).collect()
}

/// A scale from the start to the last "off", and under it a bar for each output.
pub fn of_request(stretches: &[Stretch]) -> Vec<String> {
    let Some(end) = stretches.iter().map(|stretch| stretch.seconds[1].max(1)).max() else {
        return Vec::new();
    };
    let mut outputs: Vec<&str> = Vec::new();
    for stretch in stretches {
        if !outputs.contains(&stretch.output.as_str()) {
            outputs.push(&stretch.output);
        }
    }
    let cells = CELLS as u64;
    let row = |output: &str| {
        let mut bar = [false; CELLS];
        for Stretch { seconds: [from, until], .. } in
            stretches.iter().filter(|stretch| stretch.output == output)
        {
            let first = (from * cells / end).min(cells - 1);
            bar[first as usize..(until * cells).div_ceil(end).max(first + 1) as usize].fill(true);
        }
        format!("{} {output}", draw(&bar))
    };
    let scale = format!("0{:>width$}", format(Duration::from_secs(end)), width = CELLS - 1);
    std::iter::once(scale).chain(outputs.into_iter().map(row)).collect()
}

fn draw(bar: &[bool; CELLS]) -> String {
    bar.iter().map(|on| if *on { '█' } else { '·' }).collect()
}

#[cfg(test)]
mod tests {
    use headgate_control::Commanded;
    use headgate_control::forecast::Switching;
    use headgate_site::file;
    use headgate_tools::function::spans;

    use super::*;

    #[test]
    fn a_request_has_one_bar_for_each_output_and_shows_even_a_moment() {
        let on = |output: &str, seconds| Stretch { output: output.to_owned(), seconds };
        let lines = of_request(&[on("North", [0, 300]), on("South", [300, 1200]), on("North", [1200, 1200])]);
        let north = format!("{}{}█ North", "█".repeat(12), "·".repeat(35));
        let south = format!("{}{} South", "·".repeat(12), "█".repeat(36));
        assert_eq!(lines, [format!("0{}20m", " ".repeat(44)), north, south]);
        assert!(of_request(&[]).is_empty());
    }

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
