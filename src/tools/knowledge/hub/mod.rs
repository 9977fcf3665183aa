//! An outside knowledge server, as one user reaches it with an OAuth link of their own.

mod discovery;
pub(crate) mod linking;
mod table;
pub(crate) mod tokens;

use headgate_outbound::mcp::{McpError, RemoteResult, RemoteTool, Server};
use headgate_records::Record;
use headgate_site::Name;
use headgate_store::{Store, StoreError};
pub use linking::{CALLBACK_PATH, CONNECT_PATH};
pub(crate) use table::{forget, linked_users};
use url::Url;

use crate::connections::KnowledgeServer;
use crate::{Context, Failure, Object};

/// No other tool of the server is ever listed or called.
pub const TOOLS: [&str; 3] = ["search_nodes", "get_node", "add_knowledge"];

#[derive(Clone)]
pub struct Hub {
    server: KnowledgeServer,
    store: Store,
    user: Name,
}

#[derive(Debug, thiserror::Error)]
pub enum HubError {
    #[error("The user has not connected their account at the knowledge server, or its link has ended.")]
    NeedsConnecting,
    #[error("This link has expired, has been used, or is another user's.")]
    BadTicket,
    #[error("The knowledge server cannot be used: {0}.")]
    Failed(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

fn failed(why: impl ToString) -> HubError {
    HubError::Failed(why.to_string())
}

impl From<HubError> for Failure {
    fn from(error: HubError) -> Self {
        Self::failed(error)
    }
}

impl Hub {
    /// `None` while the site uses its own library.
    pub async fn of(context: &Context, user: &Name) -> Result<Option<Self>, StoreError> {
        let server = context.store.read(KnowledgeServer::load).await?;
        Ok(server.map(|server| Self { server, store: context.store.clone(), user: user.clone() }))
    }

    pub fn url(&self) -> &Url {
        &self.server.url
    }

    pub fn host(&self) -> String {
        self.server.label()
    }

    pub async fn tools(&self) -> Result<Vec<RemoteTool>, HubError> {
        let mut tools = self.as_user(Server::tools).await?;
        tools.retain(|tool| TOOLS.contains(&tool.name.as_str()));
        Ok(tools)
    }

    pub async fn search(&self, arguments: &Object) -> Result<RemoteResult, HubError> {
        self.call(TOOLS[0], arguments).await
    }

    pub async fn get(&self, arguments: &Object) -> Result<RemoteResult, HubError> {
        self.call(TOOLS[1], arguments).await
    }

    /// Only the gate leads here.
    pub(super) async fn add(&self, arguments: &Object) -> Result<RemoteResult, HubError> {
        self.call(TOOLS[2], arguments).await
    }

    async fn call(&self, tool: &str, arguments: &Object) -> Result<RemoteResult, HubError> {
        self.as_user(|server| server.call(tool.to_owned(), arguments.clone())).await
    }

    /// What was refused with 401 has not run, so it may be sent again with a new token.
    async fn as_user<T, Work: Future<Output = Result<T, McpError>>>(
        &self,
        work: impl Fn(Server) -> Work,
    ) -> Result<T, HubError> {
        let mut refused = None;
        for _ in 0..2 {
            let token = self.access_token(refused).await?;
            match work(Server { url: self.server.url.clone(), bearer: Some(token.clone()) }).await {
                Err(McpError::Unauthorized { .. }) => refused = Some(token),
                outcome => return outcome.map_err(failed),
            }
        }
        Err(HubError::NeedsConnecting)
    }
}
