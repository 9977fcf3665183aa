use std::path::Path;

use headgate_store::restore::Backup;
use headgate_store::testing::fresh;
use headgate_store::{Folder, backup};

use super::*;

fn account() -> OutsideAccount {
    OutsideAccount { issuer: "https://login.example".into(), subject: "7".into() }
}

fn group(name: &'static str) -> Group {
    Group { name: Name::literal(name), members: vec![Name::literal("kim")], covers: Scope::new() }
}

fn restored(file: &Path, folder: &Folder) -> Access {
    let staged = Backup::check(file).unwrap().stage(folder).unwrap();
    assert!(staged.revoked_keys.is_some());
    staged.commit().unwrap();
    Access::load(&Store::open(folder).unwrap()).unwrap()
}

#[tokio::test]
async fn a_restore_gives_back_no_right_that_was_taken_away_and_a_new_machine_takes_none() {
    let (directory, folder, store) = fresh();
    let (file, access) = (directory.path().join("backup"), Access::load(&store).unwrap());
    let (kim, left) = (Name::literal("kim"), Name::literal("left"));
    for user in [&kim, &left] {
        access.add_user(user.clone(), Role::Admin).await.unwrap();
    }
    let profile = ToolProfile::CONFIGURATION;
    let new = |user: &Name| NewKey { user: user.clone(), name: user.clone(), readonly: false, profile };
    let key = access.create_key(new(&kim)).await.unwrap().0.id;
    access.create_key(new(&left)).await.unwrap();
    access.set_approval(key, ApprovalMode::Chat).await.unwrap();
    access.link_account(account(), "kim").await.unwrap();
    access.save_group(group("Before")).await.unwrap();
    let state = |access: &Access| {
        let groups: Vec<_> = access.groups().into_iter().filter(|group| group.has(&kim)).collect();
        let switches = [Switch::ExternalMcp, Switch::AdviceOnly].map(|switch| access.is_on(switch));
        (access.users(), access.keys(), access.linked_accounts(), groups, switches)
    };
    let backed_up = state(&access);
    backup::make(&folder, &file).unwrap();

    access.remove_user("left").await.unwrap();
    access.set_role("kim", Role::Editor).await.unwrap();
    access.set_approval(key, ApprovalMode::Page).await.unwrap();
    access.set_profile(key, ToolProfile::LITE).await.unwrap();
    access.unlink_account(account()).await.unwrap();
    access.save_group(group("After")).await.unwrap();
    access.remove_group(Name::literal("Before")).await.unwrap();
    access.set_switch(Switch::ExternalMcp, false).await.unwrap();
    access.set_switch(Switch::AdviceOnly, true).await.unwrap();
    let narrowed = state(&access);
    drop((access, store));
    // The second time, only the first restore's database is there to tell.
    for _ in 0..2 {
        assert_eq!(state(&restored(&file, &folder)), narrowed);
    }

    let (_directory, new_machine, store) = fresh();
    drop(store);
    assert_eq!(state(&restored(&file, &new_machine)), backed_up);
}
