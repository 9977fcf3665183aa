//! MCP: one handler for both protocol eras, over HTTP and over the socket.

mod elicit;
pub mod lines;
mod question;
pub mod socket;
mod unanswered;

use std::sync::Arc;

use headgate_access::{Identity, Switch};
use headgate_store::audit::Door;
use headgate_tools::{Annotations, Caller, Entry, Gate, INSTRUCTIONS, ReasonCode, Reply, SWITCHED_OFF};
use http::request::Parts;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ErrorCode, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::sync::{Semaphore, watch};
pub use unanswered::farewell;

use super::VERSION;

pub const LARGEST_MESSAGE: usize = 4 << 20;
/// On one stdio connection. Further requests wait their turn.
pub const MOST_AT_ONCE: usize = 64;
pub const UNKNOWN_KEY: &str = "This API key is unknown or revoked. `headgate key create` issues one.";

const NOT_AUTHENTICATED: ErrorCode = ErrorCode(-32001);
const UNAVAILABLE: ErrorCode = ErrorCode(-32003);

pub struct Handler {
    gate: Gate,
    /// A socket has one caller throughout. Over HTTP each request carries its own.
    connection: Option<Connection>,
}

struct Connection {
    identity: Identity,
    /// The peer could open the administrator's socket too.
    is_administrator: bool,
    input_ended: watch::Receiver<bool>,
    prompts: Semaphore,
}

impl Handler {
    /// Expects an [`Identity`] among the extensions of each HTTP request.
    pub fn for_http(gate: Gate) -> Self {
        Self { gate, connection: None }
    }

    fn for_socket(
        gate: Gate,
        identity: Identity,
        is_administrator: bool,
        input_ended: watch::Receiver<bool>,
    ) -> Self {
        let prompts = Semaphore::new(elicit::MOST_PROMPTS);
        Self { gate, connection: Some(Connection { identity, is_administrator, input_ended, prompts }) }
    }

    fn caller(&self, context: &RequestContext<RoleServer>) -> Result<Caller, ErrorData> {
        let (identity, door) = match &self.connection {
            Some(connection) => (Some(&connection.identity), Door::McpStdio),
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
        if !self.gate.context().is_on(Switch::ExternalMcp) {
            return Err(ErrorData::new(UNAVAILABLE, SWITCHED_OFF, None));
        }
        Ok(ListToolsResult::with_all_items(self.gate.tools(&self.current(&context)?).map(describe).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if let Some(state) = &request.request_state {
            return Ok(result_of(self.resume(state, &request, &context).await?).into());
        }
        let arguments = request.arguments.clone().unwrap_or_default();
        let reply = self.gate.call(self.caller(&context)?, &request.name, arguments).await;
        if reply.reason == Some(ReasonCode::UnknownTool) {
            // The message may name a tool, which a revoked key is not told.
            self.current(&context)?;
        }
        match self.elicit(&reply, &request, &context).await {
            Some(response) => Ok(response),
            None => outcome_of(reply).map(Into::into),
        }
    }
}

/// In MCP an unknown tool is an error of the protocol, and any other failure is a result.
pub fn outcome_of(reply: Reply) -> Result<CallToolResult, ErrorData> {
    if reply.reason == Some(ReasonCode::UnknownTool) {
        let message = reply.body.get("message").and_then(|message| message.as_str());
        return Err(ErrorData::invalid_params(message.unwrap_or_default().to_owned(), None));
    }
    Ok(result_of(reply))
}

pub fn result_of(reply: Reply) -> CallToolResult {
    let with_text = if reply.is_error() { CallToolResult::error } else { CallToolResult::success };
    let image = reply.image.map(|image| ContentBlock::image(image.data, image.mime_type));
    let mut result = with_text([ContentBlock::text(reply.text)].into_iter().chain(image).collect());
    result.structured_content = Some(reply.body.into());
    result
}

/// Shares the registry's schema and description; nothing is derived again.
pub fn describe(Entry { spec, schema, .. }: &Entry) -> Tool {
    let Annotations { read_only, destructive, idempotent, open_world } = spec.annotations();
    let hints = ToolAnnotations::new()
        .read_only(read_only)
        .destructive(destructive)
        .idempotent(idempotent)
        .open_world(open_world);
    Tool::new(spec.name, spec.description, Arc::clone(schema)).with_title(spec.title).with_annotations(hints)
}

fn not_authenticated() -> ErrorData {
    ErrorData::new(NOT_AUTHENTICATED, UNKNOWN_KEY, None)
}
