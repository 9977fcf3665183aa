//! The Teams bot: its settings, and who is linked to it.

use headgate_access::{OutsideAccount, Permission, TeamsLink};
use headgate_site::{Hidden, Name, NameKey, Severity, Site, TeamsBot, file};
use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::granting;
use super::sign_in::{account_tool, administering, own};
use super::{ApplySite, ReplaceSite, SiteApplied};
use crate::{Caller, Change, Class, Context, Failure, Preview, ReadTool, Spec, Tool, WriteTool};

const INVITATION_LASTS: SignedDuration = SignedDuration::from_hours(24);
/// A connect card's link, and the code to which it leads.
pub const CONNECTING_LASTS: SignedDuration = SignedDuration::from_mins(10);

fn bot(context: &Context) -> Result<TeamsBot, Failure> {
    let bot = context.engine.site().teams.clone();
    bot.ok_or_else(|| Failure::invalid("Teams is not set up. `headgate teams set` does that."))
}

/// Does not repeat the text, which may be the secret in the wrong field.
fn guid(what: &str, typed: &str) -> Result<Uuid, Failure> {
    typed.trim().parse().map_err(|_| Failure::invalid(format!("The {what} is not a GUID.")))
}

/// Through the file, for its checks.
fn replace(context: &Context, teams: Option<TeamsBot>) -> Result<ReplaceSite, Failure> {
    ApplySite { text: file::export(&Site { teams, ..Site::clone(&context.engine.site()) }) }.propose(context)
}

/// What is left out stays as it is.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct SetTeams {
    pub name: Option<String>,
    pub organisation: Option<String>,
    pub tenant: Option<String>,
    pub app_id: Option<String>,
    pub secret: Option<String>,
}

impl Tool for SetTeams {
    const SPEC: Spec =
        administering("set_teams", "Set up the Teams bot", "Its name, and its registration with Microsoft.")
            .with_secret_arguments();
    type Output = SiteApplied;
}

impl WriteTool for SetTeams {
    type Change = ReplaceSite;

    fn propose(self, context: &Context) -> Result<ReplaceSite, Failure> {
        let site = context.engine.site();
        let old = site.teams.as_ref();
        let name = |typed: Option<String>| {
            typed.map(|typed| Name::new(&typed).map_err(Failure::invalid)).transpose()
        };
        let id = |what, typed: Option<String>| typed.map(|typed| guid(what, &typed)).transpose();
        let tenant = id("tenant", self.tenant)?.or(old.map(|old| old.tenant));
        let app_id = id("app id", self.app_id)?.or(old.map(|old| old.app_id));
        let secret = self.secret.map(Hidden).or(old.map(|old| old.secret.clone()));
        let organisation = name(self.organisation)?.or(old.map(|old| old.organisation.clone()));
        let (Some(tenant), Some(app_id), Some(secret), Some(organisation)) =
            (tenant, app_id, secret, organisation)
        else {
            return Err(Failure::invalid(
                "The first time, give the organisation, tenant, app id and secret.",
            ));
        };
        let name = name(self.name)?.or(old.map(|old| old.name.clone())).unwrap_or(Name::literal("Headgate"));
        let (severity, cloud) =
            old.map_or((Severity::Info, Default::default()), |old| (old.severity, old.cloud.clone()));
        replace(context, Some(TeamsBot { name, organisation, tenant, app_id, secret, severity, cloud }))
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RemoveTeams {}

impl Tool for RemoveTeams {
    const SPEC: Spec =
        administering("remove_teams", "Remove the Teams bot", "Every message is refused from then on.");
    type Output = SiteApplied;
}

impl WriteTool for RemoveTeams {
    type Change = ReplaceSite;

    fn propose(self, context: &Context) -> Result<ReplaceSite, Failure> {
        replace(context, None)
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetTeamsStatus {}

#[derive(Debug, Serialize, Deserialize)]
pub struct TeamsStatus {
    pub bot: Option<BotSettings>,
    /// For the registration's messaging endpoint. Absent without a public https address.
    pub endpoint: Option<String>,
    pub users: Vec<TeamsUser>,
    pub waiting_notices: usize,
    /// Why those do not get through.
    pub fault: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct BotSettings {
    pub name: Name,
    pub organisation: Name,
    pub tenant: Uuid,
    pub app_id: Uuid,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct TeamsUser {
    pub user: Name,
    pub entra_id: Uuid,
    pub display_name: Option<String>,
    pub language: Option<String>,
    /// The bot knows their private chat.
    pub gets_alarms: bool,
}

impl From<TeamsLink> for TeamsUser {
    fn from(TeamsLink { entra_id, user, chat }: TeamsLink) -> Self {
        let (display_name, language) = chat.map(|chat| (chat.display_name, chat.locale)).unzip();
        Self { user: user.name, entra_id, gets_alarms: language.is_some(), display_name, language }
    }
}

impl TeamsStatus {
    pub const PATH: &str = "/api/messages";

    pub(crate) fn of(context: &Context) -> Self {
        let (bot, health) = (bot(context).ok(), context.outbox.health(TeamsBot::QUEUE));
        let links = bot.iter().flat_map(|bot| context.access.teams_links(bot));
        Self {
            users: links.map(TeamsUser::from).collect(),
            bot: bot.map(|TeamsBot { name, organisation, tenant, app_id, .. }| BotSettings {
                name,
                organisation,
                tenant,
                app_id,
            }),
            endpoint: context
                .public_url()
                .filter(|url| url.starts_with("https:"))
                .map(|url| url + Self::PATH),
            waiting_notices: health.waiting,
            fault: health.failing.map(|(_, fault)| fault),
        }
    }
}

impl Tool for GetTeamsStatus {
    const SPEC: Spec = Spec {
        class: Class::Read,
        ..administering(
            "get_teams_status",
            "Teams status",
            "The bot's settings, less its secret, and its users.",
        )
        .needing(Permission::ViewSettings)
    };
    type Output = TeamsStatus;
}

impl ReadTool for GetTeamsStatus {
    async fn read(self, context: &Context, _: &Caller) -> Result<TeamsStatus, Failure> {
        Ok(TeamsStatus::of(context))
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct InviteTeamsUser {
    pub user: String,
    /// The Entra object id of the only account that may use the code.
    pub entra_id: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct TeamsInvitation {
    pub code: String,
}

account_tool!(
    InviteTeamsUser -> TeamsInvitation,
    granting(administering("invite_teams_user", "Invite a user to the Teams bot", "A code that links them: once, within a day.")),
    |tool, context, _| {
        bot(context)?;
        let only = tool.entra_id.map(|typed| guid("Entra id", &typed)).transpose()?;
        TeamsInvitation { code: context.access.create_teams_code(&tool.user, only, INVITATION_LASTS).await? }
    }
);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ConnectOwnTeams {
    pub entra_id: String,
}

account_tool!(
    ConnectOwnTeams -> TeamsInvitation,
    granting(own("connect_own_teams", "Connect your Teams account", "A code for that account alone, good for ten minutes.")),
    |tool, context, by| {
        let only = Some(guid("Entra id", &tool.entra_id)?);
        TeamsInvitation { code: context.access.create_teams_code(by.as_str(), only, CONNECTING_LASTS).await? }
    }
);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct UnlinkTeamsUser {
    /// A user's name, or an Entra id.
    pub user: String,
}

#[derive(Serialize, Deserialize)]
pub struct TeamsUnlinked {
    pub users: Vec<TeamsUser>,
}

account_tool!(
    UnlinkTeamsUser -> TeamsUnlinked,
    administering("unlink_teams_user", "Unlink a user from Teams", "Their cards stop working at once."),
    |tool, context, _| {
        let (bot, name, id) = (bot(context)?, NameKey::new(&tool.user), guid("", &tool.user).ok());
        let mut links = context.access.teams_links(&bot);
        links.retain(|link| *link.user.name.key() == name || Some(link.entra_id) == id);
        if links.is_empty() {
            return Err(Failure::invalid(format!("{:?} is not linked to Teams.", tool.user)));
        }
        for link in &links {
            context.access.unlink_account(OutsideAccount::of_teams(&bot, link.entra_id)).await?;
        }
        TeamsUnlinked { users: links.into_iter().map(TeamsUser::from).collect() }
    }
);
