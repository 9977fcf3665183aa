//! An outside MCP server's tools and results, as the loop takes them.

use headgate_outbound::mcp::{RemoteResult, RemoteTool};

use crate::{ToolDefinition, ToolOutput};

pub fn definition(RemoteTool { name, description, schema, .. }: RemoteTool) -> ToolDefinition {
    ToolDefinition { name, description, schema }
}

impl From<RemoteResult> for ToolOutput {
    fn from(result: RemoteResult) -> Self {
        Self { is_error: result.is_error, ..Self::ok(result.text) }
    }
}
