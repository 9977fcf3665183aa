//! Moving notes between tiers. A cold note's text is in its copy in the archive, and only there, so one search or
//! the other finds every note.

use headgate_access::Module;
use headgate_records::notes::{Document, DocumentId, Note, NoteId, Retention, Tier};
use headgate_records::{self as records, Record, Row, Stamp};
use headgate_site::{Name, PlaceId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::archive::document_by_either_id;
use super::notes::MOST_NOTES;
use crate::record::concern::Concerning;
use crate::record::{changed_meanwhile, limits};
use crate::several::given;
use crate::{Change, Class, Context, Drawer, Failure, Preview, Spec, Target, Tool, WriteTool};

/// A note and its copy change together or not at all.
#[derive(Serialize, Deserialize)]
pub struct Shelving {
    preview: Preview,
    place: Option<PlaceId>,
    note_id: NoteId,
    /// The versions that it rests on, or `None` for what is not there.
    note_version: Option<u32>,
    copy_version: Option<(DocumentId, u32)>,
    /// The note as it is to be, and when it was written.
    note: Option<(Note, Stamp)>,
    copy: CopyStep,
}

#[derive(Serialize, Deserialize)]
enum CopyStep {
    Leave,
    Save(Box<Document>),
    Delete,
}

#[derive(Debug, Serialize)]
pub struct Shelved {
    note_id: NoteId,
    /// `None` if the note has been deleted.
    tier: Option<u8>,
    /// `None` if the archive has no copy.
    document_id: Option<DocumentId>,
}

fn with_text(mut row: Row<Note>, copy: Option<&Row<Document>>) -> Result<Row<Note>, Failure> {
    if let Some(copy) = copy.filter(|_| row.record.tier == Tier::Cold) {
        row.record.text = copy.record.unpack()?.text;
    }
    Ok(row)
}

impl Shelving {
    /// One that changes nothing yet.
    fn of(
        summary: String,
        note_id: NoteId,
        note: Option<Row<Note>>,
        copy: Option<&Row<Document>>,
    ) -> Result<Self, Failure> {
        let note = note.map(|row| with_text(row, copy)).transpose()?;
        let subject = note.as_ref().map(|row| &row.record.subject).or(copy.map(|row| &row.record.subject));
        Ok(Self {
            preview: Preview::of(summary),
            place: subject.and_then(|subject| subject.as_ref()?.place),
            note_id,
            note_version: note.as_ref().map(|row| row.version),
            copy_version: copy.map(|row| (row.id, row.version)),
            note: note.map(|row| (row.record, row.created)),
            copy: CopyStep::Leave,
        })
    }

    fn in_tier(mut self, tier: Tier) -> Self {
        if let Some((note, _)) = &mut self.note {
            note.tier = tier;
            if tier == Tier::Cold {
                note.text.clear();
            }
            self.preview.effects.push(format!("The note is then in tier {} ({tier}).", tier.number()));
        }
        self
    }

    /// With no `retention`, an earlier copy's stays.
    fn archiving(context: &Context, row: Row<Note>, retention: Option<Retention>) -> Result<Self, Failure> {
        let earlier = context.read(|db| Document::find(db, row.id))?;
        if earlier.is_none() {
            limits::check_room::<Document>(context, MOST_NOTES)?;
        }
        let retention =
            retention.or(earlier.as_ref().map(|row| row.record.retention)).unwrap_or(Retention::Usual);
        let summary = format!("Archive the note {:?}, with the retention {retention}", row.record.label());
        let row = with_text(row, earlier.as_ref())?;
        let copy = CopyStep::Save(Box::new(Document::of(&row, retention)?));
        Ok(Self { copy, ..Self::of(summary, row.id, Some(row), earlier.as_ref())? }.in_tier(Tier::Cold))
    }
}

impl Change for Shelving {
    type Output = Shelved;

    fn preview(&self, _: &Context) -> Result<Preview, Failure> {
        Ok(self.preview.clone())
    }

    async fn apply(self, context: &Context, by: &Name) -> Result<Shelved, Failure> {
        let (Self { note_id, note_version, copy_version, note, copy, .. }, now) = (self, Stamp::now(by));
        let written = context.store.write(move |db| {
            if records::get::<Note>(db, note_id)?.map(|row| row.version) != note_version
                || Document::find(db, note_id)?.map(|row| (row.id, row.version)) != copy_version
            {
                return Ok(None);
            }
            match (&note, note_version) {
                (Some((note, _)), Some(version)) => _ = records::change(db, note_id, version, note, &now)?,
                (Some((note, written)), None) => records::create(db, note_id, note, written)?,
                (None, _) => {}
            }
            match (copy, copy_version) {
                (CopyStep::Save(copy), Some((id, version))) => {
                    _ = records::change(db, id, version, &*copy, &now)?
                }
                (CopyStep::Save(copy), None) => records::create(db, DocumentId::random(), &*copy, &now)?,
                (CopyStep::Delete, Some((id, version))) => _ = records::delete::<Document>(db, id, version)?,
                _ => {}
            }
            let document_id = Document::find(db, note_id)?.map(|row| row.id);
            Ok(Some(Shelved { note_id, tier: note.map(|(note, _)| note.tier.number()), document_id }))
        });
        written.await?.ok_or_else(|| changed_meanwhile("note"))
    }

    fn targets(&self) -> Vec<Target> {
        self.place.map(Target::Place).into_iter().collect()
    }
}

const fn spec(name: &'static str, title: &'static str, description: &'static str) -> Spec {
    Spec::new(name, title, Drawer::Record, Class::Approval, description)
        .in_module(Module::Library)
        .working_offline()
}

#[derive(Deserialize, JsonSchema)]
pub struct ArchiveNote {
    note_id: String,
    /// How long the copy is meant to be kept; default is 3 years.
    retention_policy: Option<Retention>,
}

impl Tool for ArchiveNote {
    const SPEC: Spec = spec(
        "archive_note",
        "Archive a note",
        "Compresses a note into the archive. It is then in tier 3, which search_notes leaves out.",
    );
    type Output = Shelved;
}

impl WriteTool for ArchiveNote {
    type Change = Shelving;

    fn propose(self, context: &Context) -> Result<Shelving, Failure> {
        Shelving::archiving(context, Note::shown(context, &self.note_id)?, self.retention_policy)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct SetDocumentTier {
    note_id: String,
    #[schemars(range(min = 1, max = 3))]
    tier: u8,
}

impl Tool for SetDocumentTier {
    const SPEC: Spec = spec(
        "set_document_tier",
        "Set a note's tier",
        "1 (hot) comes first in search_notes, 2 (warm) is usual, and 3 (cold) archives the note.",
    );
    type Output = Shelved;
}

impl WriteTool for SetDocumentTier {
    type Change = Shelving;

    fn propose(self, context: &Context) -> Result<Shelving, Failure> {
        let tier = Tier::numbered(self.tier).ok_or_else(|| Failure::invalid("tier is 1, 2 or 3."))?;
        let row = Note::shown(context, &self.note_id)?;
        if tier == Tier::Cold {
            return Shelving::archiving(context, row, None);
        }
        let copy = context.read(|db| Document::find(db, row.id))?;
        let summary = format!("Make the note {:?} {tier}", row.record.label());
        Ok(Shelving::of(summary, row.id, Some(row), copy.as_ref())?.in_tier(tier))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct RestoreNoteFromArchive {
    note_id: String,
    /// Default 2.
    #[schemars(range(min = 1, max = 2))]
    target_tier: Option<u8>,
}

impl Tool for RestoreNoteFromArchive {
    const SPEC: Spec = spec(
        "restore_note_from_archive",
        "Restore a note",
        "Brings an archived note back into search_notes, even if it has been deleted. The copy stays.",
    );
    type Output = Shelved;
}

impl WriteTool for RestoreNoteFromArchive {
    type Change = Shelving;

    fn propose(self, context: &Context) -> Result<Shelving, Failure> {
        let tier =
            self.target_tier.map_or(Some(Tier::Warm), Tier::numbered).filter(|tier| *tier != Tier::Cold);
        let tier = tier.ok_or_else(|| Failure::invalid("target_tier is 1 or 2."))?;
        let copy = document_by_either_id(context, &self.note_id)?;
        let note = context.read(|db| records::get::<Note>(db, copy.record.note))?;
        let summary = format!("Restore the note {:?} from the archive", copy.record.label());
        let mut shelving = Shelving::of(summary, copy.record.note, note, Some(&copy))?;
        if shelving.note.is_none() {
            limits::check_room::<Note>(context, MOST_NOTES)?;
            shelving.note = Some((copy.record.unpack()?, copy.record.written));
        }
        Ok(shelving.in_tier(tier))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct DeleteArchive {
    document_id: String,
    reason: Option<String>,
}

impl Tool for DeleteArchive {
    const SPEC: Spec = spec(
        "delete_archive",
        "Delete an archived copy",
        "Deletes the copy only. A note in tier 3 goes back to tier 2.",
    );
    type Output = Shelved;
}

impl WriteTool for DeleteArchive {
    type Change = Shelving;

    fn propose(self, context: &Context) -> Result<Shelving, Failure> {
        let copy = document_by_either_id(context, &self.document_id)?;
        let note = context.read(|db| records::get::<Note>(db, copy.record.note))?;
        let tier = note.as_ref().map(|row| row.record.tier);
        let summary = format!("Delete the archived copy of the note {:?}", copy.record.label());
        let mut shelving = Shelving {
            copy: CopyStep::Delete,
            ..Shelving::of(summary, copy.record.note, note, Some(&copy))?
        };
        let Preview { effects, conflicts, .. } = &mut shelving.preview;
        if let Some(reason) = given(self.reason) {
            effects.push(format!("The reason given: {:?}", limits::prose("reason", &reason, 500)?));
        }
        if tier.is_none() {
            conflicts
                .push("The note has been deleted, so its text and photos are then gone for good.".into());
        }
        match copy.record.retention.end(copy.changed.at) {
            None => conflicts.push("It was to be kept for ever.".into()),
            Some(end) if end > jiff::Timestamp::now() => {
                conflicts.push(format!("It was to be kept until {}.", context.engine.site().local_time(end)));
            }
            Some(_) => {}
        }
        Ok(if tier == Some(Tier::Cold) { shelving.in_tier(Tier::Warm) } else { shelving })
    }
}
