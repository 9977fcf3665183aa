//! Downloading a backup. Restoring needs the daemon stopped, so the page only tells how.

use askama::Template;
use axum::response::{IntoResponse, Response};
use headgate_tools::Failure;
use headgate_tools::people::PrepareBackup;
use http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE};
use serde::de::IgnoredAny;
use tokio::fs::File;

use crate::web::console::{FormToken, Posted, Recent, Shown, words};
use crate::web::files::streamed;

words! {
    download = "Download a backup", "백업 내려받기";
    about = "One verified file with the settings, users, keys, records and history. Control goes on while it is made.",
        "설정, 사용자, 키, 기록, 이력이 모두 담긴 검증된 파일 하나입니다. 만드는 동안에도 제어는 계속됩니다.";
    secret = "It holds the site's passwords and its models' keys. Keep it off this machine, where only you can read it.",
        "현장의 비밀번호와 모델의 API 키가 들어 있습니다. 이 기기가 아닌, 본인만 읽을 수 있는 곳에 보관하세요.";
    restore = "To restore one", "복원하는 방법";
    about_restore = "Copy the file to the controller, or to a new one with Headgate installed, and run:",
        "파일을 제어기(또는 Headgate를 설치한 새 제어기)에 복사한 뒤 아래 명령을 실행하세요.";
    after_restore = "The database that it replaces is kept. Waiting requests become void, and water stays stopped until you resume it.",
        "기존 데이터베이스는 따로 보관됩니다. 대기 중인 요청은 무효가 되고, 직접 재개할 때까지 급수는 정지된 상태로 있습니다.";
}

#[derive(Template)]
#[template(path = "admin/backup.html")]
struct BackupPage {
    t: Words,
    token: FormToken,
}

pub async fn show(Recent(person): Recent) -> Shown {
    person.require::<PrepareBackup>()?;
    let content = BackupPage { t: Words(person.language()), token: person.form_token() };
    super::page(&person, super::Words::backup, &content)
}

pub async fn download(Posted(person, _): Posted<IgnoredAny>) -> Shown<Response> {
    person.require_recent("/admin/backup")?;
    let name = super::attachment(&person, "db");
    // On a task of its own, and unlinked once it is open, so that hanging up leaves no copy behind.
    let opened = tokio::spawn(async move {
        let path = person.call(&PrepareBackup {}).await?.path;
        let file = File::open(&path).await;
        tokio::fs::remove_file(&path).await.and(file).map_err(Failure::failed)
    });
    let file = opened.await.map_err(Failure::failed)??;
    let length = file.metadata().await.map_err(Failure::failed)?.len();
    let headers = [
        (CONTENT_TYPE, "application/vnd.sqlite3".to_owned()),
        (CONTENT_DISPOSITION, name),
        (CONTENT_LENGTH, length.to_string()),
    ];
    Ok((headers, streamed(file)).into_response())
}
