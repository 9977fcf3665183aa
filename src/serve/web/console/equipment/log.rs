//! What ran lately, and what did not.

use askama::Template;
use headgate_control::{Cause, Ending, Happening};
use headgate_site::OutputId;
use headgate_tools::device::LogEntry;
use headgate_tools::people::GetRunLog;

use super::{Words, moment, reasons};
use crate::web::console::{Formats, Person};

/// Loops and pumps fill the site's log, so more is read than is shown.
const ENTRIES_READ: u32 = 200;

#[derive(Template)]
#[template(path = "equipment/log.html")]
pub struct Log {
    t: Words,
    rows: Vec<Row>,
    fault: Option<String>,
}

impl askama::filters::HtmlSafe for Log {}

struct Row {
    when: String,
    what: String,
    detail: String,
}

impl Log {
    /// Of the whole site, it leaves out what loops and pumps did as a matter of course.
    pub async fn of(person: &Person, output: Option<OutputId>, most: usize) -> Self {
        let (t, f) = (Words(person.language()), person.formats());
        let asked = GetRunLog { device_id: output.map(|id| id.to_string()), limit: Some(ENTRIES_READ) };
        match person.read(asked).await {
            Ok(log) => {
                let shown = log.entries.iter().filter(|entry| output.is_some() || !is_routine(&entry.what));
                Self { t, rows: shown.take(most).map(|entry| Row::of(t, &f, entry)).collect(), fault: None }
            }
            Err(failure) => Self { t, rows: Vec::new(), fault: Some(failure.message) },
        }
    }
}

fn is_routine(what: &Happening) -> bool {
    let Happening::Ran { run, ending: Ending::Completed } = what else { return false };
    run.causes.iter().all(|cause| match cause {
        Cause::Function { role, .. } => *role != headgate_control::Role::Action,
        cause => matches!(cause, Cause::Valves | Cause::SafePosition),
    })
}

impl Row {
    fn of(t: Words, f: &Formats, entry: &LogEntry) -> Self {
        let (what, details) = match &entry.what {
            Happening::Ran { run, ending } => {
                let mut details = vec![f.seconds(run.delivered.as_secs_f64())];
                details.extend(run.litres.map(|litres| format!("{} L", f.number(litres))));
                details.extend(run.causes.iter().map(|cause| reasons::cause(t.0, cause)));
                details.extend((*ending != Ending::Completed).then(|| reasons::ending(t.0, ending)));
                (run.name.to_string(), details)
            }
            Happening::StepSkipped { name, why, .. } => {
                (name.to_string(), vec![t.skipped(), reasons::ending(t.0, why)])
            }
            _ => (String::new(), vec![entry.sentence.clone()]),
        };
        let when = moment(Some(&entry.at)).map(|at| f.when(at)).unwrap_or_default();
        Self { when, what, detail: details.join(" · ") }
    }
}
