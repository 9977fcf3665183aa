//! What every page knows of its visitor, signed in or not.

use std::convert::Infallible;

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::response::{AppendHeaders, Redirect};
use headgate_access::SESSION_LASTS;
use http::header::{ACCEPT_LANGUAGE, COOKIE, REFERER, SET_COOKIE};
use http::request::Parts;
use http::{HeaderMap, HeaderName, Method, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{HOME, Language, Problem, accepted_language};
use crate::web::{Base, Peer, body};

const LARGEST_FORM: usize = 256 << 10;
const YEAR_S: i64 = 365 * 24 * 3600;

#[derive(Clone)]
pub struct Visit {
    pub language: Language,
    pub base: Base,
    pub peer: Peer,
    /// The path and query that were asked for.
    pub target: String,
    /// Where to come back to. A form's answer is no such place.
    pub here: LocalPath,
    pub purpose: Purpose,
    headers: HeaderMap,
}

/// Why the browser asks. `console.js` says so in a header.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Page,
    /// The page is open already, and wants to be up to date.
    Refresh,
    /// The same, for a page of which only the frame is live.
    FrameAlone,
    /// The answer goes into the form that was sent.
    InlineForm,
}

#[derive(Clone, Copy)]
pub enum Cookie {
    Session,
    BrowserMark,
    Language,
}

pub type SetCookie = AppendHeaders<[(HeaderName, String); 1]>;

impl Visit {
    pub fn of(request: &Parts) -> Self {
        let target = request.uri.path_and_query().map_or("/", |target| target.as_str()).to_owned();
        let accepted = request.headers.get(ACCEPT_LANGUAGE).and_then(|header| header.to_str().ok());
        let purpose = request.headers.get("headgate-purpose").map(|header| header.as_bytes());
        let visit = Self {
            purpose: match purpose {
                Some(b"refresh") => Purpose::Refresh,
                Some(b"frame") if request.method == Method::GET => Purpose::FrameAlone,
                Some(b"form") => Purpose::InlineForm,
                _ => Purpose::Page,
            },
            language: accepted_language(accepted.unwrap_or_default()),
            base: Base::of(request),
            peer: Peer::of(request),
            here: if request.method == Method::GET { target.clone().into() } else { LocalPath::default() },
            target,
            headers: request.headers.clone(),
        };
        let chosen = visit.cookie(Cookie::Language).and_then(|language| language.parse().ok());
        Self { language: chosen.unwrap_or(visit.language), ..visit }
    }

    pub fn cookie(&self, cookie: Cookie) -> Option<&str> {
        let name = self.name_of(cookie);
        // As bytes, since another program on this host may have set a cookie that is not ASCII.
        let headers = self.headers.get_all(COOKIE).into_iter();
        let pairs = headers.flat_map(|header| header.as_bytes().split(|byte| *byte == b';'));
        pairs
            .filter_map(|pair| str::from_utf8(pair).ok())
            .find_map(|pair| pair.trim().strip_prefix(&name)?.strip_prefix('='))
    }

    /// An empty value removes it. `Lax`, so that a link from an assistant's chat arrives signed in.
    pub fn set_cookie(&self, cookie: Cookie, value: &str) -> SetCookie {
        let seconds = match cookie {
            _ if value.is_empty() => 0,
            Cookie::Session => SESSION_LASTS.as_secs(),
            Cookie::BrowserMark | Cookie::Language => YEAR_S,
        };
        let (name, secure) = (self.name_of(cookie), if self.base.is_secure() { "; Secure" } else { "" });
        AppendHeaders([(
            SET_COOKIE,
            format!("{name}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}"),
        )])
    }

    /// The prefix keeps a neighbour under the same domain, such as a relay's other sites, from setting it.
    fn name_of(&self, cookie: Cookie) -> String {
        let name = match cookie {
            Cookie::Session => "session",
            Cookie::BrowserMark => "browser",
            Cookie::Language => "language",
        };
        format!("{}headgate_{name}", if self.base.is_secure() { "__Host-" } else { "" })
    }

    /// The page that a form was on.
    pub fn came_from(&self) -> LocalPath {
        let page =
            self.headers.get(REFERER).and_then(|header| header.to_str().ok()?.parse::<http::Uri>().ok());
        let path =
            page.as_ref().and_then(|page| page.path_and_query()?.as_str().strip_prefix(self.base.prefix()));
        path.filter(|path| !path.starts_with("/do/")).unwrap_or_default().to_owned().into()
    }

    /// To a path of this site.
    pub fn redirect(&self, path: &str) -> Redirect {
        Redirect::to(&format!("{}{path}", self.base.prefix()))
    }
}

impl<S: Sync> FromRequestParts<S> for Visit {
    type Rejection = Infallible;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self::of(request))
    }
}

/// A path that cannot lead off this site. Anything else is read as the home page.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "String")]
pub struct LocalPath(String);

impl LocalPath {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// For the value of a query parameter.
    pub fn encoded(&self) -> String {
        url::form_urlencoded::byte_serialize(self.0.as_bytes()).collect()
    }
}

impl Default for LocalPath {
    fn default() -> Self {
        Self(HOME.to_owned())
    }
}

impl From<String> for LocalPath {
    fn from(path: String) -> Self {
        // Browsers read a backslash as a slash, and skip tabs and line ends.
        let is_plain = path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
        if is_plain && path.starts_with('/') && !path.starts_with("//") {
            Self(path)
        } else {
            Self::default()
        }
    }
}

/// A form from someone who need not be signed in. The check of `Origin` keeps other sites' forms out.
pub struct OpenForm<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for OpenForm<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        parse_form(&read_form(request.into_body()).await?).map(Self)
    }
}

pub(super) async fn read_form(form: axum::body::Body) -> Result<axum::body::Bytes, Problem> {
    body::read(form, LARGEST_FORM).await.map_err(|unread| Problem::new(unread.status(), unread))
}

pub(super) fn parse_form<T: DeserializeOwned>(form: &[u8]) -> Result<T, Problem> {
    serde_html_form::from_bytes(form).map_err(|error| Problem::new(StatusCode::BAD_REQUEST, error))
}
