//! JSON bodies, in place of axum's own.
//!
//! axum's `json` feature turns on serde_json's `raw_value` for the whole program. With it, the string under one reserved
//! key is parsed as JSON with a fresh count of levels, so any message from outside could overflow the stack.

use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::body;

const MEDIA_TYPE: &str = "application/json";
const LARGEST: usize = 2 << 20;

pub struct Json<T>(pub T);

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        match serde_json::to_vec(&self.0) {
            Ok(body) => ([(CONTENT_TYPE, MEDIA_TYPE)], body).into_response(),
            Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
        }
    }
}

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Json<T> {
    type Rejection = Response;

    async fn from_request(request: Request, _: &S) -> Result<Self, Response> {
        // Another site's form cannot send this type.
        let declared = request.headers().get(CONTENT_TYPE);
        if !declared.is_some_and(|declared| declared.as_bytes().starts_with(MEDIA_TYPE.as_bytes())) {
            return Err(StatusCode::UNSUPPORTED_MEDIA_TYPE.into_response());
        }
        let body = body::read(request.into_body(), LARGEST).await.map_err(IntoResponse::into_response)?;
        let value = serde_json::from_slice(&body);
        value.map(Self).map_err(|error| (StatusCode::BAD_REQUEST, error.to_string()).into_response())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_crate_has_turned_on_the_key_that_lifts_the_limit_on_depth() {
        let message = r#"{"$serde_json::private::RawValue":"[1]"}"#;
        assert!(serde_json::from_str::<serde_json::Value>(message).unwrap().is_object());
    }
}
