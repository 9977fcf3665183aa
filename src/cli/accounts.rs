//! Keys, users and the audit.

use anyhow::Result;
use headgate_store::Folder;
use headgate_tools::people::{CreateKey, EditUser, ListAudit, ListKeys, ListUsers, RevokeKey, UserAction};
use jiff::tz::TimeZone;

use super::arguments::{KeyCommand, Listing, UserCommand, UserRole};
use super::print;
use super::session::Session;

pub fn key(folder: &Folder, command: KeyCommand) -> Result<()> {
    let mut session = Session::open(folder)?;
    match command {
        KeyCommand::Create { user, name, profile, readonly } => {
            print::line(session.call(&CreateKey { user, name, profile, readonly })?.secret.expose())
        }
        KeyCommand::Set(tools) => super::access::set_key(&mut session, tools),
        KeyCommand::Revoke { key, user } => {
            let key = session.call(&RevokeKey { key, user })?.key;
            print::line(format!("Revoked {}'s key {}.", key.user, key.name))
        }
        KeyCommand::List(format) => {
            let keys = session.call(&ListKeys {})?.keys;
            if format.json {
                return print::json(&keys);
            }
            let rows = keys.iter().map(|key| {
                let rights = match (key.revoked, key.readonly) {
                    (true, _) => "revoked",
                    (false, true) => "read-only",
                    (false, false) => "full",
                };
                let created = key.created.strftime("%Y-%m-%d");
                let rights = key
                    .scopes
                    .filter(|_| !key.revoked)
                    .map_or(rights.to_owned(), |scopes| scopes.to_string());
                [
                    &key.name as &dyn ToString,
                    &key.user,
                    &rights,
                    &key.profile,
                    &key.approval,
                    &created,
                    &key.id,
                ]
                .map(ToString::to_string)
            });
            print::table(["name", "user", "rights", "profile", "approval", "created", "id"], rows)
        }
    }
}

pub fn user(folder: &Folder, command: UserCommand) -> Result<()> {
    let (verb, action, name, role) = match command {
        UserCommand::Add(UserRole { name, role }) => ("Added", UserAction::Add, name, Some(role)),
        UserCommand::SetRole(UserRole { name, role }) => ("Changed", UserAction::SetRole, name, Some(role)),
        UserCommand::Remove { name } => ("Removed", UserAction::Remove, name, None),
        UserCommand::SignIn(command) => return super::sign_in::run(folder, command),
        UserCommand::List(format) => {
            let users = Session::open(folder)?.call(&ListUsers {})?.users;
            let rows = users.iter().map(|user| [user.name.to_string(), user.role.to_string()]);
            return if format.json { print::json(&users) } else { print::table(["name", "role"], rows) };
        }
    };
    let edited = Session::open(folder)?.call(&EditUser { action, name, role })?;
    print::warnings(edited.affected_jobs);
    let user = edited.user;
    print::line(format!("{verb} {} ({}).", user.name, user.role))
}

pub fn audit(folder: &Folder, listing: &Listing) -> Result<()> {
    let calls = Session::open(folder)?.call(&ListAudit { limit: listing.limit as usize })?.calls;
    if listing.format.json {
        return print::json(&calls);
    }
    let rows = calls.into_iter().rev().map(|call| {
        let who = call.key.map_or_else(|| call.user.to_string(), |key| format!("{}/{key}", call.user));
        let outcome = call
            .reason_code
            .map_or_else(|| call.state.to_string(), |code| format!("{} ({code})", call.state));
        let at = TimeZone::UTC.to_datetime(call.at).strftime("%Y-%m-%d %H:%M:%S").to_string();
        [at, who, call.door.to_string(), call.tool, outcome, call.arguments.chars().take(80).collect()]
    });
    print::table(["time (UTC)", "who", "door", "tool", "outcome", "arguments"], rows)
}
