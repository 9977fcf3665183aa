//! `[teams]`: the site's bot in Microsoft Teams.

use serde::{Deserialize, Serialize};
use url::Url;
use uuid::Uuid;

use super::{Hidden, Name, RecipientId, Severity};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TeamsBot {
    pub name: Name,
    pub organisation: Name,
    pub tenant: Uuid,
    pub app_id: Uuid,
    pub secret: Hidden,
    /// The least of the alarms that linked users get.
    pub severity: Severity,
    pub cloud: BotCloud,
}

/// Microsoft's addresses, which differ in its sovereign clouds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BotCloud {
    /// Letter for letter as its tokens have it.
    pub issuer: String,
    /// Names the keys that sign those tokens.
    pub openid_url: Url,
    /// Where the bot gets its own token.
    pub login_url: Url,
}

impl TeamsBot {
    /// Its queue in the outbox.
    pub const QUEUE: RecipientId = RecipientId(Uuid::nil());
    /// Of the name and of the organisation, as Teams limits them.
    pub const LONGEST_NAME: usize = 30;
}

impl Default for BotCloud {
    fn default() -> Self {
        let url = |text| Url::parse(text).expect("a literal address");
        Self {
            issuer: "https://api.botframework.com".to_owned(),
            openid_url: url("https://login.botframework.com/v1/.well-known/openidconfiguration"),
            login_url: url("https://login.microsoftonline.com"),
        }
    }
}
