//! A call that names an earlier request. It reports what became of it, and never runs anything.

use std::time::Duration;

use headgate_store::audit::CallState;
use headgate_store::requests::State;
use tokio::time::{Instant, timeout_at};

use super::queue::{self, Request};
use super::{Gate, Outcome};
use crate::arguments::Arguments;
use crate::system::WaitForConfirmation;
use crate::{Caller, Entry, Failure, ReasonCode};

/// Expiry and a lost right send no signal, so a wait looks again this often.
const LOOK_EVERY: Duration = Duration::from_secs(1);

impl Gate {
    pub(super) async fn retry(
        &self,
        caller: &Caller,
        tool: &Entry,
        arguments: &Arguments,
        id: &str,
    ) -> Outcome {
        let request = self.settled_request(caller, id).await?;
        let asked = &request.body;
        let answer = if asked.tool != tool.spec.name {
            Failure::refused(
                ReasonCode::ConfirmationToolMismatch,
                format!("That request was for {}.", asked.tool),
            )
        } else if *asked.original.as_ref().map_or(&asked.arguments, |original| &original.arguments)
            != arguments.values
        {
            Failure::refused(ReasonCode::ConfirmationParamsMismatch, "That request had other arguments.")
                .with("approved_params", asked.shown_arguments())
        } else {
            self.fate(&request)
        };
        Err(answer.with("confirmation_id", request.id))
    }

    /// `echoed` is the call's `_confirmation_id`, which serves as well as the argument.
    pub(super) async fn wait(
        &self,
        caller: &Caller,
        wait: WaitForConfirmation,
        echoed: Option<&str>,
    ) -> Outcome {
        let id = wait
            .confirmation_id
            .as_deref()
            .or(echoed)
            .ok_or_else(|| Failure::invalid("Give confirmation_id."))?;
        // Its asker sees the request only with the answer, so waiting would hold up the decision.
        let patience = if caller.is_built_in() { Duration::ZERO } else { wait.patience()? };
        let (deadline, mut caller) = (Instant::now() + patience, caller.clone());
        let mut finished = self.0.finished.subscribe();
        loop {
            let request = queue::look_up(self.context(), &caller, id).await?;
            let is_running_here =
                request.state == State::Running && self.0.running.lock().contains(&request.id);
            let is_open = request.state == State::Pending || is_running_here;
            if !is_open && request.state == State::Running && finished.has_changed().unwrap_or(false) {
                finished.mark_unchanged();
                continue;
            }
            if !is_open || Instant::now() >= deadline {
                let mut fate = self.fate(&request).with("confirmation_id", request.id);
                if is_running_here {
                    fate.message = "It is approved, and is being carried out. Wait again.".to_owned();
                }
                return Err(fate);
            }
            timeout_at(deadline.min(Instant::now() + LOOK_EVERY), finished.changed()).await.ok();
            self.admit(&mut caller)?;
        }
    }

    /// Waits for a request that is being carried out.
    pub(super) async fn settled_request(&self, caller: &Caller, id: &str) -> Result<Request, Failure> {
        let mut finished = self.0.finished.subscribe();
        loop {
            let request = queue::look_up(self.context(), caller, id).await?;
            if request.state != State::Running {
                return Ok(request);
            }
            // One that is running in the database but not here was cut off by a crash, unless it has just finished.
            let is_running_here = self.0.running.lock().contains(&request.id);
            if !is_running_here && !finished.has_changed().unwrap_or(false) {
                return Ok(request);
            }
            finished.changed().await.ok();
        }
    }

    pub(super) fn fate(&self, request: &Request) -> Failure {
        let by = request.decided_by.as_ref().map_or("someone", |by| by.as_str());
        match request.state {
            State::Pending => queue::waiting(self.context(), request),
            State::Rejected => Failure::new(
                CallState::ApprovalRejected,
                ReasonCode::ConfirmationRejected,
                format!("It was rejected by {by}."),
            ),
            State::Expired => Failure::new(
                CallState::ApprovalExpired,
                ReasonCode::ConfirmationExpired,
                "Nobody decided in time.",
            ),
            State::Void => Failure::refused(
                ReasonCode::TargetChanged,
                "The request is void: its target, or the rights of its key, changed before it was approved.",
            ),
            State::Running | State::Finished => {
                let (message, performed) = match &request.result {
                    Some(result) => {
                        (format!("It was approved by {by}; see result."), result.get("performed").cloned())
                    }
                    None => (
                        format!("It was approved by {by}, but its outcome was not saved."),
                        Some("unknown".into()),
                    ),
                };
                let mut answer =
                    Failure::new(CallState::AlreadyExecuted, ReasonCode::ExecutedOnApproval, message)
                        .with("executed_at_approval", true)
                        .with("result", &request.result);
                if request.body.original.is_some() {
                    let edited = &request.body;
                    answer.message = format!(
                        "{by} changed the request to this: {} Tell the user what really ran. {}",
                        edited.preview.summary, answer.message
                    );
                    answer = answer.with("edited", true).with("approved_params", edited.shown_arguments());
                }
                answer.details.extend(performed.map(|performed| ("performed".to_owned(), performed)));
                answer
            }
        }
    }
}
