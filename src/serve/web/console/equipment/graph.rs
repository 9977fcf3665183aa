//! Small charts that the server draws, so that a page with them needs no chart library.

use std::fmt::Write;

use askama::Template;
use headgate_tools::Failure;
use headgate_tools::measurement::{Chart, ChartSeries, GetChart};

use super::{Words, measurement_label};
use crate::web::console::Person;

/// Every drawing is this wide and high, and the page stretches it.
const SIDE: f64 = 1000.0;
const DASHES: [&str; 4] = ["", "7 4", "2 3", "10 3 2 3"];

pub async fn recent(person: &Person, series: Vec<String>, hours: u16) -> Result<Chart, Failure> {
    let to = jiff::Timestamp::now().as_second();
    person.read(GetChart { series, outputs: Vec::new(), from: to - i64::from(hours) * 3600, to }).await
}

/// The least and the greatest value.
pub fn extent<'a>(series: impl IntoIterator<Item = &'a ChartSeries>) -> Option<(f64, f64)> {
    let values = series.into_iter().flat_map(|series| &series.points).filter_map(|(_, values)| *values);
    values.map(|[_, least, most]| (least, most)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

/// An SVG path through about `most` means. A gap in the history is a gap in the line.
pub fn path(chart: &Chart, series: &ChartSeries, (least, greatest): (f64, f64), most: i64) -> String {
    let (period, mut path) = ((chart.to - chart.from).max(1), String::new());
    let slot = |at: i64| (at - chart.from) * most / period;
    // A gap of less than one step of the line would only look like a flaw in it.
    let is_kept = |(index, (at, values)): &(usize, &(i64, Option<[f64; 3]>))| {
        values.is_some() || series.points.get(index + 1).is_some_and(|(next, _)| next - at > period / most)
    };
    let points: Vec<_> = series.points.iter().enumerate().filter(is_kept).map(|(_, point)| *point).collect();
    for unbroken in points.split(|(_, values)| values.is_none()) {
        for (index, points) in unbroken.chunk_by(|a, b| slot(a.0) == slot(b.0)).enumerate() {
            let mean = points.iter().filter_map(|(_, values)| Some((*values)?[0])).sum::<f64>()
                / points.len() as f64;
            let height = if greatest > least { (mean - least) / (greatest - least) } else { 0.5 };
            let x = (points[points.len() / 2].0 - chart.from).max(0) as f64 / period as f64 * SIDE;
            // "h0" makes a lone point visible.
            let (pen, dot) = if index == 0 { ("M", "h0") } else { (" L", "") };
            write!(path, "{pen}{x:.0} {:.0}{dot}", SIDE * (1.0 - height)).ok();
        }
    }
    path
}

/// Series of one unit share a scale.
#[derive(Template)]
#[template(path = "equipment/graph.html")]
pub struct Graph {
    t: Words,
    lines: Vec<Line>,
    /// From the top down, if all are of one unit.
    scale: Vec<String>,
    times: [String; 3],
    query: String,
}

impl askama::filters::HtmlSafe for Graph {}

struct Line {
    label: String,
    range: String,
    path: String,
    colour: usize,
    dashes: &'static str,
}

impl Graph {
    pub async fn of(person: &Person, series: Vec<String>, hours: u16) -> Result<Self, Failure> {
        let (t, f) = (Words(person.language()), person.formats());
        let mut query = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(series.iter().map(|series| ("series", series)))
            .finish();
        write!(query, "&range={hours}h").ok();
        let chart = recent(person, series, hours).await?;
        let scale_of = |unit: &str| extent(chart.series.iter().filter(|series| series.unit == unit));
        let lines = chart.series.iter().enumerate().map(|(index, series)| Line {
            label: format!("{} · {}", series.name, measurement_label(t.0, &series.measurement)),
            range: extent([series]).map_or_else(
                || t.no_history(),
                |(least, most)| format!("{} {}", t.between(f.number(least), f.number(most)), series.unit),
            ),
            path: scale_of(&series.unit).map(|scale| path(&chart, series, scale, 240)).unwrap_or_default(),
            colour: index % 6 + 1,
            dashes: DASHES[index % DASHES.len()],
        });
        let is_one_unit = chart.series.windows(2).all(|pair| pair[0].unit == pair[1].unit);
        let scale = extent(&chart.series).filter(|_| is_one_unit);
        let scale = scale.into_iter().flat_map(|(least, most)| [most, least.midpoint(most), least]);
        let time = |second| jiff::Timestamp::from_second(second).map(|at| f.when(at)).unwrap_or_default();
        Ok(Self {
            t,
            lines: lines.collect(),
            scale: scale.map(|value| f.number(value)).collect(),
            times: [chart.from, chart.from.midpoint(chart.to), chart.to].map(time),
            query,
        })
    }
}

#[cfg(test)]
mod tests {
    use headgate_site::{InputId, Name};

    use super::*;

    #[test]
    fn a_gap_breaks_the_line() {
        let at = |second, value: f64| (second, Some([value; 3]));
        let series = ChartSeries {
            device_id: InputId::random(),
            name: Name::literal("Air"),
            measurement: "temperature".into(),
            unit: "°C".into(),
            points: vec![at(0, 10.0), (15, None), at(20, 20.0), (30, None), at(90, 15.0)],
        };
        let chart = Chart { from: 0, to: 100, step: 10, series: Vec::new(), runs: Vec::new() };
        assert_eq!(path(&chart, &series, extent([&series]).unwrap(), 10), "M0 1000h0 L200 0M900 500h0");
    }
}
