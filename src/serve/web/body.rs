//! Reads a request's body, within limits of size and time.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::response::{IntoResponse, Response};
use http::StatusCode;

const BODY_WITHIN: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
pub enum Unread {
    #[error("A request must be whole, and {} at most.", size(*.0))]
    TooLarge(usize),
    #[error("A request's body must arrive within {} s.", BODY_WITHIN.as_secs())]
    TooSlow,
}

fn size(bytes: usize) -> String {
    if bytes >= 1 << 20 { format!("{} MiB", bytes >> 20) } else { format!("{} KiB", bytes >> 10) }
}

impl Unread {
    pub fn status(&self) -> StatusCode {
        match self {
            Self::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::TooSlow => StatusCode::REQUEST_TIMEOUT,
        }
    }
}

impl IntoResponse for Unread {
    fn into_response(self) -> Response {
        let error = if matches!(self, Self::TooSlow) { "too_slow" } else { "too_large" };
        super::refuse(self.status(), error, self)
    }
}

pub async fn read(body: Body, most_bytes: usize) -> Result<Bytes, Unread> {
    if body.size_hint().lower() > most_bytes as u64 {
        return Err(Unread::TooLarge(most_bytes));
    }
    let whole = tokio::time::timeout(BODY_WITHIN, axum::body::to_bytes(body, most_bytes)).await;
    whole.map_err(|_| Unread::TooSlow)?.map_err(|_| Unread::TooLarge(most_bytes))
}
