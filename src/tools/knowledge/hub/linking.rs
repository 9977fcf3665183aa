//! Linking a user: a ticket for them alone, the authorization code flow with PKCE, and its callback.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use headgate_access::Secret;
use jiff::{SignedDuration, Timestamp};
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use url::Url;

use super::discovery::Authority;
use super::table::{self, Ticket};
use super::{Hub, HubError, failed};
use crate::connections::KnowledgeServer;

/// The ticket follows, after a slash.
pub const CONNECT_PATH: &str = "/api/knowledge/connect";
pub const CALLBACK_PATH: &str = "/api/knowledge/callback";
const TICKET_LASTS: SignedDuration = SignedDuration::from_mins(10);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Attempt {
    authority: Authority,
    verifier: String,
    callback: String,
}

fn random() -> Result<String, HubError> {
    let secret = Secret::starting_with("").ok_or_else(|| failed("this machine gives no random numbers"))?;
    Ok(secret.expose().to_owned())
}

impl Hub {
    /// The path of a connect link, which works for ten minutes.
    pub async fn invite(&self, now: Timestamp) -> Result<String, HubError> {
        let secret = random()?;
        let ticket = Ticket::new(&secret, &self.user);
        self.store.write(move |db| ticket.issue(db, now, now + TICKET_LASTS)).await?;
        Ok(format!("{CONNECT_PATH}/{secret}"))
    }

    /// Where the user gives their consent. The caller has seen them sign in. `callback` is a whole address.
    pub async fn begin(&self, secret: &str, callback: String) -> Result<Url, HubError> {
        let ticket = Ticket::new(secret, &self.user);
        let sought = ticket.clone();
        let attempt = match self.store.read(move |db| sought.look_up(db, Timestamp::now())).await? {
            None => return Err(HubError::BadTicket),
            Some(Some(attempt)) => attempt,
            Some(None) => {
                let authority = self.discover(&callback).await?;
                let attempt = Attempt { authority, verifier: random()?, callback };
                self.store.write(move |db| ticket.begin(db, &attempt).map(|()| attempt)).await?
            }
        };
        let Attempt { authority, verifier, callback } = attempt;
        let mut url = authority.issuer.authorization_endpoint;
        url.query_pairs_mut()
            .append_pair("response_type", "code")
            .append_pair("client_id", &authority.client.client_id)
            .append_pair("redirect_uri", &callback)
            .append_pair("state", secret)
            .append_pair("code_challenge", &URL_SAFE_NO_PAD.encode(digest(&SHA256, verifier.as_bytes())))
            .append_pair("code_challenge_method", "S256")
            .append_pair("resource", &authority.resource)
            .extend_pairs((!authority.scopes.is_empty()).then(|| ("scope", authority.scopes.join(" "))));
        Ok(url)
    }

    /// With what the authorization server sent back. The caller has seen the user sign in.
    pub async fn finish(&self, state: &str, code: &str, issuer: Option<&str>) -> Result<(), HubError> {
        let ticket = Ticket::new(state, &self.user);
        let attempt = self.store.write(move |db| ticket.take(db, Timestamp::now())).await?;
        let Attempt { authority, verifier, callback } = attempt.ok_or(HubError::BadTicket)?;
        let must_name_itself = authority.issuer.authorization_response_iss_parameter_supported;
        if issuer.map_or(must_name_itself, |issuer| issuer != authority.issuer.issuer) {
            return Err(failed("the answer is from another authorization server"));
        }
        let grant = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", callback.as_str()),
            ("code_verifier", verifier.as_str()),
        ];
        let link = self.redeem(authority, &grant).await?.ok_or_else(|| failed("it refused its own code"))?;
        let Self { server, user, .. } = self.clone();
        let saved = self.store.write(move |db| {
            let is_current = KnowledgeServer::load(db)? == Some(server);
            is_current.then(|| table::save_link(db, &user, &link)).transpose()
        });
        saved.await?.ok_or(HubError::BadTicket)
    }
}
