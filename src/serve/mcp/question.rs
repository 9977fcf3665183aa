//! What a client is asked to show its user about a new request, and what the answer means.

use std::fmt::Write;
use std::sync::LazyLock;

use headgate_access::KeyId;
use headgate_store::column::word_enum;
use headgate_store::requests::RequestId;
use headgate_tools::system::Decision;
use headgate_tools::{Object, Preview, Reply};
use ring::hmac;
use rmcp::model::{
    ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction, ElicitationCapability,
    ElicitationSchema,
};
use serde::Deserialize;
use serde_json::{Value, json};

const FIELD: &str = "approve";

word_enum!(Mode, "a mode" {
    /// The client's prompt decides.
    Form = "form",
    /// The client offers to open the approval page, which decides.
    Url = "url",
});

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Question {
    pub request: RequestId,
    pub mode: Mode,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Decided(Decision),
    OpenedThePage,
    /// The request goes on waiting.
    None,
}

/// A restart voids open prompts, though not their requests.
static SEAL: LazyLock<hmac::Key> =
    LazyLock::new(|| hmac::Key::new(hmac::HMAC_SHA256, uuid::Uuid::new_v4().as_bytes()));

/// The call that a question belongs to.
pub struct Call<'a> {
    pub key: KeyId,
    pub tool: &'a str,
    pub arguments: Option<&'a Object>,
}

impl Question {
    /// `None` if the call queued nothing, or the client can show nothing that counts.
    pub fn about(reply: &Reply, client: &ElicitationCapability, believes_prompt: bool) -> Option<Self> {
        // Nobody approves a preview that the size cap has cut.
        let mode = if believes_prompt && client.supports_form() && !reply.body.contains_key("_truncated") {
            Mode::Form
        } else {
            client.supports_url().then_some(Mode::Url)?
        };
        Some(Self { request: reply.asked?, mode })
    }

    /// In the server's words alone.
    pub fn worded(self, reply: &Reply) -> Option<ElicitRequest> {
        let preview = Preview::deserialize(reply.body.get("preview")?).ok()?;
        let mut message = format!("Headgate asks for your approval: {}", preview.summary);
        Some(ElicitRequest::new(match self.mode {
            Mode::Url => ElicitRequestParams::UrlElicitationParams {
                meta: None,
                message,
                url: reply.body.get("approval_url")?.as_str()?.to_owned(),
                elicitation_id: self.request.to_string(),
            },
            Mode::Form => {
                for (heading, lines) in preview.sections().into_iter().filter(|(_, lines)| !lines.is_empty())
                {
                    write!(message, "\n\n{heading}:\n- {}", lines.join("\n- ")).ok()?;
                }
                // A field to tick, since some clients accept a form without fields unseen.
                let schema = ElicitationSchema::builder()
                    .required_bool_with(FIELD, |field| field.title("Run this now").with_default(false));
                ElicitRequestParams::FormElicitationParams {
                    meta: None,
                    message,
                    requested_schema: schema.build().ok()?,
                }
            }
        }))
    }

    pub fn read(self, result: &ElicitResult) -> Answer {
        let ticked = result.content.as_ref().and_then(|content| content.get(FIELD)).and_then(Value::as_bool);
        match (self.mode, &result.action, ticked) {
            (Mode::Form, ElicitationAction::Accept, Some(true)) => Answer::Decided(Decision::Approve),
            (Mode::Form, ElicitationAction::Accept, Some(false))
            | (Mode::Form, ElicitationAction::Decline, _) => Answer::Decided(Decision::Reject),
            (Mode::Url, ElicitationAction::Accept, _) => Answer::OpenedThePage,
            _ => Answer::None,
        }
    }

    /// For `requestState`. The queue, not the seal, makes a request expire and run once.
    pub fn sealed(self, call: &Call) -> String {
        format!("{}.{}.{}", self.request, self.mode, hex::encode(hmac::sign(&SEAL, &self.bound_to(call))))
    }

    pub fn unsealed(state: &str, call: &Call) -> Option<Self> {
        let mut parts = state.splitn(3, '.');
        let question = Self { request: parts.next()?.parse().ok()?, mode: parts.next()?.parse().ok()? };
        hmac::verify(&SEAL, &question.bound_to(call), &hex::decode(parts.next()?).ok()?).ok()?;
        Some(question)
    }

    fn bound_to(self, call: &Call) -> Vec<u8> {
        let mut facts = json!([self.request, self.mode, call.key, call.tool, call.arguments]);
        facts.sort_all_objects();
        facts.to_string().into_bytes()
    }
}
