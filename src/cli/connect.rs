//! What to paste into an assistant. It alone goes to standard output, and the advice to standard error.

use anyhow::{Context as _, Result, bail};
use clap::{Args, ValueEnum};
use headgate_serve::Fingerprint;
use headgate_serve::connect::{
    KEY_VARIABLE, Route, by_url, for_claude_code, for_claude_desktop, hosted_address, local_pipe,
};
use headgate_site::Name;
use headgate_store::Folder;
use headgate_tools::people::{CreateKey, GetAddress};
use url::Url;

use super::session::Session;
use super::{Exit, print};

const NO_KEY: &str = "PASTE_THE_KEY_HERE";

#[derive(Args)]
pub struct Connect {
    client: Client,
    /// The client is on another machine, and calls this address [default: the daemon's own]
    #[arg(long, value_name = "URL", conflicts_with = "ssh")]
    url: Option<Option<Url>>,
    /// The client is on another machine, and logs in here as USER@HOST. It needs nothing but ssh
    #[arg(long, value_name = "USER@HOST")]
    ssh: Option<String>,
    /// Issue a key of this name, and fill it in [default: the key in HEADGATE_MCP_API_KEY, or a blank]
    #[arg(long, value_name = "NAME", value_parser = Name::new)]
    new_key: Option<Name>,
    /// Whose rights the new key has
    #[arg(long, default_value = "admin", requires = "new_key", value_parser = Name::new)]
    user: Name,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Client {
    ClaudeCode,
    ClaudeDesktop,
    #[value(alias = "claude.ai")]
    ClaudeAi,
    Chatgpt,
}

pub fn connect(folder: &Folder, Connect { client, url, ssh, new_key, user }: Connect) -> Result<()> {
    let addresses = || Session::open(folder)?.call(&GetAddress {});
    let hosted = match client {
        Client::ClaudeAi => Some("In claude.ai, add a custom connector with this address."),
        Client::Chatgpt => Some("In ChatGPT, add a custom MCP server with this address, and choose OAuth."),
        Client::ClaudeCode | Client::ClaudeDesktop => None,
    };
    if let Some(advice) = hosted {
        if url.is_some() || ssh.is_some() || new_key.is_some() {
            bail!(Exit::Usage(
                "a hosted assistant takes no option: it calls the public address, and signs in".into()
            ));
        }
        let public = hosted_address(&addresses()?);
        let public =
            public.context("a hosted assistant needs a relay (`headgate relay --help`), or an https `public_url` that the internet can reach")?;
        print::note(&format!("{advice} It then sends you here, to sign in and agree."));
        return print::line(public);
    }
    let route = match (url, ssh) {
        (Some(url), _) => by_url(url, &addresses()?, || Fingerprint::in_folder(folder))?,
        (None, Some(destination)) => Route::Ssh { destination, pipe: local_pipe(folder)? },
        (None, None) => Route::Local(local_pipe(folder)?),
    };
    let key = match new_key {
        Some(name) => {
            let wanted = CreateKey { user, name, profile: Default::default(), readonly: false };
            Session::open(folder)?.call(&wanted)?.secret.expose().to_owned()
        }
        None => std::env::var(KEY_VARIABLE).unwrap_or_else(|_| {
            print::note(&format!("Put a key in place of {NO_KEY}, or add --new-key NAME to issue one."));
            NO_KEY.to_owned()
        }),
    };
    let (advice, text) = if client == Client::ClaudeCode {
        ("Run this in a POSIX shell where Claude Code is:", for_claude_code(&route, key.trim())?)
    } else {
        (
            "Merge this into claude_desktop_config.json, and restart Claude Desktop:",
            for_claude_desktop(&route, key.trim())?,
        )
    };
    print::note(advice);
    print::verbatim(&(text + "\n"))
}
