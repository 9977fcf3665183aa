//! Whether buses and boards answer.

use askama::Template;
use headgate_tools::diagnosis::{BusHealth, Finding, GetBusHealth, Verdict};

use super::{Words, listing};
use crate::web::console::equipment::Badge;
use crate::web::console::{Formats, Person, Shown};

/// A verdict, with the cause and the mend if it is not a good one.
#[derive(Template)]
#[template(path = "devices/finding.html")]
pub struct FindingView {
    verdict: Badge,
    lines: Vec<String>,
}

impl askama::filters::HtmlSafe for FindingView {}

impl FindingView {
    pub fn new(t: Words, finding: &Finding) -> Self {
        let verdict = match finding.verdict {
            Verdict::Ok => Badge::new("good", t.answers()),
            Verdict::Skipped => Badge::new("idle", t.unheard()),
            Verdict::Warning => Badge::new("warning", t.at_risk()),
            Verdict::Problem => Badge::new("bad", t.failing()),
        };
        let is_plain = finding.verdict == Verdict::Ok && finding.check == "board";
        let lines = [
            Some(&finding.found).filter(|_| !is_plain),
            finding.likely_cause.as_ref(),
            finding.mend.as_ref(),
        ];
        Self { verdict, lines: lines.into_iter().flatten().cloned().collect() }
    }
}

#[derive(Template)]
#[template(path = "devices/health.html")]
struct Health {
    t: Words,
    f: Formats,
    health: BusHealth,
}

impl Health {
    fn judged(&self, finding: &Finding) -> FindingView {
        FindingView::new(self.t, finding)
    }
}

pub async fn show(person: Person) -> Shown {
    let mut health = person.read(GetBusHealth {}).await?;
    health.boards.sort_by_key(|board| board.finding.verdict == Verdict::Ok);
    listing(&person, &Health { t: Words(person.language()), f: person.formats(), health })
}
