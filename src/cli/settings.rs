//! The data folder and the site file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use headgate_site::Site;
use headgate_site::file::{self, LARGEST_FILE};
use headgate_store::Folder;
use headgate_tools::people::{ApplySite, ExportSite};

use super::print;
use super::session::Session;
use crate::daemon;

/// `-` is standard input.
pub fn read_bytes(path: &Path, most: usize) -> Result<Vec<u8>> {
    let cannot = || format!("cannot read {}", path.display());
    let source: Box<dyn Read> = if path == "-" {
        Box::new(std::io::stdin())
    } else {
        Box::new(File::open(path).with_context(cannot)?)
    };
    let mut bytes = Vec::new();
    source.take(most as u64 + 1).read_to_end(&mut bytes).with_context(cannot)?;
    ensure!(bytes.len() <= most, "{} is larger than {} MiB", path.display(), most >> 20);
    Ok(bytes)
}

pub fn read(path: &Path) -> Result<String> {
    String::from_utf8(read_bytes(path, LARGEST_FILE)?)
        .with_context(|| format!("{} is not UTF-8 text; save it as UTF-8", path.display()))
}

/// A site from its file alone.
pub fn load(path: &Path) -> Result<Site> {
    let imported =
        file::import(&read(path)?, &Site::default()).with_context(|| path.display().to_string())?;
    print::warnings(imported.warnings);
    Ok(imported.site)
}

pub fn init(folder: &Folder, file: Option<&Path>) -> Result<()> {
    let site = file.map(load).transpose()?.unwrap_or_default();
    daemon::initialise(folder.path(), &site)?;
    print::line(format!("Created {} with the user admin. Next: `headgate run`.", folder.path().display()))?;
    let link = super::sign_in::password_link(folder, "admin")?;
    let aim = if file.is_some() { "admin's password" } else { "admin's password, and the site up," };
    print::line(format!("Then set {aim} with this link, which works once, within a day:\n  {link}"))?;
    print::line("If `headgate run` prints a link too, use that one: it replaces this.")
}

pub fn apply(folder: &Folder, path: &Path, dry_run: bool) -> Result<()> {
    let tool = ApplySite { text: read(path)? };
    let mut session = Session::open(folder)?;
    let unchanged = || format!("{} was not applied", path.display());
    let (differences, warnings) = if dry_run {
        let preview = session.preview(&tool).with_context(unchanged)?;
        (preview.effects, preview.conflicts)
    } else {
        let applied = session.call(&tool).with_context(unchanged)?;
        (applied.differences.iter().map(ToString::to_string).collect(), applied.warnings)
    };
    report(&differences, warnings, dry_run)
}

/// What a file changed, or would change.
pub fn report(differences: &[String], warnings: Vec<String>, dry_run: bool) -> Result<()> {
    print::warnings(warnings);
    differences.iter().try_for_each(print::line)?;
    print::line(match (differences.is_empty(), dry_run) {
        (true, _) => "No changes.",
        (false, true) => "This was a dry run; nothing was applied.",
        (false, false) => "Applied.",
    })
}

pub fn export(folder: &Folder) -> Result<()> {
    print::verbatim(&Session::open(folder)?.call(&ExportSite {})?.text)
}
