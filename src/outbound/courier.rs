//! Hands one notice to one `[[notify]]` target. People's text travels in bodies only, never in a header.

use std::time::Duration;

use headgate_hal::{Link, Publication, Publisher};
use headgate_site::{Channel, Hidden, Recipient, Severity, Site, parse_header, parse_ntfy};
use headgate_store::outbox::{Notice, NoticeEvent};
use http::header::AUTHORIZATION;
use http::{HeaderName, HeaderValue, StatusCode};
use ring::hmac;
use serde::Serialize;

use super::{Destination, OutboundError, Request};

const DELIVER_WITHIN: Duration = Duration::from_secs(15);
const SIGNATURE: HeaderName = HeaderName::from_static("x-headgate-signature");

pub struct Courier {
    channel: Channel,
    link: Option<Link>,
    publisher: Option<Publisher>,
}

/// Holds nothing that the target sent but its status, since an answer may echo a token.
#[derive(Debug, thiserror::Error)]
pub enum Undelivered {
    #[error(transparent)]
    Http(#[from] OutboundError),
    #[error("it answered {}{}", .0, advice(*.0))]
    Status(StatusCode),
    #[error("its broker {0}")]
    Broker(#[from] headgate_hal::Fault),
    #[error("its settings cannot be used")]
    Settings,
}

fn advice(status: StatusCode) -> &'static str {
    match status.as_u16() {
        300..=399 => "; set `url` to where it redirects",
        401 | 403 => "; check its token",
        404 => "; check its `url`",
        _ => "",
    }
}

impl Undelivered {
    /// Whether the target objects to this notice, and may well take the next.
    pub fn is_about_the_notice(&self) -> bool {
        matches!(self, Self::Status(status) if matches!(status.as_u16(), 400 | 409 | 413 | 422))
    }
}

impl Courier {
    pub fn new(site: &Site, recipient: &Recipient) -> Self {
        Self {
            channel: recipient.channel.clone(),
            link: recipient.channel.link(site).cloned(),
            publisher: None,
        }
    }

    /// What fails may have arrived all the same.
    pub async fn deliver(&mut self, notice: &Notice) -> Result<(), Undelivered> {
        let request = match &self.channel {
            Channel::Webhook { url, secret, header } => {
                webhook(url, secret.as_ref(), header.as_ref(), notice)
            }
            Channel::Ntfy { url, token } => ntfy(url, token.as_ref(), notice),
            Channel::Mqtt { topic, .. } => return self.publish(topic.clone(), notice).await,
        };
        match request.ok_or(Undelivered::Settings)?.within(DELIVER_WITHIN).send().await?.status {
            status if status.is_success() => Ok(()),
            status => Err(Undelivered::Status(status)),
        }
    }

    /// Closes the connection to a broker until the next notice.
    pub fn rest(&mut self) {
        self.publisher = None;
    }

    async fn publish(&mut self, topic: String, notice: &Notice) -> Result<(), Undelivered> {
        let payload = serde_json::to_string(notice).map_err(|_| Undelivered::Settings)?;
        let publisher = match self.publisher.take() {
            Some(publisher) => publisher,
            None => Publisher::start(self.link.as_ref().ok_or(Undelivered::Settings)?, None)?,
        };
        Ok(self.publisher.insert(publisher).publish(Publication { topic, payload, retain: false }).await?)
    }
}

fn webhook(
    url: &Hidden,
    secret: Option<&Hidden>,
    header: Option<&Hidden>,
    notice: &Notice,
) -> Option<Request> {
    let body = serde_json::to_vec(notice).ok()?;
    let mut request = Request::post(url.0.parse().ok()?, Destination::Registered);
    if let Some(line) = header {
        let (name, value) = parse_header(&line.0)?;
        request = request.header(name, value);
    }
    if let Some(secret) = secret {
        let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.0.as_bytes()), &body);
        request = request.header(SIGNATURE, format!("sha256={}", hex::encode(tag)).parse().ok()?);
    }
    Some(request.body("application/json", body))
}

#[derive(Serialize)]
struct NtfyMessage<'a> {
    topic: String,
    title: &'a str,
    message: String,
    priority: u8,
    tags: [&'static str; 1],
    #[serde(skip_serializing_if = "Option::is_none")]
    click: Option<&'a str>,
}

fn ntfy(url: &Hidden, token: Option<&Hidden>, notice: &Notice) -> Option<Request> {
    let (server, topic) = parse_ntfy(&url.0)?;
    let (priority, tag) = match (notice.event, notice.severity) {
        (NoticeEvent::AlarmRaised, Severity::Critical) => (5, "rotating_light"),
        (NoticeEvent::AlarmRaised, Severity::Warning) => (4, "warning"),
        (NoticeEvent::AlarmRaised | NoticeEvent::Test, _) => (3, "information_source"),
        (NoticeEvent::Stopped | NoticeEvent::StillStopped, _) => (4, "stop_sign"),
        (NoticeEvent::RequestWaiting, _) => (4, "question"),
        _ => (3, "white_check_mark"),
    };
    let message = NtfyMessage {
        topic,
        title: notice.site.as_str(),
        // After an outage, the time at which it arrives says nothing.
        message: format!("{}\n{}", notice.message, notice.at.get(..16)?.replace('T', " ")),
        priority,
        tags: [tag],
        click: notice.request.as_ref().map(|request| request.approval_url.as_str()),
    };
    let request = Request::post(server, Destination::Registered).json(&message).ok()?;
    Some(match token {
        Some(token) => {
            request.header(AUTHORIZATION, HeaderValue::try_from(format!("Bearer {}", token.0)).ok()?)
        }
        None => request,
    })
}
