//! Tables that hold one JSON document. It has a checksum, since SQLite keeps none and one flipped bit
//! could name another relay or lose a stop.

use rusqlite::{Connection, OptionalExtension};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::StoreError;

pub fn load<T: DeserializeOwned>(connection: &Connection, table: &str) -> Result<Option<T>, StoreError> {
    let sql = format!("SELECT CAST(document AS BLOB), crc32 FROM {table}");
    let found: Option<(Vec<u8>, u32)> = connection.query_one(&sql, [], |row| row.try_into()).optional()?;
    let Some((json, checksum)) = found else { return Ok(None) };
    if crc32fast::hash(&json) != checksum {
        return Err(StoreError::Damaged(format!("the table {table} fails its checksum")));
    }
    serde_json::from_slice(&json).map_err(|error| StoreError::Damaged(format!("the table {table}: {error}")))
}

pub fn save(connection: &Connection, table: &str, document: &impl Serialize) -> Result<(), StoreError> {
    let json = serde_json::to_string(document)
        .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?;
    let mut replace = connection.prepare_cached(&format!("REPLACE INTO {table} VALUES (1, ?, ?)"))?;
    replace.execute((&json, crc32fast::hash(json.as_bytes())))?;
    Ok(())
}
