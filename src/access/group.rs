//! Groups. A user who is in any may change only what their groups cover. Reads are never limited.

use std::collections::BTreeSet;

use headgate_site::{InputId, Name, NameKey, OutputId, PlaceId};
use headgate_store::StoreError;
use headgate_store::column::Json;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use super::directory::Directory;
use super::{Access, AccessError, Role};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Covered {
    /// With everything in it, now and later.
    Place(PlaceId),
    Output(OutputId),
    Input(InputId),
}

pub type Scope = BTreeSet<Covered>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Group {
    pub name: Name,
    pub members: Vec<Name>,
    pub covers: Scope,
}

impl Group {
    pub fn has(&self, user: &Name) -> bool {
        self.members.iter().any(|member| member.matches(user))
    }
}

impl Access {
    /// In order of name.
    pub fn groups(&self) -> Vec<Group> {
        self.directory.read().groups.clone()
    }

    /// What the user may change. `None` is the whole site, for administrators and those in no group.
    pub fn scope(&self, user: &Name) -> Option<Scope> {
        let directory = self.directory.read();
        let mut own = directory.groups.iter().filter(|group| group.has(user)).peekable();
        let is_admin = directory.user(user.key()).is_some_and(|user| user.role == Role::Admin);
        (own.peek().is_some() && !is_admin).then(|| own.flat_map(|group| &group.covers).copied().collect())
    }

    /// Adds the group, or replaces the one of its name.
    pub async fn save_group(&self, group: Group) -> Result<(), AccessError> {
        self.change(move |connection, directory| {
            check_members(directory, &group)?;
            Ok(delete(connection, group.name.key()).and_then(|()| insert(connection, &group))?)
        })
        .await
    }

    pub async fn remove_group(&self, name: Name) -> Result<(), AccessError> {
        self.change(move |connection, _| Ok(delete(connection, name.key())?)).await
    }
}

fn check_members(directory: &Directory, group: &Group) -> Result<(), AccessError> {
    group.members.iter().try_for_each(|member| directory.find_user(member.as_str()).map(drop))
}

pub(super) fn load(connection: &Connection) -> Result<Vec<Group>, StoreError> {
    let mut select = connection.prepare_cached(
        "SELECT name, covers, (SELECT json_group_array(users.name ORDER BY user_key) FROM group_members
             JOIN users ON users.name_key = user_key WHERE group_key = user_groups.name_key)
         FROM user_groups ORDER BY name_key",
    )?;
    let groups = select.query_map([], |row| {
        Ok(Group {
            name: row.get(0)?,
            covers: row.get::<_, Json<_>>(1)?.0,
            members: row.get::<_, Json<_>>(2)?.0,
        })
    })?;
    Ok(groups.collect::<Result<_, _>>()?)
}

fn delete(connection: &Connection, name: &NameKey) -> Result<(), StoreError> {
    connection.execute("DELETE FROM user_groups WHERE name_key = ?", [name.as_str()])?;
    Ok(())
}

fn insert(connection: &Connection, group: &Group) -> Result<(), StoreError> {
    let key = group.name.key().as_str();
    connection
        .execute("INSERT INTO user_groups VALUES (?, ?, ?)", params![key, group.name, Json(&group.covers)])?;
    for member in &group.members {
        connection
            .execute("INSERT OR IGNORE INTO group_members VALUES (?, ?)", [key, member.key().as_str()])?;
    }
    Ok(())
}
