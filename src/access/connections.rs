//! Assistants that a person has let in by OAuth. A connection is a key whose secret nobody knows, so
//! it is listed, limited and revoked as keys are. Its tokens only lead to it.
//!
//! Its code and each refresh token after it are tickets of one family. Only the newest ticket works,
//! and an older one shows that the family has leaked.

use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use headgate_site::Name;
use headgate_store::StoreError;
use headgate_store::column::{Json, Micros, Parsed};
use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use super::directory::Directory;
use super::lifetime::is_within;
use super::secret::{self, Digest};
use super::{Access, AccessError, Identity, KeyId, KeyInfo, Scopes, Secret, User, tables};

const CODE_LASTS: SignedDuration = SignedDuration::from_mins(5);
const ACCESS_LASTS: SignedDuration = SignedDuration::from_hours(1);
const REFRESH_LASTS: SignedDuration = SignedDuration::from_hours(90 * 24);
/// For each user.
const MOST_CONNECTIONS: usize = 50;
/// Calls that are under way outlast a refresh.
const ACCESS_TOKENS_KEPT: u32 = 3;
const FAMILY_END: char = '~';

#[derive(Serialize, Deserialize, schemars::JsonSchema)]
pub struct NewConnection {
    pub client_id: String,
    #[schemars(with = "String")]
    pub name: Name,
    pub scopes: Scopes,
    pub proof: Proof,
}

/// What a client must show again with its code.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Proof {
    pub redirect_uri: String,
    /// PKCE, by S256.
    pub code_challenge: String,
}

impl Proof {
    pub fn of(redirect_uri: String, code_verifier: &str) -> Self {
        Self { redirect_uri, code_challenge: URL_SAFE_NO_PAD.encode(secret::digest(code_verifier)) }
    }
}

#[derive(Debug)]
pub struct Tokens {
    pub access: Secret,
    pub lasts: SignedDuration,
    pub refresh: Secret,
    pub scopes: Scopes,
}

struct Family {
    key: KeyId,
    client_id: String,
    ticket: Digest,
    proof: Option<Proof>,
    issued: Timestamp,
}

impl Family {
    fn is_live(&self, now: Timestamp) -> bool {
        is_within(if self.proof.is_some() { CODE_LASTS } else { REFRESH_LASTS }, self.issued, now)
    }
}

#[derive(Default)]
pub struct Connections {
    families: HashMap<Digest, Family>,
    access_tokens: HashMap<Digest, (KeyId, Timestamp)>,
}

impl Connections {
    pub fn load(connection: &Connection) -> Result<Self, StoreError> {
        let mut families = connection.prepare_cached("SELECT * FROM connections")?;
        let families = families.query_map([], |row| {
            let family = Family {
                key: row.get::<_, Parsed<_>>("key_id")?.0,
                client_id: row.get("client_id")?,
                ticket: row.get("ticket_sha256")?,
                proof: row.get::<_, Option<Json<_>>>("proof")?.map(|proof| proof.0),
                issued: row.get::<_, Micros>("issued_us")?.0,
            };
            Ok((row.get("family_sha256")?, family))
        })?;
        let mut tokens = connection.prepare_cached("SELECT sha256, key_id, issued_us FROM access_tokens")?;
        let tokens = tokens.query_map([], |row| {
            Ok((row.get(0)?, (row.get::<_, Parsed<_>>(1)?.0, row.get::<_, Micros>(2)?.0)))
        })?;
        Ok(Self {
            families: families.collect::<Result<_, _>>()?,
            access_tokens: tokens.collect::<Result<_, _>>()?,
        })
    }
}

impl Directory {
    /// If its connection is not revoked.
    fn family_of(&self, ticket: &str) -> Option<(&Family, Scopes)> {
        let family = self.connections.families.get(&secret::digest(ticket.split_once(FAMILY_END)?.0))?;
        Some((family, self.identity(family.key)?.key.as_ref()?.scopes?))
    }
}

impl Access {
    pub fn authenticate_token(&self, token: &str, now: Timestamp) -> Option<Identity> {
        let directory = self.directory.read();
        let (key, issued) = directory.connections.access_tokens.get(&secret::digest(token))?;
        directory.identity(*key).filter(|_| is_within(ACCESS_LASTS, *issued, now))
    }

    /// Returns the authorization code.
    pub async fn connect(&self, user: &str, new: NewConnection) -> Result<Secret, AccessError> {
        let (user, family) = (user.to_owned(), random("hgr_")?);
        let code = ticket_of(family.expose())?;
        self.change(move |connection, _| {
            let now = Timestamp::now();
            let directory = &without_dead_connections(connection, now)?;
            let user = directory.find_user(&user)?;
            let own = directory.keys().filter(|key| !key.revoked && key.user.matches(&user.name));
            if own.filter(|key| key.scopes.is_some()).count() >= MOST_CONNECTIONS {
                return Err(AccessError::TooManyConnections(MOST_CONNECTIONS));
            }
            let key = insert_scoped_key(connection, directory, user, &new.name, new.scopes)?;
            let (family, ticket) = (secret::digest(family.expose()), secret::digest(code.expose()));
            let insert =
                "INSERT INTO connections (key_id, client_id, family_sha256, ticket_sha256, proof, issued_us)
                          VALUES (?, ?, ?, ?, ?, ?)";
            let row = params![key.to_string(), new.client_id, family, ticket, Json(new.proof), Micros(now)];
            connection.execute(insert, row).map_err(StoreError::from)?;
            Ok(code)
        })
        .await
    }

    /// Trades a code, which comes with a proof, or a refresh token, which does not. `None` if it is no good.
    /// A ticket that was traded before ends its connection.
    pub async fn trade_ticket(
        &self,
        ticket: String,
        client_id: String,
        proof: Option<Proof>,
        now: Timestamp,
    ) -> Result<Option<Tokens>, AccessError> {
        // A stranger's guess does not reach the disk.
        if self.directory.read().family_of(&ticket).is_none() {
            return Ok(None);
        }
        let access = random("hga_")?;
        let refresh = ticket_of(ticket.split(FAMILY_END).next().unwrap_or_default())?;
        self.change(move |connection, directory| {
            let Some((family, scopes)) = directory.family_of(&ticket) else { return Ok(None) };
            if family.ticket != secret::digest(&ticket) {
                tracing::warn!(
                    "A code or refresh token was used twice, so connection {} is revoked.",
                    family.key
                );
                tables::revoke_key(connection, family.key)?;
                return Ok(None);
            }
            if family.client_id != client_id || family.proof != proof || !family.is_live(now) {
                return Ok(None);
            }
            let tokens = Tokens { access, lasts: ACCESS_LASTS, refresh, scopes };
            save_tokens(connection, family.key, &tokens, now)?;
            Ok(Some(tokens))
        })
        .await
    }

    /// Ends the connection that any of its tokens belongs to. An unknown token is no error.
    pub async fn revoke_token(&self, token: &str) -> Result<(), AccessError> {
        let key = {
            let directory = self.directory.read();
            let by_access =
                directory.connections.access_tokens.get(&secret::digest(token)).map(|(key, _)| *key);
            let key = by_access.or_else(|| Some(directory.family_of(token)?.0.key));
            key.filter(|key| directory.identity(*key).is_some())
        };
        let Some(key) = key else { return Ok(()) };
        self.change(move |connection, _| Ok(tables::revoke_key(connection, key)?)).await
    }
}

fn random(prefix: &str) -> Result<Secret, AccessError> {
    Secret::starting_with(prefix).ok_or(AccessError::NoRandomness)
}

fn ticket_of(family: &str) -> Result<Secret, AccessError> {
    random(&format!("{family}{FAMILY_END}"))
}

/// Hosted assistants connect anew rather than clean up, so what can never work again is deleted.
fn without_dead_connections(connection: &Connection, now: Timestamp) -> Result<Directory, StoreError> {
    let directory = Directory::load(connection)?;
    let families = directory.connections.families.values();
    // One from the future is kept: the clock may be what is wrong.
    let is_over = |family: &Family| family.issued < now && !family.is_live(now);
    for family in families.filter(|family| is_over(family) || directory.identity(family.key).is_none()) {
        connection.execute("DELETE FROM api_keys WHERE id = ?", [family.key.to_string()])?;
    }
    Directory::load(connection)
}

/// The name gets a number if the user has a key of that name.
pub(super) fn insert_scoped_key(
    connection: &Connection,
    directory: &Directory,
    user: &User,
    name: &Name,
    scopes: Scopes,
) -> Result<KeyId, AccessError> {
    let is_free = |name: &Name| {
        !directory.keys().any(|key| !key.revoked && key.user.matches(&user.name) && key.name.matches(name))
    };
    let stem: String = name.as_str().chars().take(90).collect();
    let numbered = (2..).filter_map(|number| Name::new(&format!("{stem} {number}")).ok());
    let key = KeyInfo {
        id: KeyId::random(),
        user: user.name.clone(),
        name: [name.clone()].into_iter().chain(numbered).find(is_free).unwrap_or_else(|| name.clone()),
        readonly: scopes == Scopes::default(),
        profile: scopes.profile(),
        created: Timestamp::constant(Timestamp::now().as_second(), 0),
        scopes: Some(scopes),
        approval: super::ApprovalMode::Standard,
        revoked: false,
    };
    tables::insert_key(connection, &key, &secret::digest(random("")?.expose()))?;
    let narrow = "UPDATE api_keys SET scopes = ? WHERE id = ?";
    connection.execute(narrow, params![Json(scopes), key.id.to_string()]).map_err(StoreError::from)?;
    Ok(key.id)
}

fn save_tokens(
    connection: &Connection,
    key: KeyId,
    tokens: &Tokens,
    now: Timestamp,
) -> Result<(), StoreError> {
    let key = key.to_string();
    connection.execute(
        "UPDATE connections SET ticket_sha256 = ?, proof = NULL, issued_us = ? WHERE key_id = ?",
        params![secret::digest(tokens.refresh.expose()), Micros(now), key],
    )?;
    connection.execute(
        "INSERT INTO access_tokens (sha256, key_id, issued_us) VALUES (?, ?, ?)",
        params![secret::digest(tokens.access.expose()), key, Micros(now)],
    )?;
    connection.execute(
        "DELETE FROM access_tokens WHERE rowid IN
         (SELECT rowid FROM access_tokens WHERE key_id = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
        params![key, ACCESS_TOKENS_KEPT],
    )?;
    Ok(())
}
