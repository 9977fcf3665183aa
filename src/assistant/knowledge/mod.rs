//! Protected mode's `search_nodes`, `get_node` and `add_knowledge`, over the site's library or an outside server.

mod definitions;

use std::sync::OnceLock;

use async_trait::async_trait;
use definitions::{GetNode, SearchNodes};
use headgate_outbound::mcp::RemoteResult;
use headgate_records::knowledge::Visibility;
use headgate_store::StoreError;
use headgate_tools::knowledge::hub::{Hub, HubError};
use headgate_tools::knowledge::{KnowledgeGet, KnowledgeSave, KnowledgeSearch};
use headgate_tools::{Caller, Gate, Object, Tool};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;

use crate::{Knowledge, ToolDefinition, ToolOutput};

const CARD_IS_SENT: &str = "They are being sent a card to connect it. Say so, answer what you can without that \
knowledge, and tell them to ask again once they have connected.";
const FIRST_STEP: &str = "Nothing is saved yet. If this is what the user asked for, call add_knowledge again with the \
same arguments and confirm true.";

/// For one request of one user.
pub struct KnowledgeTools {
    gate: Gate,
    shelf: Result<Shelf, StoreError>,
    definitions: Vec<ToolDefinition>,
    /// What has been through the first step, and not yet through the second.
    previewed: Mutex<Vec<KnowledgeSave>>,
    needs_connecting: OnceLock<NeedsConnecting>,
}

enum Shelf {
    Library,
    Outside(Hub),
    Unlinked(Hub),
}

/// The user must connect their account at the knowledge server, and then ask again.
#[derive(Clone, Debug)]
pub struct NeedsConnecting {
    /// For ten minutes, and for that user alone.
    pub url: String,
    /// Its host.
    pub server: String,
}

impl KnowledgeTools {
    pub async fn open(gate: &Gate, asker: &Caller) -> Self {
        let (shelf, theirs) = match Hub::of(gate.context(), &asker.identity.user).await {
            Ok(Some(hub)) => match hub.tools().await {
                Err(HubError::NeedsConnecting) => (Ok(Shelf::Unlinked(hub)), Vec::new()),
                // If it is in trouble, a call says so. A question about valves need not.
                tools => (Ok(Shelf::Outside(hub)), tools.unwrap_or_default()),
            },
            library => (library.map(|_| Shelf::Library), Vec::new()),
        };
        let (previewed, needs_connecting) = Default::default();
        Self { gate: gate.clone(), shelf, definitions: definitions::of(&theirs), previewed, needs_connecting }
    }

    /// After the run: set if the model wanted knowledge that the user has no link to.
    pub fn needs_connecting(&self) -> Option<NeedsConnecting> {
        self.needs_connecting.get().cloned()
    }

    async fn dispatch(
        &self,
        caller: &Caller,
        name: &str,
        arguments: Object,
    ) -> serde_json::Result<ToolOutput> {
        Ok(match (&self.shelf, name) {
            (Err(error), _) => ToolOutput::error(error.to_string()),
            (Ok(Shelf::Unlinked(hub)), _) => self.told(hub, Err(HubError::NeedsConnecting)).await,
            (_, "add_knowledge") => self.add(caller, arguments).await?,
            (Ok(Shelf::Outside(hub)), "search_nodes") => self.told(hub, hub.search(&arguments).await).await,
            (Ok(Shelf::Outside(hub)), "get_node") => self.told(hub, hub.get(&arguments).await).await,
            (Ok(Shelf::Library), "search_nodes") => {
                let SearchNodes { query, limit } = serde_json::from_value(arguments.into())?;
                self.through_gate(caller, &KnowledgeSearch { query, top_k: limit, tags: None }, false).await?
            }
            (Ok(Shelf::Library), "get_node") => {
                let GetNode { id } = serde_json::from_value(arguments.into())?;
                self.through_gate(caller, &KnowledgeGet { knowledge_id: id }, false).await?
            }
            _ => ToolOutput::error(format!("There is no tool {name:?}.")),
        })
    }

    async fn add(&self, caller: &Caller, mut node: Object) -> serde_json::Result<ToolOutput> {
        let is_confirmed = node.shift_remove("confirm") == Some(Value::Bool(true));
        let visibility: Option<Visibility> =
            serde_json::from_value(node.shift_remove("visibility").unwrap_or_default())?;
        let save = KnowledgeSave { visibility: visibility.unwrap_or(Visibility::Personal), node };
        let was_previewed = self.previewed.lock().extract_if(.., |earlier| *earlier == save).count() > 0;
        if is_confirmed && was_previewed {
            return self.through_gate(caller, &save, false).await;
        }
        let preview = self.through_gate(caller, &save, true).await?;
        if preview.is_error {
            return Ok(preview);
        }
        self.previewed.lock().push(save);
        Ok(ToolOutput::ok(format!("{}\n{FIRST_STEP}", preview.text)))
    }

    async fn through_gate<T: Tool + Serialize + Sync>(
        &self,
        caller: &Caller,
        tool: &T,
        dry_run: bool,
    ) -> serde_json::Result<ToolOutput> {
        let mut arguments: Object = serde_json::from_value(serde_json::to_value(tool)?)?;
        arguments.extend(dry_run.then(|| ("dry_run".to_owned(), true.into())));
        let reply = self.gate.call(caller.clone(), T::SPEC.name, arguments).await;
        Ok(ToolOutput { links: crate::reach::sources(&reply), ..reply.into() })
    }

    async fn told(&self, hub: &Hub, outcome: Result<RemoteResult, HubError>) -> ToolOutput {
        let error = match outcome {
            Ok(result) => return ToolOutput { links: links_to(hub, &result.text), ..result.into() },
            Err(error @ HubError::NeedsConnecting) => self
                .invite(hub)
                .await
                .map_or_else(|fault| format!("{error} {fault}"), |()| format!("{error} {CARD_IS_SENT}")),
            Err(error) => error.to_string(),
        };
        ToolOutput::error(error)
    }

    /// The link goes on the card, and never to the model.
    async fn invite(&self, hub: &Hub) -> Result<(), HubError> {
        if self.needs_connecting.get().is_none() {
            let url = self.gate.context().link(&hub.invite(Timestamp::now()).await?);
            self.needs_connecting.get_or_init(|| NeedsConnecting { url, server: hub.host() });
        }
        Ok(())
    }
}

/// An answer may link to the server's own pages. Any other address could be one that a model has saved there.
fn links_to(hub: &Hub, text: &str) -> Vec<String> {
    let words = text.split(|letter: char| letter.is_whitespace() || "\"'<>()[]\\".contains(letter));
    let is_its = |word: &&str| url::Url::parse(word).is_ok_and(|url| url.origin() == hub.url().origin());
    words.filter(is_its).map(str::to_owned).collect()
}

#[async_trait]
impl Knowledge for KnowledgeTools {
    fn tools(&self) -> Vec<ToolDefinition> {
        self.definitions.clone()
    }

    async fn call(&self, assistant: &Caller, name: &str, arguments: Object) -> ToolOutput {
        let output = self.dispatch(assistant, name, arguments).await;
        output.unwrap_or_else(|error| ToolOutput::error(format!("The arguments are wrong: {error}.")))
    }
}
