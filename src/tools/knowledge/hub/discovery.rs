//! Finding the server's authorization server (RFC 9728 and 8414), and registering there (RFC 7591).

use headgate_outbound::mcp::{McpError, Server};
use headgate_outbound::{Destination, Request};
use headgate_site::{is_confidential, is_on_this_machine};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::{Position, Url};

use super::{Hub, HubError, failed};
use crate::connections::AllowedHosts;

#[derive(Deserialize)]
struct ResourceMetadata {
    resource: String,
    authorization_servers: Vec<String>,
    #[serde(default)]
    scopes_supported: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Issuer {
    pub issuer: String,
    pub authorization_endpoint: Url,
    pub token_endpoint: Url,
    registration_endpoint: Option<Url>,
    #[serde(default)]
    code_challenge_methods_supported: Vec<String>,
    #[serde(default)]
    token_endpoint_auth_methods_supported: Vec<String>,
    #[serde(default)]
    scopes_supported: Vec<String>,
    #[serde(default)]
    pub authorization_response_iss_parameter_supported: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Client {
    pub client_id: String,
    /// Only one that registration gave. An administrator's stays in the daemon's environment.
    pub client_secret: Option<String>,
    pub token_endpoint_auth_method: Option<String>,
}

/// Who gives tokens for what, and to whom.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Authority {
    pub resource: String,
    pub scopes: Vec<String>,
    pub issuer: Issuer,
    pub client: Client,
}

impl Hub {
    pub(super) async fn discover(&self, callback: &str) -> Result<Authority, HubError> {
        let url = &self.server.url;
        let challenge = match (Server { url: url.clone(), bearer: None }).tools().await {
            Err(McpError::Unauthorized { challenge }) => challenge,
            Err(McpError::Outbound(error)) => return Err(failed(error)),
            _ => String::new(),
        };
        let named = parameter(&challenge, "resource_metadata").and_then(|named| Url::parse(named).ok());
        let usual = [url.path(), ""].map(|path| well_known(url, "", "oauth-protected-resource", path));
        let metadata: Option<ResourceMetadata> =
            self.first_found([named].into_iter().chain(usual).collect()).await?;
        let metadata = metadata.ok_or_else(|| failed("it publishes no OAuth metadata"))?;
        // Otherwise it could have users fetch tokens for another server, and hand them to it.
        let covers = |resource: Url| {
            let whole = |url: &Url| format!("{}/", url.as_str().trim_end_matches('/'));
            whole(url).starts_with(&whole(&resource))
        };
        if !Url::parse(&metadata.resource).is_ok_and(covers) {
            return Err(failed("its OAuth metadata is about another server"));
        }
        let issuer = metadata.authorization_servers.first();
        let issuer = self.issuer(issuer.ok_or_else(|| failed("it names no authorization server"))?).await?;
        let asked = parameter(&challenge, "scope").map(|scope| scope.split(' ').map(str::to_owned).collect());
        let mut scopes: Vec<String> = asked.unwrap_or(metadata.scopes_supported);
        let offline = issuer.scopes_supported.iter().find(|scope| *scope == "offline_access");
        scopes.extend(offline.filter(|scope| !scopes.is_empty() && !scopes.contains(scope)).cloned());
        let client = self.client(&issuer, callback).await?;
        Ok(Authority { resource: metadata.resource, scopes, issuer, client })
    }

    async fn issuer(&self, name: &str) -> Result<Issuer, HubError> {
        let url = Url::parse(name).map_err(|_| failed("its authorization server has no address"))?;
        let places = vec![
            well_known(&url, "", "oauth-authorization-server", url.path()),
            well_known(&url, "", "openid-configuration", url.path()),
            well_known(&url, url.path(), "openid-configuration", ""),
        ];
        let issuer: Option<Issuer> = self.first_found(places).await?;
        let issuer = issuer.ok_or_else(|| failed("its authorization server publishes no metadata"))?;
        if issuer.issuer != name {
            return Err(failed("its authorization server's metadata is about another issuer"));
        } else if !issuer.code_challenge_methods_supported.iter().any(|method| method == "S256") {
            return Err(failed("its authorization server does not offer PKCE with S256"));
        }
        self.destination(&issuer.authorization_endpoint).and(self.destination(&issuer.token_endpoint))?;
        Ok(issuer)
    }

    async fn client(&self, issuer: &Issuer, callback: &str) -> Result<Client, HubError> {
        if let Some(client_id) = self.server.client_id.clone() {
            let method =
                issuer.token_endpoint_auth_methods_supported.iter().find(|it| *it == "client_secret_post");
            return Ok(Client {
                client_id,
                client_secret: None,
                token_endpoint_auth_method: method.cloned(),
            });
        }
        let Some(endpoint) = &issuer.registration_endpoint else {
            return Err(failed("clients cannot register there, so an administrator must set a client id"));
        };
        let registration = json!({
            "client_name": "Headgate", "redirect_uris": [callback], "token_endpoint_auth_method": "none",
            "grant_types": ["authorization_code", "refresh_token"], "response_types": ["code"],
        });
        let request = Request::post(endpoint.clone(), self.destination(endpoint)?).json(&registration);
        let answer = request.map_err(failed)?.send().await.map_err(failed)?;
        let client = serde_json::from_slice(&answer.body).ok().filter(|_| answer.status.is_success());
        client.ok_or_else(|| failed(format!("it refused to register Headgate, with {}", answer.status)))
    }

    async fn first_found<T: DeserializeOwned>(
        &self,
        places: Vec<Option<Url>>,
    ) -> Result<Option<T>, HubError> {
        for place in places.into_iter().flatten() {
            let request = Request::get(place.clone(), self.destination(&place)?).without_redirects();
            let answer = request.send().await.map_err(failed)?;
            if let Some(found) =
                serde_json::from_slice(&answer.body).ok().filter(|_| answer.status.is_success())
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// The server chose this address. It may lead into the site's network only on a host that was named here.
    pub(super) fn destination(&self, url: &Url) -> Result<Destination, HubError> {
        if url.scheme() != "https" && !(is_confidential(url) && is_on_this_machine(&self.server.url)) {
            return Err(failed("it names an address that is not https"));
        }
        let mut allowed_hosts = AllowedHosts::of_daemon().0;
        allowed_hosts.extend(self.server.url.host().map(|host| host.to_owned()));
        Ok(Destination::Supplied { allowed_hosts })
    }
}

fn well_known(url: &Url, before: &str, name: &str, after: &str) -> Option<Url> {
    let (before, after) = (before.trim_end_matches('/'), after.trim_end_matches('/'));
    Url::parse(&format!("{}{before}/.well-known/{name}{after}", &url[..Position::BeforePath])).ok()
}

/// Of a `WWW-Authenticate` header.
fn parameter<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    let mut pieces = challenge.split('"');
    let is_named =
        |piece: &str| piece.rsplit([' ', ',']).next().and_then(|it| it.strip_suffix('=')) == Some(name);
    pieces.find(|piece| is_named(piece)).and_then(|_| pieces.next())
}
