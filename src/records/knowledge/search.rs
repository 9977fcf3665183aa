//! FTS5 says which rows hold a term, and the ranking is BM25 worked out here. FTS5's own would count
//! other people's personal items, whose words could then be guessed from the order of results.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use headgate_site::{Name, Site};
use headgate_store::StoreError;
use jiff::Timestamp;
use rusqlite::Connection;

use super::{Content, Item, Manual, index, table};
use crate::words::Query;

/// So many of the rows with the rarest terms are read, and ranked in full.
const CANDIDATES: usize = 50;
const HEADING_WEIGHT: f64 = 3.0;
/// BM25's k1 and b, and a chunk's usual number of terms.
const SATURATION: f64 = 1.2;
const LENGTH_EFFECT: f64 = 0.6;
const USUAL_LENGTH: f64 = 150.0;
/// Of two passages that fit alike, the site's own comes first.
const MANUAL_WEIGHT: f64 = 0.7;

pub struct Question {
    pub query: Query,
    /// Only items with one of these are searched.
    pub tags: Vec<Name>,
    pub reader: Name,
    /// As the reader sees it.
    pub site: Arc<Site>,
    pub manual: &'static Manual,
    pub confirmed_only: bool,
    pub now: Timestamp,
    pub most: usize,
}

#[derive(Debug)]
pub enum Found {
    Item(Box<Item>),
    Manual(&'static Content),
}

/// One index, as this reader may search it.
struct Shelf<'a> {
    db: &'a Connection,
    rows: usize,
    weight: f64,
    hidden: HashSet<i64>,
    /// Empty for all.
    scope: HashSet<i64>,
}

/// A shelf's position, and a row in it.
type Place = (usize, i64);

impl Shelf<'_> {
    fn holding(&self, term: &str) -> Result<Vec<i64>, StoreError> {
        let mut rows = index::holding(self.db, term)?;
        rows.retain(|row| !self.hidden.contains(row));
        Ok(rows)
    }
}

/// The best first; and whether the tags were dropped, because nothing that may be cited has any of them.
pub fn search(db: &Connection, question: &Question) -> Result<(Vec<Found>, bool), StoreError> {
    let manual = question.manual.indexed()?;
    let manual_index = manual.index.lock();
    let (rows, hidden) = table::rows_and_hidden(db, question)?;
    let shelf = |db, rows, weight, hidden| Shelf { db, rows, weight, hidden, scope: HashSet::new() };
    let mut shelves = [
        shelf(db, rows - hidden.len(), 1.0, hidden),
        shelf(&*manual_index, manual.passages.len(), MANUAL_WEIGHT, HashSet::new()),
    ];
    for shelf in &mut shelves {
        for tag in &question.tags {
            let tagged = shelf.holding(&index::tag_term(tag))?;
            shelf.scope.extend(tagged);
        }
    }
    let is_scoped = shelves.iter().any(|shelf| !shelf.scope.is_empty());

    let (rarities, candidates) = gather(&shelves, &question.query, is_scoped)?;
    let mut ranked = Vec::new();
    for (shelf, row) in best(candidates, CANDIDATES) {
        let terms = index::terms_in(shelves[shelf].db, row)?;
        ranked.push(((shelf, row), shelves[shelf].weight * bm25(&terms, &rarities)));
    }
    let found = best(ranked, question.most).map(|(shelf, row)| match shelf {
        0 => table::numbered(db, row).map(|item| Found::Item(Box::new(item))),
        _ => Ok(Found::Manual(&manual.passages[row as usize])),
    });
    Ok((found.collect::<Result<_, _>>()?, !is_scoped && !question.tags.is_empty()))
}

type Rarities = Vec<(String, f64)>;

/// How rare each term is, and a first score for each row that holds any.
fn gather(
    shelves: &[Shelf],
    query: &Query,
    is_scoped: bool,
) -> Result<(Rarities, Vec<(Place, f64)>), StoreError> {
    let all = shelves.iter().map(|shelf| shelf.rows).sum::<usize>() as f64;
    let holding = |term: &str| -> Result<Vec<Place>, StoreError> {
        let mut places = Vec::new();
        for (position, shelf) in shelves.iter().enumerate() {
            places.extend(shelf.holding(term)?.into_iter().map(|row| (position, row)));
        }
        Ok(places)
    };
    let (mut rarities, mut scores) = (Vec::new(), HashMap::<Place, f64>::new());
    for term in query.terms() {
        let (anywhere, in_heading) = (holding(&term)?, holding(&format!("{}{term}", index::HEADING_MARK))?);
        let rarity = ((all + 1.0) / (anywhere.len() as f64 + 0.5)).ln();
        for (places, share) in [(anywhere, 1.0), (in_heading, 0.6)] {
            for (shelf, row) in places {
                if !is_scoped || shelves[shelf].scope.contains(&row) {
                    *scores.entry((shelf, row)).or_default() += rarity * share * shelves[shelf].weight;
                }
            }
        }
        rarities.push((term, rarity));
    }
    Ok((rarities, scores.into_iter().collect()))
}

/// Of equal scores, the newest first.
fn best(mut scored: Vec<(Place, f64)>, most: usize) -> impl Iterator<Item = Place> {
    let order = |(a, a_score): &(Place, f64), (b, b_score): &(Place, f64)| {
        b_score.total_cmp(a_score).then(a.0.cmp(&b.0)).then(b.1.cmp(&a.1))
    };
    if scored.len() > most {
        scored.select_nth_unstable_by(most, order);
        scored.truncate(most);
    }
    scored.sort_unstable_by(order);
    scored.into_iter().map(|(place, _)| place)
}

fn bm25(terms: &str, rarities: &Rarities) -> f64 {
    let (mut counts, mut length) = (vec![0.0; rarities.len()], 0.0);
    for term in terms.split(' ') {
        // A heading's term is there twice: marked, and plain.
        let (term, weight) =
            term.strip_prefix(index::HEADING_MARK).map_or((term, 1.0), |term| (term, HEADING_WEIGHT - 1.0));
        if let Some(position) = rarities.iter().position(|(wanted, _)| wanted == term) {
            counts[position] += weight;
        }
        length += 1.0;
    }
    let damping = SATURATION * (1.0 - LENGTH_EFFECT + LENGTH_EFFECT * length / USUAL_LENGTH);
    counts.iter().zip(rarities).map(|(count, (_, rarity))| rarity * count / (count + damping)).sum()
}
