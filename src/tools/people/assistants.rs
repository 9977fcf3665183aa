//! What assistants are given: each key's tools, the devices that they see, and the switches for all of them.

use headgate_access::{KeyInfo, Module, Permission, Switch, ToolProfile};
use headgate_site::{InputId, Name, OutputId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::account_spec;
use crate::hidden::is_hidden;
use crate::resolve::Named;
use crate::thing::Thing;
use crate::{Caller, Change, Class, Context, Failure, Preview, ReadTool, Spec, Target, Tool, WriteTool};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SetKeyProfile {
    /// Its name or id.
    pub key: String,
    /// For a name that several users have.
    pub user: Option<String>,
    #[schemars(with = "Option<String>")]
    pub profile: Option<ToolProfile>,
    /// Modules.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub add: Vec<Module>,
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub remove: Vec<Module>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ProfileSet {
    pub key: KeyInfo,
    pub before: ToolProfile,
}

impl Tool for SetKeyProfile {
    const SPEC: Spec = account_spec(
        "set_key_profile",
        "Change a key's tools",
        Class::Approval,
        "Gives a key another profile, or adds and removes modules. Its secret stays.",
    );
    type Output = ProfileSet;
}

impl WriteTool for SetKeyProfile {
    type Change = ProfileSet;

    fn propose(self, context: &Context) -> Result<ProfileSet, Failure> {
        if self.profile.is_none() && self.add.is_empty() && self.remove.is_empty() {
            return Err(Failure::invalid("Give a profile, or a module to add or remove."));
        }
        if self.remove.contains(&Module::Operations) {
            return Err(Failure::invalid("Every key has `operations`. The profile `lite` has less of it."));
        }
        let key = context.access.find_key(&self.key, self.user.as_deref())?;
        let widened = self.add.into_iter().fold(self.profile.unwrap_or(key.profile), ToolProfile::with);
        let profile = self.remove.into_iter().fold(widened, ToolProfile::without);
        Ok(ProfileSet { before: key.profile, key: KeyInfo { profile, ..key } })
    }
}

impl ProfileSet {
    pub fn sentence(&self) -> String {
        let Self { key, before } = self;
        format!("{}'s key {}: from {before} to {}.", key.user, key.name, key.profile)
    }
}

impl Change for ProfileSet {
    type Output = Self;

    fn preview(&self, _: &Context) -> Result<Preview, Failure> {
        Ok(Preview::of(self.sentence()))
    }

    async fn apply(self, context: &Context, _: &Name) -> Result<Self, Failure> {
        context.access.set_profile(self.key.id, self.key.profile).await?;
        Ok(self)
    }

    fn audit_note(&self) -> Option<String> {
        Some(self.sentence())
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetAiSettings {}

#[derive(Debug, Serialize, Deserialize)]
pub struct AiSettings {
    pub switches: Vec<SetAiSwitch>,
    pub hidden_devices: Vec<Name>,
}

impl AiSettings {
    fn of(context: &Context) -> Self {
        let site = context.engine.site();
        Self {
            switches: Switch::ALL
                .iter()
                .map(|&switch| SetAiSwitch { switch, on: context.is_on(switch) })
                .collect(),
            hidden_devices: Thing::devices(&site)
                .filter(is_hidden)
                .map(|device| device.own_name().clone())
                .collect(),
        }
    }
}

impl Tool for GetAiSettings {
    const SPEC: Spec = account_spec(
        "get_ai_settings",
        "Assistants' settings",
        Class::Read,
        "The switches, and the hidden devices.",
    )
    .needing(Permission::ViewSettings);
    type Output = AiSettings;
}

impl ReadTool for GetAiSettings {
    async fn read(self, context: &Context, _: &Caller) -> Result<AiSettings, Failure> {
        Ok(AiSettings::of(context))
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct SetAiSwitch {
    /// external-mcp, advice-only, drawers, cite-confirmed-only or share-knowledge.
    #[schemars(with = "String")]
    pub switch: Switch,
    pub on: bool,
}

impl Tool for SetAiSwitch {
    const SPEC: Spec = account_spec(
        "set_ai_switch",
        "Set a switch",
        Class::Approval,
        "Binds every assistant from its next call.",
    );
    type Output = AiSettings;
}

impl WriteTool for SetAiSwitch {
    type Change = Self;

    fn propose(self, context: &Context) -> Result<Self, Failure> {
        if !self.on && context.settings.protocol.forced_on.contains(&self.switch) {
            let message =
                format!("A HEADGATE_MCP_ variable of the daemon holds {} on. Unset it first.", self.switch);
            return Err(Failure::invalid(message));
        }
        Ok(self)
    }
}

impl Change for SetAiSwitch {
    type Output = AiSettings;

    fn preview(&self, _: &Context) -> Result<Preview, Failure> {
        Ok(Preview::of(format!("Turn {} {}.", self.switch, if self.on { "on" } else { "off" })))
    }

    async fn apply(self, context: &Context, _: &Name) -> Result<AiSettings, Failure> {
        context.access.set_switch(self.switch, self.on).await?;
        Ok(AiSettings::of(context))
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SetDeviceAi {
    pub device_id: String,
    pub is_ai_enabled: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Hiding {
    device: Uuid,
    is_output: bool,
    name: Name,
    hidden: bool,
}

impl Tool for SetDeviceAi {
    const SPEC: Spec = account_spec(
        "set_device_ai",
        "Hide or show a device",
        Class::Approval,
        "Whether assistants may know of a device, and move it.",
    )
    .needing(Permission::EditSettings);
    type Output = AiSettings;
}

impl WriteTool for SetDeviceAi {
    type Change = Hiding;

    fn propose(self, context: &Context) -> Result<Hiding, Failure> {
        let site = context.engine.site();
        let device = Thing::find(&site, "device", &self.device_id, Thing::devices(&site))?;
        let is_output = matches!(device, Thing::Output(_));
        Ok(Hiding {
            device: device.uuid(),
            is_output,
            name: device.name().clone(),
            hidden: !self.is_ai_enabled,
        })
    }
}

impl Change for Hiding {
    type Output = AiSettings;

    fn preview(&self, _: &Context) -> Result<Preview, Failure> {
        let (verb, link) = if self.hidden { ("Hide", "from") } else { ("Show", "to") };
        Ok(Preview::of(format!("{verb} {} {link} assistants.", self.name)))
    }

    async fn apply(self, context: &Context, _: &Name) -> Result<AiSettings, Failure> {
        let mut site = (*context.engine.site()).clone();
        let outputs = site.outputs.iter_mut().map(|output| (output.id.0, &mut output.hidden_from_ai));
        let inputs = site.inputs.iter_mut().map(|input| (input.id.0, &mut input.hidden_from_ai));
        outputs
            .chain(inputs)
            .filter(|(id, _)| *id == self.device)
            .for_each(|(_, hidden)| *hidden = self.hidden);
        for warning in context.replace_site(site).await? {
            tracing::warn!("{warning}");
        }
        Ok(AiSettings::of(context))
    }

    fn targets(&self) -> Vec<Target> {
        vec![if self.is_output {
            Target::Output(OutputId(self.device))
        } else {
            Target::Input(InputId(self.device))
        }]
    }
}
