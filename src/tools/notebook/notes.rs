//! Writing, finding and deleting notes.

use headgate_records::notes::{Document, LONGEST_TEXT, Note, NoteId, Tier};
use headgate_records::subject::Subject;
use headgate_records::{Stamp, photos};
use headgate_site::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Found, page_of};
use crate::record::concern::{About, Concerning, all_shown};
use crate::record::{Edit, Edited, limits};
use crate::several::given;
use crate::thing::Thing;
use crate::{Caller, Class, Context, Drawer, Failure, ReadTool, Spec, Tool, WriteTool};

pub(super) const MOST_NOTES: usize = 20_000;
const MOST_TAGS: usize = 20;
const MOST_TARGETS: usize = 10;
/// Of each text, when there are several.
const LONGEST_EXCERPT: usize = 2000;

impl Concerning for Note {
    fn subjects(&self) -> &[Subject] {
        self.subject.as_slice()
    }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct CreateNote {
    pub note: String,
    pub name: Option<String>,
    pub target_name: Option<String>,
    /// Comma-separated.
    pub tags: Option<String>,
    pub category: Option<String>,
    #[schemars(skip)]
    pub target_id: Option<String>,
    #[schemars(skip)]
    pub target_type: Option<String>,
}

impl Tool for CreateNote {
    const SPEC: Spec = Spec::new(
        "create_note",
        "Write a note",
        Drawer::Record,
        Class::Record,
        "Saves an observation or work done, about a place, device or function if named.",
    )
    .hiding(&["target_id", "target_type"])
    .working_offline();
    type Output = Edited;
}

impl WriteTool for CreateNote {
    type Change = Edit<Note>;

    fn propose(self, context: &Context) -> Result<Edit<Note>, Failure> {
        let (site, text) = (context.engine.site(), limits::prose("note", &self.note, LONGEST_TEXT)?);
        let kind = given(self.target_type).map(|kind| kind.trim().to_lowercase());
        let among = Thing::all(&site).filter(|thing| kind.as_ref().is_none_or(|kind| thing.is_a(kind)));
        let target = given(self.target_id).or(given(self.target_name));
        let subject =
            target.map(|typed| Thing::find(&site, "target", &typed, among)).transpose()?.map(Thing::subject);
        let note = Note {
            name: given(self.name)
                .map_or_else(|| limits::headline(&text), |name| limits::name("name", &name))?,
            text,
            category: category(given(self.category).as_deref().unwrap_or("general"))?,
            tags: tags(&self.tags.unwrap_or_default())?,
            subject: subject.clone(),
            assistant: context.caller.identity.key.as_ref().map(|key| key.name.clone()),
            tier: Tier::Warm,
        };
        limits::check_room::<Note>(context, MOST_NOTES)?;
        let edit = Edit::create(note);
        Ok(match subject {
            Some(Subject { id, kind, name, .. }) => {
                edit.with("target_id", id).with("target_type", kind).with("attached_to", name)
            }
            None => edit.with("attached", false),
        })
    }
}

fn category(typed: &str) -> Result<Name, Failure> {
    limits::name("category", &typed.to_lowercase())
}

fn tags(typed: &str) -> Result<Vec<Name>, Failure> {
    let mut tags: Vec<Name> = Vec::new();
    let words = typed.split([',', ';', '，', '、']).map(|tag| tag.trim().trim_start_matches('#'));
    for word in words.filter(|word| !word.is_empty()) {
        let tag = limits::name("tags", word)?;
        if !tags.iter().any(|known| known.matches(&tag)) {
            tags.push(tag);
        }
        if tags.len() > MOST_TAGS {
            return Err(Failure::invalid(format!("A note has {MOST_TAGS} tags at most.")));
        }
    }
    Ok(tags)
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct SearchNotes {
    pub query: Option<String>,
    pub target_name: Option<String>,
    #[serde(default)]
    #[schemars(skip)]
    pub target_names: Vec<String>,
    pub category: Option<String>,
    pub limit: Option<usize>,
    #[schemars(skip)]
    pub offset: Option<usize>,
}

#[derive(Debug, Serialize)]
pub struct ShownNote {
    note_id: NoteId,
    date: String,
    name: Name,
    category: Name,
    tags: Vec<Name>,
    note: String,
    author: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    written_by_assistant: Option<Name>,
    tier: u8,
    #[serde(flatten)]
    about: Option<About>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    files: Vec<Name>,
}

impl ShownNote {
    /// It blocks.
    pub(super) fn of(context: &Context, id: NoteId, written: Stamp, note: Note) -> Result<Self, Failure> {
        let site = context.engine.site();
        Ok(Self {
            note_id: id,
            date: site.local_time(written.at),
            name: note.name,
            category: note.category,
            tags: note.tags,
            note: note.text,
            author: written.by,
            written_by_assistant: note.assistant,
            tier: note.tier.number(),
            about: note.subject.map(|subject| About::of(&subject, &site)),
            files: context.read(|db| photos::filenames(db, id))?,
        })
    }
}

impl Tool for SearchNotes {
    const SPEC: Spec = Spec::new(
        "search_notes",
        "Search notes",
        Drawer::Record,
        Class::Read,
        "Notes by words, tags or target (a place includes what is in it), newest first.",
    )
    .hiding(&["target_names", "offset"])
    .with_hint("Texts are cut at 2,000 characters unless limit is 1. Archived notes are in search_archives.")
    .working_offline();
    type Output = Found<ShownNote>;
}

impl ReadTool for SearchNotes {
    async fn read(self, context: &Context, _: &Caller) -> Result<Self::Output, Failure> {
        context.off_thread(move |context| self.search(context)).await
    }
}

impl SearchNotes {
    fn search(self, context: &Context) -> Result<Found<ShownNote>, Failure> {
        let site = context.engine.site();
        let targets: Vec<_> =
            self.target_names.into_iter().map(Some).chain([self.target_name]).filter_map(given).collect();
        if targets.len() > MOST_TARGETS {
            return Err(Failure::invalid(format!("One call takes {MOST_TARGETS} targets at most.")));
        }
        let mut ids = Vec::new();
        for typed in &targets {
            ids.extend(Thing::find(&site, "target", typed, Thing::all(&site))?.ids_within(&site));
        }
        let selection = all_shown(context)
            .and("body ->> 'tier' != ?", Some(Tier::Cold))
            .and("body ->> 'category' = ?", given(self.category).map(|typed| category(&typed)).transpose()?)
            .with_words(given(self.query).as_deref());
        let selection = if ids.is_empty() { selection } else { selection.about(&ids) };
        let limit = limits::rows(self.limit, 10, 100);
        page_of::<Note, _>(
            context,
            &selection,
            Some("body ->> 'tier' = 'hot'"),
            (self.offset, limit),
            |mut row| {
                if limit > 1 {
                    row.record.text = limits::shortened(&row.record.text, LONGEST_EXCERPT);
                }
                ShownNote::of(context, row.id, row.created, row.record)
            },
        )
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct DeleteNote {
    pub note_id: String,
}

impl Tool for DeleteNote {
    const SPEC: Spec = Spec::new(
        "delete_note",
        "Delete a note",
        Drawer::Record,
        Class::Record,
        "Deletes a note and its photos. An archived copy stays, with the photos.",
    )
    .for_people_only()
    .working_offline();
    type Output = Edited;
}

impl WriteTool for DeleteNote {
    type Change = Edit<Note>;

    fn propose(self, context: &Context) -> Result<Edit<Note>, Failure> {
        let row = Note::shown(context, &self.note_id)?;
        let is_archived = context.read(|db| Document::find(db, row.id))?.is_some();
        Ok(Edit::delete(row).with("archived_copy_kept", is_archived))
    }
}
