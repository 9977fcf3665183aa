//! Every data folder in tests/releases opens whole. See "Formats" in docs/storage.md.

mod stored;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use headgate_store::Folder;
use ring::digest::{SHA256, digest};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::harness::{SITE, Site, eventually};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const ADD_A_FOLDER: &str = "Have tests/interop/release write it. Then raise the version in Cargo.toml, or delete that \
version's folder in tests/releases if it is not released yet, and run tests/releases/make";

struct Release(PathBuf);

#[derive(Deserialize)]
struct Facts {
    key: String,
    /// The SHA-256 of each file.
    migrations: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct Recorded {
    tool: String,
    arguments: Value,
    /// Whether it holds after a restore too.
    restored: bool,
    answer: Value,
}

fn entries(folder: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(Path::new(ROOT).join(folder)).unwrap().map(|entry| entry.unwrap().path())
}

/// Oldest first.
fn releases() -> Vec<Release> {
    let mut folders: Vec<_> = entries("tests/releases").filter(|path| path.is_dir()).collect();
    folders.sort_by_cached_key(|path| {
        let version = path.file_name().unwrap().to_str().unwrap();
        version.split(['.', '-']).map(|number| number.parse::<u32>().ok()).collect::<Vec<_>>()
    });
    assert!(!folders.is_empty());
    folders.into_iter().map(Release).collect()
}

impl Release {
    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.join(name)).unwrap()
    }

    fn facts(&self) -> Facts {
        serde_json::from_str(&self.read("release.json")).unwrap()
    }

    fn copy(&self) -> Site {
        println!("{}", self.0.display());
        let site = Site::empty();
        fs::create_dir(site.data()).unwrap();
        for file in entries(self.0.join("data")) {
            fs::copy(&file, site.data().join(file.file_name().unwrap())).unwrap();
        }
        site
    }

    /// No daemon runs, since the site names hardware and addresses.
    fn assert_answers(&self, site: &Site, is_restored: bool) {
        for line in self.read("answers.jsonl").lines() {
            let Recorded { tool, arguments, restored, answer } = serde_json::from_str(line).unwrap();
            if restored || !is_restored {
                let now = site.json(&["call", &tool, &arguments.to_string()]);
                assert_eq!(lost(&answer, &now), None, "{tool} {arguments}");
            }
        }
    }
}

/// Tells of a part of `old` that `new` lacks. `new` may have more keys, and more items in its lists.
fn lost(old: &Value, new: &Value) -> Option<String> {
    match (old, new) {
        (Value::Object(old), Value::Object(_)) => {
            old.iter().find_map(|(key, old)| Some(format!(".{key}{}", lost(old, &new[key])?)))
        }
        (Value::Array(old), Value::Array(new)) => {
            let mut rest = new.iter();
            let index = old.iter().position(|old| !rest.any(|new| lost(old, new).is_none()))?;
            let there = new.get(index).and_then(|new| lost(&old[index], new));
            Some(format!("[{index}]{}", there.unwrap_or_else(|| " is gone".to_owned())))
        }
        // The last digit may differ between processors.
        (Value::Number(a), Value::Number(b)) if (a.as_f64()? - b.as_f64()?).abs() < 1e-9 => None,
        _ => (old != new).then(|| format!(" was {old}, and is {new}")),
    }
}

#[test]
fn a_loss_is_noticed_and_an_addition_is_not() {
    let old = json!({ "rows": [{ "n": 1 }, { "n": 2 }], "name": "Kale" });
    assert_eq!(
        lost(&old, &json!({ "rows": [0, { "n": 1, "m": 1 }, { "n": 2 }], "name": "Kale", "m": 1 })),
        None
    );
    for (new, says) in [
        (json!({ "rows": [{ "n": 1 }], "name": "Kale" }), ".rows[1] is gone"),
        (json!({ "rows": [{ "n": 1 }, { "n": 3 }], "name": "Kale" }), ".rows[1].n was 2, and is 3"),
        (json!({ "rows": old["rows"] }), ".name was \"Kale\", and is null"),
    ] {
        assert_eq!(lost(&old, &new).unwrap(), says);
    }
}

#[test]
fn each_release_opens_whole_and_goes_through_a_backup_to_a_new_machine() {
    for release in releases() {
        let (site, moved) = (release.copy(), Site::empty());
        let wiring = serde_json::to_value(Folder::new(site.data()).load_last_good().unwrap()).unwrap();
        assert_eq!(lost(&serde_json::from_str(&release.read("data/last-good.json")).unwrap(), &wiring), None);
        let rows = stored::rows(&site);
        site.ok(&["backup", "before-opening"]);
        moved.ok(&["restore", site.data().with_file_name("before-opening").to_str().unwrap()]);

        release.assert_answers(&site, false);
        for (table, now) in stored::rows(&site) {
            assert!(rows.get(&table).is_none_or(|before| now >= *before), "{table} lost rows");
        }
        release.assert_answers(&moved, true);
        for site in [&site, &moved] {
            stored::assert_all_json_is_understood(site);
            stored::assert_all_history_decodes(site);
        }
    }
}

#[test]
fn the_daemon_starts_on_each_release_and_remembers_its_stop_modes_and_keys() {
    for release in releases() {
        let site = release.copy();
        site.ok(&["apply", &site.file(&release.read("simulated.toml"))]);
        let _daemon = site.start();
        let status = site.json(&["status", "--json"]);
        let held = json!({ "stop": { "scope": "water", "by": "admin" } });
        assert_eq!(lost(&held, &status), None);
        let mist = site.ask(&release.facts().key, "get_output_state", json!({ "device_id": "Mist" }));
        assert_eq!(mist["mode"], "off", "{mist}");
        site.ok(&["resume"]);
        site.ok(&["on", "Tap", "--for", "1m"]);
        eventually(|| site.on().contains(&"Main valve".to_owned()));
    }
}

#[test]
fn a_released_migration_is_never_edited() {
    for release in releases() {
        for (name, sha256) in release.facts().migrations {
            let text = fs::read(Path::new(ROOT).join("src/store/migrations").join(&name)).unwrap();
            assert!(
                hex::encode(digest(&SHA256, &text)) == sha256,
                "{name} differs from that of {}, whose databases will never run it again. Add a migration instead",
                release.0.display()
            );
        }
    }
}

#[test]
fn the_newest_release_has_every_table_and_every_kind_of_record() {
    let site = releases().pop().unwrap().copy();
    let rows = stored::rows(&site);
    for table in stored::rows(&Site::with(SITE)).keys() {
        assert!(rows.get(table) > Some(&0), "The newest folder has no row of {table}. {ADD_A_FOLDER}");
    }
    let (kinds, declared) = (stored::kinds(&site), declared_kinds(Path::new("src")));
    assert!(declared.contains("note"), "kinds of record are no longer declared as this test expects");
    for kind in declared {
        assert!(kinds.contains(&kind), "The newest folder has no record of the kind {kind}. {ADD_A_FOLDER}");
    }
}

/// Nothing lists the kinds, so they are found in the source.
fn declared_kinds(path: &Path) -> BTreeSet<String> {
    match path.file_name().unwrap().to_str().unwrap() {
        "tests" | "tests.rs" => BTreeSet::new(),
        name if name.ends_with(".rs") => {
            let source = fs::read_to_string(path).unwrap();
            let kind = |code: &str| Some(code.split_once("const KIND")?.1.split('"').nth(1)?.to_owned());
            source.split("Record for ").skip(1).filter_map(kind).collect()
        }
        _ if path.is_file() => BTreeSet::new(),
        _ => entries(path).flat_map(|path| declared_kinds(&path)).collect(),
    }
}
