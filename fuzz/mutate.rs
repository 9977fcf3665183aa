//! Changes to a file of settings that leave it well formed. Nearly every change of single bytes ends at a
//! syntax error, and never reaches a check of a value or the code behind it.

use std::ops::Range;
use std::sync::LazyLock;

use fastrand::Rng;

const NUMBERS: &str = "0 0.0 -0.0 1 -1 2 3 0.5 0.001 1e-9 5e-324 24 31 90 -90 99.9 100 101 180 -180 247 255 256 366 \
    1000 65535 65536 1e6 1e9 -1e9 2147483647 4294967296 9223372036854775807 1e308 -1e308 nan inf";
const TIMES: &str = "0s 0.0004s 1ms 100ms 1s 10s 59.9995s 1m 10m 1h 12h 86399.999s 24h 7d 30d 3660d -1s \
    00:00 00:00:01 02:30 23:59:59 24:00 01-01 02-29 12-31 0001-01-01 9999-12-31 -009999-01-01";
const ODD_TEXTS: &[&str] = &[
    "",
    " ",
    "İß",
    "관수.밸브",
    "e\u{301}",
    "a.b",
    ".",
    "\\\"",
    "\\\\",
    "'''",
    "\\n",
    "\u{200d}",
    "#+/",
    "1",
    "{topic}",
    "ﷺ",
    "Pacific/Apia",
    "Australia/Lord_Howe",
    "sunrise",
    "sunset",
    "continuous",
    "http://[::1]:0/%",
];
const MANUAL: &[&str] = &[
    include_str!("../docs/alarms.md"),
    include_str!("../docs/functions.md"),
    include_str!("../docs/irrigation.md"),
    include_str!("../docs/pi-hardware.md"),
    include_str!("../docs/profiles.md"),
    include_str!("../docs/sequences.md"),
    include_str!("../docs/site-file.md"),
];

/// Each `key = value` that the manual shows, in a sentence or on a line of its own.
static SETTINGS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let is_key = |key: &str| !key.is_empty() && key.bytes().all(|b| b.is_ascii_lowercase() || b == b'_');
    let pieces = MANUAL.iter().flat_map(|page| page.split(['`', '\n']));
    pieces.filter(|piece| piece.split_once(" = ").is_some_and(|(key, _)| is_key(key))).collect()
});

/// `None` leaves this turn to libFuzzer.
pub fn changed(text: &str, seed: u64) -> Option<String> {
    let random = &mut Rng::with_seed(seed);
    let pieces = |end: &str| -> Vec<Range<usize>> {
        let next = |at: &mut usize, piece: &str| Some(std::mem::replace(at, *at + piece.len())..*at);
        text.split_inclusive(end).scan(0, next).collect()
    };
    let line = random.choice(pieces("\n"))?;
    let (old, new) = match random.u8(..12) {
        0..6 => {
            let all = literals(text);
            let old = random.choice(&all)?.clone();
            let other = &text[random.choice(&all)?.clone()];
            let new =
                if random.u8(..4) == 0 { other.to_owned() } else { extreme(&text[old.clone()], random)? };
            (old, new)
        }
        6 => (line, String::new()),
        7 => (line.start..line.start, format!("{}\n", random.choice(&*SETTINGS)?)),
        8 => (line.start..line.start, text[random.choice(pieces("\n"))?].to_owned()),
        9 => (random.choice(pieces("\n\n"))?, String::new()),
        _ => return None,
    };
    Some([&text[..old.start], &new, &text[old.end..]].concat())
}

/// Of the same kind as `old`.
fn extreme(old: &str, random: &mut Rng) -> Option<String> {
    let mut one_of = |words: &'static str| random.choice(words.split(' ').collect::<Vec<_>>());
    Some(match old.strip_prefix('"') {
        None => one_of(NUMBERS)?.to_owned(),
        Some(inside) if inside.starts_with(|c: char| c.is_ascii_digit()) => format!("\"{}\"", one_of(TIMES)?),
        Some(_) => format!("\"{}\"", random.choice(ODD_TEXTS)?),
    })
}

/// The places of quoted texts and of numbers.
fn literals(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut from) = (Vec::new(), 0);
    while let Some(start) = text[from..].find(|c: char| c == '"' || c.is_ascii_digit()).map(|at| from + at) {
        let rest = &text[start + 1..];
        let length = if text[start..].starts_with('"') {
            rest.find(['"', '\n']).map(|at| at + 1)
        } else {
            rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '.')
        };
        from = start + 1 + length.unwrap_or(rest.len());
        found.push(start..from);
    }
    found
}
