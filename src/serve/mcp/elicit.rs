//! Puts a new request to the client's user. In the older era the server asks in mid-call; in the newer one
//! it answers `input_required`, and the client repeats the call with the answer.

use std::time::Duration;

use headgate_access::KeyInfo;
use headgate_store::audit::Door;
use headgate_tools::system::{Decision, RespondToConfirmation, WaitForConfirmation};
use headgate_tools::{Caller, Object, ReasonCode, Reply, Tool};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ClientResult, ElicitRequest, ElicitResult, InputRequest,
    InputRequiredResult, ProtocolVersion, ServerRequest,
};
use rmcp::service::{PeerRequestOptions, RequestContext};
use rmcp::{ErrorData, RoleServer};
use serde::Deserialize;
use serde_json::{Value, json};

use super::question::{Answer, Call, Mode, Question};
use super::{Connection, Handler, result_of};

/// Far fewer than the requests that a connection may have open, or nobody would read the answers.
pub const MOST_PROMPTS: usize = 8;
const ANSWER_WITHIN: Duration = Duration::from_mins(2);
const INPUT: &str = "approval";

type Context = RequestContext<RoleServer>;

impl Handler {
    /// `None` leaves the reply as it is, with its link.
    pub(super) async fn elicit(
        &self,
        reply: &Reply,
        request: &CallToolRequestParams,
        context: &Context,
    ) -> Option<CallToolResponse> {
        reply.asked?;
        let key = self.current(context).ok()?.key.clone()?;
        let question =
            Question::about(reply, &context.client_capabilities()?.elicitation?, self.believes_prompt(&key))?;
        let worded = question.worded(reply)?;
        if context.protocol_version()?.as_str() >= ProtocolVersion::V_2026_07_28.as_str() {
            let state = question.sealed(&call_of(&key, request));
            let inputs = [(INPUT.to_owned(), InputRequest::Elicitation(worded))].into();
            return Some(InputRequiredResult::new(Some(inputs), Some(state)).into());
        }
        // Over HTTP the older era needs a session for this, and there are none.
        let result = self.connection.as_ref()?.ask(worded, context).await;
        self.settle(question, result, context).await.ok().map(|reply| result_of(reply).into())
    }

    /// The repeated call of the newer era. It never reaches its tool, so it queues nothing anew.
    pub(super) async fn resume(
        &self,
        state: &str,
        request: &CallToolRequestParams,
        context: &Context,
    ) -> Result<Reply, ErrorData> {
        let identity = self.current(context)?;
        let question =
            identity.key.as_ref().and_then(|key| Question::unsealed(state, &call_of(key, request)));
        let question = question.ok_or_else(|| {
            let message = "This requestState is not from this call, or Headgate has restarted. Nothing was approved; \
                           list_pending_confirmations shows what waits.";
            ErrorData::invalid_params(message, None)
        })?;
        let given = request.input_responses.as_ref().and_then(|responses| responses.get(INPUT));
        self.settle(question, given.and_then(|given| ElicitResult::deserialize(given).ok()), context).await
    }

    fn believes_prompt(&self, key: &KeyInfo) -> bool {
        key.approval
            .believes_prompt(self.connection.as_ref().is_some_and(|connection| connection.is_administrator))
    }

    async fn settle(
        &self,
        question: Question,
        result: Option<ElicitResult>,
        context: &Context,
    ) -> Result<Reply, ErrorData> {
        let identity = self.current(context)?;
        // The key's mode may have been narrowed since, or the answer may come by another door than the question.
        let counts =
            question.mode == Mode::Url || identity.key.as_ref().is_some_and(|key| self.believes_prompt(key));
        let answer = result.filter(|_| counts).map_or(Answer::None, |result| question.read(&result));
        let caller = Caller { identity, door: Door::Prompt };
        let about_request = |name: &str, value: Value| {
            Object::from_iter([
                ("confirmation_id".to_owned(), json!(question.request)),
                (name.to_owned(), value),
            ])
        };
        if let Answer::Decided(decision) = answer {
            let arguments = about_request("decision", json!(decision));
            let reply = self.gate.call(caller.clone(), RespondToConfirmation::SPEC.name, arguments).await;
            let was_decided_before = matches!(
                reply.reason,
                Some(
                    ReasonCode::ConfirmationAlreadyUsed
                        | ReasonCode::ConfirmationRejected
                        | ReasonCode::ConfirmationExpired
                )
            );
            if decision == Decision::Approve && !was_decided_before {
                return Ok(reply);
            }
        }
        // Null is as long as the tool will wait.
        let seconds = if answer == Answer::OpenedThePage { Value::Null } else { json!(0) };
        Ok(self
            .gate
            .call(caller, WaitForConfirmation::SPEC.name, about_request("timeout_seconds", seconds))
            .await)
    }
}

fn call_of<'a>(key: &KeyInfo, request: &'a CallToolRequestParams) -> Call<'a> {
    Call { key: key.id, tool: &request.name, arguments: request.arguments.as_ref() }
}

impl Connection {
    /// A prompt that is given up is withdrawn, and a late answer to it is dropped.
    async fn ask(&self, prompt: ElicitRequest, context: &Context) -> Option<ElicitResult> {
        let _turn = self.prompts.try_acquire().ok()?;
        let prompt = ServerRequest::ElicitRequest(prompt);
        let mut asked =
            context.peer.send_cancellable_request(prompt, PeerRequestOptions::no_options()).await.ok()?;
        let mut input_ended = self.input_ended.clone();
        let answer = tokio::select! {
            biased;
            () = context.ct.cancelled() => None,
            answer = &mut asked.rx => Some(answer),
            _ = input_ended.wait_for(|has_ended| *has_ended) => None,
            () = tokio::time::sleep(ANSWER_WITHIN) => None,
        };
        match answer {
            Some(Ok(Ok(ClientResult::ElicitResult(result)))) => Some(result),
            Some(_) => None,
            None => asked.cancel(None).await.ok().and(None),
        }
    }
}
