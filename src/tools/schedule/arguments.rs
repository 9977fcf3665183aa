//! The arguments that the drawer's tools share.

use headgate_records::schedule::{Repeat, Subject, Timing, WorkedPlot};
use headgate_site::{NameKey, TimeOfDay};
use jiff::civil::Date;

use crate::record::concern::Meant;
pub(super) use crate::record::limits::line;
use crate::several::given;
use crate::thing::Thing;
use crate::{Context, Failure};

pub const LONGEST_CONTENT: usize = 1000;
pub const LONGEST_LABEL: usize = 100;

pub const REPEAT_HINT: &str = "Times are the site's. repeat is daily, weekly, weekdays like \"mon,thu\", whole days \
like 3d, or an interval from 5m to 23h. It needs until, the last day, at most 366 days after the first.";

pub fn date(argument: &str, typed: &str) -> Result<Date, Failure> {
    Date::strptime("%Y-%m-%d", typed.trim().trim_end_matches('.').replace(['/', '.'], "-").replace(' ', ""))
        .ok()
        .filter(|date| date.year() >= 2000)
        .ok_or_else(|| Failure::invalid(format!("{argument} must be a day, like 2027-03-31.")))
}

pub fn time(argument: &str, typed: &str) -> Result<TimeOfDay, Failure> {
    let time = typed.parse().ok().filter(|_| !typed.trim().starts_with("24"));
    time.ok_or_else(|| Failure::invalid(format!("{argument} must be a time from 00:00 to 23:59.")))
}

pub fn minutes(typed: f64) -> Result<u32, Failure> {
    let minutes = (1.0..=7.0 * 1440.0).contains(&typed).then(|| typed.round() as u32);
    minutes.ok_or_else(|| Failure::invalid("duration_minutes must be from a minute to a week."))
}

/// What is not given stays as in `old`.
pub fn repeat(
    every: Option<String>,
    until: Option<String>,
    old: Option<&Repeat>,
) -> Result<Option<Repeat>, Failure> {
    let every = match given(every) {
        Some(word) if matches!(word.trim().to_lowercase().as_str(), "none" | "once" | "never") => {
            return Ok(None);
        }
        Some(word) => Some(word.parse().map_err(Failure::invalid)?),
        None => old.map(|old| old.every.clone()),
    };
    let until = given(until).map(|typed| date("until", &typed)).transpose()?.or(old.map(|old| old.until));
    match (every, until) {
        (Some(every), Some(until)) => Ok(Some(Repeat { every, until })),
        (None, None) => Ok(None),
        _ => Err(Failure::invalid("repeat and until go together: every series has a last day.")),
    }
}

pub fn checked(context: &Context, timing: Timing) -> Result<Timing, Failure> {
    timing.check(&context.engine.site(), context.engine.now().wall).map_err(Failure::invalid)?;
    Ok(timing)
}

/// Neither stands for the whole site, and a plot comes with its place. A name beside an id must be its name.
pub fn subject(
    context: &Context,
    name: Option<String>,
    id: Option<String>,
) -> Result<(Option<Subject>, Option<WorkedPlot>), Failure> {
    let (site, name) = (context.engine.site(), given(name));
    let Some(typed) = given(id).or(name.clone()) else { return Ok((None, None)) };
    let among = Thing::places(&site).chain(Thing::devices(&site));
    let meant = match Thing::find(&site, "place or device", &typed, among) {
        Err(_) if NameKey::new(&typed) == *site.name.key() => return Ok((None, None)),
        found => Meant::or_plot(context, &typed, found)?,
    };
    let own = match &meant {
        Meant::Thing(thing) => thing.own_name(),
        Meant::Plot(row) => &row.record.name,
    };
    if name.is_some_and(|name| name != typed && NameKey::new(&name) != *own.key()) {
        return Err(Failure::invalid(format!("target_id is {own}, but target_name is not. Give one.")));
    }
    Ok(match meant {
        Meant::Thing(Thing::Place(place)) => (Some(Subject::Place(place.id)), None),
        Meant::Thing(Thing::Output(output)) => (Some(Subject::Output(output.id)), None),
        Meant::Thing(Thing::Input(input)) => (Some(Subject::Input(input.id)), None),
        Meant::Thing(_) => (None, None),
        Meant::Plot(row) => {
            (Some(Subject::Place(row.record.place)), Some(WorkedPlot { id: row.id, name: row.record.name }))
        }
    })
}
