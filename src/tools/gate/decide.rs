//! Approving and rejecting. An approval is made durable, and then runs the stored change at once.

use std::time::Instant;

use headgate_access::ApprovalMode;
use headgate_store::audit::{self, Door};
use headgate_store::requests::{self, RequestId, State};
use jiff::Timestamp;
use serde_json::Value;

use super::queue::{self, Request};
use super::{Gate, Outcome, audit_row, commit, envelope, rights, write};
use crate::failure::to_object;
use crate::several::given;
use crate::system::{Decided, Decision, Decisions, RespondToConfirmation, Verdict};
use crate::{Caller, Class, Failure, Object, ReasonCode, Tool, find};

const MOST_AT_ONCE: usize = 10;

/// No client can name its door: only the MCP handler passes [`Door::Prompt`], with an answer that it believes.
fn may_approve(caller: &Caller) -> bool {
    caller.identity.key.as_ref().is_none_or(|key| match key.approval {
        ApprovalMode::Page => false,
        ApprovalMode::Standard | ApprovalMode::Prompt => caller.door == Door::Prompt,
        ApprovalMode::Chat => true,
    })
}

impl Gate {
    pub(super) async fn respond(&self, caller: &Caller, response: RespondToConfirmation) -> Outcome {
        let ids: Vec<_> =
            given(response.confirmation_id).into_iter().chain(response.confirmation_ids).collect();
        match &ids[..] {
            [id] => self.decide(caller, id, response.decision).await,
            _ if ids.is_empty() || ids.len() > MOST_AT_ONCE => Err(Failure::invalid(format!(
                "Give confirmation_id, or up to {MOST_AT_ONCE} confirmation_ids."
            ))),
            _ if response.decision == Decision::Approve && !may_approve(caller) => {
                Err(self.needs_person(&ids[0]))
            }
            _ => {
                let (mut results, mut succeeded) = (Vec::new(), 0);
                for id in &ids {
                    let outcome = self.decide(caller, id, response.decision).await;
                    succeeded += usize::from(outcome.is_ok());
                    results.push(envelope::body(Class::Decision, outcome));
                }
                to_object(Decisions { status: "batch_complete", count: ids.len(), succeeded, results })
            }
        }
    }

    pub(super) fn needs_person(&self, id: &str) -> Failure {
        let failure = Failure::refused(
            ReasonCode::NeedsPerson,
            "Only a person can approve. Give the user approval_url.",
        );
        failure.with("approval_url", id.parse().ok().map(|id| queue::approval_url(self.context(), id)))
    }

    async fn decide(&self, caller: &Caller, id: &str, decision: Decision) -> Outcome {
        let request = queue::look_up(self.context(), caller, id).await?;
        let key = caller.identity.key.as_ref();
        let is_anothers = key.is_some_and(|key| key.id != request.body.key);
        let outcome = match decision {
            Decision::Approve if !may_approve(caller) || is_anothers => Err(self.needs_person(id)),
            _ if request.state != State::Pending => Err(self.already_decided(&request)),
            Decision::Approve => {
                // The cap on requests leaves approved ones out, so it would not bind a key that approves.
                key.map_or(Ok(()), |key| self.0.recent_writes.admit(key, tokio::time::Instant::now()))?;
                self.approve(caller, &request).await.map(Some)
            }
            Decision::Reject => self.leave_pending(caller, &request, State::Rejected).await.map(|()| None),
        };
        let result = outcome.map_err(|failure| failure.with("confirmation_id", request.id))?;
        let new_status = if decision == Decision::Approve { Verdict::Approved } else { Verdict::Rejected };
        to_object(Decided {
            confirmation_id: request.id,
            new_status,
            summary: request.body.preview.summary,
            result,
        })
    }

    pub(super) fn already_decided(&self, request: &Request) -> Failure {
        match request.state {
            State::Running | State::Finished => Failure::refused(
                ReasonCode::ConfirmationAlreadyUsed,
                "It has already been approved, and does not run again.",
            ),
            _ => Failure { state: audit::CallState::Refused, ..self.fate(request) },
        }
    }

    /// Of all who race to decide a request, one gets past this.
    async fn leave_pending(&self, caller: &Caller, request: &Request, state: State) -> Result<(), Failure> {
        let (id, by) = (request.id, caller.identity.user.clone());
        let edited = request.body.original.is_some().then(|| request.body.clone());
        let write = self.context().store.write(move |db| {
            let is_first = requests::decide(db, id, state, Some(&by), Timestamp::now())?;
            edited.filter(|_| is_first).map_or(Ok(()), |body| requests::replace_body(db, id, &body))?;
            Ok(is_first)
        });
        if commit(write).await? {
            self.0.finished.send_replace(());
            return Ok(());
        }
        Err(self.already_decided(&queue::look_up(self.context(), caller, &id.to_string()).await?))
    }

    pub(super) async fn approve(&self, caller: &Caller, request: &Request) -> Outcome {
        let (context, started) = (self.context(), Instant::now());
        if !context.engine.is_running() {
            return Err(headgate_engine::EngineError::NotRunning.into());
        }
        let _claim = Claim::take(self, request.id)
            .ok_or_else(|| self.already_decided(&Request { state: State::Running, ..request.clone() }))?;
        let spec = find(&request.body.tool).map_or(&RespondToConfirmation::SPEC, |tool| &tool.spec);
        let (class, time_to_run) = (spec.class, context.settings.protocol.time_to_run);
        let Ok(guard) = tokio::time::timeout(time_to_run, self.lock_site(spec)).await else {
            let late = Failure::refused(
                ReasonCode::ConfirmationExpired,
                "It could not start in time, and will not run.",
            );
            return self.leave_pending(caller, request, State::Expired).await.and(Err(late));
        };
        // The approver's rights, too, may have changed during that wait.
        let mut approver = caller.clone();
        rights::refresh(context, &mut approver)?;
        queue::may_decide(context, request, &approver)?;
        let asked = request.body.clone();
        let revived =
            context.off_thread(move |context| Ok((asked.revive(context)?.1, asked.author(context)?)));
        let (change, author) = match revived.await {
            Ok(revived) => revived,
            Err(fault) if fault.reason == Some(ReasonCode::Storage) => return Err(fault),
            Err(void) => return self.leave_pending(caller, request, State::Void).await.and(Err(void)),
        };
        self.leave_pending(caller, request, State::Running).await?;
        let outcome =
            change.apply(&write::acting(&context.seen_by(author), class), &caller.identity.user).await;
        drop(guard);

        let reply = self.envelope(class, outcome.clone());
        let arguments = Value::Object(request.body.shown_arguments()).to_string();
        let row = audit::Row {
            confirmation: Some(request.id.0),
            reason: request.body.reason.clone(),
            ..audit_row(caller, &request.body.tool, audit::Kind::Write, arguments, &reply, started)
        };
        let (id, result): (_, Object) = (request.id, envelope::body(class, outcome.clone()));
        let write = context
            .store
            .write(move |db| requests::finish(db, id, &result).and_then(|()| audit::insert(db, &row)));
        if let Err(failure) = commit(write).await {
            tracing::error!("the outcome of request {id} was not saved: {failure}");
        }
        outcome
            .map(|result| envelope::body(class, Ok(result)))
            .map_err(|failure| failure.with("new_status", Verdict::Approved))
    }
}

/// Marks a request as being carried out here, for those who wait for its outcome.
struct Claim<'a> {
    gate: &'a Gate,
    id: RequestId,
}

impl<'a> Claim<'a> {
    fn take(gate: &'a Gate, id: RequestId) -> Option<Self> {
        let is_first = gate.0.running.lock().insert(id);
        is_first.then(|| Self { gate, id })
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        let mut running = self.gate.0.running.lock();
        running.remove(&self.id);
        self.gate.0.finished.send_replace(());
    }
}
