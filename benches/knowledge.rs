//! Times the search of a library of 10,000 chunks, in English and Korean, and of the manual with it.

use std::time::Instant;

use anyhow::{Result, ensure};
use headgate_records::Stamp;
use headgate_records::knowledge::{self, Content, Item, Provenance, Question};
use headgate_records::words::Query;
use headgate_site::Name;
use headgate_store::{Folder, Store};

const CHUNKS: usize = 10_000;
const VOCABULARY: usize = 20_000;
const ROUNDS: usize = 200;

/// Ranks in the vocabulary: the first is in nearly every chunk of its language.
const QUERIES: &[(&str, &[usize])] = &[
    ("a rare word", &[5000]),
    ("three words", &[30, 300, 3000]),
    ("the eight commonest words", &[1, 2, 3, 4, 5, 6, 7, 8]),
];

fn word(rank: usize, is_korean: bool) -> String {
    let syllable = |number: usize| char::from_u32('가' as u32 + (number % 400 * 27) as u32).unwrap_or('가');
    if is_korean {
        [syllable(rank), syllable(rank / 400 + 7 * rank)].iter().collect()
    } else {
        format!("word{rank}")
    }
}

/// Words fall off with their rank, as in real text.
fn text(random: &mut fastrand::Rng, words: usize, is_korean: bool) -> String {
    let endings = if is_korean { ["를 ", "는 ", "에서 ", " "] } else { [" ", " ", " ", ". "] };
    let mut next =
        || word((VOCABULARY as f64).powf(random.f64()) as usize, is_korean) + endings[random.usize(..4)];
    (0..words).map(|_| next()).collect()
}

fn main() -> Result<()> {
    // `cargo test --benches` does not give it.
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(());
    }
    let directory = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let store = Store::create(&Folder::create(directory.path().join("data"))?)?;
    let filled = store.write(|db| {
        let mut random = fastrand::Rng::with_seed(1);
        (0..CHUNKS).try_for_each(|number| {
            let mut text = |words| text(&mut random, words, number % 2 == 1);
            let content = Content { heading: text(4), text: text(160), ..Content::default() };
            knowledge::insert(
                db,
                &Item::new(Provenance::UserProvided, content, Stamp::now(&Name::literal("admin"))),
            )
        })
    });
    filled.wait()?;

    println!("The first search, which indexes the manual: {:.1} ms\n", milliseconds(&store, "pump")?);
    println!("| Query over {CHUNKS} chunks | Median, ms | 99th percentile, ms |\n|---|---|---|");
    for (language, is_korean) in [("English", false), ("Korean", true)] {
        for (name, ranks) in QUERIES {
            let query: String = ranks.iter().map(|&rank| word(rank, is_korean) + " ").collect();
            let mut times = (0..ROUNDS).map(|_| milliseconds(&store, &query)).collect::<Result<Vec<_>>>()?;
            times.sort_by(f64::total_cmp);
            println!(
                "| {language}, {name} | {:.2} | {:.2} |",
                times[ROUNDS / 2],
                times[ROUNDS * 99 / 100 - 1]
            );
        }
    }
    Ok(())
}

fn milliseconds(store: &Store, query: &str) -> Result<f64> {
    let started = Instant::now();
    let question = Question {
        manual: &headgate::daemon::MANUAL,
        query: Query::new(query),
        tags: Vec::new(),
        reader: Name::literal("admin"),
        site: Default::default(),
        confirmed_only: false,
        now: jiff::Timestamp::now(),
        most: 3,
    };
    let (found, _) = store.read_blocking(|db| knowledge::search(db, &question))?;
    ensure!(found.len() == 3, "{query} found too little");
    Ok(started.elapsed().as_secs_f64() * 1e3)
}
