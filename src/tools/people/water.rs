//! An output's flow, meter, limits and interlocks. No assistant is offered this, since it can weaken them.

use headgate_access::Permission;
use headgate_site::Site;
use headgate_site::file::{self, WATER_KEYS, WaterOptions};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ApplySite, ReplaceSite, SiteApplied, spec};
use crate::function::with_params;
use crate::{Class, Context, Failure, Object, Spec, Tool, WriteTool, resolve};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SetWaterOptions {
    pub device_id: String,
    /// Keys of the site file; null takes one away.
    pub params: Object,
}

impl Tool for SetWaterOptions {
    const SPEC: Spec = spec(
        "set_water_options",
        "Set an output's water options",
        Class::Approval,
        "Sets flow, meter, most_open, most_flow, dry_run or excludes.",
    )
    .needing(Permission::EditSettings)
    .working_offline();
    type Output = SiteApplied;
}

impl WriteTool for SetWaterOptions {
    type Change = ReplaceSite;

    fn propose(self, context: &Context) -> Result<ReplaceSite, Failure> {
        let site = context.engine.site();
        let output = resolve::output(&site, &self.device_id)?;
        if self.params.is_empty() || self.params.keys().any(|key| !WATER_KEYS.contains(&key.as_str())) {
            return Err(Failure::invalid(format!("params takes {}.", WATER_KEYS.join(", "))));
        }
        let options = WaterOptions::of_output(&site, &output.water);
        let water = with_params(options, &self.params, WATER_KEYS, |options| options.water(&site, output))?;
        let mut next = Site::clone(&site);
        if let Some(own) = next.outputs.iter_mut().find(|own| own.id == output.id) {
            own.water = water;
        }
        // Through the file, whose checks also cover the sequences that this bears on.
        ApplySite { text: file::export(&next) }.propose(context)
    }
}
