//! Groups, and what assistants are given.

use anyhow::Result;
use clap::builder::BoolishValueParser;
use clap::{ArgAction, Args, Subcommand};
use headgate_access::{ApprovalMode, Module, Switch, ToolProfile};
use headgate_site::Name;
use headgate_store::Folder;
use headgate_tools::people::{
    EditGroup, GetAiSettings, GroupAction, ListGroups, SetAiSwitch, SetDeviceAi, SetKeyApproval,
    SetKeyProfile, listed,
};

use super::arguments::Format;
use super::print;
use super::session::Session;

#[derive(Subcommand)]
pub enum GroupCommand {
    /// Put users, places and devices in a group, which is made if need be
    ///
    /// A user who is in any group may change only what their groups cover. A valve needs its pump covered too.
    Add(Members),
    /// Take users, places and devices out of a group
    Drop {
        #[command(flatten)]
        members: Members,
        #[command(flatten)]
        release: Release,
    },
    /// Remove a group
    Remove {
        #[arg(value_parser = Name::new)]
        name: Name,
        #[command(flatten)]
        release: Release,
    },
    /// List the groups
    List(Format),
}

#[derive(Args)]
pub struct Members {
    #[arg(value_parser = Name::new)]
    name: Name,
    /// A user; may be repeated
    #[arg(long = "user", value_name = "USER")]
    users: Vec<String>,
    /// A place, with all that is in it, or a device; may be repeated
    #[arg(long, value_name = "NAME")]
    covers: Vec<String>,
}

#[derive(Args)]
pub struct Release {
    /// Allow leaving a user in no group, who may then change anything
    #[arg(long)]
    release: bool,
}

#[derive(Subcommand)]
pub enum AiCommand {
    /// Show the switches and the hidden devices
    Status(Format),
    /// Whether assistants may connect at all
    ExternalMcp(Position),
    /// Whether assistants may only read and advise
    AdviceOnly(Position),
    /// Whether only the core tools are listed, with the others in drawers
    Drawers(Position),
    /// Whether searches leave out the assistants' notes that no person has confirmed
    CiteConfirmedOnly(Position),
    /// Whether an approved card in Teams may share knowledge with everyone
    ShareKnowledge(Position),
    /// Keep a device from assistants: they neither see it nor move it
    Hide { device: String },
    /// Let assistants see a hidden device again
    Show { device: String },
}

#[derive(Args)]
pub struct Position {
    #[arg(value_name = "on|off", action = ArgAction::Set, value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    on: bool,
}

#[derive(Args)]
pub struct KeyTools {
    /// Its name or id
    key: String,
    /// Whose, if several users have a key of that name
    #[arg(long)]
    user: Option<String>,
    /// lite, operations, configuration (all), or added modules as in operations+automation
    #[arg(long)]
    profile: Option<ToolProfile>,
    /// Modules to add: plots, map, automation, devices, dashboard, library, admin
    #[arg(long, value_name = "MODULE", value_delimiter = ',')]
    add: Vec<Module>,
    /// Modules to take away
    #[arg(long, value_name = "MODULE", value_delimiter = ',')]
    remove: Vec<Module>,
    /// Who else may approve its requests
    ///
    /// page: nobody else. standard: the prompt of a stdio client that runs as root or as the daemon's user.
    /// prompt: the prompt of any client, and so any program that has the key. chat: the model itself.
    #[arg(long, value_name = "MODE")]
    approval: Option<ApprovalMode>,
}

pub fn set_key(
    session: &mut Session,
    KeyTools { key, user, profile, add, remove, approval }: KeyTools,
) -> Result<()> {
    if approval.is_none() || profile.is_some() || !add.is_empty() || !remove.is_empty() {
        let tools = SetKeyProfile { key: key.clone(), user: user.clone(), profile, add, remove };
        print::line(session.call(&tools)?.sentence())?;
    }
    approval.map_or(Ok(()), |approval| {
        print::line(session.call(&SetKeyApproval { key, user, approval })?.sentence())
    })
}

pub fn group(folder: &Folder, command: GroupCommand) -> Result<()> {
    let mut session = Session::open(folder)?;
    let (action, Members { name, users, covers }, release) = match command {
        GroupCommand::Add(members) => (GroupAction::Add, members, false),
        GroupCommand::Drop { members, release } => (GroupAction::Drop, members, release.release),
        GroupCommand::Remove { name, release } => {
            (GroupAction::Remove, Members { name, users: Vec::new(), covers: Vec::new() }, release.release)
        }
        GroupCommand::List(format) => {
            let groups = session.call(&ListGroups {})?.groups;
            let rows = groups
                .iter()
                .map(|group| [group.name.to_string(), listed(&group.users, "-"), listed(&group.covers, "-")]);
            return if format.json {
                print::json(&groups)
            } else {
                print::table(["name", "users", "covers"], rows)
            };
        }
    };
    let edited = session.call(&EditGroup { action, name, users, covers, release })?;
    print::warnings(edited.affected_jobs);
    print::line(edited.message)
}

pub fn ai(folder: &Folder, command: AiCommand) -> Result<()> {
    let mut session = Session::open(folder)?;
    let mut set = |switch, Position { on }| session.call(&SetAiSwitch { switch, on });
    let settings = match command {
        AiCommand::ExternalMcp(position) => set(Switch::ExternalMcp, position),
        AiCommand::AdviceOnly(position) => set(Switch::AdviceOnly, position),
        AiCommand::Drawers(position) => set(Switch::Drawers, position),
        AiCommand::CiteConfirmedOnly(position) => set(Switch::CiteConfirmedOnly, position),
        AiCommand::ShareKnowledge(position) => set(Switch::ShareKnowledge, position),
        AiCommand::Hide { device } => session.call(&SetDeviceAi { device_id: device, is_ai_enabled: false }),
        AiCommand::Show { device } => session.call(&SetDeviceAi { device_id: device, is_ai_enabled: true }),
        AiCommand::Status(Format { json: true }) => return print::json(&session.call(&GetAiSettings {})?),
        AiCommand::Status(_) => session.call(&GetAiSettings {}),
    }?;
    let switches = settings
        .switches
        .iter()
        .map(|each| [each.switch.to_string(), if each.on { "on" } else { "off" }.to_owned()]);
    print::table(
        ["setting", "value"],
        switches.chain([["hidden".to_owned(), listed(&settings.hidden_devices, "none")]]),
    )
}
