//! What is wrong now, and what looks wrong in the sensors' recent past.

use std::time::Duration;

use headgate_control::Controller;
use headgate_hal::Fault;
use headgate_site::{DAY, Input, InputId, Name, Place, Site, duration};
use headgate_store::history::{Detail, Trace};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::SensorState;
use super::detection::{AnomalyKind, Norms};
use super::scope::{self, Channel, covers};
use crate::system::AlarmState;
use crate::{Caller, Class, Context, Drawer, Excerpt, Failure, ReadTool, Spec, Tool};

const MOST_ROWS: usize = 60;
/// Of history, in one call. It keeps the call quick.
const MOST_SAMPLES: u64 = 600_000;
const MOST_SENSORS: usize = 200;

#[derive(Deserialize, JsonSchema)]
pub struct GetAnomalies {
    /// A place.
    pub scope_id: Option<String>,
    /// Default 24h.
    pub time_range: Option<String>,
    pub offset: Option<usize>,
    /// The place says it all.
    #[schemars(skip)]
    pub scope_type: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct AnomalyReport {
    pub scope: Name,
    pub time_range: String,
    pub alarms: Excerpt<AlarmState>,
    pub anomalies: Excerpt<Anomaly>,
    /// The present state of all is checked.
    pub sensors_total: usize,
    pub histories_checked: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_offset: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<&'static str>,
}

#[derive(Debug, Serialize)]
pub struct Anomaly {
    pub kind: AnomalyKind,
    pub device_id: InputId,
    pub device_name: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub measurement: Option<String>,
    /// `None` for the present.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
    /// The end of a sentence that begins with the sensor's name.
    pub detail: String,
}

impl Tool for GetAnomalies {
    const SPEC: Spec = Spec::new(
        "get_anomalies",
        "Anomalies",
        Drawer::Measurement,
        Class::Read,
        "Active alarms, and sensors that are silent, out of range, stuck, jumping or have gaps.",
    )
    .hiding(&["scope_type"]);
    type Output = AnomalyReport;
}

impl ReadTool for GetAnomalies {
    async fn read(self, context: &Context, _: &Caller) -> Result<AnomalyReport, Failure> {
        let controller = context.engine.controller();
        let (site, range) = (controller.site(), scope::time_range(self.time_range, DAY)?);
        if range > 7 * DAY {
            return Err(Failure::invalid("time_range is 7d at most."));
        }
        let place = scope::place(site, self.scope_id)?;
        let sensors: Vec<_> = site.inputs.iter().filter(|input| covers(site, place, input.place)).collect();
        let offset = self.offset.unwrap_or(0).min(sensors.len());
        let checked = affordable(site, &sensors[offset..], range);
        let mut anomalies: Vec<_> = sensors
            .iter()
            .filter(|_| offset == 0)
            .filter_map(|input| present(context, site, input))
            .collect();
        anomalies.extend(past(context, site, checked, range).await?);
        anomalies.sort_by_key(|anomaly| anomaly.kind);
        let next_offset = Some(offset + checked.len()).filter(|next| *next < sensors.len());
        Ok(AnomalyReport {
            scope: place.map_or(&site.name, |place| &place.name).clone(),
            time_range: duration::format(range),
            alarms: Excerpt::of(alarms(&controller, place), MOST_ROWS),
            anomalies: Excerpt::of(anomalies, MOST_ROWS),
            sensors_total: sensors.len(),
            histories_checked: checked.len(),
            next_offset,
            warning: next_offset.map(
                |_| "The history of further sensors is not checked. Call again with next_offset as offset.",
            ),
        })
    }
}

/// The first sensors, and at least one.
fn affordable<'a, 'b>(site: &Site, sensors: &'a [&'b Input], range: Duration) -> &'a [&'b Input] {
    let mut samples = 0;
    let fitting = sensors.iter().take(MOST_SENSORS).take_while(|input| {
        let has_room = samples < MOST_SAMPLES;
        samples += range.as_secs() / input.every.as_secs().max(1) * site.measurements(input).len() as u64;
        has_room
    });
    &sensors[..fitting.count()]
}

/// All but those of devices elsewhere.
fn alarms(controller: &Controller, place: Option<&Place>) -> Vec<AlarmState> {
    let site = controller.site();
    let kept = AlarmState::all(controller).zip(controller.alarms()).filter(|(_, alarm)| {
        let output = alarm.kind.output().and_then(|id| site.output(id));
        let rule = site.alarms.iter().find(|rule| Some(rule.id) == alarm.kind.rule());
        let input = rule.and_then(|rule| site.input(rule.reading.input));
        let device_place = output.map(|output| output.place).or(input.map(|input| input.place));
        device_place.is_none_or(|own| covers(site, place, own))
    });
    kept.map(|(state, _)| state).collect()
}

fn present(context: &Context, site: &Site, input: &Input) -> Option<Anomaly> {
    let readings = context.engine.readings(site, input);
    readings.iter().find(|reading| reading.value.is_none())?;
    let is_impossible = readings.iter().any(|reading| matches!(reading.fault, Some(Fault::OutOfRange(_))));
    Some(Anomaly {
        kind: if is_impossible { AnomalyKind::OutOfRange } else { AnomalyKind::NoReading },
        device_id: input.id,
        device_name: input.name.clone(),
        measurement: None,
        at: None,
        detail: SensorState::new(site, input, &readings).trouble()?,
    })
}

async fn past(
    context: &Context,
    site: &Site,
    sensors: &[&Input],
    range: Duration,
) -> Result<Vec<Anomaly>, Failure> {
    let channels: Vec<_> = sensors.iter().flat_map(|input| Channel::all(site, input)).collect();
    let norms: Vec<_> = channels.iter().map(|channel| Norms::of(site, *channel)).collect();
    let (wanted, now) = (
        channels.iter().map(|channel| (channel.reference(), Detail::Samples)).collect(),
        context.engine.now(),
    );
    let judge = move |index: usize, trace: &mut Trace| norms[index].judge(&trace.samples);
    let findings = context.history.scan(wanted, now.wall_at(now.mono - range), now.wall, judge).await?;
    let mut anomalies = Vec::<Anomaly>::new();
    for (Channel { input, measurement }, findings) in channels.into_iter().zip(findings) {
        for finding in findings {
            let anomaly = Anomaly {
                kind: finding.kind,
                device_id: input.id,
                device_name: input.name.clone(),
                measurement: Some(measurement.name.clone()),
                at: Timestamp::from_second(finding.second).ok().map(|at| site.local_time(at)),
                detail: finding.detail,
            };
            // A sensor that is silent is so in all its measurements.
            let mut own = anomalies.iter_mut().rev().take_while(|other| other.device_id == input.id);
            match own
                .find(|other| [other.kind, anomaly.kind] == [AnomalyKind::Gap; 2] && other.at == anomaly.at)
            {
                Some(same) => same.measurement = None,
                None => anomalies.push(anomaly),
            }
        }
    }
    Ok(anomalies)
}
