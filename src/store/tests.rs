use std::fs;
use std::os::unix::fs::{MetadataExt, chown};
use std::time::Duration;

use headgate_site::{Name, Site};
use jiff::Timestamp;

use super::audit::{CallState, Door, Kind, Row};
use super::testing::{count, eventually, execute, fresh, stall};
use super::*;

fn with_numbers() -> (tempfile::TempDir, Folder, Store) {
    let (directory, folder, store) = fresh();
    execute(&store, "CREATE TABLE numbers (n)");
    (directory, folder, store)
}

fn run(store: &Store, sql: impl Into<String>) -> Pending<()> {
    let sql = sql.into();
    store.write(move |transaction| Ok(transaction.execute_batch(&sql)?))
}

fn add(store: &Store, n: usize) -> Pending<()> {
    run(store, format!("INSERT INTO numbers VALUES ({n})"))
}

fn numbers(store: &Store) -> Vec<u32> {
    let query = |connection: &Connection| {
        let mut select = connection.prepare("SELECT n FROM numbers ORDER BY rowid")?;
        Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
    };
    store.read_blocking(query).unwrap()
}

fn call(kind: Kind, second: i64) -> Row {
    Row {
        at: Timestamp::from_second(second).unwrap(),
        tool: "operate_device".into(),
        arguments: r#"{"device":"'); --"}"#.into(),
        user: Name::literal("admin"),
        key: Some(Name::literal("laptop")),
        door: Door::McpHttp,
        kind,
        reason: Some("dry soil".into()),
        confirmation: Some(uuid::Uuid::new_v4()),
        state: CallState::PendingApproval,
        reason_code: Some("awaiting_user".into()),
        duration: Duration::from_micros(75),
        reply_bytes: 300,
        fullness: audit::Fullness::Whole,
    }
}

fn recent(store: &Store, limit: usize) -> Vec<Row> {
    store.read_blocking(|connection| audit::recent(connection, limit)).unwrap()
}

#[test]
fn the_site_survives_a_restart_and_a_second_init() {
    let (_directory, folder, store) = fresh();
    let nursery = Site { name: Name::literal("Nursery"), ..Site::default() };
    let saved = nursery.clone();
    store.write(move |transaction| site::save(transaction, &saved));
    drop(store);
    assert!(matches!(Store::create(&folder), Err(StoreError::AlreadyInitialised(_))));
    assert_eq!(Store::open(&folder).unwrap().read_blocking(site::load).unwrap(), nursery);
}

#[test]
fn an_unreadable_site_is_an_error_and_not_a_default() {
    let (_directory, _, store) = fresh();
    for sql in ["UPDATE site SET document = '{'", "DELETE FROM site"] {
        execute(&store, sql);
        assert!(matches!(store.read_blocking(site::load), Err(StoreError::Damaged(_))));
    }
}

#[test]
fn a_missing_newer_or_damaged_database_is_refused_and_left_alone() {
    let (directory, folder, store) = fresh();
    let missing = Folder::new(directory.path().join("missing"));
    assert!(matches!(Store::open(&missing), Err(StoreError::NotInitialised(_))));
    assert!(matches!(missing.lock(), Err(StoreError::NotInitialised(_))));

    execute(&store, "PRAGMA user_version = 99");
    drop(store);
    assert!(matches!(Store::open(&folder), Err(StoreError::NewerRelease { found: 99, .. })));

    let whole = fs::read(folder.database()).unwrap();
    for bytes in [&[][..], &[7; 8192], &whole[..4096]] {
        fs::write(folder.database(), bytes).unwrap();
        assert!(matches!(Store::open(&folder), Err(StoreError::Damaged(_))), "{} bytes", bytes.len());
        assert_eq!(fs::read(folder.database()).unwrap(), bytes);
    }
}

#[test]
fn what_was_acknowledged_is_in_the_files_without_a_shutdown() {
    let (directory, folder, store) = with_numbers();
    add(&store, 1).wait().unwrap();
    let copy = Folder::create(directory.path().join("copy")).unwrap();
    fs::copy(folder.path().join("headgate.db-wal"), copy.path().join("headgate.db-wal")).unwrap();
    assert!(matches!(Store::create(&copy), Err(StoreError::Damaged(_))));
    fs::copy(folder.database(), copy.database()).unwrap();
    assert_eq!(numbers(&Store::open(&copy).unwrap()), [1]);
    let synchronous =
        store.write(|tx| Ok(tx.pragma_query_value(None, "synchronous", |row| row.get::<_, u8>(0))?));
    assert_eq!(synchronous.wait().unwrap(), 2);
}

#[test]
fn files_are_private_and_belong_to_the_folders_owner() {
    let directory = tempfile::tempdir().unwrap();
    let folder = Folder::create(directory.path().join("lib/headgate")).unwrap();
    // Works for root alone; anyone else checks a folder of their own.
    chown(folder.path(), Some(4321), Some(4321)).ok();
    let _lock = folder.lock().unwrap();
    let store = Store::create(&folder).unwrap();
    execute(&store, "CREATE TABLE numbers (n)");
    folder.save_last_good(&Site::default()).unwrap();

    let owner = folder.path().metadata().unwrap();
    assert_eq!(owner.mode() & 0o777, 0o750);
    let files: Vec<_> = fs::read_dir(folder.path()).unwrap().map(Result::unwrap).collect();
    assert_eq!(files.len(), 5, "{files:?}");
    for file in files {
        let metadata = file.metadata().unwrap();
        assert_eq!((metadata.mode() & 0o777, metadata.uid()), (0o600, owner.uid()), "{file:?}");
    }
}

#[test]
fn a_folder_has_one_holder_at_a_time() {
    let (_directory, folder, _) = fresh();
    let held = folder.lock().unwrap();
    assert!(matches!(folder.lock(), Err(StoreError::Locked(_))));
    drop(held);
    folder.lock().unwrap();
}

#[test]
fn the_last_good_wiring_needs_no_database_and_outlasts_an_interrupted_save() {
    let directory = tempfile::tempdir().unwrap();
    let folder = Folder::new(directory.path());
    folder.save_last_good(&Site::default()).unwrap();
    fs::write(folder.last_good().with_added_extension("new"), "{\"na").unwrap();
    assert_eq!(folder.load_last_good().unwrap(), Site::default());
    let nursery = Site { name: Name::literal("Nursery"), ..Site::default() };
    folder.save_last_good(&nursery).unwrap();
    assert_eq!(folder.load_last_good().unwrap(), nursery);
}

#[tokio::test]
async fn a_stalled_disk_holds_up_no_reader_and_refuses_writes_past_the_bound() {
    let (_directory, _, store) = with_numbers();
    let stalled = stall(&store);
    (0..writer::MOST_QUEUED - 1).for_each(|n| drop(add(&store, n)));
    let last = add(&store, writer::MOST_QUEUED - 1);
    assert!(matches!(add(&store, 0).await, Err(StoreError::Backlog)));
    store.read(site::load).await.unwrap();
    drop(stalled);
    last.wait().unwrap();
    assert_eq!(numbers(&store), (0..writer::MOST_QUEUED as u32).collect::<Vec<_>>());
}

#[tokio::test]
async fn a_read_that_hangs_is_given_up_once_a_write_has_hung_too() {
    let (_directory, _, store) = fresh();
    let (began, _stalled) = (std::time::Instant::now(), stall(&store));
    let (mut releases, mut reads) = (Vec::new(), tokio::task::JoinSet::new());
    // The last never gets a turn.
    for _ in 0..=readers::MOST_READERS {
        let ((release, released), store) = (std::sync::mpsc::channel::<()>(), store.clone());
        releases.push(release);
        reads.spawn(
            async move { store.read(move |_| Ok(released.recv_timeout(Duration::from_secs(60)))).await },
        );
    }
    assert!(reads.join_all().await.iter().all(|read| matches!(read, Err(StoreError::Stalled))));
    assert!(began.elapsed() >= readers::WRITER_HUNG_AFTER);
}

#[tokio::test]
async fn a_slow_read_that_gets_on_outlasts_a_long_write_and_so_does_one_that_waits_for_it() {
    let (_directory, _, store) = fresh();
    let _stalled = stall(&store);
    tokio::time::sleep(readers::WRITER_HUNG_AFTER).await;
    let (end, mut reads) =
        (std::time::Instant::now() + Duration::from_millis(1500), tokio::task::JoinSet::new());
    for _ in 0..=readers::MOST_READERS {
        let store = store.clone();
        let work = move |_: &Connection| {
            while std::time::Instant::now() < end {
                std::thread::yield_now();
            }
            Ok(())
        };
        reads.spawn(async move { store.read(work).await });
    }
    reads.join_all().await.into_iter().for_each(Result::unwrap);
}

#[test]
fn a_failed_write_is_undone_and_spares_those_that_share_its_commit() {
    let (_directory, _, store) = with_numbers();
    let stalled = stall(&store);
    let writes = [add(&store, 1), run(&store, "INSERT INTO numbers VALUES (2); nonsense"), add(&store, 3)];
    drop(stalled);
    assert_eq!(writes.map(|write| write.wait().is_ok()), [true, false, true]);
    assert_eq!(numbers(&store), [1, 3]);
}

#[test]
fn on_a_full_disk_exactly_the_acknowledged_writes_are_kept() {
    let (_directory, _, store) = with_numbers();
    execute(&store, "PRAGMA max_page_count = 100");
    let stalled = stall(&store);
    let writes =
        [add(&store, 1), run(&store, "INSERT INTO numbers VALUES (zeroblob(1000000))"), add(&store, 3)];
    drop(stalled);
    let [first, large, last] = writes.map(Pending::wait);
    assert!(large.unwrap_err().to_string().contains("full"));
    last.unwrap();
    assert_eq!(numbers(&store), if first.is_ok() { vec![1, 3] } else { vec![3] });
}

#[test]
fn a_commit_that_fails_is_an_error_to_its_caller() {
    let (_directory, _, store) = with_numbers();
    execute(&store, "CREATE TABLE late (id REFERENCES site DEFERRABLE INITIALLY DEFERRED)");
    run(&store, "INSERT INTO numbers VALUES (1); INSERT INTO late VALUES (9)").wait().unwrap_err();
    add(&store, 2).wait().unwrap();
    assert_eq!(numbers(&store), [2]);
}

#[test]
fn a_read_only_database_refuses_every_write_and_still_reads() {
    let (_directory, _, store) = with_numbers();
    add(&store, 1).wait().unwrap();
    run(&store, "PRAGMA query_only = ON").wait().ok();
    for n in 2..4 {
        assert!(add(&store, n).wait().unwrap_err().to_string().contains("readonly"));
    }
    assert_eq!(numbers(&store), [1]);
}

#[test]
fn reads_are_audited_in_batches_and_writes_at_once() {
    let (_directory, folder, store) = fresh();
    let calls = [call(Kind::Read, 3), call(Kind::Write, 2), call(Kind::Read, 1)];
    store.audit_read(calls[2].clone());
    store.audit_read(calls[0].clone());
    let write = calls[1].clone();
    store.write(move |transaction| audit::insert(transaction, &write)).wait().unwrap();
    assert_eq!(recent(&store, 9), calls[1..2]);
    drop(store);

    let store = Store::open(&folder).unwrap();
    assert_eq!(recent(&store, 9), calls);
    assert_eq!(recent(&store, 2), calls[..2]);
    (0..300).for_each(|second| store.audit_read(call(Kind::Read, second)));
    eventually(|| count(&store, "audit_reads") > 2);
    store.flush().wait().unwrap();
    assert_eq!(count(&store, "audit_reads"), 302);
}

#[test]
fn the_audit_is_searched_for_plain_text_and_for_faults() {
    let (_directory, _, store) = fresh();
    for (second, tool) in (0..).zip(["get_plot", "getXplot", "100%!", "get_plot"]) {
        let state = if second == 3 { CallState::Refused } else { CallState::Executed };
        store.audit_read(Row { tool: tool.into(), state, ..call(Kind::Read, second) });
    }
    store.flush().wait().unwrap();
    let found = |name: &str, faults_only| {
        let filter = audit::Filter { name: name.into(), everyone: true, faults_only, ..Default::default() };
        let rows = store.read_blocking(|db| audit::search(db, &filter, 9)).unwrap();
        Vec::from_iter(rows.iter().map(|row| row.at.as_second()))
    };
    assert_eq!([found("T_PL", false), found("%!", false), found("", true)], [vec![3, 0], vec![2], vec![3]]);
    assert!(found(&"_".repeat(100_000), false).is_empty());
}

#[test]
fn each_word_of_a_search_may_be_in_the_tool_the_user_or_the_key() {
    let (_directory, _, store) = fresh();
    let calls = [("stop", "admin", None), ("stop", "Jürgen", Some("Night watch")), ("resume", "admin", None)];
    for (second, (tool, user, key)) in (0..30).zip(calls.into_iter().cycle()) {
        let (user, key, kind) = (Name::literal(user), key.map(Name::literal), Kind::ALL[second as usize % 2]);
        store.audit_read(Row { tool: tool.into(), user, key, ..call(kind, second) });
    }
    store.flush().wait().unwrap();
    let found = |filter: audit::Filter| {
        let rows = store.read_blocking(|db| audit::search(db, &filter, 3)).unwrap();
        Vec::from_iter(rows.iter().map(|row| row.at.as_second()))
    };
    let words = |name: &str| audit::Filter { name: name.into(), everyone: true, ..Default::default() };
    assert_eq!(found(words("stop admin")), [27, 24, 21]);
    assert_eq!(found(words(" WATCH  JÜR sto")), [28, 25, 22]);
    assert!(found(words("resume watch")).is_empty());
    assert_eq!(found(audit::Filter { before: Some(call(Kind::Read, 7).at), ..words("") }), [6, 5, 4]);
    assert_eq!(found(audit::Filter { writes_only: true, everyone: false, ..words("stop") }), [25, 19, 13]);
    execute(&store, "UPDATE audit_reads SET door = 'damaged' WHERE at_us < 6e6");
    assert_eq!(found(words("stop admin")), [27, 24, 21]);
}

#[test]
fn assistants_reads_and_writes_are_visited_together_in_the_order_of_time() {
    #[derive(Default)]
    struct Seen(Vec<String>, Vec<(i64, String)>);
    impl audit::Visitor for Seen {
        fn learn(&mut self, example: &Row) {
            self.0.push(example.tool.clone());
        }
        fn visit(&mut self, pattern: usize, at: Timestamp, _: Duration) {
            self.1.push((at.as_second(), self.0[pattern].clone()));
        }
    }
    let (_directory, _, store) = fresh();
    let (read, write) = (Kind::Read, Kind::Write);
    for (kind, second, tool) in
        [(read, 1, "a"), (read, 5, "a"), (write, 3, "b"), (read, 2, "c"), (write, 6, "b")]
    {
        store.audit_read(Row { tool: tool.into(), ..call(kind, second) });
    }
    store.audit_read(Row { key: None, ..call(read, 4) });
    store.flush().wait().unwrap();
    let mut seen = Seen::default();
    store.read_blocking(|db| audit::each_by_assistants(db, call(read, 2).at, &mut seen)).unwrap();
    assert_eq!(seen.1, [(2, "c"), (3, "b"), (5, "a"), (6, "b")].map(|(at, tool)| (at, tool.to_owned())));
    assert_eq!(seen.0.len(), 3);
}

#[tokio::test]
async fn a_call_is_found_once_whether_it_is_batched_or_saved() {
    let (_directory, _, store) = fresh();
    for second in 0..40 {
        store.audit_read(call(Kind::Read, second));
        if second % 3 == 0 {
            // Left to race with the search.
            drop(store.flush());
        }
        let rows = store.calls_since(call(Kind::Read, 1).at, 99, |_| true).await.unwrap();
        assert!(rows.iter().map(|row| row.at.as_second()).eq((1..=second).rev()));
    }
}

#[test]
fn a_stalled_disk_keeps_only_the_newest_read_audits() {
    let (_directory, _, store) = fresh();
    let stalled = stall(&store);
    (0..10_000).for_each(|second| store.audit_read(call(Kind::Read, second)));
    drop(stalled);
    store.flush().wait().unwrap();
    assert!((7900..=8192).contains(&count(&store, "audit_reads")));
    assert_eq!(recent(&store, 1)[0].at.as_second(), 9999);
}

#[test]
fn long_audit_text_is_cut_between_characters() {
    let (_directory, _, store) = fresh();
    let long = "물".repeat(10_000);
    store.audit_read(Row {
        tool: long.clone(),
        arguments: long.clone(),
        reason: Some(long),
        ..call(Kind::Read, 0)
    });
    store.flush().wait().unwrap();
    let row = recent(&store, 1).remove(0);
    assert_eq!((row.tool.len(), row.arguments.len(), row.reason.unwrap().len()), (63, 510, 510));
    assert!(row.arguments.ends_with("물…"));
}

#[test]
fn the_audit_is_capped_and_reads_do_not_push_out_writes() {
    let (_directory, _, store) = fresh();
    let rows = [call(Kind::Write, 1), call(Kind::Read, 2), call(Kind::Read, 3)];
    store.write(move |transaction| rows.iter().try_for_each(|row| audit::insert(transaction, row)));
    run(&store, format!("UPDATE audit_reads SET id = {} WHERE id = 2", audit::MOST_ROWS));
    store.audit_read(call(Kind::Read, 4));
    store.flush().wait().unwrap();
    assert_eq!(recent(&store, 9).iter().map(|row| row.at.as_second()).collect::<Vec<_>>(), [4, 3, 1]);
}

#[test]
fn a_large_audit_row_counts_for_its_size() {
    let (_directory, _, store) = fresh();
    (1..=9).for_each(|second| store.audit_read(call(Kind::Read, second)));
    store.flush().wait().unwrap();
    run(&store, format!("UPDATE audit_reads SET id = {} WHERE id = 9", audit::MOST_ROWS));
    let long = "a".repeat(5000);
    store.audit_read(Row { arguments: long.clone(), reason: Some(long), ..call(Kind::Read, 10) });
    store.flush().wait().unwrap();
    assert_eq!(recent(&store, 20).iter().map(|row| row.at.as_second()).collect::<Vec<_>>(), [10, 9, 8, 7, 6]);
}
