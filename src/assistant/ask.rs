//! Around the loop: who may ask, which model, the fallback, the time limit and the usage record.

use std::time::Duration;

use headgate_access::Permission;
use headgate_records::assistant::Setup;
use headgate_records::assistant::usage::{self, Status};
use headgate_site::duration;
use headgate_store::audit::Door;
use jiff::Timestamp;
use tokio::time::{Instant, timeout};

use crate::markdown::{self, Links};
use crate::models::Model;
use crate::run::{Halt, Run, Said, Tally};
use crate::{Answer, AskError, Assistant, Fallback, Missing, Mode, Progress, Recording, Request, prompt};

/// In characters.
const LONGEST_QUESTION: usize = 30_000;
const RECORDED_OF_QUESTION: usize = 200;
/// For each user; and for all who are no user, together.
const MOST_IN_AN_HOUR: usize = 120;
const LONGEST_QUEUE: Duration = Duration::from_secs(30);

impl Assistant {
    pub async fn ask(
        &self,
        mut request: Request,
        progress: impl Fn(Progress) + Send + Sync,
    ) -> Result<Answer, AskError> {
        if let Mode::Protected { caller, .. } = &mut request.mode {
            let user =
                self.gate.context().access.user(caller.identity.user.as_str()).filter(|_| caller.is_person());
            let refusal =
                || AskError::NotAllowed("Only a person with an account can ask the assistant.".to_owned());
            caller.identity = user.ok_or_else(refusal)?.into();
            if !caller.identity.can(Permission::UseAiChat) {
                return Err(AskError::NotAllowed(format!(
                    "The role {} may not use the assistant.",
                    caller.identity.role
                )));
            }
        }
        if request.question.trim().is_empty() || request.question.chars().nth(LONGEST_QUESTION).is_some() {
            return Err(AskError::BadQuestion(format!(
                "A question has from 1 to {LONGEST_QUESTION} characters."
            )));
        }
        self.answer(&request, &progress).await
    }

    /// For a caller who has been admitted.
    pub(crate) async fn answer(
        &self,
        request: &Request,
        progress: &(dyn Fn(Progress) + Send + Sync),
    ) -> Result<Answer, AskError> {
        let setup = self.ready_setup().await?;
        let model = match &request.model {
            Some(choice) => Model::called(&setup, &choice.0)
                .ok_or_else(|| AskError::BadQuestion(format!("The model {choice} is no longer active.")))?,
            None => Model::usual(&setup).ok_or(AskError::NotReady(Missing::ActiveModel))?,
        };
        let turn = timeout(LONGEST_QUEUE, self.gate.context().askers.0.acquire()).await;
        let _turn = turn.ok().and_then(Result::ok).ok_or(AskError::Busy)?;
        self.check_rate(&request.mode).await?;

        let (at, started, mut tally) = (Timestamp::now(), Instant::now(), Tally::default());
        let run = Run { assistant: self, request, progress, tally: &mut tally };
        let outcome = timeout(self.time_limit, try_models(run, model, &setup)).await;
        let late =
            |_| Err(tally.interrupted(format!("it took longer than {}", duration::format(self.time_limit))));
        let outcome = outcome.unwrap_or_else(late);
        tally.usage.duration = started.elapsed();
        let status = match &outcome {
            Ok((Said { question: Some(_), .. }, _)) => Status::Asked,
            Ok(_) => Status::Answered,
            Err(_) => Status::Failed,
        };
        let question = request.question.chars().take(RECORDED_OF_QUESTION);
        let may_record = request.recording == Recording::Text && request.mode.door() != Door::Teams;
        self.record(usage::Run {
            at,
            user: request.mode.user().cloned(),
            door: request.mode.door(),
            purpose: request.mode.purpose(),
            model: tally.model.clone(),
            status,
            milliseconds: tally.usage.duration.as_millis() as u64,
            tokens: tally.usage.tokens,
            tool_calls: tally.usage.tool_calls,
            web_searches: tally.usage.web_searches,
            question: may_record.then(|| question.collect()),
        })
        .await;

        let (Said { mut text, question, links }, fallback) = outcome?;
        if let Some(fallback) = &fallback {
            // An assistant may have named an agent.
            text += "\n\n";
            text += &markdown::clean(&prompt::fallback_notice(fallback, request.language), &Links::NONE);
        }
        Ok(Answer {
            text,
            waiting: tally.waiting,
            question,
            fallback,
            model: tally.model,
            usage: tally.usage,
            links,
        })
    }

    async fn check_rate(&self, mode: &Mode) -> Result<(), AskError> {
        let now = Timestamp::now();
        let runs = self
            .gate
            .context()
            .store
            .read(move |db| usage::between(db, now - Duration::from_hours(1), now))
            .await?;
        let own = runs.iter().filter(|run| run.door != Door::Background && run.user.as_ref() == mode.user());
        if own.count() < MOST_IN_AN_HOUR { Ok(()) } else { Err(AskError::Busy) }
    }

    /// A disk that fails must not cost the answer.
    pub(crate) async fn record(&self, run: usage::Run) {
        let saved =
            timeout(Duration::from_secs(5), self.gate.context().store.write(move |db| usage::add(db, &run)))
                .await;
        if !matches!(saved, Ok(Ok(()))) {
            tracing::warn!("the assistant's usage was not recorded");
        }
    }
}

/// Another model starts from the question again, which is safe only while no tool has run.
async fn try_models(
    mut run: Run<'_>,
    mut model: Model,
    setup: &Setup,
) -> Result<(Said, Option<Fallback>), AskError> {
    let (mut fallback, mut may_hand_over) = (None, run.request.model.is_none());
    loop {
        model = match run.with(&model, std::mem::take(&mut may_hand_over)).await {
            Ok(said) => return Ok((said, fallback)),
            Err(Halt::Other(error)) => return Err(error),
            Err(Halt::Prefers(preferred)) => *preferred,
            Err(Halt::Model(error)) if run.tally.has_used_tools() => {
                return Err(run.tally.interrupted(format!("the model failed, because {error}")));
            }
            Err(Halt::Model(error)) => {
                tracing::warn!("the model {} failed: {error}", model.name);
                let next =
                    model.fallback(setup).filter(|_| fallback.is_none()).ok_or(AskError::Model(error))?;
                (run.progress)(Progress::FallingBack);
                fallback = Some(Fallback { failed: model.name.clone(), used: next.name.clone() });
                next
            }
        };
    }
}
