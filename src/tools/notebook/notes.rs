//! Writing, finding, changing and deleting notes.

use headgate_access::Role;
use headgate_records::notes::{Document, LONGEST_TEXT, Note, NoteId, Tier};
use headgate_records::plots::Plot;
use headgate_records::subject::Subject;
use headgate_records::{Record, Row, Stamp, photos};
use headgate_site::{Name, Site};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Found, page_of};
use crate::record::concern::{About, Concerning, Meant, all_shown};
use crate::record::{Edit, Edited, limits};
use crate::several::given;
use crate::thing::Thing;
use crate::{Caller, Class, Context, Drawer, Failure, ReadTool, ReasonCode, Spec, Tool, WriteTool};

pub(super) const MOST_NOTES: usize = 20_000;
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
        "Saves an observation or work done, about a place, device, function or plot if named.",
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
        let typed = given(self.target_id).or(given(self.target_name));
        let meant = typed.map(|typed| target(context, &site, kind.as_deref(), &typed));
        let subject = meant.transpose()?.map(Meant::subject);
        let note = Note {
            name: given(self.name)
                .map_or_else(|| limits::headline(&text), |name| limits::name("name", &name))?,
            text,
            category: category(given(self.category).as_deref().unwrap_or("general"))?,
            tags: limits::tags(self.tags.as_deref())?,
            subject: subject.clone(),
            assistant: context.caller.identity.key.as_ref().map(|key| key.name.clone()),
            tier: Tier::Warm,
            edited: None,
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

/// `kind` is a word such as "valve" or "plot".
fn target<'a>(
    context: &Context,
    site: &'a Site,
    kind: Option<&str>,
    typed: &str,
) -> Result<Meant<'a>, Failure> {
    let Some(kind) = kind else {
        let found = Thing::find(site, "target", typed, Thing::all(site));
        return Thing::or_function(site, "target", typed, Meant::or_plot(context, typed, found));
    };
    let found = Thing::find(site, "target", typed, Thing::all_and_functions(site).filter(|it| it.is_a(kind)));
    if kind == "plot" { Meant::or_plot(context, typed, found) } else { found.map(Meant::Thing) }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct ModifyNote {
    pub note_id: String,
    pub note: Option<String>,
    pub name: Option<String>,
    /// Empty detaches it.
    pub target_name: Option<String>,
    /// Comma-separated. Replaces them all.
    pub tags: Option<String>,
    pub category: Option<String>,
}

impl Tool for ModifyNote {
    const SPEC: Spec = Spec::new(
        "modify_note",
        "Change a note",
        Drawer::Record,
        Class::Record,
        "Changes a note, which then shows when and by whom. For its author or an administrator.",
    )
    .for_people_only()
    .working_offline();
    type Output = Edited;
}

impl WriteTool for ModifyNote {
    type Change = Edit<Note>;

    fn propose(self, context: &Context) -> Result<Edit<Note>, Failure> {
        let row = own_note(context, &self.note_id)?;
        let mut note = row.record.clone();
        if note.tier == Tier::Cold {
            return Err(Failure::failed("The note is archived. Restore it first."));
        }
        note.text = self.note.map_or(Ok(note.text), |text| limits::prose("note", &text, LONGEST_TEXT))?;
        note.name = given(self.name).map_or(Ok(note.name), |name| limits::name("name", &name))?;
        note.category = given(self.category).map_or(Ok(note.category), |typed| category(&typed))?;
        note.tags = self.tags.map_or(Ok(note.tags), |typed| limits::tags(Some(&typed)))?;
        if self.target_name.is_some() {
            let site = context.engine.site();
            let meant = given(self.target_name).map(|typed| target(context, &site, None, &typed));
            note.subject = meant.transpose()?.map(Meant::subject);
        }
        if note != row.record {
            note.edited = Some(Stamp::now(&context.caller.identity.user));
        }
        Ok(Edit::change(row, note))
    }
}

fn own_note(context: &Context, typed: &str) -> Result<Row<Note>, Failure> {
    let (row, identity) = (Note::shown(context, typed)?, &context.caller.identity);
    if identity.role != Role::Admin && !row.created.by.matches(&identity.user) {
        let message = format!("Only {} or an administrator can change or delete this note.", row.created.by);
        return Err(Failure::refused(ReasonCode::NotAuthor, message));
    }
    Ok(row)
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
    #[serde(skip_serializing_if = "Option::is_none")]
    edited: Option<Editing>,
    tier: u8,
    #[serde(flatten)]
    about: Option<About>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    files: Vec<Name>,
}

#[derive(Debug, Serialize)]
struct Editing {
    at: String,
    by: Name,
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
            edited: note.edited.map(|Stamp { at, by }| Editing { at: site.local_time(at), by }),
            tier: note.tier.number(),
            about: note.subject.map(|subject| About::read(context, &subject)).transpose()?,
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
            match target(context, &site, None, typed)? {
                Meant::Thing(thing) => ids.extend(thing.ids_within(&site)),
                Meant::Plot(row) => ids.push(row.id.0),
            }
        }
        if !ids.is_empty() {
            let places: std::collections::HashSet<_> = ids.iter().copied().collect();
            let plots = context.read(Plot::all)?;
            ids.extend(plots.iter().filter(|row| places.contains(&row.record.place.0)).map(|row| row.id.0));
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
                    row.record.text = headgate_site::shortened(&row.record.text, LONGEST_EXCERPT);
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
        "Deletes a note and its photos, for its author or an administrator. An archived copy stays, with the photos.",
    )
    .for_people_only()
    .working_offline();
    type Output = Edited;
}

impl WriteTool for DeleteNote {
    type Change = Edit<Note>;

    fn propose(self, context: &Context) -> Result<Edit<Note>, Failure> {
        let row = own_note(context, &self.note_id)?;
        let is_archived = context.read(|db| Document::find(db, row.id))?.is_some();
        Ok(Edit::delete(row).with("archived_copy_kept", is_archived))
    }
}
