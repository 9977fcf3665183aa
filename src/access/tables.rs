//! The `users` and `api_keys` tables.

use headgate_store::StoreError;
use headgate_store::column::{Json, Micros, Parsed};
use rusqlite::{Connection, params};

use super::secret::Digest;
use super::{KeyId, KeyInfo, ToolProfile, User};

pub fn users(connection: &Connection) -> Result<Vec<User>, StoreError> {
    let mut select = connection.prepare_cached("SELECT name, role FROM users")?;
    let users = select.query_map([], |row| Ok(User { name: row.get("name")?, role: row.get("role")? }))?;
    Ok(users.collect::<Result<_, _>>()?)
}

pub fn save_user(connection: &Connection, user: &User) -> Result<(), StoreError> {
    connection.execute(
        "INSERT INTO users (name_key, name, role) VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET role = excluded.role",
        params![user.name.key().as_str(), user.name, user.role],
    )?;
    Ok(())
}

pub fn delete_user(connection: &Connection, user: &User) -> Result<(), StoreError> {
    connection.execute("DELETE FROM users WHERE name_key = ?", [user.name.key().as_str()])?;
    Ok(())
}

pub fn keys(connection: &Connection) -> Result<Vec<(KeyInfo, Digest)>, StoreError> {
    let mut select = connection.prepare_cached(
        "SELECT api_keys.*, users.name AS user FROM api_keys JOIN users ON users.name_key = user_key
         ORDER BY api_keys.rowid",
    )?;
    let keys = select.query_map([], |row| {
        let key = KeyInfo {
            id: row.get::<_, Parsed<_>>("id")?.0,
            user: row.get("user")?,
            name: row.get("name")?,
            readonly: row.get("readonly")?,
            profile: row.get::<_, Parsed<_>>("profile")?.0,
            created: row.get::<_, Micros>("created_us")?.0,
            scopes: row.get::<_, Option<Json<_>>>("scopes")?.map(|scopes| scopes.0),
            approval: row.get("approval")?,
            revoked: row.get("revoked")?,
        };
        Ok((key, row.get("sha256")?))
    })?;
    Ok(keys.collect::<Result<_, _>>()?)
}

pub fn insert_key(connection: &Connection, key: &KeyInfo, digest: &Digest) -> Result<(), StoreError> {
    connection.execute(
        "INSERT INTO api_keys (id, user_key, name_key, name, sha256, readonly, profile, created_us)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        params![
            key.id.to_string(),
            key.user.key().as_str(),
            key.name.key().as_str(),
            key.name,
            digest,
            key.readonly,
            key.profile.to_string(),
            Micros(key.created),
        ],
    )?;
    Ok(())
}

pub fn set_profile(connection: &Connection, id: KeyId, profile: ToolProfile) -> Result<(), StoreError> {
    connection
        .execute("UPDATE api_keys SET profile = ? WHERE id = ?", [profile.to_string(), id.to_string()])?;
    Ok(())
}

pub fn revoke_key(connection: &Connection, id: KeyId) -> Result<(), StoreError> {
    connection.execute("UPDATE api_keys SET revoked = 1 WHERE id = ?", [id.to_string()])?;
    Ok(())
}
