//! Passwords, linked accounts, and what each person may do with their own account.

use headgate_access::{
    ApprovalMode, LinkedAccount, NewConnection, OutsideAccount, Password, Permission, Secret, ToolProfile,
};
use headgate_site::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CreateKey, KeyCreated, KeyRevoked, Keys, UserEdited, account_spec, granting};
use crate::{Caller, Change, Class, Context, Failure, Preview, ReadTool, Spec, Tool, WriteTool};

pub(super) const fn administering(
    name: &'static str,
    title: &'static str,
    description: &'static str,
) -> Spec {
    account_spec(name, title, Class::Approval, description)
}

pub(super) const fn own(name: &'static str, title: &'static str, description: &'static str) -> Spec {
    administering(name, title, description).needing(Permission::EditOwnAccount)
}

/// Declares a tool whose arguments are its change, and whose title is its preview.
macro_rules! account_tool {
    ($tool:ident -> $output:ty, $spec:expr, |$this:pat_param, $context:ident, $by:pat_param| $apply:expr) => {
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

        impl Change for $tool {
            type Output = $output;

            fn preview(&self, _: &Context) -> Result<Preview, Failure> {
                Ok(Preview::of(format!("{}.", Self::SPEC.title)))
            }

            fn ignores_groups(&self) -> bool {
                Self::SPEC.permission == Some(Permission::EditOwnAccount)
            }

            async fn apply(self, $context: &Context, $by: &Name) -> Result<$output, Failure> {
                let $this = self;
                Ok($apply)
            }
        }
    };
}
pub(super) use account_tool;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SetPassword {
    pub user: String,
    pub password: Password,
}

account_tool!(
    SetPassword -> UserEdited,
    granting(administering("set_password", "Set a user's password", "Signs them out everywhere."))
        .with_secret_arguments(),
    |tool, context, _| UserEdited::from(context.access.set_password(&tool.user, tool.password).await?)
);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SetOwnPassword {
    pub password: Password,
}

account_tool!(
    SetOwnPassword -> UserEdited,
    granting(own("set_own_password", "Set your password", "Signs you out everywhere."))
        .with_secret_arguments(),
    |tool, context, by| UserEdited::from(context.access.set_password(by.as_str(), tool.password).await?)
);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CreatePasswordLink {
    pub user: String,
}

#[derive(Serialize, Deserialize)]
pub struct PasswordLink {
    /// Only a path, if there is neither a daemon nor a `public_url`.
    pub url: String,
}

account_tool!(
    CreatePasswordLink -> PasswordLink,
    granting(administering("create_password_link", "Make a link that sets a password", "It works once, within a day.")),
    |tool, context, _| {
        let user = context.access.user(&tool.user);
        if user.is_some_and(|user| !user.role.grants(Permission::EditOwnAccount)) {
            return Err(Failure::invalid("A kiosk cannot set its own password. Set one for it."));
        }
        let link = context.access.create_password_link(&tool.user).await?;
        PasswordLink { url: context.link(&format!("/password/{}", link.expose())) }
    }
);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CreateOwnKey {
    #[schemars(with = "String")]
    pub name: Name,
    #[serde(default)]
    #[schemars(with = "String")]
    pub profile: ToolProfile,
    #[serde(default)]
    pub readonly: bool,
}

account_tool!(
    CreateOwnKey -> KeyCreated,
    granting(own("create_own_key", "Issue yourself a key", "It has your rights at most.")),
    |CreateOwnKey { name, profile, readonly }, context, by| {
        let mut created = CreateKey { user: by.clone(), name, profile, readonly }.apply(context, by).await?;
        // Or a new key would undo an administrator's `page`. Until this is saved, nobody has the secret.
        if !context.caller.identity.can(Permission::EditUsers) {
            created.key.approval = ApprovalMode::Page;
            context.access.set_approval(created.key.id, created.key.approval).await?;
        }
        created
    }
);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RevokeOwnKey {
    /// Its name or id.
    pub key: String,
}

account_tool!(
    RevokeOwnKey -> KeyRevoked,
    own("revoke_own_key", "Revoke a key or connection of yours", "Voids its waiting requests."),
    |tool, context, by| KeyRevoked { key: context.access.revoke_key(&tool.key, Some(by.as_str())).await? }
);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListOwnKeys {}

impl Tool for ListOwnKeys {
    const SPEC: Spec =
        Spec { class: Class::Read, ..own("list_own_keys", "Your keys", "Your keys and connections.") };
    type Output = Keys;
}

impl ReadTool for ListOwnKeys {
    async fn read(self, context: &Context, caller: &Caller) -> Result<Keys, Failure> {
        let mut keys = context.access.keys();
        keys.retain(|key| !key.revoked && key.user.matches(&caller.identity.user));
        Ok(Keys { keys })
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ConnectClient {
    pub connection: NewConnection,
}

#[derive(Serialize, Deserialize)]
pub struct ClientConnected {
    pub code: Secret,
}

account_tool!(
    ConnectClient -> ClientConnected,
    granting(own("connect_client", "Let an OAuth client in", "What the consent page does.")),
    |tool, context, by| ClientConnected { code: context.access.connect(by.as_str(), tool.connection).await? }
);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct LinkAccount {
    pub user: String,
    /// The `sub` of the account's tokens.
    pub subject: String,
}

account_tool!(
    LinkAccount -> LinkedAccount,
    granting(administering("link_account", "Link an outside account to a user", "Its tokens act as that user's assistant.")),
    |tool, context, _| context.access.link_account(outside(context, None, &tool.subject)?, &tool.user).await?
);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct UnlinkAccount {
    pub subject: String,
    /// For an issuer that the site no longer names.
    pub issuer: Option<String>,
}

account_tool!(
    UnlinkAccount -> LinkedAccount,
    administering("unlink_account", "Unlink an outside account", "Its tokens stop working at once."),
    |tool, context, _| context.access.unlink_account(outside(context, tool.issuer, &tool.subject)?).await?
);

fn outside(context: &Context, issuer: Option<String>, subject: &str) -> Result<OutsideAccount, Failure> {
    let issuer = issuer.or_else(|| Some(context.engine.site().oauth.as_ref()?.issuer.clone()));
    let issuer = issuer.ok_or_else(|| Failure::invalid("The site file names no `oauth_issuer`."))?;
    let subject = subject.trim().to_owned();
    if !(1..=255).contains(&subject.len()) || subject.chars().any(headgate_site::is_invisible) {
        return Err(Failure::invalid("A subject is one line of 1 to 255 characters."));
    }
    Ok(OutsideAccount { issuer, subject })
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListLinkedAccounts {}

#[derive(Serialize, Deserialize)]
pub struct LinkedAccounts {
    pub accounts: Vec<LinkedAccount>,
}

impl Tool for ListLinkedAccounts {
    const SPEC: Spec = Spec {
        class: Class::Read,
        ..administering("list_linked_accounts", "Linked accounts", "Outside accounts and their users.")
    };
    type Output = LinkedAccounts;
}

impl ReadTool for ListLinkedAccounts {
    async fn read(self, context: &Context, _: &Caller) -> Result<LinkedAccounts, Failure> {
        Ok(LinkedAccounts { accounts: context.access.linked_accounts() })
    }
}
