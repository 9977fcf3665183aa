//! Outside MCP servers that the built-in assistant may call, and the knowledge server.

use askama::Template;
use headgate_access::Switch;
use headgate_tools::connections::{AddConnection, Connections, ListConnections};

use crate::web::console::ai::Toggle;
use crate::web::console::{FormToken, Formats, Recent, Shown, words};

words! {
    servers = "Outside MCP servers", "외부 MCP 서버";
    about = "In public mode, which knows nothing of the site, the bot can use the read-only tools that you allow here. Add a server, test it, and tick its tools.",
        "현장 정보를 모르는 공개 모드에서 봇은 여기서 허용한 읽기 전용 도구를 쓸 수 있습니다. 서버를 추가하고 시험한 뒤 도구를 고르세요.";
    none = "None yet.", "아직 없습니다.";
    offered = "In use", "사용 중";
    withheld = "Not in use", "사용 안 함";
    failed = "Test failed", "시험 실패";
    tested(time) = "Tested: {time}", "시험: {time}";
    manage = "Manage", "관리";
    test = "Test, and list its tools", "시험하고 도구 목록 가져오기";
    tools = "Allowed tools", "허용할 도구";
    writes = "It does not say that it only reads, so it cannot be allowed.", "읽기 전용이라고 밝히지 않아 허용할 수 없습니다.";
    enabled = "Enabled", "사용";
    public = "Anyone who can reach the bot may use it", "봇에 접근할 수 있는 누구나 사용 가능";
    save = "Save", "저장";
    saved = "Saved", "저장했습니다";
    remove = "Remove", "삭제";
    really_remove(name) = "Remove {name}?", "{name} 연결을 삭제할까요?";
    add = "Add a server", "서버 추가";
    name = "Name", "이름";
    address = "Address", "주소";
    hosts(hosts) = "Allowed hosts: {hosts}", "허용된 호스트: {hosts}";
    no_hosts = "No host is allowed yet. List them in the service's HEADGATE_MCP_ALLOWED_HOSTS, and restart it.", "아직 허용된 호스트가 없습니다. 서비스의 HEADGATE_MCP_ALLOWED_HOSTS에 적고 다시 시작하세요.";
    secret = "The variable that holds its secret, if any", "비밀 값이 든 환경 변수 이름 (선택)";
    knowledge = "The knowledge server", "지식 서버";
    about_knowledge = "In Teams, the bot searches this server as each user. Leave the address empty for the site's own library.",
        "Teams에서 봇은 각 사용자의 권한으로 이 서버를 검색합니다. 주소를 비워 두면 현장 라이브러리를 씁니다.";
    client_id = "Client id, unless clients register themselves", "클라이언트 ID (자동 등록이 안 되는 경우)";
    linked = "Linked users", "연결된 사용자";
    unlink = "Unlink", "연결 해제";
}

#[derive(Template)]
#[template(path = "admin/connections.html")]
struct ConnectionsPage {
    t: Words,
    f: Formats,
    token: FormToken,
    all: Connections,
    sharing: Toggle,
}

impl ConnectionsPage {
    fn tested(&self, at: &str) -> String {
        self.t.tested(self.f.when_local(at))
    }
}

pub async fn show(Recent(person): Recent) -> Shown {
    person.require::<AddConnection>()?;
    let content = ConnectionsPage {
        t: Words(person.language()),
        f: person.formats(),
        token: person.form_token(),
        all: person.call(&ListConnections {}).await?,
        sharing: Toggle::of_switch(&person, Switch::ShareKnowledge),
    };
    super::page(&person, super::Words::connections, &content)
}
