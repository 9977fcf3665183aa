//! What can be added, and the settings that it takes.

use std::sync::Arc;

use headgate_hal::{Link, Profile, Transport};
use headgate_site::file::edit::Side;
use headgate_site::file::options;
use headgate_site::{OutputKind, Site, closest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::spec;
use crate::{Caller, Class, Context, Failure, ReadTool, Spec, Tool, find};

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TypeKind {
    Input,
    Output,
    Function,
}

impl TypeKind {
    fn side(self) -> Option<Side> {
        match self {
            Self::Input => Some(Side::Input),
            Self::Output => Some(Side::Output),
            Self::Function => None,
        }
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ListDeviceTypes {
    pub kind: TypeKind,
}

#[derive(Deserialize, JsonSchema)]
pub struct GetDeviceTypeOptions {
    pub kind: TypeKind,
    pub device_type: String,
}

#[derive(Debug, Serialize)]
pub struct DeviceTypes {
    pub kind: TypeKind,
    pub count: usize,
    pub types: Vec<DeviceType>,
}

#[derive(Debug, Default, Serialize)]
pub struct DeviceType {
    pub device_type: String,
    pub description: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transport: Option<Transport>,
    /// The first and the last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channels: Option<[u16; 2]>,
    /// Whether it switches off by itself if the controller dies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub has_timer: Option<bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub measurements: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct TypeOptions {
    #[serde(flatten)]
    pub of: DeviceType,
    pub options: Vec<TypeOption>,
    /// What a person must set on the device itself.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub setup: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_checked: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<&'static str>,
}

#[derive(Debug, Serialize)]
pub struct TypeOption {
    pub key: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub meaning: Option<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<String>,
}

impl From<&Arc<Profile>> for DeviceType {
    fn from(profile: &Arc<Profile>) -> Self {
        Self {
            device_type: profile.name.clone(),
            description: profile.description.clone(),
            transport: Some(profile.transport),
            channels: profile.channels.as_ref().map(|channels| [*channels.start(), *channels.end()]),
            has_timer: profile.channels.as_ref().map(|_| profile.has_timer),
            measurements: profile
                .measurements
                .iter()
                .map(|it| format!("{} ({})", it.name, it.unit))
                .collect(),
        }
    }
}

fn profiles(site: &Site, side: Side) -> impl Iterator<Item = &Arc<Profile>> {
    site.every_profile().filter(move |profile| match side {
        Side::Input => !profile.measurements.is_empty(),
        Side::Output => profile.channels.is_some(),
    })
}

pub(super) fn profile_for<'a>(site: &'a Site, side: Side, typed: &str) -> Result<&'a Arc<Profile>, Failure> {
    let found = profiles(site, side).find(|profile| profile.name.eq_ignore_ascii_case(typed.trim()));
    found.ok_or_else(|| unknown(side.word(), typed, profiles(site, side).map(|it| &*it.name).collect()))
}

fn unknown(kind: &str, typed: &str, known: Vec<&str>) -> Failure {
    let meant = closest(typed, known).map(|name| format!(" Did you mean {name:?}?")).unwrap_or_default();
    Failure::invalid(format!("There is no such {kind} type; list_device_types gives them.{meant}"))
}

/// Those that `create_function` publishes.
fn function_types() -> Vec<DeviceType> {
    let types = find("create_function")
        .and_then(|tool| tool.schema["properties"]["function_type"]["enum"].as_array());
    let of = |name: &str| DeviceType {
        device_type: name.to_owned(),
        description: "Made with create_function, and tuned with modify_function_options.".to_owned(),
        ..DeviceType::default()
    };
    types.into_iter().flatten().filter_map(|name| name.as_str().map(of)).collect()
}

impl Tool for ListDeviceTypes {
    const SPEC: Spec = spec(
        "list_device_types",
        "Device types",
        Class::Read,
        "The types of input, output or function that can be added.",
    );
    type Output = DeviceTypes;
}

impl ReadTool for ListDeviceTypes {
    async fn read(self, context: &Context, _: &Caller) -> Result<DeviceTypes, Failure> {
        let site = context.engine.site();
        let types: Vec<_> = match self.kind.side() {
            Some(side) => profiles(&site, side).map(DeviceType::from).collect(),
            None => function_types(),
        };
        Ok(DeviceTypes { kind: self.kind, count: types.len(), types })
    }
}

impl Tool for GetDeviceTypeOptions {
    const SPEC: Spec = spec(
        "get_device_type_options",
        "A type's settings",
        Class::Read,
        "The params that one type takes, with this site's buses and boards, and what to set on the device itself.",
    );
    type Output = TypeOptions;
}

impl ReadTool for GetDeviceTypeOptions {
    async fn read(self, context: &Context, _: &Caller) -> Result<TypeOptions, Failure> {
        let site = context.engine.site();
        let Some(side) = self.kind.side() else { return function_options(&self.device_type) };
        let profile = profile_for(&site, side, &self.device_type)?;
        let option = |key: &str| TypeOption {
            key: key.to_owned(),
            meaning: options::meaning(key),
            choices: choices(&site, profile, key),
        };
        Ok(TypeOptions {
            of: profile.into(),
            options: options::keys(side, profile).into_iter().map(option).collect(),
            setup: profile.setup.clone(),
            not_checked: Some(profile.not_checked.clone()),
            hint: None,
        })
    }
}

fn function_options(typed: &str) -> Result<TypeOptions, Failure> {
    let mut types = function_types();
    let Some(position) = types.iter().position(|known| known.device_type == typed.trim()) else {
        return Err(unknown("function", typed, types.iter().map(|known| &*known.device_type).collect()));
    };
    let hint = find("create_function").and_then(|tool| tool.spec.hint.or(Some(tool.spec.description)));
    Ok(TypeOptions {
        of: types.swap_remove(position),
        options: Vec::new(),
        setup: Vec::new(),
        not_checked: None,
        hint,
    })
}

/// Names alone: a bus's settings hold its password.
fn choices(site: &Site, profile: &Profile, key: &str) -> Vec<String> {
    match key {
        "kind" => OutputKind::ALL.iter().map(|kind| kind.word().to_owned()).collect(),
        "bus" => {
            let fits =
                |link: &Link| matches!(link, Link::Mqtt { .. }) == (profile.transport == Transport::Mqtt);
            site.buses.iter().filter(|bus| fits(&bus.link)).map(|bus| bus.name.to_string()).collect()
        }
        "board" => {
            let used = site.used_boards();
            let fits =
                site.boards.iter().filter(|it| it.profile == profile.name && used.contains(it.name.key()));
            fits.map(|board| board.name.to_string()).collect()
        }
        "supply" => {
            site.outputs.iter().filter(|it| it.pump.is_some()).map(|it| it.name.to_string()).collect()
        }
        _ => Vec::new(),
    }
}
