//! The keys at the top of the site file, and buses: what a site needs before its first device.

use headgate_access::Permission;
use headgate_site::file::{self, Imported, Mistake, edit};
use headgate_site::{Bus, Name, Site};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ApplySite, ReplaceSite, SiteApplied, spec};
use crate::{Caller, Class, Context, Failure, Object, ReadTool, Spec, Tool, WriteTool};

const KEYS: [&str; 9] = [
    "name",
    "timezone",
    "latitude",
    "longitude",
    "public_url",
    "oauth_issuer",
    "oauth_revocation_list",
    "audit_days",
    "history_mb",
];

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetSiteOptions {}

#[derive(Debug, Serialize, Deserialize)]
pub struct SiteOptions {
    pub name: Name,
    pub timezone: String,
    pub latitude: Option<f64>,
    pub longitude: Option<f64>,
    pub public_url: Option<String>,
    pub oauth_issuer: Option<String>,
    pub oauth_revocation_list: Option<String>,
    pub audit_days: u16,
    pub history_mb: u32,
    pub buses: Vec<Name>,
}

impl Tool for GetSiteOptions {
    const SPEC: Spec =
        spec("get_site_options", "The site's options", Class::Read, "The keys at the top of the site file.")
            .needing(Permission::ViewSettings)
            .working_offline();
    type Output = SiteOptions;
}

impl ReadTool for GetSiteOptions {
    async fn read(self, context: &Context, _: &Caller) -> Result<SiteOptions, Failure> {
        let site = context.engine.site();
        let oauth = site.oauth.as_ref();
        Ok(SiteOptions {
            name: site.name.clone(),
            timezone: site.timezone.iana_name().unwrap_or("UTC").to_owned(),
            latitude: site.position.map(|position| position.latitude),
            longitude: site.position.map(|position| position.longitude),
            public_url: site.public_url.clone(),
            oauth_issuer: oauth.map(|oauth| oauth.issuer.clone()),
            oauth_revocation_list: oauth.and_then(|oauth| oauth.revocation_list.clone()).map(String::from),
            audit_days: site.audit_days,
            history_mb: site.history_limit.0,
            buses: site.buses.iter().map(|bus| bus.name.clone()).collect(),
        })
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SetSiteOptions {
    /// Keys of the site file; null takes one away.
    pub params: Object,
}

impl Tool for SetSiteOptions {
    const SPEC: Spec = spec(
        "set_site_options",
        "Set the site's options",
        Class::Approval,
        "Sets keys at the top of the site file, such as name and timezone.",
    )
    .needing(Permission::EditSettings)
    .working_offline();
    type Output = SiteApplied;
}

impl WriteTool for SetSiteOptions {
    type Change = ReplaceSite;

    fn propose(self, context: &Context) -> Result<ReplaceSite, Failure> {
        let site = with_options(&context.engine.site(), &self.params)?;
        ApplySite { text: file::export(&site) }.propose(context)
    }
}

/// Read as a file that has only these keys, so that they meet its checks.
pub(super) fn with_options(site: &Site, params: &Object) -> Result<Site, Failure> {
    if params.is_empty() || params.keys().any(|key| !KEYS.contains(&key.as_str())) {
        return Err(Failure::invalid(format!("params takes {}.", KEYS.join(", "))));
    }
    let mut keys: toml::Table = file::export(site).parse().map_err(Failure::failed)?;
    keys.retain(|key, _| KEYS.contains(&key) && !params.contains_key(key));
    keys.extend(given(params)?);
    let Imported { site: read, .. } = file::import(&keys.to_string(), site).map_err(|mistakes| {
        Failure::invalid(mistakes.found.iter().map(Mistake::unplaced).collect::<Vec<_>>().join(" "))
    })?;
    let Site { name, timezone, position, public_url, oauth, history_limit, audit_days, .. } = read;
    Ok(Site { name, timezone, position, public_url, oauth, history_limit, audit_days, ..site.clone() })
}

fn given(params: &Object) -> Result<toml::Table, Failure> {
    let set = params.iter().filter(|(_, value)| !value.is_null());
    set.map(|(key, value)| Ok((key.clone(), toml::Value::try_from(value).map_err(Failure::invalid)?)))
        .collect()
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct AddBus {
    #[schemars(with = "String")]
    pub name: Name,
    /// The keys of a `[bus.NAME]` in the site file.
    pub params: Object,
}

impl Tool for AddBus {
    const SPEC: Spec = spec("add_bus", "Add a bus", Class::Approval, "Adds a Modbus line or an MQTT broker.")
        .needing(Permission::EditSettings)
        .working_offline()
        .with_secret_arguments();
    type Output = SiteApplied;
}

impl WriteTool for AddBus {
    type Change = ReplaceSite;

    fn propose(self, context: &Context) -> Result<ReplaceSite, Failure> {
        let mut site = Site::clone(&context.engine.site());
        if site.buses.iter().any(|bus| bus.name.matches(&self.name)) {
            return Err(Failure::invalid(format!("A bus is already called \"{}\".", self.name)));
        }
        let bus = edit::bus_of(given(&self.params)?).map_err(Failure::invalid)?;
        site.buses.push(Bus { name: self.name, ..bus });
        ApplySite { text: file::export(&site) }.propose(context)
    }
}
