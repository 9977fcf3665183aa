//! Registering a source. Only an administrator may, since assistants' words can reach it.

use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use headgate_access::Permission;
use headgate_records::knowledge::chunks::Chunk;
use headgate_records::knowledge::{Provenance, SourceId};
use headgate_records::sources::api::{Api, Values};
use headgate_records::sources::document::{self, Format, LARGEST_FILE};
use headgate_records::sources::presets::Preset;
use headgate_records::sources::table::{self, Decimal, Table};
use headgate_records::sources::{Address, Credentials, Kind, Source, SourceError, rows, syncs};
use headgate_records::{self as records, Stamp};
use headgate_site::{DAY, Name, duration};
use headgate_store::column::word_enum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Standing, spec};
use crate::knowledge::{line, tags};
use crate::record::changed_meanwhile;
use crate::{Change, Class, Context, Failure, Preview, Spec, Tool, WriteTool};

const SHORTEST_INTERVAL: Duration = Duration::from_hours(1);
const ECOCROP_COLUMNS: [&str; 3] = ["ScientificName", "TOPMN", "TOPMX"];

word_enum!(SourceType, "a type of source" {
    Text = "text",
    Markdown = "markdown",
    Html = "html",
    Pdf = "pdf",
    Csv = "csv",
    WebPage = "web_page",
    RestApi = "rest_api",
    InternalQuery = "internal_query",
});

impl SourceType {
    pub fn of_file(file: &std::path::Path) -> Result<Self, Failure> {
        match file.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "txt" | "text" => Ok(Self::Text),
            "md" | "markdown" => Ok(Self::Markdown),
            "html" | "htm" => Ok(Self::Html),
            "pdf" => Ok(Self::Pdf),
            "csv" | "tsv" => Ok(Self::Csv),
            _ => Err(Failure::invalid(format!(
                "{} is not a .txt, .md, .html, .pdf, .csv or .tsv file; save it as one",
                file.display()
            ))),
        }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct AddSource {
    /// A source of this name is replaced.
    #[schemars(with = "String")]
    pub name: Name,
    /// text, markdown, html, pdf, csv, web_page, rest_api or internal_query.
    #[schemars(with = "String")]
    pub kind: SourceType,
    #[schemars(with = "Option<String>")]
    pub preset: Option<Preset>,
    /// A file, in base64.
    pub data: Option<String>,
    pub encoding: Option<String>,
    /// point or comma.
    #[schemars(with = "Option<String>")]
    pub decimal: Option<Decimal>,
    pub url: Option<String>,
    pub key: Option<String>,
    pub key_header: Option<String>,
    #[serde(default)]
    pub allow_private: bool,
    /// For the slots of the address.
    #[serde(default)]
    pub values: Values,
    /// A JSON pointer.
    pub rows: Option<String>,
    /// The operations whose answers go into the library.
    #[serde(default)]
    pub sync: Vec<String>,
    /// Such as 12h, or never. Default 24h.
    pub every: Option<String>,
    /// For an internal query. Default 7.
    pub days: Option<u16>,
    pub tags: Option<String>,
    pub attribution: Option<String>,
    /// Cite it as an outside authority. A preset always is one.
    #[serde(default)]
    pub authority: bool,
}

/// What a file holds.
#[derive(Serialize, Deserialize)]
enum Material {
    Chunks(Vec<Chunk>),
    Table(Table),
}

#[derive(Serialize, Deserialize)]
pub struct Adding {
    id: SourceId,
    /// Of the source that it replaces.
    version: Option<u32>,
    source: Source,
    material: Option<Material>,
}

impl Tool for AddSource {
    const SPEC: Spec = spec(
        "add_source",
        "Add a source",
        Class::Record,
        "Registers a file, web page, service, table or summary of readings, and reads it.",
    )
    .needing(Permission::EditUsers)
    .for_people_only()
    .with_secret_arguments()
    .working_offline()
    .reaching_outside();
    type Output = Standing;
}

impl WriteTool for AddSource {
    type Change = Adding;

    fn propose(self, context: &Context) -> Result<Adding, Failure> {
        let (key, key_header) = (self.key.clone(), self.key_header.clone());
        let credentials = Credentials { key, key_header, allow_private: self.allow_private };
        let (kind, material) =
            self.read(&credentials).map_err(|error| Failure::invalid(format!("{}: {error}.", self.name)))?;
        let provenance = match kind {
            Kind::InternalQuery { .. } => Provenance::DataDerived,
            _ if self.authority || self.preset.is_some() => Provenance::ExternalAuthority,
            _ => Provenance::UserProvided,
        };
        let source = Source {
            credentials,
            tags: tags(self.tags.as_deref())?,
            attribution: line("attribution", self.attribution)?,
            every: interval(self.every.as_deref())?.filter(|_| kind.can_sync()),
            ..Source::new(self.name, kind, provenance)
        };
        let old = context
            .read(records::list::<Source>)?
            .into_iter()
            .find(|old| old.record.name.matches(&source.name));
        let (id, version) = old.map_or_else(|| (SourceId::random(), None), |old| (old.id, Some(old.version)));
        Ok(Adding { id, version, source, material })
    }
}

fn interval(typed: Option<&str>) -> Result<Option<Duration>, Failure> {
    match typed {
        None => Ok(Some(DAY)),
        Some("never") => Ok(None),
        Some(typed) => match duration::parse(typed) {
            Ok(every) if every >= SHORTEST_INTERVAL => Ok(Some(every)),
            _ => Err(Failure::invalid("every is a time of 1h or more, or never.")),
        },
    }
}

impl AddSource {
    fn read(&self, credentials: &Credentials) -> Result<(Kind, Option<Material>), SourceError> {
        let type_of = |preset| if preset == Preset::Ecocrop { SourceType::Csv } else { SourceType::RestApi };
        if let Some(preset) = self.preset.filter(|&preset| type_of(preset) != self.kind) {
            return Err(SourceError(format!("the preset {preset} is of the type {}", type_of(preset))));
        }
        credentials.check()?;
        let (url, encoding) = (self.url.as_deref().map(Address::new).transpose()?, self.encoding.as_deref());
        let no_url = || SourceError::new("it needs an address");
        let document = |format| -> Result<_, SourceError> {
            Ok((Kind::Document, Some(Material::Chunks(document::read(&self.file()?, format, encoding)?))))
        };
        match self.kind {
            SourceType::Text => document(Format::Text),
            SourceType::Markdown => document(Format::Markdown),
            SourceType::Html => document(Format::Html),
            SourceType::Pdf => document(Format::Pdf),
            SourceType::Csv => {
                let table = table::read(&document::decode(&self.file()?, encoding)?, self.decimal)?;
                let lacks =
                    |name: &&&str| !table.columns.iter().any(|column| column.eq_ignore_ascii_case(name));
                if let Some(name) = ECOCROP_COLUMNS.iter().find(lacks).filter(|_| self.preset.is_some()) {
                    return Err(SourceError(format!(
                        "it lacks the column {name}, so it is not ECOCROP's table"
                    )));
                }
                let kind = Kind::ReferenceTable { columns: table.columns.clone(), preset: self.preset };
                Ok((kind, Some(Material::Table(table))))
            }
            SourceType::WebPage => {
                Ok((Kind::WebPage { url: url.ok_or_else(no_url)?, encoding: self.encoding.clone() }, None))
            }
            SourceType::RestApi if url.is_none() && self.preset.is_none() => Err(no_url()),
            SourceType::RestApi => {
                let (rows, values, synced) = (self.rows.clone(), self.values.clone(), self.sync.clone());
                let api = Api { preset: self.preset, url, rows, values, synced };
                api.check(credentials).map(|()| (Kind::RestApi(api), None))
            }
            SourceType::InternalQuery => match self.days.unwrap_or(7) {
                days @ 1..=366 => Ok((Kind::InternalQuery { days }, None)),
                _ => Err(SourceError::new("days is from 1 to 366")),
            },
        }
    }

    fn file(&self) -> Result<Vec<u8>, SourceError> {
        let data = self.data.as_ref().ok_or_else(|| SourceError::new("it needs a file"))?;
        let bytes = STANDARD.decode(data).map_err(|_| SourceError::new("data is not base64"))?;
        let too_large = || SourceError(format!("a file has {} MiB at most", LARGEST_FILE >> 20));
        Some(bytes).filter(|bytes| bytes.len() <= LARGEST_FILE).ok_or_else(too_large)
    }
}

impl Adding {
    fn sentence(&self) -> String {
        let verb = if self.version.is_some() { "Replace" } else { "Add" };
        let reach =
            if self.source.credentials.allow_private { ", which may be on a private network" } else { "" };
        format!("{verb} the {} {}{reach}.", self.source.kind.word(), self.source.name)
    }
}

impl Change for Adding {
    type Output = Standing;

    fn preview(&self, _: &Context) -> Result<Preview, Failure> {
        Ok(Preview::of(self.sentence()))
    }

    async fn apply(self, context: &Context, by: &Name) -> Result<Standing, Failure> {
        let (Self { id, version, source, material }, stamp) = (self, Stamp::now(by));
        let saved = context.store.write(move |db| {
            match version {
                Some(version) if !records::change(db, id, version, &source, &stamp)? => return Ok(false),
                Some(_) => {}
                None if records::is_taken::<Source>(db, source.name.key())? => return Ok(false),
                None => records::create(db, id, &source, &stamp)?,
            }
            match material {
                Some(Material::Chunks(chunks)) => source.save_chunks(db, id, chunks, &stamp)?,
                Some(Material::Table(table)) => rows::insert(db, id, &table.rows)?,
                None => return Ok(true),
            }
            syncs::note(db, id, stamp.at, None).map(|()| true)
        });
        if !saved.await? {
            return Err(changed_meanwhile("source"));
        }
        Standing::after_sync(context, id).await
    }

    fn audit_note(&self) -> Option<String> {
        Some(self.sentence())
    }
}
