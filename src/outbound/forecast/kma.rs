//! The Korea Meteorological Administration's short-term forecast, through data.go.kr.

use std::collections::{BTreeMap, HashMap};

use headgate_site::{ForecastSource, Position};
use jiff::civil::DateTime;
use jiff::tz::{self, Offset};
use jiff::{SignedDuration, Timestamp, ToSpan};
use serde::Deserialize;

use super::{Conditions, ForecastError, get};

pub const ATTRIBUTION: &str =
    "Source: Korea Meteorological Administration (기상청), short-term forecast, through data.go.kr";

const ADDRESS: &str = "https://apis.data.go.kr/1360000/VilageFcstInfoService_2.0/getVilageFcst";
const KOREA: Offset = tz::offset(9);
/// An issue is promised ten minutes after its hour.
const READY_AFTER_MINUTES: i64 = 15;

#[derive(Deserialize)]
struct Answer {
    response: Envelope,
}

#[derive(Deserialize)]
struct Envelope {
    header: Header,
    body: Option<Body>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Header {
    result_code: String,
}

#[derive(Deserialize)]
struct Body {
    items: Items,
}

#[derive(Deserialize)]
struct Items {
    item: Vec<Item>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Item {
    category: String,
    fcst_date: String,
    fcst_time: String,
    fcst_value: String,
}

pub async fn fetch(
    source: &ForecastSource,
    position: Position,
    now: Timestamp,
) -> Result<Vec<(Timestamp, Conditions)>, ForecastError> {
    let ((x, y), issue) = (position.kma_cell().ok_or(ForecastError::Unreadable)?, latest_issue(now));
    let query = [
        ("serviceKey", decoded(&source.key.as_ref().ok_or(ForecastError::Key)?.0)),
        ("pageNo", "1".to_owned()),
        ("numOfRows", "1000".to_owned()),
        ("dataType", "JSON".to_owned()),
        ("base_date", issue.strftime("%Y%m%d").to_string()),
        ("base_time", issue.strftime("%H00").to_string()),
        ("nx", x.to_string()),
        ("ny", y.to_string()),
    ];
    let mut hours: BTreeMap<DateTime, HashMap<String, String>> = BTreeMap::new();
    for item in items(&get(source, ADDRESS, &query).await?.body)? {
        let at = DateTime::strptime("%Y%m%d%H%M", item.fcst_date + &item.fcst_time);
        hours
            .entry(at.map_err(|_| ForecastError::Unreadable)?)
            .or_default()
            .insert(item.category, item.fcst_value);
    }
    // Later days can have classes in place of amounts, which would read as millimetres.
    let hourly = hours.iter().filter(|(at, _)| at.date() <= issue.date().saturating_add(2.days()));
    Ok(hourly.filter_map(|(at, values)| Some((KOREA.to_timestamp(*at).ok()?, conditions(values)))).collect())
}

/// Issues come at 02:00 and then every three hours.
fn latest_issue(now: Timestamp) -> DateTime {
    let ready = KOREA.to_datetime(now).saturating_sub(SignedDuration::from_mins(READY_AFTER_MINUTES));
    ready.saturating_sub(SignedDuration::from_hours(((ready.hour() + 1) % 3).into()))
}

/// The portal shows each key twice, plain and percent-encoded. Either will do.
fn decoded(key: &str) -> String {
    let escaped = key.replace('+', "%2B").replace('=', "%3D");
    url::form_urlencoded::parse(escaped.as_bytes()).map(|(plain, _)| plain).collect()
}

fn items(body: &[u8]) -> Result<Vec<Item>, ForecastError> {
    let code = match serde_json::from_slice(body) {
        Ok(Answer { response: Envelope { header, body: Some(body) } }) if header.result_code == "00" => {
            return Ok(body.items.item);
        }
        Ok(Answer { response }) => response.header.result_code.parse::<u16>().ok(),
        // The portal's gateway refuses in XML, whatever was asked for.
        Err(_) => String::from_utf8_lossy(body)
            .split_once("<returnReasonCode>")
            .and_then(|(_, rest)| rest.split('<').next()?.parse().ok()),
    };
    Err(match code {
        Some(20 | 30..=32) => ForecastError::Key,
        Some(22) => ForecastError::Limit,
        Some(0) | None => ForecastError::Unreadable,
        Some(code) => ForecastError::Code(code),
    })
}

/// Values from 900 on, either way, stand for missing ones.
fn number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|value: &f64| value.abs() < 900.0)
}

fn conditions(values: &HashMap<String, String>) -> Conditions {
    let text = |category: &str| values.get(category).map_or("", String::as_str);
    let rain = text("PCP").replace("mm", "");
    let bound = |word| number(rain.strip_suffix(word)?);
    let between = rain.split_once('~').and_then(|(low, high)| number(low).zip(number(high)));
    Conditions {
        temperature: number(text("TMP")),
        humidity: number(text("REH")),
        precipitation: if rain == "강수없음" { Some(0.0) } else { number(&rain) },
        precipitation_range: (bound("미만").map(|most| format!("under {most} mm")))
            .or(bound("이상").map(|least| format!("{least} mm or more")))
            .or(between.map(|(low, high)| format!("{low} to {high} mm"))),
        precipitation_probability: number(text("POP")),
        wind_speed: number(text("WSD")),
        wind_direction: number(text("VEC")),
        sky: match (text("PTY"), text("SKY")) {
            ("1", _) => Some("rain"),
            ("2", _) => Some("sleet"),
            ("3", _) => Some("snow"),
            ("4", _) => Some("showers"),
            (_, "1") => Some("clear"),
            (_, "3") => Some("mostly cloudy"),
            (_, "4") => Some("overcast"),
            _ => None,
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_issue_that_is_ready_is_asked_for() {
        for (now, issue) in
            [("02:14", "0228 23"), ("02:15", "0301 02"), ("13:59", "0301 11"), ("23:30", "0301 23")]
        {
            let now = format!("2027-03-01T{now}+09:00").parse().unwrap();
            assert_eq!(latest_issue(now).strftime("%m%d %H").to_string(), issue);
        }
    }

    #[test]
    fn a_class_of_rain_is_not_an_amount() {
        for (text, amount, range) in [
            ("강수없음", Some(0.0), None),
            ("6.2mm", Some(6.2), None),
            ("1mm 미만", None, Some("under 1 mm")),
            ("30.0~50.0mm", None, Some("30 to 50 mm")),
            ("50.0mm 이상", None, Some("50 mm or more")),
            ("-999", None, None),
        ] {
            let read = conditions(&HashMap::from([("PCP".to_owned(), text.to_owned())]));
            assert_eq!((read.precipitation, read.precipitation_range.as_deref()), (amount, range), "{text}");
        }
    }
}
