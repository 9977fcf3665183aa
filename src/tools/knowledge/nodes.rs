//! What the built-in assistant's `get_node` and `add_knowledge` do behind the gate. Neither is listed.

use headgate_access::{Module, Switch};
use headgate_records::knowledge::{self, Found, Provenance, State, Visibility};
use headgate_site::Name;
use headgate_store::audit::Door;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;
use uuid::Uuid;

use super::hub::Hub;
use super::search::Passage;
use super::shelve::Shelving;
use super::{KnowledgeShelve, LONGEST_TEXT, spec};
use crate::connections::KnowledgeServer;
use crate::failure::to_object;
use crate::record::{changed_meanwhile, not_found};
use crate::{
    Caller, Change, Class, Context, Failure, Object, Preview, ReadTool, ReasonCode, SiteLock, Spec, Target,
    Tool, WriteTool,
};

const BLOCKED: &str = "Sharing is not allowed until an administrator runs `headgate ai share-knowledge on`.";

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct KnowledgeGet {
    pub knowledge_id: String,
}

impl Tool for KnowledgeGet {
    const SPEC: Spec =
        spec("knowledge_get", "Read knowledge", Class::Read, "One item that a search could find.")
            .in_module(Module::Library);
    type Output = Passage;
}

impl ReadTool for KnowledgeGet {
    async fn read(self, context: &Context, caller: &Caller) -> Result<Passage, Failure> {
        let (reader, id) = (super::reader(caller), self.knowledge_id.trim().to_lowercase());
        let item = context.store.read(move |db| knowledge::get(db, &reader, &id)).await?;
        let site = context.engine.site();
        let item = item.filter(|item| {
            let is_cited = match item.state {
                State::Confirmed => true,
                State::Unconfirmed => !context.is_on(Switch::CiteConfirmedOnly),
                State::Retired => false,
            };
            is_cited
                && !item.has_expired(Timestamp::now())
                && item.sensor.is_none_or(|id| site.input(id).is_some())
        });
        let item = item.ok_or_else(|| not_found("item", &self.knowledge_id))?;
        Ok(Passage::of(Found::Item(item.into()), &site, context))
    }
}

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct KnowledgeSave {
    pub visibility: Visibility,
    /// title, content and tags; or the knowledge server's own arguments.
    pub node: Object,
}

/// A node for the site's library.
#[derive(Deserialize, JsonSchema)]
pub struct Note {
    title: Option<String>,
    content: String,
    #[serde(default)]
    tags: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Saving {
    id: Uuid,
    visibility: Visibility,
    /// All that is saved, for the person who approves it.
    lines: Vec<String>,
    shelf: Shelf,
}

#[derive(Serialize, Deserialize)]
enum Shelf {
    Library(Box<Shelving>),
    Outside { server: Url, arguments: Object },
}

impl Tool for KnowledgeSave {
    const SPEC: Spec = spec(
        "knowledge_save",
        "Save knowledge",
        Class::Config,
        "Saves a personal note at once, and a shared one when a person agrees and sharing is allowed.",
    )
    .needing(headgate_access::Permission::EditOwnAccount)
    // It only records, and may wait for an outside server.
    .locking(SiteLock::None)
    .in_module(Module::Library);
    type Output = Object;
}

impl WriteTool for KnowledgeSave {
    type Change = Saving;

    fn propose(self, context: &Context) -> Result<Saving, Failure> {
        let Self { visibility, mut node } = self;
        // A user links their account for the built-in assistant, and not for every key of theirs.
        let is_built_in = context.caller.is_built_in();
        let (lines, shelf) = match context.read(KnowledgeServer::load)?.filter(|_| is_built_in) {
            Some(server) => {
                let line = |(key, value): (&String, &Value)| {
                    format!("{key}: {}", value.as_str().map_or_else(|| value.to_string(), str::to_owned))
                };
                let lines: Vec<_> = node.iter().map(line).collect();
                if lines.iter().map(|line| line.chars().count()).sum::<usize>() > LONGEST_TEXT {
                    return Err(Failure::invalid(format!("A note has {LONGEST_TEXT} characters at most.")));
                }
                node.insert("visibility".into(), serde_json::to_value(visibility)?);
                node.insert("confirm".into(), true.into());
                (lines, Shelf::Outside { server: server.url, arguments: node })
            }
            None => {
                let Note { title, content, tags } =
                    serde_json::from_value(node.into()).map_err(Failure::invalid)?;
                let note = KnowledgeShelve {
                    heading: title,
                    content,
                    tags: tags.join(","),
                    visibility,
                    ..Default::default()
                };
                let item = note.into_item(Provenance::AiCurated, context)?;
                let tags: Vec<_> = item.content.tags.iter().map(Name::as_str).collect();
                let lines = vec![
                    format!("title: {}", item.content.heading),
                    format!("content: {}", item.content.text),
                    format!("tags: {}", tags.join(", ")),
                ];
                (lines, Shelf::Library(Box::new(Shelving(item))))
            }
        };
        Ok(Saving { id: Uuid::new_v4(), visibility, lines, shelf })
    }
}

impl Saving {
    fn is_blocked(&self, context: &Context) -> bool {
        self.visibility == Visibility::Shared && !context.is_on(Switch::ShareKnowledge)
    }
}

impl Change for Saving {
    type Output = Object;

    fn preview(&self, context: &Context) -> Result<Preview, Failure> {
        let place = match &self.shelf {
            Shelf::Library(_) => "in the site's library".to_owned(),
            Shelf::Outside { server, .. } => format!("at {}", server.host_str().unwrap_or_default()),
        };
        let summary = match self.visibility {
            Visibility::Personal => format!("Save a personal note {place}."),
            Visibility::Shared => format!("Share a note with everyone {place}."),
        };
        let conflicts = Vec::from_iter(self.is_blocked(context).then(|| BLOCKED.to_owned()));
        Ok(Preview { effects: self.lines.clone(), conflicts, ..Preview::of(summary) })
    }

    async fn apply(self, context: &Context, by: &Name) -> Result<Object, Failure> {
        if self.is_blocked(context) {
            return Err(Failure::refused(ReasonCode::SharingBlocked, BLOCKED));
        }
        let (server, arguments) = match self.shelf {
            Shelf::Library(shelving) => return to_object((*shelving).apply(context, by).await?),
            Shelf::Outside { server, arguments } => (server, arguments),
        };
        let hub = Hub::of(context, &context.caller.identity.user).await?.filter(|hub| *hub.url() == server);
        let result = hub.ok_or_else(|| changed_meanwhile("knowledge server"))?.add(&arguments).await;
        // A call that failed on its way back may have been carried out.
        let result = result.map_err(|error| Failure {
            in_doubt: matches!(error, super::hub::HubError::Failed(_)),
            ..Failure::from(error)
        })?;
        if result.is_error {
            return Err(Failure::failed(result.text));
        }
        Ok(Object::from_iter([("message".to_owned(), result.text.into())]))
    }

    fn ignores_groups(&self) -> bool {
        true
    }

    fn targets(&self) -> Vec<Target> {
        vec![Target::record(knowledge::TABLE, self.id)]
    }

    fn steps(&self) -> Vec<(Spec, Vec<Target>)> {
        super::rights_over(self.visibility, KnowledgeSave::SPEC, self.targets())
    }

    fn is_inert(&self) -> bool {
        self.visibility == Visibility::Personal
    }
}

/// From Teams, the only way to share is through [`KnowledgeSave`] and its card.
pub(super) fn check_may_shelve(context: &Context, visibility: Visibility) -> Result<(), Failure> {
    if context.caller.door == Door::Teams && visibility == Visibility::Shared {
        let message = "From Teams, give visibility personal, or share with add_knowledge.";
        return Err(Failure::refused(ReasonCode::SharingBlocked, message));
    }
    Ok(())
}
