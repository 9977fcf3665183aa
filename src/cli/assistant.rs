//! Setting up the built-in assistant.

use std::io::IsTerminal;

use anyhow::{Result, bail};
use clap::builder::BoolishValueParser;
use clap::{Args, Subcommand};
use headgate_assistant::Language;
use headgate_outbound::model::Provider;
use headgate_records::assistant::ToolAccess;
use headgate_site::NameKey;
use headgate_store::Folder;
use headgate_tools::assistant::{
    ActivateAiAgent, AgentOptions, AssistantSettings, CreateAiAgent, DeleteAiAgent, DeleteAiEntry,
    GetAssistantSettings, ListAiUsage, ListSkills, ModifyAiAgent, SaveAiEntry, SetAssistant, TestAiEntry,
};
use headgate_tools::{Object, Tool};
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::arguments::Format;
use super::session::Session;
use super::{print, sign_in};

#[derive(Subcommand)]
pub enum AssistantCommand {
    /// Show the switches and the models, and what is still missing
    Status(Format),
    /// Register a model as an active agent, or change the one of this name
    ///
    /// The site's data goes to this model. A terminal is asked for the key of a new model on an https address.
    Add(NewModel),
    /// Ask an agent's model to make one tool call. Nothing of the site is sent
    Test { name: String },
    /// Let an agent answer
    Activate { name: String },
    /// Stop an agent from answering. Without an active one, the assistant stops
    Deactivate { name: String },
    /// Delete an agent, and its model's address and key unless another agent uses them
    Remove { name: String },
    /// Turn on the first switch: this site may use the assistant
    Enable,
    /// Turn off both switches
    Disable,
    /// Turn on the second switch: it answers and does its background work
    Start,
    /// Turn off the second switch, which ends the questions that are under way
    Stop,
    /// Choose the default and fallback agents, the summary and the digests
    Set(Choices),
    /// List the skills
    Skills(Format),
    /// Show the tokens that each model has used
    Usage {
        #[arg(long, default_value_t = 30)]
        days: usize,
        #[command(flatten)]
        format: Format,
    },
}

#[derive(Args)]
pub struct NewModel {
    name: String,
    /// openai is any server with OpenAI's chat completions, such as llama.cpp or Ollama
    #[arg(long, value_name = "anthropic|openai", value_parser = word::<Provider>)]
    provider: Option<Provider>,
    /// The provider's id for it, such as claude-sonnet-5-5
    #[arg(long, value_name = "ID")]
    model: Option<String>,
    /// Such as http://127.0.0.1:8080/v1 [default: Anthropic's]
    #[arg(long)]
    url: Option<String>,
    /// Read the key from the first line of standard input
    #[arg(long)]
    key_stdin: bool,
    /// The most that the model may write in one turn
    #[arg(long, value_name = "TOKENS")]
    max_tokens: Option<u32>,
    /// auto: the core tools and drawers. lite: a dozen, for small models
    #[arg(long, value_name = "auto|all|lite|none", value_parser = word::<ToolAccess>)]
    tools: Option<ToolAccess>,
}

#[derive(Args)]
#[group(required = true)]
pub struct Choices {
    /// "" is the oldest active agent
    #[arg(long, value_name = "AGENT")]
    default: Option<String>,
    /// Tried if a model fails before any tool has run. "" is none
    #[arg(long, value_name = "AGENT")]
    fallback: Option<String>,
    /// File a summary of the site as advice this often. 0 is never
    #[arg(long, value_name = "HOURS")]
    summary_hours: Option<u16>,
    #[arg(long, value_name = "en|ko")]
    summary_language: Option<Language>,
    /// Whether a model digests the library's documents and pages
    #[arg(long, value_name = "on|off", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    digests: Option<bool>,
}

fn word<T: DeserializeOwned>(typed: &str) -> serde_json::Result<T> {
    serde_json::from_value(typed.trim().to_lowercase().into())
}

pub fn run(folder: &Folder, command: AssistantCommand) -> Result<()> {
    let set = |change: SetAssistant| show(&Session::open(folder)?.call(&change)?);
    match command {
        AssistantCommand::Status(format) => {
            let settings = Session::open(folder)?.call(&GetAssistantSettings {})?;
            if format.json { print::json(&settings) } else { show(&settings) }
        }
        AssistantCommand::Add(new) => add(folder, new),
        AssistantCommand::Test { name } => test(folder, &name),
        AssistantCommand::Activate { name } => activate(&mut Session::open(folder)?, name, true),
        AssistantCommand::Deactivate { name } => activate(&mut Session::open(folder)?, name, false),
        AssistantCommand::Remove { name } => remove(folder, &name),
        AssistantCommand::Enable => set(SetAssistant { enabled: Some(true), ..Default::default() }),
        AssistantCommand::Disable => set(SetAssistant { enabled: Some(false), ..Default::default() }),
        AssistantCommand::Start => set(SetAssistant { running: Some(true), ..Default::default() }),
        AssistantCommand::Stop => set(SetAssistant { running: Some(false), ..Default::default() }),
        AssistantCommand::Set(Choices { default, fallback, summary_hours, summary_language, digests }) => {
            set(SetAssistant {
                default_agent: default,
                fallback_agent: fallback,
                summary_hours,
                summary_language,
                digests,
                ..Default::default()
            })
        }
        AssistantCommand::Skills(format) => skills(folder, format),
        AssistantCommand::Usage { days, format } => usage(folder, days, format),
    }
}

fn edit(session: &mut Session, tool: &(impl Tool + Serialize)) -> Result<()> {
    session.call_with::<_, IgnoredAny>(tool, Object::new()).map(drop)
}

/// The id of the entry that the agent of this name uses, or else of the entry of this name.
fn entry_of(settings: &AssistantSettings, name: &str) -> Option<String> {
    let key = NameKey::new(name);
    let of_agent =
        settings.agents.iter().find(|view| *view.agent.name.key() == key).map(|view| view.agent.entry_id);
    let own = || settings.entries.iter().find(|entry| *entry.name.key() == key).map(|entry| entry.entry_id);
    of_agent.or_else(own).map(|id| id.to_string())
}

fn has_agent(settings: &AssistantSettings, name: &str) -> bool {
    settings.agents.iter().any(|view| *view.agent.name.key() == NameKey::new(name))
}

fn add(folder: &Folder, new: NewModel) -> Result<()> {
    let NewModel { name, provider, model, url, key_stdin, max_tokens, tools } = new;
    let before = Session::open(folder)?.call(&GetAssistantSettings {})?;
    let (known, is_agent) = (entry_of(&before, &name), has_agent(&before, &name));
    let is_hosted =
        url.as_ref().map_or(provider == Some(Provider::Anthropic), |url| url.starts_with("https"));
    let key = if key_stdin {
        Some(sign_in::read_secret()?)
    } else if known.is_none() && is_hosted && std::io::stdin().is_terminal() {
        Some(rpassword::prompt_password("API key: ")?)
    } else {
        None
    };
    let (session, entry) = (&mut Session::open(folder)?, known.unwrap_or_else(|| name.clone()));
    edit(session, &SaveAiEntry { name: entry.clone(), provider, model, url, key, max_tokens })?;
    let options = AgentOptions { tool_access: tools, ..Default::default() };
    if is_agent {
        edit(session, &ModifyAiAgent { agent_id: name, name: None, entry_id: None, options })?;
        return show(&session.call(&GetAssistantSettings {})?);
    }
    edit(session, &CreateAiAgent { name: name.clone(), entry_id: entry, options })?;
    activate(session, name, true)
}

fn activate(session: &mut Session, agent_id: String, active: bool) -> Result<()> {
    edit(session, &ActivateAiAgent { agent_id, active })?;
    show(&session.call(&GetAssistantSettings {})?)
}

fn remove(folder: &Folder, name: &str) -> Result<()> {
    let session = &mut Session::open(folder)?;
    let before = session.call(&GetAssistantSettings {})?;
    let Some(entry_id) = entry_of(&before, name) else { bail!("there is no agent or model {name:?}") };
    let is_agent = has_agent(&before, name);
    if is_agent {
        edit(session, &DeleteAiAgent { agent_id: name.to_owned() })?;
    }
    let users = before.agents.iter().filter(|view| view.agent.entry_id.to_string() == entry_id).count();
    if !is_agent || users == 1 {
        edit(session, &DeleteAiEntry { entry_id })?;
    }
    show(&session.call(&GetAssistantSettings {})?)
}

fn test(folder: &Folder, name: &str) -> Result<()> {
    let mut session = Session::patient(folder)?;
    let entry_id =
        entry_of(&session.call(&GetAssistantSettings {})?, name).unwrap_or_else(|| name.to_owned());
    let tested = session.call(&TestAiEntry { entry_id })?;
    if let Some(fault) = tested.fault {
        bail!("{name} failed: {fault}");
    }
    let calls = if tested.calls_tools {
        "and called the tool"
    } else {
        "but called no tool, so it may be unable to read the site"
    };
    print::line(format!("{name} answered in {} ms, {calls}.", tested.milliseconds))
}

fn show(all: &AssistantSettings) -> Result<()> {
    if !all.agents.is_empty() {
        let rows = all.agents.iter().map(|view| {
            let entry = all.entries.iter().find(|entry| entry.entry_id == view.agent.entry_id);
            let states = [
                (view.agent.active, "active"),
                (!view.agent.active, "inactive"),
                (view.is_default, "default"),
                (view.is_fallback, "fallback"),
            ];
            [
                view.agent.name.to_string(),
                view.model.clone().unwrap_or_default(),
                entry.and_then(|entry| entry.url.as_ref()).map(ToString::to_string).unwrap_or_default(),
                if entry.is_some_and(|entry| entry.has_key) { "set" } else { "none" }.to_owned(),
                states
                    .into_iter()
                    .filter_map(|(holds, state)| holds.then_some(state))
                    .collect::<Vec<_>>()
                    .join(", "),
            ]
        });
        print::table(["agent", "model", "address", "key", "state"], rows)?;
    }
    if let Some(missing) = all.missing {
        return print::line(missing.to_string());
    }
    let summary = all.settings.summary_hours.map_or("off".to_owned(), |hours| format!("every {hours} h"));
    let digests = if all.settings.digests { "on" } else { "off" };
    print::line(format!("The assistant is running. Summary: {summary}. Digests: {digests}."))
}

fn skills(folder: &Folder, format: Format) -> Result<()> {
    let catalogue = Session::open(folder)?.call(&ListSkills {})?;
    print::warnings(&catalogue.faults);
    if format.json {
        return print::json(&catalogue.skills);
    }
    let rows = catalogue.skills.into_iter().map(|listed| {
        let modes = if listed.skill.public { "both" } else { "protected" };
        [
            listed.skill.name,
            listed.origin.to_string(),
            modes.to_owned(),
            listed.skill.description.chars().take(70).collect(),
        ]
    });
    print::table(["skill", "from", "mode", "description"], rows)
}

fn usage(folder: &Folder, days: usize, format: Format) -> Result<()> {
    let usage = Session::open(folder)?.call(&ListAiUsage { days: Some(days) })?;
    if format.json {
        return print::json(&usage);
    }
    let rows = usage.models.into_iter().map(|used| {
        let [input, cached, output] =
            [used.tokens.input, used.tokens.cached, used.tokens.output].map(|count| count.to_string());
        [used.model, used.runs.to_string(), used.failed.to_string(), input, cached, output]
    });
    print::table(["model", "runs", "failed", "tokens in", "of them cached", "tokens out"], rows)
}
