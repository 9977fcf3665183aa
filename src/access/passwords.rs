//! Passwords, and the one-time links that set them.

use std::collections::{HashMap, HashSet};
use std::fmt;

use argon2::{Argon2, Params, PasswordHasher, PasswordVerifier};
use headgate_site::NameKey;
use headgate_store::StoreError;
use headgate_store::column::Micros;
use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;
use unicode_normalization::UnicodeNormalization;

use super::lifetime::is_within;
use super::secret::{self, Digest};
use super::{Access, AccessError, Secret, User};

pub const SHORTEST_PASSWORD: usize = 12;
const LONGEST_PASSWORD: usize = 256;
const FEWEST_DIFFERENT: usize = 5;
const LINK_LASTS: SignedDuration = SignedDuration::from_hours(24);
/// More than 32 MiB, which is the most that glibc keeps for reuse: the memory goes back to the system.
const MEMORY_KIB: u32 = 33 << 10;
const PASSES: u32 = 2;

static ONE_AT_A_TIME: Semaphore = Semaphore::const_new(1);

/// As it was typed. `Debug` hides it.
#[derive(Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(transparent)]
pub struct Password(String);

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WeakPassword {
    #[error("a password needs {SHORTEST_PASSWORD} to {LONGEST_PASSWORD} characters")]
    Length,
    #[error("a password needs at least {FEWEST_DIFFERENT} different characters")]
    Repetitive,
}

impl Password {
    pub fn check(&self) -> Result<(), WeakPassword> {
        let characters: Vec<char> = self.0.nfkc().take(LONGEST_PASSWORD + 1).collect();
        if !(SHORTEST_PASSWORD..=LONGEST_PASSWORD).contains(&characters.len()) {
            Err(WeakPassword::Length)
        } else if HashSet::<char>::from_iter(characters).len() < FEWEST_DIFFERENT {
            Err(WeakPassword::Repetitive)
        } else {
            Ok(())
        }
    }

    async fn hash(self) -> Result<String, AccessError> {
        let salt = Secret::starting_with("").ok_or(AccessError::NoRandomness)?;
        self.in_turn(move |argon2, password| {
            Ok(argon2.hash_password_with_salt(password, salt.expose().as_bytes())?.to_string())
        })
        .await
    }

    /// Takes as long when there is no hash, so that the time does not tell who has an account.
    pub(super) async fn matches(self, hash: Option<String>) -> Result<bool, AccessError> {
        let Some(hash) = hash else { return self.hash().await.map(|_| false) };
        self.in_turn(move |argon2, password| Ok(argon2.verify_password(password, hash.as_str()).is_ok()))
            .await
    }

    async fn in_turn<T: Send + 'static>(
        self,
        work: impl FnOnce(Argon2, &[u8]) -> argon2::password_hash::Result<T> + Send + 'static,
    ) -> Result<T, AccessError> {
        let turn = ONE_AT_A_TIME.acquire().await;
        let task = tokio::task::spawn_blocking(move || {
            // Held by the thread, which goes on if the caller hangs up.
            let _turn = turn;
            // Keyboards differ in how they compose Hangul and accents.
            let password: String = self.0.nfkc().collect();
            work(Params::new(MEMORY_KIB, PASSES, 1, None)?.into(), password.as_bytes())
        });
        let hashed = task.await.map_err(|error| AccessError::Hashing(error.to_string()))?;
        hashed.map_err(|error| AccessError::Hashing(error.to_string()))
    }
}

impl From<&str> for Password {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl fmt::Debug for Password {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("…")
    }
}

#[derive(Default)]
pub struct Passwords {
    hashes: HashMap<String, String>,
    links: HashMap<Digest, (String, Timestamp)>,
}

impl Passwords {
    pub fn load(connection: &Connection) -> Result<Self, StoreError> {
        let mut hashes = connection.prepare_cached("SELECT user_key, argon2 FROM passwords")?;
        let hashes = hashes.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let mut links =
            connection.prepare_cached("SELECT sha256, user_key, created_us FROM password_links")?;
        let links =
            links.query_map([], |row| Ok((row.get(0)?, (row.get(1)?, row.get::<_, Micros>(2)?.0))))?;
        Ok(Self { hashes: hashes.collect::<Result<_, _>>()?, links: links.collect::<Result<_, _>>()? })
    }

    pub fn hash_of(&self, user: &NameKey) -> Option<&str> {
        self.hashes.get(user.as_str()).map(String::as_str)
    }

    fn user_of_link(&self, link: &Digest, now: Timestamp) -> Option<NameKey> {
        let (user, created) = self.links.get(link)?;
        is_within(LINK_LASTS, *created, now).then(|| NameKey::new(user))
    }
}

impl Access {
    pub fn has_password(&self, user: &User) -> bool {
        self.directory.read().passwords.hash_of(user.name.key()).is_some()
    }

    pub fn has_any_password(&self) -> bool {
        !self.directory.read().passwords.hashes.is_empty()
    }

    /// Ends the user's sessions, and any link to set a password.
    pub async fn set_password(&self, user: &str, password: Password) -> Result<User, AccessError> {
        password.check()?;
        let (user, hash) = (user.to_owned(), password.hash().await?);
        self.change(move |connection, directory| {
            let user = directory.find_user(&user)?;
            let save = "INSERT OR REPLACE INTO passwords (user_key, argon2) VALUES (?, ?)";
            connection.execute(save, params![user.name.key().as_str(), hash]).map_err(StoreError::from)?;
            delete_link(connection, user)?;
            Ok(user.clone())
        })
        .await
    }

    /// Replaces the user's earlier link. The password that they have works until the link is used.
    pub async fn create_password_link(&self, user: &str) -> Result<Secret, AccessError> {
        let (user, link) = (user.to_owned(), Secret::starting_with("hgp_").ok_or(AccessError::NoRandomness)?);
        self.change(move |connection, directory| {
            let user = directory.find_user(&user)?.name.key().as_str();
            let save =
                "INSERT OR REPLACE INTO password_links (user_key, sha256, created_us) VALUES (?, ?, ?)";
            let row = params![user, secret::digest(link.expose()), Micros(Timestamp::now())];
            connection.execute(save, row).map_err(StoreError::from)?;
            Ok(link)
        })
        .await
    }

    pub fn user_of_password_link(&self, link: &str, now: Timestamp) -> Option<User> {
        let directory = self.directory.read();
        directory.user(&directory.passwords.user_of_link(&secret::digest(link), now)?).cloned()
    }

    /// Of all who race to use a link, one gets its user.
    pub async fn take_password_link(&self, link: &str) -> Result<Option<User>, AccessError> {
        let link = secret::digest(link);
        self.change(move |connection, directory| {
            let user = directory.passwords.user_of_link(&link, Timestamp::now());
            let Some(user) = user.and_then(|user| directory.user(&user)) else { return Ok(None) };
            delete_link(connection, user)?;
            Ok(Some(user.clone()))
        })
        .await
    }
}

fn delete_link(connection: &Connection, user: &User) -> Result<(), StoreError> {
    connection.execute("DELETE FROM password_links WHERE user_key = ?", [user.name.key().as_str()])?;
    Ok(())
}
