//! What assistants did, from the audit.

use askama::Template;
use axum::extract::Query;
use headgate_store::audit::{CallState, Door, Row};
use headgate_tools::device::OperateDevice;
use headgate_tools::find;
use headgate_tools::people::SearchAudit;

use super::conversations::Runs;
use super::{Parts, with_parameter};
use crate::web::console::{Formats, Language, Person, Shown, words};

words! {
    kinds = "Kinds of record", "기록 종류";
    calls = "Calls", "도구 호출";
    conversations = "Conversations", "대화";
    errors = "Errors", "오류";
    quality = "Call quality", "호출 품질";
    search = "Tool, user or key", "도구, 사용자, 키";
    writes_only = "Only changes", "변경만";
    everyone = "People's calls too", "사람의 호출도 포함";
    show = "Show", "보기";
    no_calls = "No call matches.", "해당하는 호출이 없습니다.";
    no_errors = "No call has failed or been refused.", "실패하거나 거부된 호출이 없습니다.";
    tool = "Tool", "도구";
    arguments = "Arguments", "인자";
    reason = "The caller's reason", "호출한 쪽이 밝힌 이유";
    code = "Cause", "원인";
    took = "Took", "걸린 시간";
    request = "Open the request", "요청 열기";
    older = "Older calls", "이전 호출";
    done = "Done", "실행됨";
    done_before = "Done before", "이미 실행됨";
    asked = "Asked for approval", "승인 요청";
    rejected = "Rejected", "승인 거부";
    expired = "Expired", "만료됨";
    refused = "Refused", "거부됨";
    failed = "Failed", "실패";
    mcp_http = "MCP over HTTP", "HTTP MCP";
    mcp_stdio = "MCP on this machine", "이 기기의 MCP";
    command_line = "Command line", "명령줄";
    background = "In the background", "백그라운드";
    console = "Console", "콘솔";
    prompt = "The client's prompt", "앱의 확인 창";
    schedule = "Reservation", "예약";
}

impl Words {
    pub fn door(self, door: &Door) -> String {
        match door {
            Door::McpHttp => self.mcp_http(),
            Door::McpStdio => self.mcp_stdio(),
            Door::Cli => self.command_line(),
            Door::Console => self.console(),
            Door::Prompt => self.prompt(),
            Door::Schedule => self.schedule(),
            Door::Rest => "REST".to_owned(),
            Door::Teams => "Teams".to_owned(),
            Door::Background => self.background(),
        }
    }
}

pub(super) fn parts(language: Language, current: &'static str) -> Parts {
    let t = Words(language);
    let links = vec![
        ("ai/records", t.calls()),
        ("ai/records/conversations", t.conversations()),
        ("ai/records/errors", t.errors()),
        ("ai/records/quality", t.quality()),
    ];
    Parts { label: t.kinds(), current, links }
}

#[derive(Template)]
#[template(path = "ai/calls.html")]
struct CallsPage {
    t: Words,
    f: Formats,
    parts: Parts,
    search: SearchAudit,
    /// Each with whether this person could decide its request, and so may open it.
    calls: Vec<(Row, bool)>,
    older: Option<String>,
    failed_runs: Option<Runs>,
}

impl CallsPage {
    /// A name that a model made up has no title.
    fn title<'a>(&self, call: &'a Row) -> &'a str {
        find(&call.tool).map_or(&call.tool, |tool| tool.spec.title)
    }

    fn outcome(&self, call: &Row) -> (&'static str, String) {
        match call.state {
            CallState::Executed => ("good", self.t.done()),
            CallState::AlreadyExecuted => ("good", self.t.done_before()),
            CallState::PendingApproval => ("active", self.t.asked()),
            CallState::ApprovalRejected => ("idle", self.t.rejected()),
            CallState::ApprovalExpired => ("idle", self.t.expired()),
            CallState::Refused => ("warning", self.t.refused()),
            CallState::Failed => ("bad", self.t.failed()),
        }
    }
}

async fn page(person: &Person, current: &'static str, search: SearchAudit) -> Shown {
    let (t, found) = (Words(person.language()), person.call(&search).await?);
    let older = found.earlier.map(|time| with_parameter(person, "before", time));
    let failed_runs = if search.faults_only { Some(Runs::failed(person).await?) } else { None };
    let calls = found.calls.into_iter().map(|call| {
        let may_open = person.may(&call.tool) && person.may_call::<OperateDevice>();
        (call, may_open)
    });
    let content = CallsPage {
        t,
        f: person.formats(),
        parts: parts(t.0, current),
        search,
        calls: calls.collect(),
        older,
        failed_runs,
    };
    super::page(person, super::Words::records, &content)
}

pub async fn calls(person: Person, Query(search): Query<SearchAudit>) -> Shown {
    page(&person, "ai/records", search).await
}

pub async fn errors(person: Person, Query(search): Query<SearchAudit>) -> Shown {
    page(&person, "ai/records/errors", SearchAudit { faults_only: true, ..search }).await
}
