//! Reads every row of a database with today's types.

use std::collections::{BTreeMap, BTreeSet};

use headgate_access as access;
use headgate_control::{Happening, Memory};
use headgate_records::assistant::{self, conversations::Turn, skills::Skill};
use headgate_records::plots::journal::{Journal, Pages};
use headgate_records::{
    Record, advice, dashboards, knowledge, map, notes, plots, programs, schedule, sources,
};
use headgate_store::history::MOST_POINTS;
use headgate_store::{self as store, Folder, History, Store};
use headgate_tools::connections::{KnowledgeServer, McpConnection};
use headgate_tools::testing::{Rewrite, STORED, rewrite};
use jiff::Timestamp;
use rusqlite::Connection;
use rusqlite::types::FromSql;
use serde_json::Value;

use super::lost;
use crate::harness::Site;

const fn record<R: Record>() -> (&'static str, Rewrite) {
    (R::KIND, rewrite::<R>)
}

/// By kind of record, or by table and column.
const TYPES: &[(&str, Rewrite)] = &[
    record::<advice::Advice>(),
    record::<assistant::Agent>(),
    record::<assistant::Entry>(),
    record::<dashboards::Tab>(),
    record::<dashboards::Widget>(),
    record::<map::Layer>(),
    record::<map::Shape>(),
    record::<notes::Document>(),
    record::<notes::Note>(),
    record::<notes::Notice>(),
    record::<plots::Plot>(),
    record::<programs::Program>(),
    record::<sources::Source>(),
    record::<Journal>(),
    record::<KnowledgeServer>(),
    record::<McpConnection>(),
    record::<Pages>(),
    record::<Skill>(),
    ("ai_usage.run", rewrite::<assistant::usage::Run>),
    ("api_keys.scopes", rewrite::<access::Scopes>),
    ("assistant_settings.document", rewrite::<assistant::Settings>),
    ("connections.proof", rewrite::<access::Proof>),
    ("control_memory.document", rewrite::<Memory>),
    ("conversation_turns.turn", rewrite::<Turn>),
    ("jobs.body", rewrite::<schedule::Job>),
    ("journal.what", rewrite::<Happening>),
    ("knowledge.item", rewrite::<knowledge::Item>),
    ("outbox.notice", rewrite::<store::outbox::Notice>),
    ("published.document", rewrite::<BTreeSet<String>>),
    ("site.document", rewrite::<headgate_site::Site>),
    ("skill_versions.body", rewrite::<Skill>),
    ("teams_chats.chat", rewrite::<access::TeamsChat>),
    ("user_groups.covers", rewrite::<access::Scope>),
];
/// These are only ever shown as they are.
const UNTYPED: [&str; 4] =
    ["audit_reads.arguments", "audit_writes.arguments", "reference_rows.cells", "requests.result"];

fn open(site: &Site) -> Connection {
    Connection::open(Folder::new(site.data()).database()).unwrap()
}

fn select<T: FromSql>(db: &Connection, query: &str) -> Vec<T> {
    db.prepare(query).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

fn tables(db: &Connection) -> Vec<String> {
    select(db, "SELECT name FROM pragma_table_list WHERE type != 'shadow' AND name NOT LIKE 'sqlite%'")
}

/// How many each table has.
pub fn rows(site: &Site) -> BTreeMap<String, i64> {
    let db = open(site);
    let counted = |table: String| (table.clone(), select(&db, &format!("SELECT count(*) FROM {table}"))[0]);
    tables(&db).into_iter().map(counted).collect()
}

pub fn kinds(site: &Site) -> Vec<String> {
    select(&open(site), "SELECT DISTINCT kind FROM records")
}

/// A field that was renamed would parse as its default, so each value must also be written back as it was.
pub fn assert_all_json_is_understood(site: &Site) {
    let db = open(site);
    let check = |name: &str, query: String| {
        for text in select::<String>(&db, &query) {
            let found = TYPES.iter().chain(&STORED).find(|(known, _)| *known == name);
            let (_, rewrite) = found.unwrap_or_else(|| panic!("Add the type of {name} to {}", file!()));
            let again =
                rewrite(&text).unwrap_or_else(|error| panic!("{name} needs a migration: {error}: {text}"));
            let stored: Value = serde_json::from_str(&text).unwrap();
            assert_eq!(lost(&stored, &again), None, "{name} needs a migration");
        }
    };
    for kind in kinds(site) {
        check(&kind, format!("SELECT body FROM records WHERE kind = '{kind}'"));
    }
    for table in tables(&db).into_iter().filter(|table| table != "records") {
        for column in select::<String>(&db, &format!("SELECT name FROM pragma_table_info('{table}')")) {
            let name = format!("{table}.{column}");
            if !UNTYPED.contains(&name.as_str()) {
                let is_json = format!("typeof({column}) = 'text' AND {column} GLOB '[[{{]*'");
                check(&name, format!("SELECT {column} FROM {table} WHERE {is_json}"));
            }
        }
    }
    let store = Store::open(&Folder::new(site.data())).unwrap();
    access::Access::load(&store).unwrap();
    assert!(!store.read_blocking(store::memory::starts).unwrap().is_empty());
    let audited = store.read_blocking(|db| store::audit::recent(db, 100_000)).unwrap().len() as i64;
    assert_eq!(audited, rows(site)["audit_reads"] + rows(site)["audit_writes"]);
}

#[tokio::main(flavor = "current_thread")]
pub async fn assert_all_history_decodes(site: &Site) {
    let (db, store) = (open(site), Store::open(&Folder::new(site.data())).unwrap());
    let (history, mut points) = (History::new(&store), Vec::new());
    for series in select::<String>(&db, "SELECT input || measurement FROM series") {
        let (input, measurement) = series.split_at(uuid::fmt::Hyphenated::LENGTH);
        let all =
            history.query(input.parse().unwrap(), measurement, Timestamp::MIN, Timestamp::MAX, MOST_POINTS);
        points.extend(all.await.unwrap().points);
    }
    let (hours, samples): (Vec<_>, Vec<_>) = points.into_iter().partition(|point| point.is_hourly_mean);
    let in_chunks: i64 = select(&db, "SELECT sum(count) FROM sample_chunks")[0];
    assert!(!hours.is_empty() && samples.len() as i64 > in_chunks, "rollups, chunks or batches are missing");
}
