//! How well assistants get on with the tools.

use askama::Template;
use axum::extract::Query;
use headgate_store::audit::Door;
use headgate_tools::{Outcomes, Quality, Spread};
use serde::Deserialize;

use super::{Parts, records};
use crate::web::console::{Formats, Person, Shown, words};

words! {
    period = "Period", "기간";
    day = "24 hours", "24시간";
    days(count) = "{count} days", "{count}일";
    way = "Connection", "연결 방식";
    any = "All", "전체";
    show = "Show", "보기";
    none = "No assistant made a call in this period.", "이 기간에는 AI의 호출이 없었습니다.";
    outcomes = "How calls ended", "호출 결과";
    habits = "How assistants went about it", "AI의 호출 방식";
    about_bundles = "A bundle is one assistant's calls, up to 90 s apart: roughly one question.", "묶음은 한 AI가 90초 이내 간격으로 이어서 한 호출들로, 대략 질문 하나에 해당합니다.";
    calls = "Calls", "호출";
    failed = "Failed", "실패";
    refused = "Refused", "거부";
    pending = "Asked for approval", "승인 요청";
    empty = "Found nothing (an estimate)", "빈 결과 (추정)";
    asked_back = "Asked which was meant", "대상을 되물음";
    truncated = "Cut to size", "크기 제한으로 줄임";
    read_time = "Time of a read", "조회 시간";
    bundles = "Bundles", "호출 묶음";
    per_bundle = "Calls in a bundle", "묶음당 호출 수";
    long = "Bundles of 10 calls or more", "10회 이상인 묶음";
    repeated = "The same tool again at once", "같은 도구를 바로 다시 호출";
    longest = "Longest such run", "가장 긴 연속";
    looked_up = "Bundles begun by a look-up", "찾아보기로 시작한 묶음";
    opened = "Bundles that opened a drawer", "서랍을 연 묶음";
    used = "Of those, used a tool from it", "그중 서랍의 도구를 쓴 묶음";
    gap = "Pause between calls", "호출 사이 간격";
    spread(median, high) = "median {median}, 90 % within {high}", "중앙값 {median}, 90% {high} 이내";
    by_drawer = "By drawer", "서랍별";
    drawer = "Drawer", "서랍";
    since(time) = "The oldest call counted: {time}.", "집계한 가장 오래된 호출: {time}";
}

#[derive(Template)]
#[template(path = "ai/quality.html")]
struct QualityPage {
    t: Words,
    f: Formats,
    parts: Parts,
    quality: Quality,
}

fn share(count: u32, of: u32) -> String {
    if count == 0 {
        "0".to_owned()
    } else {
        format!("{count} ({:.0} %)", 100.0 * f64::from(count) / f64::from(of))
    }
}

impl QualityPage {
    fn periods(&self) -> [(u16, bool, String); 3] {
        [(1, self.t.day()), (7, self.t.days(7)), (30, self.t.days(30))]
            .map(|(days, label)| (days, days == self.quality.days, label))
    }

    fn doors(&self) -> Vec<(Door, bool, String)> {
        let assistants = Door::ALL.iter().filter(|door| !matches!(door, Door::Prompt | Door::Schedule));
        let label = |door| records::Words(self.t.0).door(door);
        assistants.map(|door| (*door, self.quality.transport == Some(*door), label(door))).collect()
    }

    fn spread(&self, spread: &Spread, unit: &str) -> String {
        let at = |percent| spread.percentile(percent).map(|value| self.f.number(f64::from(value)) + unit);
        at(50).zip(at(90)).map_or_else(|| "–".to_owned(), |(median, high)| self.t.spread(median, high))
    }

    fn outcomes(&self, of: &Outcomes) -> [(String, String); 8] {
        let t = self.t;
        [
            (t.calls(), of.calls.to_string()),
            (t.failed(), share(of.failed, of.calls)),
            (t.refused(), share(of.refused, of.calls)),
            (t.pending(), share(of.pending, of.calls)),
            (t.empty(), share(of.empty, of.calls)),
            (t.asked_back(), share(of.asked_back, of.calls)),
            (t.truncated(), share(of.truncated, of.calls)),
            (t.read_time(), self.spread(&of.read_ms, " ms")),
        ]
    }

    fn habits(&self) -> [(String, String); 9] {
        let (t, of) = (self.t, &self.quality.habits);
        [
            (t.bundles(), of.bundles.to_string()),
            (t.per_bundle(), self.spread(&of.calls_per_bundle, "")),
            (t.long(), share(of.long_bundles, of.bundles)),
            (t.repeated(), share(of.repeated_calls, self.quality.all.calls)),
            (t.longest(), of.longest_repeat.to_string()),
            (t.looked_up(), share(of.bundles_begun_by_a_look_up, of.bundles)),
            (t.opened(), share(of.bundles_that_opened_a_drawer, of.bundles)),
            (t.used(), share(of.bundles_that_used_the_drawer, of.bundles_that_opened_a_drawer)),
            (t.gap(), self.spread(&of.gap_ms, " ms")),
        ]
    }
}

#[derive(Deserialize)]
pub struct Wanted {
    days: Option<u16>,
    /// Empty for all.
    #[serde(default)]
    transport: String,
}

pub async fn show(person: Person, Query(Wanted { days, transport }): Query<Wanted>) -> Shown {
    let quality = person.gate.quality(person.caller(), days.unwrap_or(7), transport.parse().ok()).await?;
    let t = Words(person.language());
    let content =
        QualityPage { t, f: person.formats(), parts: records::parts(t.0, "ai/records/quality"), quality };
    super::page(&person, super::Words::records, &content)
}
