//! Guarded HTTP to the outside. Every request has a time limit and a size limit, and says who chose
//! its address. Nothing is set up before the first request, and no connection is kept after one.

mod client;
mod courier;
pub mod forecast;
mod guard;
pub mod mcp;
pub mod model;
mod retry_after;
pub mod teams;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub use client::tls_provider;
pub use courier::{Courier, Undelivered};
pub use guard::{Destination, is_public};
use headgate_site::duration::format;
use http::header::{CONTENT_TYPE, LOCATION};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use serde::Serialize;
use url::Url;

const USUAL_TIME: Duration = Duration::from_secs(15);
const USUAL_SIZE: usize = 1 << 20;
const MOST_REDIRECTS: usize = 5;

/// Only a GET follows redirects. Beyond the first origin it carries none of its headers, and
/// counts as [`Destination::Supplied`].
pub struct Request {
    method: Method,
    url: Url,
    destination: Destination,
    headers: HeaderMap,
    body: Vec<u8>,
    within: Duration,
    most_bytes: usize,
    redirects: usize,
}

/// Any status is an answer.
#[derive(Debug)]
pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

/// Never holds a path, a query or a header, since those carry tokens.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OutboundError {
    #[error("only http and https addresses without a login can be used")]
    NotWeb,
    #[error("{0} is not a public address, and no administrator has allowed it")]
    NotPublic(String),
    #[error("it redirects from https to plain http")]
    Downgrade,
    #[error("it redirects more than {MOST_REDIRECTS} times")]
    TooManyRedirects,
    #[error("its answer is larger than {0} bytes")]
    TooLarge(usize),
    #[error("it did not answer within {}", format(*.0))]
    Timeout(Duration),
    #[error("it cannot be reached: {0}")]
    Unreachable(String),
}

impl Request {
    pub fn new(method: Method, url: Url, destination: Destination) -> Self {
        Self {
            redirects: if method == Method::GET { MOST_REDIRECTS } else { 0 },
            method,
            url,
            destination,
            headers: HeaderMap::new(),
            body: Vec::new(),
            within: USUAL_TIME,
            most_bytes: USUAL_SIZE,
        }
    }

    pub fn get(url: Url, destination: Destination) -> Self {
        Self::new(Method::GET, url, destination)
    }

    pub fn post(url: Url, destination: Destination) -> Self {
        Self::new(Method::POST, url, destination)
    }

    pub fn header(mut self, name: HeaderName, mut value: HeaderValue) -> Self {
        value.set_sensitive(true);
        self.headers.insert(name, value);
        self
    }

    pub fn body(self, content_type: &'static str, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self.header(CONTENT_TYPE, HeaderValue::from_static(content_type)) }
    }

    pub fn json(self, body: &impl Serialize) -> serde_json::Result<Self> {
        Ok(self.body("application/json", serde_json::to_vec(body)?))
    }

    pub fn form(self, pairs: &[(&str, &str)]) -> Self {
        let body = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        self.body("application/x-www-form-urlencoded", body)
    }

    /// For everything, from looking up the name to the answer's last byte. 15 s unless set.
    pub fn within(self, within: Duration) -> Self {
        Self { within, ..self }
    }

    /// Of the answer's body. 1 MiB unless set.
    pub fn most_bytes(self, most_bytes: usize) -> Self {
        Self { most_bytes, ..self }
    }

    /// A redirect is then the answer.
    pub fn without_redirects(self) -> Self {
        Self { redirects: 0, ..self }
    }

    pub async fn send(self) -> Result<Response, OutboundError> {
        let within = self.within;
        tokio::time::timeout(within, self.follow()).await.map_err(|_| OutboundError::Timeout(within))?
    }

    async fn follow(mut self) -> Result<Response, OutboundError> {
        for _ in 0..=self.redirects {
            let client = client::for_url(&self.url, self.destination.reach(&self.url)?).await?;
            let mut request = client.request(self.method.clone(), self.url.clone());
            if self.method != Method::GET {
                request = request.body(std::mem::take(&mut self.body));
            }
            let response = request.headers(self.headers.clone()).send().await?;
            match self.redirect_in(&response) {
                Some(next) => self.go_to(next)?,
                None => return self.read(response).await,
            }
        }
        Err(OutboundError::TooManyRedirects)
    }

    fn redirect_in(&self, response: &reqwest::Response) -> Option<Url> {
        let follows = self.redirects > 0 && response.status().is_redirection();
        self.url.join(response.headers().get(LOCATION).filter(|_| follows)?.to_str().ok()?).ok()
    }

    fn go_to(&mut self, next: Url) -> Result<(), OutboundError> {
        if self.url.scheme() == "https" && next.scheme() == "http" {
            return Err(OutboundError::Downgrade);
        }
        if next.origin() != self.url.origin() {
            self.headers.clear();
            if self.destination == Destination::Registered {
                self.destination = Destination::PUBLIC;
            }
        }
        self.url = next;
        Ok(())
    }

    async fn read(&self, mut response: reqwest::Response) -> Result<Response, OutboundError> {
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            if body.len() + chunk.len() > self.most_bytes {
                return Err(OutboundError::TooLarge(self.most_bytes));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(Response { status: response.status(), headers: std::mem::take(response.headers_mut()), body })
    }
}

impl From<reqwest::Error> for OutboundError {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let first: &dyn std::error::Error = &error;
        let root = std::iter::successors(Some(first), |error| error.source()).last().unwrap_or(first);
        root.downcast_ref::<Self>().cloned().unwrap_or_else(|| Self::Unreachable(root.to_string()))
    }
}
