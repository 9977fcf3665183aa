//! An MCP server that an administrator has registered, and the conditions under which public mode gets it.

use headgate_outbound::mcp::{RemoteTool, Server};
use headgate_records::{Record, record_id};
use headgate_site::{Name, NameKey, is_bare};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use url::{Host, Url};

use crate::Failure;

const HOSTS_VARIABLE: &str = "HEADGATE_MCP_ALLOWED_HOSTS";
const SECRET_PREFIX: &str = "HEADGATE_MCP_SECRET_";
const LONGEST_URL: usize = 2000;

record_id!(ConnectionId);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct McpConnection {
    pub name: Name,
    pub url: Url,
    pub secret: Option<SecretName>,
    pub enabled: bool,
    pub public: bool,
    pub trial: Option<Trial>,
    /// As the last test that passed found them.
    pub tools: Vec<RemoteTool>,
    pub allowed: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    pub at: Timestamp,
    pub fault: Option<String>,
}

impl Record for McpConnection {
    type Id = ConnectionId;
    const KIND: &'static str = "mcp_connection";

    fn label(&self) -> String {
        self.name.to_string()
    }

    fn unique_key(&self) -> Option<NameKey> {
        Some(self.name.key().clone())
    }
}

impl McpConnection {
    /// The tools that public mode gets, or why it gets none.
    pub fn for_public_mode(&self, hosts: &AllowedHosts) -> Result<Vec<&RemoteTool>, String> {
        hosts.check(&self.url)?;
        let is_offered = |tool: &&RemoteTool| tool.read_only && self.allowed.contains(&tool.name);
        let tools: Vec<_> = self.tools.iter().filter(is_offered).collect();
        let lack = match &self.trial {
            _ if self.secret.is_some() => "it has a credential",
            _ if !self.enabled => "it is disabled",
            None => "it has not been tested",
            Some(Trial { fault: Some(_), .. }) => "its last test failed",
            _ if tools.is_empty() => "none of its read-only tools is allowed",
            _ if !self.public => "it is not marked public",
            _ => return Ok(tools),
        };
        Err(lack.to_owned())
    }

    pub(super) fn server(&self, hosts: &AllowedHosts) -> Result<Server, String> {
        hosts.check(&self.url)?;
        Ok(Server { url: self.url.clone(), bearer: self.secret.as_ref().map(SecretName::value).transpose()? })
    }
}

/// Set by whoever runs the machine, so that an administrator's password alone cannot add a host.
#[derive(Clone, Debug)]
pub struct AllowedHosts(pub Vec<Host>);

impl AllowedHosts {
    pub fn of_daemon() -> Self {
        Self::parse(&std::env::var(HOSTS_VARIABLE).unwrap_or_default())
    }

    pub fn parse(list: &str) -> Self {
        Self(list.split([',', ' ']).filter_map(|host| Host::parse(host.trim()).ok()).collect())
    }

    pub(super) fn check(&self, url: &Url) -> Result<(), String> {
        match url.host() {
            _ if url.scheme() != "https" => Err("its address is not https".to_owned()),
            Some(host) if self.0.iter().any(|allowed| *allowed == host) => Ok(()),
            _ => {
                Err(format!("{} is not in the daemon's {HOSTS_VARIABLE}", url.host_str().unwrap_or_default()))
            }
        }
    }
}

/// The name of the daemon's variable that holds a credential.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SecretName(pub(super) String);

impl SecretName {
    pub(super) fn parse(typed: Option<&str>) -> Result<Option<Self>, Failure> {
        let Some(name) = typed.map(str::trim).filter(|name| !name.is_empty()) else { return Ok(None) };
        let is_word = |rest: &str| {
            (1..=64).contains(&rest.len())
                && rest.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        if !name.strip_prefix(SECRET_PREFIX).is_some_and(is_word) {
            return Err(Failure::invalid(format!(
                "secret is the name of a variable of the daemon, such as {SECRET_PREFIX}WIKI, and never the credential itself."
            )));
        }
        Ok(Some(Self(name.to_owned())))
    }

    pub(crate) fn value(&self) -> Result<String, String> {
        let value = std::env::var(&self.0).ok().map(|value| value.trim().to_owned());
        value.filter(|value| !value.is_empty()).ok_or_else(|| format!("the daemon has no {}", self.0))
    }
}

/// With no place in it for a credential.
pub(super) fn plain_url(typed: &str) -> Result<Url, Failure> {
    let url = Url::parse(typed.trim()).ok().filter(|url| url.has_host() && url.as_str().len() <= LONGEST_URL);
    let url = url.ok_or_else(|| Failure::invalid("url is an address such as https://example.org/mcp."))?;
    if !is_bare(&url) {
        return Err(Failure::invalid("url cannot have a login, a query or a fragment."));
    }
    Ok(url)
}
