//! The tools that change devices. Each names a [`DeviceEdit`]; the site file's checks do the rest.

use headgate_site::file::edit::{Action, DeviceEdit, Side};
use headgate_site::{Name, Site};
use schemars::JsonSchema;
use serde::Deserialize;
use uuid::Uuid;

use super::{DeviceChange, DeviceChanged, profile_for, spec};
use crate::resolve::{self, Named};
use crate::thing::Thing;
use crate::{Class, Context, Drawer, Failure, Object, Spec, Tool, WriteTool};

const CREATE_HINT: &str = "params holds the site file's keys of the device and of its board; \
get_device_type_options lists them. Durations are text. Example: {\"output_type\": \"modbus-coils\", \"name\": \
\"Valve C\", \"interface\": \"cabinet\", \"params\": {\"unit\": 1, \"kind\": \"valve\", \"channel\": 4, \"max_on\": \"1h\"}}. \
Buses are added in the site file.";
const MODIFY_HINT: &str = "params holds only what changes; null puts a key back to its default. A board's key, such \
as unit, changes that board for every device on it. To move this device alone, give `board`: one that exists, or a \
new name with `profile` and its keys.";

macro_rules! device_tools {
    ($side:expr, $create:ident { $type:ident }, $modify:ident, $delete:ident { $id:ident }, $word:literal) => {
        #[derive(Deserialize, JsonSchema)]
        pub struct $create {
            /// From list_device_types.
            pub $type: String,
            #[schemars(with = "String")]
            pub name: Name,
            /// The bus's name.
            pub interface: Option<String>,
            pub params: Option<Object>,
        }

        #[derive(Deserialize, JsonSchema)]
        pub struct $modify {
            pub $id: String,
            #[schemars(with = "Option<String>")]
            pub name: Option<Name>,
            pub params: Option<Object>,
        }

        #[derive(Deserialize, JsonSchema)]
        pub struct $delete {
            pub $id: String,
        }

        impl Tool for $create {
            const SPEC: Spec = spec(
                concat!("create_", $word),
                concat!("Add an ", $word),
                Class::Approval,
                concat!(
                    "Add an ",
                    $word,
                    ". Take params from get_device_type_options; ask for wiring, never guess it."
                ),
            )
            .with_hint(CREATE_HINT);
            type Output = DeviceChanged;
        }

        impl Tool for $modify {
            const SPEC: Spec = spec(
                concat!("modify_", $word),
                concat!("Change an ", $word),
                Class::Approval,
                concat!("Rename, move, rewire or retune an ", $word, ". It keeps its id and history."),
            )
            .with_hint(MODIFY_HINT);
            type Output = DeviceChanged;
        }

        impl Tool for $delete {
            const SPEC: Spec = spec(
                concat!("delete_", $word),
                concat!("Remove an ", $word),
                Class::Approval,
                concat!("Remove an ", $word, " that nothing uses."),
            );
            type Output = DeviceChanged;
        }

        impl WriteTool for $create {
            type Change = DeviceChange;

            fn propose(self, context: &Context) -> Result<DeviceChange, Failure> {
                let mut keys = self.params.unwrap_or_default();
                let site = context.engine.site();
                let profile = profile_for(&site, $side, &self.$type)?.name.clone();
                let bus = self.interface.filter(|bus| !bus.trim().is_empty());
                let summary = format!("Add the {} {} ({profile}).", $word, self.name);
                for (key, value) in [("profile", profile)].into_iter().chain(bus.map(|bus| ("bus", bus))) {
                    if keys.insert(key.to_owned(), value.as_str().into()).is_some_and(|given| given != value)
                    {
                        return Err(Failure::invalid(format!("params.{key} contradicts the arguments.")));
                    }
                }
                let action = Action::Create { name: self.name.clone(), keys };
                let edit = DeviceEdit { side: $side, id: Uuid::new_v4(), action };
                DeviceChange::new(context, &Self::SPEC, edit, self.name, summary)
            }
        }

        impl WriteTool for $modify {
            type Change = DeviceChange;

            fn propose(self, context: &Context) -> Result<DeviceChange, Failure> {
                let (id, name) = device(&context.engine.site(), $side, &self.$id)?;
                let summary = format!("Change the {} {name}.", $word);
                let action =
                    Action::Modify { name: self.name.clone(), keys: self.params.unwrap_or_default() };
                let edit = DeviceEdit { side: $side, id, action };
                DeviceChange::new(context, &Self::SPEC, edit, self.name.unwrap_or(name), summary)
            }
        }

        impl WriteTool for $delete {
            type Change = DeviceChange;

            fn propose(self, context: &Context) -> Result<DeviceChange, Failure> {
                let (id, name) = device(&context.engine.site(), $side, &self.$id)?;
                let summary = format!("Remove the {} {name}.", $word);
                let edit = DeviceEdit { side: $side, id, action: Action::Delete };
                DeviceChange::new(context, &Self::SPEC, edit, name, summary)
            }
        }
    };
}

device_tools!(Side::Input, CreateInput { input_type }, ModifyInput, DeleteInput { input_id }, "input");
device_tools!(Side::Output, CreateOutput { output_type }, ModifyOutput, DeleteOutput { output_id }, "output");

fn device(site: &Site, side: Side, typed: &str) -> Result<(Uuid, Name), Failure> {
    let thing = match side {
        Side::Input => Thing::Input(resolve::input(site, typed)?),
        Side::Output => Thing::Output(resolve::output(site, typed)?),
    };
    Ok((thing.uuid(), thing.name().clone()))
}

#[derive(Deserialize, JsonSchema)]
pub struct RebindDevice {
    pub old_device_id: String,
    pub new_device_id: String,
}

impl Tool for RebindDevice {
    const SPEC: Spec = Spec {
        drawer: Drawer::Device,
        ..spec(
            "rebind_device",
            "Replace a device",
            Class::Approval,
            "Make everything that uses one device use another of its kind. History stays with the old one; to keep \
             it through a swap of hardware, use modify_input or modify_output.",
        )
    };
    type Output = DeviceChanged;
}

impl WriteTool for RebindDevice {
    type Change = DeviceChange;

    fn propose(self, context: &Context) -> Result<DeviceChange, Failure> {
        let site = context.engine.site();
        let old = Thing::find(&site, "device", &self.old_device_id, Thing::devices(&site))?;
        let new = Thing::find(&site, "device", &self.new_device_id, Thing::devices(&site))?;
        let (from, to) = (old.name(), new.name());
        let side = match (old, new) {
            (Thing::Output(old), Thing::Output(new)) if old.kind == new.kind => Side::Output,
            (Thing::Input(old), Thing::Input(new)) => {
                let mut pairs = site.measurements(old).iter().flat_map(|old| {
                    site.measurements(new)
                        .iter()
                        .filter(move |new| new.name == old.name)
                        .map(move |new| (old, new))
                });
                if let Some((old, new)) = pairs.find(|(old, new)| old.unit != new.unit) {
                    return Err(Failure::invalid(format!(
                        "{from} gives {} in {}, and {to} in {}.",
                        old.name, old.unit, new.unit
                    )));
                }
                Side::Input
            }
            _ => return Err(Failure::invalid(format!("{from} and {to} are not of one kind."))),
        };
        let edit = DeviceEdit { side, id: old.uuid(), action: Action::HandOver(new.uuid()) };
        DeviceChange::new(
            context,
            &Self::SPEC,
            edit,
            from.clone(),
            format!("Use {to} wherever {from} is used."),
        )
    }
}
