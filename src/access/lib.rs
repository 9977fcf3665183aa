//! Who is asking, and what they may do. Answers come from memory; a change is durable before it counts.

mod approval;
mod built_in;
mod connections;
mod directory;
mod group;
mod identity;
pub mod jwt;
mod lifetime;
mod linked_accounts;
mod passwords;
mod profile;
#[cfg(test)]
mod restore_tests;
mod role;
mod scopes;
mod secret;
mod sessions;
mod sign_in_limits;
mod switch;
mod tables;
mod teams;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use approval::ApprovalMode;
pub use built_in::BuiltIn;
pub use connections::{NewConnection, Proof, Tokens};
use directory::Directory;
pub use group::{Covered, Group, Scope};
use headgate_site::{Name, NameKey};
use headgate_store::{Store, StoreError};
pub use identity::{Identity, KeyId, KeyInfo, NewKey, Rights, User};
use jiff::Timestamp;
pub use linked_accounts::{LinkedAccount, OutsideAccount};
use parking_lot::RwLock;
pub use passwords::{Password, SHORTEST_PASSWORD, WeakPassword};
pub use profile::{Module, ProfileError, ToolProfile};
pub use role::{Permission, Role};
use rusqlite::Connection;
pub use scopes::{OAuthScope, Scopes};
pub use secret::Secret;
pub use sessions::{Attempt, SESSION_LASTS, Session, SignInError, SignedIn};
pub use switch::Switch;
pub use teams::{TeamsChat, TeamsLink};

#[derive(Debug, thiserror::Error)]
pub enum AccessError {
    #[error("there is no user {0:?}")]
    NoSuchUser(String),
    #[error("there is already a user \"{0}\"")]
    UserExists(Name),
    #[error("the user \"admin\" cannot be removed or given another role")]
    AdminIsFixed,
    #[error("there is no key {0:?} in use")]
    NoSuchKey(String),
    #[error("\"{user}\" already has a key \"{name}\"; revoke it, or choose another name")]
    KeyExists { user: Name, name: Name },
    #[error("several users have a key {0:?}; give its user or its id")]
    AmbiguousKey(String),
    #[error("the system gave no random bytes for a key")]
    NoRandomness,
    #[error(transparent)]
    WeakPassword(#[from] WeakPassword),
    #[error("the password could not be hashed: {0}")]
    Hashing(String),
    #[error("this user has {0} connections already; revoke one first")]
    TooManyConnections(usize),
    #[error("that account is linked to \"{0}\" already; unlink it first")]
    AlreadyLinked(Name),
    #[error("no account {0:?} is linked")]
    NotLinked(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Adds the user `admin`, with no password, unless it is there.
pub fn create_admin(connection: &Connection) -> Result<(), StoreError> {
    tables::save_user(connection, &User::admin())
}

#[derive(Clone)]
pub struct Access {
    store: Store,
    directory: Arc<RwLock<Directory>>,
    sessions: Arc<sessions::Sessions>,
}

impl Access {
    /// Blocks on the disk. Load once for a store and clone: a second one would miss the first's changes.
    pub fn load(store: &Store) -> Result<Self, StoreError> {
        let directory = store.read_blocking(Directory::load)?;
        let sessions = Arc::new(store.read_blocking(sessions::Sessions::load)?);
        Ok(Self { store: store.clone(), sessions, directory: Arc::new(RwLock::new(directory)) })
    }

    /// For a store whose users and keys cannot be read: no key works.
    pub fn nobody(store: &Store) -> Self {
        Self { store: store.clone(), directory: Arc::default(), sessions: Arc::default() }
    }

    pub fn authenticate(&self, secret: &str) -> Option<Identity> {
        let digest = secret::digest(secret);
        self.directory.read().identity_by_digest(&digest)
    }

    /// The key's rights as they are now; `None` once it is revoked or its user is removed.
    pub fn key(&self, id: KeyId) -> Option<Identity> {
        self.directory.read().identity(id)
    }

    pub fn user(&self, name: &str) -> Option<User> {
        self.directory.read().user(&NameKey::new(name)).cloned()
    }

    /// In order of name.
    pub fn users(&self) -> Vec<User> {
        self.directory.read().users().cloned().collect()
    }

    /// Oldest first, revoked ones included.
    pub fn keys(&self) -> Vec<KeyInfo> {
        self.directory.read().keys().cloned().collect()
    }

    pub async fn add_user(&self, name: Name, role: Role) -> Result<User, AccessError> {
        self.change(move |connection, directory| {
            if let Some(existing) = directory.user(name.key()) {
                return Err(AccessError::UserExists(existing.name.clone()));
            }
            save_user(connection, User { name, role })
        })
        .await
    }

    pub async fn set_role(&self, user: &str, role: Role) -> Result<User, AccessError> {
        let user = user.to_owned();
        self.change(move |connection, directory| {
            save_user(connection, User { role, ..directory.find_user(&user)?.clone() })
        })
        .await
    }

    /// Removes the user's keys too.
    pub async fn remove_user(&self, user: &str) -> Result<User, AccessError> {
        let user = user.to_owned();
        self.change(move |connection, directory| {
            let user = directory.find_user(&user)?;
            if user.is_admin() {
                return Err(AccessError::AdminIsFixed);
            }
            tables::delete_user(connection, user)?;
            Ok(user.clone())
        })
        .await
    }

    /// The secret is given this once: only its hash is kept.
    pub async fn create_key(&self, new: NewKey) -> Result<(KeyInfo, Secret), AccessError> {
        let secret = Secret::random().ok_or(AccessError::NoRandomness)?;
        self.change(move |connection, directory| {
            let NewKey { user, name, readonly, profile } = new;
            let user = directory.find_user(user.as_str())?.name.clone();
            if directory.keys().any(|key| !key.revoked && key.user.matches(&user) && key.name.matches(&name))
            {
                return Err(AccessError::KeyExists { user, name });
            }
            let created = Timestamp::constant(Timestamp::now().as_second(), 0);
            let key = KeyInfo {
                id: KeyId::random(),
                user,
                name,
                readonly,
                profile,
                created,
                scopes: None,
                approval: ApprovalMode::Standard,
                revoked: false,
            };
            tables::insert_key(connection, &key, &secret::digest(secret.expose()))?;
            Ok((key, secret))
        })
        .await
    }

    /// `key` is an id or a name. `user` narrows the search, for a name that several users have.
    pub async fn revoke_key(&self, key: &str, user: Option<&str>) -> Result<KeyInfo, AccessError> {
        let (key, user) = (key.to_owned(), user.map(str::to_owned));
        self.change(move |connection, directory| {
            let key = directory.find_key(&key, user.as_deref())?;
            tables::revoke_key(connection, key.id)?;
            Ok(KeyInfo { revoked: true, ..key.clone() })
        })
        .await
    }

    /// Gives a key other tools, and keeps its secret.
    pub async fn set_profile(&self, id: KeyId, profile: ToolProfile) -> Result<(), AccessError> {
        self.change(move |connection, directory| {
            directory.find_key(&id.to_string(), None)?;
            Ok(tables::set_profile(connection, id, profile)?)
        })
        .await
    }

    /// Among the keys that work, as for [`Self::revoke_key`].
    pub fn find_key(&self, key: &str, user: Option<&str>) -> Result<KeyInfo, AccessError> {
        self.directory.read().find_key(key, user).cloned()
    }

    /// Checks and writes on the writer's thread, so that racing changes see each other, and so that
    /// memory follows the disk even if the caller stops waiting. `edit` refuses before it writes.
    async fn change<T: Send + 'static>(
        &self,
        edit: impl FnOnce(&Connection, &Directory) -> Result<T, AccessError> + Send + 'static,
    ) -> Result<T, AccessError> {
        let current = self.directory.clone();
        let work = move |transaction: &rusqlite::Transaction| match edit(
            transaction,
            &Directory::load(transaction)?,
        ) {
            Err(AccessError::Store(fault)) => Err(fault),
            outcome => Ok((outcome, Directory::load(transaction)?)),
        };
        let committed = move |(outcome, directory)| {
            *current.write() = directory;
            outcome
        };
        self.store.write_then(work, committed).await?
    }
}

fn save_user(connection: &Connection, user: User) -> Result<User, AccessError> {
    if user.is_admin() && user.role != Role::Admin {
        return Err(AccessError::AdminIsFixed);
    }
    tables::save_user(connection, &user)?;
    Ok(user)
}
