//! Who a client is, and where its answers may go.
//!
//! Anyone may register, so a registration proves nothing and is not stored: the client's id spells it
//! out. There is no table for strangers to fill, and no client is ever forgotten.

use std::time::Duration;

use axum::body::Body;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use headgate_net::Json;
use headgate_outbound::{self as outbound, Destination};
use headgate_site::{Name, is_confidential, is_on_this_machine};
use http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::{GRANT_TYPES, LARGEST_REQUEST, OAuthError};
use crate::web::body;

const REGISTERED: &str = "hgc_";
const LONGEST_ID: usize = 2048;
const FETCH_WITHIN: Duration = Duration::from_secs(8);

#[derive(Debug)]
pub struct Client {
    /// Its own word.
    pub name: Name,
    /// The host that publishes its metadata document, and so vouches for it.
    pub publisher: Option<String>,
    redirect_uris: Vec<String>,
}

#[derive(Deserialize)]
struct Metadata {
    client_id: Option<String>,
    client_name: Option<String>,
    redirect_uris: Vec<String>,
}

impl Client {
    /// May fetch from the internet, so it is only for a signed-in person.
    pub async fn find(id: &str) -> Result<Self, String> {
        if id.len() > LONGEST_ID {
            return Err(format!("A client_id has {LONGEST_ID} characters at most."));
        }
        if let Some(packed) = id.strip_prefix(REGISTERED) {
            let unpacked =
                URL_SAFE_NO_PAD.decode(packed).ok().and_then(|json| serde_json::from_slice(&json).ok());
            let (name, redirect_uris) = unpacked.ok_or("The client_id is damaged.")?;
            return Ok(Self { name, publisher: None, redirect_uris });
        }
        let url = document_url(id)
            .ok_or("The client_id is neither registered nor an https address with a path.")?;
        Self::fetch(url, Destination::PUBLIC).await
    }

    async fn fetch(url: Url, destination: Destination) -> Result<Self, String> {
        let request = outbound::Request::get(url.clone(), destination).without_redirects();
        let cannot =
            |why: &dyn ToString| format!("The client's metadata cannot be read: {}.", why.to_string());
        let response = request.within(FETCH_WITHIN).most_bytes(LARGEST_REQUEST).send().await;
        let response = response.map_err(|error| cannot(&error))?;
        if response.status != StatusCode::OK {
            return Err(cannot(&response.status));
        }
        Self::from_document(&url, &response.body).map_err(|why| cannot(&why))
    }

    fn from_document(url: &Url, document: &[u8]) -> Result<Self, &'static str> {
        let metadata: Metadata =
            serde_json::from_slice(document).map_err(|_| "it is not a client's metadata")?;
        if metadata.client_id.as_deref() != Some(url.as_str()) {
            return Err("its client_id is not its own address");
        }
        let name = metadata
            .client_name
            .and_then(|name| Name::new(&name).ok())
            .ok_or("it has no usable client_name")?;
        Ok(Self { name, publisher: url.host_str().map(str::to_owned), redirect_uris: metadata.redirect_uris })
    }

    /// Letter for letter, but for the port of a loopback address, which a program picks when it starts.
    pub fn redirect(&self, asked: &str) -> Option<Url> {
        let url = safe_redirect(asked)?;
        let is_same = |listed: &String| {
            listed == asked
                || is_on_this_machine(&url)
                    && safe_redirect(listed).is_some()
                    && without_port(listed) == without_port(asked)
        };
        self.redirect_uris.iter().any(is_same).then_some(url)
    }
}

fn document_url(id: &str) -> Option<Url> {
    // Parsing tidies dot segments and the like away, so an untidy address differs from its own text.
    let url = Url::parse(id).ok().filter(|url| url.as_str() == id && is_plain(url))?;
    (url.scheme() == "https" && url.path() != "/").then_some(url)
}

fn is_plain(url: &Url) -> bool {
    url.username().is_empty() && url.password().is_none() && url.fragment().is_none()
}

fn safe_redirect(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(is_plain).filter(is_confidential)
}

fn without_port(url: &str) -> (&str, &str) {
    let host_starts = url.find("//").map_or(0, |slashes| slashes + 2);
    let (origin, rest) =
        url.split_at(url[host_starts..].find(['/', '?']).map_or(url.len(), |end| host_starts + end));
    let has_port = |(_, port): &(&str, &str)| port.bytes().all(|byte| byte.is_ascii_digit());
    (origin.rsplit_once(':').filter(has_port).map_or(origin, |(host, _)| host), rest)
}

/// RFC 7591. Every client is a public one, whatever it asks to be.
pub async fn register(body: Body) -> Result<(StatusCode, Json<Value>), OAuthError> {
    let invalid = |why: &dyn ToString| OAuthError::new("invalid_client_metadata", why.to_string());
    let Metadata { client_name, mut redirect_uris, .. } =
        serde_json::from_slice(&body::read(body, LARGEST_REQUEST).await?).map_err(|error| invalid(&error))?;
    redirect_uris.retain(|uri| safe_redirect(uri).is_some());
    if redirect_uris.is_empty() {
        let rule = "Give a redirect address that is https, or http on loopback, with no login or fragment.";
        return Err(OAuthError::new("invalid_redirect_uri", rule));
    }
    let name =
        Name::new(client_name.as_deref().unwrap_or("Unnamed assistant")).map_err(|error| invalid(&error))?;
    let id = format!("{REGISTERED}{}", URL_SAFE_NO_PAD.encode(json!([name, redirect_uris]).to_string()));
    if id.len() > LONGEST_ID {
        return Err(invalid(&"The name and the redirect addresses may have about 1,500 bytes in all."));
    }
    let registered = json!({
        "client_id": id,
        "client_name": name,
        "redirect_uris": redirect_uris,
        "grant_types": GRANT_TYPES,
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    });
    Ok((StatusCode::CREATED, Json(registered)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ID: &str = "https://assistant.example/client.json";

    fn client(document: Value) -> Result<Client, &'static str> {
        Client::from_document(&document_url(ID).unwrap(), document.to_string().as_bytes())
    }

    #[test]
    fn a_document_must_name_itself_and_may_hold_what_we_do_not_use() {
        let document = |id| json!({ "client_id": id, "client_name": "Helper", "redirect_uris": [], "token_endpoint_auth_method": "private_key_jwt" });
        assert_eq!(client(document(ID)).unwrap().publisher.unwrap(), "assistant.example");
        assert!(client(document("https://other.example/client.json")).is_err());
        assert!(client(json!({ "client_id": ID, "redirect_uris": [] })).is_err());
        for id in [
            "http://a.example/c",
            "https://a.example/",
            "https://a.example/x/../c",
            "https://u@a.example/c",
            "https://a.example/c#f",
        ] {
            assert_eq!(document_url(id), None, "{id}");
        }
    }

    #[tokio::test]
    async fn a_document_is_fetched_from_its_own_address_alone() {
        use axum::routing::get;

        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let host = Url::parse(&format!("http://{}", listener.local_addr().unwrap())).unwrap();
        let document = json!({
            "client_id": host.join("/client").unwrap().as_str(),
            "client_name": "Helper",
            "logo_uri": "https://assistant.example/logo.png",
            "redirect_uris": ["http://localhost/callback"],
        });
        let routes = axum::Router::new()
            .route("/client", get(async move || Json(document)))
            .route("/moved", get(axum::response::Redirect::temporary("/client")))
            .route("/large", get(async || " ".repeat(LARGEST_REQUEST + 1)));
        tokio::spawn(async move { axum::serve(listener, routes).await });
        let fetch = |path| Client::fetch(host.join(path).unwrap(), Destination::Registered);

        let client = fetch("/client").await.unwrap();
        assert_eq!((client.name.as_str(), client.publisher.as_deref()), ("Helper", Some("127.0.0.1")));
        assert!(client.redirect("http://localhost:4711/callback").is_some());
        for (path, why) in [("/moved", "307"), ("/large", "larger than"), ("/none", "404")] {
            assert!(fetch(path).await.unwrap_err().contains(why), "{path}");
        }
    }

    #[test]
    fn only_a_loopback_redirect_may_differ_and_only_in_its_port() {
        let listed = [
            "https://a.example/cb",
            "http://localhost/cb",
            "http://[::1]:1/cb",
            "http://a.example/cb",
            "javascript:1",
        ];
        let client =
            client(json!({ "client_id": ID, "client_name": "Helper", "redirect_uris": listed })).unwrap();
        for good in
            ["https://a.example/cb", "http://localhost:4711/cb", "http://localhost/cb", "http://[::1]/cb"]
        {
            assert!(client.redirect(good).is_some(), "{good}");
        }
        for bad in [
            "https://a.example:444/cb",
            "https://a.example/cb/",
            "https://a.example/cb?x=1",
            "https://A.example/cb",
            "http://a.example/cb",
            "javascript:1",
            "http://127.0.0.1:4711/cb",
            "http://localhost:4711/cb/x",
            "http://localhost:4711/x/../cb",
            "http://localhost:1@a.example/cb",
        ] {
            assert_eq!(client.redirect(bad), None, "{bad}");
        }
    }
}
