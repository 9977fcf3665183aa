//! The tables `knowledge_links` and `knowledge_tickets`.

use headgate_site::Name;
use headgate_store::StoreError;
use headgate_store::column::{Json, Micros};
use jiff::Timestamp;
use ring::digest::{SHA256, digest};
use rusqlite::{Connection, OptionalExtension, params};

use super::linking::Attempt;
use super::tokens::Link;

pub(crate) fn linked_users(db: &Connection) -> Result<Vec<Name>, StoreError> {
    let mut select = db
        .prepare_cached("SELECT name FROM knowledge_links JOIN users ON name_key = user_key ORDER BY name")?;
    Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

/// One user's link and tickets, or everyone's.
pub(crate) fn forget(db: &Connection, user: Option<&Name>) -> Result<(), StoreError> {
    for table in ["knowledge_links", "knowledge_tickets"] {
        let delete = format!("DELETE FROM {table} WHERE coalesce(user_key = ?, true)");
        db.execute(&delete, [user.map(|user| user.key().as_str())])?;
    }
    Ok(())
}

pub(super) fn link(db: &Connection, user: &Name) -> Result<Option<Link>, StoreError> {
    let mut select = db.prepare_cached("SELECT link FROM knowledge_links WHERE user_key = ?")?;
    Ok(select.query_one([user.key().as_str()], |row| Ok(row.get::<_, Json<Link>>(0)?.0)).optional()?)
}

pub(super) fn save_link(db: &Connection, user: &Name, link: &Link) -> Result<(), StoreError> {
    db.execute("REPLACE INTO knowledge_links VALUES (?, ?)", params![user.key().as_str(), Json(link)])?;
    Ok(())
}

/// A link that was ended meanwhile stays so.
pub(super) fn renew_link(db: &Connection, user: &Name, link: &Link) -> Result<(), StoreError> {
    db.execute(
        "UPDATE knowledge_links SET link = ? WHERE user_key = ?",
        params![Json(link), user.key().as_str()],
    )?;
    Ok(())
}

/// A connect link's secret, with the user for whom alone it works.
#[derive(Clone)]
pub(super) struct Ticket {
    sha256: Vec<u8>,
    user: Name,
}

impl Ticket {
    pub fn new(secret: &str, user: &Name) -> Self {
        Self { sha256: digest(&SHA256, secret.as_bytes()).as_ref().to_vec(), user: user.clone() }
    }

    pub fn issue(&self, db: &Connection, now: Timestamp, expires: Timestamp) -> Result<(), StoreError> {
        db.execute("DELETE FROM knowledge_tickets WHERE expires_us <= ?", [Micros(now)])?;
        let row = params![self.sha256, self.user.key().as_str(), Micros(expires)];
        db.execute("INSERT INTO knowledge_tickets VALUES (?, ?, ?, NULL)", row)?;
        Ok(())
    }

    /// `None` unless it is valid. Inside that, the attempt, if one has begun.
    pub fn look_up(&self, db: &Connection, now: Timestamp) -> Result<Option<Option<Attempt>>, StoreError> {
        let select =
            "SELECT attempt FROM knowledge_tickets WHERE sha256 = ? AND user_key = ? AND expires_us > ?";
        let attempt =
            |row: &rusqlite::Row| Ok(row.get::<_, Option<Json<Attempt>>>(0)?.map(|attempt| attempt.0));
        Ok(db
            .query_one(select, params![self.sha256, self.user.key().as_str(), Micros(now)], attempt)
            .optional()?)
    }

    pub fn begin(&self, db: &Connection, attempt: &Attempt) -> Result<(), StoreError> {
        db.execute(
            "UPDATE knowledge_tickets SET attempt = ? WHERE sha256 = ?",
            params![Json(attempt), self.sha256],
        )?;
        Ok(())
    }

    /// Uses it up, if it has an attempt.
    pub fn take(&self, db: &Connection, now: Timestamp) -> Result<Option<Attempt>, StoreError> {
        let attempt = self.look_up(db, now)?.flatten();
        if attempt.is_some() {
            db.execute("DELETE FROM knowledge_tickets WHERE sha256 = ?", [&self.sha256])?;
        }
        Ok(attempt)
    }
}
