//! What `headgate doctor` finds.

use askama::Template;
use headgate_tools::diagnosis::{CheckSite, Finding, Verdict};
use headgate_tools::people::CheckRelay;
use serde::de::IgnoredAny;

use crate::web::console::{FormToken, Page, Person, Posted, Shown, words};

words! {
    about = "Asks every device, and checks timers, the clock, the disk, notifications and the relay. It moves nothing, and can take a minute if a device does not answer.",
        "모든 장치에 응답을 요청하고 타이머, 시계, 디스크, 알림, 릴레이를 점검합니다. 아무것도 움직이지 않으며, 응답 없는 장치가 있으면 1분쯤 걸릴 수 있습니다.";
    run = "Run the checks", "점검 실행";
    results = "What the checks found", "점검 결과";
    tally(problems, warnings, passed) = "Problems: {problems}. Warnings: {warnings}. Passed: {passed}.", "문제 {problems}건, 경고 {warnings}건, 정상 {passed}건";
    problem = "Problem", "문제";
    warning = "Warning", "경고";
    skipped = "Not checked", "점검 못 함";
    ok = "OK", "정상";
}

#[derive(Template)]
#[template(path = "admin/checks.html")]
struct ChecksPage {
    t: Words,
    token: FormToken,
}

#[derive(Template)]
#[template(path = "admin/findings.html")]
struct Results {
    t: Words,
    findings: Vec<Finding>,
}

impl Results {
    fn tally(&self) -> String {
        let count = |verdict| self.findings.iter().filter(|finding| finding.verdict == verdict).count();
        self.t.tally(count(Verdict::Problem), count(Verdict::Warning), count(Verdict::Ok))
    }

    fn tag(&self, finding: &Finding) -> (&'static str, String) {
        match finding.verdict {
            Verdict::Problem => ("bad", self.t.problem()),
            Verdict::Warning => ("warning", self.t.warning()),
            Verdict::Skipped => ("idle", self.t.skipped()),
            Verdict::Ok => ("good", self.t.ok()),
        }
    }
}

/// The worst first.
pub fn results(person: &Person, mut findings: Vec<Finding>) -> Shown {
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.verdict as u8));
    let t = Words(person.language());
    Page::new(t.results(), &Results { t, findings })
}

pub async fn show(person: Person) -> Shown {
    person.require::<CheckSite>()?;
    let content = ChecksPage { t: Words(person.language()), token: person.form_token() };
    super::page(&person, super::Words::checks, &content)
}

pub async fn run(Posted(person, _): Posted<IgnoredAny>) -> Shown {
    results(&person, person.call(&CheckSite::default()).await?.findings)
}

pub async fn relay(Posted(person, _): Posted<IgnoredAny>) -> Shown {
    results(&person, person.call(&CheckRelay {}).await?.findings)
}
