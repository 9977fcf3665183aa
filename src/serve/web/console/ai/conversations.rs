//! One's own conversations, and what the built-in assistant has cost.

use askama::Template;
use headgate_records::assistant::conversations::Heading;
use headgate_records::assistant::usage::{Purpose, Run, Status};
use headgate_tools::assistant::{AiUsage, ListAiUsage, ListConversations};

use super::{Parts, records};
use crate::web::console::{Formats, Person, Shown, words};

words! {
    yours = "Your conversations", "내 대화";
    private = "Everyone's conversations are their own: no administrator can read them here.", "대화는 각자의 것입니다. 관리자도 여기서 다른 사람의 대화를 읽을 수 없습니다.";
    none = "None yet.", "아직 없습니다.";
    questions(count) = "Questions: {count}", "질문 {count}개";
    usage(days) = "Models in the last {days} days", "최근 {days}일의 모델 사용량";
    totals(runs, failed, input, output) = "Runs: {runs}, failed: {failed}. Tokens: {input} in, {output} out", "실행 {runs}회, 실패 {failed}회. 토큰 입력 {input}, 출력 {output}";
    latest = "The latest runs", "최근 실행";
    failures = "Runs of the built-in assistant that failed", "내장 AI의 실패한 실행";
    answered = "Answered", "답변함";
    asked = "Asked back", "되물음";
    failed = "Failed", "실패";
    question = "A question", "질문";
    public = "A question in public mode", "공개 모드 질문";
    summary = "A summary", "요약";
    digest = "A digest of a source", "소스 정리";
    tool_calls(count) = "tool calls: {count}", "도구 호출 {count}회";
}

/// Who asked and what it cost, but not what was asked.
#[derive(Template)]
#[template(path = "ai/runs.html")]
pub struct Runs {
    t: Words,
    f: Formats,
    heading: String,
    runs: Vec<Run>,
}

impl askama::filters::HtmlSafe for Runs {}

impl Runs {
    pub async fn failed(person: &Person) -> Shown<Self> {
        let (t, mut runs) = (Words(person.language()), person.call(&ListAiUsage { days: None }).await?.runs);
        runs.retain(|run| run.status == Status::Failed);
        Ok(Self { t, f: person.formats(), heading: t.failures(), runs })
    }

    fn purpose(&self, run: &Run) -> String {
        match run.purpose {
            Purpose::Protected => self.t.question(),
            Purpose::Public => self.t.public(),
            Purpose::Summary => self.t.summary(),
            Purpose::Digest => self.t.digest(),
        }
    }

    fn outcome(&self, run: &Run) -> (&'static str, String) {
        match run.status {
            Status::Answered => ("good", self.t.answered()),
            Status::Asked => ("active", self.t.asked()),
            Status::Failed => ("bad", self.t.failed()),
        }
    }

    fn byline(&self, run: &Run) -> String {
        let (door, took) =
            (records::Words(self.t.0).door(&run.door), self.f.seconds(run.milliseconds as f64 / 1000.0));
        let who = [self.f.when(run.at)].into_iter().chain(run.user.iter().map(ToString::to_string));
        who.chain([door, run.model.clone(), took, self.t.tool_calls(run.tool_calls)])
            .collect::<Vec<_>>()
            .join(" · ")
    }
}

#[derive(Template)]
#[template(path = "ai/conversations.html")]
struct ConversationsPage {
    t: Words,
    f: Formats,
    parts: Parts,
    conversations: Vec<Heading>,
    days: usize,
    totals: Vec<(String, String)>,
    runs: Runs,
}

pub async fn show(person: Person) -> Shown {
    let (t, f) = (Words(person.language()), person.formats());
    let AiUsage { days, models, runs } = person.call(&ListAiUsage { days: None }).await?;
    let totals = models.into_iter().map(|it| {
        let (input, output) = (f.number(it.tokens.input as f64), f.number(it.tokens.output as f64));
        (it.model, t.totals(it.runs, it.failed, input, output))
    });
    let totals = totals.collect();
    let content = ConversationsPage {
        t,
        parts: records::parts(t.0, "ai/records/conversations"),
        conversations: person.call(&ListConversations {}).await?.conversations,
        days,
        totals,
        runs: Runs { t, f: f.clone(), heading: t.latest(), runs },
        f,
    };
    super::page(&person, super::Words::records, &content)
}
