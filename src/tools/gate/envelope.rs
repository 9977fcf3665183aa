//! The keys that every reply has beside the tool's own.

use headgate_access::ToolProfile;
use headgate_store::audit::{CallState, Fullness};
use headgate_store::requests::RequestId;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Gate, Outcome, size};
use crate::hidden::Mask;
use crate::{Caller, Class, Object, ReasonCode};

/// In estimated tokens.
const LARGEST_LITE_REPLY: usize = 6000;

#[derive(Clone, Debug)]
pub struct Reply {
    pub state: CallState,
    pub reason: Option<ReasonCode>,
    pub body: Object,
    /// `body` as JSON.
    pub text: String,
    /// The request that this very call has queued.
    pub asked: Option<RequestId>,
    /// For an assistant. A person's stays in the body.
    pub image: Option<Image>,
}

/// What a result has under `_image`. A model gets it as a picture, and never as text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Image {
    pub mime_type: String,
    /// Base64.
    pub data: String,
}

impl Reply {
    /// Whether MCP's `isError` is to be set.
    pub fn is_error(&self) -> bool {
        matches!(self.state, CallState::Refused | CallState::Failed)
    }

    pub(super) fn request(&self) -> Option<RequestId> {
        self.body.get("confirmation_id")?.as_str()?.parse().ok()
    }

    /// `Empty` is an estimate, since each tool has its own shape.
    pub(super) fn fullness(&self) -> Fullness {
        let counts_none =
            ["count", "total"].iter().any(|key| self.body.get(*key).is_some_and(|count| *count == 0));
        if self.body.contains_key("_truncated") {
            Fullness::Cut
        } else if counts_none || self.reason == Some(ReasonCode::TargetNotFound) {
            Fullness::Empty
        } else {
            Fullness::Whole
        }
    }

    pub(super) fn add(&mut self, key: &str, value: Value) {
        self.body.insert(key.to_owned(), value);
        self.text = serde_json::to_string(&self.body).unwrap_or_default();
    }
}

impl Gate {
    /// As a person gets it.
    pub(super) fn envelope(&self, class: Class, outcome: Outcome) -> Reply {
        self.reply_to(&self.context().caller, class, outcome, &[])
    }

    /// For an assistant, it names no hidden device and is held to the size cap.
    pub(super) fn reply_to(
        &self,
        caller: &Caller,
        class: Class,
        outcome: Outcome,
        ignored: &[String],
    ) -> Reply {
        let (state, reason) = outcome
            .as_ref()
            .map_or_else(|failure| (failure.state, failure.reason), |_| (CallState::Executed, None));
        let mut body = body(class, outcome);
        let image = if caller.is_person() { None } else { body.shift_remove("_image") };
        let image = image.and_then(|image| serde_json::from_value(image).ok());
        let site = self.context().engine.site();
        // "Not found" echoes the caller's own word, and a blot would tell that it exists.
        if !caller.is_person() && site.hides_anything() && reason != Some(ReasonCode::TargetNotFound) {
            Mask::of(&site).apply(&mut body);
        }
        if !ignored.is_empty() {
            body.insert("_ignored_arguments".into(), json!(ignored));
            body.insert(
                "_ignored_note".into(),
                "The tool does not take these arguments; they had no effect.".into(),
            );
        }
        let now =
            json!({ "farm_local": site.local_time(jiff::Timestamp::now()), "tz": site.timezone.iana_name() });
        body.insert("call_state".into(), state.as_str().into());
        body.insert("now".into(), now);
        body.insert("server_host".into(), self.0.host.as_str().into());
        let mut text = serde_json::to_string(&body).unwrap_or_default();
        // A token is two bytes at least, so most replies need no count.
        if let Some(limit) =
            self.largest_reply(caller).filter(|limit| text.len() > 2 * limit && size::tokens(&text) > *limit)
        {
            size::fit(&mut body, limit);
            text = serde_json::to_string(&body).unwrap_or_default();
        }
        Reply { state, reason, text, body, asked: None, image }
    }

    fn largest_reply(&self, caller: &Caller) -> Option<usize> {
        let limit = self.context().settings.protocol.largest_reply.filter(|_| !caller.is_person())?;
        Some(if caller.identity.profile() == ToolProfile::LITE {
            limit.min(LARGEST_LITE_REPLY)
        } else {
            limit
        })
    }
}

/// `performed` is absent when a write clearly happened.
pub(super) fn body(class: Class, outcome: Outcome) -> Object {
    let failure = match outcome {
        Ok(mut body) => {
            body.entry("status").or_insert("success".into());
            return body;
        }
        Err(failure) => failure,
    };
    let (state, in_doubt) = (failure.state, failure.in_doubt);
    let is_about_request = failure.details.contains_key("confirmation_id");
    let mut body = failure.into_body();
    if (class != Class::Read || is_about_request) && state != CallState::AlreadyExecuted {
        let advice = match state {
            _ if in_doubt => {
                "It is not known whether this took effect. Check the state before you say so or try again."
            }
            CallState::PendingApproval => {
                "Nothing has moved. Give the user the summary and approval_url; you cannot approve. Do not ask again: \
                 wait_for_confirmation tells the outcome."
            }
            _ => "This was not carried out. Tell the user so, and why.",
        };
        body.entry("performed").or_insert(if in_doubt { "unknown".into() } else { false.into() });
        body.entry("_reading").or_insert(json!([advice]));
    }
    body
}
