//! Who is linked and since when, and the webhook that tells an owner.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use anyhow::{Result, ensure};
use headgate_outbound::{Destination, Request};
use headgate_store::Folder;
use jiff::{Timestamp, Unit};
use serde::{Deserialize, Serialize};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};
use url::Url;

use super::roster::{Roster, Standing};
use crate::{SiteName, files};

const FILE: &str = "relay-presence.json";
const RETRY_AFTER: Duration = Duration::from_secs(60);
const MOST_CALLS: usize = 64;

/// Saved, so that a restart of the relay neither repeats a notice nor forgets one.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    pub linked: bool,
    pub since: Timestamp,
    /// The last that its owner heard was "away".
    told_away: bool,
}

/// A site that has never linked is not in it. It is only a record, so a damaged one starts afresh.
pub fn load(folder: &Folder) -> BTreeMap<SiteName, Seen> {
    files::load(&folder.path().join(FILE)).ok().flatten().unwrap_or_default()
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum State {
    Away,
    Back,
}

#[derive(Serialize)]
struct Notice {
    site: SiteName,
    state: State,
    since: Timestamp,
    /// What chat services show.
    text: String,
}

pub struct Watcher {
    folder: Folder,
    away_after: Duration,
    seen: BTreeMap<SiteName, Seen>,
    /// When each site without a link was first missed by this process.
    missed: HashMap<SiteName, Instant>,
    /// One call at a time for a site, so that "back" cannot overtake "away".
    calling: HashSet<SiteName>,
    calls: JoinSet<(SiteName, Option<State>)>,
}

impl Watcher {
    pub fn new(folder: &Folder, away_after: Duration) -> Self {
        let (missed, calling, calls) = Default::default();
        Self { folder: folder.clone(), away_after, seen: load(folder), missed, calling, calls }
    }

    pub async fn run(mut self, roster: &Roster) {
        let mut saved = self.seen.clone();
        loop {
            roster.refresh().await;
            self.observe(roster.standings());
            self.tell(roster);
            if saved != self.seen {
                saved = self.seen.clone();
                let (folder, seen) = (self.folder.clone(), saved.clone());
                if let Err(error) = files::off_thread(move || files::save(&folder, FILE, &seen)).await {
                    tracing::warn!("`relay list` will be out of date: {error:#}");
                }
            }
            sleep(files::LOOK_EVERY).await;
        }
    }

    fn observe(&mut self, standings: Vec<Standing>) {
        let (mut before, missed) = (std::mem::take(&mut self.seen), std::mem::take(&mut self.missed));
        let now = Timestamp::now();
        let since = now.round(Unit::Second).unwrap_or(now);
        for Standing { name, linked } in standings {
            let seen = match before.remove(&name) {
                Some(seen) if seen.linked == linked => seen,
                Some(seen) => Seen { linked, since, ..seen },
                None if linked => Seen { linked, since, told_away: false },
                None => continue,
            };
            if !linked {
                self.missed.insert(name.clone(), missed.get(&name).copied().unwrap_or_else(Instant::now));
            }
            self.seen.insert(name, seen);
        }
    }

    fn tell(&mut self, roster: &Roster) {
        while let Some(Ok((name, told))) = self.calls.try_join_next() {
            if let Some((seen, told)) = self.seen.get_mut(&name).zip(told) {
                seen.told_away = told == State::Away;
            }
            self.calling.remove(&name);
        }
        for (name, seen) in &self.seen {
            let is_away = self.missed.get(name).is_some_and(|missed| missed.elapsed() >= self.away_after);
            let (state, text) = match seen.told_away {
                false if is_away => {
                    (State::Away, format!("Headgate: {name} has been out of reach since {}.", seen.since))
                }
                true if seen.linked => (State::Back, format!("Headgate: {name} is back.")),
                _ => continue,
            };
            if let Some(webhook) = roster.webhook(name)
                && self.calling.len() < MOST_CALLS
                && self.calling.insert(name.clone())
            {
                self.calls
                    .spawn(deliver(webhook, Notice { site: name.clone(), state, since: seen.since, text }));
            }
        }
    }
}

async fn deliver(webhook: Url, notice: Notice) -> (SiteName, Option<State>) {
    let Err(error) = post(webhook, &notice).await else { return (notice.site, Some(notice.state)) };
    tracing::warn!("The webhook of {} failed, and is tried again in a minute: {error}", notice.site);
    sleep(RETRY_AFTER).await;
    (notice.site, None)
}

async fn post(webhook: Url, notice: &Notice) -> Result<()> {
    let answer = Request::post(webhook, Destination::Registered).json(notice)?.send().await?;
    ensure!(answer.status.is_success(), "it answered {}", answer.status);
    Ok(())
}
