//! Energy and water: from meters, and from run times where there are none.

use std::collections::HashMap;
use std::time::Duration;

use headgate_agronomy::accumulation::{Curve, counted};
use headgate_control::Controller;
use headgate_site::{DAY, Input, Name, Output, OutputId, OutputKind, Quantity, Site};
use headgate_store::history::{Detail, Trace};
use headgate_store::journal::{self, Total};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::scope::{self, Channel, covers, percent, rounded};
use crate::{Caller, Class, Context, Drawer, Excerpt, Failure, ReadTool, Spec, Tool};

const MOST_ROWS: usize = 30;

#[derive(Deserialize, JsonSchema)]
pub struct GetEnergyReport {
    pub period: Option<Period>,
    pub zone_id: Option<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Period {
    Daily,
    Weekly,
    Monthly,
}

#[derive(Debug, Serialize)]
pub struct UsageReport {
    pub scope: Name,
    pub from: String,
    pub to: String,
    pub energy: Usage,
    pub water: Usage,
    pub _reading: [&'static str; 1],
}

#[derive(Debug, Serialize)]
pub struct Usage {
    pub unit: &'static str,
    /// The sum of the meters that have an amount.
    pub metered: Option<f64>,
    pub estimated: Option<f64>,
    /// The largest first.
    pub meters: Excerpt<Metered>,
    pub estimates: Excerpt<Estimate>,
    /// Outputs that ran, and have neither a rating nor a meter of their own.
    pub not_counted: Excerpt<Name>,
}

#[derive(Debug, Serialize)]
pub struct Metered {
    pub name: Name,
    pub source: Source,
    pub amount: Option<f64>,
    pub coverage_percent: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counter_resets: Option<u32>,
}

#[derive(Debug, Serialize)]
pub struct Estimate {
    pub name: Name,
    pub source: Source,
    pub amount: f64,
    pub run_hours: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    MeterCounter,
    MeterRate,
    RatedWattsTimesRunTime,
    StatedFlowTimesRunTime,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Resource {
    Energy,
    Water,
}

impl Tool for GetEnergyReport {
    const SPEC: Spec = Spec::new(
        "get_energy_report",
        "Energy and water use",
        Drawer::Measurement,
        Class::Read,
        "kWh and litres of water over the last 1, 7 or 30 days, metered or estimated from run times.",
    );
    type Output = UsageReport;
}

impl GetEnergyReport {
    pub(super) async fn tally<'a>(
        self,
        context: &'a Context,
        controller: &'a Controller,
    ) -> Result<Tally<'a>, Failure> {
        let now = context.engine.now();
        let (site, length) = (
            controller.site(),
            match self.period.unwrap_or(Period::Daily) {
                Period::Daily => DAY,
                Period::Weekly => 7 * DAY,
                Period::Monthly => 30 * DAY,
            },
        );
        let (place, from) = (scope::place(site, self.zone_id)?, now.wall_at(now.mono - length));
        let outputs: Vec<_> =
            site.outputs.iter().filter(|output| covers(site, place, output.place)).collect();
        let ids: Vec<_> = outputs.iter().map(|output| output.id).collect();
        let ended = context.store.read(move |db| journal::totals(db, &ids, from, now.wall)).await?;
        let runs = ended.into_iter().map(|(output, ended)| {
            let running = controller.output_status(output, now.mono).and_then(|status| status.on_for);
            (output, Runs { ended, running: running.unwrap_or_default().min(length) })
        });
        let runs = runs.collect();
        let inputs = site.inputs.iter().filter(|input| covers(site, place, input.place)).collect();
        let name = place.map_or(&site.name, |place| &place.name);
        Ok(Tally { context, site, name, inputs, outputs, runs, from, to: now.wall })
    }
}

impl ReadTool for GetEnergyReport {
    async fn read(self, context: &Context, _: &Caller) -> Result<UsageReport, Failure> {
        let controller = context.engine.controller();
        let (site, tally) = (controller.site(), self.tally(context, &controller).await?);
        Ok(UsageReport {
            scope: tally.name.clone(),
            from: site.local_time(tally.from),
            to: site.local_time(tally.to),
            energy: tally.of(Resource::Energy).await?,
            water: tally.of(Resource::Water).await?,
            _reading: [
                "Say whether a figure is metered or estimated. Do not add the two unless you know that no meter \
                        includes those outputs. null is unknown, not zero; under 100 % coverage an amount is too low.",
            ],
        })
    }
}

pub(super) struct Tally<'a> {
    context: &'a Context,
    site: &'a Site,
    name: &'a Name,
    inputs: Vec<&'a Input>,
    pub outputs: Vec<&'a Output>,
    pub runs: HashMap<OutputId, Runs>,
    pub from: Timestamp,
    pub to: Timestamp,
}

/// One output's, as far as they are in the period.
pub(super) struct Runs {
    pub ended: Total,
    pub running: Duration,
}

impl Runs {
    pub fn time(&self) -> Duration {
        self.ended.time + self.running
    }

    /// Those that a meter counted, and for a run that goes on, `flow` or else the mean flow of the others.
    pub fn litres(&self, flow: Option<f64>) -> Option<f64> {
        let counted = self.ended.litres?;
        let each_second = flow.map_or(counted / self.ended.time.as_secs_f64(), |flow| flow / 60.0);
        Some(counted + each_second * self.running.as_secs_f64())
    }
}

impl Resource {
    /// How a measurement meters it, and the factor from its count, or its rate times seconds.
    fn metered_by(self, channel: Channel) -> Option<(Source, f64)> {
        let (name, unit) = (channel.measurement.name.as_str(), channel.measurement.unit.as_str());
        match (self, name, unit) {
            (Self::Energy, "energy" | "energy_import", "kWh") => Some((Source::MeterCounter, 1.0)),
            (Self::Energy, "energy" | "energy_import", "Wh") => Some((Source::MeterCounter, 1e-3)),
            (Self::Energy, "power", "W") => Some((Source::MeterRate, 1.0 / 3.6e6)),
            (Self::Energy, "power", "kW") => Some((Source::MeterRate, 1.0 / 3600.0)),
            (Self::Water, "volume" | "daily_volume", _) => {
                Some((Source::MeterCounter, Quantity::Volume.factor(unit)?))
            }
            (Self::Water, "flow", _) => Some((Source::MeterRate, Quantity::Flow.factor(unit)? / 60.0)),
            _ => None,
        }
    }

    /// A supply's water passes its valves, and is counted there.
    pub fn is_used_by(self, site: &Site, output: &Output) -> bool {
        match self {
            Self::Energy => {
                output.watts.is_some()
                    || !(output.motor.is_some()
                        || matches!(output.kind, OutputKind::Valve | OutputKind::Master))
            }
            Self::Water => {
                matches!(output.kind, OutputKind::Valve | OutputKind::Pump) && !site.follows_valves(output.id)
            }
        }
    }

    /// With the amount in an hour.
    pub fn rating(self, output: &Output) -> Option<(Source, f64)> {
        match self {
            Self::Energy => Some((Source::RatedWattsTimesRunTime, output.watts? / 1000.0)),
            Self::Water => Some((Source::StatedFlowTimesRunTime, output.water.flow? * 60.0)),
        }
    }
}

impl Tally<'_> {
    pub async fn of(&self, resource: Resource) -> Result<Usage, Failure> {
        let mut meters = self.meters(resource).await?;
        let (mut estimates, mut not_counted) = (Vec::new(), Vec::new());
        for output in self.outputs.iter().filter(|output| resource.is_used_by(self.site, output)) {
            let meter = self.site.meter_of(output).filter(|_| resource == Resource::Water);
            let meter = meter.and_then(|meter| self.site.input(meter.input));
            if meter.is_some_and(|own| meters.iter().any(|row| row.name == own.name && row.amount.is_some()))
            {
                continue;
            }
            let hours = self.runs.get(&output.id).map_or(0.0, |runs| runs.time().as_secs_f64() / 3600.0);
            match resource.rating(output) {
                Some((source, hourly)) => {
                    let (amount, run_hours) = (rounded(hourly * hours, 3), rounded(hours, 2));
                    estimates.push(Estimate { name: output.name.clone(), source, amount, run_hours });
                }
                None => not_counted.extend((hours > 0.0).then(|| output.name.clone())),
            }
        }
        meters.sort_by(|a, b| b.amount.unwrap_or(f64::MAX).total_cmp(&a.amount.unwrap_or(f64::MAX)));
        estimates.sort_by(|a, b| b.amount.total_cmp(&a.amount));
        let total = |amounts: Vec<f64>| amounts.into_iter().reduce(|a, b| a + b).map(|sum| rounded(sum, 3));
        Ok(Usage {
            unit: if resource == Resource::Energy { "kWh" } else { "L" },
            metered: total(meters.iter().filter_map(|meter| meter.amount).collect()),
            estimated: total(estimates.iter().map(|estimate| estimate.amount).collect()),
            meters: Excerpt::of(meters, MOST_ROWS),
            estimates: Excerpt::of(estimates, MOST_ROWS),
            not_counted: Excerpt::of(not_counted, MOST_ROWS),
        })
    }

    /// Of each sensor, a counter before a rate, and what it imports before its total with exports.
    async fn meters(&self, resource: Resource) -> Result<Vec<Metered>, Failure> {
        let (mut wanted, mut meters) = (Vec::new(), Vec::new());
        for input in &self.inputs {
            let all = Channel::all(self.site, input)
                .filter_map(|channel| Some((channel, resource.metered_by(channel)?)));
            let best = all.min_by_key(|(own, (source, _))| {
                (*source == Source::MeterRate, own.measurement.name != "energy_import")
            });
            let Some((channel, (source, factor))) = best else { continue };
            let detail =
                if source == Source::MeterRate { Detail::Integral(input.every) } else { Detail::Counter };
            wanted.push((channel.reference(), detail));
            meters.push((input.name.clone(), input.every, channel.longest_gap(), source, factor));
        }
        let period = self.from.as_second()..self.to.as_second();
        let reduce = move |index: usize, trace: &mut Trace| {
            let (ref name, every, longest_gap, source, factor) = meters[index];
            let (used, resets) = match source {
                Source::MeterRate => {
                    let samples = trace.levels(every);
                    (Curve { samples, longest_gap }.integral(period.clone(), |rate| rate), 0)
                }
                _ => counted(trace.counts(), period.clone()),
            };
            Metered {
                name: name.clone(),
                source,
                amount: used.times(factor).amount.map(|amount| rounded(amount, 3)),
                coverage_percent: percent(used.coverage),
                counter_resets: (resets > 0).then_some(resets),
            }
        };
        Ok(self.context.history.scan(wanted, self.from, self.to, reduce).await?)
    }
}
