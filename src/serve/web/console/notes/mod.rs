//! Notes, with their photos.

mod board;

use askama::Template;
use axum::Router;
use axum::extract::{Path, Query};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use headgate_access::Role;
use headgate_records::photos;
use headgate_site::{Name, Site};
use headgate_tools::notebook::{AttachPhoto, CreateNote};
use headgate_tools::space::{ListPlots, PlotSummary};
use headgate_tools::{Failure, Gate, Image};
use http::header::CONTENT_TYPE;
use serde::Deserialize;
use serde_json::{Value, json};

use super::map::page;
use super::upload::{File, Uploaded};
use super::{FormToken, Formats, Person, Shown, words};

const NOTES_A_PAGE: usize = 20;

words! {
    notes = "Notes", "메모";
    notices = "Notices", "공지";
    search = "Search", "검색";
    show_all = "Show all notes", "모든 메모 보기";
    no_notes = "No note was found.", "메모가 없습니다.";
    new_note = "New note", "새 메모";
    note = "Note", "내용";
    about = "About", "대상";
    nothing_special = "Nothing in particular", "대상 없음";
    places = "Places", "장소";
    plots = "Plots", "작기";
    devices = "Devices", "장치";
    functions = "Sequences and functions", "시퀀스와 기능";
    tags = "Tags, with commas between them", "태그(쉼표로 구분)";
    photo = "Photo", "사진";
    add_photo = "Add a photo", "사진 추가";
    photo_refused(why) = "The photo was refused, so the note was not saved. {why}", "사진을 받을 수 없어 메모를 저장하지 않았습니다. {why}";
    by_assistant(key) = "Written by the assistant {key}", "AI({key})가 작성";
    edited(by, time) = "edited by {by}, {time}", "{by} 수정, {time}";
    older = "Older", "이전 항목";
    edit = "Edit", "편집";
    save = "Save", "저장";
    saved = "Saved", "저장했습니다";
    delete = "Delete", "삭제";
    delete_question(name) = "Delete {name} for good?", "{name}을(를) 완전히 삭제할까요?";
    no_notices = "The board is empty.", "공지가 없습니다.";
    new_notice = "New notice", "새 공지";
    title = "Title", "제목";
    pinned = "Pinned", "고정됨";
    pin = "Keep it at the top", "맨 위에 고정";
}

pub fn routes() -> Router<Gate> {
    Router::new()
        .route("/notes", get(list).post(write))
        .route("/notes/notices", get(board::show))
        .route("/notes/photos", post(attach))
        .route("/notes/photos/{note}", get(photo))
}

#[derive(Deserialize)]
struct Found<T> {
    next_offset: Option<usize>,
    results: Vec<T>,
}

#[derive(Deserialize)]
struct Note {
    note_id: String,
    date: String,
    name: String,
    #[serde(default)]
    tags: Vec<String>,
    note: String,
    author: Name,
    written_by_assistant: Option<String>,
    edited: Option<Editing>,
    target_id: Option<String>,
    target_name: Option<String>,
    #[serde(default)]
    files: Vec<String>,
}

#[derive(Deserialize)]
struct Editing {
    at: String,
    by: String,
}

impl Note {
    /// A note without a name of its own is called by its first words.
    fn has_own_name(&self) -> bool {
        !self.note.starts_with(self.name.trim_end_matches(['…', '.']))
    }
}

fn encoded(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

/// Who is reading, for what only an author or an administrator may change.
struct Reader {
    name: Name,
    is_administrator: bool,
    may_write: bool,
}

impl Reader {
    fn of(person: &Person, may_write: bool) -> Self {
        let user = &person.session.user;
        Self { name: user.name.clone(), is_administrator: user.role == Role::Admin, may_write }
    }

    fn may_change(&self, author: &Name) -> bool {
        self.may_write && (self.is_administrator || author.matches(&self.name))
    }
}

#[derive(Deserialize)]
struct Wanted {
    #[serde(default)]
    query: String,
    #[serde(default)]
    target: String,
    #[serde(default)]
    offset: usize,
}

#[derive(Template)]
#[template(path = "notes/notes.html")]
struct Notes {
    t: Words,
    f: Formats,
    token: FormToken,
    reader: Reader,
    wanted: Wanted,
    found: Found<Note>,
    /// What a note can be about: each kind, with ids and names.
    subjects: [(String, Vec<(String, String)>); 4],
}

fn subjects(t: Words, site: &Site, plots: Vec<PlotSummary>) -> [(String, Vec<(String, String)>); 4] {
    let outputs = site.outputs.iter().map(|it| (it.id.to_string(), it.name.to_string()));
    let inputs = site.inputs.iter().map(|it| (it.id.to_string(), it.name.to_string()));
    let sequences = site.sequences.iter().map(|it| (it.id.to_string(), it.name.to_string()));
    let functions = site.functions.iter().map(|it| (it.id.to_string(), it.name.to_string()));
    [
        (
            t.plots(),
            plots.into_iter().map(|plot| (plot.plot_id.to_string(), plot.name.to_string())).collect(),
        ),
        (t.places(), site.places.iter().map(|it| (it.id.to_string(), it.name.to_string())).collect()),
        (t.devices(), outputs.chain(inputs).collect()),
        (t.functions(), sequences.chain(functions).collect()),
    ]
}

async fn list(person: Person, Query(wanted): Query<Wanted>) -> Shown {
    let t = Words(person.language());
    let search = json!({ "query": wanted.query, "target_name": wanted.target, "offset": wanted.offset, "limit": NOTES_A_PAGE });
    let plots = person.read(ListPlots { limit: Some(500), ..ListPlots::default() }).await?.plots;
    let content = Notes {
        t,
        f: person.formats(),
        token: person.form_token(),
        reader: Reader::of(&person, person.may_call::<CreateNote>()),
        found: person.ask("search_notes", search).await?,
        wanted,
        subjects: subjects(t, &person.gate.context().engine.site(), plots),
    };
    Ok(page(&person, t.notes(), &content)?.narrow())
}

#[derive(Deserialize)]
struct Written {
    note: String,
    #[serde(default)]
    target_id: String,
    #[serde(default)]
    tags: String,
}

#[derive(Deserialize)]
struct Named {
    note_id: String,
}

async fn attach_to(person: &Person, note_id: String, file: File) -> Result<(), Failure> {
    person
        .call(&AttachPhoto { note_id, filename: file.name, data: STANDARD.encode(file.bytes) })
        .await
        .map(drop)
}

/// The note goes again if its photo is refused, so that sending the form again does not make two.
async fn write(Uploaded(person, form, file): Uploaded<Written, { photos::LARGEST }>) -> Shown<Redirect> {
    let arguments = json!({ "note": form.note, "target_id": form.target_id, "tags": form.tags });
    let Named { note_id } = person.ask("create_note", arguments).await?;
    if !file.bytes.is_empty()
        && let Err(refusal) = attach_to(&person, note_id.clone(), file).await
    {
        person.ask::<Value>("delete_note", json!({ "note_id": note_id })).await?;
        return Err(
            Failure { message: Words(person.language()).photo_refused(&refusal.message), ..refusal }.into()
        );
    }
    Ok(person.visit.redirect("/notes"))
}

async fn attach(
    Uploaded(person, Named { note_id }, file): Uploaded<Named, { photos::LARGEST }>,
) -> Shown<Redirect> {
    attach_to(&person, note_id, file).await?;
    Ok(person.visit.redirect(person.visit.came_from().as_str()))
}

#[derive(Deserialize)]
struct WantedPhoto {
    name: String,
    /// Its longer side, in pixels.
    size: Option<u32>,
}

#[derive(Deserialize)]
struct Attachment {
    #[serde(rename = "_image")]
    image: Image,
}

async fn photo(
    person: Person,
    Path(note): Path<String>,
    Query(wanted): Query<WantedPhoto>,
) -> Shown<Response> {
    let arguments = json!({ "note_id": note, "filename": wanted.name, "max_dimension": wanted.size });
    let Attachment { image } = person.ask("get_note_attachment", arguments).await?;
    Ok(([(CONTENT_TYPE, image.mime_type)], STANDARD.decode(image.data).map_err(Failure::failed)?)
        .into_response())
}
