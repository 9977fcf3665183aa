//! A CSV reference table, as spreadsheets save it.

use std::collections::BTreeMap;

use headgate_site::NameKey;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use super::numbers::Decimal;
use super::{SourceError, numbers};

const MOST_ROWS: usize = 20_000;
const MOST_COLUMNS: usize = 200;
const LARGEST_TABLE: usize = 4 << 20;
/// Of two that fit alike the last wins, since cells often hold commas.
const SEPARATORS: [u8; 4] = *b",|;\t";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub columns: Vec<String>,
    /// A number, a text, or null for each column.
    pub rows: Vec<Vec<Value>>,
}

/// Trimmed, without the empty cells at its end, and never empty.
pub(super) struct Line {
    pub number: u64,
    pub cells: Vec<String>,
}

impl Line {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    /// As opposed to a title or a remark.
    fn has_several(&self) -> bool {
        self.cells.iter().filter(|cell| !cell.is_empty()).count() > 1
    }

    pub fn fault(&self, what: impl std::fmt::Display) -> SourceError {
        SourceError(format!("line {}: {what}", self.number))
    }
}

pub fn read(text: &str, decimal: Option<Decimal>) -> Result<Table, SourceError> {
    if text.len() > LARGEST_TABLE {
        return Err(SourceError(format!("a table has {} MiB at most", LARGEST_TABLE >> 20)));
    }
    let fit = |separator: &u8| usual_width(&lines(text, *separator).take(200).collect::<Vec<_>>()).1;
    let separator = SEPARATORS.into_iter().max_by_key(fit).unwrap_or(b',');
    let mut lines: Vec<_> = lines(text, separator).take(MOST_ROWS + 2).collect();
    if lines.len() > MOST_ROWS + 1 {
        return Err(SourceError(format!("a table has {MOST_ROWS} rows at most")));
    }
    // Such a quote takes all the rest for one cell, so a line that is added is no longer a line of its own.
    let is_closed =
        self::lines(&format!("{text}\n."), separator).last().is_some_and(|line| line.cells == ["."]);
    if let Some(last) = lines.last().filter(|_| !is_closed) {
        return Err(last.fault("a quote is never closed"));
    }
    let (width, _) = usual_width(&lines);
    let start =
        lines.iter().position(|line| line.has_several() && line.cells.len() >= width).ok_or_else(|| {
            SourceError::new(
                "no header was found; a table has two columns or more, parted by commas, semicolons or tabs",
            )
        })?;
    let mut body = lines.split_off(start);
    let header = body.remove(0);
    body.retain(|line| line.cells != header.cells);
    if body.is_empty() {
        return Err(header.fault("no rows follow the header"));
    }
    let named = named_columns(&header, &body)?;
    let mut columns = numbers::typed_columns(&body, &named, decimal, separator == b',')?;
    let rows = body.iter().map(|_| columns.iter_mut().filter_map(Iterator::next).collect()).collect();
    Ok(Table { columns: named.iter().map(|&column| header.cells[column].clone()).collect(), rows })
}

fn lines(text: &str, separator: u8) -> impl Iterator<Item = Line> {
    let mut builder = csv::ReaderBuilder::new();
    let reader = builder.delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    // Text that is in memory and valid cannot fail to be read.
    reader.into_records().map_while(Result::ok).filter_map(|record| {
        let cells = record
            .iter()
            .take(MOST_COLUMNS + 1)
            .map(|cell| cell.split_whitespace().collect::<Vec<_>>().join(" "));
        let mut cells: Vec<_> = cells.collect();
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty())? + 1);
        // A record's position is that of the blank lines before it.
        let start = record.position()?;
        let blank =
            text.as_bytes().get(start.byte() as usize..)?.iter().take_while(|byte| **byte == b'\n').count();
        Some(Line { number: start.line() + blank as u64, cells })
    })
}

/// The commonest number of cells, and how many lines have it.
fn usual_width(lines: &[Line]) -> (usize, usize) {
    let mut counts = BTreeMap::new();
    for line in lines.iter().filter(|line| line.has_several()) {
        *counts.entry(line.cells.len()).or_insert(0) += 1;
    }
    counts.into_iter().rev().max_by_key(|(_, count)| *count).unwrap_or((0, 0))
}

/// The positions of the columns, without those that are empty throughout.
fn named_columns(header: &Line, body: &[Line]) -> Result<Vec<usize>, SourceError> {
    if header.cells.len() > MOST_COLUMNS {
        return Err(header.fault(format!("a table has {MOST_COLUMNS} columns at most")));
    }
    let is_year = |name: &str| name.parse().is_ok_and(|year: u16| (1900..2200).contains(&year));
    if let Some(number) = header.cells.iter().find(|name| numbers::is_number(name) && !is_year(name)) {
        return Err(header.fault(format!(
            "{number} is a number, so this is no header; name every column, and quote cells that hold the separator"
        )));
    }
    for line in body {
        if let Some(column) =
            (0..line.cells.len()).find(|&at| header.cell(at).is_empty() && !line.cell(at).is_empty())
        {
            return Err(line.fault(format!(
                "cell {} has no name in the header on line {}; name its column, or quote cells that hold the separator",
                column + 1,
                header.number
            )));
        }
    }
    let named: Vec<_> = (0..header.cells.len()).filter(|&at| !header.cell(at).is_empty()).collect();
    let keys: Vec<_> = named.iter().map(|&at| NameKey::new(header.cell(at))).collect();
    match (0..keys.len()).find(|&at| keys[..at].contains(&keys[at])) {
        Some(at) => Err(header.fault(format!("two columns are named {:?}", header.cell(named[at])))),
        None => Ok(named),
    }
}
