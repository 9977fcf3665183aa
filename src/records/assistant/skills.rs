//! Instructions for one kind of job, which a model loads when it needs them.

use headgate_site::NameKey;
use headgate_store::StoreError;
use headgate_store::column::Json;
use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};

use crate::{Record, record_id};

const VERSIONS_KEPT: u32 = 50;

record_id!(SkillId);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Skill {
    pub name: String,
    pub description: String,
    pub instructions: String,
    pub preferred_model: Option<String>,
    /// Its author says that it holds nothing of the site, so public mode may have it.
    pub public: bool,
}

impl Record for Skill {
    type Id = SkillId;
    const KIND: &'static str = "skill";

    fn label(&self) -> String {
        self.name.clone()
    }

    fn unique_key(&self) -> Option<NameKey> {
        Some(NameKey::new(&self.name))
    }

    fn after_save(&self, db: &Connection, id: SkillId) -> Result<(), StoreError> {
        let keep = "INSERT INTO skill_versions (skill, version, body) SELECT id, version, body FROM records WHERE id = ?";
        db.execute(keep, [id.to_string()])?;
        let trim = "DELETE FROM skill_versions WHERE skill = ?1 AND version + ?2 <= (SELECT version FROM records WHERE id = ?1)";
        Ok(db.execute(trim, params![id.to_string(), VERSIONS_KEPT]).map(drop)?)
    }

    fn after_delete(db: &Connection, id: SkillId) -> Result<(), StoreError> {
        Ok(db.execute("DELETE FROM skill_versions WHERE skill = ?", [id.to_string()]).map(drop)?)
    }
}

pub fn as_it_was(db: &Connection, id: SkillId, version: u32) -> Result<Option<Skill>, StoreError> {
    let select = "SELECT body FROM skill_versions WHERE skill = ? AND version = ?";
    let found = db.query_one(select, params![id.to_string(), version], |row| row.get::<_, Json<Skill>>(0));
    Ok(found.optional()?.map(|found| found.0))
}
