//! Users and their keys.

use headgate_access::{KeyInfo, NewKey, Permission, Role, Secret, ToolProfile, User};
use headgate_site::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::sign_in::administering;
use super::spec;
use crate::gate::fire::stranded_reservations;
use crate::{Caller, Change, Class, Context, Failure, Preview, ReadTool, SiteLock, Spec, Tool, WriteTool};

pub(super) const fn account_spec(
    name: &'static str,
    title: &'static str,
    class: Class,
    description: &'static str,
) -> Spec {
    spec(name, title, class, description).needing(Permission::EditUsers).working_offline()
}

/// For a tool that gives a way in. Unlike one that takes a right away, it need not wait for the orders that are
/// under way, and none should wait while it hashes a password. A change of rights does wait for it.
pub(super) const fn granting(spec: Spec) -> Spec {
    spec.locking(SiteLock::Shared)
}

/// Declares a tool whose arguments are already its change.
macro_rules! own_change {
    ($tool:ident, $output:ty, $spec:expr) => {
        impl Tool for $tool {
            const SPEC: Spec = $spec;
            type Output = $output;
        }

        impl WriteTool for $tool {
            type Change = Self;

            fn propose(self, _: &Context) -> Result<Self, Failure> {
                Ok(self)
            }
        }
    };
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CreateKey {
    #[schemars(with = "String")]
    pub user: Name,
    #[schemars(with = "String")]
    pub name: Name,
    #[serde(default)]
    #[schemars(with = "String")]
    pub profile: ToolProfile,
    #[serde(default)]
    pub readonly: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct KeyCreated {
    pub key: KeyInfo,
    /// Shown this once.
    pub secret: Secret,
}

own_change!(
    CreateKey,
    KeyCreated,
    granting(administering("create_key", "Issue a key", "Issues an API key for an assistant."))
);

impl Change for CreateKey {
    type Output = KeyCreated;

    fn preview(&self, _: &Context) -> Result<Preview, Failure> {
        Ok(Preview::of(format!("Issue the key {} to {}.", self.name, self.user)))
    }

    async fn apply(self, context: &Context, _: &Name) -> Result<KeyCreated, Failure> {
        let Self { user, name, profile, readonly } = self;
        let (key, secret) = context.access.create_key(NewKey { user, name, readonly, profile }).await?;
        Ok(KeyCreated { key, secret })
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RevokeKey {
    /// Its name or id.
    pub key: String,
    /// For a name that several users have.
    pub user: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct KeyRevoked {
    pub key: KeyInfo,
}

own_change!(
    RevokeKey,
    KeyRevoked,
    administering("revoke_key", "Revoke a key", "Revokes a key, and voids its waiting requests.")
);

impl Change for RevokeKey {
    type Output = KeyRevoked;

    fn preview(&self, _: &Context) -> Result<Preview, Failure> {
        Ok(Preview::of(format!("Revoke the key {:?}.", self.key)))
    }

    async fn apply(self, context: &Context, _: &Name) -> Result<KeyRevoked, Failure> {
        Ok(KeyRevoked { key: context.access.revoke_key(&self.key, self.user.as_deref()).await? })
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct EditUser {
    pub action: UserAction,
    #[schemars(with = "String")]
    pub name: Name,
    #[schemars(with = "Option<String>")]
    pub role: Option<Role>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum UserAction {
    Add,
    SetRole,
    Remove,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct UserEdited {
    pub user: User,
    /// The reservations whose owners now lack the right to them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub affected_jobs: Vec<String>,
}

impl From<User> for UserEdited {
    fn from(user: User) -> Self {
        Self { user, affected_jobs: Vec::new() }
    }
}

own_change!(
    EditUser,
    UserEdited,
    administering("edit_user", "Add, change or remove a user", "Removing a user revokes their keys.")
);

impl EditUser {
    fn role(&self) -> Result<Role, Failure> {
        self.role.ok_or_else(|| Failure::invalid("Give the user's role."))
    }
}

impl Change for EditUser {
    type Output = UserEdited;

    fn preview(&self, _: &Context) -> Result<Preview, Failure> {
        Ok(Preview::of(match self.action {
            UserAction::Add => format!("Add the user {} as {}.", self.name, self.role()?),
            UserAction::SetRole => format!("Give {} the role {}.", self.name, self.role()?),
            UserAction::Remove => format!("Remove the user {} and their keys.", self.name),
        }))
    }

    async fn apply(self, context: &Context, _: &Name) -> Result<UserEdited, Failure> {
        let user = match self.action {
            UserAction::Add => context.access.add_user(self.name.clone(), self.role()?).await?,
            UserAction::SetRole => context.access.set_role(self.name.as_str(), self.role()?).await?,
            UserAction::Remove => context.access.remove_user(self.name.as_str()).await?,
        };
        Ok(UserEdited { user, affected_jobs: stranded_reservations(context).await })
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListKeys {}

#[derive(Debug, Serialize, Deserialize)]
pub struct Keys {
    pub keys: Vec<KeyInfo>,
}

impl Tool for ListKeys {
    const SPEC: Spec = account_spec("list_keys", "Keys", Class::Read, "Every key, without its secret.");
    type Output = Keys;
}

impl ReadTool for ListKeys {
    async fn read(self, context: &Context, _: &Caller) -> Result<Keys, Failure> {
        Ok(Keys { keys: context.access.keys() })
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListUsers {}

#[derive(Debug, Serialize, Deserialize)]
pub struct Users {
    pub users: Vec<User>,
    pub without_password: Vec<Name>,
}

impl Tool for ListUsers {
    const SPEC: Spec = account_spec("list_users", "Users", Class::Read, "Every user and their role.");
    type Output = Users;
}

impl ReadTool for ListUsers {
    async fn read(self, context: &Context, _: &Caller) -> Result<Users, Failure> {
        let users = context.access.users();
        let locked_out = users.iter().filter(|user| !context.access.has_password(user));
        Ok(Users { without_password: locked_out.map(|user| user.name.clone()).collect(), users })
    }
}
