//! The one outbox: a queue of notices for each `[[notify]]` target, and one for Teams. The queues are in
//! memory, and the database follows them, so that a notice outlasts a restart but never waits for the disk.

mod notice;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use headgate_site::{RecipientId, Site, TeamsBot};
use jiff::Timestamp;
pub use notice::{AlarmFacts, Notice, NoticeEvent, RequestFacts};
use parking_lot::Mutex;
use rusqlite::{Connection, params};
use tokio::sync::watch;

use super::column::{Json, Parsed};
use super::{Store, StoreError};

/// For each target. Past this, the oldest of the least severe goes.
pub const MOST_WAITING: usize = 500;

/// A handle; clones share the queues.
#[derive(Clone)]
pub struct Outbox(Arc<Shared>);

struct Shared {
    store: Store,
    state: Mutex<State>,
    /// The database is known to hold every edit up to this one.
    saved_edits: Arc<AtomicU64>,
    posted: watch::Sender<()>,
}

#[derive(Default)]
struct State {
    queues: HashMap<RecipientId, Queue>,
    edits: u64,
}

#[derive(Default)]
struct Queue {
    notices: VecDeque<Arc<Notice>>,
    health: Health,
}

/// Of one target, since the daemon started.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Health {
    pub waiting: usize,
    /// Pushed out of a full queue, or refused by the target for good.
    pub dropped: u64,
    pub last_delivered: Option<Timestamp>,
    /// Since when nothing has got through, and the latest reason.
    pub failing: Option<(Timestamp, String)>,
}

/// Why a notice leaves its queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Delivered,
    Outdated,
    Dropped,
}

enum Edit {
    Add(RecipientId, Arc<Notice>),
    Remove(RecipientId, Arc<Notice>),
    Empty,
}

impl Outbox {
    /// One that cannot be read starts empty, since it must not keep control from starting.
    pub fn load(store: &Store) -> Self {
        let mut state = State::default();
        match store.read_blocking(select) {
            Ok(rows) => {
                for (recipient, notice) in rows {
                    state.queues.entry(recipient).or_default().notices.push_back(Arc::new(notice));
                }
            }
            Err(error) => {
                tracing::warn!("The notices that were waiting cannot be read: {error}");
                state.edits = 1;
            }
        }
        let (saved_edits, posted) = Default::default();
        Self(Arc::new(Shared { store: store.clone(), state: Mutex::new(state), saved_edits, posted }))
    }

    /// Queues it for each target whose filter takes it. Never waits.
    pub fn post(&self, site: &Site, notice: Notice) {
        let (notice, mut edits) = (Arc::new(notice), Vec::new());
        let mut state = self.0.state.lock();
        let targets = site.recipients.iter().filter(|recipient| notice.is_for(recipient));
        let teams = site.teams.iter().filter(|bot| notice.alarm.is_none() || notice.severity >= bot.severity);
        for id in targets.map(|recipient| recipient.id).chain(teams.map(|_| TeamsBot::QUEUE)) {
            let pushed_out = state.queues.entry(id).or_default().push(notice.clone());
            edits.push(Edit::Add(id, notice.clone()));
            edits.extend(pushed_out.map(|old| Edit::Remove(id, old)));
        }
        self.save(&mut state, edits);
        self.0.posted.send_replace(());
    }

    /// The oldest that waits for this target. It stays until [`Self::settle`].
    pub fn first(&self, recipient: RecipientId) -> Option<Arc<Notice>> {
        self.0.state.lock().queues.get(&recipient)?.notices.front().cloned()
    }

    /// Changes with each post.
    pub fn posts(&self) -> watch::Receiver<()> {
        self.0.posted.subscribe()
    }

    pub fn settle(&self, recipient: RecipientId, notice: Arc<Notice>, fate: Fate) {
        let mut state = self.0.state.lock();
        let Some(Queue { notices, health }) = state.queues.get_mut(&recipient) else { return };
        notices.retain(|waiting| waiting.id != notice.id);
        health.dropped += u64::from(fate == Fate::Dropped);
        self.save(&mut state, vec![Edit::Remove(recipient, notice)]);
    }

    /// Notes how an attempt went, and returns whether the target has thereby begun or ceased to fail.
    pub fn note_attempt(&self, recipient: RecipientId, fault: Option<String>) -> bool {
        let mut state = self.0.state.lock();
        let (health, now) = (&mut state.queues.entry(recipient).or_default().health, Timestamp::now());
        let failing_since = health.failing.take().map(|(since, _)| since);
        match fault {
            Some(fault) => health.failing = Some((failing_since.unwrap_or(now), fault)),
            None => health.last_delivered = Some(now),
        }
        failing_since.is_some() != health.failing.is_some()
    }

    pub fn health(&self, recipient: RecipientId) -> Health {
        let state = self.0.state.lock();
        let health = |queue: &Queue| Health { waiting: queue.notices.len(), ..queue.health.clone() };
        state.queues.get(&recipient).map(health).unwrap_or_default()
    }

    /// Forgets the targets that the site no longer has.
    pub fn follow(&self, site: &Site) {
        let mut state = self.0.state.lock();
        let kept =
            || site.recipients.iter().map(|kept| kept.id).chain(site.teams.iter().map(|_| TeamsBot::QUEUE));
        let gone = state.queues.extract_if(|id, _| kept().all(|kept| kept != *id));
        let removals =
            |(id, queue): (_, Queue)| queue.notices.into_iter().map(move |old| Edit::Remove(id, old));
        let edits = gone.flat_map(removals).collect();
        self.save(&mut state, edits);
    }

    /// Writes the queues anew if an edit has not reached the disk.
    pub async fn catch_up(&self) -> Result<(), StoreError> {
        let written = {
            let state = self.0.state.lock();
            let (saved, through) = (self.0.saved_edits.clone(), state.edits);
            if saved.load(Ordering::Relaxed) == through {
                return Ok(());
            }
            let mut edits = vec![Edit::Empty];
            for (id, queue) in &state.queues {
                edits.extend(queue.notices.iter().map(|notice| Edit::Add(*id, notice.clone())));
            }
            self.0
                .store
                .write_then(move |db| write(db, &edits), move |()| saved.store(through, Ordering::Relaxed))
        };
        written.await
    }

    /// Under the lock, so that the database gets the edits in their order.
    fn save(&self, state: &mut State, edits: Vec<Edit>) {
        if edits.is_empty() {
            return;
        }
        state.edits += 1;
        let (saved, this) = (self.0.saved_edits.clone(), state.edits);
        let count = move |()| saved.compare_exchange(this - 1, this, Ordering::Relaxed, Ordering::Relaxed);
        drop(self.0.store.write_then(move |db| write(db, &edits), count));
    }
}

impl Queue {
    /// Returns the notice that made way.
    fn push(&mut self, notice: Arc<Notice>) -> Option<Arc<Notice>> {
        let is_reminder = |notice: &Arc<Notice>| notice.event == NoticeEvent::StillStopped;
        let superseded = self.notices.iter().position(is_reminder).filter(|_| is_reminder(&notice));
        self.notices.push_back(notice);
        if superseded.is_some() || self.notices.len() <= MOST_WAITING {
            return self.notices.remove(superseded?);
        }
        self.health.dropped += 1;
        // An assistant's requests never push out an alarm.
        let worth = |at: &usize| (self.notices[*at].request.is_none(), self.notices[*at].severity);
        self.notices.remove((0..self.notices.len()).min_by_key(worth)?)
    }
}

fn select(connection: &Connection) -> Result<Vec<(RecipientId, Notice)>, StoreError> {
    let mut select = connection.prepare("SELECT recipient, notice FROM outbox ORDER BY number")?;
    let rows =
        select.query_map([], |row| Ok((row.get::<_, Parsed<_>>(0)?.0, row.get::<_, Json<_>>(1)?.0)))?;
    Ok(rows.collect::<Result<_, _>>()?)
}

fn write(connection: &Connection, edits: &[Edit]) -> Result<(), StoreError> {
    for edit in edits {
        match edit {
            Edit::Add(recipient, notice) => connection
                .prepare_cached("INSERT INTO outbox VALUES (NULL, ?, ?, ?)")?
                .execute(params![recipient.to_string(), notice.id.to_string(), Json(notice)])?,
            Edit::Remove(recipient, notice) => connection
                .prepare_cached("DELETE FROM outbox WHERE recipient = ? AND id = ?")?
                .execute([recipient.to_string(), notice.id.to_string()])?,
            Edit::Empty => connection.execute("DELETE FROM outbox", [])?,
        };
    }
    Ok(())
}
