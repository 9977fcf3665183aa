//! How the site is reached from outside: its relay, and the Teams bot.

use askama::Template;
use headgate_access::User;
use headgate_tools::people::{GetTeamsStatus, InviteTeamsUser, ListUsers, TeamsStatus};

use crate::web::console::once::shown_once;
use crate::web::console::{FormToken, Posted, Recent, Shown, words};

words! {
    relay = "Relay", "릴레이";
    joined = "Joined", "가입됨";
    not_joined = "Not joined", "가입 안 함";
    about_relay = "A relay gives the site a public address without opening a port, and can read nothing that passes. Get a ticket from the relay's owner, and run:",
        "릴레이를 쓰면 포트를 열지 않고도 공개 주소가 생기며, 릴레이는 오가는 내용을 읽을 수 없습니다. 릴레이 운영자에게 티켓을 받아 아래 명령을 실행하세요.";
    check = "Check DNS, tunnel and certificate", "DNS, 터널, 인증서 점검";
    bot = "The Teams bot", "Teams 봇";
    set_up = "Set up", "설정됨";
    not_set_up = "Not set up", "설정 안 됨";
    endpoint = "The messaging endpoint, for the bot's registration", "봇 등록에 넣을 메시징 엔드포인트";
    no_endpoint = "Teams calls from the internet, so the site needs a relay or a public https address first.", "Teams는 인터넷에서 접속하므로 먼저 릴레이나 https 공개 주소가 있어야 합니다.";
    stuck(count) = "Notices that wait to be sent: {count}", "보내지 못한 알림 {count}건";
    settings = "Settings", "설정";
    name = "The bot's name", "봇 이름";
    organisation = "Organisation", "조직 이름";
    tenant = "Tenant id", "테넌트 ID";
    app_id = "App id", "앱 ID";
    secret = "Client secret", "클라이언트 암호";
    secret_kept = "Empty keeps the present one.", "비워 두면 지금의 암호를 유지합니다.";
    save = "Save", "저장";
    saved = "Saved", "저장했습니다";
    remove = "Remove the bot", "봇 삭제";
    really_remove = "Remove the Teams bot? Every message is refused from then on.", "Teams 봇을 삭제할까요? 이후 모든 메시지가 거부됩니다.";
    linked = "Linked users", "연결된 사용자";
    none = "None yet.", "아직 없습니다.";
    gets_alarms = "Gets alarms", "경보 받음";
    no_alarms = "No alarms until they write to the bot", "봇에게 말을 걸기 전에는 경보를 받지 못함";
    unlink = "Unlink", "연결 해제";
    really_unlink(name) = "Unlink {name} from Teams?", "{name} 님의 Teams 연결을 해제할까요?";
    user = "User", "사용자";
    invite = "Invite", "초대";
    invitation(name) = "An invitation for {name}", "{name} 님의 초대 코드";
    invitation_advice = "They send this to the bot in a private chat. It works once, within a day.", "봇과의 1:1 채팅에서 이 내용을 보내게 하세요. 하루 안에 한 번만 쓸 수 있습니다.";
}

#[derive(Template)]
#[template(path = "admin/remote.html")]
struct RemotePage {
    t: Words,
    token: FormToken,
    users: Vec<User>,
    teams: TeamsStatus,
    relay: Option<String>,
}

pub async fn show(Recent(person): Recent) -> Shown {
    let content = RemotePage {
        t: Words(person.language()),
        token: person.form_token(),
        users: person.call(&ListUsers {}).await?.users,
        teams: person.call(&GetTeamsStatus {}).await?,
        relay: person.gate.context().relay_url.get(),
    };
    super::page(&person, super::Words::remote, &content)
}

pub async fn invite(Posted(person, wanted): Posted<InviteTeamsUser>) -> Shown {
    person.require_recent("/admin/remote")?;
    let (t, code) = (Words(person.language()), person.call(&wanted).await?.code);
    shown_once(t.0, &t.invitation(&wanted.user), &t.invitation_advice(), &format!("/link {code}"))
}
