//! What comes of a question.

use std::time::Duration;

use headgate_store::StoreError;
use headgate_store::requests::RequestId;
use headgate_tools::Failure;
use serde::{Deserialize, Serialize};

use crate::markdown::{self, Links};
use crate::{Missing, ModelError, Tokens};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    Thinking,
    /// Always the name of a tool that is on offer, never a model's own words.
    Tool {
        name: String,
    },
    WebSearch,
    FallingBack,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answer {
    /// Markdown with no image and no HTML. It ends with the notice of a fallback, if there was one.
    pub text: String,
    /// The requests that this run has queued for a person.
    pub waiting: Vec<RequestId>,
    pub question: Option<Question>,
    pub fallback: Option<Fallback>,
    pub model: String,
    pub usage: Usage,
    #[serde(skip)]
    pub(crate) links: Links,
}

impl Answer {
    /// For a door that splits or rewrites the text, which can turn what was code into a link.
    pub fn cleaned(&self, part: &str) -> String {
        markdown::clean(part, &self.links)
    }
}

/// What the assistant must know before it can go on. The answer's text asks it too.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    pub text: String,
    /// None, if the reply is free text.
    pub choices: Vec<String>,
}

impl Question {
    /// The next question, for a door that has no memory.
    pub fn carry_on(&self, original: &str, choice: &str) -> String {
        let asked: String = self.text.chars().take(300).collect();
        format!("{original}\n\nYou asked: {asked}\nMy answer: {choice}")
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fallback {
    pub failed: String,
    pub used: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub tokens: Tokens,
    /// The turns that a model was asked for.
    pub steps: u32,
    pub tool_calls: u32,
    pub web_searches: u32,
    pub duration: Duration,
}

/// It holds nothing that was asked or answered, so it may be logged.
#[derive(Debug, thiserror::Error)]
pub enum AskError {
    #[error("{0}")]
    NotReady(Missing),
    #[error("{0}")]
    NotAllowed(String),
    #[error("{0}")]
    BadQuestion(String),
    #[error("The assistant has too many questions just now. Try again later.")]
    Busy,
    /// No tool has run.
    #[error("The model failed: {0}.")]
    Model(ModelError),
    #[error("{0}")]
    Storage(String),
    /// Tools may have run.
    #[error("The assistant stopped before it had an answer: {cause}.")]
    Interrupted { cause: String, waiting: Vec<RequestId> },
}

impl AskError {
    /// The requests that were queued all the same.
    pub fn waiting(&self) -> &[RequestId] {
        match self {
            Self::Interrupted { waiting, .. } => waiting,
            _ => &[],
        }
    }
}

impl From<StoreError> for AskError {
    fn from(error: StoreError) -> Self {
        Self::Storage(error.to_string())
    }
}

impl From<Failure> for AskError {
    fn from(failure: Failure) -> Self {
        Self::Storage(failure.message)
    }
}
