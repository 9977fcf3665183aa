//! What to paste into an assistant, for `headgate connect` and the console.

use anyhow::{Context as _, Result, ensure};
use headgate_store::Folder;
use headgate_tools::people::Addresses;
use serde_json::json;
use url::Url;

use crate::Fingerprint;

pub const KEY_VARIABLE: &str = "HEADGATE_MCP_API_KEY";
pub const DEFAULT_FOLDER: &str = "/var/lib/headgate";

#[derive(Debug, PartialEq)]
pub enum Route {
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

/// For an assistant that calls from the internet.
pub fn hosted_address(site: &Addresses) -> Option<String> {
    site.public.as_ref().filter(|url| url.starts_with("https:")).map(|url| format!("{url}/mcp"))
}

/// With whole paths, since a client has neither this shell's `PATH` nor its folder.
pub fn local_pipe(folder: &Folder) -> Result<Vec<String>> {
    let text = |path: std::path::PathBuf| path.to_str().map(str::to_owned).context("a path is not UTF-8");
    let (program, data) = (text(std::env::current_exe()?)?, text(std::path::absolute(folder.path())?)?);
    let elsewhere = (data != DEFAULT_FOLDER).then(|| ["--data".to_owned(), data]);
    Ok([program].into_iter().chain(elsewhere.into_iter().flatten()).chain(["mcp".to_owned()]).collect())
}

/// The daemon's certificate is pinned on the daemon's port. Any other is a proxy's, with a certificate of its own.
pub fn by_url(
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

pub fn for_claude_code(route: &Route, key: &str) -> Result<String> {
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

pub fn for_claude_desktop(route: &Route, key: &str) -> Result<String> {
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
