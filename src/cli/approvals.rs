//! The queue of requests.

use std::io::IsTerminal;

use anyhow::{Result, bail};
use headgate_store::Folder;
use headgate_store::requests::RequestId;
use headgate_tools::system::{
    Decided, Decision, ListPendingConfirmations, PendingConfirmation, RespondToConfirmation,
};

use super::arguments::Format;
use super::session::Session;
use super::{Exit, print, timeline};

const SHORTEST_PREFIX: usize = 4;

pub fn list(folder: &Folder, format: Format) -> Result<()> {
    let pending = Session::open(folder)?.call(&ListPendingConfirmations {})?.pending;
    if format.json {
        return print::json(&pending);
    } else if pending.is_empty() {
        return print::line("Nothing is waiting.");
    }
    pending.iter().try_for_each(|request| print::line(describe(request) + "\n"))?;
    print::line(
        "Decide with `headgate approve ID` or `headgate reject ID`. The first characters of an id will do.",
    )
}

pub fn approve(folder: &Folder, typed: &str, yes: bool) -> Result<()> {
    if !yes && !std::io::stdin().is_terminal() {
        bail!(Exit::Usage(
            "there is no terminal to ask on; read the request with `headgate approvals`, then add --yes"
                .into()
        ));
    }
    let mut session = Session::open(folder)?;
    let id = complete(&mut session, typed)?;
    if !yes {
        let pending = session.call(&ListPendingConfirmations {})?.pending;
        // One that is not waiting cannot be approved; the gate says why.
        if let Some(request) = pending.iter().find(|request| request.confirmation_id == id) {
            drop(session);
            if !print::agrees(&describe(request))? {
                bail!("not approved; the request still waits");
            }
            session = Session::open(folder)?;
        }
    }
    let decided = decide(&mut session, id, Decision::Approve)?;
    let warnings = decided.result.iter().filter_map(|result| result.get("warning")?.as_str());
    print::warnings(warnings);
    print::line(format!("Approved and done: {}", decided.summary))
}

pub fn reject(folder: &Folder, typed: &str) -> Result<()> {
    let mut session = Session::open(folder)?;
    let id = complete(&mut session, typed)?;
    print::line(format!("Rejected: {}", decide(&mut session, id, Decision::Reject)?.summary))
}

fn decide(session: &mut Session, id: RequestId, decision: Decision) -> Result<Decided> {
    session.call(&RespondToConfirmation {
        decision,
        confirmation_id: Some(id.to_string()),
        confirmation_ids: Vec::new(),
    })
}

fn complete(session: &mut Session, typed: &str) -> Result<RequestId> {
    if let Ok(id) = typed.parse() {
        return Ok(id);
    }
    let prefix = typed.trim().to_lowercase();
    if prefix.len() < SHORTEST_PREFIX {
        bail!(Exit::Usage(format!("give at least the first {SHORTEST_PREFIX} characters of the id")));
    }
    let ids = session
        .call(&ListPendingConfirmations {})?
        .pending
        .into_iter()
        .map(|request| request.confirmation_id);
    match ids.filter(|id| id.to_string().starts_with(&prefix)).collect::<Vec<_>>()[..] {
        [id] => Ok(id),
        [] => bail!("no waiting request has an id that starts with {typed:?}"),
        _ => bail!("several waiting requests have ids that start with {typed:?}; give more of it"),
    }
}

pub fn describe(request: &PendingConfirmation) -> String {
    let left = print::seconds(request.expires_in_sec);
    let claims: Vec<_> =
        request.claimed_title.iter().chain(&request.reason).map(|claim| format!("{claim:?}")).collect();
    let (id, author) =
        ([request.confirmation_id.to_string()], [format!("{}; expires in {left}", request.agent_id)]);
    let bars = timeline::of_request(&request.preview.timeline);
    let sections = [("Id", &id[..])].into_iter().chain(request.preview.sections()).chain([
        ("Timeline", &bars[..]),
        ("Asked by", &author[..]),
        ("It claims", &claims[..]),
    ]);
    in_sections(&request.preview.summary, sections)
}

pub fn in_sections<'a>(summary: &str, sections: impl IntoIterator<Item = (&'a str, &'a [String])>) -> String {
    let mut text = summary.to_owned();
    for (heading, lines) in sections {
        for (index, line) in lines.iter().enumerate() {
            text += &format!("\n  {:<13}{line}", if index == 0 { heading } else { "" });
        }
    }
    text
}
