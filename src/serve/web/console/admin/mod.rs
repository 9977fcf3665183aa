//! Running the site: who may do what, its settings, its backups and what it is connected to.

mod backup;
mod checks;
mod connections;
mod groups;
pub mod keys;
mod oauth;
mod remote;
pub mod site;
mod site_file;
mod skills;
pub mod users;

use askama::Template;
use axum::Router;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use headgate_tools::Gate;
use headgate_tools::assistant::ListSkills;
use headgate_tools::diagnosis::CheckSite;
use headgate_tools::people::{GetSiteOptions, ListUsers, PrepareBackup};

use super::{Page, Person, Shown, words};

words! {
    users = "Users", "사용자";
    groups = "Groups", "그룹";
    keys = "Keys", "키";
    oauth = "OAuth", "OAuth";
    site = "Site", "현장";
    backup = "Backup", "백업";
    checks = "Checks", "점검";
    remote = "Teams and relay", "Teams와 릴레이";
    skills = "Skills", "스킬";
    connections = "Connections", "외부 연결";
}

pub fn routes() -> Router<Gate> {
    Router::new()
        .route("/admin", get(first))
        .route("/admin/users", post(users::add))
        .route("/admin/users/link", post(users::link))
        .route("/admin/groups", get(groups::show))
        .route("/admin/keys", get(keys::show).post(keys::issue))
        .route("/admin/keys/tools", post(keys::set_tools))
        .route("/admin/oauth", get(oauth::show).post(oauth::check_or_save))
        .route("/admin/site", get(site::show).post(site::save))
        .route("/admin/site/export", post(site_file::export))
        .route("/admin/site/apply", post(site_file::apply))
        .route("/admin/backup", get(backup::show).post(backup::download))
        .route("/admin/checks", get(checks::show).post(checks::run))
        .route("/admin/checks/relay", post(checks::relay))
        .route("/admin/remote", get(remote::show))
        .route("/admin/remote/invite", post(remote::invite))
        .route("/admin/skills", get(skills::list))
        .route("/admin/skills/_new", get(skills::blank))
        .route("/admin/skills/{name}", get(skills::show))
        .route("/admin/connections", get(connections::show))
}

async fn first(person: Person) -> Shown<Response> {
    if !person.may_call::<ListUsers>() {
        return Ok(person.visit.redirect("/admin/site").into_response());
    }
    person.require_recent("/admin")?;
    Ok(users::show(&person).await?.into_response())
}

/// With the tabs that this person may open.
fn page(person: &Person, title: fn(Words) -> String, content: &impl Template) -> Shown {
    let (t, administers) = (Words(person.language()), person.may_call::<ListUsers>());
    let tabs = [
        ("admin", t.users(), administers),
        ("admin/groups", t.groups(), administers),
        ("admin/keys", t.keys(), administers),
        ("admin/oauth", t.oauth(), administers),
        ("admin/site", t.site(), person.may_call::<GetSiteOptions>()),
        ("admin/backup", t.backup(), person.may_call::<PrepareBackup>()),
        ("admin/checks", t.checks(), person.may_call::<CheckSite>()),
        ("admin/remote", t.remote(), administers),
        ("admin/skills", t.skills(), person.may_call::<ListSkills>()),
        ("admin/connections", t.connections(), administers),
    ];
    let open = tabs.into_iter().filter(|(_, _, is_open)| *is_open).map(|(path, label, _)| (path, label));
    Ok(Page::new(title(t), content)?.with_tabs(open).using(&["admin.css"]))
}

/// Such as `headgate-2027-05-03.db`. The site's name is left out, since a header cannot hold every name.
fn attachment(person: &Person, extension: &str) -> String {
    let today = person.gate.context().engine.site().timezone.to_datetime(jiff::Timestamp::now()).date();
    format!("attachment; filename=\"headgate-{today}.{extension}\"")
}
