//! A restore takes the site back in time, but gives nobody a right again that has been taken away since.
//! What the replaced database does not know, such as the users of a backup on a new machine, stays as it is.

use rusqlite::types::Value;
use rusqlite::{Connection, params_from_iter};

use super::StoreError;

/// A query of the replaced database, and what each of its rows does to the restored one.
const CARRIED: &[(&str, &str)] = &[
    ("SELECT * FROM removed_users", "REPLACE INTO removed_users VALUES (?)"),
    (
        "SELECT * FROM removed_users WHERE name_key NOT IN (SELECT name_key FROM users)",
        "DELETE FROM users WHERE name_key = ?",
    ),
    // The name may be somebody else's by now.
    ("SELECT * FROM removed_users", "DELETE FROM passwords WHERE user_key = ?"),
    (
        "SELECT argon2, user_key FROM passwords",
        "REPLACE INTO passwords SELECT name_key, ? FROM users WHERE name_key = ?",
    ),
    ("SELECT role, name_key FROM users", "UPDATE users SET role = ? WHERE name_key = ?"),
    (
        "SELECT profile, approval, id FROM api_keys",
        "UPDATE api_keys SET profile = ?, approval = ? WHERE id = ?",
    ),
    (
        "SELECT name_key, name, covers FROM user_groups",
        "INSERT INTO user_groups VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET covers = excluded.covers",
    ),
    // Only for those who are in a group now, since to be in none is to be unlimited.
    ("SELECT user_key FROM group_members", "DELETE FROM group_members WHERE user_key = ?"),
    (
        "SELECT user_key, group_key FROM group_members",
        "INSERT INTO group_members SELECT user_groups.name_key, users.name_key FROM users, user_groups
         WHERE users.name_key = ? AND user_groups.name_key = ?",
    ),
    ("SELECT * FROM unlinked_accounts", "REPLACE INTO unlinked_accounts VALUES (?, ?, ?)"),
    (
        "SELECT * FROM unlinked_accounts EXCEPT SELECT issuer, subject, user_key FROM linked_accounts",
        "DELETE FROM linked_accounts WHERE issuer = ? AND subject = ? AND user_key = ?",
    ),
    ("SELECT document, crc32 FROM assistant_settings", "REPLACE INTO assistant_settings VALUES (1, ?, ?)"),
    ("SELECT name, is_on FROM switches", "REPLACE INTO switches VALUES (?, ?)"),
];

/// Returns how many of the backup's keys were revoked since, or `None` if no database can tell of all that
/// was taken away.
pub(super) fn revive_no_right(
    new: &Connection,
    old: Option<&Connection>,
) -> Result<Option<usize>, StoreError> {
    new.pragma_update(None, "foreign_keys", true)?;
    let mut is_known =
        carry(new, old, "SELECT * FROM withdrawn_keys", "REPLACE INTO withdrawn_keys VALUES (?)")?;
    let revoked =
        new.execute("UPDATE api_keys SET revoked = 1 WHERE NOT revoked AND sha256 IN withdrawn_keys", [])?;
    // These may have been used up since.
    new.execute_batch(
        "DELETE FROM sessions; DELETE FROM password_links; DELETE FROM teams_codes;
         UPDATE api_keys SET revoked = 1 WHERE id IN (SELECT key_id FROM connections)",
    )?;
    new.execute_batch("DELETE FROM knowledge_links; DELETE FROM knowledge_tickets")?;
    for (query, statement) in CARRIED {
        is_known &= carry(new, old, query, statement)?;
    }
    Ok(is_known.then_some(revoked))
}

/// Whether the old database could answer.
fn carry(
    new: &Connection,
    old: Option<&Connection>,
    query: &str,
    statement: &str,
) -> Result<bool, StoreError> {
    let read = |old: &Connection| -> rusqlite::Result<Vec<Vec<Value>>> {
        let mut select = old.prepare(query)?;
        let columns = select.column_count();
        select.query_map([], |row| (0..columns).map(|column| row.get(column)).collect())?.collect()
    };
    let Some(rows) = old.and_then(|old| read(old).ok()) else { return Ok(false) };
    for row in rows {
        new.execute(statement, params_from_iter(row))?;
    }
    Ok(true)
}
