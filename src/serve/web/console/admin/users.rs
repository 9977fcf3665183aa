//! Users and their roles.

use askama::Template;
use headgate_access::{Identity, Role, SHORTEST_PASSWORD, User};
use headgate_site::Name;
use headgate_tools::people::{CreatePasswordLink, EditUser, ListUsers, UserAction, Users};
use serde::Deserialize;

use crate::web::console::once::{shown_once, told};
use crate::web::console::{FormToken, Person, Posted, Shown, words};

const PATH: &str = "/admin";

words! {
    people = "People who can sign in", "로그인할 수 있는 사람";
    you = "You", "나";
    no_password = "No password yet", "비밀번호 없음";
    manage = "Manage", "관리";
    name = "User name", "사용자 이름";
    role = "Role", "역할";
    change_role = "Change the role", "역할 변경";
    saved = "Saved", "저장했습니다";
    make_link = "Make a password link", "비밀번호 링크 만들기";
    new_password = "New password", "새 비밀번호";
    set_password = "Set the password", "비밀번호 설정";
    remove = "Remove the user", "사용자 삭제";
    really_remove(name) = "Remove {name}? Their keys stop working at once.", "{name} 사용자를 삭제할까요? 이 사용자의 키도 즉시 폐기됩니다.";
    removed = "Removed", "삭제했습니다";
    add = "Add a user", "사용자 추가";
    link_for(name) = "A password link for {name}", "{name} 님의 비밀번호 링크";
    link_advice = "Send it to them alone. It works once, within a day.", "본인에게만 전달하세요. 하루 안에 한 번만 쓸 수 있습니다.";
    kiosk_added(name) = "{name} is added. Set its password under Manage.", "{name} 사용자를 추가했습니다. ‘관리’에서 비밀번호를 정하세요.";
    admin = "Administrator", "관리자";
    editor = "Editor", "편집자";
    monitor = "Monitor", "모니터";
    guest = "Guest", "손님";
    kiosk = "Kiosk", "키오스크";
    about_admin = "Everything, users and keys included.", "사용자와 키를 포함해 모든 것을 관리합니다.";
    about_editor = "Controls, edits and approves.", "제어하고 편집하고 승인합니다.";
    about_monitor = "Looks, reads the records and asks the assistant.", "조회하고 기록을 보고 AI에게 묻습니다.";
    about_guest = "Only looks.", "조회만 합니다.";
    about_kiosk = "A shared screen: only looks, and has no keys.", "공용 화면용입니다. 조회만 하며 키가 없습니다.";
    all_may_stop = "Every role may stop the water.", "급수 정지는 모든 역할이 할 수 있습니다.";
}

impl Words {
    pub fn role_name(self, role: &Role) -> String {
        self.role_words(*role).0
    }

    fn role_words(self, role: Role) -> (String, String) {
        match role {
            Role::Admin => (self.admin(), self.about_admin()),
            Role::Editor => (self.editor(), self.about_editor()),
            Role::Monitor => (self.monitor(), self.about_monitor()),
            Role::Guest => (self.guest(), self.about_guest()),
            Role::Kiosk => (self.kiosk(), self.about_kiosk()),
        }
    }

    fn roles(self) -> Vec<(Role, (String, String))> {
        Role::ALL.iter().map(|role| (*role, self.role_words(*role))).collect()
    }
}

struct Row {
    user: User,
    is_you: bool,
    /// Its role is fixed, and it cannot be removed.
    is_built_in: bool,
    has_password: bool,
}

#[derive(Template)]
#[template(path = "admin/users.html")]
struct UsersPage {
    t: Words,
    token: FormToken,
    rows: Vec<Row>,
}

pub async fn show(person: &Person) -> Shown {
    let Users { users, without_password } = person.call(&ListUsers {}).await?;
    let row = |user: User| Row {
        is_you: user.name.matches(&person.session.user.name),
        is_built_in: user.name.matches(&Identity::admin().user),
        has_password: !without_password.contains(&user.name),
        user,
    };
    let rows = users.into_iter().map(row).collect();
    let content = UsersPage { t: Words(person.language()), token: person.form_token(), rows };
    super::page(person, super::Words::users, &content)
}

#[derive(Deserialize)]
pub struct NewUser {
    name: Name,
    role: Role,
}

pub async fn add(Posted(person, NewUser { name, role }): Posted<NewUser>) -> Shown {
    person.require_recent(PATH)?;
    let user = person.call(&EditUser { action: UserAction::Add, name, role: Some(role) }).await?.user;
    if role == Role::Kiosk {
        let t = Words(person.language());
        return told(t.add(), "good", &t.kiosk_added(&user.name));
    }
    link(Posted(person, CreatePasswordLink { user: user.name.into() })).await
}

pub async fn link(Posted(person, wanted): Posted<CreatePasswordLink>) -> Shown {
    person.require_recent(PATH)?;
    let (t, url) = (Words(person.language()), person.call(&wanted).await?.url);
    shown_once(t.0, &t.link_for(&wanted.user), &t.link_advice(), &url)
}
