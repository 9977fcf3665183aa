//! One sequence: its pass, or its next start.

use askama::Template;
use headgate_site::SequenceId;
use headgate_tools::function::RunSequence;
use headgate_tools::system::SequenceState;
use jiff::Timestamp;

use super::{Badge, Words, moment};
use crate::web::console::{FormToken, Formats, Person};

#[derive(Template)]
#[template(path = "equipment/sequence.html")]
pub struct SequenceView {
    t: Words,
    f: Formats,
    token: Option<FormToken>,
    pub id: SequenceId,
    pub heading: String,
    question: String,
    state: Badge,
    is_running: bool,
    ends: Option<Timestamp>,
    waiting: Option<String>,
    next: Option<String>,
}

impl askama::filters::HtmlSafe for SequenceView {}

impl SequenceView {
    pub fn new(person: &Person, sequence: &SequenceState) -> Self {
        let (t, f, pass) = (Words(person.language()), person.formats(), sequence.running.as_ref());
        let waiting = pass.and_then(|pass| pass.waiting.clone());
        Self {
            token: person.may_call::<RunSequence>().then(|| person.form_token()),
            id: sequence.function_id,
            heading: sequence.name.to_string(),
            question: t.run_question(&sequence.name),
            state: match pass {
                Some(_) if waiting.is_some() => Badge::new("warning", t.waiting()),
                Some(_) => Badge::new("active", t.running()),
                None if sequence.active => Badge::new("good", t.active()),
                None => Badge::new("idle", t.inactive()),
            },
            is_running: pass.is_some(),
            ends: moment(pass.map(|pass| &pass.ends_at)).filter(|_| waiting.is_none()),
            waiting,
            next: moment(sequence.next_start.as_ref()).map(|at| t.next_start(f.when(at))),
            t,
            f,
        }
    }
}
