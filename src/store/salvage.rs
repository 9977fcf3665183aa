//! Copies a damaged database row by row, as far as it can be read.

use std::path::Path;

use rusqlite::types::Value;
use rusqlite::{Connection, params_from_iter};

use super::{StoreError, database, history};

/// The site, users and keys are needed whole. A restore makes up for what is lost of these.
const DISPENSABLE: &[&str] = &[
    "audit_reads",
    "audit_writes",
    "control_memory",
    "history_sizes",
    "journal",
    "knowledge",
    "knowledge_links",
    "knowledge_tickets",
    "knowledge_words_content",
    "outbox",
    "photos",
    "published",
    "record_words_content",
    "records",
    "reference_rows_content",
    "requests",
    "sample_batches",
    "sample_chunks",
    "sample_rollups",
    "series",
    "set_aside",
    "source_syncs",
    "assistant_settings",
    "skill_versions",
    "conversation_turns",
    "ai_usage",
    "starts",
];

/// `to` is an empty file. Returns the tables that lost rows.
pub fn copy(source: &Connection, to: &Path) -> Result<Vec<String>, StoreError> {
    let source = source.unchecked_transaction()?;
    let mut copy = database::open_draft(to)?;
    database::migrate_to(&mut copy, database::version(&source)?)?;
    copy.pragma_update(None, "foreign_keys", false)?;
    let copy = copy.transaction()?;
    // Of a search index only the content is copied. The rest is built anew, as the spans of chunks are.
    let mut tables = copy.prepare(
        "SELECT name FROM sqlite_schema JOIN pragma_table_list AS list USING (name)
         WHERE list.type = 'table' AND name != 'chunk_spans' OR list.type = 'shadow' AND name GLOB '*_content'
         ORDER BY sqlite_schema.rowid",
    )?;
    let mut incomplete = Vec::new();
    for table in tables.query_map([], |row| row.get(0))?.collect::<Result<Vec<String>, _>>()? {
        if DISPENSABLE.contains(&table.as_str()) {
            if copy_rows(&source, &copy, &table, "ORDER BY 1")?.is_err() {
                // What lies beyond the damage is reached from the other end.
                copy_rows(&source, &copy, &table, "ORDER BY 1 DESC")?.ok();
                incomplete.push(table);
            }
        } else {
            copy_rows(&source, &copy, &table, "NOT INDEXED")??;
        }
    }
    drop(tables);
    copy.execute("DELETE FROM knowledge_words_content WHERE id NOT IN (SELECT number FROM knowledge)", [])?;
    let indexes = "SELECT name FROM pragma_table_list WHERE type = 'virtual'";
    let indexes: Vec<String> =
        copy.prepare(indexes)?.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
    for index in indexes {
        copy.execute(&format!("INSERT INTO {index} ({index}) VALUES ('rebuild')"), [])?;
    }
    // A new series would take a lost one's number, and with it that one's samples.
    if incomplete.iter().any(|table| table == "series") {
        for table in ["sample_batches", "sample_chunks", "sample_rollups"] {
            copy.execute(&format!("DELETE FROM {table}"), [])?;
            incomplete.push(table.to_owned());
        }
        copy.execute("DELETE FROM series", [])?;
    }
    history::sum_up_all(&copy)?;
    copy.commit()?;
    incomplete.sort();
    incomplete.dedup();
    Ok(incomplete)
}

/// The outer error is the copy's disk failing; the inner one is where the source could not be read.
fn copy_rows(
    source: &Connection,
    copy: &Connection,
    table: &str,
    order: &str,
) -> Result<Result<(), StoreError>, StoreError> {
    let mut select = source.prepare(&format!("SELECT * FROM {table} {order}"))?;
    let columns = select.column_count();
    let mut insert =
        copy.prepare(&format!("REPLACE INTO {table} VALUES ({})", vec!["?"; columns].join(",")))?;
    let values = |row: &rusqlite::Row| (0..columns).map(|column| row.get(column)).collect();
    let mut whole = Ok(());
    for row in select.query_map([], values)? {
        let row: Vec<Value> = match row {
            Ok(row) => row,
            Err(error) => return Ok(Err(error.into())),
        };
        match insert.execute(params_from_iter(row)).map_err(StoreError::from) {
            Err(fault) if fault.is_disk_fault() => return Err(fault),
            inserted => whole = whole.and(inserted.map(drop)),
        }
    }
    Ok(whole)
}
