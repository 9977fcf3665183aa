//! The weather: now, from the site's own sensors, and ahead, from a service.

use std::collections::BTreeMap;

use headgate_agronomy::accumulation::{counted, photons_per};
use headgate_outbound::forecast::Conditions;
use headgate_site::{DAY, Input, Name, PlaceKind, Site};
use headgate_store::history::Detail;
use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::scope::{self, Channel, rounded};
use super::summary::summarise;
use super::{ChannelSummary, MeasurementFilter};
use crate::several::given;
use crate::{Caller, Class, Context, Drawer, Failure, ReadTool, Spec, Tool};

const MOST_CHANNELS: usize = 40;
const MOST_HOURS: usize = 168;
/// A rain gauge's running total.
const RAIN: &str = "rain";

#[derive(Deserialize, JsonSchema)]
pub struct GetWeather {
    pub zone_name: Option<String>,
    #[schemars(skip)]
    pub zone_id: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Weather {
    pub location: Name,
    /// Their statistics are of the last 24 hours.
    pub readings: Vec<WeatherReading>,
    pub truncated: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rain_last_24h: Vec<Rainfall>,
}

#[derive(Debug, Serialize)]
pub struct WeatherReading {
    #[serde(flatten)]
    pub summary: ChannelSummary,
    pub indoors: bool,
}

#[derive(Debug, Serialize)]
pub struct Rainfall {
    pub device_name: Name,
    pub amount: Option<f64>,
    pub unit: String,
    pub coverage_percent: f64,
}

impl Tool for GetWeather {
    const SPEC: Spec = Spec::new(
        "get_weather",
        "Weather now",
        Drawer::Measurement,
        Class::Read,
        "Weather now and over 24 hours, from the site's outdoor sensors or those of a place.",
    )
    .hiding(&["zone_id"]);
    type Output = Weather;
}

fn is_indoors(site: &Site, input: &Input) -> bool {
    site.ancestry(input.place).any(|place| place.kind == PlaceKind::Facility)
}

impl ReadTool for GetWeather {
    async fn read(self, context: &Context, _: &Caller) -> Result<Weather, Failure> {
        let (site, now) = (context.engine.site(), context.engine.now());
        let place = scope::place(&site, given(self.zone_id).or(self.zone_name))?;
        let of = |is_wanted: &(dyn Fn(&Input) -> bool + Sync)| -> Vec<Channel> {
            let channels = site
                .inputs
                .iter()
                .filter(|input| is_wanted(input))
                .flat_map(|input| Channel::all(&site, input));
            let is_weather = |own: &Channel| {
                photons_per(&own.measurement.unit).is_some()
                    || MeasurementFilter::WEATHER
                        .pick(site.measurements(own.input))
                        .any(|each| each == own.measurement)
            };
            channels.filter(is_weather).collect()
        };
        let own = place
            .map(|place| of(&|input| site.is_within(input.place, place.id)))
            .filter(|own| !own.is_empty());
        let location = place.filter(|_| own.is_some()).map_or(&site.name, |place| &place.name).clone();
        let mut channels = own.unwrap_or_else(|| of(&|input| !is_indoors(&site, input)));
        if channels.is_empty() {
            return Err(Failure::failed(
                "The site has no weather sensor outdoors. get_weather_forecast may help; for indoors, name the place.",
            ));
        }
        let truncated = channels.len() > MOST_CHANNELS;
        channels.truncate(MOST_CHANNELS);
        let gauges: Vec<_> = channels.extract_if(.., |channel| channel.measurement.name == RAIN).collect();
        let summaries = summarise(context, &site, &channels, DAY).await?.into_iter().zip(&channels);
        let readings = summaries
            .map(|(summary, own)| WeatherReading { summary, indoors: is_indoors(&site, own.input) })
            .collect();

        let (from, wanted) = (
            now.wall_at(now.mono - DAY),
            gauges.iter().map(|own| (own.reference(), Detail::Counter)).collect(),
        );
        let period = from.as_second()..now.wall.as_second();
        let fallen = context
            .history
            .scan(wanted, from, now.wall, move |_, trace| counted(trace.counts(), period.clone()).0);
        let rain = fallen.await?.into_iter().zip(gauges).map(|(fallen, gauge)| Rainfall {
            device_name: gauge.input.name.clone(),
            amount: fallen.amount.map(|amount| rounded(amount, 2)),
            unit: gauge.measurement.unit.clone(),
            coverage_percent: scope::percent(fallen.coverage),
        });
        Ok(Weather { location, readings, truncated, rain_last_24h: rain.collect() })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct GetWeatherForecast {
    /// Default 24.
    pub hours: Option<usize>,
}

#[derive(Debug, Serialize)]
pub struct WeatherForecast {
    pub attribution: &'static str,
    pub fetched_at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    pub units: BTreeMap<&'static str, &'static str>,
    /// These three are `None` unless every hour has its value.
    pub min_temperature: Option<f64>,
    pub max_temperature: Option<f64>,
    pub total_precipitation: Option<f64>,
    pub count: usize,
    pub hours: Vec<ForecastHour>,
}

#[derive(Debug, Serialize)]
pub struct ForecastHour {
    pub time: String,
    #[serde(flatten)]
    pub conditions: Conditions,
}

impl Tool for GetWeatherForecast {
    const SPEC: Spec = Spec::new(
        "get_weather_forecast",
        "Weather forecast",
        Drawer::Measurement,
        Class::Read,
        "Hourly forecast for the site, up to 168 hours. Name its attribution.",
    )
    .reaching_outside()
    .working_offline();
    type Output = WeatherForecast;
}

impl ReadTool for GetWeatherForecast {
    async fn read(self, context: &Context, _: &Caller) -> Result<WeatherForecast, Failure> {
        let (site, now) = (context.engine.site(), context.engine.now().wall);
        let Some((source, position)) = site.forecast.as_ref().zip(site.position) else {
            return Err(Failure::failed(
                "No weather service is set up. The owner can add [forecast] to the site file, with service = \
                 \"open-meteo\" or \"kma\". get_weather reads the site's own sensors.",
            )
            .with("configured", false));
        };
        let outlook = context.forecaster.outlook(source, position, now).await;
        let (outlook, fault) = outlook
            .map_err(|fault| Failure::failed(format!("The weather service gave no forecast: {fault}.")))?;
        let wanted = self.hours.filter(|hours| *hours > 0).unwrap_or(24);
        let coming =
            outlook.hours.iter().filter(|(at, _)| now.duration_since(*at) < SignedDuration::from_hours(1));
        let hours: Vec<_> = coming
            .take(wanted.min(MOST_HOURS))
            .map(|(at, conditions)| ForecastHour {
                time: site.local_time(*at),
                conditions: conditions.clone(),
            })
            .collect();
        if hours.is_empty() {
            return Err(Failure::failed(
                "The forecast has no hour that is still to come. Check the site's clock.",
            ));
        }
        let all = |value: fn(&Conditions) -> Option<f64>| {
            hours.iter().map(|hour| value(&hour.conditions)).collect::<Option<Vec<_>>>()
        };
        let (temperatures, rain) =
            (all(|own| own.temperature).unwrap_or_default(), all(|own| own.precipitation));
        let warnings = [
            fault.map(|fault| format!("This is an older forecast. The service gave no new one: {fault}.")),
            (hours.len() < wanted).then(|| format!("It reaches only {} hours ahead.", hours.len())),
        ];
        let units = [
            ("temperature", "°C"),
            ("humidity", "%"),
            ("precipitation", "mm"),
            ("precipitation_probability", "%"),
            ("wind_speed", "m/s"),
            ("wind_direction", "°"),
        ];
        Ok(WeatherForecast {
            attribution: outlook.attribution,
            fetched_at: site.local_time(outlook.fetched),
            warning: warnings.into_iter().flatten().reduce(|first, second| format!("{first} {second}")),
            units: units.into(),
            min_temperature: temperatures.iter().copied().reduce(f64::min),
            max_temperature: temperatures.iter().copied().reduce(f64::max),
            total_precipitation: rain.map(|amounts| rounded(amounts.iter().sum(), 1)),
            count: hours.len(),
            hours,
        })
    }
}
