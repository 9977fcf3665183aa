//! What is wrong with a file, and where.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mistake {
    /// Counted from 1.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    pub cause: String,
    pub suggestion: Option<String>,
}

/// Shown one to a line.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mistakes {
    /// In line order.
    pub found: Vec<Mistake>,
    /// How many more there were.
    pub omitted: usize,
}

impl Mistakes {
    pub const MOST_LISTED: usize = 100;

    pub(super) fn count(&self) -> usize {
        self.found.len() + self.omitted
    }

    /// Past the cap nothing is worded, so that a hopeless file is refused quickly.
    pub(super) fn add(&mut self, word: impl FnOnce() -> Mistake) {
        if self.found.len() < Self::MOST_LISTED {
            let mistake = word();
            let place = |mistake: &Mistake| (mistake.line, mistake.column);
            let index = self.found.partition_point(|other| place(other) <= place(&mistake));
            self.found.insert(index, mistake);
        } else {
            self.omitted += 1;
        }
    }
}

impl Mistake {
    /// For a file that nobody has seen, whose line numbers would only puzzle.
    pub fn unplaced(&self) -> String {
        format!("{}. {}", self.unplaced_cause(), self.suggestion.as_deref().unwrap_or_default())
    }

    pub fn unplaced_cause(&self) -> String {
        let mut cause = self.cause.clone();
        for lead in [" (line ", " on line "] {
            if let Some((before, after)) = cause.split_once(lead) {
                let rest = after.trim_start_matches(|c: char| c.is_ascii_digit());
                cause = format!("{before}{}", rest.strip_prefix(')').unwrap_or(rest));
            }
        }
        cause
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}.", self.line, self.cause)?;
        self.suggestion.iter().try_for_each(|suggestion| write!(f, " {suggestion}"))
    }
}

impl fmt::Display for Mistakes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.found.iter().map(Mistake::to_string).collect();
        f.write_str(&lines.join("\n"))?;
        match self.omitted {
            0 => Ok(()),
            more => write!(f, "\nand {more} more"),
        }
    }
}

impl std::error::Error for Mistakes {}
