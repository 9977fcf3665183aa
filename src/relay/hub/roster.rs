//! The sites of a running relay, and their links.

use std::collections::HashMap;
use std::net::IpAddr;

use anyhow::Result;
use headgate_net::{Seat, Seats};
use headgate_store::Folder;
use parking_lot::Mutex;
use tokio::sync::mpsc;
use url::Url;

use super::register::{self, Entry, Sites};
use crate::SiteName;
use crate::files::{Stamp, off_thread};
use crate::handshake::{Greeting, Verdict};
use crate::link::Order;

/// Of one site. Below the 256 streams that yamux lets go unanswered.
const MOST_VISITORS: usize = 192;
const MOST_VISITORS_EACH: usize = 32;

pub struct Roster {
    folder: Folder,
    last_look: tokio::sync::Mutex<Look>,
    sites: Mutex<HashMap<SiteName, Member>>,
}

#[derive(Default)]
struct Look {
    stamp: Stamp,
    is_loaded: bool,
}

struct Member {
    entry: Entry,
    visitors: Seats,
    /// Dropping it cuts the link.
    link: Option<mpsc::Sender<Order>>,
}

pub struct Admitted {
    pub orders: mpsc::Sender<Order>,
    pub seat: Seat,
}

pub struct Standing {
    pub name: SiteName,
    pub linked: bool,
}

impl Member {
    fn live_link(&self) -> Option<&mpsc::Sender<Order>> {
        self.link.as_ref().filter(|link| !link.is_closed())
    }

    /// Compares hashes, so the time that it takes tells nothing of the token.
    fn is_shown_by(&self, greeting: &Greeting) -> bool {
        self.entry.token_sha256 == greeting.token.digest()
    }
}

impl Roster {
    pub fn load(folder: &Folder) -> Result<Self> {
        let roster = Self { folder: folder.clone(), last_look: Default::default(), sites: Mutex::default() };
        roster.install(register::load(folder)?);
        Ok(roster)
    }

    /// Takes up what `add` and `revoke` have written.
    pub async fn refresh(&self) {
        if let Some(error) = self.reload().await {
            tracing::error!("The sites stay as they were: {error:#}");
        }
    }

    /// Gives a fault once for each change of the file. It is still tried each time, since the fault may be the system's.
    async fn reload(&self) -> Option<anyhow::Error> {
        let mut last = self.last_look.lock().await;
        let stamp = Stamp::of(&[register::path(&self.folder)]).await;
        let has_changed = stamp != last.stamp;
        if last.is_loaded && !has_changed {
            return None;
        }
        let folder = self.folder.clone();
        let loaded = off_thread(move || register::load(&folder)).await.map(|sites| self.install(sites));
        *last = Look { stamp, is_loaded: loaded.is_ok() };
        loaded.err().filter(|_| has_changed)
    }

    fn install(&self, entries: Sites) {
        let mut sites = self.sites.lock();
        let mut old = std::mem::take(&mut *sites);
        for (name, entry) in entries {
            let member = match old.remove(&name).filter(|old| old.entry.token_sha256 == entry.token_sha256) {
                Some(old) => Member { entry, ..old },
                None => Member { entry, visitors: Seats::new(MOST_VISITORS, MOST_VISITORS_EACH), link: None },
            };
            sites.insert(name, member);
        }
    }

    /// The newest link wins, since a site whose address changed is back before its old link is missed.
    pub fn link(&self, greeting: &Greeting) -> Option<mpsc::Receiver<Order>> {
        let mut sites = self.sites.lock();
        let member = sites.get_mut(&greeting.name).filter(|member| member.is_shown_by(greeting))?;
        let (link, orders) = mpsc::channel(MOST_VISITORS);
        member.link = Some(link);
        Some(orders)
    }

    pub fn probe(&self, greeting: &Greeting) -> Verdict {
        match self.sites.lock().get(&greeting.name).filter(|member| member.is_shown_by(greeting)) {
            Some(member) if member.live_link().is_some() => Verdict::Linked,
            Some(_) => Verdict::Away,
            None => Verdict::Refused,
        }
    }

    pub fn admit(&self, name: &SiteName, peer: IpAddr) -> Option<Admitted> {
        let sites = self.sites.lock();
        let member = sites.get(name)?;
        Some(Admitted { orders: member.live_link()?.clone(), seat: member.visitors.take(Some(peer))? })
    }

    pub fn standings(&self) -> Vec<Standing> {
        let sites = self.sites.lock();
        sites
            .iter()
            .map(|(name, site)| Standing { name: name.clone(), linked: site.live_link().is_some() })
            .collect()
    }

    pub fn webhook(&self, name: &SiteName) -> Option<Url> {
        self.sites.lock().get(name)?.entry.webhook.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_damaged_file_is_told_of_once_for_each_change_and_the_sites_stay() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = Folder::new(scratch.path());
        let write = |text| std::fs::write(register::path(&folder), text).unwrap();
        write(r#"{ "a.test": { "token_sha256": "" } }"#);
        let roster = Roster::load(&folder).unwrap();
        for damaged in ["{", "{ ["] {
            write(damaged);
            assert!(roster.reload().await.is_some() && roster.reload().await.is_none());
            assert_eq!(roster.standings().len(), 1);
        }
        write("{}");
        assert!(roster.reload().await.is_none() && roster.standings().is_empty());
    }
}
