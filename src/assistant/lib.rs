//! The built-in assistant: the agent loop, skills and the sandbox.

mod answer;
mod ask;
mod background;
mod chat;
pub mod knowledge;
mod markdown;
mod models;
mod own_tools;
mod prompt;
pub mod public;
mod reach;
mod remote;
mod request;
mod run;
#[cfg(test)]
mod tests;
mod toolbox;

use std::time::Duration;

pub use answer::{Answer, AskError, Fallback, Progress, Question, Usage};
pub use headgate_outbound::model::{ModelError, Tokens, ToolDefinition};
use headgate_records::assistant::Setup;
pub use headgate_records::assistant::conversations::ConversationId;
pub use headgate_records::assistant::{Language, Missing};
use headgate_tools::Gate;
pub use models::ModelChoice;
pub use request::{Mode, Recording, Request, Turn};
pub use toolbox::{Knowledge, ToolOutput, Toolbox};

/// A handle. All that two of them must share is in the gate's context.
#[derive(Clone)]
pub struct Assistant {
    gate: Gate,
    time_limit: Duration,
}

impl Assistant {
    pub fn new(gate: Gate) -> Self {
        Self { gate, time_limit: Duration::from_mins(5) }
    }

    /// For each question, in place of five minutes.
    #[cfg(test)]
    fn within(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    pub async fn readiness(&self) -> Result<(), AskError> {
        self.ready_setup().await.map(drop)
    }

    /// An active agent's name or its model's id; or, where Claude is set up, `opus`, `sonnet`, `haiku` or `claude`.
    pub async fn resolve_model(&self, word: &str) -> Option<ModelChoice> {
        let setup = self.gate.context().store.read(Setup::load).await.ok()?;
        models::Model::called(&setup, word).map(|model| model.choice())
    }

    async fn ready_setup(&self) -> Result<Setup, AskError> {
        let setup = self.gate.context().store.read(Setup::load).await?;
        setup.missing().map_or(Ok(setup), |missing| Err(AskError::NotReady(missing)))
    }
}
