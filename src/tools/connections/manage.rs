//! Adding, testing, allowing and removing an MCP connection.

use headgate_records::{self as records, Row};
use headgate_site::Name;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::record::plain_url;
use super::{AllowedHosts, ConnectionView, McpConnection, SecretName, Trial, spec};
use crate::record::{Edit, changed_meanwhile, look_up};
use crate::{Change, Context, Failure, Preview, Spec, Tool, WriteTool};

const MOST_CONNECTIONS: usize = 20;
/// Each is paid for in every public request.
const MOST_ALLOWED: usize = 20;

#[derive(Serialize, Deserialize)]
pub struct ConnectionEdit {
    edit: Edit<McpConnection>,
    shown: McpConnection,
    sentence: String,
}

impl Change for ConnectionEdit {
    type Output = ConnectionView;

    fn preview(&self, _: &Context) -> Result<Preview, Failure> {
        Ok(Preview::of(&self.sentence))
    }

    async fn apply(self, context: &Context, by: &Name) -> Result<ConnectionView, Failure> {
        let id = self.edit.id;
        self.edit.apply(context, by).await?;
        Ok(ConnectionView::of(id, self.shown, &context.engine.site()))
    }

    fn audit_note(&self) -> Option<String> {
        Some(self.sentence.clone())
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct AddConnection {
    pub name: String,
    /// https, on a host in the daemon's HEADGATE_MCP_ALLOWED_HOSTS.
    pub url: String,
    /// The name of a HEADGATE_MCP_SECRET_ variable. Public mode never gets a connection that has one.
    pub secret: Option<String>,
}

impl Tool for AddConnection {
    const SPEC: Spec = spec(
        "add_connection",
        "Add a connection",
        "Registers an MCP server. Test it next, then allow its tools.",
    );
    type Output = ConnectionView;
}

impl WriteTool for AddConnection {
    type Change = ConnectionEdit;

    fn propose(self, context: &Context) -> Result<ConnectionEdit, Failure> {
        let name = Name::new(&self.name).map_err(|error| Failure::invalid(format!("name: {error}")))?;
        let (url, secret) = (plain_url(&self.url)?, SecretName::parse(self.secret.as_deref())?);
        let allowed = AllowedHosts::of_daemon().check(&url);
        allowed.map_err(|why| Failure::invalid(format!("It cannot be added: {why}.")))?;
        let others = context.read(records::list::<McpConnection>)?;
        if others.iter().any(|other| other.record.name.matches(&name)) {
            return Err(Failure::invalid(format!("There is a connection {name} already.")));
        } else if others.len() >= MOST_CONNECTIONS {
            return Err(Failure::invalid(format!("A site has {MOST_CONNECTIONS} connections at most.")));
        }
        let sentence = format!("Add the connection {name} to {url}.");
        let (tools, allowed) = Default::default();
        let new =
            McpConnection { name, url, secret, enabled: true, public: false, trial: None, tools, allowed };
        Ok(ConnectionEdit { edit: Edit::create(new.clone()), shown: new, sentence })
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct TestConnection {
    /// Its name or id.
    pub connection: String,
}

#[derive(Serialize, Deserialize)]
pub struct Testing(super::ConnectionId, Name);

impl Tool for TestConnection {
    const SPEC: Spec = spec(
        "test_connection",
        "Test a connection",
        "Asks the server for its tools. One that has changed since it was allowed must be allowed again.",
    )
    .reaching_outside();
    type Output = ConnectionView;
}

impl WriteTool for TestConnection {
    type Change = Testing;

    fn propose(self, context: &Context) -> Result<Testing, Failure> {
        look_up::<McpConnection>(context, &self.connection).map(|row| Testing(row.id, row.record.name))
    }
}

impl Testing {
    fn sentence(&self) -> String {
        format!("Test the connection {}.", self.1)
    }
}

impl Change for Testing {
    type Output = ConnectionView;

    fn preview(&self, _: &Context) -> Result<Preview, Failure> {
        Ok(Preview::of(self.sentence()))
    }

    async fn apply(self, context: &Context, by: &Name) -> Result<ConnectionView, Failure> {
        let id = self.0;
        let old = context.store.read(move |db| records::get::<McpConnection>(db, id)).await?;
        let old = old.ok_or_else(|| changed_meanwhile("connection"))?;
        let mut new = old.record.clone();
        let found = match new.server(&AllowedHosts::of_daemon()) {
            Ok(server) => server.tools().await.map_err(|error| error.to_string()),
            Err(why) => Err(why),
        };
        new.trial = Some(Trial { at: Timestamp::now(), fault: found.as_ref().err().cloned() });
        if let Ok(tools) = found {
            let unchanged: Vec<_> = tools.iter().filter(|tool| old.record.tools.contains(tool)).collect();
            new.allowed.retain(|name| unchanged.iter().any(|tool| tool.name == *name));
            new.tools = tools;
        }
        changing(old, new, self.sentence()).apply(context, by).await
    }

    fn audit_note(&self) -> Option<String> {
        Some(self.sentence())
    }
}

fn changing(old: Row<McpConnection>, new: McpConnection, sentence: String) -> ConnectionEdit {
    ConnectionEdit { edit: Edit::change(old, new.clone()), shown: new, sentence }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct AllowConnection {
    /// Its name or id.
    pub connection: String,
    /// The whole list of allowed tools. Each must be read-only.
    pub tools: Option<Vec<String>>,
    pub enabled: Option<bool>,
    /// Whether anyone who can reach the bot may use it.
    pub public: Option<bool>,
}

impl Tool for AllowConnection {
    const SPEC: Spec = spec(
        "allow_connection",
        "Allow a connection",
        "Chooses a connection's tools, and whether it is enabled and public.",
    );
    type Output = ConnectionView;
}

impl WriteTool for AllowConnection {
    type Change = ConnectionEdit;

    fn propose(self, context: &Context) -> Result<ConnectionEdit, Failure> {
        let old = look_up::<McpConnection>(context, &self.connection)?;
        let mut new = old.record.clone();
        (new.enabled, new.public) = (self.enabled.unwrap_or(new.enabled), self.public.unwrap_or(new.public));
        new.allowed = self.tools.unwrap_or(new.allowed);
        new.allowed.sort();
        new.allowed.dedup();
        if new.allowed.len() > MOST_ALLOWED {
            return Err(Failure::invalid(format!("Allow {MOST_ALLOWED} tools of a connection at most.")));
        }
        for name in &new.allowed {
            let refusal = match new.tools.iter().find(|tool| tool.name == *name) {
                Some(tool) if tool.read_only => continue,
                Some(_) => format!("The server does not mark {name:?} as read-only."),
                None => format!("No test of {} has found a tool {name:?}.", new.name),
            };
            return Err(Failure::invalid(refusal));
        }
        if new.public && new.secret.is_some() {
            return Err(Failure::invalid("A connection with a credential cannot be public."));
        }
        let McpConnection { name, enabled, public, allowed, .. } = &new;
        let sentence =
            format!("The connection {name}: enabled {enabled}, public {public}, tools {allowed:?}.");
        Ok(changing(old, new, sentence))
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RemoveConnection {
    /// Its name or id.
    pub connection: String,
}

impl Tool for RemoveConnection {
    const SPEC: Spec =
        spec("remove_connection", "Remove a connection", "Public mode loses its tools from the next call.");
    type Output = ConnectionView;
}

impl WriteTool for RemoveConnection {
    type Change = ConnectionEdit;

    fn propose(self, context: &Context) -> Result<ConnectionEdit, Failure> {
        let old = look_up::<McpConnection>(context, &self.connection)?;
        let sentence = format!("Remove the connection {}.", old.record.name);
        let shown = McpConnection { enabled: false, ..old.record.clone() };
        Ok(ConnectionEdit { edit: Edit::delete(old), shown, sentence })
    }
}
