//! The library: finding, adding and reviewing what assistants cite.

use askama::Template;
use axum::extract::{Path, Query};
use axum::response::Redirect;
use headgate_access::Switch;
use headgate_records::knowledge::{Item, Provenance, SourceId, State, Visibility};
use headgate_site::shortened;
use headgate_tools::knowledge::{AddKnowledge, KnowledgeShelve, ListKnowledge, ReviewKnowledge, Verdict};
use headgate_tools::people::listed;
use headgate_tools::sources::ListSources;
use http::StatusCode;
use ring::digest::{SHA256, digest};
use serde::Deserialize;

use super::connections::Toggle;
use super::{Parts, with_parameter};
use crate::web::console::{FormToken, Formats, Person, Posted, Problem, Shown, words};

const PAGE: usize = 30;
const EXCERPT: usize = 160;

words! {
    parts = "Parts of the library", "라이브러리 구성";
    notes = "Notes", "지식";
    sources = "Sources", "소스";
    to_review(count) = "Notes by assistants that wait for your review: {count}.", "AI가 쓴 메모 {count}건이 확인을 기다립니다.";
    show_those = "Show only those", "그 메모만 보기";
    search = "Search", "검색";
    state = "State", "상태";
    in_use = "All in use", "사용 중인 전체";
    origin = "Origin", "출처";
    anyone = "Anyone", "전체";
    show = "Show", "보기";
    none = "Nothing matches.", "해당하는 항목이 없습니다.";
    count(total) = "Items: {total}", "{total}개 항목";
    more = "More", "더 보기";
    unconfirmed = "Unconfirmed", "확인 필요";
    confirmed = "Confirmed", "확인됨";
    retired = "Retired", "폐기됨";
    expired = "Expired", "만료됨";
    personal = "Only yours", "나만 보기";
    by_authority = "An outside authority", "외부 기관";
    by_person = "A person", "사람이 작성";
    by_data = "The site's readings", "현장 측정값";
    by_assistant = "An assistant", "AI가 작성";
    add = "Add a note", "지식 추가";
    added = "Added", "추가했습니다";
    heading = "Heading", "제목";
    text = "Text", "내용";
    tags = "Tags", "태그";
    tags_hint = "With commas between them.", "쉼표로 구분합니다.";
    written = "Written", "작성";
    reviewed = "Reviewed", "검토";
    expires = "Expires", "만료";
    attribution = "Who says so", "근거";
    source = "Source", "소스";
    original = "Original", "원문";
    about = "About", "대상";
    check_first = "An assistant wrote this, and no person has checked it. Compare it with its original, mend what is wrong, and confirm or retire it.",
        "AI가 쓴 메모이며 아직 아무도 확인하지 않았습니다. 원문과 대조해 틀린 곳을 고친 뒤 확인하거나 폐기하세요.";
    correct = "Correct it", "내용 고치기";
    confirm = "Confirm", "확인";
    save_and_confirm = "Save and confirm", "저장하고 확인";
    retire = "Retire", "폐기";
    restore = "Restore", "되살리기";
    delete = "Delete for good", "영구 삭제";
    really_delete = "Delete this note? That cannot be undone.", "이 메모를 삭제할까요? 되돌릴 수 없습니다.";
    changed = "Someone has changed this note since you opened it. Reload the page and read it again.", "화면을 연 뒤에 누군가 이 메모를 고쳤습니다. 새로 고친 뒤 다시 읽어 주세요.";
    back = "Back to the library", "라이브러리로 돌아가기";
}

impl Words {
    fn origin_of(self, provenance: &Provenance) -> String {
        match provenance {
            Provenance::ExternalAuthority => self.by_authority(),
            Provenance::UserProvided => self.by_person(),
            Provenance::DataDerived => self.by_data(),
            Provenance::AiCurated => self.by_assistant(),
        }
    }

    fn standing(self, item: &Item) -> (&'static str, String) {
        match item.state {
            State::Retired => ("idle", self.retired()),
            _ if item.has_expired(jiff::Timestamp::now()) => ("idle", self.expired()),
            State::Unconfirmed => ("warning", self.unconfirmed()),
            State::Confirmed => ("good", self.confirmed()),
        }
    }
}

pub(super) fn parts(person: &Person, current: &'static str) -> Option<Parts> {
    let t = Words(person.language());
    let links = vec![("ai/library", t.notes()), ("ai/library/sources", t.sources())];
    person.may_call::<ListSources>().then(|| Parts { label: t.parts(), current, links })
}

/// Empty is any.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Wanted {
    query: String,
    state: String,
    origin: String,
    source: Option<SourceId>,
    offset: Option<usize>,
}

#[derive(Template)]
#[template(path = "ai/library.html")]
struct Library {
    t: Words,
    f: Formats,
    token: FormToken,
    parts: Option<Parts>,
    wanted: Wanted,
    items: Vec<Item>,
    total: usize,
    more: Option<String>,
    to_review: usize,
    may_edit: bool,
    confirmed_only: Toggle,
}

impl Library {
    fn states(&self) -> [(State, bool, String); 3] {
        let t = self.t;
        [
            (State::Unconfirmed, t.unconfirmed()),
            (State::Confirmed, t.confirmed()),
            (State::Retired, t.retired()),
        ]
        .map(|(state, label)| (state, state.as_str() == self.wanted.state, label))
    }

    fn origins(&self) -> [(Provenance, bool, String); 2] {
        [Provenance::UserProvided, Provenance::AiCurated]
            .map(|origin| (origin, origin.as_str() == self.wanted.origin, self.t.origin_of(&origin)))
    }

    fn excerpt(&self, item: &Item) -> String {
        shortened(&item.content.text, EXCERPT)
    }
}

pub async fn list(person: Person, Query(wanted): Query<Wanted>) -> Shown {
    let listing = ListKnowledge {
        query: Some(wanted.query.clone()),
        state: wanted.state.parse().ok(),
        provenance: wanted.origin.parse().ok(),
        source_id: wanted.source,
        offset: wanted.offset,
        limit: Some(PAGE),
        ..Default::default()
    };
    let found = person.call(&listing).await?;
    let unconfirmed = ListKnowledge { state: Some(State::Unconfirmed), limit: Some(1), ..Default::default() };
    let content = Library {
        t: Words(person.language()),
        f: person.formats(),
        token: person.form_token(),
        parts: parts(&person, "ai/library"),
        wanted,
        items: found.items,
        total: found.page.total,
        more: found.page.next_offset.map(|offset| with_parameter(&person, "offset", offset)),
        to_review: person.call(&unconfirmed).await?.page.total,
        may_edit: person.may_call::<AddKnowledge>(),
        confirmed_only: Toggle::of_switch(&person, Switch::CiteConfirmedOnly),
    };
    super::page(&person, super::Words::knowledge, &content)
}

pub async fn add(Posted(person, note): Posted<KnowledgeShelve>) -> Shown<Redirect> {
    person.call(&AddKnowledge(note)).await?;
    Ok(person.visit.redirect("/ai/library"))
}

#[derive(Template)]
#[template(path = "ai/item.html")]
struct ItemPage {
    t: Words,
    f: Formats,
    token: FormToken,
    item: Item,
    may_edit: bool,
}

impl ItemPage {
    fn tags(&self) -> String {
        listed(&self.item.content.tags, "")
    }

    fn mark(&self) -> String {
        mark(&self.item)
    }

    fn is_set_aside(&self) -> bool {
        self.item.state == State::Retired || self.item.has_expired(jiff::Timestamp::now())
    }

    fn is_web_address(&self, url: &str) -> bool {
        super::markdown::is_web_address(url)
    }
}

/// So that a person confirms the words that they read.
fn mark(item: &Item) -> String {
    hex::encode(digest(&SHA256, format!("{}\n{}", item.content.heading, item.content.text).as_bytes()))
}

async fn item(person: &Person, id: &str) -> Shown<Item> {
    let mut found =
        person.call(&ListKnowledge { knowledge_id: Some(id.to_owned()), ..Default::default() }).await?;
    found.items.pop().ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, Words(person.language()).none()))
}

pub async fn show(person: Person, Path(id): Path<String>) -> Shown {
    let item = item(&person, &id).await?;
    let is_own = item.visibility == Visibility::Personal && person.may_call::<ReviewKnowledge>();
    let content = ItemPage {
        t: Words(person.language()),
        f: person.formats(),
        token: person.form_token(),
        item,
        may_edit: is_own || person.may_call::<AddKnowledge>(),
    };
    super::page(&person, super::Words::knowledge, &content)
}

#[derive(Deserialize)]
pub struct Judged {
    verdict: Verdict,
    mark: String,
    heading: Option<String>,
    content: Option<String>,
    #[serde(default)]
    tags: String,
}

pub async fn review(Path(id): Path<String>, Posted(person, judged): Posted<Judged>) -> Shown<Redirect> {
    let Judged { verdict, heading, content, tags, .. } = judged;
    if judged.mark != mark(&item(&person, &id).await?) {
        return Err(Problem::new(StatusCode::CONFLICT, Words(person.language()).changed()));
    }
    // A correction with no tags takes them away.
    let tags = content.is_some().then_some(tags);
    person.call(&ReviewKnowledge { knowledge_id: id, verdict, content, heading, tags }).await?;
    Ok(if verdict == Verdict::Delete {
        person.visit.redirect("/ai/library")
    } else {
        person.visit.redirect(person.visit.target.as_str())
    })
}
