//! Groups, which limit what their members may change.

use askama::Template;
use headgate_access::Role;
use headgate_site::Name;
use headgate_tools::people::{GroupView, ListGroups, ListUsers, listed};
use uuid::Uuid;

use crate::web::console::{FormToken, Recent, Shown, words};

words! {
    about = "A member of a group can change and approve only what their groups cover. Administrators, and users in no group, are not limited. Everyone can still look, and stop the water.",
        "그룹에 속한 사용자는 그 그룹이 맡은 것만 바꾸고 승인할 수 있습니다. 관리자와 그룹이 없는 사용자는 제한받지 않습니다. 조회와 급수 정지는 누구나 할 수 있습니다.";
    members = "Members", "구성원";
    covers = "Covers", "맡은 범위";
    nobody = "Nobody", "없음";
    nothing = "Nothing", "없음";
    places = "Places, with all that is in them", "장소 (안에 있는 모든 것 포함)";
    devices = "Single devices", "개별 장치";
    pump_hint = "To switch a valve, a group needs its pump too.", "밸브를 조작하려면 그 밸브의 펌프도 맡아야 합니다.";
    only_admins = "Every user is an administrator, and groups do not bind those.", "모든 사용자가 관리자입니다. 관리자는 그룹의 제한을 받지 않습니다.";
    release = "Anyone who is left in no group may then change everything", "어느 그룹에도 남지 않는 사용자가 모든 것을 바꿀 수 있게 허용";
    edit = "Edit", "편집";
    save = "Save", "저장";
    saved = "Saved", "저장했습니다";
    remove = "Remove the group", "그룹 삭제";
    really_remove(name) = "Remove {name}? Members who are in no other group can then change everything that their role allows.",
        "{name} 그룹을 삭제할까요? 다른 그룹에 속하지 않은 구성원은 역할이 허용하는 모든 것을 바꿀 수 있게 됩니다.";
    removed = "Removed", "삭제했습니다";
    add = "Add a group", "그룹 추가";
    name = "Name", "이름";
}

#[derive(Template)]
#[template(path = "admin/groups.html")]
struct GroupsPage {
    t: Words,
    token: FormToken,
    groups: Vec<GroupView>,
    users: Vec<Name>,
    places: Vec<(Uuid, String)>,
    devices: Vec<(Uuid, String)>,
    no_members: [Name; 0],
    no_ids: [Uuid; 0],
}

impl GroupsPage {
    fn names(&self, names: &[Name], none: String) -> String {
        listed(names, &none)
    }
}

pub async fn show(Recent(person): Recent) -> Shown {
    let (groups, site) = (person.call(&ListGroups {}).await?.groups, person.gate.context().engine.site());
    let users = person.call(&ListUsers {}).await?.users.into_iter();
    let outputs = site.outputs.iter().map(|output| (output.id.0, output.name.to_string()));
    let places = site.places.iter().map(|place| (place.id.0, site.path(Some(place.id)).unwrap_or_default()));
    let content = GroupsPage {
        t: Words(person.language()),
        token: person.form_token(),
        groups,
        no_members: [],
        no_ids: [],
        users: users.filter(|user| user.role != Role::Admin).map(|user| user.name).collect(),
        places: places.collect(),
        devices: outputs
            .chain(site.inputs.iter().map(|input| (input.id.0, input.name.to_string())))
            .collect(),
    };
    super::page(&person, super::Words::groups, &content)
}
