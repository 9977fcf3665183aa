//! Times the search of a library of 10,000 chunks, in English and Korean, and of the manual with it.

use std::time::Instant;

use anyhow::{Result, ensure};
use headgate_records::Stamp;
use headgate_records::knowledge::{self, Content, Item, Provenance, Question, Visibility};
use headgate_records::words::Query;
use headgate_site::Name;
use headgate_store::{Folder, Store};

const CHUNKS: usize = 10_000;
const VOCABULARY: usize = 20_000;
const ROUNDS: usize = 200;

/// Whether it is searched under tags, and ranks in the vocabulary: the first is in nearly every chunk of its
/// language.
const QUERIES: &[(&str, bool, &[usize])] = &[
    ("a rare word", false, &[5000]),
    ("three words", false, &[30, 300, 3000]),
    ("a long question", false, &[1, 3, 9, 25, 70, 200, 600, 1800]),
    ("a long question, with tags", true, &[1, 3, 9, 25, 70, 200, 600, 1800]),
    ("the eight commonest words", false, &[1, 2, 3, 4, 5, 6, 7, 8]),
];
/// A question's start, and whether its odd and its even words are Korean.
const LANGUAGES: [(&str, &str, [bool; 2]); 3] = [
    ("English", "how do I ", [false, false]),
    ("Korean", "어떻게 ", [true, true]),
    ("Mixed", "", [true, false]),
];
const PARTICLES: [&str; 4] = ["를 ", "는 ", "에서 ", " "];
const TAGS: [&str; 4] = ["tomato", "딸기", "pests", "관수"];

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
    let endings = if is_korean { PARTICLES } else { [" ", " ", " ", ". "] };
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
        db.execute("INSERT INTO users (name_key, name, role) VALUES ('kim', 'kim', 'editor')", [])?;
        let mut random = fastrand::Rng::with_seed(1);
        (0..CHUNKS).try_for_each(|number| {
            let mut text = |words| text(&mut random, words, number % 2 == 1);
            let tags = vec![Name::literal(TAGS[number % TAGS.len()])];
            let content = Content { heading: text(4), text: text(160), tags, ..Content::default() };
            let item =
                |provenance, by| Item::new(provenance, content.clone(), Stamp::now(&Name::literal(by)));
            // A tenth is someone else's and a tenth unconfirmed, since each search must sort those out.
            let item = match number / 2 % 10 {
                0 => Item { visibility: Visibility::Personal, ..item(Provenance::UserProvided, "kim") },
                1 => item(Provenance::AiCurated, "admin"),
                _ => item(Provenance::UserProvided, "admin"),
            };
            knowledge::insert(db, &item)
        })
    });
    filled.wait()?;

    println!("The first search, which indexes the manual: {:.1} ms\n", milliseconds(&store, "pump", false)?);
    println!("| Query over {CHUNKS} chunks | Median, ms | 99th percentile, ms |\n|---|---|---|");
    for (language, start, are_korean) in LANGUAGES {
        for &(name, is_tagged, ranks) in QUERIES {
            // Other words each round, so that no cache holds the answer.
            let query = |round: usize| {
                let words = ranks.iter().enumerate().map(|(at, &rank)| {
                    let is_korean = are_korean[at % 2];
                    let ending = if is_korean { PARTICLES[(at + round) % PARTICLES.len()] } else { " " };
                    word(rank + round % (1 + rank / 10), is_korean) + ending
                });
                start.to_owned() + &words.collect::<String>()
            };
            let times = (0..ROUNDS).map(|round| milliseconds(&store, &query(round), is_tagged));
            let mut times = times.collect::<Result<Vec<_>>>()?;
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

fn milliseconds(store: &Store, query: &str, is_tagged: bool) -> Result<f64> {
    let started = Instant::now();
    let question = Question {
        manual: &headgate::daemon::MANUAL,
        query: Query::new(query),
        tags: TAGS[..2].iter().filter(|_| is_tagged).map(|tag| Name::literal(tag)).collect(),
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
