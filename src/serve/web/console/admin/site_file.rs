//! The site file, out and in. Only a difference that has been shown is applied.

use askama::Template;
use axum::response::{IntoResponse, Response};
use headgate_site::file::LARGEST_FILE;
use headgate_tools::people::{ApplySite, ExportSite};
use headgate_tools::{Preview, ReasonCode, Tool};
use http::StatusCode;
use http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use ring::digest::{SHA256, digest};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::web::console::upload::Uploaded;
use crate::web::console::{FormToken, Posted, Problem, Shown, words};

const PATH: &str = "/admin/site";

words! {
    not_text = "That file is not UTF-8 text. Save it as UTF-8.", "UTF-8 텍스트 파일이 아닙니다. UTF-8로 저장하세요.";
    mistakes = "The file has mistakes, so nothing was changed", "파일에 잘못된 곳이 있어 아무것도 바꾸지 않았습니다";
    would_change = "What this file would change", "이 파일로 바뀌는 것";
    changed_meanwhile = "The site changed while you were reading, so nothing was applied. This is the difference now.",
        "보는 동안 현장 설정이 바뀌어 적용하지 않았습니다. 아래는 지금의 차이입니다.";
    same = "Nothing. The site is already as the file says.", "없습니다. 현장이 이미 파일과 같습니다.";
    applied = "Applied", "적용했습니다";
    warnings = "Warnings", "경고";
    apply = "Apply these changes", "변경 사항 적용";
    back = "Back to the settings", "설정으로 돌아가기";
}

pub async fn export(Posted(person, _): Posted<IgnoredAny>) -> Shown<Response> {
    person.require_recent(PATH)?;
    let text = person.call(&ExportSite {}).await?.text;
    let name = super::attachment(&person, "toml");
    Ok(([(CONTENT_TYPE, "application/toml"), (CONTENT_DISPOSITION, name.as_str())], text).into_response())
}

enum Stage {
    Mistakes,
    Shown { text: String, mark: String, is_again: bool },
    Applied,
}

#[derive(Template)]
#[template(path = "admin/site_file.html")]
struct Difference {
    t: Words,
    token: FormToken,
    stage: Stage,
    lines: Vec<String>,
    warnings: Vec<String>,
}

#[derive(Deserialize)]
pub struct Seen {
    /// Of the difference that the person has agreed to.
    mark: Option<String>,
}

#[derive(Deserialize)]
struct DryRun {
    preview: Preview,
}

pub async fn apply(Uploaded(person, seen, file): Uploaded<Seen, LARGEST_FILE>) -> Shown {
    person.require_recent(PATH)?;
    let t = Words(person.language());
    let show = |stage, lines, warnings| {
        let content = Difference { t, token: person.form_token(), stage, lines, warnings };
        super::page(&person, super::Words::site, &content)
    };
    let text = String::from_utf8(file.bytes.into());
    let text = text.map_err(|_| Problem::new(StatusCode::BAD_REQUEST, t.not_text()))?;
    let preview =
        match person.ask::<DryRun>(ApplySite::SPEC.name, json!({ "text": text, "dry_run": true })).await {
            Err(failure) if failure.reason == Some(ReasonCode::InvalidArguments) => {
                let lines = failure.message.lines().map(str::to_owned).collect();
                return Ok(show(Stage::Mistakes, lines, Vec::new())?.with_status(StatusCode::BAD_REQUEST));
            }
            dry_run => dry_run?.preview,
        };
    let mark = hex::encode(digest(&SHA256, preview.effects.join("\n").as_bytes()));
    if seen.mark.as_ref() != Some(&mark) {
        return show(
            Stage::Shown { text, mark, is_again: seen.mark.is_some() },
            preview.effects,
            preview.conflicts,
        );
    }
    let applied = person.call(&ApplySite { text }).await?;
    show(Stage::Applied, applied.differences.iter().map(ToString::to_string).collect(), applied.warnings)
}
