//! A source's requests, and its key.

use std::collections::BTreeMap;
use std::time::Duration;

use headgate_outbound::{Destination, Request};
use http::header::CONTENT_TYPE;
use http::{HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;

use super::address::KEY_SLOT;
use super::{Address, SourceError};

const WITHIN: Duration = Duration::from_secs(20);
/// A shorter one could not be blotted out of answers without spoiling them.
const SHORTEST_KEY: usize = 8;
/// Each holds a whole answer in memory.
static TURNS: Semaphore = Semaphore::const_new(4);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Credentials {
    pub key: Option<String>,
    /// The key is sent in this header. As `Authorization` it is a bearer token.
    pub key_header: Option<String>,
    /// Only an administrator sets this.
    pub allow_private: bool,
}

pub(super) struct Fetched {
    pub body: Vec<u8>,
    /// In lower case.
    pub content_type: String,
}

impl Fetched {
    pub fn charset(&self) -> Option<&str> {
        self.content_type
            .split(';')
            .find_map(|part| Some(part.trim().strip_prefix("charset=")?.trim_matches('"')))
    }
}

impl Credentials {
    pub fn check(&self) -> Result<(), SourceError> {
        if self.key.as_ref().is_some_and(|key| key.len() < SHORTEST_KEY) {
            return Err(SourceError(format!("a key has {SHORTEST_KEY} characters at least")));
        }
        self.header().map(drop)
    }

    fn header(&self) -> Result<Option<(HeaderName, HeaderValue)>, SourceError> {
        let Some(name) = &self.key_header else { return Ok(None) };
        let key = self.key.as_ref().ok_or_else(|| SourceError::new("a key header needs a key"))?;
        let name = HeaderName::try_from(name).map_err(SourceError::new)?;
        let value = if name == http::header::AUTHORIZATION { format!("Bearer {key}") } else { key.clone() };
        Ok(Some((name, HeaderValue::try_from(value).map_err(SourceError::new)?)))
    }

    /// Some services repeat the request in their answers.
    pub(super) fn blot(&self, text: &str) -> String {
        let Some(key) = &self.key else { return text.to_owned() };
        let encoded: String = url::form_urlencoded::byte_serialize(key.as_bytes()).collect();
        text.replace(key, "(key)").replace(&encoded, "(key)")
    }

    pub(super) async fn get(
        &self,
        address: &Address,
        mut values: BTreeMap<String, String>,
        most_bytes: usize,
    ) -> Result<Fetched, SourceError> {
        values.remove(KEY_SLOT);
        values.extend(self.key.clone().map(|key| (KEY_SLOT.to_owned(), key)));
        let destination = if self.allow_private { Destination::Registered } else { Destination::PUBLIC };
        let mut request =
            Request::get(address.fill(&values)?, destination).within(WITHIN).most_bytes(most_bytes);
        if let Some((name, value)) = self.header()? {
            request = request.header(name, value);
        }
        let turn = tokio::time::timeout(WITHIN, TURNS.acquire()).await;
        let _turn = turn.map_err(|_| SourceError::new("too many sources are being asked at once"))?;
        let response = request.send().await.map_err(|error| SourceError(self.blot(&error.to_string())))?;
        if !response.status.is_success() {
            let said = self.blot(&String::from_utf8_lossy(&response.body));
            let said: String = said.trim().chars().take_while(|&letter| letter != '<').take(200).collect();
            return Err(SourceError(format!("it answered {} {said}", response.status).trim_end().to_owned()));
        }
        let content_type = response.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        Ok(Fetched { content_type: content_type.unwrap_or_default().to_lowercase(), body: response.body })
    }
}

/// For parsing, which would hold up other calls.
pub(super) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, SourceError> + Send + 'static,
) -> Result<T, SourceError> {
    tokio::task::spawn_blocking(work).await.map_err(SourceError::new)?
}
