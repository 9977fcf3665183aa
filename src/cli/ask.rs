//! A question for the built-in assistant.

use std::io::IsTerminal;

use anyhow::{Context as _, Result, bail};
use clap::Args;
use headgate_assistant::{Answer, Language};
use headgate_serve::ask::{Ask, NAME};
use headgate_store::Folder;
use headgate_tools::assistant::GetAssistantSettings;
use headgate_tools::system::ListPendingConfirmations;

use super::arguments::Format;
use super::session::{Session, succeeded};
use super::{approvals, print};

#[derive(Args)]
pub struct Question {
    /// Such as "is House 2 too dry?"
    #[arg(required = true, value_name = "QUESTION")]
    words: Vec<String>,
    /// An agent's name; or opus, sonnet or haiku
    #[arg(long)]
    model: Option<String>,
    /// Ask in public mode: with the web and the sandbox, and nothing of the site
    #[arg(long)]
    public: bool,
    #[command(flatten)]
    format: Format,
}

pub fn ask(folder: &Folder, Question { words, model, public, format }: Question) -> Result<()> {
    let mut session = Session::patient(folder)?;
    if matches!(session, Session::Alone(_)) {
        match session.call(&GetAssistantSettings {})?.missing {
            Some(missing) => bail!(missing),
            None => bail!("the assistant needs the daemon; start it with `headgate run`"),
        }
    }
    let question = words.join(" ");
    let is_korean = question.chars().any(|c| ('가'..='힣').contains(&c));
    let mut ask = Ask {
        question,
        model,
        public,
        language: if is_korean { Language::Korean } else { Language::English },
    };
    loop {
        let mut reply = session.call_raw(NAME, serde_json::from_value(serde_json::to_value(&ask)?)?)?;
        succeeded(&reply)?;
        let answer: Answer = serde_json::from_value(reply.remove("answer").unwrap_or_default())
            .context("the daemon's answer is not understood; is it another version?")?;
        if format.json {
            return print::json(&answer);
        }
        show(&mut session, &answer)?;
        let Some(question) = answer.question.filter(|_| std::io::stdin().is_terminal()) else {
            return Ok(());
        };
        print::note("\nAnswer with a number or in words, or with nothing to end:");
        let typed = std::io::stdin().lines().next().transpose()?.unwrap_or_default();
        let typed = typed.trim();
        if typed.is_empty() {
            return Ok(());
        }
        let numbered =
            typed.parse::<usize>().ok().and_then(|number| question.choices.get(number.checked_sub(1)?));
        ask.question = question.carry_on(&ask.question, numbered.map_or(typed, String::as_str));
    }
}

/// What waits is told in the server's words, whatever the model says of it.
fn show(session: &mut Session, answer: &Answer) -> Result<()> {
    print::line(&answer.text)?;
    for (number, choice) in (1..).zip(answer.question.iter().flat_map(|question| &question.choices)) {
        print::line(format!("  {number}. {choice}"))?;
    }
    if answer.waiting.is_empty() {
        return Ok(());
    }
    let pending = session.call(&ListPendingConfirmations {})?.pending;
    for request in pending.iter().filter(|request| answer.waiting.contains(&request.confirmation_id)) {
        let (what, id) = (approvals::describe(request), request.confirmation_id);
        print::line(format!("\nWaiting for you: {what}\nTo run it: headgate approve {id}"))?;
    }
    Ok(())
}
