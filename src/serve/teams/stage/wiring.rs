//! Sets a demo's site up for the page, as an administrator would for Teams.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use headgate_access::{NewKey, OutsideAccount, TeamsChat, ToolProfile};
use headgate_net::tls::{self, Fingerprint};
use headgate_relay::Loopback;
use headgate_relay::site::Enrolment;
use headgate_site::{Name, Site, TeamsBot, file};
use headgate_store::Folder;
use headgate_store::audit::Door;
use headgate_tools::people::{ApplySite, TeamsStatus};
use headgate_tools::{Caller, Gate};
use serde_json::Value;

use super::platform::{Platform, Seat, TENANT};
use crate::typed::call;

const LINKED_WITHIN: Duration = Duration::from_secs(20);

pub struct Wired {
    relay: Loopback,
    client: reqwest::Client,
    /// An assistant with a key of its own, so that its cards say who asked.
    pub canned: Caller,
}

pub fn grower() -> Seat {
    Seat { member: 0, in_channel: false, locale: "en-US".to_owned() }
}

async fn apply(gate: &Gate, teams: Option<TeamsBot>, public_url: Option<String>) -> Result<()> {
    let context = gate.context();
    let text = file::export(&Site { teams, public_url, ..Site::clone(&context.engine.site()) });
    Ok(call(gate, context.caller.clone(), &ApplySite { text }).await.map(drop)?)
}

fn leave_loopback(site: &Folder) -> Result<()> {
    let is_loopback = |enrolment: Enrolment| enrolment.ticket.name.as_str() == "localhost";
    if Enrolment::load(site)?.is_some_and(is_loopback) { Enrolment::remove(site) } else { Ok(()) }
}

/// Takes away what an earlier demo left. False if a bot or a relay is there that no demo made.
pub async fn clear(gate: &Gate) -> Result<bool> {
    let (context, site) = (gate.context(), gate.context().engine.site());
    let Some(bot) = site.teams.as_ref().filter(|bot| bot.tenant == TENANT) else {
        return Ok(site.teams.is_none() && Enrolment::load(&context.folder)?.is_none());
    };
    leave_loopback(&context.folder)?;
    for link in context.access.teams_links(bot) {
        context.access.unlink_account(OutsideAccount::of_teams(bot, link.entra_id)).await?;
    }
    apply(gate, None, site.public_url.clone().filter(|url| url.starts_with("https:"))).await?;
    Ok(Enrolment::load(&context.folder)?.is_none())
}

impl Wired {
    pub async fn up(gate: &Gate, platform: &Platform) -> Result<Self> {
        if !clear(gate).await? {
            bail!("this site has a bot or a relay of its own now");
        }
        let (context, admin) = (gate.context(), Name::literal("admin"));
        // Or links would lead to the relay, whose certificate no browser trusts.
        apply(gate, Some(platform.bot.clone()), Some(context.link(""))).await?;
        let (access, seat) = (&context.access, grower());
        let account = OutsideAccount::of_teams(&platform.bot, seat.entra_id());
        access.link_account(account.clone(), admin.as_str()).await?;
        let chat = TeamsChat {
            service_url: platform.service_url().parse()?,
            conversation: seat.conversation(),
            display_name: seat.name().to_owned(),
            locale: seat.locale,
        };
        access.set_teams_chat(account, Some(chat)).await?;

        let name = Name::literal("Canned request");
        access.revoke_key(name.as_str(), Some(admin.as_str())).await.ok();
        let key = NewKey { user: admin, name, readonly: false, profile: ToolProfile::OPERATIONS };
        let identity = access.key(access.create_key(key).await?.0.id).context("the new key is gone")?;

        let relay = Loopback::start(&context.folder).await?;
        tls::provider().install_default().ok();
        let client = reqwest::Client::builder()
            .tls_backend_preconfigured(Fingerprint::of(&relay.certificate).pin()?)
            .no_proxy()
            .pool_max_idle_per_host(0)
            .timeout(LINKED_WITHIN)
            .build()?;
        let is_linked = async {
            while client.get(format!("{}/api/health", relay.ticket.url())).send().await.is_err() {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        };
        tokio::time::timeout(LINKED_WITHIN, is_linked).await.context("the site did not link to its relay")?;
        Ok(Self { relay, client, canned: Caller { identity, door: Door::Rest } })
    }

    /// Whatever this fails to remove from the site, the next demo does.
    pub fn take_down(&self, site: &Folder) {
        leave_loopback(site).ok();
        std::fs::remove_dir_all(self.relay.folder.path()).ok();
    }

    /// Returns the body of the bot's answer, which only a click has.
    pub async fn deliver(&self, platform: &Platform, activity: &Value) -> Result<Value> {
        let token = platform.sign(&platform.claims()).context("the token cannot be signed")?;
        let request =
            self.client.post(self.relay.ticket.url() + TeamsStatus::PATH).bearer_auth(token).json(activity);
        Ok(request.send().await?.error_for_status()?.json().await.unwrap_or_default())
    }
}
