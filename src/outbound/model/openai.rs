//! Chat completions, as OpenAI, llama.cpp and Ollama serve them. The small servers leave much out.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Dialogue, Ending, ModelError, ModelTurn, Object, Tokens, ToolCall, ToolResult, retry};

const USUAL_MAX_TOKENS: u32 = 8000;

#[derive(Deserialize)]
struct Completion {
    choices: Vec<Choice>,
    #[serde(default)]
    usage: Value,
}

#[derive(Deserialize)]
struct Choice {
    message: Message,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Message {
    content: Option<String>,
    refusal: Option<String>,
    tool_calls: Option<Vec<Call>>,
}

#[derive(Deserialize)]
struct Call {
    id: Option<String>,
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    #[serde(default)]
    arguments: Value,
}

pub(super) async fn exchange(dialogue: &Dialogue) -> Result<(ModelTurn, Value), ModelError> {
    let key = dialogue.endpoint.key.iter();
    let headers: Vec<_> = key.map(|key| ("authorization", format!("Bearer {}", key.0))).collect();
    let completion =
        retry::post(&dialogue.endpoint, &["chat", "completions"], &headers, &request(dialogue)).await?;
    turn(completion, dialogue.messages.len())
}

fn request(dialogue: &Dialogue) -> Value {
    let (endpoint, system) = (&dialogue.endpoint, json!({ "role": "system", "content": dialogue.system }));
    let messages: Vec<_> = [&system].into_iter().chain(&dialogue.messages).collect();
    let mut body = json!({ "model": endpoint.model, "messages": messages });
    // OpenAI's newer models refuse the old name, and Ollama knows no other.
    let limit = if endpoint.url.host_str() == Some("api.openai.com") {
        "max_completion_tokens"
    } else {
        "max_tokens"
    };
    body[limit] = endpoint.max_tokens.unwrap_or(USUAL_MAX_TOKENS).into();
    if !dialogue.tools.is_empty() {
        let functions = dialogue.tools.iter();
        body["tools"] = functions
            .map(|tool| json!({ "name": tool.name, "description": tool.description, "parameters": tool.schema }))
            .map(|function| json!({ "type": "function", "function": function }))
            .collect();
    }
    body
}

/// `position` is the turn's own in the dialogue, from which missing ids are made.
fn turn(completion: Completion, position: usize) -> Result<(ModelTurn, Value), ModelError> {
    let Choice { message, finish_reason } =
        completion.choices.into_iter().next().ok_or(ModelError::Malformed)?;
    let calls = message.tool_calls.into_iter().flatten().enumerate().map(|(index, call)| ToolCall {
        id: call.id.filter(|id| !id.is_empty()).unwrap_or_else(|| format!("call_{position}_{index}")),
        name: call.function.name,
        arguments: arguments(call.function.arguments),
    });
    let (calls, content): (Vec<_>, _) = (calls.collect(), message.content.unwrap_or_default());
    let mut echo = json!({ "role": "assistant", "content": content });
    if !calls.is_empty() {
        echo["tool_calls"] = calls.iter().map(spelled).collect();
    }
    let ending = match finish_reason.as_deref() {
        Some("length") => Ending::CutShort,
        Some("content_filter") => Ending::Declined,
        _ if message.refusal.is_some_and(|refusal| !refusal.is_empty()) => Ending::Declined,
        _ if calls.is_empty() => Ending::Answered,
        _ => Ending::Calls(calls),
    };
    let count = |path| completion.usage.pointer(path).and_then(Value::as_u64).unwrap_or(0);
    let tokens = Tokens {
        input: count("/prompt_tokens"),
        cached: count("/prompt_tokens_details/cached_tokens"),
        output: count("/completion_tokens"),
    };
    // Some templates leave a reasoning model's thoughts in the text.
    let text = match content.trim_start().strip_prefix("<think>") {
        Some(thoughts) => thoughts.split_once("</think>").map_or("", |(_, said)| said).to_owned(),
        None => content,
    };
    Ok((ModelTurn { text, ending, tokens, web_searches: 0, citations: Vec::new() }, echo))
}

fn arguments(given: Value) -> Option<Object> {
    match given {
        Value::Object(arguments) => Some(arguments),
        Value::String(text) if !text.trim().is_empty() => serde_json::from_str(&text).ok(),
        Value::String(_) | Value::Null => Some(Object::new()),
        _ => None,
    }
}

/// Broken arguments are not echoed, since a server would fail to parse them into its template.
fn spelled(call: &ToolCall) -> Value {
    let arguments = Value::Object(call.arguments.clone().unwrap_or_default()).to_string();
    json!({ "id": call.id, "type": "function", "function": { "name": call.name, "arguments": arguments } })
}

/// A tool's message can hold no picture.
pub(super) fn result(result: ToolResult) -> Value {
    let note = if result.picture.is_some() { "\nThe picture cannot be shown to you." } else { "" };
    json!({ "role": "tool", "tool_call_id": result.call_id, "content": result.text + note })
}
