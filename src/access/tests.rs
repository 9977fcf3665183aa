use headgate_store::testing::{execute, fresh, stall};

use super::*;

fn access_of(store: &Store) -> Access {
    store.write(|transaction| create_admin(transaction)).wait().unwrap();
    Access::load(store).unwrap()
}

fn new_key(user: &'static str, name: &'static str) -> NewKey {
    NewKey {
        user: Name::literal(user),
        name: Name::literal(name),
        readonly: false,
        profile: ToolProfile::default(),
    }
}

fn granted(identity: &Identity) -> String {
    let granted = Permission::ALL.iter().filter(|permission| identity.can(**permission));
    granted.map(|permission| permission.as_str()).collect::<Vec<_>>().join(" ")
}

const NO_WRITES: &str = "use_ai_chat view_logs view_settings view_camera view_stats";

#[test]
fn each_role_has_its_permissions() {
    let of = |role| granted(&User { name: Name::literal("a"), role }.into());
    assert!(Permission::ALL.iter().all(|permission| Identity::admin().can(*permission)));
    assert_eq!(of(Role::Editor), of(Role::Admin).replace(" edit_users", ""));
    assert_eq!(of(Role::Monitor).replace(" edit_own_account", ""), format!("{NO_WRITES} stop_water"));
    assert_eq!(of(Role::Kiosk), "view_camera view_stats stop_water");
    assert_eq!(of(Role::Guest), "edit_own_account stop_water");
}

#[test]
fn profiles_are_read_loosely_and_written_in_one_order() {
    let profile: ToolProfile = " Operations + map+plots+map".parse().unwrap();
    assert_eq!(profile.to_string(), "operations+plots+map");
    assert!(profile.includes(Module::Operations) && profile.includes(Module::Map));
    assert!(!profile.includes(Module::Admin));
    assert!("configuration".parse::<ToolProfile>().unwrap().includes(Module::Admin));
    for typed in ["", "plots", "operations+", "configuration+map"] {
        assert!(typed.parse::<ToolProfile>().is_err(), "{typed}");
    }
    let error = "operations+plot".parse::<ToolProfile>().unwrap_err().to_string();
    assert!(error.starts_with("\"plot\" is not a module; choose from operations, plots, map"), "{error}");
}

#[tokio::test]
async fn a_key_survives_a_restart_and_its_secret_is_not_kept() {
    let (_directory, folder, store) = fresh();
    let new =
        NewKey { readonly: true, profile: "operations+map".parse().unwrap(), ..new_key("ADMIN", "laptop") };
    let (key, secret) = access_of(&store).create_key(new).await.unwrap();
    assert!(secret.expose().starts_with("hgk_") && !secret.expose().contains('.'));
    assert!(!format!("{secret:?}").contains(secret.expose()));
    drop(store);

    let file = String::from_utf8_lossy(&std::fs::read(folder.database()).unwrap()).into_owned();
    assert!(file.contains("laptop") && !file.contains(secret.expose()));
    let access = Access::load(&Store::open(&folder).unwrap()).unwrap();
    let identity = access.authenticate(secret.expose()).unwrap();
    assert_eq!((identity.user.as_str(), identity.key.as_ref()), ("admin", Some(&key)));
    assert_eq!(granted(&identity), NO_WRITES);
    assert_eq!(access.authenticate(&secret.expose()[..46]), None);
    assert_eq!(access.authenticate(""), None);
}

#[tokio::test]
async fn a_key_follows_its_user_and_does_not_pass_to_a_namesake() {
    let (_directory, _, store) = fresh();
    let access = access_of(&store);
    access.add_user(Name::literal("Night Shift"), Role::Editor).await.unwrap();
    let (key, secret) = access.create_key(new_key("nightshift", "phone")).await.unwrap();
    assert!(access.key(key.id).unwrap().can(Permission::EditControllers));
    access.set_role("night shift", Role::Monitor).await.unwrap();
    assert!(!access.key(key.id).unwrap().can(Permission::EditControllers));

    let again = access.add_user(Name::literal("NIGHT SHIFT"), Role::Admin).await;
    assert!(matches!(again, Err(AccessError::UserExists(_))));
    access.remove_user("Night Shift").await.unwrap();
    assert_eq!(access.user("Night Shift"), None);
    access.add_user(Name::literal("Night Shift"), Role::Admin).await.unwrap();
    assert_eq!((access.key(key.id), access.authenticate(secret.expose())), (None, None));
}

#[tokio::test]
async fn admin_cannot_be_removed_or_demoted() {
    let (_directory, _, store) = fresh();
    let access = access_of(&store);
    assert!(matches!(access.remove_user(" Admin").await, Err(AccessError::AdminIsFixed)));
    assert!(matches!(access.set_role("admin", Role::Guest).await, Err(AccessError::AdminIsFixed)));
    assert_eq!(access.users(), [User::admin()]);
}

#[tokio::test]
async fn keys_are_revoked_by_id_or_by_a_name_that_is_not_shared() {
    let (_directory, _, store) = fresh();
    let access = access_of(&store);
    access.add_user(Name::literal("grower"), Role::Editor).await.unwrap();
    let (first, secret) = access.create_key(new_key("admin", "laptop")).await.unwrap();
    let (second, _) = access.create_key(new_key("grower", "laptop")).await.unwrap();
    assert!(matches!(
        access.create_key(new_key("admin", "Laptop")).await,
        Err(AccessError::KeyExists { .. })
    ));
    assert!(matches!(access.revoke_key("laptop", None).await, Err(AccessError::AmbiguousKey(_))));

    assert_eq!(access.revoke_key("LAPTOP", Some("admin")).await.unwrap().id, first.id);
    assert_eq!((access.key(first.id), access.authenticate(secret.expose())), (None, None));
    assert!(access.key(second.id).is_some());
    access.revoke_key(&second.id.to_string(), None).await.unwrap();
    assert!(matches!(access.revoke_key("laptop", None).await, Err(AccessError::NoSuchKey(_))));

    access.create_key(new_key("admin", "laptop")).await.unwrap();
    assert_eq!(access.keys().iter().map(|key| key.revoked).collect::<Vec<_>>(), [true, true, false]);
}

#[tokio::test]
async fn a_revocation_counts_even_if_its_caller_hangs_up() {
    let (_directory, _, store) = fresh();
    let access = access_of(&store);
    let (key, _) = access.create_key(new_key("admin", "laptop")).await.unwrap();
    let stalled = stall(&store);
    tokio::time::timeout(std::time::Duration::ZERO, access.revoke_key("laptop", None)).await.unwrap_err();
    drop(stalled);
    store.flush().await.unwrap();
    assert_eq!(access.key(key.id), None);
}

#[tokio::test]
async fn a_change_that_is_not_saved_does_not_count() {
    let (_directory, _, store) = fresh();
    let access = access_of(&store);
    execute(&store, "CREATE TRIGGER fault AFTER INSERT ON users BEGIN SELECT RAISE(ROLLBACK, 'fault'); END");
    assert!(matches!(
        access.add_user(Name::literal("grower"), Role::Admin).await,
        Err(AccessError::Store(_))
    ));
    assert_eq!(access.user("grower"), None);
}
