//! History and runs as CSV, for the command line and the console.

use std::borrow::Cow;
use std::fmt::Write;

use anyhow::Result;
use headgate_tools::people::{ExportHistory, ExportRuns};
use headgate_tools::{ReadTool, Tool};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Without it, Excel misreads names that are not ASCII.
pub const BYTE_ORDER_MARK: &str = "\u{feff}";

/// About what they take of a line, in bytes.
const TIME_AND_VALUE: usize = 40;

/// A tool that gives a table, a page at a time.
pub trait Sheet: Tool<Output: DeserializeOwned> + ReadTool + Serialize + Clone + Sync {
    const HEADING: &str;

    /// The page's lines, and the call for the next page if there is one.
    fn turn(self, page: Self::Output) -> Result<(String, Option<Self>)>;
}

enum Cell<'a> {
    Text(&'a str),
    Number(f64),
}

use Cell::{Number, Text};

impl Cell<'_> {
    /// An apostrophe keeps a spreadsheet from running text as a formula.
    fn written(&self) -> Cow<'_, [u8]> {
        match self {
            Text(text) if text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) => {
                format!("'{text}").into_bytes().into()
            }
            Text(text) => text.as_bytes().into(),
            Number(number) => number.to_string().into_bytes().into(),
        }
    }
}

/// All text is quoted, so that a spreadsheet that splits at semicolons finds no formula in it either.
fn lines<'a, const N: usize>(rows: impl IntoIterator<Item = [Cell<'a>; N]>) -> Result<String> {
    let mut writer =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
    for row in rows {
        writer.write_record(row.iter().map(Cell::written))?;
    }
    Ok(String::from_utf8(writer.into_inner().map_err(|error| error.into_error())?)?)
}

impl Sheet for ExportHistory {
    const HEADING: &str = "time,sensor,place,measurement,value,unit,kind";

    fn turn(self, page: Self::Output) -> Result<(String, Option<Self>)> {
        let mut text = String::new();
        for series in &page.rows {
            // Only the time and the value differ from line to line, and neither needs escaping.
            let place = series.place.as_deref().unwrap_or_default();
            let names = lines([[series.sensor.as_str(), place, &series.measurement].map(Text)])?;
            let [sample, mean] =
                ["sample", "hourly mean"].map(|kind| lines([[series.unit.as_str(), kind].map(Text)]));
            let (names, sample, mean) = (names.trim_end_matches('\n'), sample?, mean?);
            text.reserve(series.points.len() * (names.len() + mean.len() + TIME_AND_VALUE));
            for (at, value, is_mean) in &series.points {
                write!(text, "\"{at}\",{names},{value},{}", if *is_mean { &mean } else { &sample })?;
            }
        }
        Ok((text, page.next.map(|next| Self { cursor: Some(next), ..self })))
    }
}

impl Sheet for ExportRuns {
    const HEADING: &str = "started,ended,output,seconds,cause,ending,litres";

    fn turn(self, page: Self::Output) -> Result<(String, Option<Self>)> {
        let rows = page.rows.iter().map(|run| {
            [
                Text(run.started.as_deref().unwrap_or_default()),
                Text(&run.ended),
                Text(run.output.as_str()),
                Number(run.seconds),
                Text(&run.cause),
                Text(&run.ending),
                run.litres.map_or(Text(""), Number),
            ]
        });
        Ok((lines(rows)?, page.next.map(|next| Self { cursor: Some(next), ..self })))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_stay_text_and_negative_numbers_stay_numbers() {
        let row =
            [Text("=1+1"), Text(" @SUM(A1)"), Text("-5"), Number(-5.5), Text("a;=b \"c\""), Text("온실")];
        assert_eq!(
            lines([row]).unwrap(),
            "\"'=1+1\",\"' @SUM(A1)\",\"'-5\",-5.5,\"a;=b \"\"c\"\"\",\"온실\"\n"
        );
    }
}
