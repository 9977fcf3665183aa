//! Reading skills, and keeping those of the database. Assistants follow them, so only people write them.

use headgate_access::Permission;
use headgate_records::assistant::skills::as_it_was;
use headgate_records::{self as records, Row};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Catalogue, Listed, Skill, catalogue, checked, plain_name};
use crate::assistant::{for_people, free_name};
use crate::record::{Edit, Edited, not_found};
use crate::{Caller, Class, Context, Failure, ReadTool, ReasonCode, Spec, Tool, WriteTool};

fn stored(context: &Context, name: &str) -> Result<Option<Row<Skill>>, Failure> {
    Ok(context.read(|db| records::list_where::<Skill>(db, "body ->> 'name' = ?", [plain_name(name)]))?.pop())
}

/// The stored skill, if it is as the editor last saw it.
fn unchanged(context: &Context, name: &str, expected_version: u32) -> Result<Option<Row<Skill>>, Failure> {
    let row = stored(context, name)?;
    let message = match &row {
        None if expected_version == 0 => return Ok(row),
        Some(Row { version, .. }) if *version == expected_version => return Ok(row),
        None => "The skill has been deleted meanwhile.".to_owned(),
        Some(row) => {
            format!("{} has saved version {} of this skill. Read it again.", row.changed.by, row.version)
        }
    };
    Err(Failure::refused(ReasonCode::TargetChanged, message)
        .with("version", row.map_or(0, |row| row.version)))
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListSkills {}

impl Tool for ListSkills {
    const SPEC: Spec = for_people(
        "list_skills",
        "Skills",
        Class::Read,
        Permission::ViewSettings,
        "The built-in assistant's skills, and the folders that could not be read as one.",
    );
    type Output = Catalogue;
}

impl ReadTool for ListSkills {
    async fn read(self, context: &Context, _: &Caller) -> Result<Catalogue, Failure> {
        context.off_thread(catalogue).await
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetSkill {
    pub name: String,
    /// One of the last 50. Default: the newest.
    pub version: Option<u32>,
}

impl Tool for GetSkill {
    const SPEC: Spec = for_people(
        "get_skill",
        "Read a skill",
        Class::Read,
        Permission::ViewSettings,
        "A skill as it is, or as it was.",
    );
    type Output = Listed;
}

impl ReadTool for GetSkill {
    async fn read(self, context: &Context, _: &Caller) -> Result<Listed, Failure> {
        context.off_thread(move |context| self.find(context)).await
    }
}

impl GetSkill {
    fn find(self, context: &Context) -> Result<Listed, Failure> {
        let name = plain_name(&self.name);
        let listed = catalogue(context)?.skills.into_iter().find(|listed| listed.skill.name == name);
        let listed = listed.ok_or_else(|| not_found("skill", &self.name))?;
        let Some(version) = self.version.filter(|version| *version != listed.version) else {
            return Ok(listed);
        };
        let old = stored(context, &name)?
            .map(|row| context.read(|db| as_it_was(db, row.id, version)))
            .transpose()?;
        let skill = old.flatten().ok_or_else(|| not_found("version", &version.to_string()))?;
        Ok(Listed { skill, version, ..listed })
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SaveSkill {
    pub name: String,
    /// When to use it. 600 characters at most.
    pub description: String,
    /// 24,000 characters at most.
    pub instructions: String,
    pub preferred_model: Option<String>,
    /// It holds nothing of the site, so public mode may have it.
    #[serde(default)]
    pub public: bool,
    /// The version that was edited. 0 if the database has none.
    #[serde(default)]
    pub expected_version: u32,
}

impl Tool for SaveSkill {
    const SPEC: Spec = for_people(
        "save_skill",
        "Save a skill",
        Class::Approval,
        Permission::EditUsers,
        "Saves a skill as a new version, unless somebody else has saved one meanwhile.",
    );
    type Output = Edited;
}

impl WriteTool for SaveSkill {
    type Change = Edit<Skill>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        let Self { name, description, instructions, preferred_model, public, expected_version } = self;
        let skill = checked(Skill { name, description, instructions, preferred_model, public })?;
        let edit = match unchanged(context, &skill.name, expected_version)? {
            Some(row) => Edit::change(row, skill),
            None => free_name::<Skill>(context, &skill.name, None).map(|_| Edit::create(skill))?,
        };
        Ok(edit.with("version", expected_version + 1))
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct DeleteSkill {
    pub name: String,
    pub expected_version: u32,
}

impl Tool for DeleteSkill {
    const SPEC: Spec = for_people(
        "delete_skill",
        "Delete a skill",
        Class::Approval,
        Permission::EditUsers,
        "Deletes a skill from the database, with its versions. One that it hid comes back.",
    );
    type Output = Edited;
}

impl WriteTool for DeleteSkill {
    type Change = Edit<Skill>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        let row = unchanged(context, &self.name, self.expected_version)?;
        Ok(Edit::delete(row.ok_or_else(|| not_found("skill in the database", &self.name))?))
    }
}
