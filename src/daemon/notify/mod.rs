//! Drains the outbox, with a task for each target, so that a dead one holds up no other.

#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::time::Duration;

use headgate_hal::Link;
use headgate_outbound::Courier;
use headgate_site::{Recipient, RecipientId};
use headgate_store::Store;
use headgate_store::outbox::{Fate, Notice};
use headgate_store::requests::{self, State};
use headgate_tools::Gate;
use jiff::Timestamp;
use serde::de::IgnoredAny;
use tokio::task::{AbortHandle, JoinSet};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_mins(2);
/// A notice that a target objects to this often is dropped, so that it does not block those behind it.
const MOST_OBJECTIONS: u32 = 3;
const CATCH_UP_EVERY: Duration = Duration::from_secs(30);
const LOOK_UP_WITHIN: Duration = Duration::from_secs(2);

/// A target whose settings change starts afresh, with no pause.
pub async fn run(gate: Gate) {
    let context = gate.context();
    let mut tasks = JoinSet::new();
    tasks.spawn(keep_saved(gate.clone()));
    let mut running: HashMap<RecipientId, (Recipient, Option<Link>, AbortHandle)> = HashMap::new();
    let mut edits = context.engine.site_edits();
    loop {
        let site = context.engine.site();
        context.outbox.follow(&site);
        let is_current = |old: &Recipient, link: &Option<Link>| {
            site.recipients.contains(old) && old.channel.link(&site) == link.as_ref()
        };
        running
            .extract_if(|_, (old, link, _)| !is_current(old, link))
            .for_each(|(_, (.., task))| task.abort());
        for recipient in &site.recipients {
            running.entry(recipient.id).or_insert_with(|| {
                let task =
                    tasks.spawn(drain(gate.clone(), recipient.clone(), Courier::new(&site, recipient)));
                (recipient.clone(), recipient.channel.link(&site).cloned(), task)
            });
        }
        while tasks.try_join_next().is_some() {}
        if edits.changed().await.is_err() {
            return;
        }
    }
}

async fn keep_saved(gate: Gate) {
    loop {
        tokio::time::sleep(CATCH_UP_EVERY).await;
        // The disk has an alarm of its own.
        gate.context().outbox.catch_up().await.ok();
    }
}

async fn drain(gate: Gate, Recipient { id, name, .. }: Recipient, mut courier: Courier) {
    let (outbox, store) = (&gate.context().outbox, &gate.context().store);
    let mut posts = outbox.posts();
    let (mut pause, mut objections) = (FIRST_PAUSE, 0);
    loop {
        let Some(notice) = outbox.first(id) else {
            courier.rest();
            posts.changed().await.ok();
            continue;
        };
        if is_outdated(store, &notice).await {
            objections = 0;
            outbox.settle(id, notice, Fate::Outdated);
            continue;
        }
        let fault = courier.deliver(&notice).await.err();
        match (outbox.note_attempt(id, fault.as_ref().map(ToString::to_string)), &fault) {
            (true, Some(fault)) => tracing::warn!("Cannot notify {name}: {fault}. Its notices wait."),
            (true, None) => tracing::info!("{name} is notified again."),
            (false, _) => {}
        }
        objections += u32::from(fault.as_ref().is_some_and(|fault| fault.is_about_the_notice()));
        let fate = match fault {
            None => Fate::Delivered,
            Some(fault) if objections >= MOST_OBJECTIONS => {
                tracing::warn!("A notice for {name} is dropped: {fault}.");
                Fate::Dropped
            }
            Some(_) => {
                tokio::time::sleep(pause).await;
                pause = (pause * 2).min(LONGEST_PAUSE);
                continue;
            }
        };
        (pause, objections) = (FIRST_PAUSE, 0);
        outbox.settle(id, notice, fate);
    }
}

/// Whether it asks for a decision that can no longer be made. In doubt, it is sent.
async fn is_outdated(store: &Store, notice: &Notice) -> bool {
    let Some(id) = notice.request.as_ref().map(|request| request.id) else { return false };
    let found = store.read(move |db| requests::find::<IgnoredAny>(db, id));
    let Ok(Ok(found)) = tokio::time::timeout(LOOK_UP_WITHIN, found).await else { return false };
    found.is_none_or(|request| request.state != State::Pending || request.is_overdue(Timestamp::now()))
}
