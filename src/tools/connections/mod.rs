//! What the built-in assistant is connected to outside the site: MCP servers for public mode, the
//! sandbox, and a knowledge server. Only people set these up.

mod knowledge_server;
mod manage;
mod offered;
mod record;
pub mod sandbox;
mod view;

use headgate_access::Permission;
pub use knowledge_server::{KnowledgeServer, SetKnowledgeServer, UnlinkKnowledge};
pub use manage::{AddConnection, AllowConnection, RemoveConnection, TestConnection};
pub use offered::{OfferedTool, offered};
pub use record::{AllowedHosts, ConnectionId, McpConnection, SecretName, Trial};
pub use view::{ConnectionView, Connections, KnowledgeServerView, ListConnections, ToolView};

use super::{Class, Drawer, Spec};

/// They need the daemon, whose environment has the allowed hosts and the credentials. A credential that is
/// pasted in by mistake must not reach the audit.
const fn spec(name: &'static str, title: &'static str, description: &'static str) -> Spec {
    Spec::new(name, title, Drawer::System, Class::Record, description)
        .for_people_only()
        .needing(Permission::EditUsers)
        .with_secret_arguments()
}
