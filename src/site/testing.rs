//! The example site and variations of it, for tests.

#![allow(clippy::unwrap_used, reason = "only tests call this")]

use crate::Site;
use crate::file::import;

pub const EXAMPLE: &str = include_str!("../../examples/site.toml");

pub fn load(text: &str, current: &Site) -> Site {
    import(text, current).unwrap_or_else(|mistakes| panic!("{mistakes}\n{text}")).site
}

pub fn example() -> Site {
    load(EXAMPLE, &Site::default())
}

/// The example with the first `from` replaced.
pub fn edited(from: &str, to: &str) -> String {
    assert!(EXAMPLE.contains(from), "the example has no {from:?}");
    EXAMPLE.replacen(from, to, 1)
}

/// The example with another sequence, called "Test", in place of its own.
pub fn with_sequence(body: &str) -> String {
    let (devices, _) = EXAMPLE.split_once("[[sequence]]").unwrap();
    format!("{devices}[[sequence]]\nname = \"Test\"\n{body}\n")
}
