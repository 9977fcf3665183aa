//! Reading the archive.

use std::collections::BTreeMap;

use headgate_access::Module;
use headgate_records::notes::{Document, DocumentId, Note, NoteId, Retention, Tier};
use headgate_records::subject::Subject;
use headgate_records::{Row, photos};
use headgate_site::Name;
use headgate_store::Space;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Found, ShownNote, page_of};
use crate::record::concern::{About, Concerning, all_shown};
use crate::record::limits;
use crate::several::given;
use crate::{Caller, Class, Context, Drawer, Failure, ReadTool, Spec, Tool};

impl Concerning for Document {
    fn subjects(&self) -> &[Subject] {
        self.subject.as_slice()
    }
}

/// By its own id or name, or its note's id. It blocks.
pub(super) fn document_by_either_id(context: &Context, typed: &str) -> Result<Row<Document>, Failure> {
    let of_note = typed.parse().ok().map(|note| context.read(|db| Document::find(db, note))).transpose()?;
    of_note
        .flatten()
        .filter(|row| row.record.is_shown(context))
        .map_or_else(|| Document::shown(context, typed), Ok)
}

#[derive(Debug, Serialize)]
pub struct ShownDocument {
    document_id: DocumentId,
    note_id: NoteId,
    name: Name,
    written_at: String,
    archived_at: String,
    retention_policy: Retention,
    keep_until: Option<String>,
    /// Nothing is deleted for that.
    retention_over: bool,
    original_bytes: usize,
    stored_bytes: usize,
    #[serde(flatten)]
    about: Option<About>,
    #[serde(skip_serializing_if = "Option::is_none")]
    content: Option<ShownNote>,
}

impl ShownDocument {
    fn of(context: &Context, Row { id, changed, record, .. }: Row<Document>) -> Result<Self, Failure> {
        let (site, end) = (context.engine.site(), record.retention.end(changed.at));
        Ok(Self {
            document_id: id,
            note_id: record.note,
            name: record.name,
            written_at: site.local_time(record.written.at),
            archived_at: site.local_time(changed.at),
            retention_policy: record.retention,
            keep_until: end.map(|end| site.local_time(end)),
            retention_over: end.is_some_and(|end| end < Timestamp::now()),
            original_bytes: record.original_bytes,
            stored_bytes: record.stored_bytes,
            about: record.subject.map(|subject| About::read(context, &subject)).transpose()?,
            content: None,
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct SearchArchives {
    query: Option<String>,
    limit: Option<usize>,
    offset: Option<usize>,
}

impl Tool for SearchArchives {
    const SPEC: Spec = Spec::new(
        "search_archives",
        "Search the archive",
        Drawer::Record,
        Class::Read,
        "Finds archived notes.",
    )
    .working_offline();
    type Output = Found<ShownDocument>;
}

impl ReadTool for SearchArchives {
    async fn read(self, context: &Context, _: &Caller) -> Result<Self::Output, Failure> {
        let selection = all_shown(context).with_words(given(self.query).as_deref());
        let range = (self.offset, limits::rows(self.limit, 50, 200));
        let search = move |context: &Context| {
            page_of(context, &selection, None, range, |row| ShownDocument::of(context, row))
        };
        context.off_thread(search).await
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct GetArchivedDocument {
    /// Or its note's id.
    document_id: String,
    #[serde(default)]
    include_content: bool,
}

impl Tool for GetArchivedDocument {
    const SPEC: Spec = Spec::new(
        "get_archived_document",
        "An archived note",
        Drawer::Record,
        Class::Read,
        "An archived copy's dates and sizes, and with include_content the whole note.",
    )
    .in_module(Module::Library)
    .working_offline();
    type Output = ShownDocument;
}

impl ReadTool for GetArchivedDocument {
    async fn read(self, context: &Context, _: &Caller) -> Result<ShownDocument, Failure> {
        let load = move |context: &Context| {
            let row = document_by_either_id(context, &self.document_id)?;
            let Document { note, written, .. } = &row.record;
            let unpack = || ShownNote::of(context, *note, written.clone(), row.record.unpack()?);
            let content = self.include_content.then(unpack).transpose()?;
            Ok(ShownDocument { content, ..ShownDocument::of(context, row)? })
        };
        context.off_thread(load).await
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct GetStorageTierStatus {}

#[derive(Debug, Serialize)]
pub struct StorageTiers {
    notes_by_tier: BTreeMap<&'static str, usize>,
    archive: ArchiveSize,
    photo_bytes: u64,
    photo_bytes_limit: u64,
    disk_free_bytes: u64,
    disk_total_bytes: u64,
}

#[derive(Debug, Serialize)]
struct ArchiveSize {
    documents: usize,
    original_bytes: usize,
    stored_bytes: usize,
}

impl Tool for GetStorageTierStatus {
    const SPEC: Spec = Spec::new(
        "get_storage_tier_status",
        "Storage of notes",
        Drawer::System,
        Class::Read,
        "How many notes are hot, warm and cold, and the room that the archive and photos take on the disk.",
    )
    .in_module(Module::Admin)
    .working_offline();
    type Output = StorageTiers;
}

impl ReadTool for GetStorageTierStatus {
    async fn read(self, context: &Context, _: &Caller) -> Result<StorageTiers, Failure> {
        let (shown, folder) = (all_shown(context), context.folder.clone());
        let status = context.store.read(move |db| {
            let counts = shown.counts_by::<Note>(db, "body ->> 'tier'")?;
            let count = |tier: &str| counts.iter().find(|(own, _)| own == tier).map_or(0, |it| it.1 as usize);
            let notes_by_tier = Tier::ALL.iter().map(|tier| (tier.as_str(), count(tier.as_str()))).collect();
            let archive = ArchiveSize {
                documents: shown.count::<Document>(db)?,
                original_bytes: shown.sum::<Document>(db, "body ->> 'original_bytes'")?,
                stored_bytes: shown.sum::<Document>(db, "body ->> 'stored_bytes'")?,
            };
            let disk = Space::of(&folder)?;
            Ok(StorageTiers {
                notes_by_tier,
                archive,
                photo_bytes: photos::bytes_in_all(db)?,
                photo_bytes_limit: photos::MOST_BYTES_IN_ALL,
                disk_free_bytes: disk.free,
                disk_total_bytes: disk.total,
            })
        });
        Ok(status.await?)
    }
}
