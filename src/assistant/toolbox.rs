//! Tools that are not the registry's. The two traits are apart, so that neither mode can be handed the other's.

use async_trait::async_trait;
use headgate_store::requests::RequestId;
use headgate_tools::{Caller, Image, Object, Reply};

use crate::ToolDefinition;

/// All that public mode can do. It must hold nothing of the site.
#[async_trait]
pub trait Toolbox: Send + Sync {
    fn tools(&self) -> Vec<ToolDefinition>;

    /// How many searches the model's provider may make for one question.
    fn web_searches(&self) -> u32 {
        0
    }

    /// For the system prompt.
    fn instructions(&self) -> Option<String> {
        None
    }

    /// `name` is one of [`Self::tools`].
    async fn call(&self, name: &str, arguments: Object) -> ToolOutput;
}

/// A library for protected mode: the site's own, or a server that an administrator has registered.
#[async_trait]
pub trait Knowledge: Send + Sync {
    /// Only `search_nodes`, `get_node` and `add_knowledge` are offered.
    fn tools(&self) -> Vec<ToolDefinition>;

    /// `assistant` is the built-in assistant, with the asker's rights.
    async fn call(&self, assistant: &Caller, name: &str, arguments: Object) -> ToolOutput;
}

#[derive(Clone, Debug, Default)]
pub struct ToolOutput {
    pub text: String,
    pub is_error: bool,
    /// The request that the call has queued.
    pub asked: Option<RequestId>,
    pub image: Option<Image>,
    /// Addresses that no model wrote, to which a protected answer may link.
    pub links: Vec<String>,
}

impl ToolOutput {
    pub fn ok(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn error(text: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::ok(text) }
    }
}

impl From<Reply> for ToolOutput {
    fn from(reply: Reply) -> Self {
        Self {
            is_error: reply.is_error(),
            text: reply.text,
            asked: reply.asked,
            image: reply.image,
            links: Vec::new(),
        }
    }
}
