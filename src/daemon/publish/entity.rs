//! What is published: one retained JSON topic for each output, measurement and alarm.

use headgate_control::{Alarm, Commanded, Controller, Mono, Quality, StopScope};
use headgate_hal::Reported;
use headgate_site::{
    AlarmId, MeasurementRef, Name, OutputId, OutputKind, Percent, Publishing, Severity, Site,
};
use headgate_store::outbox::AlarmFacts;
use serde::Serialize;

const MOST_ALARMS_LISTED: usize = 50;

pub struct Entity {
    pub topic: String,
    pub name: Name,
    pub place: Option<String>,
    pub source: Source,
}

pub enum Source {
    Output(OutputId, OutputKind),
    Reading { of: MeasurementRef, unit: String, decimals: u8 },
    Rule(AlarmId),
    Alarms,
    Stop,
}

/// The part of a payload that changes. Only a change is published.
#[derive(Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum State {
    Output {
        state: Reported,
        commanded: Option<Commanded>,
        level: Option<Percent>,
        position: Option<Percent>,
    },
    Reading {
        value: Option<f64>,
        quality: Quality,
    },
    Rule {
        raised: bool,
    },
    Alarms {
        count: usize,
        alarms: Vec<Standing>,
    },
    Stop {
        stopped: bool,
        scope: Option<StopScope>,
        by: Option<Name>,
        since: Option<String>,
    },
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Standing {
    #[serde(flatten)]
    facts: AlarmFacts,
    severity: Severity,
    message: String,
    acknowledged: bool,
}

#[derive(Serialize)]
struct Payload<'a> {
    name: &'a Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    place: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unit: Option<&'a str>,
    #[serde(flatten)]
    state: &'a State,
}

impl Entity {
    /// Topics go by id, so that a rename breaks no subscriber.
    pub fn all(site: &Site, publishing: &Publishing) -> Vec<Self> {
        let entity = |path: String, name: &Name, place, source| Self {
            topic: format!("{}/{path}", publishing.topic),
            name: name.clone(),
            place: site.path(place),
            source,
        };
        let mut all = vec![
            entity("stop".into(), &site.name, None, Source::Stop),
            entity("alarms".into(), &site.name, None, Source::Alarms),
        ];
        for rule in &site.alarms {
            all.push(entity(format!("alarm/{}", rule.id), &rule.name, None, Source::Rule(rule.id)));
        }
        for output in &site.outputs {
            let source = Source::Output(output.id, output.kind);
            all.push(entity(format!("output/{}", output.id), &output.name, output.place, source));
        }
        for input in &site.inputs {
            for own in site.measurements(input) {
                let of = MeasurementRef { input: input.id, measurement: own.name.clone() };
                let source = Source::Reading { of, unit: own.unit.clone(), decimals: own.decimals };
                all.push(entity(
                    format!("input/{}/{}", input.id, own.name),
                    &input.name,
                    input.place,
                    source,
                ));
            }
        }
        all
    }

    /// `None` once the site no longer has it.
    pub fn state(&self, controller: &Controller, now: Mono) -> Option<State> {
        let site = controller.site();
        Some(match &self.source {
            Source::Output(id, _) => {
                let status = controller.output_status(*id, now)?;
                let position = status.motor.and_then(|motor| motor.estimated_position);
                State::Output {
                    state: status.reported,
                    commanded: status.commanded,
                    level: status.level,
                    position,
                }
            }
            Source::Reading { of, .. } => {
                let reading = controller.reading(of, now)?;
                State::Reading { value: reading.value, quality: reading.quality }
            }
            Source::Rule(id) => State::Rule { raised: controller.is_alarming(*id) },
            Source::Alarms => {
                let standing = |alarm: &Alarm| Standing {
                    facts: AlarmFacts::of(site, alarm),
                    severity: alarm.severity,
                    message: alarm.message.clone(),
                    acknowledged: alarm.acknowledged_by.is_some(),
                };
                let newest = controller.alarms().iter().rev().take(MOST_ALARMS_LISTED);
                State::Alarms { count: controller.alarms().len(), alarms: newest.map(standing).collect() }
            }
            Source::Stop => {
                let stop = controller.stop();
                State::Stop {
                    stopped: stop.is_some(),
                    scope: stop.map(|stop| stop.scope),
                    by: stop.map(|stop| stop.by.clone()),
                    since: stop.map(|stop| site.local_time(stop.since)),
                }
            }
        })
    }

    pub fn payload(&self, state: &State) -> String {
        let unit = if let Source::Reading { unit, .. } = &self.source { Some(unit.as_str()) } else { None };
        let payload = Payload { name: &self.name, place: self.place.as_deref(), unit, state };
        serde_json::to_string(&payload).unwrap_or_default()
    }
}
