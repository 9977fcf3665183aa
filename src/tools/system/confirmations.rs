//! The queue of requests, as tools.

use std::time::Duration;

use headgate_store::requests::{self, RequestId};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::gate::queue::{self, Request};
use crate::{Caller, Class, Context, Drawer, Failure, Object, Preview, ReadTool, Spec, Tool};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListPendingConfirmations {}

#[derive(Debug, Serialize, Deserialize)]
pub struct PendingConfirmations {
    pub count: usize,
    /// Newest first.
    pub pending: Vec<PendingConfirmation>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct PendingConfirmation {
    pub confirmation_id: RequestId,
    /// The server's wording, never the assistant's.
    pub title: String,
    /// What would happen if it were approved now.
    pub preview: Preview,
    pub tool_name: String,
    pub params: Object,
    /// What the assistant claims.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claimed_title: Option<String>,
    pub reason: Option<String>,
    pub agent_id: String,
    pub created_at: String,
    pub expires_in_sec: u64,
    pub approval_url: String,
}

impl Tool for ListPendingConfirmations {
    const SPEC: Spec = Spec::new(
        "list_pending_confirmations",
        "Waiting requests",
        Drawer::System,
        Class::Read,
        "Requests that wait for a person, newest first.",
    )
    .working_offline();
    type Output = PendingConfirmations;
}

impl ReadTool for ListPendingConfirmations {
    async fn read(self, context: &Context, caller: &Caller) -> Result<PendingConfirmations, Failure> {
        let (mut requests, now): (Vec<Request>, _) =
            (context.store.read(requests::pending).await?, Timestamp::now());
        if requests.iter().any(|request| request.is_overdue(now)) {
            context.store.write(move |db| requests::expire_due(db, now));
        }
        requests.retain(|request| !request.is_overdue(now) && queue::is_visible(context, request, caller));
        let described =
            |context: &Context| Ok(requests.into_iter().map(|request| describe(context, request)).collect());
        let pending: Vec<_> = context.off_thread(described).await?;
        Ok(PendingConfirmations { count: pending.len(), pending })
    }
}

fn describe(context: &Context, request: Request) -> PendingConfirmation {
    let expires_in_sec = queue::seconds_left(&request);
    let asked = request.body;
    let preview = asked.preview_now(context);
    PendingConfirmation {
        confirmation_id: request.id,
        title: preview.summary.clone(),
        preview,
        params: asked.shown_arguments(),
        tool_name: asked.tool,
        claimed_title: asked.title,
        reason: asked.reason,
        agent_id: format!("user:{}/{}", asked.user, asked.key_name),
        created_at: context.engine.site().local_time(request.created),
        expires_in_sec,
        approval_url: queue::approval_url(context, request.id),
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct WaitForConfirmation {
    pub confirmation_id: Option<String>,
    pub timeout_seconds: Option<f64>,
}

impl WaitForConfirmation {
    /// Under the 30 s after which many clients give up on a call.
    const LONGEST_SECONDS: f64 = 25.0;

    pub(crate) fn patience(&self) -> Result<Duration, Failure> {
        let seconds = self.timeout_seconds.unwrap_or(Self::LONGEST_SECONDS).min(Self::LONGEST_SECONDS);
        Duration::try_from_secs_f64(seconds)
            .map_err(|_| Failure::invalid("timeout_seconds runs from 0 to 25."))
    }
}

impl Tool for WaitForConfirmation {
    const SPEC: Spec = Spec::new(
        "wait_for_confirmation",
        "Wait for a decision",
        Drawer::System,
        Class::Read,
        "Wait up to 25 s for the person's decision on a request, and get its outcome. Give them approval_url first.",
    );
    type Output = Object;
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RespondToConfirmation {
    pub decision: Decision,
    pub confirmation_id: Option<String>,
    #[serde(default)]
    pub confirmation_ids: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Approve,
    Reject,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Approved,
    Rejected,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Decided {
    pub confirmation_id: RequestId,
    pub new_status: Verdict,
    pub summary: String,
    /// What the approved tool answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Object>,
}

/// The answer for several ids.
#[derive(Debug, Serialize)]
pub struct Decisions {
    pub status: &'static str,
    pub count: usize,
    pub succeeded: usize,
    pub results: Vec<Object>,
}

impl Tool for RespondToConfirmation {
    const SPEC: Spec = Spec::new(
        "respond_to_confirmation",
        "Withdraw a request",
        Drawer::System,
        Class::Decision,
        "Reject a waiting request that is no longer wanted. Only a person can approve.",
    )
    .working_offline();
    type Output = Decided;
}
