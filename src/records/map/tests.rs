use headgate_site::{Position, Site};
use serde_json::{Value, json};

use super::*;

const BERLIN: Position = Position { latitude: 52.52, longitude: 13.40 };

/// From metres east and north of [`BERLIN`], by the WGS 84 lengths of a degree there.
fn polygon(corners: &[(f64, f64)]) -> Geometry {
    let ring =
        corners.iter().chain(&corners[..1]).map(|(x, y)| [13.40 + x / 67_879.6, 52.52 + y / 111_277.0]);
    Geometry::read(&json!({ "type": "Polygon", "coordinates": [ring.collect::<Vec<_>>()] }), Some(BERLIN))
        .unwrap()
}

#[track_caller]
fn assert_near(value: f64, expected: f64) {
    assert!((value - expected).abs() <= expected * 0.002, "{value} is not {expected}");
}

#[test]
fn a_geometry_is_written_as_it_was_read() {
    let ring = |x: f64, side: f64| json!([[x, 1.0], [x + side, 1.0], [x + side, 1.0 + side], [x, 1.0]]);
    for (kind, coordinates) in [
        ("Point", json!([13.4, 52.5])),
        ("LineString", ring(0.0, 1.0)),
        ("MultiLineString", json!([ring(0.0, 1.0), ring(2.0, 1.0)])),
        ("Polygon", json!([ring(0.0, 4.0), ring(2.0, 1.0)])),
        ("MultiPolygon", json!([[ring(0.0, 4.0), ring(2.0, 1.0)], [ring(6.0, 1.0)]])),
    ] {
        let given = json!({ "type": kind, "coordinates": coordinates });
        assert_eq!(json!(serde_json::from_value::<Geometry>(given.clone()).unwrap()), given);
    }
}

#[test]
fn a_scatter_finds_what_an_outline_holds() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut triangle = |side: f64| {
        let (x, y) = (random.f64() * 100.0, random.f64() * 100.0);
        polygon(&[(x, y), (x + side, y), (x, y + side)])
    };
    let small: Vec<_> = (0..200).map(|_| triangle(1.0)).collect();
    let (scatter, mut found) = (Scatter::of(small.iter()), 0);
    for area in (0..20).map(|_| triangle(40.0)) {
        let mut held = scatter.held_by(&area);
        held.sort_unstable();
        assert_eq!(held, Vec::from_iter((0..small.len()).filter(|at| area.holds(&small[*at]))));
        found += held.len();
    }
    assert!(found > 100, "{found}");
}

#[test]
fn a_wrong_geometry_is_refused_with_its_cause() {
    let point = |x: f64, y: f64| json!({ "type": "Point", "coordinates": [x, y] });
    let area = |rings: Value| json!({ "type": "Polygon", "coordinates": rings });
    let seoul = Position { latitude: 37.57, longitude: 126.98 };
    let long_line: Vec<_> = (0..2001).map(|step| [13.4 + f64::from(step) * 1e-6, 52.52]).collect();
    for (given, site, cause) in [
        (point(52.52, 13.40), Some(BERLIN), "swapped"),
        (point(37.57, 126.98), Some(seoul), "swapped"),
        (point(37.57, 126.98), None, "swapped"),
        (point(391_779.0, 5_820_072.0), None, "projected CRS"),
        (point(2.35, 48.86), Some(BERLIN), "km from the site"),
        (json!({ "type": "Point", "coordinates": [13.4] }), None, "not GeoJSON"),
        (json!({ "type": "Point", "coordinates": [] }), None, "not GeoJSON"),
        (json!({ "type": "LineString", "coordinates": long_line }), None, "2001 points"),
        (json!({ "type": "GeometryCollection", "geometries": [] }), None, "split it"),
        (area(json!([])), None, "0 points"),
        (area(json!([[]])), None, "0 points"),
        (area(json!([[[13.4, 52.5], [13.4, 52.6]]])), None, "not valid"),
        (
            area(json!([[[13.4, 52.5], [13.5, 52.6], [13.5, 52.5], [13.4, 52.6], [13.4, 52.5]]])),
            None,
            "not valid",
        ),
    ] {
        let error = Geometry::read(&given, site).unwrap_err().0;
        assert!(error.contains(cause), "{given}: {error}");
    }
}

#[test]
fn a_point_with_one_number_is_refused_in_every_kind_of_geometry() {
    let line = json!([[13.4, 52.5], [13.5], [13.5, 52.6], [13.4, 52.5]]);
    for (kind, coordinates) in [
        ("MultiPoint", json!([[13.4, 52.5], []])),
        ("LineString", json!(line)),
        ("MultiLineString", json!([line])),
        ("Polygon", json!([line])),
        ("MultiPolygon", json!([[line]])),
    ] {
        let alone = json!({ "type": kind, "coordinates": coordinates });
        for given in [json!({ "type": "GeometryCollection", "geometries": [alone] }), alone] {
            let error = Geometry::read(&given, None).unwrap_err().0;
            assert!(error.contains("lacks a longitude or a latitude"), "{given}: {error}");
        }
    }
}

#[test]
fn a_flawed_part_of_an_area_is_named_wherever_it_stands() {
    let sound = json!([[[13.616, 52.52], [13.402, 52.521], [13.001, 52.522], [13.401, 52.521]]]);
    let crossing = json!([[13.401, 52.52], [13.402, 52.521], [13.001, 52.522], [13.401, 52.522]]);
    let far = json!([[13.4, 52.6], [13.5, 52.6], [13.5, 52.7]]);
    let dot = json!([[13.4, 52.52], [13.4, 52.52], [13.4, 52.52], [13.4, 52.52]]);
    for flawed in [json!([dot, crossing]), json!([crossing]), json!([[], far])] {
        for (parts, named) in [(json!([sound, flawed]), "part 2"), (json!([flawed, sound]), "part 1")] {
            let given = json!({ "type": "MultiPolygon", "coordinates": parts });
            let error = Geometry::read(&given, None).unwrap_err().0;
            assert!(error.contains(&format!("not valid in {named}")), "{given}: {error}");
        }
    }
}

#[test]
fn a_wrong_file_is_refused_with_its_cause() {
    let file = |properties: Value| {
        let geometry = json!({ "type": "Point", "coordinates": [13.4, 52.52] });
        json!({ "type": "Feature", "properties": properties, "geometry": geometry }).to_string()
    };
    let utm = json!({ "type": "FeatureCollection", "features": [],
        "crs": { "type": "name", "properties": { "name": "urn:ogc:def:crs:EPSG::25833" } } });
    for (text, cause) in [
        (utm.to_string(), "EPSG::25833"),
        ("<?xml version='1.0'?><kml/>".into(), "KML"),
        ("[".repeat(100_000), "not JSON"),
        (" \r\n".into(), "is empty"),
        ("```json\n{}\n```".into(), "not with \"```json\""),
        (file(json!({ "type": "place", "name": "" })), "it has no name"),
        ("[1]".into(), "FeatureCollection"),
        (file(json!({ "type": "place", "name": "Shed" })), "no place \"Shed\""),
        (file(json!({ "type": "pipe" })), "is a LineString"),
        (file(json!({ "type": "tree" })), "its type is tree"),
        (file(json!({ "type": "sprinkler", "radius_m": -1 })), "above zero"),
        (file(json!({ "type": "sprinkler", "flow_l_per_h": "1,200" })), "decimals or thousands"),
    ] {
        let error = file::import(&text, &Site::default()).err().unwrap().0;
        assert!(error.contains(cause), "{error}");
    }
    let read = |text: &str| file::import(text, &Site::default()).unwrap().shapes;
    let untidy = file(
        json!({ "NAME": " S1 ", "Type": "Sprinkler", "radius_m": "2,5", "valve": null, "address": "", "fid": 3 }),
    );
    assert_eq!(
        read(&format!("\u{feff}{untidy}\r\n")),
        read(&file(json!({ "name": "S1", "type": "sprinkler", "radius_m": 2.5 })))
    );
}

#[test]
fn a_turned_field_is_measured_split_and_planted_along_its_sides() {
    // 50 m by 10 m, with its long side on the 3-4-5 slope.
    let field = polygon(&[(0.0, 0.0), (40.0, 30.0), (34.0, 38.0), (-6.0, 8.0)]);
    assert_near(field.area_m2().unwrap(), 500.0);
    let ground = Ground::new(&field, Heading::LongSide, 0.0).unwrap();
    assert_near(ground.bearing(), 53.1);
    let strips = ground.split(Cut::AsManyAsFit(3.0)).unwrap();
    assert_eq!(strips.len(), 3);
    for strip in &strips {
        assert_near(strip.geometry.area_m2().unwrap(), 150.0);
        assert_near(strip.geometry.share_in(&field), 1.0);
    }
    assert!(!strips[0].geometry.overlaps(&strips[1].geometry));
    let across = Ground::new(&field, Heading::ShortSide, 1.0).unwrap().split(Cut::Parts(4)).unwrap();
    assert_near(across[3].geometry.area_m2().unwrap(), 12.0 * 8.0);
    let planting = ground.plant(Spacing { bed_pitch: 2.0, rows_per_bed: 2, between_plants: 0.5 }).unwrap();
    assert_eq!((planting.rows, planting.plants), (10, 1000));

    for cut in [
        Cut::Parts(0),
        Cut::Parts(usize::MAX),
        Cut::AsManyAsFit(0.0),
        Cut::AsManyAsFit(11.0),
        Cut::Widths(vec![6.0, 5.0]),
    ] {
        assert!(ground.split(cut).is_err());
    }
    assert!(Ground::new(&field, Heading::LongSide, 6.0).is_err());
}

#[test]
fn a_gabled_house_has_the_volume_and_cover_that_geometry_gives() {
    let outline = polygon(&[(0.0, 0.0), (20.0, 0.0), (20.0, 8.0), (0.0, 8.0)]);
    let design = Facility {
        eave_height_m: Some(2.0),
        ridge_height_m: Some(5.0),
        u_value: Some(5.0),
        heating_kw: Some(33.6),
        ..Facility::default()
    };
    let capacity = design.capacity(&outline).unwrap();
    assert_near(capacity.volume_m3.unwrap(), 560.0);
    // Walls 112, gables 24, and two slopes of 5 m by 20 m.
    assert_near(capacity.cover_area_m2.unwrap(), 336.0);
    assert_near(capacity.heating_lift_c.unwrap(), 20.0);
    assert_eq!(capacity.fan_air_changes_per_h, None);
}
