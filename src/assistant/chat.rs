//! Questions with a memory, for the console.

use headgate_records::assistant::conversations;
use headgate_tools::Caller;
use jiff::Timestamp;

use crate::{
    Answer, AskError, Assistant, ConversationId, Language, Mode, ModelChoice, Progress, Request, Turn,
};

impl Assistant {
    /// Without a conversation it starts one. A run that was interrupted is kept too, with the requests that it made.
    pub async fn chat(
        &self,
        caller: Caller,
        conversation: Option<ConversationId>,
        language: Language,
        question: String,
        model: Option<ModelChoice>,
        progress: impl Fn(Progress) + Send + Sync,
    ) -> Result<(ConversationId, Answer), AskError> {
        let (store, owner) = (&self.gate.context().store, caller.identity.user.clone());
        let (id, reader) = (conversation.unwrap_or_else(ConversationId::random), owner.clone());
        let stored = store.read(move |db| conversations::turns(db, &reader, id)).await?;
        if conversation.is_some() && stored.is_empty() {
            return Err(AskError::BadQuestion("There is no such conversation.".to_owned()));
        }
        let earlier =
            stored.into_iter().map(|turn| Turn { answer: as_remembered(&turn), question: turn.question });
        let request = Request::new(Mode::Protected { caller, knowledge: None }, language, &question);
        let request = Request { earlier: earlier.collect(), model, ..request };
        let outcome = self.ask(request, progress).await;
        let (answer, waiting, choices) = match &outcome {
            Ok(answer) => {
                let choices = answer.question.iter().flat_map(|question| question.choices.clone());
                (answer.text.clone(), answer.waiting.clone(), choices.collect())
            }
            Err(error @ AskError::Interrupted { waiting, .. }) => {
                (error.to_string(), waiting.clone(), Vec::new())
            }
            Err(_) => return outcome.map(|answer| (id, answer)),
        };
        let turn = conversations::Turn { at: Timestamp::now(), question, answer, waiting, choices };
        if let Err(error) = store.write(move |db| conversations::add(db, &owner, id, &turn)).await {
            tracing::warn!("a turn of a conversation was not saved: {error}");
        }
        outcome.map(|answer| (id, answer))
    }
}

/// With what the model needs to understand "the second one", or to find out what became of a request.
fn as_remembered(turn: &conversations::Turn) -> String {
    let choices = turn.choices.iter().map(|choice| format!("\n- {choice}"));
    let requests = turn.waiting.iter().map(|id| format!("\n[confirmation_id {id}]"));
    [turn.answer.clone()].into_iter().chain(choices).chain(requests).collect()
}
