//! `headgate note` and `headgate advice`

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use clap::Subcommand;
use headgate_records::advice::Status;
use headgate_records::{photos, picture};
use headgate_site::Name;
use headgate_store::Folder;
use headgate_tools::Object;
use headgate_tools::notebook::{
    AttachPhoto, CreateNote, DeleteNote, GetNoteAttachment, ListAdvice, ModifyNote, ReviewAdvice, SearchNotes,
};
use serde::Deserialize;
use serde_json::Value;

use super::arguments::{Format, Listing};
use super::session::Session;
use super::{Exit, print, settings};

/// It is made small here, so it may be larger than what the daemon takes.
const LARGEST_PHOTO: usize = 40 << 20;

#[derive(Subcommand)]
pub enum NoteCommand {
    /// Write a note, and print its id
    Add {
        text: String,
        /// The place, device, function or plot that it is about
        #[arg(long, value_name = "NAME")]
        about: Option<String>,
        /// [default: the start of the text]
        #[arg(long)]
        title: Option<String>,
        /// May be repeated
        #[arg(long = "tag", value_name = "TAG")]
        tags: Vec<String>,
        /// [default: general]
        #[arg(long)]
        category: Option<String>,
        /// A JPEG, PNG or WebP file of 40 MiB at most. May be repeated
        #[arg(long = "photo", value_name = "FILE")]
        photos: Vec<PathBuf>,
    },
    /// List the latest notes, or those with some words
    List {
        words: Vec<String>,
        /// Only those about this, or about anything in this place
        #[arg(long, value_name = "NAME")]
        about: Option<String>,
        #[command(flatten)]
        listing: Listing,
    },
    /// Change a note. What is left out stays as it is
    Edit {
        /// Its id or title
        note: String,
        #[arg(long)]
        text: Option<String>,
        /// The place, device, function or plot that it is about; empty for none
        #[arg(long, value_name = "NAME")]
        about: Option<String>,
        #[arg(long)]
        title: Option<String>,
        /// Replaces its tags. May be repeated; empty for none
        #[arg(long = "tag", value_name = "TAG")]
        tags: Vec<String>,
        #[arg(long)]
        category: Option<String>,
    },
    /// Add a photo to a note
    Attach {
        /// Its id or title
        note: String,
        file: PathBuf,
    },
    /// Write a note's photo to standard output
    Photo {
        /// Its id or title
        note: String,
        /// [default: the first]
        filename: Option<String>,
    },
    /// Delete a note and its photos
    Delete {
        /// Its id or title
        note: String,
    },
}

#[derive(Subcommand)]
pub enum AdviceCommand {
    /// Show the advice that waits for review
    List {
        /// Reviewed and superseded advice too
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Agree with it. Nothing is carried out
    Accept(Verdict),
    /// Turn it down
    Reject(Verdict),
}

#[derive(clap::Args)]
pub struct Verdict {
    /// Its id or title
    advice: String,
    /// Why; assistants can read it
    #[arg(long)]
    comment: Option<String>,
}

#[derive(Deserialize)]
struct Listed {
    total: usize,
    results: Vec<Value>,
}

impl Listed {
    /// Each as a heading made of some fields, and then some others in full.
    fn show(&self, format: Format, heading: &[&str], details: &[&str]) -> Result<()> {
        if self.total > self.results.len() {
            print::note(&format!("{} of {} are shown.", self.results.len(), self.total));
        }
        if format.json {
            return print::json(&self.results);
        }
        for row in &self.results {
            let field = |key: &str| match &row[key] {
                Value::String(date) if key == "date" => Some(print::local(date)),
                Value::String(text) => Some(text.clone()),
                Value::Array(items) if !items.is_empty() => {
                    Some(items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", "))
                }
                _ => None,
            };
            print::line(heading.iter().filter_map(|key| field(key)).collect::<Vec<_>>().join("  "))?;
            for (key, text) in details.iter().filter_map(|key| Some((key, field(key)?))) {
                print::line(format!("  {}: {}", key.replace('_', " "), text.replace('\n', "\n    ")))?;
            }
        }
        Ok(())
    }
}

/// Its filename, and its bytes in base64.
fn read_photo(path: &Path) -> Result<(Name, String)> {
    let read = || -> Result<(Name, String)> {
        let file = settings::read_bytes(path, LARGEST_PHOTO)?;
        let bytes = picture::shrink_in_child(&file, picture::LONGEST_SIDE).map_err(|why| anyhow!(why))?;
        Ok((Name::new(&path.file_name().unwrap_or_default().to_string_lossy())?, STANDARD.encode(bytes)))
    };
    read().with_context(|| path.display().to_string())
}

fn attach(session: &mut Session, note: &str, (filename, data): (Name, String)) -> Result<()> {
    session.call(&AttachPhoto { note_id: note.to_owned(), filename: filename.into(), data }).map(drop)
}

pub fn note(folder: &Folder, command: NoteCommand) -> Result<()> {
    let mut session = Session::open(folder)?;
    match command {
        NoteCommand::Add { text, about, title, tags, category, photos: paths } => {
            ensure!(
                paths.len() <= photos::MOST_PER_NOTE,
                "a note has {} photos at most",
                photos::MOST_PER_NOTE
            );
            let files = paths.iter().map(|path| read_photo(path)).collect::<Result<Vec<_>>>()?;
            let tags = Some(tags.join(","));
            let tool = CreateNote {
                note: text,
                name: title,
                target_name: about,
                tags,
                category,
                ..Default::default()
            };
            let created: Value = session.call_with(&tool, Object::new())?;
            let id = created["note_id"].as_str().context("the answer has no note_id")?;
            for file in files {
                attach(&mut session, id, file)
                    .with_context(|| format!("the note {id} is saved, but lacks a photo"))?;
            }
            print::line(id)
        }
        NoteCommand::List { words, about, listing } => {
            let (query, limit) = (Some(words.join(" ")), Some(listing.limit as usize));
            let tool = SearchNotes { query, target_name: about, limit, ..Default::default() };
            let listed: Listed = session.call_with(&tool, Object::new())?;
            listed.show(
                listing.format,
                &["date", "author", "target_name", "name"],
                &["note", "tags", "files", "note_id"],
            )
        }
        NoteCommand::Edit { note, text, about, title, tags, category } => {
            let tags = (!tags.is_empty()).then(|| tags.join(","));
            let tool =
                ModifyNote { note_id: note, note: text, name: title, target_name: about, tags, category };
            session.call_with(&tool, Object::new()).map(drop::<Value>)
        }
        NoteCommand::Attach { note, file } => attach(&mut session, &note, read_photo(&file)?),
        NoteCommand::Photo { note, filename } => {
            if std::io::stdout().is_terminal() {
                bail!(Exit::Usage("send the photo to a file, with > FILE".into()));
            }
            let photo = session.call(&GetNoteAttachment { note_id: note, filename, max_dimension: None })?;
            let mut out = std::io::stdout().lock();
            out.write_all(&STANDARD.decode(photo.image.data)?)?;
            Ok(out.flush()?)
        }
        NoteCommand::Delete { note } => {
            session.call_with(&DeleteNote { note_id: note }, Object::new()).map(drop::<Value>)
        }
    }
}

pub fn advice(folder: &Folder, command: AdviceCommand) -> Result<()> {
    let mut session = Session::open(folder)?;
    let (accept, Verdict { advice, comment }) = match command {
        AdviceCommand::Accept(verdict) => (true, verdict),
        AdviceCommand::Reject(verdict) => (false, verdict),
        AdviceCommand::List { all, format } => {
            let tool = ListAdvice {
                status: (!all).then_some(Status::Pending),
                limit: Some(100),
                ..Default::default()
            };
            let listed: Listed = session.call_with(&tool, Object::new())?;
            let heading = ["date", "status", "severity", "agent_id", "target_name", "title"];
            return listed.show(format, &heading, &["advice", "rationale", "proposed_action", "advice_id"]);
        }
    };
    session.call_with(&ReviewAdvice { advice_id: advice, accept, comment }, Object::new()).map(drop::<Value>)
}
