//! A question for the built-in assistant, on the administrator's socket. It is no tool, so no model can ask one.

use std::sync::Arc;

use headgate_assistant::public::PublicTools;
use headgate_assistant::{Assistant, Language, Mode, Recording, Request};
use headgate_tools::{Caller, Failure, Gate, Object};
use serde::{Deserialize, Serialize};
use serde_json::json;

/// What a line gives as its `tool`. The reply has the assistant's answer under `answer`.
pub const NAME: &str = "ask";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ask {
    pub question: String,
    pub model: Option<String>,
    pub language: Language,
    #[serde(default)]
    pub public: bool,
}

/// The reply's body.
pub async fn answer(gate: &Gate, caller: Caller, arguments: Object) -> Result<String, Failure> {
    let ask: Ask = serde_json::from_value(arguments.into()).map_err(Failure::invalid)?;
    let assistant = Assistant::new(gate.clone());
    assistant.readiness().await.map_err(Failure::failed)?;
    let mode = if ask.public {
        let toolbox = Arc::new(PublicTools::open(gate).await);
        Mode::Public { door: caller.door, user: Some(caller.identity.user.clone()), toolbox }
    } else {
        Mode::Protected { caller, knowledge: None }
    };
    let mut request = Request::new(mode, ask.language, ask.question);
    request.recording = Recording::Text;
    if let Some(word) = ask.model {
        let unknown = || {
            Failure::invalid(format!("No active model is called {word:?}. See `headgate assistant status`."))
        };
        request.model = Some(assistant.resolve_model(&word).await.ok_or_else(unknown)?);
    }
    match assistant.ask(request, |_| ()).await {
        Ok(answer) => Ok(json!({ "call_state": "executed", "answer": answer }).to_string()),
        Err(error) if error.waiting().is_empty() => Err(Failure::failed(error)),
        Err(error) => {
            Err(Failure::failed(format!("{error} What it asked for waits in `headgate approvals`.")))
        }
    }
}
