//! `note`, `advice` and `csv`.

use crate::harness::{SITE, Site};

#[test]
fn a_note_keeps_its_photo_and_a_bad_photo_saves_nothing() {
    let site = Site::with(SITE);
    let (path, photo) = (site.data().join("leaf.jpg"), [&[0xff, 0xd8, 0xff][..], &[9; 2_999_997]].concat());
    let add = ["note", "add", "Spots on leaves", "--tag", "pests", "--photo", path.to_str().unwrap()];
    std::fs::write(&path, "not a picture").unwrap();
    assert!(site.run(&add).err.contains("not a JPEG"));
    assert_eq!(site.ok(&["note", "list"]), "");
    std::fs::write(&path, &photo).unwrap();
    let _daemon = site.start();
    let id = site.ok(&add);
    assert!(site.ok(&["note", "list", "pest"]).contains("files: leaf.jpg"));
    assert!(site.command(&["note", "photo", id.trim()]).output().unwrap().stdout == photo);
    site.ok(&["note", "delete", id.trim()]);
    assert_eq!(site.ok(&["note", "list"]), "");
}

#[test]
fn advice_is_reviewed_and_a_refused_export_prints_nothing() {
    let site = Site::with(SITE);
    site.ok(&["call", "submit_advice", r#"{"advice": "Water less"}"#]);
    site.ok(&["advice", "accept", "water less"]);
    assert_eq!(site.ok(&["advice", "list"]), "");
    assert_eq!(site.json(&["advice", "list", "--all", "--json"])[0]["status"], "accepted");
    assert_eq!(site.ok(&["csv", "runs", "--bom"]), "\u{feff}started,ended,output,seconds,cause,ending\n");
    let ran = site.run(&["csv", "history", "--device", "Nowhere"]);
    assert!(ran.code == 1 && ran.out.is_empty() && ran.err.contains("Nowhere"), "{ran:?}");
}
