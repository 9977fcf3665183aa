//! Talking to a language model. A [`Dialogue`] only ever appends, and gives the model's own turns back
//! untouched, because caches and thinking blocks are bound to the exact text.

mod anthropic;
mod error;
mod openai;
mod retry;

use std::ops::AddAssign;

pub use error::{ModelError, Remark};
use headgate_site::Hidden;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use url::Url;

pub type Object = Map<String, Value>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    Anthropic,
    /// Or any server with the same chat completions, such as llama.cpp and Ollama.
    OpenAi,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    Low,
    High,
}

/// An administrator registered it, so it may be on the site's own network.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Endpoint {
    pub provider: Provider,
    /// Up to and with the version, as in `https://api.anthropic.com/v1`.
    pub url: Url,
    pub model: String,
    pub key: Option<Hidden>,
    /// Of one turn, thinking included.
    pub max_tokens: Option<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ToolDefinition {
    pub name: String,
    pub description: String,
    pub schema: Object,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// `None` if the model wrote something other than a JSON object.
    pub arguments: Option<Object>,
}

pub struct ToolResult {
    pub call_id: String,
    pub text: String,
    pub is_error: bool,
    pub picture: Option<Picture>,
}

pub struct Picture {
    pub mime_type: String,
    pub base64: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    /// All that was read, from a cache or not.
    pub input: u64,
    /// The part of `input` that came from a cache.
    pub cached: u64,
    pub output: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    Answered,
    Calls(Vec<ToolCall>),
    /// The provider's own tool loop took a break. Ask for the next turn, with nothing added.
    Paused,
    /// It ran out of tokens. Any call in it may be half written, so none is given.
    CutShort,
    /// The model declined, or its provider discarded the turn.
    Declined,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Citation {
    pub title: String,
    pub url: String,
}

#[derive(Clone, Debug)]
pub struct ModelTurn {
    pub text: String,
    pub ending: Ending,
    pub tokens: Tokens,
    pub web_searches: u32,
    pub citations: Vec<Citation>,
}

pub struct Dialogue {
    endpoint: Endpoint,
    effort: Option<Effort>,
    system: String,
    tools: Vec<ToolDefinition>,
    /// As the provider spells them.
    messages: Vec<Value>,
}

impl Dialogue {
    /// Only Anthropic's models are told the `effort`.
    pub fn new(
        endpoint: Endpoint,
        effort: Option<Effort>,
        system: String,
        tools: Vec<ToolDefinition>,
    ) -> Self {
        Self { endpoint, effort, system, tools, messages: Vec::new() }
    }

    pub fn add_question(&mut self, text: &str) {
        self.messages.push(json!({ "role": "user", "content": text }));
    }

    /// An answer from an earlier run.
    pub fn add_answer(&mut self, text: &str) {
        self.messages.push(json!({ "role": "assistant", "content": text }));
    }

    /// One for each call of the last turn.
    pub fn add_results(&mut self, results: Vec<ToolResult>) {
        match self.endpoint.provider {
            Provider::Anthropic => self.messages.push(anthropic::results(results)),
            Provider::OpenAi => self.messages.extend(results.into_iter().map(openai::result)),
        }
    }

    /// `web_searches` is how many the provider may make in this turn. Only Anthropic makes any.
    pub async fn next_turn(&mut self, web_searches: u32) -> Result<ModelTurn, ModelError> {
        let (turn, message) = match self.endpoint.provider {
            Provider::Anthropic => anthropic::exchange(self, web_searches).await?,
            Provider::OpenAi => openai::exchange(self).await?,
        };
        self.messages.push(message);
        Ok(turn)
    }
}

impl Endpoint {
    fn at(&self, path: &[&str]) -> Url {
        let mut url = self.url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        url
    }
}

impl AddAssign for Tokens {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.cached = self.cached.saturating_add(other.cached);
        self.output = self.output.saturating_add(other.output);
    }
}
