//! Rows of any table, as a text that differs whenever they do.

use rusqlite::Connection;

use super::StoreError;

/// `table` and `column` come from the program, never from a caller.
pub fn as_text(
    connection: &Connection,
    table: &'static str,
    column: &'static str,
    id: &str,
) -> Result<String, StoreError> {
    let mut select = connection.prepare_cached(&format!("SELECT * FROM {table} WHERE {column} = ?"))?;
    let columns = select.column_count();
    let rows = select.query_map([id], |row| {
        (0..columns)
            .map(|column| Ok(format!("{:?}", row.get_ref(column)?)))
            .collect::<rusqlite::Result<String>>()
    })?;
    let mut rows = rows.collect::<Result<Vec<_>, _>>()?;
    rows.sort();
    Ok(rows.join("\n"))
}
