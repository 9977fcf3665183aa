//! Agents. An assistant may draft one on a registered model, but only a person activates it.

use headgate_access::{Module, Permission};
use headgate_records::assistant::{Agent, AgentId, Duty, Entry, Setup, Tier, ToolAccess};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{for_people, free_name};
use crate::record::{Edit, Edited, limits, look_up};
use crate::several::given;
use crate::{Caller, Class, Context, Drawer, Failure, ReadTool, Spec, Tool, WriteTool};

const HINT: &str = "entry_id is one of list_ai_entries; only an administrator sets addresses and keys. role, specialty and \
system_prompt are added to the agent's instructions, and \"\" clears one. A synthesizer writes the summaries and digests. \
model_tier sets how hard Anthropic's models think. tool_access: auto has the core tools and drawers, lite a dozen tools.";

const fn spec(name: &'static str, title: &'static str, class: Class, description: &'static str) -> Spec {
    Spec::new(name, title, Drawer::System, class, description).in_module(Module::Admin).working_offline()
}

#[derive(Debug, Serialize, Deserialize)]
pub struct AgentView {
    pub agent_id: AgentId,
    #[serde(flatten)]
    pub agent: Agent,
    pub model: Option<String>,
    pub is_default: bool,
    pub is_fallback: bool,
}

impl AgentView {
    pub(super) fn all(setup: &Setup) -> Vec<Self> {
        let default = setup.default_agent().map(|(agent, _)| agent.id);
        let views = setup.agents.iter().map(|row| Self {
            agent_id: row.id,
            agent: row.record.clone(),
            model: setup.entry_of(&row.record).map(|entry| entry.endpoint.model.clone()),
            is_default: default == Some(row.id),
            is_fallback: setup.settings.fallback_agent == Some(row.id),
        });
        views.collect()
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListAiAgents {}

#[derive(Debug, Serialize, Deserialize)]
pub struct Agents {
    pub count: usize,
    pub agents: Vec<AgentView>,
}

impl Tool for ListAiAgents {
    const SPEC: Spec = spec(
        "list_ai_agents",
        "Built-in agents",
        Class::Read,
        "The built-in assistant's agents, with their models.",
    );
    type Output = Agents;
}

impl ReadTool for ListAiAgents {
    async fn read(self, context: &Context, _: &Caller) -> Result<Agents, Failure> {
        let agents = AgentView::all(&context.store.read(Setup::load).await?);
        Ok(Agents { count: agents.len(), agents })
    }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct AgentOptions {
    pub role: Option<String>,
    pub specialty: Option<String>,
    pub system_prompt: Option<String>,
    pub pipeline_role: Option<Duty>,
    pub model_tier: Option<Tier>,
    pub tool_access: Option<ToolAccess>,
}

impl AgentOptions {
    fn onto(self, agent: Agent) -> Result<Agent, Failure> {
        let text = |argument: &str, typed: Option<String>, old: Option<String>, longest: usize| match typed {
            None => Ok(old),
            typed => given(typed).map(|typed| limits::prose(argument, &typed, longest)).transpose(),
        };
        Ok(Agent {
            role: text("role", self.role, agent.role, 200)?,
            specialty: text("specialty", self.specialty, agent.specialty, 200)?,
            system_prompt: text("system_prompt", self.system_prompt, agent.system_prompt, 8000)?,
            pipeline_role: self.pipeline_role.unwrap_or(agent.pipeline_role),
            model_tier: self.model_tier.unwrap_or(agent.model_tier),
            tool_access: self.tool_access.unwrap_or(agent.tool_access),
            ..agent
        })
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CreateAiAgent {
    pub name: String,
    pub entry_id: String,
    #[serde(flatten)]
    pub options: AgentOptions,
}

impl Tool for CreateAiAgent {
    const SPEC: Spec = spec(
        "create_ai_agent",
        "Add an agent",
        Class::Config,
        "Adds an agent to the built-in assistant. It is inactive until a person activates it.",
    )
    .with_hint(HINT);
    type Output = Edited;
}

impl WriteTool for CreateAiAgent {
    type Change = Edit<Agent>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        let entry_id = look_up::<Entry>(context, &self.entry_id)?.id;
        let agent = self.options.onto(Agent {
            name: free_name::<Agent>(context, &self.name, None)?,
            entry_id,
            active: false,
            role: None,
            specialty: None,
            system_prompt: None,
            pipeline_role: Duty::default(),
            model_tier: Tier::default(),
            tool_access: ToolAccess::default(),
        })?;
        Ok(Edit::create(agent).inert().with("active", false).held_by(entry_id))
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ModifyAiAgent {
    pub agent_id: String,
    pub name: Option<String>,
    pub entry_id: Option<String>,
    #[serde(flatten)]
    pub options: AgentOptions,
}

impl Tool for ModifyAiAgent {
    const SPEC: Spec =
        spec("modify_ai_agent", "Change an agent", Class::Approval, "Changes the given fields of an agent.")
            .with_hint(HINT);
    type Output = Edited;
}

impl WriteTool for ModifyAiAgent {
    type Change = Edit<Agent>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        let row = look_up::<Agent>(context, &self.agent_id)?;
        let mut agent = self.options.onto(row.record.clone())?;
        if let Some(name) = given(self.name) {
            agent.name = free_name::<Agent>(context, &name, Some(row.id))?;
        }
        let entry = given(self.entry_id).map(|typed| look_up::<Entry>(context, &typed)).transpose()?;
        agent.entry_id = entry.as_ref().map_or(agent.entry_id, |entry| entry.id);
        let (entry_id, mut edit) = (agent.entry_id, Edit::change(row, agent));
        if let Some(Entry { name, endpoint }) = entry.map(|entry| entry.record) {
            edit = edit.noting(format!(
                "Its questions, and the site's data, go to \"{name}\" ({}).",
                endpoint.model
            ));
        }
        Ok(edit.held_by(entry_id))
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct DeleteAiAgent {
    pub agent_id: String,
}

impl Tool for DeleteAiAgent {
    const SPEC: Spec = spec(
        "delete_ai_agent",
        "Delete an agent",
        Class::Approval,
        "Deletes an agent. Without an active one, the built-in assistant stops running.",
    );
    type Output = Edited;
}

impl WriteTool for DeleteAiAgent {
    type Change = Edit<Agent>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        Ok(Edit::delete(look_up::<Agent>(context, &self.agent_id)?))
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ActivateAiAgent {
    pub agent_id: String,
    pub active: bool,
}

impl Tool for ActivateAiAgent {
    const SPEC: Spec = for_people(
        "activate_ai_agent",
        "Activate an agent",
        Class::Approval,
        Permission::EditUsers,
        "Lets an agent answer, or stops it. Without an active one, the built-in assistant stops running.",
    );
    type Output = Edited;
}

impl WriteTool for ActivateAiAgent {
    type Change = Edit<Agent>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        let row = look_up::<Agent>(context, &self.agent_id)?;
        let agent = Agent { active: self.active, ..row.record.clone() };
        Ok(Edit::change(row, agent).with("active", self.active))
    }
}
