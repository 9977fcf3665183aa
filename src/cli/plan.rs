//! What a site file would switch, worked out by the code that would switch it.

use std::collections::HashMap;
use std::io::IsTerminal;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use headgate_control::Commanded;
use headgate_control::forecast::{Forecast, Switching};
use headgate_site::{Site, duration};
use headgate_tools::function::{Conflict, Span, spans};
use jiff::civil::Date;
use jiff::{Timestamp, ToSpan};
use serde::Serialize;

use super::arguments::Format;
use super::{Exit, print, settings, timeline};

const MOST_CONFLICTS: usize = 40;
const MOST_DAYS: i32 = 3660;
const MOST_SWITCHINGS: usize = 5_000_000;

#[derive(Serialize)]
struct Row<'a> {
    at: String,
    output: &'a str,
    state: Commanded,
}

pub fn plan(file: &Path, from: Date, to: Date, format: Format) -> Result<()> {
    if !(0..MOST_DAYS).contains(&(to - from).get_days()) {
        bail!(Exit::Usage(format!("--to must be from 0 to {} days after --from", MOST_DAYS - 1)));
    }
    let site = Arc::new(settings::load(file)?);
    let start_of = |date: Date| site.timezone.to_timestamp(date.into());
    let mut forecast = Forecast::of_site(site.clone(), start_of(from)?);
    let on_at_first = forecast.outputs_on();
    for day in from.series(1.day()).take_while(|day| *day <= to) {
        forecast.run_until(start_of(day.tomorrow()?)?);
        ensure!(
            forecast.switchings.len() <= MOST_SWITCHINGS,
            "there are over {MOST_SWITCHINGS} switchings; ask for fewer days"
        );
    }
    let conflicts = conflicts(&site, &forecast);
    let names: HashMap<_, _> = site.outputs.iter().map(|output| (output.id, output.name.as_str())).collect();
    if format.json {
        print::warnings(conflicts);
        let rows = forecast.switchings.iter().map(|switching| Row {
            at: switching.at.display_with_offset(site.timezone.to_offset(switching.at)).to_string(),
            output: names[&switching.output],
            state: switching.state,
        });
        return print::json(&rows.collect::<Vec<_>>());
    } else if forecast.switchings.is_empty() && on_at_first.is_empty() {
        print::warnings(conflicts);
        return print::line(
            "Nothing would switch. Only sequences and timers with `active = true` are planned.",
        );
    }
    let mut on_since = HashMap::new();
    let rows = forecast.switchings.iter().map(|switching @ &Switching { at, output, state, .. }| {
        let state = match (state, on_since.insert(output, at)) {
            (Commanded::On, _) | (Commanded::Off, None) => switching.word(),
            (Commanded::Off, Some(since)) => {
                format!(
                    "{}, after {}",
                    switching.word(),
                    duration::format(at.duration_since(since).unsigned_abs())
                )
            }
        };
        [when(&site, at), names[&output].to_owned(), state]
    });
    print::table(["when", "output", "state"], rows)?;

    let spans = spans(&on_at_first, &forecast.switchings, [start_of(from)?, start_of(to.tomorrow()?)?]);
    if std::io::stdout().is_terminal() {
        print::line("")?;
        print::table(["day", "output", timeline::HOURS], timeline::rows(&site, &spans))?;
    }
    print::line("")?;
    totals(&forecast, &spans)?;
    print::line(if conflicts.is_empty() { "\nNo conflicts." } else { "\nConflicts:" })?;
    conflicts.iter().try_for_each(|conflict| print::line(format!("  {conflict}")))
}

fn totals(forecast: &Forecast, spans: &[Span]) -> Result<()> {
    let controller = forecast.controller();
    let runs = spans.iter().map(|span| (span.output, span.until.duration_since(span.from).unsigned_abs()));
    let rows = controller.usage(runs).into_iter().map(|used| {
        let litres = used.litres.map(|litres| format!("{litres:.*}", if litres < 10.0 { 2 } else { 0 }));
        [
            controller.site().output_name(used.output).to_owned(),
            used.runs.to_string(),
            format!("{:.1}", used.time.as_secs_f64() / 60.0),
            litres.unwrap_or_default(),
        ]
    });
    print::table(["output", "runs", "minutes", "litres"], rows)
}

fn conflicts(site: &Site, forecast: &Forecast) -> Vec<String> {
    let found = Conflict::all(forecast, Vec::new());
    let mut lines: Vec<_> = found
        .iter()
        .take(MOST_CONFLICTS)
        .map(|Conflict { first, what, count }| match count {
            1 => format!("{what} ({})", when(site, *first)),
            _ => format!("{what} ({count} times, first on {})", when(site, *first)),
        })
        .collect();
    lines
        .extend((found.len() > MOST_CONFLICTS).then(|| format!("and {} more", found.len() - MOST_CONFLICTS)));
    lines
}

fn when(site: &Site, at: Timestamp) -> String {
    at.to_zoned_datetime(site.timezone.clone()).strftime("%a %Y-%m-%d %H:%M:%S%.f %Z").to_string()
}
