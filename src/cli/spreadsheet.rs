//! `headgate csv`

use std::time::{Duration, Instant};

use anyhow::Result;
use clap::{Args, ValueEnum};
use headgate_serve::spreadsheet::{BYTE_ORDER_MARK, Sheet};
use headgate_store::Folder;
use headgate_tools::people::{ExportHistory, ExportRuns, Extent};
use jiff::civil::Date;

use super::arguments::parse_date;
use super::print;
use super::session::{Holder, Session};

/// With no daemon. Opening the folder costs more than a page does.
const HOLD_FOR: Duration = Duration::from_millis(400);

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

pub fn export(folder: &Folder, Csv { what, from, to, devices, bom }: Csv) -> Result<()> {
    let (mut session, extent) = (Session::open(folder)?, Extent { from, to, devices });
    let mark = if bom { BYTE_ORDER_MARK } else { "" };
    match what {
        Table::History => print_pages(&mut session, mark, ExportHistory { extent, cursor: None }),
        Table::Runs => print_pages(&mut session, mark, ExportRuns { extent, cursor: None }),
    }
}

/// The heading goes out with the first page, so that a refused export prints nothing.
fn print_pages<S: Sheet>(session: &mut Session, mark: &str, first: S) -> Result<()> {
    let (mut text, mut next) = (format!("{mark}{}\n", S::HEADING), Some(first));
    loop {
        session.holding(|session| {
            let (started, is_local) = (Instant::now(), matches!(session, Session::Local { .. }));
            while let Some(sheet) = next.take() {
                let page = session.call(&sheet)?;
                let (lines, rest) = sheet.turn(page)?;
                text += &lines;
                next = rest;
                if !is_local || started.elapsed() > HOLD_FOR {
                    break;
                }
            }
            Ok(())
        })?;
        print::while_read(&std::mem::take(&mut text))?;
        match (&next, &*session) {
            (None, _) => return Ok(()),
            // Whoever waits for the folder gets it now.
            (_, Session::Alone(_)) => std::thread::sleep(2 * Holder::TRY_EVERY),
            _ => {}
        }
    }
}
