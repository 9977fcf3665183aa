//! Embeds the manual, so that the knowledge search covers it and the daemon serves it.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// Served, and not searched: assistants are given their tools' descriptions anyway, one is for
/// developers, and the guides only sum up other pages.
const UNSEARCHED: &[&str] =
    &["tools.md", "architecture.md", "overview.md", "usage.md", "agents.md", "quick-start.ko.md"];
/// Files outside `docs/` that are served too, each with its name under `/docs`.
const BESIDE: &[(&str, &str)] = &[
    ("changelog.md", "CHANGELOG.md"),
    ("examples/site.toml", "examples/site.toml"),
    ("benches/site/plan.toml", "benches/site/plan.toml"),
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=docs");
    let mut names = Vec::new();
    list(Path::new("docs"), &mut names)?;
    names.sort();

    let (mut pages, mut others) = (String::new(), String::new());
    let embed = |path: &str| format!("(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {path:?}))");
    for name in &names {
        let file = embed(&format!("docs/{name}"));
        if name.ends_with(".md") && !UNSEARCHED.contains(&name.as_str()) {
            writeln!(pages, "({name:?}, include_str!{file}),")?;
        } else {
            writeln!(others, "({name:?}, include_bytes!{file}),")?;
        }
    }
    for (name, path) in BESIDE {
        writeln!(others, "({name:?}, include_bytes!{}),", embed(path))?;
    }
    let manual = format!("Manual::of_build(&[{pages}], &[{others}], {:?})", commit());
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("manual.rs"), manual)?)
}

fn list(folder: &Path, names: &mut Vec<String>) -> Result<(), Box<dyn Error>> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            list(&path, names)?;
        } else if path
            .extension()
            .is_some_and(|kind| ["md", "toml", "svg", "png"].iter().any(|known| kind == *known))
        {
            names.extend(path.strip_prefix("docs")?.to_str().map(str::to_owned));
        }
    }
    Ok(())
}

/// Only of a release build, since following it would rebuild this crate after every commit.
fn commit() -> Option<String> {
    let git = |arguments: &[&str]| {
        let output = Command::new("git").arg("rev-parse").args(arguments).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    };
    if env::var("PROFILE").ok()? != "release" || !Path::new(".git").exists() {
        return None;
    }
    println!("cargo::rerun-if-changed={}", git(&["--git-path", "logs/HEAD"])?);
    git(&["HEAD"])
}
