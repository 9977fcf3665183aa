//! Notes, their compressed copies in the archive, and notices.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use headgate_site::{Name, PlaceId};
use headgate_store::StoreError;
use headgate_store::column::word_enum;
use jiff::Timestamp;
use rusqlite::Connection;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::subject::Subject;
use super::{Record, Row, Stamp, list_where, photos, record_id};

record_id!(NoteId, DocumentId, NoticeId);

/// In characters.
pub const LONGEST_TEXT: usize = 20_000;
const LARGEST_UNPACKED: usize = 16 * LONGEST_TEXT;

word_enum!(Tier, "a tier" {
    /// Found before all others.
    Hot = "hot",
    Warm = "warm",
    /// Found only in the archive.
    Cold = "cold",
});

impl Tier {
    pub fn number(self) -> u8 {
        self as u8 + 1
    }

    pub fn numbered(number: u8) -> Option<Self> {
        Self::ALL.iter().copied().find(|tier| tier.number() == number)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub name: Name,
    /// Empty while it is cold, since the archive's copy has it.
    pub text: String,
    pub category: Name,
    pub tags: Vec<Name>,
    pub subject: Option<Subject>,
    /// The key's name, if an assistant wrote it.
    pub assistant: Option<Name>,
    pub tier: Tier,
    /// Its last change by hand.
    pub edited: Option<Stamp>,
}

impl Record for Note {
    type Id = NoteId;
    const KIND: &'static str = "note";

    fn label(&self) -> String {
        self.name.to_string()
    }

    fn places(&self) -> Vec<PlaceId> {
        self.subject.iter().filter_map(|subject| subject.place).collect()
    }

    fn searched_text(&self) -> Option<String> {
        (self.tier != Tier::Cold).then(|| self.words())
    }

    fn after_delete(db: &Connection, _: NoteId) -> Result<(), StoreError> {
        photos::delete_orphans(db)
    }
}

impl Note {
    fn words(&self) -> String {
        let names = [&self.name, &self.category].into_iter().chain(&self.tags);
        let names = names.chain(self.subject.iter().map(|subject| &subject.name)).map(Name::as_str);
        names.chain([self.text.as_str()]).collect::<Vec<_>>().join("\n")
    }
}

word_enum!(
    #[derive(JsonSchema)]
    Retention, "a retention policy" {
    Usual = "default",
    OneYear = "1year",
    ThreeYears = "3year",
    SevenYears = "7year",
    Permanent = "permanent",
});

impl Retention {
    /// `None` is for ever.
    pub fn end(self, from: Timestamp) -> Option<Timestamp> {
        let years = match self {
            Self::OneYear => 1,
            Self::Usual | Self::ThreeYears => 3,
            Self::SevenYears => 7,
            Self::Permanent => return None,
        };
        let end = from.to_zoned_datetime(jiff::tz::TimeZone::UTC).checked_add(jiff::Span::new().years(years));
        end.ok().map(|end| end.timestamp())
    }
}

/// A note's copy in the archive. It outlives the note.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Document {
    pub note: NoteId,
    pub name: Name,
    pub subject: Option<Subject>,
    pub written: Stamp,
    pub retention: Retention,
    pub original_bytes: usize,
    pub stored_bytes: usize,
    /// The note as JSON, in zlib's format and then base64.
    packed: String,
}

impl Document {
    pub fn of(row: &Row<Note>, retention: Retention) -> serde_json::Result<Self> {
        let original = serde_json::to_vec(&row.record)?;
        let packed = STANDARD.encode(miniz_oxide::deflate::compress_to_vec_zlib(&original, 9));
        Ok(Self {
            note: row.id,
            name: row.record.name.clone(),
            subject: row.record.subject.clone(),
            written: row.created.clone(),
            retention,
            original_bytes: original.len(),
            stored_bytes: packed.len(),
            packed,
        })
    }

    pub fn unpack(&self) -> Result<Note, StoreError> {
        let note = STANDARD.decode(&self.packed).ok().and_then(|packed| {
            let original = miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(&packed, LARGEST_UNPACKED);
            serde_json::from_slice(&original.ok()?).ok()
        });
        note.ok_or_else(|| StoreError::Damaged(format!("the archived copy of note {}", self.note)))
    }

    pub fn find(db: &Connection, note: NoteId) -> Result<Option<Row<Self>>, StoreError> {
        Ok(list_where(db, "body ->> 'note' = ?", [note.to_string()])?.pop())
    }
}

impl Record for Document {
    type Id = DocumentId;
    const KIND: &'static str = "document";

    fn label(&self) -> String {
        self.name.to_string()
    }

    fn searched_text(&self) -> Option<String> {
        Some(self.unpack().ok()?.words())
    }

    fn after_delete(db: &Connection, _: DocumentId) -> Result<(), StoreError> {
        photos::delete_orphans(db)
    }
}

/// A post on the site's notice board.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Notice {
    pub title: Name,
    pub body: String,
    pub pinned: bool,
    /// The user who asked for it, whoever approved it.
    pub author: Name,
}

impl Record for Notice {
    type Id = NoticeId;
    const KIND: &'static str = "notice";

    fn label(&self) -> String {
        self.title.to_string()
    }
}
