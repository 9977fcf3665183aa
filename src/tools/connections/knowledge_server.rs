//! The outside MCP server that stands in for the site's library in Teams, if there is one.

use headgate_records::{self as records, Record, Stamp};
use headgate_site::{Name, is_confidential};
use headgate_store::StoreError;
use rusqlite::Connection;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;
use uuid::Uuid;

use super::record::plain_url;
use super::{ConnectionId, Connections, SecretName, spec};
use crate::knowledge::{hub, line};
use crate::record::not_found;
use crate::{Change, Context, Failure, Preview, Spec, Tool, WriteTool};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KnowledgeServer {
    pub url: Url,
    /// Without one, Headgate registers itself.
    pub client_id: Option<String>,
    pub secret: Option<SecretName>,
}

impl Record for KnowledgeServer {
    type Id = ConnectionId;
    const KIND: &'static str = "knowledge_server";

    fn label(&self) -> String {
        self.url.host_str().unwrap_or_default().to_owned()
    }
}

impl KnowledgeServer {
    pub(crate) fn load(db: &Connection) -> Result<Option<Self>, StoreError> {
        Ok(records::list::<Self>(db)?.pop().map(|row| row.record))
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SetKnowledgeServer {
    /// Its MCP address. Without one, the site's own library is used again.
    pub url: Option<String>,
    /// For a server where clients cannot register themselves.
    pub client_id: Option<String>,
    /// The name of a HEADGATE_MCP_SECRET_ variable with that client's secret.
    pub secret: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub enum KnowledgeSetting {
    Server(Option<KnowledgeServer>),
    Unlink(Name),
}

impl Tool for SetKnowledgeServer {
    const SPEC: Spec = spec(
        "set_knowledge_server",
        "Set the knowledge server",
        "Has search_nodes, get_node and add_knowledge use an outside MCP server. A change ends every user's link.",
    );
    type Output = Connections;
}

impl WriteTool for SetKnowledgeServer {
    type Change = KnowledgeSetting;

    fn propose(self, _: &Context) -> Result<KnowledgeSetting, Failure> {
        let Some(typed) = self.url.filter(|url| !url.trim().is_empty()) else {
            return Ok(KnowledgeSetting::Server(None));
        };
        let (url, client_id) = (plain_url(&typed)?, line("client_id", self.client_id)?);
        let secret = SecretName::parse(self.secret.as_deref())?;
        if !is_confidential(&url) {
            return Err(Failure::invalid("url is an https address, unless the server is on this machine."));
        } else if secret.is_some() && client_id.is_none() {
            return Err(Failure::invalid("secret goes with client_id."));
        }
        Ok(KnowledgeSetting::Server(Some(KnowledgeServer { url, client_id, secret })))
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct UnlinkKnowledge {
    pub user: String,
}

impl Tool for UnlinkKnowledge {
    const SPEC: Spec =
        spec("unlink_knowledge", "End a knowledge link", "Forgets a user's tokens for the knowledge server.");
    type Output = Connections;
}

impl WriteTool for UnlinkKnowledge {
    type Change = KnowledgeSetting;

    fn propose(self, context: &Context) -> Result<KnowledgeSetting, Failure> {
        let user = context.access.user(&self.user).ok_or_else(|| not_found("user", &self.user))?;
        Ok(KnowledgeSetting::Unlink(user.name))
    }
}

impl KnowledgeSetting {
    fn sentence(&self) -> String {
        match self {
            Self::Server(Some(server)) => format!("Take knowledge from {}.", server.url),
            Self::Server(None) => "Take knowledge from the site's library.".to_owned(),
            Self::Unlink(user) => format!("End the link of {user} to the knowledge server."),
        }
    }
}

impl Change for KnowledgeSetting {
    type Output = Connections;

    fn preview(&self, _: &Context) -> Result<Preview, Failure> {
        Ok(Preview::of(self.sentence()))
    }

    async fn apply(self, context: &Context, by: &Name) -> Result<Connections, Failure> {
        let stamp = Stamp::now(by);
        let written = context.store.write(move |db| match self {
            Self::Unlink(user) => hub::forget(db, Some(&user)),
            Self::Server(new) if new == KnowledgeServer::load(db)? => Ok(()),
            Self::Server(new) => {
                for old in records::list::<KnowledgeServer>(db)? {
                    records::delete::<KnowledgeServer>(db, old.id, old.version)?;
                }
                new.map_or(Ok(()), |new| records::create(db, Uuid::new_v4().into(), &new, &stamp))?;
                hub::forget(db, None)
            }
        });
        written.await?;
        Connections::of(context).await
    }

    fn audit_note(&self) -> Option<String> {
        Some(self.sentence())
    }
}
