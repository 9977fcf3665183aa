//! Files that people upload: tables, documents and maps.

use std::sync::LazyLock;

use headgate_records::knowledge::chunks;
use headgate_records::map::file::import;
use headgate_records::map::{Geometry, Shape};
use headgate_records::sources::document::{self, Format};
use headgate_records::sources::table;
use headgate_records::words::{self, Query};
use headgate_site::{Site, file};

use super::site::DEMO;
use super::{Target, as_text, texts};
use crate::mutate;

pub const TABLE: Target = Target {
    name: "table",
    check: |input| as_text(input, table),
    seeds: || {
        texts([
            "Crop,Kc,Days\nTomato,1.15,135\n\"Bean, green\",1.05,\"1,200\"\n",
            "Titel\n\nArt;Preis;Code\nGurke;1.234,5;080400\nSalat;−0,5;#N/A\n",
            "작물\t2026\t값\n상추\t１２\t1e3\n",
        ])
    },
    change: None,
};

pub const DOCUMENT: Target = Target {
    name: "document",
    check: document,
    seeds: || {
        texts([
            "<title>x</title><nav>a<nav>b</nav></nav><h1>Pumps</h1><p>Lag &amp; lead<table><tr><td>1<svg/>"
                .to_owned(),
            "# 관수\n\n물을 아침에 준다.\n```\n# not a heading\n```\n## Drip\nWatering tomatoes.".to_owned(),
            "관수를 아침에 한다. ".repeat(110),
        ])
    },
    change: None,
};

pub const MAP: Target = Target {
    name: "map",
    check: |input| as_text(input, map),
    seeds: || {
        let lines = include_str!("../../src/daemon/demo.geojson").lines();
        let features = lines.filter(|line| line.contains("\"Feature\""));
        let in_parts = [
            r#""MultiLineString","coordinates":[[[13.4,52.52],[13.401,52.52]],[[13.4,52.521],[13.4,52.52,7]]]"#,
            r#""MultiPolygon","coordinates":[[[[13.4,52.52],[13.404,52.52],[13.4,52.524],[13.4,52.52]],
            [[13.401,52.521],[13.402,52.521],[13.401,52.522],[13.401,52.521]]
            ],
            [
            [[13.39,52.52],[13.391,52.52],[13.39,52.521],[13.39,52.52]]
            ]]"#,
        ];
        let in_parts = in_parts.map(|rest| format!(r#"{{"type":"Feature","geometry":{{"type":{rest}}}}}"#));
        texts(features.map(|line| line.trim_end_matches(',')).chain(in_parts.iter().map(String::as_str)))
    },
    change: Some(mutate::changed),
};

fn table(text: &str) -> bool {
    let Ok(table) = table::read(text, None) else { return false };
    assert!(table.columns.len() >= 2 && table.columns.iter().all(|name| !name.is_empty()));
    assert!(!table.rows.is_empty() && table.rows.iter().all(|row| row.len() == table.columns.len()));
    assert!(table.rows.len() < text.split(['\n', '\r']).count());
    true
}

fn document(input: &[u8]) -> bool {
    let Ok(text) = document::decode(input, None) else { return false };
    let letters = |text: &str| text.split_whitespace().collect::<String>();
    let plain = chunks::of_text("", &text);
    assert_eq!(plain.iter().map(|chunk| letters(&chunk.text)).collect::<String>(), letters(&text));
    let marked = [Format::Markdown, Format::Html].map(|format| document::read(input, format, None));
    for chunk in marked.iter().flatten().flatten().chain(&plain) {
        assert!((1..=1200).contains(&chunk.text.chars().count()));
    }
    // No word may be taken for the syntax of a search.
    let start: String = text.chars().take(100).collect();
    assert!(!words::index(&start).contains(|c: char| c.is_ascii_punctuation()));
    assert!(Query::new(&start).every_word().is_none_or(|query| !query.contains("\"\"")));
    true
}

fn map(text: &str) -> bool {
    static SITE: LazyLock<Site> = LazyLock::new(|| file::import(DEMO, &Site::default()).unwrap().site);
    static HOUSE: LazyLock<Geometry> = LazyLock::new(|| {
        import(str::from_utf8(&(MAP.seeds)()[0]).unwrap(), &SITE).unwrap().shapes.remove(0).geometry
    });
    let Ok(imported) = import(text, &SITE) else { return false };
    for shape in imported.shapes {
        let stored: Shape = serde_json::from_str(&serde_json::to_string(&shape).unwrap()).unwrap();
        assert!(stored == shape);
        let geometry = &shape.geometry;
        let figures = [geometry.area_m2(), geometry.length_m(), shape.flow_l_per_h()];
        assert!(figures.iter().flatten().all(|figure| figure.is_finite() && *figure >= 0.0), "{figures:?}");
        assert!(geometry.centre().latitude.abs() <= 90.0);
        assert!(geometry.share_in(&HOUSE).is_finite() && HOUSE.share_in(geometry).is_finite());
        // These have no second opinion, and must only not panic.
        let _ = (HOUSE.holds(geometry), geometry.holds(&HOUSE));
    }
    true
}
