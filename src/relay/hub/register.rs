//! The relay's list of sites on disk, and the commands that change it.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use headgate_net::tls::Certificate;
use headgate_store::{Folder, StoreError};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use url::Url;

use super::presence;
use crate::ticket::Token;
use crate::{Endpoint, SiteName, Ticket, files};

const SITES: &str = "relay-sites.json";
const CERTIFICATE: &str = "relay-identity.pem";

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Entry {
    pub token_sha256: String,
    pub webhook: Option<Url>,
}

pub(super) type Sites = BTreeMap<SiteName, Entry>;

pub(super) fn path(folder: &Folder) -> PathBuf {
    folder.path().join(SITES)
}

pub(super) fn load(folder: &Folder) -> Result<Sites> {
    Ok(files::load(&path(folder))?.unwrap_or_default())
}

/// Commands take turns on the folder itself, since a running relay holds its lock file.
fn turn(folder: &Folder) -> Result<File> {
    let turn = File::open(folder.path()).and_then(|folder| folder.lock().map(|()| folder));
    turn.with_context(|| format!("cannot open the relay's folder, {}", folder.path().display()))
}

/// Tickets pin it, so it needs no authority, no name and no renewal.
pub(super) fn certificate(folder: &Folder) -> Result<Certificate> {
    let _turn = turn(folder)?;
    Certificate::generated(folder, &folder.path().join(CERTIFICATE), vec!["relay.invalid".to_owned()])
}

/// The ticket is the only copy of the token.
pub fn add(folder: &Folder, name: SiteName, relay: Option<Endpoint>, webhook: Option<Url>) -> Result<Ticket> {
    let is_web = |url: &Url| matches!(url.scheme(), "http" | "https");
    ensure!(webhook.as_ref().is_none_or(is_web), "a webhook is an http or https address");
    Folder::create(folder.path())?;
    let fingerprint = certificate(folder)?.fingerprint;
    let _turn = turn(folder)?;
    let mut sites = load(folder)?;
    ensure!(
        !sites.contains_key(&name),
        "{name} is enrolled already; revoke it first to give it a new ticket"
    );
    let token = Token::random()?;
    sites.insert(name.clone(), Entry { token_sha256: token.digest(), webhook });
    files::save(folder, SITES, &sites)?;
    Ok(Ticket { relay: relay.unwrap_or_else(|| Endpoint::of(&name)), name, fingerprint, token })
}

pub fn revoke(folder: &Folder, name: &SiteName) -> Result<()> {
    let _turn = turn(folder)?;
    let mut sites = load(folder)?;
    sites.remove(name).with_context(|| format!("{name} is not enrolled on this relay"))?;
    files::save(folder, SITES, &sites)
}

#[derive(Serialize)]
pub struct Listed {
    pub name: SiteName,
    pub linked: bool,
    /// When it linked or left, if it ever has.
    pub since: Option<Timestamp>,
    /// The host alone, since the rest is often a secret.
    pub webhook: Option<String>,
}

pub fn list(folder: &Folder) -> Result<Vec<Listed>> {
    let (sites, seen) = (load(folder)?, presence::load(folder));
    let is_running = matches!(folder.lock(), Err(StoreError::Locked(_)));
    let listed = sites.into_iter().map(|(name, entry)| {
        let seen = seen.get(&name).filter(|seen| is_running || !seen.linked);
        Listed {
            linked: seen.is_some_and(|seen| seen.linked),
            since: seen.map(|seen| seen.since),
            webhook: entry.webhook.and_then(|url| url.host_str().map(str::to_owned)),
            name,
        }
    });
    Ok(listed.collect())
}
