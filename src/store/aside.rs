//! Damaged values that had to make way. Nothing reads them again; they are for whoever looks into it.

use rusqlite::Connection;

use super::StoreError;

/// The oldest go first.
const MOST_KEPT: i64 = 100;

pub fn keep(connection: &Connection, table: &str, column: &str, id: i64) -> Result<(), StoreError> {
    let copy =
        format!("REPLACE INTO set_aside SELECT NULL, ?, CAST({column} AS BLOB) FROM {table} WHERE id = ?");
    connection.execute(&copy, (format!("{table} {id}"), id))?;
    connection.execute(
        "DELETE FROM set_aside WHERE id NOT IN (SELECT id FROM set_aside ORDER BY id DESC LIMIT ?)",
        [MOST_KEPT],
    )?;
    Ok(())
}

/// The table and row of each.
pub fn list(connection: &Connection) -> Result<Vec<String>, StoreError> {
    let mut select = connection.prepare("SELECT what FROM set_aside ORDER BY id")?;
    Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
}
