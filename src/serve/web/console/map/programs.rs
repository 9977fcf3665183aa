//! Programs: reading, writing, and a person's review of what an assistant wrote.

use std::collections::BTreeMap;

use askama::Template;
use axum::extract::Path;
use axum::response::Redirect;
use headgate_tools::Object;
use headgate_tools::space::{CreateProgram, ListPrograms, ProgramSummary, ReviewProgram};
use http::StatusCode;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{Words, page};
use crate::web::console::rows::{RowButtons, Typed};
use crate::web::console::{FormToken, Formats, Person, Posted, PreviewView, Problem, Shown};

const USUAL_TARGETS: [&str; 6] = ["temp_day", "temp_night", "rh", "vpd", "co2", "dli"];

#[derive(Default, Deserialize)]
struct Program {
    program_id: String,
    name: String,
    subject: String,
    variety: Option<String>,
    source: String,
    version: u32,
    needs_review: bool,
    reviewed_at: Option<String>,
    reviewed_by: Option<String>,
    plots: Vec<String>,
    source_note: String,
    notes: Option<String>,
    base_temp_c: Option<f64>,
    stages: Vec<Stage>,
    #[serde(default)]
    target_defs: Vec<TargetDef>,
    #[serde(default)]
    curves: BTreeMap<String, IgnoredAny>,
}

#[derive(Default, Deserialize)]
struct Stage {
    key: String,
    name: String,
    days: Option<u16>,
    #[serde(default)]
    targets: BTreeMap<String, f64>,
    guidance: Option<String>,
}

#[derive(Deserialize)]
struct TargetDef {
    key: String,
}

impl Stage {
    fn figure(&self, key: &str) -> String {
        self.targets.get(key).map(f64::to_string).unwrap_or_default()
    }
}

impl Program {
    async fn load(person: &Person, id: &str) -> Shown<Self> {
        Ok(person.ask("get_program", json!({ "program_id": id })).await?)
    }

    fn target_keys(&self) -> Vec<&str> {
        USUAL_TARGETS.into_iter().chain(self.target_defs.iter().map(|own| own.key.as_str())).collect()
    }

    fn keys_in_use(&self) -> Vec<&str> {
        let is_used = |key: &&str| self.stages.iter().any(|stage| stage.targets.contains_key(*key));
        self.target_keys().into_iter().filter(is_used).collect()
    }
}

#[derive(Template)]
#[template(path = "map/programs.html")]
struct Programs {
    t: Words,
    programs: Vec<ProgramSummary>,
    may_edit: bool,
}

pub async fn list(person: Person) -> Shown {
    let (t, mut programs) = (Words(person.language()), person.call(&ListPrograms::default()).await?.programs);
    programs.sort_by_key(|program| !program.needs_review);
    page(&person, t.programs(), &Programs { t, programs, may_edit: person.may_call::<CreateProgram>() })
}

#[derive(Template)]
#[template(path = "map/program.html")]
struct OneProgram {
    t: Words,
    f: Formats,
    token: FormToken,
    program: Program,
    curves: String,
    /// What accepting it would change, for one who may.
    review: Option<PreviewView>,
    may_edit: bool,
}

pub async fn show(person: Person, Path(id): Path<String>) -> Shown {
    let (t, program) = (Words(person.language()), Program::load(&person, &id).await?);
    let mut review = None;
    if program.needs_review && person.may_call::<ReviewProgram>() {
        let tool = ReviewProgram { program_id: program.program_id.clone(), version: program.version };
        // One who is limited to groups is refused, and may still read.
        review =
            person.rehearse(&tool).await.ok().map(|preview| PreviewView::new(person.language(), &preview));
    }
    let content = OneProgram {
        t,
        f: person.formats(),
        token: person.form_token(),
        curves: program.curves.keys().map(|key| t.target(key)).collect::<Vec<_>>().join("; "),
        program,
        review,
        may_edit: person.may_call::<CreateProgram>(),
    };
    page(&person, content.program.name.clone(), &content)
}

#[derive(Template)]
#[template(path = "map/program_editor.html")]
struct Editor {
    t: Words,
    token: FormToken,
    program: Program,
    new_stage: Stage,
    buttons: RowButtons,
}

fn editor(person: &Person, title: String, program: Program) -> Shown {
    let t = Words(person.language());
    if !person.may_call::<CreateProgram>() {
        return Err(Problem::new(StatusCode::FORBIDDEN, t.may_not_edit()));
    }
    let (token, buttons) = (person.form_token(), RowButtons::new(person.language()));
    let content = Editor { t, token, program, new_stage: Stage::default(), buttons };
    Ok(page(person, title, &content)?.using(&["rows.css", "rows.js"]).narrow())
}

pub async fn blank(person: Person) -> Shown {
    let program = Program { stages: vec![Stage::default()], ..Program::default() };
    editor(&person, Words(person.language()).new_program(), program)
}

pub async fn open(person: Person, Path(id): Path<String>) -> Shown {
    let program = Program::load(&person, &id).await?;
    editor(&person, program.name.clone(), program)
}

pub async fn submit(Posted(person, typed): Posted<Typed>) -> Shown<Redirect> {
    let before = match typed.given("program_id") {
        Some(id) => Program::load(&person, &id).await?,
        None => Program::default(),
    };
    let stage = |row: &Typed| {
        let targets = before
            .target_keys()
            .into_iter()
            .map(|key| (key.to_owned(), row.number(&format!("target.{key}"))));
        let targets: Object = targets.filter(|(_, figure)| !figure.is_null()).collect();
        json!({
            "key": row.given(""), "name": row.text("name"), "days": row.number("days"),
            "targets": targets, "guidance": row.text("guidance"),
        })
    };
    let mut arguments = json!({
        "name": typed.text("name"), "variety": typed.text("variety"), "source_note": typed.text("source_note"),
        "notes": typed.text("notes"), "base_temp_c": typed.number("base_temp_c"),
        "stages": typed.rows("stage").iter().map(stage).collect::<Value>(),
    });
    let tool = if let Some(id) = typed.given("program_id") {
        arguments["program_id"] = id.into();
        // No program has the version 0.
        arguments["expected_version"] = typed.text("version").parse().unwrap_or(0_u32).into();
        "modify_program"
    } else {
        arguments["subject"] = typed.text("subject").into();
        "create_program"
    };
    let told = |failure| Problem::of_saving(person.language(), failure);
    let saved: Value = person.ask(tool, arguments).await.map_err(told)?;
    Ok(person.visit.redirect(&format!("/map/programs/{}", saved["program_id"].as_str().unwrap_or_default())))
}
