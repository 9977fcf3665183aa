//! `headgate source`

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail, ensure};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use clap::{Args, Subcommand};
use headgate_records::sources::document::LARGEST_FILE;
use headgate_records::sources::presets::Preset;
use headgate_records::sources::table::Decimal;
use headgate_site::Name;
use headgate_store::Folder;
use headgate_tools::Object;
use headgate_tools::sources::{AddSource, ListSources, RemoveSource, SourceType, Standing, SyncSource};

use super::arguments::Format;
use super::session::Session;
use super::{print, settings};

#[derive(Subcommand)]
pub enum SourceCommand {
    /// Add a source, or replace the one of that name
    Add(Box<NewSource>),
    /// Show each source, its last sync and its attribution
    List(Format),
    /// Read a source again now
    Sync { name: String },
    /// Delete a source and all that came from it
    Remove { name: String },
}

#[derive(Args)]
pub struct NewSource {
    #[arg(value_parser = Name::new)]
    name: Name,
    /// A .txt, .md, .html, .pdf, .csv or .tsv file
    #[arg(long, conflicts_with_all = ["page", "api", "readings"])]
    file: Option<PathBuf>,
    /// A web page, or a PDF on the web
    #[arg(long, value_name = "URL", conflicts_with_all = ["api", "readings"])]
    page: Option<String>,
    /// A JSON or XML service, with slots such as ?crop={crop}&token={key}. With --preset, another server for it
    #[arg(long, value_name = "URL", conflicts_with = "readings")]
    api: Option<String>,
    /// A summary of each sensor's readings over so many days
    #[arg(long, value_name = "DAYS")]
    readings: Option<u16>,
    /// open_meteo, ecocrop (with --file), smartfarmkorea[_outdoor|_livestock], ncpms, nongsaro or rda
    #[arg(long)]
    preset: Option<Preset>,
    /// Unless it is UTF-8: such as euc-kr or windows-1252
    #[arg(long)]
    encoding: Option<String>,
    /// point or comma, for a table whose numbers leave it open
    #[arg(long)]
    decimal: Option<Decimal>,
    /// A file that holds the key, or - for standard input
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// Send the key in this header; as Authorization it is a bearer token
    #[arg(long, value_name = "NAME")]
    key_header: Option<String>,
    /// Let it be on a private network
    #[arg(long)]
    allow_private: bool,
    /// A slot's value
    #[arg(long, value_name = "SLOT=VALUE", value_parser = parse_value)]
    set: Vec<(String, String)>,
    /// Where the rows are in the answer, such as /data/items
    #[arg(long, value_name = "POINTER")]
    rows: Option<String>,
    /// Put this operation's answer in the library. Without a preset it is named get
    #[arg(long, value_name = "OPERATION")]
    sync: Vec<String>,
    /// How often to read it again, or never [default: 24h]
    #[arg(long)]
    every: Option<String>,
    /// With commas between them
    #[arg(long)]
    tags: Option<String>,
    /// The credit that goes with every result
    #[arg(long)]
    attribution: Option<String>,
    /// Cite it as an outside authority, not as the site's own word
    #[arg(long)]
    authority: bool,
}

fn parse_value(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(slot, value)| (slot.to_owned(), value.to_owned()))
        .ok_or("write it as SLOT=VALUE")
}

pub fn run(folder: &Folder, command: SourceCommand) -> Result<()> {
    let open = || Session::open(folder);
    match command {
        SourceCommand::Add(source) => {
            let tool = source.into_tool()?;
            report(&open()?.call(&tool)?)
        }
        SourceCommand::Sync { name } => report(&open()?.call(&SyncSource { source_id: name })?),
        SourceCommand::Remove { name } => {
            let _: Object = open()?.call_with(&RemoveSource { source_id: name }, Object::new())?;
            print::line("Removed.")
        }
        SourceCommand::List(format) => list(&open()?.call(&ListSources {})?.sources, format),
    }
}

fn list(sources: &[Standing], format: Format) -> Result<()> {
    if format.json {
        return print::json(&sources);
    }
    let row = |source: &Standing| {
        let synced = source.synced_at.as_deref().map_or_else(|| "-".to_owned(), print::local);
        let fault = source.fault.as_ref().map(|fault| format!(": {fault}")).unwrap_or_default();
        let state = format!("{}{fault}", source.sync_state);
        [
            source.name.to_string(),
            source.kind.clone(),
            source.chunks.to_string(),
            synced,
            state,
            source.attribution.clone(),
        ]
    };
    print::table(["name", "kind", "chunks", "synced", "state", "attribution"], sources.iter().map(row))
}

fn report(source: &Standing) -> Result<()> {
    match (&source.fault, source.chunks) {
        (Some(fault), _) => bail!("{} is registered, but could not be read: {fault}", source.name),
        (None, 0) => print::line(format!("{}: {}.", source.name, source.sync_state)),
        (None, chunks) => print::line(format!("{}: {}, {chunks} chunks.", source.name, source.sync_state)),
    }
}

impl NewSource {
    fn into_tool(self) -> Result<AddSource> {
        let kind = match &self.file {
            Some(file) => SourceType::of_file(file)?,
            None if self.page.is_some() => SourceType::WebPage,
            None if self.readings.is_some() => SourceType::InternalQuery,
            None => {
                ensure!(
                    self.api.is_some() || self.preset.is_some(),
                    "give --file, --page, --api, --readings or --preset"
                );
                SourceType::RestApi
            }
        };
        let data = self.file.map(|file| settings::read_bytes(&file, LARGEST_FILE)).transpose()?;
        let key = self.key_file.map(|file| settings::read_bytes(&file, 1 << 20)).transpose()?;
        let key = key.map(String::from_utf8).transpose().context("the key is not text")?;
        Ok(AddSource {
            name: self.name,
            kind,
            preset: self.preset,
            data: data.map(|bytes| STANDARD.encode(bytes)),
            encoding: self.encoding,
            decimal: self.decimal,
            url: self.page.or(self.api),
            key: key.map(|key| key.trim_start_matches('\u{feff}').trim().to_owned()),
            key_header: self.key_header,
            allow_private: self.allow_private,
            values: self.set.into_iter().collect(),
            rows: self.rows,
            sync: self.sync,
            every: self.every,
            days: self.readings,
            tags: self.tags,
            attribution: self.attribution,
            authority: self.authority,
        })
    }
}
