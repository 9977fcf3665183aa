//! Embeds every profile under `boards/`, so that a new device needs no Rust.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=../boards");
    let mut paths =
        fs::read_dir("../boards")?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
    paths.sort();

    let mut rows = String::new();
    for path in paths {
        let name = path.file_stem().unwrap_or_default();
        writeln!(rows, "({name:?}, {:?}),", fs::read_to_string(&path)?)?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("boards.rs"), format!("&[{rows}]"))?)
}
