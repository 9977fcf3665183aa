//! `note`, `advice` and `csv`.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use headgate_records::picture::longest_side;
use headgate_tool_tests::samples::PHOTO;

use crate::harness::{SITE, Site};

#[test]
fn a_note_keeps_its_photo_and_a_bad_photo_saves_nothing() {
    let site = Site::with(SITE);
    let path = site.data().join("leaf.jpg");
    let add = ["note", "add", "Spots on leaves", "--tag", "pests", "--photo", path.to_str().unwrap()];
    for (file, cause) in [(&b"not a picture"[..], "not a JPEG"), (b"\xff\xd8\xff\xe0", "cannot be read")] {
        std::fs::write(&path, file).unwrap();
        assert!(site.run(&add).err.contains(cause));
    }
    assert_eq!(site.ok(&["note", "list"]), "");
    // Some phones put a film behind the picture.
    std::fs::write(&path, [STANDARD.decode(PHOTO).unwrap(), vec![9; 15_000_000]].concat()).unwrap();
    let _daemon = site.start();
    let id = site.ok(&add);
    site.ok(&["note", "edit", id.trim(), "--text", "Mildew"]);
    assert!(site.ok(&["note", "list", "pest", "mildew"]).contains("files: leaf.jpg"));
    assert_eq!(
        longest_side(&site.command(&["note", "photo", id.trim()]).output().unwrap().stdout),
        Some(2048)
    );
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
    assert_eq!(
        site.ok(&["csv", "runs", "--bom"]),
        "\u{feff}started,ended,output,seconds,cause,ending,litres\n"
    );
    let ran = site.run(&["csv", "history", "--device", "Nowhere"]);
    assert!(ran.code == 1 && ran.out.is_empty() && ran.err.contains("Nowhere"), "{ran:?}");
}
