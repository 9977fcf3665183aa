//! `[forecast]`

use super::issuer::secure_url;
use super::settings::{Settings, Value, string, word};
use super::table::Table;
use crate::{ForecastSource, Hidden, Site, WeatherService};

const SERVICES: &[(&str, WeatherService)] =
    &[("open-meteo", WeatherService::OpenMeteo), ("kma", WeatherService::Kma)];

/// `site` has its position.
pub fn read(file: &Table, site: &Site) -> Option<ForecastSource> {
    let table = file.get("forecast")?.table("`forecast`", &["service", "key", "url"])?;
    let service = table.need("service", "\"open-meteo\"")?.one_of(SERVICES)?;
    let Some(position) = site.position else {
        return table.at.refuse("a forecast needs the site's position", "Add `latitude` and `longitude`.");
    };
    let key = match service {
        WeatherService::OpenMeteo => table.get("key"),
        WeatherService::Kma if position.kma_cell().is_none() => {
            return table.at_key("service").refuse("kma forecasts only for Korea", "Choose open-meteo.");
        }
        WeatherService::Kma => table.need("key", "\"your data.go.kr service key\""),
    };
    let key = key.and_then(|field| field.text()).map(|text| Hidden(text.to_owned()));
    Some(ForecastSource { service, key, url: table.get("url").and_then(|field| secure_url(&field)) })
}

pub fn describe(general: Settings, site: &Site) -> Settings {
    let Some(ForecastSource { service, key, url }) = &site.forecast else { return general };
    general
        .text("forecast.service", Some(word(SERVICES, *service)))
        .put("forecast.key", key.as_ref().map(|key| Value::Secret(string(&key.0))), false)
        .text("forecast.url", url.as_ref())
}
