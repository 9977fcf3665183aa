use std::io::Write;
use std::process::Stdio;

use headgate_access::{Access, Attempt, SignedIn};
use headgate_store::{Folder, Store};
use jiff::Timestamp;

use crate::harness::{SITE, Site};

fn set_password(site: &Site, typed: &str) -> bool {
    let mut command = site.command(&["user", "password", "admin", "--stdin"]);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(typed.as_bytes()).unwrap();
    child.wait().unwrap().success()
}

fn access(site: &Site) -> Access {
    Access::load(&Store::open(&Folder::new(site.data())).unwrap()).unwrap()
}

async fn sign_in(site: &Site, password: &str) -> Option<SignedIn> {
    let attempt =
        Attempt { user: "admin", password: password.into(), peer: [127, 0, 0, 1].into(), browser_mark: None };
    access(site).sign_in(attempt).await.ok()
}

#[tokio::test]
async fn a_password_is_never_prompted_for_without_a_terminal_and_its_line_end_does_not_count() {
    let site = Site::with(SITE);
    let ran = site.run(&["user", "password", "admin"]);
    assert!(ran.code == 2 && ran.err.contains("--stdin"), "{ran:?}");
    assert!(!set_password(&site, "short\n"));
    assert!(set_password(&site, "\u{feff}a long enough password\r\n"));
    assert!(sign_in(&site, "a long enough password").await.is_some());
}

#[tokio::test]
async fn a_restore_revives_neither_a_session_nor_an_old_password() {
    let site = Site::with(SITE);
    assert!(set_password(&site, "the first password"));
    let session = sign_in(&site, "the first password").await.unwrap().session;
    assert!(access(&site).session(session.expose(), Timestamp::now()).is_some());
    let folder = tempfile::tempdir().unwrap();
    let backup = folder.path().join("backup").display().to_string();
    assert_eq!(site.run(&["backup", &backup]).code, 0);
    assert!(set_password(&site, "the second password"));
    let restored = site.run(&["restore", &backup]);
    assert_eq!(restored.code, 0, "{restored:?}");
    assert!(access(&site).session(session.expose(), Timestamp::now()).is_none());
    assert!(sign_in(&site, "the first password").await.is_none());
    assert!(sign_in(&site, "the second password").await.is_some());
}
