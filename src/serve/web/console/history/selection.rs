//! What a query string asks to see.

use axum::extract::FromRequestParts;
use headgate_site::{OutputKind, Site, duration};
use headgate_tools::Gate;
use headgate_tools::measurement::GetChart;
use http::StatusCode;
use http::request::Parts;
use jiff::Timestamp;
use jiff::civil::Date;
use serde::Deserialize;

use super::Words;
use crate::web::console::visit::parse_form;
use crate::web::console::{Person, Problem};

const USUAL_SERIES: usize = 4;
const USUAL_OUTPUTS: usize = 6;

#[derive(Deserialize)]
struct Asked {
    #[serde(default)]
    series: Vec<String>,
    #[serde(default)]
    output: Vec<String>,
    /// Local days. They come before `from` and `to`, and those before `range`.
    first: Option<Date>,
    last: Option<Date>,
    from: Option<i64>,
    to: Option<i64>,
    /// Back from now.
    range: Option<String>,
}

pub struct Selection {
    pub person: Person,
    pub chart: GetChart,
    /// Its period ends now, and moves on with the time.
    pub follows: bool,
}

impl Asked {
    fn period(&self, site: &Site) -> Option<(i64, i64, bool)> {
        let now = Timestamp::now().as_second() + 1;
        let midnight = |day: Date| Some(site.timezone.to_timestamp(day.into()).ok()?.as_second());
        if let Some(first) = self.first.or(self.last) {
            let end = self.last.map_or(Some(now), |last| midnight(last.tomorrow().ok()?))?;
            return Some((midnight(first)?, end, false));
        }
        if let Some((from, to)) = self.from.zip(self.to) {
            return Some((from, to, false));
        }
        let range = duration::parse(self.range.as_deref().unwrap_or("24h")).ok()?;
        Some((now - range.as_secs() as i64, now, true))
    }
}

impl FromRequestParts<Gate> for Selection {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, gate: &Gate) -> Result<Self, Problem> {
        let person = Person::from_request_parts(request, gate).await.map_err(Problem::Detour)?;
        let asked: Asked = parse_form(request.uri.query().unwrap_or_default().as_bytes())?;
        let site = gate.context().engine.site();
        let unfit = || Problem::new(StatusCode::BAD_REQUEST, Words(person.language()).bad_period());
        let (from, to, follows) = asked.period(&site).filter(|(from, to, _)| from < to).ok_or_else(unfit)?;
        let (mut series, mut outputs) = (asked.series, asked.output);
        if series.is_empty() && outputs.is_empty() {
            series = all_series(&site).take(USUAL_SERIES).map(|(key, ..)| key).collect();
            let mut own: Vec<_> = site.outputs.iter().filter(|it| !site.follows_valves(it.id)).collect();
            own.sort_by_key(|output| output.kind != OutputKind::Valve);
            outputs = own.iter().take(USUAL_OUTPUTS).map(|output| output.id.to_string()).collect();
        }
        Ok(Self { person, chart: GetChart { series, outputs, from, to }, follows })
    }
}

/// Each one's key, sensor and measurement.
pub fn all_series(site: &Site) -> impl Iterator<Item = (String, &str, &str)> {
    site.inputs.iter().flat_map(|input| {
        let own = site.measurements(input).iter();
        own.map(|it| (format!("{}.{}", input.id, it.name), input.name.as_str(), it.name.as_str()))
    })
}

impl Selection {
    /// The part of a query that names the devices.
    pub fn devices(&self) -> String {
        let series = self.chart.series.iter().map(|key| ("series", key));
        let pairs = series.chain(self.chart.outputs.iter().map(|id| ("output", id)));
        url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
    }

    pub fn query(&self) -> String {
        format!("{}&from={}&to={}", self.devices(), self.chart.from, self.chart.to)
    }
}
