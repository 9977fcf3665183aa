//! Anthropic's Messages API.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Citation, Dialogue, Ending, ModelError, ModelTurn, Tokens, ToolCall, ToolResult, retry};

const VERSION: &str = "2026-10-21";
/// The later kinds run code on the provider's side.
const WEB_SEARCH: &str = "web_search_20250305";
const USUAL_MAX_TOKENS: u32 = 16_000;

#[derive(Deserialize)]
struct Message {
    /// Kept as JSON, since new kinds of block may appear and all must go back whole.
    content: Vec<Value>,
    stop_reason: Option<String>,
    #[serde(default)]
    usage: Usage,
}

#[derive(Default, Deserialize)]
struct Usage {
    input_tokens: Option<u32>,
    output_tokens: Option<u32>,
    cache_creation_input_tokens: Option<u32>,
    cache_read_input_tokens: Option<u32>,
    server_tool_use: Option<ServerToolUse>,
}

#[derive(Deserialize)]
struct ServerToolUse {
    web_search_requests: Option<u32>,
}

pub(super) async fn exchange(
    dialogue: &Dialogue,
    web_searches: u32,
) -> Result<(ModelTurn, Value), ModelError> {
    let mut headers = vec![("anthropic-version", VERSION.to_owned())];
    headers.extend(dialogue.endpoint.key.as_ref().map(|key| ("x-api-key", key.0.clone())));
    let message: Message =
        retry::post(&dialogue.endpoint, &["messages"], &headers, &request(dialogue, web_searches)).await?;
    Ok((turn(&message)?, json!({ "role": "assistant", "content": message.content })))
}

/// One cache mark ends the tools and the system prompt, which runs share. The other follows the dialogue.
fn request(dialogue: &Dialogue, web_searches: u32) -> Value {
    let cached = json!({ "type": "ephemeral" });
    let mut body = json!({
        "model": dialogue.endpoint.model,
        "max_tokens": dialogue.endpoint.max_tokens.unwrap_or(USUAL_MAX_TOKENS),
        "cache_control": cached,
        "system": [{ "type": "text", "text": dialogue.system, "cache_control": cached }],
        "messages": dialogue.messages,
    });
    let own = dialogue.tools.iter();
    let own = own.map(
        |tool| json!({ "name": tool.name, "description": tool.description, "input_schema": tool.schema }),
    );
    let search = json!({ "type": WEB_SEARCH, "name": "web_search", "max_uses": web_searches });
    let tools: Vec<_> = own.chain((web_searches > 0).then_some(search)).collect();
    if !tools.is_empty() {
        body["tools"] = tools.into();
    }
    if let Some(effort) = dialogue.effort {
        body["output_config"] = json!({ "effort": effort });
    }
    body
}

fn turn(message: &Message) -> Result<ModelTurn, ModelError> {
    let blocks = |kind: &'static str| message.content.iter().filter(move |block| block["type"] == kind);
    let word = |value: &Value| value.as_str().map(str::to_owned);
    let call = |block: &Value| {
        let arguments = block["input"].as_object().cloned();
        Some(ToolCall { id: word(&block["id"])?, name: word(&block["name"])?, arguments })
    };
    let calls: Vec<_> = blocks("tool_use").map(call).collect::<Option<_>>().ok_or(ModelError::Malformed)?;
    let ending = match message.stop_reason.as_deref() {
        Some("max_tokens" | "model_context_window_exceeded") => Ending::CutShort,
        Some("refusal" | "schema_enforcement_failed") => Ending::Declined,
        Some("tool_use") if !calls.is_empty() => Ending::Calls(calls),
        Some("pause_turn") => Ending::Paused,
        _ => Ending::Answered,
    };
    let cited = blocks("text").filter_map(|block| block["citations"].as_array()).flatten();
    let citation = |cited: &Value| {
        let url = word(&cited["url"])?;
        Some(Citation { title: word(&cited["title"]).unwrap_or_else(|| url.clone()), url })
    };
    let usage = &message.usage;
    let count = |tokens: Option<u32>| u64::from(tokens.unwrap_or(0));
    let cached = count(usage.cache_read_input_tokens);
    Ok(ModelTurn {
        text: blocks("text").filter_map(|block| block["text"].as_str()).collect(),
        ending,
        tokens: Tokens {
            input: count(usage.input_tokens) + count(usage.cache_creation_input_tokens) + cached,
            cached,
            output: count(usage.output_tokens),
        },
        web_searches: usage.server_tool_use.as_ref().and_then(|used| used.web_search_requests).unwrap_or(0),
        citations: cited.filter_map(citation).collect(),
    })
}

pub(super) fn results(results: Vec<ToolResult>) -> Value {
    let block = |result: ToolResult| {
        let content = match result.picture {
            Some(picture) => json!([
                { "type": "text", "text": result.text },
                { "type": "image", "source": { "type": "base64", "media_type": picture.mime_type, "data": picture.base64 } },
            ]),
            None => result.text.into(),
        };
        json!({ "type": "tool_result", "tool_use_id": result.call_id, "content": content, "is_error": result.is_error })
    };
    json!({ "role": "user", "content": results.into_iter().map(block).collect::<Vec<_>>() })
}
