//! What a browser sees. Nobody is signed in, so no page looks anything up.

use axum::extract::Path;
use axum::extract::rejection::PathRejection;
use axum::response::{Html, IntoResponse, Response};
use http::StatusCode;
use http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS};

use crate::store::requests::RequestId;

const POLICY: &str = "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub async fn home() -> Response {
    page(None)
}

pub async fn approval(id: Result<Path<RequestId>, PathRejection>) -> Response {
    match id {
        Ok(Path(id)) => page(Some(id)),
        Err(_) => (StatusCode::NOT_FOUND, page(None)).into_response(),
    }
}

fn page(request: Option<RequestId>) -> Response {
    let id = request.map_or("ID".to_owned(), |id| id.to_string());
    let headers = [
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "no-referrer"),
        (CACHE_CONTROL, "no-store"),
    ];
    (headers, Html(format!(include_str!("approval.html"), id = id))).into_response()
}
