//! Why a model gave no turn.

use std::fmt;

use headgate_site::{Hidden, is_invisible};
use serde_json::Value;

use crate::{OutboundError, Response};

const LONGEST_REMARK: usize = 300;

/// Printed either way, it holds neither a key nor anything that was asked.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ModelError {
    #[error(transparent)]
    Unreachable(#[from] OutboundError),
    #[error("it did not accept the key")]
    Key,
    #[error("it knows no such model, or the address is wrong")]
    NotFound(Remark),
    #[error("it is rate-limited, or out of credit")]
    RateLimited(Remark),
    #[error("the request is too long for its context")]
    TooLong(Remark),
    #[error("it is overloaded or broken (status {0})")]
    Unavailable(u16, Remark),
    #[error("it rejected the request (status {0})")]
    Rejected(u16, Remark),
    #[error("its answer is not in the provider's format")]
    Malformed,
    #[error("it declined to answer")]
    Declined,
    #[error("it answered with no text")]
    Empty,
}

/// The server's own words. They may quote the request, so they are shown only where that was a test.
#[derive(Clone, PartialEq)]
pub struct Remark(String);

impl fmt::Debug for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("…")
    }
}

impl ModelError {
    pub(super) fn of(response: &Response, key: Option<&Hidden>) -> Self {
        let body: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        let said = body["error"]["message"].as_str().or(body["error"].as_str()).unwrap_or_default();
        let said = key.map_or_else(|| said.to_owned(), |key| said.replace(&key.0, "(key)"));
        let is_about_length = ["too long", "context size", "context length", "context window"]
            .iter()
            .any(|words| said.contains(words));
        let remark = Remark(said.chars().filter(|c| !is_invisible(*c)).take(LONGEST_REMARK).collect());
        match response.status.as_u16() {
            401 | 403 => Self::Key,
            404 => Self::NotFound(remark),
            413 => Self::TooLong(remark),
            400 if is_about_length => Self::TooLong(remark),
            429 => Self::RateLimited(remark),
            status @ 500.. => Self::Unavailable(status, remark),
            status => Self::Rejected(status, remark),
        }
    }

    pub fn remark(&self) -> Option<&str> {
        match self {
            Self::NotFound(Remark(said))
            | Self::RateLimited(Remark(said))
            | Self::TooLong(Remark(said))
            | Self::Unavailable(_, Remark(said))
            | Self::Rejected(_, Remark(said)) => Some(said.as_str()).filter(|said| !said.is_empty()),
            _ => None,
        }
    }
}
