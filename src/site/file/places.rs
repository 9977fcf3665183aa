//! `[[place]]`

use std::collections::HashMap;

use super::MOST_OF_A_KIND;
use super::names::{Names, SpareIds};
use super::table::Table;
use crate::{Place, PlaceId, PlaceKind, Site};

pub const KINDS: &[(&str, PlaceKind)] = &[
    ("site", PlaceKind::Site),
    ("zone", PlaceKind::Zone),
    ("facility", PlaceKind::Facility),
    ("bay", PlaceKind::Bay),
];

const DEEPEST: usize = 16;

pub fn read(file: &Table, current: &Site) -> Names<Place> {
    let mut places = Names::new("place");
    let tables =
        places.declare_all(file.tables("place", "this place", &["name", "kind", "in"], MOST_OF_A_KIND));
    let mut ids: SpareIds<_, _> =
        current.places.iter().map(|place| (place.name.key().clone(), place.id)).collect();
    for (name, table) in &tables {
        let id = ids.take(name.key()).unwrap_or_else(PlaceId::random);
        let kind = table.need("kind", "\"zone\"").and_then(|field| field.one_of(KINDS));
        places.define(name, kind.map(|kind| Place { id, name: name.clone(), kind, parent: None }));
    }
    for (name, table) in &tables {
        let parent = table.get("in").and_then(|field| places.resolve(field)).map(|parent| parent.id);
        places.define(name, places.get(name).map(|place| Place { parent, ..place.clone() }));
    }

    let parents: HashMap<_, _> = places.items().filter_map(|place| Some((place.id, place.parent?))).collect();
    for (place, table) in tables.iter().filter_map(|(name, table)| Some((places.get(name)?, table))) {
        let around: Vec<_> =
            std::iter::successors(place.parent, |id| parents.get(id).copied()).take(DEEPEST).collect();
        let (name, at) = (&place.name, table.at_key("in"));
        if around.contains(&place.id) {
            at.mistake(
                format_args!("\"{name}\" ends up inside itself"),
                "Remove `in` from the outermost place.",
            );
        } else if around.get(DEEPEST - 1).is_some_and(|last| !around[..DEEPEST - 1].contains(last)) {
            at.mistake(
                format_args!("\"{name}\" is nested too deep"),
                format_args!("Keep to {DEEPEST} levels."),
            );
        }
    }
    places
}
