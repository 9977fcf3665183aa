//! Public mode's tools: web search, read-only MCP connections and a sandbox. None leads to the site.

mod sandbox;
mod shared;
mod shell;
mod skills;
mod workspace;

use std::path::Path;

use async_trait::async_trait;
use headgate_store::Store;
use headgate_tools::connections::{self, AllowedHosts, OfferedTool, offered};
use headgate_tools::{Gate, Object};
pub use sandbox::{enter, serve_inside};
pub use shared::{SharedFiles, Signature};
use shell::Shell;

use crate::{ToolDefinition, ToolOutput, Toolbox};

const WEB_SEARCHES: u32 = 5;

/// For one request. Dropping it ends the sandbox.
pub struct PublicTools {
    store: Store,
    hosts: AllowedHosts,
    remote: Vec<OfferedTool>,
    shell: Option<Shell>,
}

impl PublicTools {
    pub async fn open(gate: &Gate) -> Self {
        Self::with(gate, &connections::sandbox::socket(), AllowedHosts::of_daemon()).await
    }

    pub(crate) async fn with(gate: &Gate, sandbox: &Path, hosts: AllowedHosts) -> Self {
        let store = gate.context().store.clone();
        let remote = offered(&store, &hosts).await;
        let remote = remote.inspect_err(|error| tracing::warn!("Public mode has no connections: {error}"));
        Self {
            store,
            hosts,
            remote: remote.unwrap_or_default(),
            shell: Shell::open(gate.context(), sandbox).await,
        }
    }

    /// An administrator may have withdrawn it since the request began.
    async fn call_remote(&self, name: &str, arguments: Object) -> Result<ToolOutput, String> {
        let now = offered(&self.store, &self.hosts).await.unwrap_or_default();
        let found = now.into_iter().find(|tool| tool.name == name);
        let OfferedTool { server, tool, .. } = found.ok_or("This tool has been withdrawn.")?;
        let result = server.call_read_only(tool.name, arguments).await;
        Ok(result.map_err(|error| format!("The server cannot be used: {error}."))?.into())
    }
}

#[async_trait]
impl Toolbox for PublicTools {
    fn tools(&self) -> Vec<ToolDefinition> {
        let remote = self
            .remote
            .iter()
            .map(|it| ToolDefinition { name: it.name.clone(), ..crate::remote::definition(it.tool.clone()) });
        self.shell.iter().flat_map(|_| shell::definitions()).chain(remote).collect()
    }

    fn web_searches(&self) -> u32 {
        WEB_SEARCHES
    }

    fn instructions(&self) -> Option<String> {
        self.shell.as_ref().map(|_| shell::instructions())
    }

    async fn call(&self, name: &str, arguments: Object) -> ToolOutput {
        let outcome = match &self.shell {
            _ if self.remote.iter().any(|tool| tool.name == name) => self.call_remote(name, arguments).await,
            Some(shell) => shell.call(name, arguments).await.map(ToolOutput::ok),
            None => Err(format!("There is no tool {name:?}.")),
        };
        outcome.unwrap_or_else(ToolOutput::error)
    }
}
