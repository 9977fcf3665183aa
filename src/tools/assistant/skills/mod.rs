//! The skills on offer. One in the database hides a folder's of the same name, which hides a shipped one.

mod file;
pub(super) mod tools;

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use headgate_records as records;
pub use headgate_records::assistant::skills::Skill;
use headgate_records::sources::document::decode;
use headgate_store::column::word_enum;
use serde::{Deserialize, Serialize};

use crate::record::limits;
use crate::several::given;
use crate::{Context, Failure};

/// Each one's description is in every prompt.
const MOST_IN_FOLDER: usize = 50;
const LARGEST_FILE: u64 = 256 << 10;

macro_rules! shipped {
    ($($name:literal),+) => { [$(($name, include_str!(concat!("../../../../skills/", $name, "/SKILL.md")))),+] };
}
const SHIPPED: [(&str, &str); 4] =
    shipped!("commissioning", "fault-diagnosis", "irrigation-planning", "morning-briefing");

word_enum!(Origin, "an origin" { Shipped = "shipped", Folder = "folder", Database = "database" });

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listed {
    #[serde(flatten)]
    pub skill: Skill,
    pub origin: Origin,
    /// 0 unless it is in the database.
    pub version: u32,
    /// Where its files are, if it came from the data folder.
    #[serde(skip)]
    pub folder: Option<PathBuf>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Catalogue {
    /// In order of name.
    pub skills: Vec<Listed>,
    /// Why folders were left out.
    pub faults: Vec<String>,
}

/// It blocks. The folder is read anew, so an edit needs no restart.
pub fn catalogue(context: &Context) -> Result<Catalogue, Failure> {
    let (mut skills, mut faults) = (BTreeMap::new(), Vec::new());
    let mut add = |skill: Skill, origin, version, folder| {
        skills.insert(skill.name.clone(), Listed { skill, origin, version, folder });
    };
    for (name, text) in SHIPPED {
        add(from_file(name, text)?, Origin::Shipped, 0, None);
    }
    let mut folders = match children(&context.folder.path().join("skills")) {
        Ok(children) => children,
        Err(error) => {
            faults.extend((error.kind() != io::ErrorKind::NotFound).then(|| format!("skills: {error}")));
            Vec::new()
        }
    };
    folders.retain(|folder| folder.is_dir() && !name_of(folder).starts_with(['.', '_']));
    if folders.len() > MOST_IN_FOLDER {
        faults.push(format!("skills: only the first {MOST_IN_FOLDER} folders are read."));
    }
    for folder in folders.into_iter().take(MOST_IN_FOLDER) {
        match read(&folder) {
            Ok(skill) => add(skill, Origin::Folder, 0, Some(folder)),
            Err(fault) => faults.push(format!("skills/{}/SKILL.md: {fault}", name_of(&folder))),
        }
    }
    for row in context.read(records::list::<Skill>)? {
        add(row.record, Origin::Database, row.version, None);
    }
    Ok(Catalogue { skills: skills.into_values().collect(), faults })
}

fn children(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn read(folder: &Path) -> Result<Skill, Failure> {
    let mut files = children(folder).map_err(Failure::failed)?.into_iter();
    let path = files.find(|path| path.is_file() && name_of(path).eq_ignore_ascii_case("SKILL.md"));
    let path = path.ok_or_else(|| Failure::failed("There is no such file."))?;
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes));
    if read.map_err(Failure::failed)? as u64 > LARGEST_FILE {
        return Err(Failure::failed(format!("It is larger than {} KiB.", LARGEST_FILE >> 10)));
    }
    let text =
        decode(&bytes, None).map_err(|_| Failure::failed("It is not UTF-8 text. Save it as UTF-8."))?;
    from_file(&name_of(folder), &text)
}

fn from_file(folder: &str, text: &str) -> Result<Skill, Failure> {
    checked(file::parse(folder, text).map_err(Failure::invalid)?)
}

/// "Morning briefing" and `morning_briefing` both mean `morning-briefing`.
pub fn plain_name(typed: &str) -> String {
    typed.trim().to_lowercase().replace([' ', '_'], "-")
}

fn checked(skill: Skill) -> Result<Skill, Failure> {
    let name = plain_name(&skill.name);
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    if !(name.starts_with(|c: char| c.is_ascii_lowercase())
        && (2..=64).contains(&name.len())
        && name.chars().all(is_allowed))
    {
        return Err(Failure::invalid(
            "A skill's name has 2 to 64 of a-z, 0-9 and -, and starts with a letter.",
        ));
    }
    let description = limits::prose("description", &skill.description, 600)?;
    Ok(Skill {
        name,
        description: description.split_whitespace().collect::<Vec<_>>().join(" "),
        instructions: limits::prose("instructions", &skill.instructions, 24_000)?,
        preferred_model: given(skill.preferred_model)
            .map(|model| limits::prose("preferred_model", &model, 200))
            .transpose()?,
        public: skill.public,
    })
}
