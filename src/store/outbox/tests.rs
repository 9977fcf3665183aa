use headgate_site::Severity;
use headgate_site::testing::load;

use super::*;
use crate::testing;

fn site() -> Site {
    let text =
        "name = 'T'\ntimezone = 'UTC'\nnotify = [{ name = 'A', kind = 'webhook', url = 'http://127.0.0.1' }]";
    load(text, &Site::default())
}

fn post(outbox: &Outbox, site: &Site, event: NoticeEvent, message: impl ToString) {
    outbox.post(site, Notice::new(site, event, Timestamp::now(), message.to_string()));
}

/// What a new daemon would send.
fn after_restart(store: &Store, site: &Site) -> Vec<String> {
    store.flush().wait().unwrap();
    let outbox = Outbox::load(store);
    let state = outbox.0.state.lock();
    let queue = state.queues.get(&site.recipients[0].id);
    queue.iter().flat_map(|queue| &queue.notices).map(|notice| notice.message.clone()).collect()
}

#[test]
fn what_waits_outlasts_a_restart_in_order_with_one_reminder() {
    let ((_directory, _, store), site) = (testing::fresh(), site());
    let (outbox, id) = (Outbox::load(&store), site.recipients[0].id);
    let events =
        [NoticeEvent::Resumed, NoticeEvent::StillStopped, NoticeEvent::Stopped, NoticeEvent::StillStopped];
    events.into_iter().enumerate().for_each(|(n, event)| post(&outbox, &site, event, n));
    outbox.settle(id, outbox.first(id).unwrap(), Fate::Delivered);
    assert_eq!(after_restart(&store, &site), ["2", "3"]);
    outbox.follow(&Site::default());
    assert_eq!(after_restart(&store, &site), [""; 0]);
}

#[test]
fn a_full_queue_gives_up_the_oldest_of_the_least_severe() {
    let (mut queue, site) = (Queue::default(), site());
    let notice = |n: usize, severity| Notice {
        severity,
        ..Notice::new(&site, NoticeEvent::AlarmRaised, Timestamp::UNIX_EPOCH, n.to_string())
    };
    queue.push(notice(0, Severity::Critical).into());
    let pushed_out = (1..MOST_WAITING + 2).filter_map(|n| queue.push(notice(n, Severity::Warning).into()));
    assert_eq!(pushed_out.map(|old| old.message.clone()).collect::<Vec<_>>(), ["1", "2"]);
    assert_eq!((queue.notices.len(), queue.health.dropped), (MOST_WAITING, 2));
}

#[test]
fn a_disk_that_failed_catches_up() {
    let ((_directory, _, store), site) = (testing::fresh(), site());
    let (outbox, id) = (Outbox::load(&store), site.recipients[0].id);
    post(&outbox, &site, NoticeEvent::Stopped, "sent");
    testing::execute(&store, "ALTER TABLE outbox RENAME TO away");
    post(&outbox, &site, NoticeEvent::Stopped, "unsaved");
    outbox.settle(id, outbox.first(id).unwrap(), Fate::Delivered);
    testing::execute(&store, "ALTER TABLE away RENAME TO outbox");
    post(&outbox, &site, NoticeEvent::Stopped, "saved");
    assert_eq!(after_restart(&store, &site), ["sent", "saved"]);
    tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .unwrap()
        .block_on(outbox.catch_up())
        .unwrap();
    assert_eq!(after_restart(&store, &site), ["unsaved", "saved"]);
}
