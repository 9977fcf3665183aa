//! The built-in assistant's skills: instructions that it loads when a task calls for them.

use askama::Template;
use axum::extract::{Path, Query};
use headgate_tools::assistant::skills::{Catalogue, Listed, Origin};
use headgate_tools::assistant::{GetSkill, ListSkills, SaveSkill};
use serde::Deserialize;

use crate::web::console::{FormToken, Person, Shown, words};

/// As many as the database keeps.
const VERSIONS: usize = 50;

words! {
    about = "A skill is a set of instructions that the built-in assistant loads when a task calls for it.", "스킬은 내장 AI가 필요한 작업에서 불러 쓰는 지침입니다.";
    add = "Add a skill", "스킬 추가";
    shipped = "Built in", "기본 제공";
    folder = "From the data folder", "데이터 폴더";
    version(number) = "Version {number}", "버전 {number}";
    public_tag = "Public", "공개";
    unread = "Folders that could not be read as a skill", "스킬로 읽지 못한 폴더";
    name = "Name", "이름";
    name_hint = "Small letters, digits and hyphens.", "영문 소문자, 숫자, 하이픈만 씁니다.";
    description = "When to use it", "언제 쓰는지";
    instructions = "Instructions", "지침";
    model = "The model that it prefers, if any", "선호하는 모델 (선택)";
    public = "It holds nothing of the site, so public mode may have it", "현장 정보가 없으므로 공개 모드에서도 사용";
    overrides = "Saving makes a copy of your own, which takes this one's place.", "저장하면 사본이 만들어져 이 스킬 대신 쓰입니다.";
    old(number) = "This is version {number}. Saving makes it the newest.", "버전 {number}입니다. 저장하면 최신 버전이 됩니다.";
    versions = "Versions", "버전";
    save = "Save", "저장";
    saved = "Saved", "저장했습니다";
    delete = "Delete", "삭제";
    really_delete = "Delete this skill and its versions? A built-in one of this name comes back.", "이 스킬과 모든 버전을 삭제할까요? 같은 이름의 기본 스킬이 있으면 그것이 다시 쓰입니다.";
    back = "All skills", "모든 스킬";
}

impl Words {
    fn origin(self, listed: &Listed) -> String {
        match listed.origin {
            Origin::Shipped => self.shipped(),
            Origin::Folder => self.folder(),
            Origin::Database => self.version(listed.version),
        }
    }
}

#[derive(Template)]
#[template(path = "admin/skills.html")]
struct SkillsPage {
    t: Words,
    catalogue: Catalogue,
    may_edit: bool,
}

pub async fn list(person: Person) -> Shown {
    let (catalogue, may_edit) = (person.call(&ListSkills {}).await?, person.may_call::<SaveSkill>());
    super::page(
        &person,
        super::Words::skills,
        &SkillsPage { t: Words(person.language()), catalogue, may_edit },
    )
}

#[derive(Template)]
#[template(path = "admin/skill.html")]
struct Editor {
    t: Words,
    /// For those who may save.
    token: Option<FormToken>,
    shown: Option<Listed>,
    /// 0 unless it is in the database.
    newest: u32,
}

impl Editor {
    fn versions(&self) -> Vec<u32> {
        (1..=self.newest).rev().take(VERSIONS).collect()
    }
}

/// The editor takes a recent sign-in at once, so that none is asked for after the typing.
fn editor(person: &Person, shown: Option<Listed>, newest: u32) -> Shown {
    let token = person.may_call::<SaveSkill>().then(|| person.form_token());
    if token.is_some() {
        person.require_recent(person.visit.here.as_str())?;
    }
    super::page(person, super::Words::skills, &Editor { t: Words(person.language()), token, shown, newest })
}

pub async fn blank(person: Person) -> Shown {
    person.require::<SaveSkill>()?;
    editor(&person, None, 0)
}

#[derive(Deserialize)]
pub struct Wanted {
    version: Option<u32>,
}

pub async fn show(
    person: Person,
    Path(name): Path<String>,
    Query(Wanted { version }): Query<Wanted>,
) -> Shown {
    let newest = person.call(&GetSkill { name: name.clone(), version: None }).await?.version;
    editor(&person, Some(person.call(&GetSkill { name, version }).await?), newest)
}
