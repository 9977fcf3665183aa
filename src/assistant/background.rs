//! What the assistant does unasked: the periodic summary, and digests of the library's passages.

use std::time::{Duration, Instant};

use headgate_access::{BuiltIn, Identity};
use headgate_outbound::model::{Dialogue, Ending};
use headgate_records::assistant::Setup;
use headgate_records::assistant::usage::{self, Purpose, Run, Status};
use headgate_records::knowledge::digests;
use headgate_store::audit::Door;
use headgate_tools::{Caller, Object};
use jiff::Timestamp;

use crate::markdown::{self, Links};
use crate::models::Model;
use crate::{AskError, Assistant, Mode, ModelError, Request, Tokens, prompt};

const RETRY_AFTER: Duration = Duration::from_hours(1);
/// In characters.
const LONGEST_SUMMARY: usize = 4000;
const LONGEST_DIGEST: usize = 500;
const DIGESTS_AT_A_TIME: u32 = 20;

impl Assistant {
    /// Does whichever is due, and nothing unless the assistant is running.
    pub async fn do_background_work(&self, now: Timestamp) -> Result<(), AskError> {
        let summary = self.summarise_if_due(now).await;
        self.digest_passages().await.and(summary)
    }

    async fn background_model(&self) -> Result<Option<(Setup, Model)>, AskError> {
        let setup = self.gate.context().store.read(Setup::load).await?;
        Ok(Model::for_background(&setup).filter(|_| setup.missing().is_none()).map(|model| (setup, model)))
    }

    /// It goes to the advice ledger, where it replaces the last one that nobody has reviewed.
    async fn summarise_if_due(&self, now: Timestamp) -> Result<(), AskError> {
        let Some((Setup { settings, .. }, model)) = self.background_model().await? else { return Ok(()) };
        let Some(every) = settings.summary_hours.map(|hours| Duration::from_hours(hours.into())) else {
            return Ok(());
        };
        let runs = self.gate.context().store.read(move |db| usage::between(db, now - every, now)).await?;
        let still_counts = |run: &Run| run.status != Status::Failed || run.at > now - RETRY_AFTER;
        if runs.iter().any(|run| run.purpose == Purpose::Summary && still_counts(run)) {
            return Ok(());
        }
        let adviser =
            Caller { identity: Identity::admin().as_built_in(BuiltIn::Advising), door: Door::Background };
        let mode = Mode::Protected { caller: adviser.clone(), knowledge: None };
        let request = Request {
            model: Some(model.choice()),
            ..Request::new(mode, settings.summary_language, prompt::SUMMARY)
        };
        let text: String = self.answer(&request, &|_| ()).await?.text.chars().take(LONGEST_SUMMARY).collect();
        let advice = [("title", prompt::summary_title(settings.summary_language)), ("advice", text.as_str())];
        let advice: Object = advice.into_iter().map(|(key, value)| (key.to_owned(), value.into())).collect();
        let reply = self.gate.call(adviser, "submit_advice", advice).await;
        if reply.is_error() {
            Err(AskError::Storage(format!("The summary was not filed: {}", reply.text)))
        } else {
            Ok(())
        }
    }

    /// The model is given one passage and no tools.
    async fn digest_passages(&self) -> Result<(), AskError> {
        let Some((setup, model)) = self.background_model().await? else { return Ok(()) };
        if !setup.settings.digests {
            return Ok(());
        }
        let store = &self.gate.context().store;
        let passages = store.read(|db| digests::lacking(db, DIGESTS_AT_A_TIME)).await?;
        if passages.is_empty() {
            return Ok(());
        }
        let (at, started, mut tokens, mut outcome) =
            (Timestamp::now(), Instant::now(), Tokens::default(), Ok(()));
        for item in passages {
            if !self.background_model().await?.is_some_and(|(now, _)| now.settings.digests) {
                break;
            }
            let mut dialogue = Dialogue::new(
                model.endpoint.clone(),
                model.agent.model_tier.effort(),
                prompt::DIGEST.to_owned(),
                Vec::new(),
            );
            dialogue.add_question(&format!("{}\n\n{}", item.content.heading, item.content.text));
            let said = match dialogue.next_turn(0).await {
                Ok(turn) => {
                    tokens += turn.tokens;
                    if turn.ending == Ending::Declined { String::new() } else { turn.text }
                }
                // It would fail again, and hold up every passage behind it.
                Err(ModelError::TooLong(_)) => String::new(),
                Err(error) => {
                    outcome = Err(AskError::Model(error));
                    break;
                }
            };
            let digest =
                markdown::clean(&said.chars().take(LONGEST_DIGEST).collect::<String>(), &Links::NONE);
            store.write(move |db| digests::save(db, &item, digest)).await?;
        }
        self.record(Run {
            at,
            user: None,
            door: Door::Background,
            purpose: Purpose::Digest,
            model: model.name,
            status: if outcome.is_ok() { Status::Answered } else { Status::Failed },
            milliseconds: started.elapsed().as_millis() as u64,
            tokens,
            tool_calls: 0,
            web_searches: 0,
            question: None,
        })
        .await;
        outcome
    }
}
