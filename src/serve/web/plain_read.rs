//! The commonest request, a read in the very form that the SDKs send. rmcp starts a whole session for each
//! request, which costs more than the read does. Whatever differs in any way is left to rmcp, which alone refuses.

use axum::response::{IntoResponse, Response};
use headgate_net::Json;
use headgate_tools::{Caller, Class, Gate, Object, find};
use http::HeaderMap;
use http::header::{ACCEPT, AsHeaderName, CONTENT_TYPE};
use http::request::Parts;
use rmcp::model::{
    CallToolRequestMethod, JsonRpcVersion2_0, ProtocolVersion, RequestId, RequestMetaObject,
    ServerJsonRpcMessage, ServerResult,
};
use serde::Deserialize;

use crate::mcp::outcome_of;

const ACCEPTED: [&str; 2] = ["application/json, text/event-stream", "text/event-stream, application/json"];

pub struct PlainRead {
    id: RequestId,
    params: Params,
    is_legacy: bool,
}

#[derive(Deserialize)]
struct Message {
    #[serde(rename = "jsonrpc")]
    _version: JsonRpcVersion2_0,
    #[serde(rename = "method")]
    _method: CallToolRequestMethod,
    id: RequestId,
    params: Params,
    #[serde(flatten)]
    others: Object,
}

#[derive(Deserialize)]
struct Params {
    name: String,
    #[serde(default)]
    arguments: Object,
    #[serde(default, rename = "_meta")]
    meta: RequestMetaObject,
    #[serde(flatten)]
    others: Object,
}

impl PlainRead {
    pub fn recognise(request: &Parts, body: &[u8]) -> Option<Self> {
        let headers = &request.headers;
        let version = sole(headers, "mcp-protocol-version")?;
        let version = ProtocolVersion::KNOWN_VERSIONS.iter().find(|known| known.as_str() == version)?;
        let is_plain = request.method == http::Method::POST
            && sole(headers, CONTENT_TYPE)? == "application/json"
            && ACCEPTED.contains(&sole(headers, ACCEPT)?)
            && !headers.contains_key("mcp-session-id")
            && !headers.contains_key("last-event-id");
        let Message { id, params, others, .. } = serde_json::from_slice(is_plain.then_some(body)?).ok()?;
        let (Params { name, meta, .. }, is_legacy) = (&params, version.has_initialize());
        let headers_agree = if is_legacy {
            !meta.contains_key("io.modelcontextprotocol/protocolVersion")
        } else {
            meta.protocol_version().as_ref() == Some(version)
                && meta.missing_required_keys(version).is_empty()
                && sole(headers, "mcp-method")? == "tools/call"
                && sole(headers, "mcp-name")? == name
        };
        let is_only_a_read =
            others.is_empty() && params.others.is_empty() && find(name)?.spec.class == Class::Read;
        (headers_agree && is_only_a_read).then_some(Self { id, params, is_legacy })
    }

    pub async fn answer(self, gate: &Gate, caller: Caller) -> Response {
        let reply = gate.call(caller, &self.params.name, self.params.arguments).await;
        Json(match outcome_of(reply).map(ServerResult::CallToolResult) {
            Ok(mut result) => {
                if self.is_legacy {
                    result.strip_result_type_for_legacy_peer();
                }
                ServerJsonRpcMessage::response(result, self.id)
            }
            Err(error) => ServerJsonRpcMessage::error(error, Some(self.id)),
        })
        .into_response()
    }
}

fn sole(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).into_iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}
