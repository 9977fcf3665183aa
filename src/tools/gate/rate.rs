//! Hourly caps on assistants' writes, by key and by user. Reads and people are never capped.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use headgate_access::{KeyId, KeyInfo};
use headgate_site::NameKey;
use headgate_store::{StoreError, requests};
use parking_lot::Mutex;
use rusqlite::Connection;
use tokio::time::Instant;

use super::queue::Request;
use crate::{Failure, ReasonCode};

const HOUR: Duration = Duration::from_hours(1);
/// For one tool. A request that a person approved was wanted, and does not count.
const MOST_REQUESTS: Cap = Cap { key: 60, user: 120 };
/// Of writes that need no approval, for all tools together.
const MOST_WRITES: Cap = Cap { key: 600, user: 1200 };
/// Of writes that came to nothing, and still get a durable row each in the audit.
const MOST_ATTEMPTS: Cap = Cap { key: 120, user: 240 };

struct Cap {
    key: usize,
    user: usize,
}

impl Cap {
    fn check(&self, by_key: usize, by_user: usize, what: &str) -> Result<(), Failure> {
        let (who, most) = match (by_key >= self.key, by_user >= self.user) {
            (true, _) => ("This key has", self.key),
            (_, true) => ("This user's keys have", self.user),
            _ => return Ok(()),
        };
        let message = format!("{who} made {most} {what} within the last hour. Stop, and tell the user.");
        Err(Failure::refused(ReasonCode::RateLimited, message))
    }
}

/// Counted in the database, so that a restart gives no new allowance.
pub(super) fn check_request(
    connection: &Connection,
    request: &Request,
) -> Result<Result<(), Failure>, StoreError> {
    let (asked, since) = (&request.body, request.created - HOUR);
    let (by_key, by_user) =
        requests::unapproved_since(connection, since, &asked.tool, &asked.key.to_string(), &asked.user)?;
    Ok(MOST_REQUESTS.check(by_key as usize, by_user as usize, &format!("unapproved {} requests", asked.tool)))
}

/// The writes of the last hour, for each user, oldest first.
#[derive(Default)]
pub(super) struct RecentWrites(Mutex<HashMap<NameKey, VecDeque<(Instant, KeyId)>>>);

impl RecentWrites {
    pub fn admit(&self, key: &KeyInfo, now: Instant) -> Result<(), Failure> {
        self.admit_within(&MOST_WRITES, key, now)
    }

    pub fn admit_attempt(&self, key: &KeyInfo, now: Instant) -> bool {
        self.admit_within(&MOST_ATTEMPTS, key, now).is_ok()
    }

    fn admit_within(&self, cap: &Cap, key: &KeyInfo, now: Instant) -> Result<(), Failure> {
        let mut users = self.0.lock();
        let writes = users.entry(key.user.key().clone()).or_default();
        writes.retain(|(at, _)| now.duration_since(*at) < HOUR);
        cap.check(writes.iter().filter(|(_, by)| *by == key.id).count(), writes.len(), "changes")?;
        writes.push_back((now, key.id));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use headgate_access::{Access, NewKey, create_admin};
    use headgate_site::Name;
    use headgate_store::{Folder, Store};

    use super::*;

    #[tokio::test]
    async fn unapproved_edits_are_capped_by_key_and_by_user_for_an_hour() {
        let directory = tempfile::TempDir::new().unwrap();
        let store = Store::create(&Folder::new(directory.path())).unwrap();
        store.write(|db| create_admin(db)).await.unwrap();
        let (access, recent, now) = (Access::load(&store).unwrap(), RecentWrites::default(), Instant::now());
        for (name, allowed) in [("a", 600), ("b", 600), ("c", 0)] {
            let (user, name) = (Name::literal("admin"), Name::literal(name));
            let new = NewKey { user, name, readonly: false, profile: Default::default() };
            let key = access.create_key(new).await.unwrap().0;
            assert_eq!((0..700).filter(|_| recent.admit(&key, now).is_ok()).count(), allowed);
        }
        assert!(recent.admit(&access.keys()[0], now + HOUR).is_ok());
    }
}
