//! All users and keys at one moment, indexed for the look-ups of every call.

use std::collections::{BTreeMap, HashMap};

use headgate_site::NameKey;
use headgate_store::StoreError;
use rusqlite::Connection;

use super::connections::Connections;
use super::linked_accounts::LinkedAccounts;
use super::passwords::Passwords;
use super::secret::Digest;
use super::teams::Teams;
use super::{AccessError, BuiltIn, Group, Identity, KeyId, KeyInfo, Switch, User, group, switch, tables};

#[derive(Default)]
pub struct Directory {
    users: BTreeMap<NameKey, User>,
    keys: Vec<KeyInfo>,
    /// These two hold only the keys that work.
    identities: HashMap<KeyId, Identity>,
    digests: HashMap<Digest, KeyId>,
    pub groups: Vec<Group>,
    pub switches: HashMap<Switch, bool>,
    pub passwords: Passwords,
    pub connections: Connections,
    pub linked_accounts: LinkedAccounts,
    pub teams: Teams,
}

impl Directory {
    pub fn load(connection: &Connection) -> Result<Self, StoreError> {
        let users = tables::users(connection)?.into_iter().map(|user| (user.name.key().clone(), user));
        let mut directory = Self { users: users.collect(), ..Self::default() };
        for (key, digest) in tables::keys(connection)? {
            if let Some(user) = directory.users.get(key.user.key()).filter(|_| !key.revoked) {
                directory.identities.insert(key.id, Identity::new(user.clone(), Some(key.clone())));
                directory.digests.insert(digest, key.id);
            }
            directory.keys.push(key);
        }
        for person in directory.users.values().cloned().map(Identity::from) {
            for identity in BuiltIn::ALL.map(|kind| person.as_built_in(kind)) {
                directory.identities.extend(identity.key.as_ref().map(|key| (key.id, identity.clone())));
            }
        }
        (directory.groups, directory.switches) = (group::load(connection)?, switch::load(connection)?);
        directory.passwords = Passwords::load(connection)?;
        directory.connections = Connections::load(connection)?;
        directory.linked_accounts = LinkedAccounts::load(connection)?;
        directory.teams = Teams::load(connection)?;
        Ok(directory)
    }

    pub fn identity(&self, id: KeyId) -> Option<Identity> {
        self.identities.get(&id).cloned()
    }

    /// The time that this takes can tell of a hash, which does not help to find a secret.
    pub fn identity_by_digest(&self, digest: &Digest) -> Option<Identity> {
        self.identity(*self.digests.get(digest)?)
    }

    pub fn user(&self, name: &NameKey) -> Option<&User> {
        self.users.get(name)
    }

    pub fn users(&self) -> impl Iterator<Item = &User> {
        self.users.values()
    }

    pub fn keys(&self) -> impl Iterator<Item = &KeyInfo> {
        self.keys.iter()
    }

    pub fn find_user(&self, typed: &str) -> Result<&User, AccessError> {
        self.user(&NameKey::new(typed)).ok_or_else(|| AccessError::NoSuchUser(typed.to_owned()))
    }

    /// Among the keys that work: by id, or else by name.
    pub fn find_key(&self, typed: &str, user: Option<&str>) -> Result<&KeyInfo, AccessError> {
        let user = user.map(|user| self.find_user(user)).transpose()?;
        let candidates =
            || self.keys().filter(|key| !key.revoked && user.is_none_or(|user| key.user.matches(&user.name)));
        let (id, name) = (typed.parse().ok(), NameKey::new(typed));
        if let Some(key) = candidates().find(|key| Some(key.id) == id) {
            return Ok(key);
        }
        match candidates().filter(|key| *key.name.key() == name).collect::<Vec<_>>()[..] {
            [] => Err(AccessError::NoSuchKey(typed.to_owned())),
            [key] => Ok(key),
            _ => Err(AccessError::AmbiguousKey(typed.to_owned())),
        }
    }
}
