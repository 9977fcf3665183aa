//! `headgate csv`

use anyhow::Result;
use clap::{Args, ValueEnum};
use headgate_store::Folder;
use headgate_tools::Tool;
use headgate_tools::people::{ExportHistory, ExportRuns, Exported, ExportedRun, Extent, Stretch};
use jiff::civil::Date;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::arguments::parse_date;
use super::print;
use super::session::Session;

#[derive(Args)]
pub struct Csv {
    what: Table,
    /// The first local day, as YYYY-MM-DD [default: the beginning]
    #[arg(long, value_name = "DATE", value_parser = parse_date)]
    from: Option<Date>,
    /// The last local day [default: today]
    #[arg(long, value_name = "DATE", value_parser = parse_date)]
    to: Option<Date>,
    /// Only this device, or those in this place. May be repeated
    #[arg(long = "device", value_name = "NAME")]
    devices: Vec<String>,
    /// Begin with a byte order mark, without which Excel misreads names that are not ASCII
    #[arg(long)]
    bom: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Table {
    /// The sensors' samples
    History,
    /// What the outputs did
    Runs,
}

enum Cell<'a> {
    Text(&'a str),
    Number(f64),
}

use Cell::{Number, Text};

impl Cell<'_> {
    /// An apostrophe keeps a spreadsheet from running text as a formula.
    fn written(&self) -> String {
        match self {
            Text(text) if text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) => {
                format!("'{text}")
            }
            Text(text) => (*text).to_owned(),
            Number(number) => number.to_string(),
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

pub fn export(folder: &Folder, Csv { what, from, to, devices, bom }: Csv) -> Result<()> {
    let (mut session, extent) = (Session::open(folder)?, Extent { from, to, devices });
    let mark = if bom { "\u{feff}" } else { "" };
    match what {
        Table::History => {
            let heading = format!("{mark}time,sensor,place,measurement,value,unit,kind\n");
            print_pages(
                &mut session,
                heading,
                |cursor| ExportHistory { extent: extent.clone(), cursor },
                samples,
            )
        }
        Table::Runs => {
            let heading = format!("{mark}started,ended,output,seconds,cause,ending,litres\n");
            print_pages(&mut session, heading, |cursor| ExportRuns { extent: extent.clone(), cursor }, runs)
        }
    }
}

/// The heading goes out with the first page, so that a refused export prints nothing.
fn print_pages<T, Row: DeserializeOwned, Cursor: DeserializeOwned>(
    session: &mut Session,
    mut heading: String,
    tool: impl Fn(Option<Cursor>) -> T,
    written: fn(&[Row]) -> Result<String>,
) -> Result<()>
where
    T: Tool<Output = Exported<Row, Cursor>> + Serialize,
{
    let mut cursor = None;
    loop {
        let page = session.call(&tool(cursor))?;
        print::verbatim(&(std::mem::take(&mut heading) + &written(&page.rows)?))?;
        cursor = page.next;
        if cursor.is_none() {
            return Ok(());
        }
    }
}

fn samples(stretches: &[Stretch]) -> Result<String> {
    lines(stretches.iter().flat_map(|series| {
        series.points.iter().map(move |(at, value, is_mean)| {
            [
                Text(at),
                Text(series.sensor.as_str()),
                Text(series.place.as_deref().unwrap_or_default()),
                Text(&series.measurement),
                Number(*value),
                Text(&series.unit),
                Text(if *is_mean { "hourly mean" } else { "sample" }),
            ]
        })
    }))
}

fn runs(runs: &[ExportedRun]) -> Result<String> {
    lines(runs.iter().map(|run| {
        [
            Text(run.started.as_deref().unwrap_or_default()),
            Text(&run.ended),
            Text(run.output.as_str()),
            Number(run.seconds),
            Text(&run.cause),
            Text(&run.ending),
            run.litres.map_or(Text(""), Number),
        ]
    }))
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
