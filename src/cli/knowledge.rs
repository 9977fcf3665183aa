//! `headgate knowledge`

use std::time::Duration;

use anyhow::Result;
use clap::Subcommand;
use headgate_records::knowledge::{Item, SourceId, State, Visibility};
use headgate_site::{Name, duration};
use headgate_store::Folder;
use headgate_tools::Object;
use headgate_tools::knowledge::{
    AddKnowledge, KnowledgeSearch, KnowledgeShelve, ListKnowledge, ReviewKnowledge, Verdict,
};
use jiff::Timestamp;
use serde::Deserialize;

use super::arguments::{Format, Listing};
use super::print;
use super::session::Session;

#[derive(Subcommand)]
pub enum KnowledgeCommand {
    /// Search the library and the manual, as an assistant does
    Search {
        #[arg(required = true)]
        words: Vec<String>,
        /// Only items with one of these, with commas between them
        #[arg(long)]
        tags: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Write down what you know. It counts as confirmed
    Add {
        text: String,
        #[arg(long)]
        heading: Option<String>,
        /// With commas between them
        #[arg(long, default_value = "")]
        tags: String,
        /// Only for admin and admin's assistants
        #[arg(long)]
        personal: bool,
        /// How long it holds, such as 30d
        #[arg(long = "for", value_name = "DURATION", value_parser = duration::parse)]
        duration: Option<Duration>,
    },
    /// List what people and assistants have written
    List {
        /// Only the retired items
        #[arg(long)]
        retired: bool,
        /// Only items with one of these, with commas between them
        #[arg(long)]
        tags: Option<String>,
        /// The chunks of this source instead
        #[arg(long, value_name = "ID")]
        source: Option<SourceId>,
        #[command(flatten)]
        listing: Listing,
    },
    /// Show in full the assistants' notes that wait for a person, or one item
    Review { id: Option<String> },
    /// Vouch for a note, with any corrections
    Confirm {
        /// The item's id, or its first characters
        id: String,
        #[arg(long)]
        text: Option<String>,
        #[arg(long)]
        heading: Option<String>,
        #[arg(long)]
        tags: Option<String>,
    },
    /// Keep an item, but out of searches
    Retire { id: String },
    /// Bring back a retired or expired item. An assistant's note needs confirming again
    Restore { id: String },
    /// Delete an item for good
    Delete { id: String },
}

#[derive(Deserialize)]
struct Listed {
    items: Vec<Item>,
    total: usize,
}

pub fn run(folder: &Folder, command: KnowledgeCommand) -> Result<()> {
    let session = &mut Session::open(folder)?;
    let plain = |knowledge_id, verdict| ReviewKnowledge {
        knowledge_id,
        verdict,
        content: None,
        heading: None,
        tags: None,
    };
    let review = match command {
        KnowledgeCommand::Search { words, tags, format } => {
            return search(
                session,
                &KnowledgeSearch { query: words.join(" "), top_k: Some(5), tags },
                format,
            );
        }
        KnowledgeCommand::Add { text, heading, tags, personal, duration } => {
            let visibility = if personal { Visibility::Personal } else { Visibility::Shared };
            let ttl_hours = duration.map(|duration| duration.as_secs_f64() / 3600.0);
            let note =
                KnowledgeShelve { content: text, heading, tags, visibility, ttl_hours, ..Default::default() };
            return print::line(session.call(&AddKnowledge(note))?.knowledge_id.to_string());
        }
        KnowledgeCommand::List { retired, tags, source, listing } => {
            let (state, limit) = (retired.then_some(State::Retired), Some(listing.limit as usize));
            let tool = ListKnowledge { state, tags, source_id: source, limit, ..Default::default() };
            return list(session, &tool, listing.format);
        }
        KnowledgeCommand::Review { id } => return show(session, id),
        KnowledgeCommand::Confirm { id, text, heading, tags } => {
            ReviewKnowledge { content: text, heading, tags, ..plain(id, Verdict::Confirm) }
        }
        KnowledgeCommand::Retire { id } => plain(id, Verdict::Retire),
        KnowledgeCommand::Restore { id } => plain(id, Verdict::Restore),
        KnowledgeCommand::Delete { id } => plain(id, Verdict::Delete),
    };
    print::line(session.call(&review)?.message)
}

fn search(session: &mut Session, tool: &KnowledgeSearch, format: Format) -> Result<()> {
    let found = session.call(tool)?;
    print::warnings(
        found.tags_ignored.then_some("nothing has any of those tags, so everything was searched"),
    );
    if format.json {
        return print::json(&found.results);
    }
    if found.results.is_empty() {
        print::note("Nothing was found.");
    }
    found.results.into_iter().try_for_each(|passage| {
        let origin = passage.attribution.unwrap_or_else(|| passage.provenance.to_string());
        print::line(format!("{} ({origin})\n{}\n", passage.heading, indented(&passage.content)))
    })
}

fn items(session: &mut Session, tool: &ListKnowledge) -> Result<Vec<Item>> {
    let Listed { items, total } = session.call_with(tool, Object::new())?;
    if total > items.len() {
        print::note(&format!("These are the newest {} of {total}.", items.len()));
    }
    Ok(items)
}

fn list(session: &mut Session, tool: &ListKnowledge, format: Format) -> Result<()> {
    let items = items(session, tool)?;
    if format.json {
        return print::json(&items);
    }
    let row = |item: &Item| {
        [
            short_id(item),
            standing(item),
            item.provenance.to_string(),
            item.content.heading.clone(),
            tags(item),
        ]
    };
    print::table(["id", "state", "provenance", "heading", "tags"], items.iter().map(row))
}

fn show(session: &mut Session, knowledge_id: Option<String>) -> Result<()> {
    let items = items(
        session,
        &ListKnowledge { knowledge_id, state: Some(State::Unconfirmed), ..Default::default() },
    )?;
    if items.is_empty() {
        print::note("No note waits for a person.");
    }
    for item in &items {
        let (content, created) = (&item.content, &item.created);
        print::line(format!("{}  {} [{}]", short_id(item), content.heading, tags(item)))?;
        let day = created.at.strftime("%F");
        print::line(format!("{}; {} for {}, {day}", standing(item), item.provenance, created.by))?;
        let source = content.source_name.as_ref().map(Name::to_string);
        for origin in [&content.attribution, &source, &content.source_url].into_iter().flatten() {
            print::line(format!("from: {origin}"))?;
        }
        print::line(indented(&content.text) + "\n")?;
    }
    Ok(())
}

/// So that a note's text cannot pass for another item's first lines.
fn indented(text: &str) -> String {
    format!("    {}", text.replace('\n', "\n    "))
}

fn short_id(item: &Item) -> String {
    item.id.to_string().chars().take(8).collect()
}

fn tags(item: &Item) -> String {
    item.content.tags.iter().map(Name::as_str).collect::<Vec<_>>().join(", ")
}

fn standing(item: &Item) -> String {
    let state = match item.state {
        State::Retired => "retired",
        _ if item.has_expired(Timestamp::now()) => "expired",
        State::Unconfirmed => "unconfirmed",
        State::Confirmed => "confirmed",
    };
    if item.visibility == Visibility::Personal { format!("{state}, personal") } else { state.to_owned() }
}
