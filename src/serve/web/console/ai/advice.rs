//! What waits for a person: requests, which move things, and advice, which does not.

use askama::Template;
use axum::extract::Query;
use headgate_records::advice::{Severity, Status};
use headgate_tools::notebook::{ListAdvice, ReviewAdvice, ShownAdvice};
use serde::Deserialize;

use super::cards::Cards;
use super::{Parts, with_parameter};
use crate::web::console::{FormToken, Formats, Person, Shown, words};

words! {
    requests = "Requests that wait for you", "승인을 기다리는 요청";
    no_requests = "None. When an assistant wants to move or change something, it appears here.", "없습니다. AI가 무언가를 움직이거나 바꾸려 하면 여기에 나타납니다.";
    advice = "Advice", "조언";
    about = "Accepting records your verdict, and carries nothing out.", "수락해도 판단만 기록되고 실행되는 것은 없습니다.";
    pending = "Waiting", "대기";
    accepted = "Accepted", "수락함";
    rejected = "Rejected", "거절함";
    superseded = "Replaced", "대체됨";
    none = "There is no such advice.", "해당하는 조언이 없습니다.";
    info = "For information", "참고";
    suggestion = "Suggestion", "제안";
    warning = "Warning", "경고";
    urgent = "Urgent", "긴급";
    why = "Why", "근거";
    action = "What it would do", "제안하는 조치";
    confidence(percent) = "{percent} % sure, by its own word", "스스로 밝힌 확신도 {percent}%";
    reviewed(user, time) = "Decided by {user}, {time}", "{time}, {user} 님이 결정";
    comment = "A comment, which the assistant can read", "의견 (AI가 읽을 수 있습니다)";
    accept = "Accept", "수락";
    reject = "Reject", "거절";
    older = "Older advice", "이전 조언";
}

#[derive(Template)]
#[template(path = "ai/advice.html")]
struct AdvicePage {
    t: Words,
    f: Formats,
    token: FormToken,
    requests: Cards,
    statuses: Parts,
    advice: Vec<ShownAdvice>,
    may_review: bool,
    older: Option<String>,
}

impl AdvicePage {
    fn severity(&self, advice: &ShownAdvice) -> (&'static str, String) {
        match advice.severity {
            Severity::Info => ("", self.t.info()),
            Severity::Advice => ("", self.t.suggestion()),
            Severity::Warning => ("warning", self.t.warning()),
            Severity::Urgent => ("bad", self.t.urgent()),
        }
    }

    fn byline(&self, advice: &ShownAdvice) -> String {
        let about = advice.about.iter().map(|about| about.target_name.to_string());
        let sure = advice.confidence.map(|share| self.t.confidence((share * 100.0).round()));
        about
            .chain([advice.agent_id.clone(), self.when(&advice.date)])
            .chain(sure)
            .collect::<Vec<_>>()
            .join(" · ")
    }

    fn when(&self, local: &str) -> String {
        self.f.when_local(local)
    }
}

#[derive(Deserialize)]
pub struct Wanted {
    status: Option<Status>,
    offset: Option<usize>,
}

pub async fn show(person: Person, Query(Wanted { status, offset }): Query<Wanted>) -> Shown {
    let (t, status) = (Words(person.language()), status.unwrap_or(Status::Pending));
    let found = person.call(&ListAdvice { status: Some(status), offset, ..Default::default() }).await?;
    let links = vec![
        ("ai/requests?status=pending", t.pending()),
        ("ai/requests?status=accepted", t.accepted()),
        ("ai/requests?status=rejected", t.rejected()),
        ("ai/requests?status=superseded", t.superseded()),
    ];
    let current = links.iter().map(|link| link.0).find(|path| path.ends_with(status.as_str()));
    let content = AdvicePage {
        t,
        f: person.formats(),
        token: person.form_token(),
        requests: Cards::waiting(&person).await?,
        statuses: Parts { label: t.advice(), current: current.unwrap_or_default(), links },
        advice: found.results,
        may_review: status == Status::Pending && person.may_call::<ReviewAdvice>(),
        older: found.page.next_offset.map(|offset| with_parameter(&person, "offset", offset)),
    };
    super::page(&person, super::Words::requests, &content)
}
