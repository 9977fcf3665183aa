//! One request to a model, tried again when the fault may pass.

use std::time::Duration;

use http::{HeaderName, HeaderValue};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Endpoint, ModelError};
use crate::retry_after::asked_wait;
use crate::{Destination, OutboundError, Request, Response};

const RETRIES: u32 = 2;
const FIRST_WAIT: Duration = Duration::from_millis(500);
/// A server that wants a longer rest is given up on, so that the fallback has time.
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const ANSWER_WITHIN: Duration = Duration::from_mins(4);
const LARGEST_ANSWER: usize = 4 << 20;

pub(super) async fn post<T: DeserializeOwned>(
    endpoint: &Endpoint,
    path: &[&str],
    headers: &[(&'static str, String)],
    body: &Value,
) -> Result<T, ModelError> {
    let mut attempt = 0;
    loop {
        let mut request = Request::post(endpoint.at(path), Destination::Registered)
            .body("application/json", body.to_string())
            .within(ANSWER_WITHIN)
            .most_bytes(LARGEST_ANSWER);
        for (name, value) in headers {
            let value = HeaderValue::from_str(value).map_err(|_| ModelError::Key)?;
            request = request.header(HeaderName::from_static(name), value);
        }
        let backoff = FIRST_WAIT * 2u32.pow(attempt);
        let (error, wait) = match request.send().await {
            Ok(response) if response.status.is_success() => {
                return serde_json::from_slice(&response.body).map_err(|_| ModelError::Malformed);
            }
            Ok(response) => {
                let wait = asked_wait(&response.headers, Timestamp::now()).unwrap_or(backoff);
                (ModelError::of(&response, endpoint.key.as_ref()), may_pass(&response).then_some(wait))
            }
            Err(error @ OutboundError::Unreachable(_)) => (error.into(), Some(backoff)),
            Err(error) => (error.into(), None),
        };
        let Some(wait) = wait.filter(|wait| attempt < RETRIES && *wait <= LONGEST_WAIT) else {
            return Err(error);
        };
        tokio::time::sleep(wait).await;
        attempt += 1;
    }
}

fn may_pass(response: &Response) -> bool {
    let by_status = matches!(response.status.as_u16(), 408 | 409 | 429 | 500..);
    response.headers.get("x-should-retry").map_or(by_status, |advice| advice == "true")
}
