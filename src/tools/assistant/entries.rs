//! Models' addresses and keys. They decide where the site's data goes, so only an administrator sets them, in person.

use std::time::Instant;

use headgate_access::{Module, Permission};
use headgate_outbound::is_public;
use headgate_outbound::model::{Dialogue, Ending, Endpoint, ModelError, Provider, ToolDefinition};
use headgate_records::assistant::{Entry, EntryId, Setup};
use headgate_records::{self as records, Row};
use headgate_site::{Hidden, Name, is_bare};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::{Host, Url};

use super::{for_people, free_name};
use crate::record::{Edit, Edited, limits, look_up};
use crate::several::given;
use crate::{Caller, Class, Context, Drawer, Failure, Object, ReadTool, ReasonCode, Spec, Tool, WriteTool};

const ANTHROPIC: &str = "https://api.anthropic.com/v1";
const LONGEST_KEY: usize = 1000;
const LOCAL_ENDINGS: [&str; 5] = [".local", ".lan", ".internal", ".home.arpa", ".localhost"];

#[derive(Debug, Serialize, Deserialize)]
pub struct EntryView {
    pub entry_id: EntryId,
    pub name: Name,
    pub provider: Provider,
    pub model: String,
    /// For people.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<Url>,
    pub has_key: bool,
    pub max_tokens: Option<u32>,
}

impl EntryView {
    pub(super) fn of(row: &Row<Entry>, caller: &Caller) -> Self {
        let Entry { name, endpoint } = row.record.clone();
        Self {
            entry_id: row.id,
            name,
            provider: endpoint.provider,
            model: endpoint.model,
            url: caller.is_person().then_some(endpoint.url),
            has_key: endpoint.key.is_some(),
            max_tokens: endpoint.max_tokens,
        }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListAiEntries {}

#[derive(Debug, Serialize, Deserialize)]
pub struct Entries {
    pub count: usize,
    pub entries: Vec<EntryView>,
}

impl Tool for ListAiEntries {
    const SPEC: Spec = Spec::new(
        "list_ai_entries",
        "Registered models",
        Drawer::System,
        Class::Read,
        "The models that an administrator has registered, for create_ai_agent's entry_id.",
    )
    .in_module(Module::Admin)
    .working_offline();
    type Output = Entries;
}

impl ReadTool for ListAiEntries {
    async fn read(self, context: &Context, caller: &Caller) -> Result<Entries, Failure> {
        let rows = context.store.read(records::list::<Entry>).await?;
        Ok(Entries {
            count: rows.len(),
            entries: rows.iter().map(|row| EntryView::of(row, caller)).collect(),
        })
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SaveAiEntry {
    pub name: String,
    /// `anthropic`, or `openai` for any server with its chat completions.
    #[schemars(with = "Option<String>")]
    pub provider: Option<Provider>,
    /// The provider's id for it.
    pub model: Option<String>,
    /// Such as `http://127.0.0.1:8080/v1`. Anthropic's is the default.
    pub url: Option<String>,
    /// A key is kept until another is given, or the address moves to another server.
    pub key: Option<String>,
    /// Of one turn. 0 is the default.
    pub max_tokens: Option<u32>,
}

impl Tool for SaveAiEntry {
    const SPEC: Spec = for_people(
        "save_ai_entry",
        "Register a model",
        Class::Approval,
        Permission::EditUsers,
        "Registers a model's address and key, or changes those of the entry with this name.",
    )
    .with_secret_arguments();
    type Output = Edited;
}

impl WriteTool for SaveAiEntry {
    type Change = Edit<Entry>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        let row = match look_up::<Entry>(context, &self.name) {
            Err(failure) if failure.reason == Some(ReasonCode::TargetNotFound) => None,
            found => Some(found?),
        };
        let name = match &row {
            Some(row) => row.record.name.clone(),
            None => free_name::<Entry>(context, &self.name, None)?,
        };
        let entry = Entry { name, endpoint: self.endpoint(row.as_ref().map(|row| &row.record.endpoint))? };
        let note = format!("\"{}\" is {} at {}.", entry.name, entry.endpoint.model, entry.endpoint.url);
        let edit = match row {
            Some(row) => Edit::change(row, entry),
            None => Edit::create(entry),
        };
        Ok(edit.audited_as(note))
    }
}

impl SaveAiEntry {
    fn endpoint(self, old: Option<&Endpoint>) -> Result<Endpoint, Failure> {
        let provider = self.provider.or(old.map(|old| old.provider));
        let provider = provider.ok_or_else(|| Failure::invalid("Give a provider: anthropic or openai."))?;
        let model = given(self.model).or(old.map(|old| old.model.clone()));
        let model =
            model.ok_or_else(|| Failure::invalid("Give the model's id, such as claude-sonnet-5-5."))?;
        let url = match (given(self.url), old.filter(|old| old.provider == provider), provider) {
            (Some(typed), ..) => address(&typed)?,
            (None, Some(old), _) => old.url.clone(),
            (None, None, Provider::Anthropic) => address(ANTHROPIC)?,
            (None, None, Provider::OpenAi) => {
                return Err(Failure::invalid("Give the server's url, such as http://127.0.0.1:8080/v1."));
            }
        };
        let key = match given(self.key) {
            Some(typed) => Some(key(&typed)?),
            None => old.filter(|old| old.url.origin() == url.origin()).and_then(|old| old.key.clone()),
        };
        if key.is_none() && url.as_str() == ANTHROPIC {
            return Err(Failure::invalid("Anthropic's API needs a key."));
        }
        let max_tokens = self.max_tokens.or(old.and_then(|old| old.max_tokens)).filter(|most| *most > 0);
        Ok(Endpoint { provider, url, model: limits::prose("model", &model, 200)?, key, max_tokens })
    }
}

/// People paste a server's root, or the whole address of its one call.
fn address(typed: &str) -> Result<Url, Failure> {
    let url = Url::parse(typed.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.ok_or_else(|| Failure::invalid("The url must start with https:// or http://."))?;
    if !is_bare(&url) {
        return Err(Failure::invalid("The url can hold no login, `?` or `#`. Give a secret as the key."));
    }
    let is_local = match url.host() {
        Some(Host::Ipv4(address)) => !is_public(address.into()),
        Some(Host::Ipv6(address)) => !is_public(address.into()),
        Some(Host::Domain(name)) => {
            !name.contains('.') || LOCAL_ENDINGS.iter().any(|end| name.ends_with(end))
        }
        None => false,
    };
    if url.scheme() == "http" && !is_local {
        return Err(Failure::invalid(
            "Plain http is only for a server on the site's own network. Use https.",
        ));
    }
    let path =
        url.path().trim_end_matches('/').trim_end_matches("/chat/completions").trim_end_matches("/messages");
    let path = if path.is_empty() { "/v1" } else { path }.to_owned();
    url.set_path(&path);
    Ok(url)
}

fn key(typed: &str) -> Result<Hidden, Failure> {
    let key = typed.trim_start_matches('\u{feff}').trim();
    if key.is_empty() || key.len() > LONGEST_KEY || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Failure::invalid("That is not a key, which is one word of ASCII. Copy it again."));
    }
    Ok(Hidden(key.to_owned()))
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct DeleteAiEntry {
    pub entry_id: String,
}

impl Tool for DeleteAiEntry {
    const SPEC: Spec = for_people(
        "delete_ai_entry",
        "Remove a model",
        Class::Approval,
        Permission::EditUsers,
        "Forgets the address and key of a model that no agent uses.",
    );
    type Output = Edited;
}

impl WriteTool for DeleteAiEntry {
    type Change = Edit<Entry>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        let row = look_up::<Entry>(context, &self.entry_id)?;
        if let Some(agent) =
            context.read(Setup::load)?.agents.iter().find(|agent| agent.record.entry_id == row.id)
        {
            return Err(Failure::failed(format!(
                "The agent \"{}\" uses it. Delete that first.",
                agent.record.name
            )));
        }
        Ok(Edit::delete(row))
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct TestAiEntry {
    pub entry_id: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct EntryTested {
    /// `None` if it answered.
    pub fault: Option<String>,
    /// Whether it called the tool that it was told to. One that does not cannot read the site.
    pub calls_tools: bool,
    pub milliseconds: u64,
}

// A read, so that a slow model holds up no edit.
impl Tool for TestAiEntry {
    const SPEC: Spec = for_people(
        "test_ai_entry",
        "Try a model",
        Class::Read,
        Permission::EditUsers,
        "Asks a registered model to make one tool call. Nothing of the site is sent.",
    )
    .reaching_outside();
    type Output = EntryTested;
}

impl ReadTool for TestAiEntry {
    async fn read(self, context: &Context, _: &Caller) -> Result<EntryTested, Failure> {
        let row = context.off_thread(move |context| look_up::<Entry>(context, &self.entry_id)).await?;
        let schema = [("type", json!("object")), ("properties", json!({}))];
        let ping = ToolDefinition {
            name: "ping".to_owned(),
            description: "Confirms the connection.".to_owned(),
            schema: Object::from_iter(schema.map(|(key, value)| (key.to_owned(), value))),
        };
        let mut dialogue =
            Dialogue::new(row.record.endpoint, None, "This is a connection test.".to_owned(), vec![ping]);
        dialogue.add_question("Call the tool ping.");
        let started = Instant::now();
        let turn = dialogue.next_turn(0).await;
        let in_full = |error: &ModelError| match error.remark() {
            Some(remark) => format!("{error}: {remark}"),
            None => error.to_string(),
        };
        Ok(EntryTested {
            fault: turn.as_ref().err().map(in_full),
            calls_tools: turn.is_ok_and(|turn| matches!(turn.ending, Ending::Calls(_))),
            milliseconds: started.elapsed().as_millis() as u64,
        })
    }
}
