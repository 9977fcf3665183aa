//! Light and warmth, day by day.

use std::ops::RangeInclusive;

use headgate_agronomy::accumulation::{Accumulated, Curve, GrowthRange, photons_per};
use headgate_site::{Input, Name, NameKey, PlaceId, Rule, Site};
use headgate_store::history::{Detail, Trace};
use jiff::ToSpan;
use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::MeasurementFilter;
use super::scope::{Channel, percent, rounded};
use crate::context::today;
use crate::several::given;
use crate::thing::Thing;
use crate::{Caller, Class, Context, Drawer, Failure, ReadTool, Spec, Tool};

const MOST_DAYS: u16 = 92;
/// The days whose samples are in memory together.
const DAYS_AT_ONCE: usize = 7;
const USUAL_BASE: f64 = 10.0;
/// A day with readings for less of it is incomplete.
const ENOUGH_COVERAGE: f64 = 0.95;

#[derive(Deserialize, JsonSchema)]
pub struct GetCumulativeStatus {
    /// A place or sensor.
    pub zone_id: Option<String>,
    #[schemars(skip)]
    pub function_id: Option<String>,
    /// Default 7.
    pub days: Option<u16>,
    /// Default 10 °C.
    pub base_temperature: Option<f64>,
    pub upper_temperature: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct CumulativeStatus {
    pub name: Name,
    pub base_temperature: f64,
    pub upper_temperature: Option<f64>,
    /// `None` where there is no such sensor.
    pub dli: Option<DailySums>,
    pub gdd: Option<DailySums>,
    pub _reading: [&'static str; 1],
}

#[derive(Debug, Serialize)]
pub struct DailySums {
    pub sensor: Name,
    pub unit: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Of all that was measured, so too low if a day is incomplete.
    pub total: Option<f64>,
    pub mean_of_complete_days: Option<f64>,
    pub incomplete_days: usize,
    pub days: Vec<DailySum>,
}

#[derive(Debug, Serialize)]
pub struct DailySum {
    pub date: Date,
    pub value: Option<f64>,
    /// Of the whole day, today too.
    pub coverage_percent: f64,
    pub complete: bool,
}

/// What is added up.
#[derive(Clone, Copy)]
pub(crate) enum Sum {
    Light,
    Warmth(GrowthRange),
}

impl Tool for GetCumulativeStatus {
    const SPEC: Spec = Spec::new(
        "get_cumulative_status",
        "Light and warmth sums",
        Drawer::Measurement,
        Class::Read,
        "Daily light integral (DLI) and growing degree days (GDD), for up to 92 days.",
    )
    .hiding(&["function_id"])
    .working_offline();
    type Output = CumulativeStatus;
}

impl ReadTool for GetCumulativeStatus {
    async fn read(self, context: &Context, _: &Caller) -> Result<CumulativeStatus, Failure> {
        let site = context.engine.site();
        let typed = given(self.zone_id).or(given(self.function_id));
        let typed = typed.ok_or_else(|| Failure::invalid("Give zone_id: a place or a sensor."))?;
        let target = target(&site, &typed)?;
        let days = self.days.filter(|days| *days > 0).unwrap_or(7);
        let range = GrowthRange {
            base: self.base_temperature.unwrap_or(USUAL_BASE),
            upper: self.upper_temperature.filter(|upper| *upper != 0.0),
        };
        if days > MOST_DAYS
            || !(-10.0..=40.0).contains(&range.base)
            || range.upper.is_some_and(|upper| upper <= range.base)
        {
            return Err(Failure::invalid(format!(
                "days is {MOST_DAYS} at most, base_temperature from -10 to 40, and upper_temperature above that."
            )));
        }
        let today = today(context);
        let dates = today.saturating_sub(i64::from(days - 1).days())..=today;
        let mut sums = [None, None];
        for (slot, sum) in sums.iter_mut().zip([Sum::Light, Sum::Warmth(range)]) {
            let channel = match target {
                Thing::Input(input) => sum.channel_of(&site, input),
                Thing::Place(place) => sum.channel_for(&site, place.id),
                _ => None,
            };
            if let Some(channel) = channel {
                *slot = Some(sum.daily(context, channel, dates.clone()).await?);
            }
        }
        let ([dli, gdd], name) = (sums, target.own_name().clone());
        if dli.is_none() && gdd.is_none() {
            return Err(Failure::failed(format!(
                "{name} has no sensor for light or for air temperature in °C."
            )));
        }
        let _reading =
            ["A day that is not complete, today included, counts only the time with readings. Say so."];
        Ok(CumulativeStatus {
            name,
            base_temperature: range.base,
            upper_temperature: range.upper,
            dli,
            gdd,
            _reading,
        })
    }
}

/// A climate coordinator stands for its place, or else for its thermometer.
fn target<'a>(site: &'a Site, typed: &str) -> Result<Thing<'a>, Failure> {
    Thing::find(site, "place or sensor", typed, Thing::places(site).chain(Thing::inputs(site))).or_else(
        |missing| {
            let (id, name) = (typed.parse().ok(), NameKey::new(typed));
            let function = site.functions.iter().find(|own| Some(own.id) == id || *own.name.key() == name);
            let Some(Rule::Coordinator(coordinator)) = function.map(|own| &own.rule) else {
                return Err(missing);
            };
            let place = coordinator.place.and_then(|id| site.place(id)).map(Thing::Place);
            place.or(site.input(coordinator.temperature.input).map(Thing::Input)).ok_or(missing)
        },
    )
}

impl Sum {
    fn channel_of<'a>(self, site: &'a Site, input: &'a Input) -> Option<Channel<'a>> {
        let all = site.measurements(input);
        let measurement = match self {
            // One that counts photons is better than one that must be converted.
            Self::Light => all
                .iter()
                .filter(|own| photons_per(&own.unit).is_some())
                .min_by_key(|own| photons_per(&own.unit) != Some(1.0)),
            Self::Warmth(_) => MeasurementFilter::AIR_TEMPERATURE.pick(all).find(|own| own.unit == "°C"),
        };
        measurement.map(|measurement| Channel { input, measurement })
    }

    /// The place's own sensor, else one inside it, else that of the nearest place around it.
    pub fn channel_for(self, site: &Site, place: PlaceId) -> Option<Channel<'_>> {
        let at = |place: PlaceId| site.inputs.iter().filter(move |input| input.place == Some(place));
        let inside = site.inputs.iter().filter(|input| site.is_within(input.place, place));
        let around = site.ancestry(Some(place)).flat_map(|outer| at(outer.id));
        at(place).chain(inside).chain(around).find_map(|input| self.channel_of(site, input))
    }

    /// By the site's days, which are 23 or 25 hours long when the clocks change.
    pub async fn daily(
        self,
        context: &Context,
        channel: Channel<'_>,
        dates: RangeInclusive<Date>,
    ) -> Result<DailySums, Failure> {
        let site = context.engine.site();
        let dates: Vec<_> = dates.start().series(1.day()).take_while(|date| date <= dates.end()).collect();
        if dates.is_empty() {
            return Err(Failure::invalid("There is no day in that range."));
        }
        let after = dates.last().map(|last| last.saturating_add(1.day()));
        let midnights =
            dates.iter().copied().chain(after).map(|date| site.timezone.to_timestamp(date.into()));
        let midnights = midnights.collect::<Result<Vec<_>, _>>().map_err(Failure::failed)?;
        let (longest_gap, every) = (channel.longest_gap(), channel.input.every);
        let photons = photons_per(&channel.measurement.unit).unwrap_or(1.0);
        let midnights: Vec<_> = midnights.into_iter().map(|midnight| midnight.as_second()).collect();
        let firsts = (0..dates.len()).step_by(DAYS_AT_ONCE);
        let weeks: Vec<_> =
            firsts.map(|first| midnights[first..=dates.len().min(first + DAYS_AT_ONCE)].to_vec()).collect();
        // An hour of which only a rollup is left may reach into the first day.
        let (gap, hour) = (longest_gap.as_secs() as i64, 3600);
        let periods = weeks.iter().map(|week| week[0] - gap - hour..=week[week.len() - 1] + gap).collect();
        let reduce = move |index: usize, trace: &mut Trace| {
            let curve = Curve { samples: trace.levels(every), longest_gap };
            Vec::from_iter(weeks[index].windows(2).map(|day| match self {
                Self::Light => curve.light_integral(day[0]..day[1], photons),
                Self::Warmth(range) => curve.degree_days(day[0]..day[1], range),
            }))
        };
        let wanted = vec![(channel.reference(), Detail::Samples)];
        let sums = context.history.scan_periods(wanted, periods, reduce).await?.concat();

        let is_complete = |sum: &Accumulated| sum.coverage >= ENOUGH_COVERAGE;
        let complete: Vec<_> =
            sums.iter().filter(|sum| is_complete(sum)).filter_map(|sum| sum.amount).collect();
        let days = dates.into_iter().zip(&sums).map(|(date, sum)| DailySum {
            date,
            value: sum.amount.map(|amount| rounded(amount, 2)),
            coverage_percent: percent(sum.coverage),
            complete: is_complete(sum),
        });
        Ok(DailySums {
            sensor: channel.input.name.clone(),
            unit: if matches!(self, Self::Light) { "mol/m²" } else { "°C·d" },
            note: (photons != 1.0).then(|| {
                format!("Converted from {} as for daylight; wrong under lamps.", channel.measurement.unit)
            }),
            total: sums
                .iter()
                .filter_map(|sum| sum.amount)
                .reduce(|a, b| a + b)
                .map(|total| rounded(total, 2)),
            mean_of_complete_days: (!complete.is_empty())
                .then(|| rounded(complete.iter().sum::<f64>() / complete.len() as f64, 2)),
            incomplete_days: sums.len() - complete.len(),
            days: days.collect(),
        })
    }
}
