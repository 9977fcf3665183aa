//! Passwords and linked accounts.

use std::io::{BufRead, IsTerminal, Read};

use anyhow::{Context as _, Result, ensure};
use clap::Subcommand;
use headgate_access::Password;
use headgate_store::Folder;
use headgate_tools::people::{
    CreatePasswordLink, LinkAccount, ListLinkedAccounts, SetPassword, UnlinkAccount,
};

use super::arguments::{Format, LISTEN};
use super::session::Session;
use super::{Exit, print};

const LONGEST_LINE: u64 = 4096;

#[derive(Subcommand)]
pub enum SignInCommand {
    /// Set a user's password for the console, which signs them out everywhere
    Password {
        name: String,
        /// Print a link with which they set it themselves. It works once, within a day
        #[arg(long, conflicts_with = "stdin")]
        link: bool,
        /// Read it from the first line of standard input
        #[arg(long)]
        stdin: bool,
    },
    /// Let an account of the site's `oauth_issuer` act as a user's assistant
    Link {
        name: String,
        /// The `sub` of the account's tokens
        #[arg(long)]
        subject: String,
    },
    /// List the linked accounts
    Links(Format),
    /// Unlink an account. Its tokens stop working at once
    Unlink {
        subject: String,
        /// If it is not the site's present `oauth_issuer`
        #[arg(long)]
        issuer: Option<String>,
    },
}

pub fn run(folder: &Folder, command: SignInCommand) -> Result<()> {
    match command {
        SignInCommand::Password { name, link: true, .. } => print::line(password_link(folder, &name)?),
        SignInCommand::Password { name, stdin, .. } => {
            let password = if stdin { read_password()? } else { ask_for_password()? };
            let user = Session::open(folder)?.call(&SetPassword { user: name, password })?.user;
            print::line(format!("Set the password of {}.", user.name))
        }
        SignInCommand::Link { name, subject } => {
            let linked = Session::open(folder)?.call(&LinkAccount { user: name, subject })?;
            print::line(format!("Linked {} to {}.", linked.account.subject, linked.user))
        }
        SignInCommand::Unlink { subject, issuer } => {
            let linked = Session::open(folder)?.call(&UnlinkAccount { subject, issuer })?;
            print::line(format!("Unlinked {} from {}.", linked.account.subject, linked.user))
        }
        SignInCommand::Links(format) => {
            let accounts = Session::open(folder)?.call(&ListLinkedAccounts {})?.accounts;
            if format.json {
                return print::json(&accounts);
            }
            let rows = accounts
                .into_iter()
                .map(|linked| [linked.user.into(), linked.account.subject, linked.account.issuer]);
            print::table(["user", "subject", "issuer"], rows)
        }
    }
}

/// With no daemon and no `public_url`, it has the address that `headgate run` has by default.
pub fn password_link(folder: &Folder, user: &str) -> Result<String> {
    let url = Session::open(folder)?.call(&CreatePasswordLink { user: user.to_owned() })?.url;
    Ok(if url.starts_with('/') { format!("http://{LISTEN}{url}") } else { url })
}

fn read_password() -> Result<Password> {
    Ok(read_secret()?.as_str().into())
}

/// The first line of standard input.
pub fn read_secret() -> Result<String> {
    let mut line = String::new();
    std::io::stdin()
        .lock()
        .take(LONGEST_LINE)
        .read_line(&mut line)
        .context("cannot read standard input as UTF-8")?;
    Ok(line.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).into())
}

fn ask_for_password() -> Result<Password> {
    if !std::io::stdin().is_terminal() {
        return Err(Exit::Usage("there is no terminal to ask on; give --stdin or --link".to_owned()).into());
    }
    let password = Password::from(rpassword::prompt_password("New password: ")?.as_str());
    password.check()?;
    ensure!(
        password == rpassword::prompt_password("The same again: ")?.as_str().into(),
        "the two passwords differ"
    );
    Ok(password)
}
