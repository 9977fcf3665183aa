//! Water and energy, in all and for each zone.

use std::sync::Arc;

use askama::Template;
use axum::extract::Query;
use headgate_site::Site;
use headgate_tools::measurement::ZoneUsage;
use serde::Deserialize;
use serde_json::json;

use super::{Words, page};
use crate::web::console::{Formats, Person, Shown};

#[derive(Deserialize)]
pub struct Wanted {
    period: Option<String>,
    #[serde(default)]
    place: String,
}

#[derive(Deserialize)]
struct Report {
    water: Used,
    energy: Used,
    zones: Vec<ZoneUsage>,
}

#[derive(Deserialize)]
struct Used {
    unit: String,
    metered: Option<f64>,
    estimated: Option<f64>,
    meters: Meters,
}

#[derive(Deserialize)]
struct Meters {
    items: Vec<Meter>,
}

#[derive(Deserialize)]
struct Meter {
    name: String,
    amount: Option<f64>,
    coverage_percent: f64,
}

#[derive(Template)]
#[template(path = "history/usage.html")]
struct Usage {
    t: Words,
    f: Formats,
    site: Arc<Site>,
    periods: [(&'static str, String); 3],
    period: String,
    place: String,
    totals: [(String, Used); 2],
    zones: Vec<ZoneUsage>,
    most_litres: f64,
}

impl Usage {
    fn share(&self, litres: &f64) -> String {
        format!("--from:0%;--length:{:.1}%", 100.0 * litres / self.most_litres)
    }
}

pub async fn show(person: Person, Query(Wanted { period, place }): Query<Wanted>) -> Shown {
    let (t, period) = (Words(person.language()), period.unwrap_or_else(|| "weekly".to_owned()));
    let Report { water, energy, zones } =
        person.ask("get_zone_usage", json!({ "period": period, "zone_id": place })).await?;
    let content = Usage {
        t,
        f: person.formats(),
        site: person.gate.context().engine.site(),
        periods: [("daily", t.last_day_long()), ("weekly", t.last_days(7)), ("monthly", t.last_days(30))],
        period,
        place,
        totals: [(t.water(), water), (t.energy(), energy)],
        most_litres: zones.iter().filter_map(|zone| zone.litres).fold(f64::MIN_POSITIVE, f64::max),
        zones,
    };
    page(&person, t.usage(), &content)
}
