//! `headgate teams`

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use clap::Subcommand;
use headgate_store::Folder;
use headgate_tools::people::{
    GetTeamsStatus, InviteTeamsUser, RemoveTeams, SetTeams, TeamsStatus, UnlinkTeamsUser,
};

use super::arguments::Format;
use super::session::Session;
use super::{print, sign_in};

#[derive(Subcommand)]
pub enum TeamsCommand {
    /// Set the bot up, or change it. What is left out stays as it is
    Set {
        /// The bot's name in Teams; Headgate at first
        #[arg(long)]
        name: Option<String>,
        #[arg(long)]
        organisation: Option<String>,
        /// The registration's Directory (tenant) ID
        #[arg(long)]
        tenant: Option<String>,
        /// The registration's Application (client) ID
        #[arg(long)]
        app_id: Option<String>,
        /// Ask for the client secret's value, or with no terminal read it from standard input
        #[arg(long)]
        secret: bool,
    },
    /// Show the bot, its messaging endpoint and its linked users
    Status(Format),
    /// Write the app package to upload to Teams
    Package {
        #[arg(default_value = "headgate-teams.zip")]
        file: PathBuf,
    },
    /// Print a message that links whoever sends it to the bot. It works once, within a day
    Invite {
        user: String,
        /// Only the account with this Entra object ID can use it
        #[arg(long)]
        entra_id: Option<String>,
    },
    /// Unlink a user, by name or Entra object ID. Their cards stop working at once
    Unlink { user: String },
    /// Remove the bot's settings. Every message is refused from then on
    Remove,
}

pub fn run(folder: &Folder, command: TeamsCommand) -> Result<()> {
    match command {
        TeamsCommand::Set { name, organisation, tenant, app_id, secret } => {
            let secret = secret.then(read_secret).transpose()?;
            let mut session = Session::open(folder)?;
            session.call(&SetTeams { name, organisation, tenant, app_id, secret })?;
            describe(session.call(&GetTeamsStatus {})?)
        }
        TeamsCommand::Status(format) => {
            let status = Session::open(folder)?.call(&GetTeamsStatus {})?;
            if format.json { print::json(&status) } else { describe(status) }
        }
        TeamsCommand::Package { file } => {
            let zip = headgate_serve::teams::package(&Session::open(folder)?.call(&GetTeamsStatus {})?)?;
            std::fs::write(&file, zip).with_context(|| format!("cannot write {}", file.display()))?;
            print::line(format!("Wrote {}. It holds no secret.", file.display()))
        }
        TeamsCommand::Invite { user, entra_id } => print::line(format!(
            "/link {}",
            Session::open(folder)?.call(&InviteTeamsUser { user, entra_id })?.code
        )),
        TeamsCommand::Unlink { user } => {
            let unlinked = Session::open(folder)?.call(&UnlinkTeamsUser { user })?.users;
            unlinked
                .iter()
                .try_for_each(|each| print::line(format!("Unlinked {} from {}.", each.entra_id, each.user)))
        }
        TeamsCommand::Remove => {
            Session::open(folder)?.call(&RemoveTeams {})?;
            print::line("Teams is not set up any more.")
        }
    }
}

fn read_secret() -> Result<String> {
    if std::io::stdin().is_terminal() {
        Ok(rpassword::prompt_password("Client secret: ")?)
    } else {
        sign_in::read_secret()
    }
}

fn describe(status: TeamsStatus) -> Result<()> {
    let Some(bot) = status.bot else {
        return print::line("Teams is not set up. See `headgate teams set --help`.");
    };
    let endpoint = status.endpoint.as_deref().unwrap_or("none yet; join a relay, or set `public_url`");
    print::line(format!(
        "{} of {}\nTenant              {}\nApp ID              {}\nMessaging endpoint  {endpoint}",
        bot.name, bot.organisation, bot.tenant, bot.app_id
    ))?;
    print::warnings(
        status.fault.map(|fault| format!("{} notices wait: {fault}.", status.waiting_notices)).as_deref(),
    );
    if status.users.is_empty() {
        return print::line("Nobody is linked. `headgate teams invite USER` prints an invitation.");
    }
    print::line("")?;
    let rows = status.users.into_iter().map(|each| {
        let alarms = if each.gets_alarms { "yes" } else { "not until they write to the bot" };
        let (name, language) = (each.display_name.unwrap_or_default(), each.language.unwrap_or_default());
        [each.user.to_string(), name, each.entra_id.to_string(), language, alarms.to_owned()]
    });
    print::table(["user", "in Teams", "Entra ID", "language", "alarms"], rows)
}
