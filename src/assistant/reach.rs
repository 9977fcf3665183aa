//! All that one run is told and can call. Promise 8 is kept here: [`Side::Site`] alone holds the gate, and
//! [`Side::World`] alone holds a toolbox or searches the web.

use std::sync::Arc;

use headgate_records::assistant::{Agent, ToolAccess};
use headgate_records::knowledge::Provenance;
use headgate_store::audit::Door;
use headgate_tools::assistant::skills::{self, Skill};
use headgate_tools::knowledge::UNCONFIRMED;
use headgate_tools::{Caller, Gate, Object, ReasonCode, Reply, Spec, find};
use serde::Deserialize;
use serde_json::Value;

use crate::markdown::Links;
use crate::{
    AskError, Knowledge, Mode, Request, ToolDefinition, ToolOutput, Toolbox, Turn, own_tools, prompt,
};

const KNOWLEDGE_TOOLS: [&str; 3] = ["search_nodes", "get_node", "add_knowledge"];
const MOST_EARLIER_TURNS: usize = 20;
const MOST_EARLIER_BYTES: usize = 40_000;

enum Side {
    Site { gate: Gate, assistant: Caller, knowledge: Option<Arc<dyn Knowledge>>, access: ToolAccess },
    World(Arc<dyn Toolbox>),
}

pub(crate) struct Reach {
    side: Side,
    pub system: String,
    pub tools: Vec<ToolDefinition>,
    pub skills: Vec<Skill>,
    pub earlier: Vec<Turn>,
    pub question: String,
    pub links: Links,
    /// The things that the last call's name could have meant.
    pub candidates: Vec<String>,
    /// Whether the model has been shown a note that no person has checked.
    pub has_met_unconfirmed: bool,
}

impl Reach {
    pub async fn of(gate: &Gate, request: &Request, agent: &Agent) -> Result<Self, AskError> {
        let catalogue = gate.context().off_thread(skills::catalogue).await?;
        let skills = catalogue.skills.into_iter().map(|listed| listed.skill);
        let mut reach = match &request.mode {
            Mode::Protected { caller, knowledge } => {
                let skills = skills.filter(|_| agent.tool_access != ToolAccess::None).collect();
                Self::protected(gate, caller.built_in(), knowledge.clone(), request, agent, skills)
            }
            Mode::Public { toolbox, .. } => {
                Self::public(toolbox, request, skills.filter(|skill| skill.public).collect())
            }
        };
        reach.tools.extend((!reach.skills.is_empty()).then(own_tools::load_skill));
        Ok(reach)
    }

    fn protected(
        gate: &Gate,
        assistant: Caller,
        knowledge: Option<Arc<dyn Knowledge>>,
        request: &Request,
        agent: &Agent,
        skills: Vec<Skill>,
    ) -> Self {
        let (context, access) = (gate.context(), agent.tool_access);
        let has_tools = access != ToolAccess::None;
        let listed = gate.usable_tools(&assistant.identity).filter(|tool| is_listed(access, &tool.spec));
        let mut tools: Vec<_> = listed
            .map(|tool| ToolDefinition {
                name: tool.spec.name.to_owned(),
                description: tool.spec.description.to_owned(),
                schema: (**tool.schema).clone(),
            })
            .collect();
        let knowledge = knowledge.filter(|_| has_tools);
        let library = knowledge.iter().flat_map(|knowledge| knowledge.tools());
        tools.extend(library.filter(|tool| KNOWLEDGE_TOOLS.contains(&tool.name.as_str())));
        tools.extend((has_tools && assistant.door != Door::Background).then(own_tools::ask_user));
        tools.extend(has_tools.then(own_tools::read_manual));
        let setting = prompt::protected_setting(&context.engine.site(), &assistant, request.language);
        Self {
            system: prompt::protected(agent, has_tools, &skills),
            tools,
            skills,
            earlier: recent(&request.earlier),
            question: format!("{setting}\n{}", request.question),
            links: Links::of_site(context.link("/")),
            candidates: Vec::new(),
            has_met_unconfirmed: false,
            side: Side::Site { gate: gate.clone(), assistant, knowledge, access },
        }
    }

    fn public(toolbox: &Arc<dyn Toolbox>, request: &Request, skills: Vec<Skill>) -> Self {
        Self {
            side: Side::World(toolbox.clone()),
            system: prompt::public(toolbox.instructions(), &skills),
            tools: toolbox.tools(),
            skills,
            earlier: Vec::new(),
            question: format!("{}\n{}", prompt::public_setting(request.language), request.question),
            links: Links::Any,
            candidates: Vec::new(),
            has_met_unconfirmed: false,
        }
    }

    pub fn web_searches(&self) -> u32 {
        match &self.side {
            Side::Site { .. } => 0,
            Side::World(toolbox) => toolbox.web_searches(),
        }
    }

    pub fn offers(&self, name: &str) -> bool {
        self.tools.iter().any(|tool| tool.name == name)
    }

    /// For showing progress: the tool that a call means, if there is one.
    pub fn meant(&self, name: &str, arguments: &Object) -> Option<String> {
        let inner = arguments.get("tool_name").and_then(Value::as_str).filter(|_| name == "use_tool");
        let registered = find(inner.unwrap_or(name)).filter(|_| matches!(self.side, Side::Site { .. }));
        registered.map(|tool| tool.spec.name).or(self.offers(name).then_some(name)).map(str::to_owned)
    }

    pub async fn call(&mut self, name: &str, arguments: Object) -> ToolOutput {
        let is_offered = self.offers(name);
        self.candidates.clear();
        let output = match &self.side {
            _ if is_offered && name == own_tools::LOAD_SKILL => own_tools::skill(&self.skills, &arguments)
                .map_or_else(|fault| fault, |skill| ToolOutput::ok(&skill.instructions)),
            Side::World(toolbox) if is_offered => toolbox.call(name, arguments).await,
            Side::Site { .. } if is_offered && name == own_tools::ASK_USER => {
                ToolOutput::error("Give the question as text.")
            }
            Side::Site { gate, .. } if is_offered && name == own_tools::READ_MANUAL => {
                own_tools::manual(gate.context().settings.manual, &arguments)
            }
            Side::Site { assistant, knowledge: Some(knowledge), .. }
                if is_offered && KNOWLEDGE_TOOLS.contains(&name) =>
            {
                knowledge.call(assistant, name, arguments).await
            }
            // A skill names tools that are in drawers, and the gate judges a direct call as it would `use_tool`.
            Side::Site { gate, assistant, access, .. }
                if is_offered || matches!(access, ToolAccess::Auto | ToolAccess::All) =>
            {
                let reply = gate.call(assistant.clone(), name, arguments).await;
                self.candidates = candidates(&reply);
                ToolOutput { links: sources(&reply), ..ToolOutput::from(reply) }
            }
            _ => ToolOutput::error("There is no such tool. Use only those that are listed."),
        };
        self.links.allow(&output.links);
        let is_library = name != own_tools::READ_MANUAL && matches!(self.side, Side::Site { .. });
        self.has_met_unconfirmed |= is_library && output.text.contains(UNCONFIRMED);
        output
    }
}

fn is_listed(access: ToolAccess, spec: &Spec) -> bool {
    match access {
        ToolAccess::Auto => spec.is_listed(true),
        ToolAccess::All => spec.is_listed(false),
        ToolAccess::Lite => spec.is_lite(),
        ToolAccess::None => false,
    }
}

fn recent(turns: &[Turn]) -> Vec<Turn> {
    let mut bytes = 0;
    let fitting = turns.iter().rev().take(MOST_EARLIER_TURNS).take_while(|turn| {
        bytes += turn.question.len() + turn.answer.len();
        bytes <= MOST_EARLIER_BYTES
    });
    let recent = turns[turns.len() - fitting.count()..].iter();
    recent
        .filter(|turn| !turn.question.trim().is_empty() && !turn.answer.trim().is_empty())
        .cloned()
        .collect()
}

fn candidates(reply: &Reply) -> Vec<String> {
    let listed = reply.body.get("candidates").filter(|_| reply.reason == Some(ReasonCode::AmbiguousTarget));
    let label = |candidate: &Value| {
        let name = candidate["name"].as_str()?;
        let kind = candidate["kind"].as_str().or(candidate["type"].as_str());
        let details: Vec<_> = kind.into_iter().chain(candidate["where"].as_str()).collect();
        Some(if details.is_empty() { name.to_owned() } else { format!("{name} ({})", details.join(", ")) })
    };
    own_tools::short_list(listed.and_then(Value::as_array).into_iter().flatten().filter_map(label))
}

/// Of a search of the library. An assistant chooses the address of its own note, so that one is not trusted.
pub(crate) fn sources(reply: &Reply) -> Vec<String> {
    let passages = reply.body.get("results").and_then(Value::as_array).into_iter().flatten();
    let is_trusted = |passage: &&Value| {
        Provenance::deserialize(&passage["provenance"]).is_ok_and(|from| from != Provenance::AiCurated)
    };
    passages
        .filter(is_trusted)
        .filter_map(|passage| passage["source_url"].as_str())
        .map(str::to_owned)
        .collect()
}
