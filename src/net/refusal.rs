//! The answer to a request that was turned away before any protocol saw it.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};

use crate::Json;

#[derive(Serialize, Deserialize)]
pub struct Refusal {
    error: String,
    pub message: String,
}

impl Refusal {
    pub fn new(error: &str, message: impl ToString) -> Self {
        Self { error: error.to_owned(), message: message.to_string() }
    }
}

pub fn refuse(status: StatusCode, error: &str, message: impl ToString) -> Response {
    (status, Json(Refusal::new(error, message))).into_response()
}
