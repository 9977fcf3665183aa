//! What an administrator is shown of the connections.

use headgate_access::Permission;
use headgate_records as records;
use headgate_site::{Name, Site};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AllowedHosts, ConnectionId, KnowledgeServer, McpConnection, spec};
use crate::knowledge::hub;
use crate::{Caller, Class, Context, Failure, ReadTool, Spec, Tool};

#[derive(Debug, Serialize, Deserialize)]
pub struct Connections {
    pub connections: Vec<ConnectionView>,
    pub allowed_hosts: Vec<String>,
    pub knowledge_server: Option<KnowledgeServerView>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ConnectionView {
    pub connection_id: ConnectionId,
    pub name: Name,
    pub url: String,
    /// A variable's name.
    pub secret: Option<String>,
    pub enabled: bool,
    pub public: bool,
    pub tested_at: Option<String>,
    pub fault: Option<String>,
    pub tools: Vec<ToolView>,
    /// Why public mode does not get it.
    pub withheld: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ToolView {
    pub name: String,
    pub description: String,
    pub read_only: bool,
    pub allowed: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct KnowledgeServerView {
    pub url: String,
    pub client_id: Option<String>,
    pub secret: Option<String>,
    pub linked_users: Vec<Name>,
}

impl ConnectionView {
    pub(super) fn of(connection_id: ConnectionId, connection: McpConnection, site: &Site) -> Self {
        let withheld = connection.for_public_mode(&AllowedHosts::of_daemon()).err();
        let McpConnection { name, url, secret, enabled, public, trial, tools, allowed } = connection;
        let tools = tools.into_iter().map(|tool| ToolView {
            allowed: allowed.contains(&tool.name),
            name: tool.name,
            description: tool.description,
            read_only: tool.read_only,
        });
        Self {
            connection_id,
            name,
            url: url.into(),
            secret: secret.map(|name| name.0),
            enabled,
            public,
            tested_at: trial.as_ref().map(|trial| site.local_time(trial.at)),
            fault: trial.and_then(|trial| trial.fault),
            tools: tools.collect(),
            withheld,
        }
    }
}

impl Connections {
    pub(super) async fn of(context: &Context) -> Result<Self, Failure> {
        let stored = context.store.read(|db| {
            Ok((records::list::<McpConnection>(db)?, KnowledgeServer::load(db)?, hub::linked_users(db)?))
        });
        let ((rows, server, linked_users), site) = (stored.await?, context.engine.site());
        Ok(Self {
            connections: rows.into_iter().map(|row| ConnectionView::of(row.id, row.record, &site)).collect(),
            allowed_hosts: AllowedHosts::of_daemon().0.iter().map(ToString::to_string).collect(),
            knowledge_server: server.map(|server| KnowledgeServerView {
                url: server.url.into(),
                client_id: server.client_id,
                secret: server.secret.map(|name| name.0),
                linked_users,
            }),
        })
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListConnections {}

impl Tool for ListConnections {
    const SPEC: Spec = Spec {
        class: Class::Read,
        ..spec(
            "list_connections",
            "List connections",
            "The MCP servers for public mode, why any is withheld, and the knowledge server.",
        )
    }
    .needing(Permission::ViewSettings);
    type Output = Connections;
}

impl ReadTool for ListConnections {
    async fn read(self, context: &Context, _: &Caller) -> Result<Connections, Failure> {
        Connections::of(context).await
    }
}
