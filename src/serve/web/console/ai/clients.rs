//! What to paste into an assistant, with a new key filled in.

use headgate_site::Name;
use headgate_tools::people::{CreateOwnKey, GetAddress};
use http::StatusCode;
use serde::Deserialize;

use crate::Fingerprint;
use crate::connect::{self, Route};
use crate::web::console::once::shown_once;
use crate::web::console::{Posted, Problem, Shown, words};

words! {
    heading(name) = "The set-up, with the new key {name}", "새 키 {name}이(가) 들어 있는 설정";
    for_code = "Run this in a POSIX shell where Claude Code is.", "Claude Code가 있는 컴퓨터의 POSIX 셸에서 실행하세요.";
    for_desktop = "Merge this into claude_desktop_config.json, and restart Claude Desktop.", "claude_desktop_config.json에 합친 뒤 Claude Desktop을 다시 시작하세요.";
    needs_headgate = "That computer needs the headgate program.", "그 컴퓨터에도 headgate 프로그램이 있어야 합니다.";
    needs_login = "For SSH, give the login as USER@HOST.", "SSH를 쓰려면 로그인을 USER@HOST 형식으로 적으세요.";
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Client {
    ClaudeCode,
    ClaudeDesktop,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Way {
    Network,
    Ssh,
    Local,
}

#[derive(Deserialize)]
pub struct Wanted {
    client: Client,
    way: Way,
    #[serde(default)]
    login: String,
    name: Name,
    #[serde(default)]
    readonly: bool,
}

pub async fn set_up(Posted(person, wanted): Posted<Wanted>) -> Shown {
    person.require_recent("/ai/connections")?;
    let (t, folder) = (Words(person.language()), &person.gate.context().folder);
    let cannot = |error: anyhow::Error| Problem::new(StatusCode::CONFLICT, format!("{error:#}"));
    let destination = wanted.login.trim().to_owned();
    // Before the key, so that a way that cannot work leaves none behind.
    let route = match wanted.way {
        // The address by which this browser came is one that is known to work.
        Way::Network => {
            let (here, addresses) =
                (person.visit.base.link("/").parse().ok(), person.call(&GetAddress {}).await?);
            connect::by_url(here, &addresses, || Fingerprint::in_folder(folder))
        }
        Way::Ssh if destination.is_empty() => {
            return Err(Problem::new(StatusCode::BAD_REQUEST, t.needs_login()));
        }
        Way::Ssh => connect::local_pipe(folder).map(|pipe| Route::Ssh { destination, pipe }),
        Way::Local => connect::local_pipe(folder).map(Route::Local),
    };
    let route = route.map_err(cannot)?;
    let key = CreateOwnKey { name: wanted.name, profile: Default::default(), readonly: wanted.readonly };
    let issued = person.call(&key).await?;
    let secret = issued.secret.expose();
    let (advice, text, pipes) = match wanted.client {
        Client::ClaudeCode => (
            t.for_code(),
            connect::for_claude_code(&route, secret),
            matches!(route, Route::Url { pinned: Some(_), .. }),
        ),
        Client::ClaudeDesktop => {
            (t.for_desktop(), connect::for_claude_desktop(&route, secret), matches!(route, Route::Url { .. }))
        }
    };
    let advice = if pipes { format!("{advice} {}", t.needs_headgate()) } else { advice };
    shown_once(t.0, &t.heading(&issued.key.name), &advice, &text.map_err(cannot)?)
}
