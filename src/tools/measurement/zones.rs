//! Water and energy for each output, beside the site's totals.

use headgate_site::{Name, OutputId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::usage::Resource;
use super::{GetEnergyReport, Usage};
use crate::{Caller, Class, Context, Drawer, Failure, ReadTool, Spec, Tool};

#[derive(Deserialize, JsonSchema)]
pub struct GetZoneUsage {
    #[serde(flatten)]
    pub scope: GetEnergyReport,
}

#[derive(Debug, Serialize)]
pub struct UsageByZone {
    pub energy: Usage,
    pub water: Usage,
    /// The outputs that ran, in the site's order.
    pub zones: Vec<ZoneUsage>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ZoneUsage {
    pub device_id: OutputId,
    pub name: Name,
    pub place: Option<String>,
    pub seconds: f64,
    pub litres: Option<f64>,
    /// A meter counted the litres of each of its runs. Otherwise they are, in part or whole, its flow times its time.
    pub is_metered: bool,
    /// By its rated power.
    pub kwh: Option<f64>,
}

impl Tool for GetZoneUsage {
    const SPEC: Spec = Spec::new(
        "get_zone_usage",
        "Use by zone",
        Drawer::Measurement,
        Class::Read,
        "The energy report, with each output's time, litres and kWh.",
    )
    .for_people_only();
    type Output = UsageByZone;
}

impl ReadTool for GetZoneUsage {
    async fn read(self, context: &Context, _: &Caller) -> Result<UsageByZone, Failure> {
        let controller = context.engine.controller();
        let tally = self.scope.tally(context, &controller).await?;
        let site = controller.site();
        let zones = tally.outputs.iter().filter_map(|output| {
            let runs = tally.runs.get(&output.id).filter(|runs| !runs.time().is_zero())?;
            let (seconds, flow) = (runs.time().as_secs_f64(), controller.expected_flow(output.id));
            let counted = site.meter_of(output).and(runs.litres(flow));
            let by_flow = flow.map(|flow| flow * seconds / 60.0);
            let litres = counted.or(by_flow).filter(|_| Resource::Water.is_used_by(site, output));
            Some(ZoneUsage {
                device_id: output.id,
                name: output.name.clone(),
                place: site.path(output.place),
                seconds,
                litres,
                is_metered: litres.and(counted).is_some() && runs.running.is_zero(),
                kwh: Resource::Energy.rating(output).map(|(_, hourly)| hourly * seconds / 3600.0),
            })
        });
        let zones = zones.collect();
        Ok(UsageByZone {
            energy: tally.of(Resource::Energy).await?,
            water: tally.of(Resource::Water).await?,
            zones,
        })
    }
}
