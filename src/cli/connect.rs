//! What to paste into an assistant. It alone goes to standard output, and the advice to standard error.

use anyhow::{Context as _, Result, bail, ensure};
use clap::{Args, ValueEnum};
use headgate_serve::Fingerprint;
use headgate_site::Name;
use headgate_store::Folder;
use headgate_tools::people::{Addresses, CreateKey, GetAddress};
use serde_json::json;
use url::Url;

use super::serving::KEY_VARIABLE;
use super::session::Session;
use super::{DEFAULT_FOLDER, Exit, print};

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

#[derive(Debug, PartialEq)]
enum Route {
    /// The words that start the pipe on this machine.
    Local(Vec<String>),
    Ssh {
        destination: String,
        pipe: Vec<String>,
    },
    Url {
        url: Url,
        pinned: Option<Fingerprint>,
    },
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
        let public = addresses()?.public.filter(|url| url.starts_with("https:"));
        let public =
            public.context("a hosted assistant needs a relay (`headgate relay --help`), or an https `public_url` that the internet can reach")?;
        print::note(&format!("{advice} It then sends you here, to sign in and agree."));
        return print::line(public + "/mcp");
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

/// With whole paths, since a client has neither this shell's `PATH` nor its folder.
fn local_pipe(folder: &Folder) -> Result<Vec<String>> {
    let text = |path: std::path::PathBuf| path.to_str().map(str::to_owned).context("a path is not UTF-8");
    let (program, data) = (text(std::env::current_exe()?)?, text(std::path::absolute(folder.path())?)?);
    let elsewhere = (data != DEFAULT_FOLDER).then(|| ["--data".to_owned(), data]);
    Ok([program].into_iter().chain(elsewhere.into_iter().flatten()).chain(["mcp".to_owned()]).collect())
}

/// The daemon's certificate is pinned on the daemon's port. Any other is a proxy's, with a certificate of its own.
fn by_url(
    given: Option<Url>,
    site: &Addresses,
    fingerprint: impl FnOnce() -> Result<Fingerprint>,
) -> Result<Route> {
    let secure = |url: &Option<String>| Url::parse(url.as_ref()?).ok().filter(|url| url.scheme() == "https");
    let (listening, public) = (secure(&site.listening), secure(&site.public));
    ensure!(
        site.listening.is_some(),
        "start the daemon first, so that its address and certificate are known"
    );
    let mut url = given.or(listening.clone()).or(public).context(
        "the daemon listens on loopback only; start it with --listen 0.0.0.0:5700, or connect with --ssh",
    )?;
    ensure!(matches!(url.scheme(), "http" | "https"), "write the address like https://greenhouse.local:5700");
    let path = url.path().trim_end_matches('/');
    url.set_path(&format!("{}/mcp", path.strip_suffix("/mcp").unwrap_or(path)));
    let is_direct = url.scheme() == "https" && listening.is_some_and(|own| own.port() == url.port());
    Ok(Route::Url { pinned: is_direct.then(fingerprint).transpose()?, url })
}

fn words<const N: usize>(words: [&str; N]) -> Vec<String> {
    words.map(str::to_owned).into()
}

fn quoted(words: &[String]) -> Result<String> {
    Ok(shlex::try_join(words.iter().map(String::as_str))?)
}

impl Route {
    /// The command that a client starts, and whether it takes the key from its environment.
    fn command(&self, key: &str) -> Result<(Vec<String>, bool)> {
        Ok(match self {
            Self::Local(pipe) => (pipe.clone(), true),
            Self::Url { url, pinned } => {
                let pin = pinned.iter().flat_map(|pinned| words(["--fingerprint", &pinned.to_string()]));
                (words(["headgate", "mcp", "--url", url.as_str()]).into_iter().chain(pin).collect(), true)
            }
            // ssh passes no variable on, and hands its last words to a shell.
            Self::Ssh { destination, pipe } => {
                let remote =
                    quoted(&[words(["env", &format!("{KEY_VARIABLE}={key}")]), pipe.clone()].concat())?;
                (words(["ssh", "-T", "-o", "BatchMode=yes", "--", destination, &remote]), false)
            }
        })
    }
}

fn for_claude_code(route: &Route, key: &str) -> Result<String> {
    let rest = if let Route::Url { url, pinned: None } = route {
        words([
            "--transport",
            "http",
            "headgate",
            url.as_str(),
            "--header",
            &format!("Authorization: Bearer {key}"),
        ])
    } else {
        let (command, takes_key) = route.command(key)?;
        let variable =
            if takes_key { words(["--env", &format!("{KEY_VARIABLE}={key}")]) } else { Vec::new() };
        [variable, words(["--transport", "stdio", "headgate", "--"]), command].concat()
    };
    Ok(format!("claude mcp add {}", quoted(&rest)?))
}

fn for_claude_desktop(route: &Route, key: &str) -> Result<String> {
    let (command, takes_key) = route.command(key)?;
    let mut server = json!({ "command": command[0], "args": command[1..] });
    if takes_key {
        server["env"] = json!({ KEY_VARIABLE: key });
    }
    Ok(serde_json::to_string_pretty(&json!({ "mcpServers": { "headgate": server } }))?)
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn awkward_paths_survive_both_shells_and_json() {
        let pipe = words(["/opt/my tools/headgate", "--data", "/srv/it's \"온실\" $HOME;`id`\\", "mcp"]);
        let route = Route::Ssh { destination: "pi@greenhouse".into(), pipe: pipe.clone() };
        let line = shlex::split(&for_claude_code(&route, "hgk_1").unwrap()).unwrap();
        assert_eq!(line[..8], ["claude", "mcp", "add", "--transport", "stdio", "headgate", "--", "ssh"]);
        let remote = shlex::split(line.last().unwrap()).unwrap();
        assert_eq!(remote, [words(["env", "HEADGATE_MCP_API_KEY=hgk_1"]), pipe].concat());
        let config: Value = serde_json::from_str(&for_claude_desktop(&route, "hgk_1").unwrap()).unwrap();
        assert_eq!(config["mcpServers"]["headgate"], json!({ "command": "ssh", "args": line[8..] }));
    }

    #[test]
    fn only_the_daemons_own_port_is_pinned() {
        let own: Fingerprint = "ab".repeat(32).parse().unwrap();
        let route = |given: Option<&str>, listening: &str, public: Option<&str>| {
            let site = Addresses { listening: Some(listening.into()), public: public.map(Into::into) };
            by_url(given.map(|url| url.parse().unwrap()), &site, || Ok(own)).ok()
        };
        let at = |url: &str, pinned| Some(Route::Url { url: url.parse().unwrap(), pinned });
        let (lan, local, public) =
            ("https://pi:5700", "http://127.0.0.1:5700", Some("https://farm.example/a"));
        assert_eq!(route(None, lan, public), at("https://pi:5700/mcp", Some(own)));
        assert_eq!(
            route(Some("https://pi.local:5700/mcp/"), lan, None),
            at("https://pi.local:5700/mcp", Some(own))
        );
        assert_eq!(route(public, lan, public), at("https://farm.example/a/mcp", None));
        assert_eq!(route(None, local, public), at("https://farm.example/a/mcp", None));
        assert_eq!(route(None, local, None), None);
    }
}
