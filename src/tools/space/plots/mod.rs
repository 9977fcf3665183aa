//! The tools of plots. Every write is a [`CropChange`].

mod change;
mod create;
mod detail;
mod edit;
mod journal_pages;
mod journals;
mod listing;
mod resources;
mod split;
mod stages;

pub use change::CropChange;
pub use create::*;
pub use detail::*;
pub use edit::*;
use headgate_access::Permission;
use headgate_records::Row;
use headgate_records::map::{Geometry, Map};
use headgate_records::plots::{Crops, Plot};
use headgate_site::{NameKey, Place, Site};
use jiff::civil::Date;
pub use journal_pages::build_pending_journals;
pub use journals::*;
pub use listing::*;
pub use resources::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use split::*;
pub use stages::*;

use super::one_record;
use crate::context::today;
use crate::{Class, Context, Failure, Spec, resolve};

pub(super) const fn write_spec(
    name: &'static str,
    title: &'static str,
    class: Class,
    description: &'static str,
) -> Spec {
    super::spec(name, title, class, description).needing(Permission::EditPlots)
}

/// A date that may be blank.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct GivenDate(Option<Date>);

impl JsonSchema for GivenDate {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Date".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        String::json_schema(generator)
    }
}

impl TryFrom<String> for GivenDate {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Ok(Self(None));
        }
        let date = text.trim().parse::<Date>().ok().filter(|date| (1900..=2200).contains(&date.year()));
        date.map(|date| Self(Some(date)))
            .ok_or_else(|| format!("\"{text:.30}\" is not a date; write it as YYYY-MM-DD"))
    }
}

impl GivenDate {
    fn date(self) -> Option<Date> {
        self.0
    }

    fn needed(self, argument: &str) -> Result<Date, Failure> {
        self.0.ok_or_else(|| Failure::invalid(format!("Give {argument} as YYYY-MM-DD.")))
    }
}

/// By id; or else by name, crop or variety, with those that are not over first.
fn find<'a>(crops: &'a Crops, typed: &str, today: Date) -> Result<&'a Row<Plot>, Failure> {
    let key = NameKey::new(typed);
    let labels: [fn(&Plot) -> Option<&headgate_site::Name>; 3] =
        [|plot| Some(&plot.name), |plot| Some(&plot.subject), |plot| plot.variety.as_ref()];
    for is_over in [false, true] {
        for label in labels {
            let plots = crops.plots.iter().filter(|row| row.record.is_over(today) == is_over);
            let alike = plots
                .filter_map(|row| Some((row, label(&row.record)?)))
                .filter(|(_, name)| *name.key() == key);
            if alike.clone().next().is_some() {
                return one_record(typed, alike);
            }
        }
    }
    one_record(typed, crops.plots.iter().map(|row| (row, &row.record.name)))
}

/// As `get_plot` finds it. It blocks.
pub(crate) fn plot_called(context: &Context, typed: &str) -> Result<Row<Plot>, Failure> {
    find(&context.read(Crops::load)?, typed, today(context)).cloned()
}

fn place<'a>(site: &'a Site, typed: &str) -> Result<&'a Place, Failure> {
    resolve::one("place", typed, site.places.iter())
}

/// Its own outline, or else its place's.
fn ground<'a>(plot: &'a Plot, map: &'a Map) -> Option<&'a Geometry> {
    plot.geometry.as_ref().or_else(|| map.outline_of(plot.place))
}

/// Whether two plots share ground, at whatever times.
fn share_ground(site: &Site, map: &Map, a: &Plot, b: &Plot) -> bool {
    match ground(a, map).zip(ground(b, map)) {
        Some((a, b)) => a.overlaps(b),
        None => site.is_within(Some(a.place), b.place) || site.is_within(Some(b.place), a.place),
    }
}
