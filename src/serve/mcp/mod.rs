//! MCP: one handler for both protocol eras, over HTTP and over the socket.

pub mod socket;
mod unanswered;

use http::request::Parts;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ErrorCode, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};

pub use unanswered::farewell;

use super::VERSION;
use crate::access::Identity;
use crate::store::audit::Door;
use crate::tools::{Caller, Class, Entry, Gate, ReasonCode};

pub const LARGEST_MESSAGE: usize = 4 << 20;
/// On one stdio connection. Further requests wait their turn.
pub const MOST_AT_ONCE: usize = 64;
pub const UNKNOWN_KEY: &str = "This API key is unknown or revoked. `headgate key create` issues one.";

const NOT_AUTHENTICATED: ErrorCode = ErrorCode(-32001);

const INSTRUCTIONS: &str = "Headgate runs real equipment at one site. Start with get_system_brief. \
Refer to places, devices and sequences by name, not by id. Take the date and time from `now` in any result. \
A write that could move equipment waits for a person: on `pending_approval` nothing has moved, so give the user \
its summary and `approval_url`. You cannot approve. Say that something happened only when `call_state` is \
`executed` or `already_executed`. Any write also takes `_reason` (why, shown to the person who decides), \
`dry_run: true` (a preview that changes nothing) and `_confirmation_id` (repeat a pending call with it to learn \
the outcome; it never runs twice).";

pub struct Handler {
    gate: Gate,
    /// A socket has one caller throughout. Over HTTP each request carries its own.
    connected: Option<Identity>,
}

impl Handler {
    /// Expects an [`Identity`] among the extensions of each HTTP request.
    pub fn for_http(gate: Gate) -> Self {
        Self { gate, connected: None }
    }

    fn for_socket(gate: Gate, identity: Identity) -> Self {
        Self { gate, connected: Some(identity) }
    }

    fn caller(&self, context: &RequestContext<RoleServer>) -> Result<Caller, ErrorData> {
        let (identity, door) = match &self.connected {
            Some(identity) => (Some(identity), Door::McpStdio),
            None => {
                (context.extensions.get::<Parts>().and_then(|parts| parts.extensions.get()), Door::McpHttp)
            }
        };
        Ok(Caller { identity: identity.ok_or_else(not_authenticated)?.clone(), door })
    }

    /// The caller's rights as they are now, which may not be those that it connected with.
    fn current(&self, context: &RequestContext<RoleServer>) -> Result<Identity, ErrorData> {
        let identity = self.caller(context)?.identity;
        identity
            .key
            .as_ref()
            .and_then(|key| self.gate.context().access.key(key.id))
            .ok_or_else(not_authenticated)
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("headgate", VERSION))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.gate.tools(&self.current(&context)?).map(describe).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = request.arguments.unwrap_or_default();
        let reply = self.gate.call(self.caller(&context)?, &request.name, arguments).await;
        if reply.reason == Some(ReasonCode::UnknownTool) {
            // The message may name a tool, which a revoked key is not told.
            self.current(&context)?;
            let message = reply.body.get("message").and_then(|message| message.as_str());
            return Err(ErrorData::invalid_params(message.unwrap_or_default().to_owned(), None));
        }
        let with_text = if reply.is_error() { CallToolResult::error } else { CallToolResult::success };
        let mut result = with_text(vec![ContentBlock::text(reply.text)]);
        result.structured_content = Some(reply.body.into());
        Ok(result.into())
    }
}

/// Shares the registry's schema and description; nothing is derived again.
fn describe(Entry { spec, schema, .. }: &Entry) -> Tool {
    let reads = spec.class == Class::Read;
    let hints =
        ToolAnnotations::new().read_only(reads).destructive(!reads).idempotent(reads).open_world(false);
    Tool::new(spec.name, spec.description, schema.clone()).with_title(spec.title).with_annotations(hints)
}

fn not_authenticated() -> ErrorData {
    ErrorData::new(NOT_AUTHENTICATED, UNKNOWN_KEY, None)
}
