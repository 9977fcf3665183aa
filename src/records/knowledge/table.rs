//! The table `knowledge`.

use std::collections::{HashMap, HashSet};

use headgate_site::{InputId, Name};
use headgate_store::StoreError;
use headgate_store::column::{Json, Micros};
use jiff::Timestamp;
use rusqlite::{Connection, Params, params};

use super::{Item, ItemId, Provenance, Question, SourceId, State, Visibility, index};

pub const TABLE: &str = "knowledge";

/// Which items a person browses.
pub struct Filter {
    /// Without one, all that are not retired.
    pub state: Option<State>,
    pub provenance: Option<Provenance>,
    /// Without one, the items that come from no source.
    pub source: Option<SourceId>,
}

pub(super) fn select(db: &Connection, condition: &str, values: impl Params) -> Result<Vec<Item>, StoreError> {
    let mut select = db.prepare_cached(&format!("SELECT item FROM knowledge WHERE {condition}"))?;
    Ok(select.query_map(values, |row| Ok(row.get::<_, Json<Item>>(0)?.0))?.collect::<Result<_, _>>()?)
}

pub fn insert(db: &Connection, item: &Item) -> Result<(), StoreError> {
    let author = item.created.by.key().as_str();
    let mut insert = db.prepare_cached(
        "INSERT INTO knowledge (id, owner, author, provenance, source, created_us, state, expires_us, sensor, item)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    )?;
    insert.execute(params![
        item.id.to_string(),
        (item.visibility == Visibility::Personal).then_some(author),
        author,
        item.provenance,
        item.source.map(|source| source.to_string()),
        Micros(item.created.at),
        item.state,
        item.expires.map(Micros),
        item.sensor.map(Json),
        Json(item),
    ])?;
    index::put(db, db.last_insert_rowid(), &index::terms_of_item(item))
}

/// Its state, expiry and content. The caller has read it with [`get`] in this transaction.
pub fn update(db: &Connection, item: &Item) -> Result<(), StoreError> {
    let mut update = db.prepare_cached(
        "UPDATE knowledge SET state = ?, expires_us = ?, item = ? WHERE id = ? RETURNING number",
    )?;
    let values = params![item.state, item.expires.map(Micros), Json(item), item.id.to_string()];
    index::put(db, update.query_one(values, |row| row.get(0))?, &index::terms_of_item(item))
}

pub fn delete(db: &Connection, id: ItemId) -> Result<(), StoreError> {
    Ok(db.prepare_cached("DELETE FROM knowledge WHERE id = ?")?.execute([id.to_string()]).map(drop)?)
}

/// The one item whose id starts like this.
pub fn get(db: &Connection, reader: &Name, id_start: &str) -> Result<Option<Item>, StoreError> {
    let condition = "id >= ?1 AND id < ?1 || '~' AND (owner IS NULL OR owner = ?2) LIMIT 2";
    let mut items = select(db, condition, [id_start, reader.key().as_str()])?;
    Ok(items.pop().filter(|_| items.is_empty() && !id_start.is_empty()))
}

/// Newest first.
pub fn list(db: &Connection, reader: &Name, filter: &Filter) -> Result<Vec<Item>, StoreError> {
    select(
        db,
        "(owner IS NULL OR owner = ?1) AND source IS ?2 AND coalesce(state = ?3, state != 'retired')
         AND coalesce(provenance = ?4, true) ORDER BY number DESC",
        params![
            reader.key().as_str(),
            filter.source.map(|id| id.to_string()),
            filter.state,
            filter.provenance
        ],
    )
}

/// What its author has already saved with the same words, and that has not expired.
pub fn same_note(db: &Connection, item: &Item) -> Result<Option<Item>, StoreError> {
    let condition = "source IS NULL AND author = ? AND item ->> 'text' = ?";
    let same = select(db, condition, [item.created.by.key().as_str(), item.content.text.as_str()])?;
    let stands = |old: &Item| old.visibility == item.visibility && !old.has_expired(item.created.at);
    Ok(same.into_iter().find(stands))
}

/// How many notes this user's assistants have saved.
pub fn shelved_since(db: &Connection, user: &Name, since: Timestamp) -> Result<u32, StoreError> {
    let mut count = db.prepare_cached(
        "SELECT count(*) FROM knowledge WHERE source IS NULL AND author = ? AND provenance = ? AND created_us > ?",
    )?;
    Ok(count
        .query_one(params![user.key().as_str(), Provenance::AiCurated, Micros(since)], |row| row.get(0))?)
}

/// Makes these the source's chunks. One whose text has not changed keeps its id, and stays retired if it was.
pub fn replace_chunks(db: &Connection, source: SourceId, chunks: Vec<Item>) -> Result<(), StoreError> {
    let text_of = |item: &Item| (item.content.heading.clone(), item.content.text.clone());
    let old = select(db, "source = ?", [source.to_string()])?;
    let mut old: HashMap<_, _> = old.into_iter().map(|item| (text_of(&item), item)).collect();
    let mut seen = HashSet::new();
    for chunk in chunks.into_iter().filter(|chunk| seen.insert(text_of(chunk))) {
        let mut chunk = Item { source: Some(source), ..chunk };
        if let Some(kept) = old.remove(&text_of(&chunk)) {
            if (&kept.content, kept.provenance, kept.sensor)
                == (&chunk.content, chunk.provenance, chunk.sensor)
            {
                continue;
            }
            delete(db, kept.id)?;
            chunk = Item { id: kept.id, state: kept.state, digest: kept.digest, ..chunk };
        }
        insert(db, &chunk)?;
    }
    old.into_values().try_for_each(|gone| delete(db, gone.id))
}

pub(super) fn numbered(db: &Connection, number: i64) -> Result<Item, StoreError> {
    let missing = || StoreError::Damaged("the knowledge index names an item that is gone".into());
    select(db, "number = ?", [number])?.pop().ok_or_else(missing)
}

/// How many rows there are, and those that must not be cited in answer to this question.
pub(super) fn rows_and_hidden(
    db: &Connection,
    question: &Question,
) -> Result<(usize, HashSet<i64>), StoreError> {
    let rows: u32 = db.prepare_cached("SELECT count(*) FROM knowledge")?.query_one([], |row| row.get(0))?;
    // The first bracket is the index's own condition.
    let mut select = db.prepare_cached(
        "SELECT number FROM knowledge INDEXED BY limited_knowledge
         WHERE (owner IS NOT NULL OR state != 'user_confirmed' OR expires_us IS NOT NULL)
         AND (owner != ? OR state = 'retired' OR state = 'system_generated' AND ? OR expires_us <= ?)",
    )?;
    let values = params![question.reader.key().as_str(), question.confirmed_only, Micros(question.now)];
    let mut hidden: HashSet<i64> = select.query_map(values, |row| row.get(0))?.collect::<Result<_, _>>()?;
    let mut figures = db.prepare_cached("SELECT number, sensor FROM knowledge WHERE sensor IS NOT NULL")?;
    for row in figures.query_map([], |row| Ok((row.get::<_, i64>(0)?, row.get::<_, Json<InputId>>(1)?.0)))? {
        let (number, sensor) = row?;
        hidden.extend(question.site.input(sensor).is_none().then_some(number));
    }
    Ok((rows as usize, hidden))
}
