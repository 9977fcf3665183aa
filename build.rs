//! Embeds the manual, so that the knowledge search covers it.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

/// Assistants are given their tools' descriptions anyway, and the rest is for developers.
const LEFT_OUT: &[&str] = &["tools.md", "architecture.md"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=docs");
    let mut names = Vec::new();
    for entry in fs::read_dir("docs")? {
        names.extend(entry?.file_name().into_string().ok());
    }
    names.retain(|name| name.ends_with(".md") && !LEFT_OUT.contains(&name.as_str()));
    names.sort();

    let mut pages = String::new();
    for name in names {
        writeln!(pages, "({name:?}, {:?}),", fs::read_to_string(Path::new("docs").join(&name))?)?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("manual.rs"), format!("&[{pages}]"))?)
}
