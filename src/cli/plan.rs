//! What a site file would switch, worked out by the code that would switch it.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use jiff::civil::Date;
use jiff::{Timestamp, ToSpan};
use serde::Serialize;

use super::arguments::Format;
use super::{Exit, print, settings};
use crate::control::forecast::{Forecast, Switching};
use crate::control::{Commanded, Direction, Happening};
use crate::site::{Site, duration};

const MOST_DAYS: i32 = 3660;
const MOST_SWITCHINGS: usize = 5_000_000;

#[derive(Serialize)]
struct Row<'a> {
    at: String,
    output: &'a str,
    state: Commanded,
    #[serde(skip_serializing_if = "Option::is_none")]
    direction: Option<Direction>,
}

pub fn plan(file: &Path, from: Date, to: Date, format: Format) -> Result<()> {
    if !(0..MOST_DAYS).contains(&(to - from).get_days()) {
        bail!(Exit::Usage(format!("--to must be from 0 to {} days after --from", MOST_DAYS - 1)));
    }
    let site = Arc::new(settings::load(file)?);
    let start_of = |date: Date| site.timezone.to_timestamp(date.into());
    let mut forecast = Forecast::of_site(site.clone(), start_of(from)?);
    for day in from.series(1.day()).take_while(|day| *day <= to) {
        forecast.run_until(start_of(day.tomorrow()?)?);
        ensure!(
            forecast.switchings.len() <= MOST_SWITCHINGS,
            "there are over {MOST_SWITCHINGS} switchings; ask for fewer days"
        );
    }
    let troubles = forecast.entries.iter().filter(|entry| !matches!(entry.what, Happening::Ran { .. }));
    print::warnings(
        troubles
            .take(20)
            .map(|entry| format!("{}: {}", print::local(&site.local_time(entry.at)), entry.what)),
    );

    let names: HashMap<_, _> = site.outputs.iter().map(|output| (output.id, output.name.as_str())).collect();
    if format.json {
        let rows = forecast.switchings.iter().map(|switching| Row {
            at: switching.at.display_with_offset(site.timezone.to_offset(switching.at)).to_string(),
            output: names[&switching.output],
            state: switching.state,
            direction: switching.direction,
        });
        return print::json(&rows.collect::<Vec<_>>());
    } else if forecast.switchings.is_empty() {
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
    print::table(["when", "output", "state"], rows)
}

fn when(site: &Site, at: Timestamp) -> String {
    at.to_zoned_datetime(site.timezone.clone()).strftime("%a %Y-%m-%d %H:%M:%S%.f %Z").to_string()
}
