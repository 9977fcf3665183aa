//! Every way in which a call can end without having run.

use headgate_access::AccessError;
use headgate_control::Refusal;
use headgate_engine::EngineError;
use headgate_store::StoreError;
use headgate_store::audit::CallState;
use headgate_store::column::word_enum;
use serde::Serialize;
use serde_json::Value;

use super::Object;

word_enum!(ReasonCode, "a reason code" {
    AwaitingUser = "awaiting_user",
    ExecutedOnApproval = "executed_on_approval",
    UnknownTool = "unknown_tool",
    Unauthorized = "unauthorized",
    ToolProfile = "tool_profile",
    InvalidArguments = "invalid_arguments",
    InsufficientRole = "insufficient_role",
    NotAuthor = "not_author",
    WriteDisabled = "write_disabled",
    SharingBlocked = "sharing_blocked",
    McpDisabled = "mcp_disabled",
    GroupScope = "group_scope",
    GroupScopeDenied = "group_scope_denied",
    AiExcluded = "ai_excluded",
    NeedsPerson = "needs_person",
    AmbiguousTarget = "ambiguous_target",
    TargetNotFound = "target_not_found",
    TargetChanged = "target_changed",
    Interlock = "interlock",
    Stopped = "stopped",
    RateLimited = "rate_limited",
    NotRunning = "not_running",
    HungUp = "hung_up",
    Storage = "storage",
    Unconfirmed = "unconfirmed",
    ConfirmationNotFound = "confirmation_not_found",
    ConfirmationToolMismatch = "confirmation_tool_mismatch",
    ConfirmationParamsMismatch = "confirmation_params_mismatch",
    ConfirmationAlreadyUsed = "confirmation_already_used",
    ConfirmationRejected = "confirmation_rejected",
    ConfirmationExpired = "confirmation_expired",
});

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub state: CallState,
    pub reason: Option<ReasonCode>,
    pub message: String,
    /// A command may have reached a device.
    pub in_doubt: bool,
    /// Further keys for the reply; they win over the standard ones.
    pub details: Box<Object>,
}

impl Failure {
    pub fn new(state: CallState, reason: ReasonCode, message: impl Into<String>) -> Self {
        Self {
            state,
            reason: Some(reason),
            message: message.into(),
            in_doubt: false,
            details: Box::default(),
        }
    }

    /// Stopped by policy, permission, arguments or an interlock.
    pub fn refused(reason: ReasonCode, message: impl Into<String>) -> Self {
        Self::new(CallState::Refused, reason, message)
    }

    pub fn invalid(message: impl ToString) -> Self {
        Self::refused(ReasonCode::InvalidArguments, message.to_string())
    }

    /// Tried, and ended in an error.
    pub fn failed(message: impl ToString) -> Self {
        Self { reason: None, ..Self::new(CallState::Failed, ReasonCode::Storage, message.to_string()) }
    }

    pub fn because(self, reason: ReasonCode) -> Self {
        Self { reason: Some(reason), ..self }
    }

    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.details.insert(key.to_owned(), serde_json::to_value(value).unwrap_or_default());
        self
    }

    /// The keys of a reply, without its envelope.
    pub fn into_body(self) -> Object {
        let mut body = Object::new();
        let status = if self.state == CallState::Failed { "error" } else { self.state.as_str() };
        body.insert("status".into(), status.into());
        if matches!(self.state, CallState::Failed | CallState::Refused) {
            let error = self.reason.map_or_else(|| self.message.clone(), |reason| reason.to_string());
            body.insert("error".into(), error.into());
        }
        body.insert("message".into(), self.message.into());
        body.extend(self.reason.map(|reason| ("reason_code".to_owned(), reason.as_str().into())));
        body.extend(*self.details);
        body
    }
}

pub(super) fn to_object(output: impl Serialize) -> Result<Object, Failure> {
    match serde_json::to_value(output)? {
        Value::Object(object) => Ok(object),
        _ => Err(Failure::failed("The tool's result is not an object.")),
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        let reason = match refusal {
            Refusal::Stopped(_) | Refusal::ButtonPressed => ReasonCode::Stopped,
            Refusal::UnsoundTargets
            | Refusal::NoLevels(_)
            | Refusal::ZeroLevel
            | Refusal::OutOfBounds { .. } => ReasonCode::InvalidArguments,
            Refusal::Gone => ReasonCode::TargetChanged,
            _ => ReasonCode::Interlock,
        };
        Self::refused(reason, refusal.to_string())
    }
}

impl From<EngineError> for Failure {
    fn from(error: EngineError) -> Self {
        match error {
            EngineError::Refused(refusal) => refusal.into(),
            EngineError::OnlyLooking => Self::refused(ReasonCode::NeedsPerson, error.to_string()),
            EngineError::NotRunning => Self::failed(error).because(ReasonCode::NotRunning),
        }
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::failed(error).because(ReasonCode::Storage)
    }
}

impl From<AccessError> for Failure {
    fn from(error: AccessError) -> Self {
        match error {
            AccessError::Store(error) => error.into(),
            error => Self::failed(error),
        }
    }
}

impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        Self::failed(error)
    }
}
