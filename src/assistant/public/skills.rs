//! The files of public skills, which a workspace gets under `skills/<name>/`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use headgate_tools::assistant::skills::catalogue;
use headgate_tools::{Context, Failure};

/// Of all skills together.
const MOST_BYTES: u64 = 8 << 20;
const MOST_FILES: usize = 500;
const DEEPEST: usize = 8;

pub struct SkillFile {
    /// In the workspace.
    pub path: String,
    pub bytes: Vec<u8>,
    pub executable: bool,
}

/// It blocks.
pub fn files(context: &Context) -> Result<Vec<SkillFile>, Failure> {
    let mut files = Vec::new();
    for listed in catalogue(context)?.skills.into_iter().filter(|listed| listed.skill.public) {
        let home = format!("skills/{}", listed.skill.name);
        match listed.folder {
            Some(folder) => gather(&folder, &home, &mut files),
            None => files.push(SkillFile {
                path: format!("{home}/SKILL.md"),
                bytes: listed.skill.instructions.into_bytes(),
                executable: false,
            }),
        }
    }
    Ok(files)
}

/// Leaves out links, which could lead to the site's data, and hidden files such as `.env` and `.git`.
fn gather(folder: &Path, home: &str, files: &mut Vec<SkillFile>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name().into_string().ok().filter(|name| !name.starts_with('.'));
        let (Some(name), Ok(about)) = (name, entry.metadata()) else { continue };
        let path = format!("{home}/{name}");
        if about.is_dir() && path.matches('/').count() < DEEPEST {
            gather(&entry.path(), &path, files);
        } else if about.is_file() {
            let used: u64 = files.iter().map(|file| file.bytes.len() as u64).sum();
            if used + about.len() > MOST_BYTES || files.len() >= MOST_FILES {
                tracing::warn!(
                    "{path} is left out: public skills have {MOST_FILES} files and {} MiB at most.",
                    MOST_BYTES >> 20
                );
                continue;
            }
            let executable = about.permissions().mode() & 0o100 != 0;
            files.extend(fs::read(entry.path()).ok().map(|bytes| SkillFile { path, bytes, executable }));
        }
    }
}
