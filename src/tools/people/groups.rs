//! Groups, which limit what their members may change.

use headgate_access::{AccessError, Covered, Group, Role};
use headgate_site::{Name, Site};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::account_spec;
use crate::gate::fire::stranded_reservations;
use crate::resolve::Named;
use crate::thing::Thing;
use crate::{Caller, Change, Class, Context, Failure, Preview, ReadTool, Spec, Tool, WriteTool};

const MOST_GROUPS: usize = 200;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct EditGroup {
    pub action: GroupAction,
    #[schemars(with = "String")]
    pub name: Name,
    #[serde(default)]
    pub users: Vec<String>,
    /// Places and devices.
    #[serde(default)]
    pub covers: Vec<String>,
    /// Allows leaving a user in no group, who may then change anything.
    #[serde(default)]
    pub release: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GroupAction {
    Add,
    Drop,
    /// It has just these users, places and devices afterwards.
    Set,
    Remove,
}

#[derive(Serialize, Deserialize)]
pub struct GroupEdit {
    group: Group,
    removes: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct GroupView {
    pub name: Name,
    pub users: Vec<Name>,
    pub covers: Vec<Name>,
    pub cover_ids: Vec<Uuid>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct GroupEdited {
    pub group: GroupView,
    pub message: String,
    /// The reservations whose owners now lack the right to them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub affected_jobs: Vec<String>,
}

impl GroupView {
    /// What the site no longer has is left out.
    fn of(group: &Group, site: &Site) -> Self {
        let covered =
            Thing::all(site).filter(|thing| thing.covered().is_some_and(|id| group.covers.contains(&id)));
        let (covers, cover_ids) = covered.map(|thing| (thing.own_name().clone(), thing.uuid())).unzip();
        Self { name: group.name.clone(), users: group.members.clone(), covers, cover_ids }
    }
}

impl Tool for EditGroup {
    const SPEC: Spec = account_spec(
        "edit_group",
        "Change a group",
        Class::Approval,
        "Adds users, places and devices to a group, making it if need be; drops them from it; or removes it.",
    );
    type Output = GroupEdited;
}

impl WriteTool for EditGroup {
    type Change = GroupEdit;

    fn propose(self, context: &Context) -> Result<GroupEdit, Failure> {
        let (site, mut others) = (context.engine.site(), context.access.groups());
        let before = others.extract_if(.., |group| group.name.matches(&self.name)).next();
        let mut group = match &before {
            Some(group) => group.clone(),
            None if self.action != GroupAction::Add => {
                return Err(Failure::invalid(format!("There is no group \"{}\".", self.name)));
            }
            None if others.len() >= MOST_GROUPS => {
                return Err(Failure::invalid(format!("A site has {MOST_GROUPS} groups at most.")));
            }
            None => Group { name: self.name.clone(), members: Vec::new(), covers: Default::default() },
        };
        if self.action == GroupAction::Set {
            (group.members, group.covers) = Default::default();
        }
        let adds = matches!(self.action, GroupAction::Add | GroupAction::Set);
        let absent = |typed: &str| {
            Failure::invalid(format!("{typed:?} is not itself in the group \"{}\".", self.name))
        };
        for typed in &self.users {
            let user = context.access.user(typed).ok_or_else(|| AccessError::NoSuchUser(typed.clone()))?;
            match (adds, group.has(&user.name)) {
                (true, _) if user.role == Role::Admin => {
                    let message =
                        format!("Groups do not bind administrators. Make {} an editor first.", user.name);
                    return Err(Failure::invalid(message));
                }
                (true, false) => group.members.push(user.name),
                (true, true) => {}
                (false, true) => group.members.retain(|member| !member.matches(&user.name)),
                (false, false) => return Err(absent(typed)),
            }
        }
        for typed in &self.covers {
            let thing = Thing::find(
                &site,
                "place or device",
                typed,
                Thing::places(&site).chain(Thing::devices(&site)),
            )?;
            let covered: Covered = thing.covered().ok_or_else(|| absent(typed))?;
            if adds {
                group.covers.insert(covered);
            } else if !group.covers.remove(&covered) {
                return Err(absent(typed));
            }
        }
        let removes = self.action == GroupAction::Remove;
        let is_freed =
            |user: &&Name| (removes || !group.has(user)) && !others.iter().any(|other| other.has(user));
        if let Some(user) =
            before.iter().flat_map(|before| &before.members).find(is_freed).filter(|_| !self.release)
        {
            return Err(Failure::invalid(format!(
                "{user} would be in no group, and could then change anything that their role allows. \
                 If that is meant, release them (--release)."
            )));
        }
        Ok(GroupEdit { group, removes })
    }
}

impl GroupEdit {
    fn outcome(&self, site: &Site) -> GroupEdited {
        let group = GroupView::of(&self.group, site);
        let message = if self.removes {
            format!("The group {} is removed.", group.name)
        } else {
            format!(
                "{}: {} may change {}.",
                group.name,
                listed(&group.users, "nobody"),
                listed(&group.covers, "nothing")
            )
        };
        GroupEdited { group, message, affected_jobs: Vec::new() }
    }
}

pub fn listed(names: &[Name], none: &str) -> String {
    if names.is_empty() {
        none.to_owned()
    } else {
        names.iter().map(Name::as_str).collect::<Vec<_>>().join(", ")
    }
}

impl Change for GroupEdit {
    type Output = GroupEdited;

    fn preview(&self, context: &Context) -> Result<Preview, Failure> {
        Ok(Preview::of(self.outcome(&context.engine.site()).message))
    }

    async fn apply(self, context: &Context, _: &Name) -> Result<GroupEdited, Failure> {
        let outcome = self.outcome(&context.engine.site());
        if self.removes {
            context.access.remove_group(self.group.name).await?;
        } else {
            context.access.save_group(self.group).await?;
        }
        Ok(GroupEdited { affected_jobs: stranded_reservations(context).await, ..outcome })
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListGroups {}

#[derive(Debug, Serialize, Deserialize)]
pub struct Groups {
    pub groups: Vec<GroupView>,
}

impl Tool for ListGroups {
    const SPEC: Spec =
        account_spec("list_groups", "Groups", Class::Read, "Every group, its users and what it covers.");
    type Output = Groups;
}

impl ReadTool for ListGroups {
    async fn read(self, context: &Context, _: &Caller) -> Result<Groups, Failure> {
        let site = context.engine.site();
        Ok(Groups {
            groups: context.access.groups().iter().map(|group| GroupView::of(group, &site)).collect(),
        })
    }
}
