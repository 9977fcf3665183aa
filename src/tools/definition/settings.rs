//! A device's present settings, under the keys that `modify_input` and `modify_output` take.

use headgate_access::Permission;
use headgate_site::Name;
use headgate_site::file::edit::Side;
use headgate_site::file::{self, options};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::spec;
use crate::resolve::Named;
use crate::thing::Thing;
use crate::{Caller, Class, Context, Failure, Object, ReadTool, Spec, Tool};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetDeviceSettings {
    pub device_id: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct DeviceSettings {
    pub side: Side,
    pub name: Name,
    pub profile: String,
    /// Its own and its board's. What is at its default is left out.
    pub params: Object,
}

impl Tool for GetDeviceSettings {
    const SPEC: Spec =
        spec("get_device_settings", "A device's settings", Class::Read, "As the site file has them.")
            .for_people_only()
            .needing(Permission::ViewSettings);
    type Output = DeviceSettings;
}

impl ReadTool for GetDeviceSettings {
    async fn read(self, context: &Context, _: &Caller) -> Result<DeviceSettings, Failure> {
        context.off_thread(move |context| self.look_up(context)).await
    }
}

impl GetDeviceSettings {
    fn look_up(self, context: &Context) -> Result<DeviceSettings, Failure> {
        let site = context.engine.site();
        let thing = Thing::find(&site, "device", &self.device_id, Thing::devices(&site))?;
        let side = if matches!(thing, Thing::Input(_)) { Side::Input } else { Side::Output };
        let board = thing.board().and_then(|name| site.board(name));
        let profile = board
            .and_then(|board| site.profile_named(&board.profile))
            .ok_or_else(|| Failure::failed("Its board's profile is gone."))?;

        let tables =
            file::export_device(&site, thing.uuid()).map(|it| it.map(|keys| toml::from_str::<Value>(&keys)));
        let Some([Ok(own), Ok(of_board)]) = tables else {
            return Err(Failure::failed("The device cannot be exported."));
        };
        let params = options::keys(side, profile)
            .into_iter()
            .filter_map(|key| Some((key.to_owned(), own.get(key).or(of_board.get(key))?.clone())));
        Ok(DeviceSettings {
            side,
            name: thing.name().clone(),
            profile: profile.name.clone(),
            params: params.collect(),
        })
    }
}
