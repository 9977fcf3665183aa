//! `[teams]`. No mistake repeats the secret.

use uuid::Uuid;

use super::alarms;
use super::issuer::secure_url;
use super::settings::{Settings, Value, string};
use super::table::{Field, Table};
use crate::{BotCloud, Hidden, Name, Severity, Site, TeamsBot};

const KEYS: &[&str] =
    &["name", "organisation", "tenant", "app_id", "secret", "severity", "issuer", "openid_url", "login_url"];
const GUID: &str = "\"11111111-2222-3333-4444-555555555555\"";

pub fn read(file: &Table) -> Option<TeamsBot> {
    let table = file.get("teams")?.table("`teams`", KEYS)?;
    let name = table.need("name", "\"Headgate\"").and_then(short_name);
    let organisation = table.need("organisation", "\"Green Valley\"").and_then(short_name);
    let [tenant, app_id] = ["tenant", "app_id"].map(|key| table.need(key, GUID).and_then(guid));
    let secret = table.need("secret", "\"the client secret's value\"").and_then(secret);
    let usual = BotCloud::default();
    let url = |key| table.get(key).and_then(|field| secure_url(&field));
    let issuer = url("issuer").and_then(|_| table.get("issuer")?.text());
    let cloud = BotCloud {
        issuer: issuer.map_or(usual.issuer, str::to_owned),
        openid_url: url("openid_url").unwrap_or(usual.openid_url),
        login_url: url("login_url").unwrap_or(usual.login_url),
    };
    Some(TeamsBot {
        severity: alarms::severity(&table).unwrap_or(Severity::Info),
        name: name?,
        organisation: organisation?,
        tenant: tenant?,
        app_id: app_id?,
        secret: secret?,
        cloud,
    })
}

fn short_name(field: Field) -> Option<Name> {
    let (name, most) = (field.name()?, TeamsBot::LONGEST_NAME);
    if name.as_str().chars().count() > most {
        return field.cannot_be(name.as_str(), format_args!("Teams takes {most} characters at most."));
    }
    Some(name)
}

fn guid(field: Field) -> Option<Uuid> {
    field.text()?.parse().ok().or_else(|| {
        field.at.refuse(
            format_args!("`{}` is not a GUID", field.key),
            format_args!("Copy it from the app registration's overview. It looks like {GUID}."),
        )
    })
}

fn secret(field: Field) -> Option<Hidden> {
    match field.text()? {
        text if text.parse::<Uuid>().is_ok() => {
            field.at.refuse("`secret` is a secret's ID", "Copy the column Value, not Secret ID.")
        }
        text => Some(Hidden(text.to_owned())),
    }
}

pub fn describe(general: Settings, site: &Site) -> Settings {
    let Some(bot) = &site.teams else { return general };
    let (cloud, usual) = (&bot.cloud, BotCloud::default());
    general
        .text("teams.name", Some(&bot.name))
        .text("teams.organisation", Some(&bot.organisation))
        .text("teams.tenant", Some(bot.tenant))
        .text("teams.app_id", Some(bot.app_id))
        .put("teams.secret", Some(Value::Secret(string(&bot.secret.0))), false)
        .text_or_default("teams.severity", bot.severity.word(), bot.severity == Severity::Info)
        .text_or_default("teams.issuer", &cloud.issuer, cloud.issuer == usual.issuer)
        .text_or_default("teams.openid_url", &cloud.openid_url, cloud.openid_url == usual.openid_url)
        .text_or_default("teams.login_url", &cloud.login_url, cloud.login_url == usual.login_url)
}
