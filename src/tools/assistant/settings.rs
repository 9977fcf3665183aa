//! The built-in assistant's switches and choices.

use headgate_access::Permission;
use headgate_records::assistant::{Agent, AgentId, Language, Missing, Settings, Setup};
use headgate_site::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AgentView, EntryView, for_people};
use crate::record::look_up;
use crate::several::given;
use crate::{Caller, Change, Class, Context, Failure, Preview, ReadTool, Spec, Tool, WriteTool};

const MOST_SUMMARY_HOURS: u16 = 7 * 24;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetAssistantSettings {}

#[derive(Debug, Serialize, Deserialize)]
pub struct AssistantSettings {
    #[serde(flatten)]
    pub settings: Settings,
    /// Why it cannot answer.
    pub missing: Option<Missing>,
    pub entries: Vec<EntryView>,
    pub agents: Vec<AgentView>,
}

impl Tool for GetAssistantSettings {
    const SPEC: Spec = for_people(
        "get_assistant_settings",
        "The built-in assistant's settings",
        Class::Read,
        Permission::ViewSettings,
        "The built-in assistant's switches, models and agents, and what it still lacks.",
    );
    type Output = AssistantSettings;
}

impl ReadTool for GetAssistantSettings {
    async fn read(self, context: &Context, caller: &Caller) -> Result<AssistantSettings, Failure> {
        let setup = context.store.read(Setup::load).await?;
        Ok(AssistantSettings {
            missing: setup.missing(),
            entries: setup.entries.iter().map(|row| EntryView::of(row, caller)).collect(),
            agents: AgentView::all(&setup),
            settings: setup.settings,
        })
    }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct SetAssistant {
    /// Switching it off stops the running too.
    pub enabled: Option<bool>,
    /// Needs `enabled` and an active agent.
    pub running: Option<bool>,
    /// "" is the oldest active one.
    pub default_agent: Option<String>,
    /// "" is none.
    pub fallback_agent: Option<String>,
    /// Between summaries, up to 168. 0 is none.
    pub summary_hours: Option<u16>,
    /// `en` or `ko`.
    #[schemars(with = "Option<String>")]
    pub summary_language: Option<Language>,
    /// Whether a model digests the library's documents and pages.
    pub digests: Option<bool>,
}

#[derive(Serialize, Deserialize)]
pub struct NewSettings(Settings);

impl Tool for SetAssistant {
    const SPEC: Spec = for_people(
        "set_assistant",
        "Set up the built-in assistant",
        Class::Approval,
        Permission::EditUsers,
        "Changes the given switches and choices of the built-in assistant.",
    );
    type Output = AssistantSettings;
}

impl WriteTool for SetAssistant {
    type Change = NewSettings;

    fn propose(self, context: &Context) -> Result<NewSettings, Failure> {
        if self.summary_hours.is_some_and(|hours| hours > MOST_SUMMARY_HOURS) {
            return Err(Failure::invalid(format!("summary_hours is {MOST_SUMMARY_HOURS} at most.")));
        }
        let mut setup = context.read(Setup::load)?;
        let old = setup.settings.clone();
        setup.settings = Settings {
            enabled: self.enabled.unwrap_or(old.enabled),
            running: self.running.unwrap_or(old.running),
            default_agent: chosen(context, self.default_agent, old.default_agent)?,
            fallback_agent: chosen(context, self.fallback_agent, old.fallback_agent)?,
            summary_hours: self.summary_hours.or(old.summary_hours).filter(|hours| *hours > 0),
            summary_language: self.summary_language.unwrap_or(old.summary_language),
            digests: self.digests.unwrap_or(old.digests),
        };
        match setup.missing() {
            Some(missing) if self.running == Some(true) => {
                Err(Failure::failed(missing).with("missing", missing))
            }
            _ => Ok(NewSettings(setup.settings)),
        }
    }
}

fn chosen(
    context: &Context,
    typed: Option<String>,
    old: Option<AgentId>,
) -> Result<Option<AgentId>, Failure> {
    if typed.is_none() {
        return Ok(old);
    }
    match given(typed).map(|typed| look_up::<Agent>(context, &typed)).transpose()? {
        Some(row) if !row.record.active => Err(Failure::failed(format!(
            "The agent \"{}\" is not active. Activate it first.",
            row.record.name
        ))),
        row => Ok(row.map(|row| row.id)),
    }
}

impl Change for NewSettings {
    type Output = AssistantSettings;

    fn preview(&self, _: &Context) -> Result<Preview, Failure> {
        Ok(Preview::of(match (self.0.enabled, self.0.running) {
            (false, _) => "The built-in assistant is disabled.",
            (true, false) => "The built-in assistant is enabled, and not running.",
            (true, true) => "The built-in assistant is running.",
        }))
    }

    async fn apply(self, context: &Context, _: &Name) -> Result<AssistantSettings, Failure> {
        context
            .store
            .write(move |db| Setup { settings: self.0, ..Setup::load(db)? }.save_settings(db))
            .await?;
        GetAssistantSettings {}.read(context, &context.caller).await
    }
}
