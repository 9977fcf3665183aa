use crate::harness::{SITE, Site};

/// One page that draws `content`.
fn pdf(content: &str) -> String {
    let objects = [
        "<</Type/Catalog/Pages 2 0 R>>".to_owned(),
        "<</Type/Pages/Kids[3 0 R]/Count 1>>".to_owned(),
        "<</Type/Page/Parent 2 0 R/Contents 4 0 R/Resources<</Font<</F 5 0 R>>>>>>".to_owned(),
        format!("<</Length {}>>\nstream\n{content}\nendstream", content.len()),
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>".to_owned(),
    ];
    let (mut file, mut table) = ("%PDF-1.4\n".to_owned(), "xref\n0 6\n0000000000 65535 f \n".to_owned());
    for (number, object) in (1..).zip(objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!("{file}{table}trailer\n<</Size 6/Root 1 0 R>>\nstartxref\n{}\n%%EOF\n", file.len())
}

#[test]
fn a_pdf_is_read_and_a_broken_one_leaves_the_daemon_running() {
    let site = Site::with(SITE);
    let _daemon = site.start();
    let add = |text: &str| {
        let path = site.data().with_file_name("Guide.PDF");
        std::fs::write(&path, text).unwrap();
        site.run(&["source", "add", "Guide", "--file", path.to_str().unwrap()])
    };
    let sound = pdf("BT /F 12 Tf 72 700 Td (Sow kohlrabi) Tj 0 -14 Td [(thin) -20 (ly) -300 (in May)] TJ ET");
    assert_eq!(add(&sound).code, 0);
    // Each of these operators takes hundreds of bytes once it is parsed.
    let greedy = pdf(&"0 0 0 0 0 0 c\n".repeat(600_000));
    for (broken, cause) in
        [("%PDF-1.4 and no more", "cannot be read"), (&greedy, "256 MiB"), (&pdf(""), "no text")]
    {
        let ran = add(broken);
        assert!(ran.code == 1 && ran.err.contains(cause), "{ran:?}");
    }
    let found = site.json(&["knowledge", "search", "kohlrabi", "--json"]);
    assert_eq!(
        [&found[0]["heading"], &found[0]["content"]],
        ["Guide: page 1", "Sow kohlrabi\nthinly in May"]
    );
    assert!(site.on().is_empty());
}

#[test]
fn a_note_is_reviewed_with_no_daemon_and_found_after_a_salvage() {
    let site = Site::with(SITE);
    site.ok(&["call", "knowledge_shelve", r#"{"content": "아침에 콜라비를 심는다", "tags": "채소"}"#]);
    let waiting = site.ok(&["knowledge", "review"]);
    assert!(waiting.contains("unconfirmed") && waiting.contains("콜라비를"), "{waiting}");
    site.ok(&["knowledge", "confirm", &waiting[..8]]);
    assert_eq!(site.ok(&["knowledge", "review"]), "");

    let (copy, backup) = (Site::empty(), site.data().with_file_name("copy").display().to_string());
    site.ok(&["backup", "--salvage", &backup]);
    copy.ok(&["restore", &backup]);
    assert_eq!(
        copy.json(&["knowledge", "search", "콜라비는", "--json"])[0]["context_state"],
        "user_confirmed"
    );
}

#[test]
fn the_manual_answers_everyday_questions() {
    let site = Site::with(SITE);
    let _daemon = site.start();
    for (question, page) in [
        ("how do I restore backups?", "storage.md"),
        ("connect Claude Desktop", "connect.md"),
        ("forgot my password", "sign-in.md"),
        ("set up frost alarm", "alarms.md"),
        ("what happens after a power cut", "storage.md"),
        ("export history to a spreadsheet", "records.md"),
    ] {
        let found =
            site.json(&["call", "knowledge_search", &serde_json::json!({ "query": question }).to_string()]);
        let pages: Vec<_> =
            found["results"].as_array().unwrap().iter().map(|hit| &hit["attribution"]).collect();
        assert!(pages.iter().any(|own| own.as_str().unwrap().ends_with(page)), "{question}: {pages:?}");
    }
}
