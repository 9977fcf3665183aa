//! Weather forecasts, fetched when somebody asks and then kept for a while.

mod kma;
mod open_meteo;

use std::sync::Arc;
use std::time::Duration;

use headgate_site::{ForecastSource, Position, WeatherService};
use jiff::Timestamp;
use serde::Serialize;
use tokio::sync::Mutex;
use tokio::time::Instant;
use url::Url;

use super::{Destination, OutboundError, Request, Response};

const FRESH_FOR: Duration = Duration::from_mins(30);
/// While the service fails, an older forecast serves for this long.
const USABLE_FOR: Duration = Duration::from_hours(12);
const PAUSE_AFTER_FAULT: Duration = Duration::from_mins(1);

/// What the service leaves out is `None`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Conditions {
    pub temperature: Option<f64>,
    pub humidity: Option<f64>,
    pub precipitation: Option<f64>,
    /// In place of an amount, such as `under 1 mm`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub precipitation_range: Option<String>,
    pub precipitation_probability: Option<f64>,
    pub wind_speed: Option<f64>,
    pub wind_direction: Option<f64>,
    pub sky: Option<&'static str>,
}

#[derive(Debug)]
pub struct Outlook {
    /// In the order of time.
    pub hours: Vec<(Timestamp, Conditions)>,
    pub fetched: Timestamp,
    pub attribution: &'static str,
}

/// In Headgate's words alone: a service's own may repeat the key.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ForecastError {
    #[error(transparent)]
    Outbound(#[from] OutboundError),
    #[error("it does not accept the key")]
    Key,
    #[error("its limit of calls is used up")]
    Limit,
    #[error("it answers with the error {0}")]
    Code(u16),
    #[error("its answer is not a forecast")]
    Unreadable,
}

/// Clones share one cache.
#[derive(Clone, Default)]
pub struct Forecaster(Arc<Mutex<Option<Kept>>>);

struct Kept {
    asked: (ForecastSource, Position),
    outlook: Option<(Instant, Arc<Outlook>)>,
    fault: Option<(Instant, ForecastError)>,
}

impl Forecaster {
    /// With the reason why it could not be renewed, if it is an old one. Callers wait for one request together.
    pub async fn outlook(
        &self,
        source: &ForecastSource,
        position: Position,
        now: Timestamp,
    ) -> Result<(Arc<Outlook>, Option<ForecastError>), ForecastError> {
        let (mut slot, asked) = (self.0.lock().await, (source.clone(), position));
        slot.take_if(|kept| kept.asked != asked);
        let kept = slot.get_or_insert(Kept { asked, outlook: None, fault: None });
        let is_fresh = kept.outlook.as_ref().is_some_and(|(at, _)| at.elapsed() < FRESH_FOR);
        if !is_fresh && kept.fault.as_ref().is_none_or(|(at, _)| at.elapsed() >= PAUSE_AFTER_FAULT) {
            match fetch(source, position, now).await {
                Ok(outlook) => (kept.outlook, kept.fault) = (Some((Instant::now(), Arc::new(outlook))), None),
                Err(fault) => kept.fault = Some((Instant::now(), fault)),
            }
        }
        let fault = kept.fault.as_ref().map(|(_, fault)| fault.clone());
        match kept.outlook.as_ref().filter(|(at, _)| at.elapsed() < USABLE_FOR) {
            Some((_, outlook)) => Ok((outlook.clone(), fault)),
            None => Err(fault.unwrap_or(ForecastError::Unreadable)),
        }
    }
}

async fn fetch(
    source: &ForecastSource,
    position: Position,
    now: Timestamp,
) -> Result<Outlook, ForecastError> {
    let (hours, attribution) = match source.service {
        WeatherService::OpenMeteo => (open_meteo::fetch(source, position).await?, open_meteo::ATTRIBUTION),
        WeatherService::Kma => (kma::fetch(source, position, now).await?, kma::ATTRIBUTION),
    };
    if hours.is_empty() {
        Err(ForecastError::Unreadable)
    } else {
        Ok(Outlook { hours, fetched: now, attribution })
    }
}

/// The key is in the query, so no redirect is followed.
async fn get(
    source: &ForecastSource,
    usual: &str,
    query: &[(&str, String)],
) -> Result<Response, ForecastError> {
    let address = source.url.as_ref().map_or(usual, Url::as_str);
    let url = Url::parse_with_params(address, query).map_err(|_| OutboundError::NotWeb)?;
    let response = Request::get(url, Destination::Registered).without_redirects().send().await?;
    match response.status.as_u16() {
        200 => Ok(response),
        401 | 403 => Err(ForecastError::Key),
        429 => Err(ForecastError::Limit),
        status => Err(ForecastError::Code(status)),
    }
}
