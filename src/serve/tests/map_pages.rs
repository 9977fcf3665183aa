//! The map, plots, programs and notes.

use super::*;

#[tokio::test]
async fn tiles_are_allowed_only_from_an_active_layer_and_no_key_reaches_the_page() {
    let served = Served::new().await;
    let mut browser = served.signed_in("admin", "admin").await;
    let keyed = json!({ "url": "https://keyed.example/{z}/{x}/{y}?k={key}", "api_key": "a-made-up-key" });
    for (name, params) in
        [("Open", json!({ "url": "https://{s}.tiles.example/{z}/{x}/{y}.png" })), ("Keyed", keyed)]
    {
        served
            .site
            .run("create_gis_input", json!({ "layer_type": "gis_xyz", "name": name, "params": params }))
            .await;
    }
    let page = browser.get("/map").await;
    assert!(!page.head.contains("example") && !page.body.contains("example"), "{page:?}");
    for name in ["Open", "Keyed"] {
        served.site.run("activate_gis_input", json!({ "layer_id": name })).await;
    }
    let page = browser.get("/map").await;
    assert!(page.header("content-security-policy").contains("data: https://*.tiles.example;"), "{page:?}");
    assert!(!page.head.contains("keyed") && !page.body.contains("a-made-up-key"), "{page:?}");
    assert!(!browser.get("/history").await.head.contains("example"));
}

#[tokio::test]
async fn a_map_file_is_previewed_and_then_imported() {
    let served = Served::new().await;
    let mut browser = served.signed_in("admin", "admin").await;
    let point = json!({ "type": "Point", "coordinates": [13.4, 52.52] });
    let feature = json!({ "type": "Feature", "properties": { "name": "Pump" }, "geometry": point });
    let file = format!("\u{feff}{}", json!({ "type": "FeatureCollection", "features": [feature] }));
    browser.upload("/map/import", &[("dry_run", "true")], ("given", &file)).await.assert_says(&["+ device"]);
    browser.get("/map").await.assert_says(&["Nothing is drawn yet"]);
    assert_eq!(browser.upload("/map/import", &[], ("given", &file)).await.status, 303);
    browser.get("/map").await.assert_says(&["Show Pump on the map"]);
    assert_eq!(browser.upload("/map/import", &[], ("given", "{")).await.status, 400);
}

#[tokio::test]
async fn a_person_reviews_the_version_that_they_read_and_an_edit_overwrites_no_other() {
    let served = Served::new().await;
    let mut browser = served.signed_in("admin", "admin").await;
    let stages =
        json!([{ "name": "Seedling", "days": 9, "targets": { "temp_day": 22 } }, { "name": "Heading" }]);
    let program =
        json!({ "name": "Lettuce", "subject": "Lettuce", "source_note": "<i>A guess</i>", "stages": stages });
    served.site.call(&served.site.assistant().await, "create_program", program).await;
    let page = browser.get("/map/programs/Lettuce").await;
    page.assert_says(&["Written by an assistant", "Accept version 1", "&#60;i&#62;A guess"]);

    let editor = browser.get("/map/programs/Lettuce/edit").await;
    let own = [("program_id", "Lettuce"), ("version", editor.field("version").unwrap()), ("name", "Lettuce")];
    let stage = [("stage", "seedling"), ("stage.name", "Seedling"), ("stage.target.rh", "70")];
    let edit = [&own[..], &stage].concat();
    assert_eq!(browser.submit("/map/programs", &edit).await.status, 303);
    assert_eq!(browser.submit("/map/programs", &edit).await.status, 409);
    let saved = served.site.run("get_program", json!({ "program_id": "Lettuce" })).await;
    assert_eq!(saved["stages"][0]["targets"], json!({ "rh": 70.0 }));

    let accept = |version| [("program_id", "Lettuce"), ("version", version)];
    assert_eq!(browser.submit("/do/review_program", &accept("1")).await.status, 409);
    assert_eq!(browser.submit("/do/review_program", &accept("2")).await.status, 303);

    let plot = json!({ "subject": "Cos", "zone_id": "Bench A", "started_on": "2026-01-05", "program_id": "Lettuce" });
    served.site.run("create_plot", plot).await;
    browser.get("/map/plots").await.assert_says(&["Cos", "Seedling"]);
    browser.get("/map/plots/Cos").await.assert_says(&["Humidity, %", "do/end_plot"]);
}

#[tokio::test]
async fn a_note_whose_photo_is_refused_is_not_saved() {
    let served = Served::new().await;
    let mut browser = served.signed_in("admin", "admin").await;
    let note = [("note", "<b>Aphids</b>"), ("target_id", "Bench A")];
    browser.upload("/notes", &note, ("given", "no picture")).await.assert_says(&["the note was not saved"]);
    browser.get("/notes").await.assert_says(&["No note was found"]);
    assert_eq!(browser.upload("/notes", &note, ("given", "")).await.status, 303);
    browser.get("/notes?query=aphids").await.assert_says(&["&#60;b&#62;Aphids", "do/delete_note"]);

    let mut other = served.signed_in("Ed", "editor").await;
    assert!(!other.get("/notes").await.body.contains("do/delete_note"));
}
