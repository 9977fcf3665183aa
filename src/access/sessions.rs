//! Signing in. Sessions live in memory and are saved afterwards, so that a failed disk keeps nobody from Stop.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use headgate_site::{LONGEST_NAME, NameKey};
use headgate_store::StoreError;
use headgate_store::column::Micros;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use rusqlite::{Connection, params};

use super::lifetime::is_within;
use super::secret::{self, Digest, derive, is_same_secret};
use super::sign_in_limits::{Account, SignInLimits};
use super::{Access, AccessError, Password, Secret, User};

pub const SESSION_LASTS: SignedDuration = SignedDuration::from_hours(30 * 24);
const RECENT_FOR: SignedDuration = SignedDuration::from_mins(10);
/// For each user. The oldest goes first.
const MOST_SESSIONS: usize = 20;
const STAMP: &str = "session";
const BROWSER_MARK: &str = "known browser";

pub struct Attempt<'a> {
    pub user: &'a str,
    pub password: Password,
    pub peer: IpAddr,
    /// From an earlier [`SignedIn`].
    pub browser_mark: Option<&'a str>,
}

#[derive(Debug)]
pub struct SignedIn {
    pub session: Secret,
    /// Lets this browser try a password while strangers are being held back.
    pub browser_mark: String,
}

#[derive(Debug, thiserror::Error)]
pub enum SignInError {
    #[error("the name or the password is wrong")]
    Wrong,
    #[error("there were too many attempts")]
    Wait(Duration),
    #[error(transparent)]
    Failed(#[from] AccessError),
}

/// A signed-in user, as they are now.
#[derive(Clone)]
pub struct Session {
    pub user: User,
    /// The password was typed in the last few minutes.
    pub is_recent: bool,
    /// Every form carries it. Another site cannot know it.
    pub form_token: String,
}

impl Session {
    pub fn is_own_form(&self, token: &str) -> bool {
        is_same_secret(token, &self.form_token)
    }
}

#[derive(Clone)]
struct Open {
    user: NameKey,
    stamp: String,
    created: Timestamp,
}

#[derive(Default)]
pub struct Sessions {
    open: Mutex<HashMap<Digest, Open>>,
    limits: Mutex<SignInLimits>,
}

impl Sessions {
    pub fn load(connection: &Connection) -> Result<Self, StoreError> {
        let mut select = connection.prepare("SELECT sha256, user_key, stamp, created_us FROM sessions")?;
        let open = select.query_map([], |row| {
            let user = NameKey::new(&row.get::<_, String>(1)?);
            Ok((row.get(0)?, Open { user, stamp: row.get(2)?, created: row.get::<_, Micros>(3)?.0 }))
        })?;
        Ok(Self { open: Mutex::new(open.collect::<Result<_, _>>()?), limits: Mutex::default() })
    }
}

impl Access {
    pub async fn sign_in(&self, attempt: Attempt<'_>) -> Result<SignedIn, SignInError> {
        let user = NameKey::new(&attempt.user.chars().take(4 * LONGEST_NAME).collect::<String>());
        let hash = self.directory.read().passwords.hash_of(&user).map(str::to_owned);
        let marks = attempt.browser_mark.zip(hash.as_deref());
        let accounts = if marks.is_some_and(|(mark, hash)| is_same_secret(mark, &derive(hash, BROWSER_MARK)))
        {
            vec![Account::KnownBrowser(user.clone())]
        } else {
            vec![Account::peer(attempt.peer), Account::User(user.clone()), Account::AllStrangers]
        };
        self.sessions.limits.lock().take(&accounts, Instant::now()).map_err(SignInError::Wait)?;
        let is_right = attempt.password.matches(hash.clone()).await?;
        let hash = hash.filter(|_| is_right).ok_or(SignInError::Wrong)?;
        self.sessions.limits.lock().give_back(&accounts);
        Ok(self.open_session(user, &hash)?)
    }

    /// For a user who has just set their password.
    pub fn sign_in_anew(&self, user: &User) -> Result<SignedIn, AccessError> {
        let hash = self.directory.read().passwords.hash_of(user.name.key()).map(str::to_owned);
        let hash = hash.ok_or_else(|| AccessError::NoSuchUser(user.name.to_string()))?;
        self.open_session(user.name.key().clone(), &hash)
    }

    fn open_session(&self, user: NameKey, hash: &str) -> Result<SignedIn, AccessError> {
        let session = Secret::starting_with("hgs_").ok_or(AccessError::NoRandomness)?;
        let digest = secret::digest(session.expose());
        let new = Open { user, stamp: derive(hash, STAMP), created: Timestamp::now() };
        let mut open = self.sessions.open.lock();
        let own = || open.iter().filter(|(_, other)| other.user == new.user);
        let oldest = own().min_by_key(|(_, other)| other.created).map(|(digest, _)| digest.clone());
        let surplus = oldest.filter(|_| own().count() >= MOST_SESSIONS);
        open.retain(|digest, _| Some(digest) != surplus.as_ref());
        open.insert(digest.clone(), new.clone());
        self.store.write(move |db| {
            db.execute("DELETE FROM sessions WHERE sha256 = ?", [surplus])?;
            db.execute(
                "INSERT INTO sessions (sha256, user_key, stamp, created_us)
                 SELECT ?, name_key, ?, ? FROM users WHERE name_key = ?",
                params![digest, new.stamp, Micros(new.created), new.user.as_str()],
            )?;
            Ok(())
        });
        Ok(SignedIn { session, browser_mark: derive(hash, BROWSER_MARK) })
    }

    /// `None` once it is too old, its password is changed or its user is removed.
    pub fn session(&self, secret: &str, now: Timestamp) -> Option<Session> {
        let open = self.sessions.open.lock().get(&secret::digest(secret))?.clone();
        let directory = self.directory.read();
        let is_good = derive(directory.passwords.hash_of(&open.user)?, STAMP) == open.stamp
            && is_within(SESSION_LASTS, open.created, now);
        Some(Session {
            user: directory.user(&open.user).filter(|_| is_good)?.clone(),
            is_recent: is_within(RECENT_FOR, open.created, now),
            form_token: derive(secret, "form"),
        })
    }

    /// Counts at once. The answer says that it will outlast a restart too.
    pub fn sign_out(&self, secret: &str) -> impl Future<Output = Result<(), StoreError>> + use<> {
        let digest = secret::digest(secret);
        self.sessions.open.lock().remove(&digest);
        self.store
            .write(move |db| Ok(db.execute("DELETE FROM sessions WHERE sha256 = ?", [digest]).map(drop)?))
    }
}
