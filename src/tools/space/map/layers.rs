//! Map layers. A key goes in, and never comes out.

use headgate_access::{Module, Role};
use headgate_records::map::{Layer, LayerId, LayerType};
use headgate_records::{self as records, Row};
use headgate_site::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::record::{Edit, Edited, look_up};
use crate::several::given;
use crate::space::{name_of, text_of};
use crate::{Caller, Class, Context, Drawer, Failure, ReadTool, ReasonCode, Spec, Tool, WriteTool};

const MOST_LAYERS: usize = 50;

const fn spec(name: &'static str, title: &'static str, class: Class, description: &'static str) -> Spec {
    Spec::new(name, title, Drawer::Definition, class, description)
        .in_module(Module::Devices)
        .working_offline()
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LayerParams {
    /// Tiles need {z}, {x} and {y}. {key} stands for api_key.
    pub url: Option<String>,
    pub attribution: Option<String>,
    pub api_key: Option<String>,
}

impl LayerParams {
    fn applied_to(self, old: &Layer, caller: &Caller) -> Result<Layer, Failure> {
        let mut layer = old.clone();
        if let Some(url) = given(self.url) {
            layer.url = url.trim().to_owned();
            layer.may_be_private = caller.is_person() && caller.identity.role == Role::Admin;
        }
        // Or an edit could have the key sent to any host.
        if layer.origin() != old.origin() {
            layer.api_key = None;
        }
        if let Some(key) = self.api_key {
            layer.api_key = text_of("api_key", Some(key), 500)?;
        }
        if let Some(attribution) = self.attribution {
            layer.attribution = text_of("attribution", Some(attribution), 300)?;
        }
        layer.check().map_err(Failure::invalid)?;
        Ok(layer)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ListGisInputs {}

#[derive(Debug, Serialize)]
pub struct Layers {
    pub count: usize,
    pub layers: Vec<LayerSummary>,
}

#[derive(Debug, Serialize)]
pub struct LayerSummary {
    pub layer_id: LayerId,
    pub name: Name,
    pub layer_type: LayerType,
    pub active: bool,
    pub url: String,
    pub attribution: Option<String>,
    pub has_api_key: bool,
}

impl Tool for ListGisInputs {
    const SPEC: Spec =
        spec("list_gis_inputs", "Map layers", Class::Read, "The map's tile layers and geocoder.");
    type Output = Layers;
}

impl ReadTool for ListGisInputs {
    async fn read(self, context: &Context, _: &Caller) -> Result<Layers, Failure> {
        let rows = context.store.read(records::list::<Layer>).await?;
        let summary = |Row { id, record: layer, .. }: Row<Layer>| LayerSummary {
            layer_id: id,
            name: layer.name,
            layer_type: layer.layer_type,
            active: layer.active,
            url: layer.url,
            attribution: layer.attribution,
            has_api_key: layer.api_key.is_some(),
        };
        Ok(Layers { count: rows.len(), layers: rows.into_iter().map(summary).collect() })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct CreateGisInput {
    pub layer_type: LayerType,
    pub name: Option<String>,
    #[serde(default)]
    pub params: LayerParams,
}

impl Tool for CreateGisInput {
    const SPEC: Spec = spec(
        "create_gis_input",
        "Add a map layer",
        Class::Config,
        "Add a tile layer or a geocoder (gis_nominatim), inactive. gis_xyz and gis_nominatim need a url.",
    )
    .with_secret_arguments();
    type Output = Edited;
}

impl WriteTool for CreateGisInput {
    type Change = Edit<Layer>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        if context.read(records::list::<Layer>)?.len() >= MOST_LAYERS {
            return Err(Failure::invalid(format!("A map has {MOST_LAYERS} layers at most.")));
        }
        let preset = self.layer_type.preset();
        let blank = Layer {
            name: name_of("name", self.name)?.unwrap_or(Name::literal(self.layer_type.as_str())),
            layer_type: self.layer_type,
            active: false,
            url: preset.map(|(url, _)| url.to_owned()).unwrap_or_default(),
            may_be_private: false,
            attribution: preset.map(|(_, credit)| credit.to_owned()),
            api_key: None,
        };
        let layer = self.params.applied_to(&blank, &context.caller)?;
        Ok(Edit::create(layer).inert().with("active", false))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ModifyGisInput {
    pub layer_id: String,
    pub name: Option<String>,
    #[serde(default)]
    pub params: LayerParams,
}

impl Tool for ModifyGisInput {
    const SPEC: Spec = spec(
        "modify_gis_input",
        "Change a map layer",
        Class::Approval,
        "Change a map layer. A new host drops its key, and only a person can give another. A person must approve.",
    )
    .with_secret_arguments();
    type Output = Edited;
}

impl WriteTool for ModifyGisInput {
    type Change = Edit<Layer>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        if !context.caller.is_person() && self.params.api_key.as_ref().is_some_and(|key| !key.is_empty()) {
            let message = "A request's arguments are shown and audited, so it cannot carry a key. \
                           A person can set it with `headgate call modify_gis_input`.";
            return Err(Failure::refused(ReasonCode::NeedsPerson, message));
        }
        let old = look_up::<Layer>(context, &self.layer_id)?;
        let layer = self.params.applied_to(&old.record, &context.caller)?;
        let name = name_of("name", self.name)?.unwrap_or_else(|| layer.name.clone());
        Ok(Edit::change(old, Layer { name, ..layer }))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ActivateGisInput {
    pub layer_id: String,
    /// Default true.
    pub active: Option<bool>,
}

impl Tool for ActivateGisInput {
    const SPEC: Spec = spec(
        "activate_gis_input",
        "Switch a map layer",
        Class::Approval,
        "Switch a map layer on or off. A person must approve.",
    );
    type Output = Edited;
}

impl WriteTool for ActivateGisInput {
    type Change = Edit<Layer>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        let (old, active) = (look_up::<Layer>(context, &self.layer_id)?, self.active.unwrap_or(true));
        let layer = Layer { active, ..old.record.clone() };
        layer.check().map_err(Failure::invalid)?;
        let told = if active { "may be sent to" } else { "are not sent to" };
        let effect = format!("Positions on the site {told} {}", layer.url);
        Ok(Edit::change(old, layer).noting(effect).with("active", active))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct DeleteGisInput {
    pub layer_id: String,
}

impl Tool for DeleteGisInput {
    const SPEC: Spec = spec(
        "delete_gis_input",
        "Delete a map layer",
        Class::Approval,
        "Delete a map layer and its key. A person must approve.",
    );
    type Output = Edited;
}

impl WriteTool for DeleteGisInput {
    type Change = Edit<Layer>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        Ok(Edit::delete(look_up(context, &self.layer_id)?))
    }
}
