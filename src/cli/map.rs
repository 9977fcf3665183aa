//! `headgate map`

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use clap::Subcommand;
use headgate_store::Folder;
use headgate_tools::space::{ExportMap, ImportMap};

use super::session::Session;
use super::{print, settings};

#[derive(Subcommand)]
pub enum MapCommand {
    /// Make the map what a GeoJSON file says, all or nothing, and show the difference
    Import {
        /// The file, or - for standard input
        file: PathBuf,
        /// Keep the shapes that the file does not have
        #[arg(long)]
        merge: bool,
        /// Only show what would change
        #[arg(long)]
        dry_run: bool,
    },
    /// Print the map as GeoJSON
    Export,
}

pub fn run(folder: &Folder, command: MapCommand) -> Result<()> {
    let MapCommand::Import { file, merge, dry_run } = command else {
        return print::verbatim(&Session::open(folder)?.call(&ExportMap {})?.text);
    };
    let tool = ImportMap { text: settings::read(&file)?, merge };
    let mut session = Session::open(folder)?;
    let unchanged = || format!("{} was not imported", file.display());
    let (differences, warnings) = if dry_run {
        let preview = session.preview(&tool).with_context(unchanged)?;
        (preview.effects, preview.conflicts)
    } else {
        let imported = session.call(&tool).with_context(unchanged)?;
        (imported.differences, imported.warnings)
    };
    settings::report(&differences, warnings, dry_run)
}
