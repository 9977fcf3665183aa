//! Embeds the files of `assets/`, so that adding one takes no more than saving it there.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=assets");
    let mut files = Vec::new();
    list(Path::new("assets"), &mut files)?;
    files.sort();

    let mut rows = String::new();
    for file in &files {
        let (name, path) = (file.strip_prefix("assets")?, Path::new("/").join(file));
        writeln!(rows, r#"({name:?}, include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), {path:?}))),"#)?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("assets.rs"), format!("&[{rows}]"))?)
}

fn list(folder: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() { list(&path, files)? } else { files.push(path) }
    }
    Ok(())
}
