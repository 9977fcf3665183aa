//! The files that list what is timed.
//!
//! A line is a call. `$name` is a value, and `$day+1` is tomorrow. A line that ends in `=> name /pointer` keeps that
//! part of its reply as `$name`. `left out (why): a, b` names what is not timed.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use jiff::{Timestamp, ToSpan};
use serde_json::Value;

use crate::daemon::{Headgate, output};

const LEFT_OUT: &str = "left out (";
/// A black PNG of 2400 by 24 pixels, in base64.
const PHOTO: &str = "iVBORw0KGgoAAAANSUhEUgAACWAAAAAYAQAAAABW3/u8AAAAHUlEQVR42u3BAQEAAACCIP+vbkhAAQAAAAAAAO8GHDgAAbTNBzwAAAAASUVORK5CYII=";

#[derive(Clone, Copy)]
pub struct Line {
    pub call: &'static str,
    keeps: Option<(&'static str, &'static str)>,
}

pub fn lines(script: &'static str) -> impl Iterator<Item = Line> {
    let is_call = |line: &&str| !line.is_empty() && !line.starts_with('#') && !line.starts_with(LEFT_OUT);
    script.lines().filter(is_call).map(|line| match line.split_once(" => ") {
        Some((call, keeps)) => Line { call, keeps: keeps.split_once(' ') },
        None => Line { call: line, keeps: None },
    })
}

/// Names, and why.
pub fn left_out(script: &'static str) -> impl Iterator<Item = (Vec<&'static str>, &'static str)> {
    let lists = script.lines().filter_map(|line| line.strip_prefix(LEFT_OUT)?.split_once("): "));
    lists.map(|(why, names)| (names.split(", ").collect(), why))
}

/// Fails unless each of `names` begins a line or is left out.
pub fn check_covers(scripts: &[&'static str], names: &[String]) -> Result<()> {
    let calls = scripts.iter().flat_map(|script| lines(script)).map(|line| line.call);
    let excused = scripts.iter().flat_map(|script| left_out(script)).flat_map(|(names, _)| names);
    let known: Vec<_> = calls.chain(excused).map(|call| format!("{call} ")).collect();
    let missed: Vec<_> =
        names.iter().filter(|name| !known.iter().any(|call| call.starts_with(&format!("{name} ")))).collect();
    ensure!(!names.is_empty() && missed.is_empty(), "the benchmark has no line for {missed:?}");
    Ok(())
}

pub fn day(ahead: i32) -> String {
    let now = Timestamp::now().in_tz("Europe/Berlin").unwrap_or_default();
    now.date().saturating_add(ahead.days()).to_string()
}

/// For names that no earlier round or run has used.
pub fn unique_word() -> String {
    std::iter::repeat_with(fastrand::lowercase).take(8).collect()
}

pub struct Values(BTreeMap<String, String>);

impl Values {
    /// Also writes the files that commands take into `scratch`.
    pub fn new(headgate: &Headgate, scratch: &Path) -> Result<Self> {
        let mut values = Self(BTreeMap::new());
        for ahead in [-364, -30, -7, -3, -1, 0, 1, 2, 3, 15, 30] {
            values.set(&format!("day{ahead:+}"), day(ahead));
        }
        for (name, days) in [("now", 0), ("half_a_year_ago", 180), ("a_year_ago", 365)] {
            values.set(name, Timestamp::now().as_second() - days * 86_400);
        }
        values.set("scratch", scratch.display());
        values.set("png", PHOTO);
        std::fs::write(scratch.join("photo"), BASE64_STANDARD.decode(PHOTO)?)?;
        values.set("word", unique_word());
        for (name, command) in [("site", &["export"][..]), ("map", &["map", "export"])] {
            let text = output(headgate.command().args(command))?;
            std::fs::write(scratch.join(name), &text)?;
            values.set(&format!("{name}_text"), Value::from(text));
        }
        Ok(values)
    }

    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.0.insert(format!("${name}"), value.to_string());
    }

    /// In reverse, so that a name comes before any that it starts with.
    pub fn fill(&self, text: &str) -> String {
        self.0.iter().rev().fold(text.to_owned(), |text, (name, value)| text.replace(name, value))
    }

    pub fn keep(&mut self, line: Line, reply: &Value) -> Result<()> {
        if let Some((name, pointer)) = line.keeps {
            let value = reply.pointer(pointer).with_context(|| format!("no {pointer} in {reply}"))?;
            self.set(name, value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        }
        Ok(())
    }
}
