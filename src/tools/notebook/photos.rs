//! Adding a photo to a note, and showing it.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use headgate_records::notes::{Note, NoteId};
use headgate_records::photos::{self, MOST_BYTES_IN_ALL, MOST_PER_NOTE};
use headgate_records::{Record, picture};
use headgate_site::{Name, PlaceId};
use headgate_store::Space;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::archive::document_by_either_id;
use crate::record::concern::Concerning;
use crate::record::{changed_meanwhile, limits, not_found};
use crate::several::given;
use crate::{
    Caller, Change, Class, Context, Drawer, Failure, Image, Preview, ReadTool, Spec, Target, Tool, WriteTool,
};

/// In pixels.
const SHORTEST_SIDE: u32 = 256;
const SIDE_FOR_MODELS: u32 = 1024;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct AttachPhoto {
    pub note_id: String,
    pub filename: String,
    /// Base64.
    pub data: String,
}

#[derive(Serialize, Deserialize)]
pub struct Attaching {
    note: NoteId,
    places: Vec<PlaceId>,
    filename: Name,
    bytes: Vec<u8>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Attached {
    pub note_id: NoteId,
    pub filename: Name,
}

impl Tool for AttachPhoto {
    const SPEC: Spec = Spec::new(
        "attach_photo",
        "Add a photo to a note",
        Drawer::Record,
        Class::Record,
        "Adds a JPEG, PNG or WebP picture of 12 MB at most to a note. It is made smaller, and loses its metadata.",
    )
    .for_people_only()
    .with_secret_arguments()
    .working_offline();
    type Output = Attached;
}

impl WriteTool for AttachPhoto {
    type Change = Attaching;

    fn propose(self, context: &Context) -> Result<Attaching, Failure> {
        let (row, filename) =
            (Note::shown(context, &self.note_id)?, limits::name("filename", &self.filename)?);
        let file = STANDARD.decode(self.data).map_err(|_| Failure::invalid("data is not base64."))?;
        let unfit = |why| Failure::invalid(format!("{filename}: {why}."));
        if file.len() > photos::LARGEST {
            let most = photos::LARGEST / 1_000_000;
            return Err(unfit(format!("a photo can have {most} MB at most; save it at a smaller size")));
        }
        let bytes = (context.shrink_picture)(&file, picture::LONGEST_SIDE).map_err(unfit)?;
        let (files, held) =
            context.read(|db| Ok((photos::filenames(db, row.id)?, photos::bytes_in_all(db)?)))?;
        let size = bytes.len() as u64;
        let refusal = if files.iter().any(|file| file.matches(&filename)) {
            format!("The note already has a photo called {filename}.")
        } else if files.len() >= MOST_PER_NOTE {
            format!("A note has {MOST_PER_NOTE} photos at most.")
        } else if held + size > MOST_BYTES_IN_ALL {
            format!("A site holds {} MB of photos at most. Delete some notes.", MOST_BYTES_IN_ALL / 1_000_000)
        } else if Space::of(&context.folder)?.spare() < size {
            "The disk is too full for a photo.".to_owned()
        } else {
            return Ok(Attaching { note: row.id, places: row.record.places(), filename, bytes });
        };
        Err(Failure::failed(refusal))
    }
}

impl Change for Attaching {
    type Output = Attached;

    fn preview(&self, _: &Context) -> Result<Preview, Failure> {
        Ok(Preview::of(format!("Add the photo {} to the note {}", self.filename, self.note)))
    }

    async fn apply(self, context: &Context, _: &Name) -> Result<Attached, Failure> {
        let attached = Attached { note_id: self.note, filename: self.filename.clone() };
        let added = context.store.write(move |db| photos::add(db, self.note, &self.filename, &self.bytes));
        added.await?.then_some(attached).ok_or_else(|| changed_meanwhile("note"))
    }

    fn targets(&self) -> Vec<Target> {
        self.places.iter().copied().map(Target::Place).collect()
    }

    fn audit_note(&self) -> Option<String> {
        Some(format!("{} for the note {}", self.filename, self.note))
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetNoteAttachment {
    pub note_id: String,
    pub filename: Option<String>,
    #[schemars(skip)]
    pub max_dimension: Option<u32>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Attachment {
    pub note_id: NoteId,
    pub filename: Name,
    pub bytes: usize,
    /// All that the note has.
    pub files: Vec<Name>,
    #[serde(rename = "_image")]
    pub image: Image,
}

impl Tool for GetNoteAttachment {
    const SPEC: Spec = Spec::new(
        "get_note_attachment",
        "A note's photo",
        Drawer::Record,
        Class::Read,
        "Shows a note's photo.",
    )
    .hiding(&["max_dimension"])
    .with_hint("max_dimension is its longer side in pixels: from 256 to 2048, and 1024 by default.")
    .working_offline();
    type Output = Attachment;
}

impl ReadTool for GetNoteAttachment {
    async fn read(self, context: &Context, _: &Caller) -> Result<Attachment, Failure> {
        context.off_thread(move |context| self.load(context)).await
    }
}

impl GetNoteAttachment {
    fn load(self, context: &Context) -> Result<Attachment, Failure> {
        let note_id = Note::shown(context, &self.note_id).map(|row| row.id).or_else(|missing| {
            document_by_either_id(context, &self.note_id).map(|row| row.record.note).or(Err(missing))
        })?;
        let files = context.read(|db| photos::filenames(db, note_id))?;
        let wanted = given(self.filename).map(|typed| limits::name("filename", &typed)).transpose()?;
        let missing = || match &wanted {
            Some(wanted) => not_found("photo", wanted.as_str()).with("files", &files),
            None => Failure::failed("The note has no photo."),
        };
        let found = files.iter().find(|file| wanted.as_ref().is_none_or(|wanted| wanted.matches(file)));
        let filename = found.ok_or_else(missing)?.clone();
        let mut bytes = context.read(|db| photos::load(db, note_id, &filename))?.ok_or_else(missing)?;
        let usual = if context.caller.is_person() { picture::LONGEST_SIDE } else { SIDE_FOR_MODELS };
        let side = self.max_dimension.filter(|side| *side > 0).unwrap_or(usual).max(SHORTEST_SIDE);
        if picture::longest_side(&bytes).is_none_or(|longest| longest > side) {
            bytes =
                (context.shrink_picture)(&bytes, side.min(picture::LONGEST_SIDE)).map_err(Failure::failed)?;
        }
        let image = Image { mime_type: picture::MEDIA_TYPE.to_owned(), data: STANDARD.encode(&bytes) };
        Ok(Attachment { note_id, filename, bytes: bytes.len(), files, image })
    }
}
