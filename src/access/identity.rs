//! Users, keys, and the caller that the two make.

use std::ops::Deref;
use std::sync::Arc;

use headgate_site::{Name, id_type};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{ApprovalMode, BuiltIn, Permission, Role, Scopes, ToolProfile};

id_type!(KeyId);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct User {
    pub name: Name,
    pub role: Role,
}

impl User {
    pub(super) fn admin() -> Self {
        Self { name: Name::literal("admin"), role: Role::Admin }
    }

    /// Whether this is the built-in user, as opposed to anyone with its role.
    pub(super) fn is_admin(&self) -> bool {
        self.name.matches(&Self::admin().name)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewKey {
    pub user: Name,
    pub name: Name,
    pub readonly: bool,
    pub profile: ToolProfile,
}

/// All that may be shown of an API key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyInfo {
    pub id: KeyId,
    pub user: Name,
    pub name: Name,
    pub readonly: bool,
    pub profile: ToolProfile,
    pub created: Timestamp,
    /// Set for a connection that was made by OAuth.
    pub scopes: Option<Scopes>,
    pub approval: ApprovalMode,
    pub revoked: bool,
}

/// A caller's rights at one moment. Cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity(Arc<Rights>);

#[derive(Debug, PartialEq, Eq)]
pub struct Rights {
    pub user: Name,
    pub role: Role,
    /// Absent for a person.
    pub key: Option<KeyInfo>,
    /// Set for the built-in assistant, whose key has no secret.
    pub built_in: Option<BuiltIn>,
}

impl Identity {
    pub(super) fn new(user: User, key: Option<KeyInfo>) -> Self {
        Self(Arc::new(Rights { user: user.name, role: user.role, key, built_in: None }))
    }

    /// The built-in assistant, working for this person. An assistant stays what it is, and so gains nothing.
    pub fn as_built_in(&self, kind: BuiltIn) -> Self {
        if self.key.is_some() {
            return self.clone();
        }
        let key = Some(kind.key_for(&self.user));
        Self(Arc::new(Rights { user: self.user.clone(), role: self.role, key, built_in: Some(kind) }))
    }

    /// Whoever is at the administrator's socket.
    pub fn admin() -> Self {
        User::admin().into()
    }

    pub fn can(&self, permission: Permission) -> bool {
        let readonly = self.key.as_ref().is_some_and(|key| key.readonly);
        let in_scope =
            self.key.as_ref().and_then(|key| key.scopes).is_none_or(|scopes| scopes.allow(permission));
        in_scope && self.role.grants(permission) && !(readonly && permission.writes())
    }

    /// The tools on offer: a key's profile, and for a person all of them.
    pub fn profile(&self) -> ToolProfile {
        self.key.as_ref().map_or(ToolProfile::CONFIGURATION, |key| key.profile)
    }
}

/// The user in person, with no key.
impl From<User> for Identity {
    fn from(user: User) -> Self {
        Self::new(user, None)
    }
}

impl Deref for Identity {
    type Target = Rights;

    fn deref(&self) -> &Rights {
        &self.0
    }
}
