//! `headgate connection`

use anyhow::{Result, bail};
use clap::Subcommand;
use headgate_store::Folder;
use headgate_tools::connections::{
    AddConnection, AllowConnection, ConnectionView, Connections, ListConnections, RemoveConnection,
    SetKnowledgeServer, TestConnection, ToolView, UnlinkKnowledge,
};

use super::arguments::Format;
use super::print;
use super::session::Session;

#[derive(Subcommand)]
pub enum ConnectionCommand {
    /// Show each connection, and why public mode does not get it
    List(Format),
    /// Register an MCP server, on a host in the daemon's HEADGATE_MCP_ALLOWED_HOSTS
    Add {
        name: String,
        url: String,
        /// The name of a HEADGATE_MCP_SECRET_ variable. Public mode never gets such a connection
        #[arg(long, value_name = "VARIABLE")]
        secret: Option<String>,
    },
    /// Ask the server for its tools
    Test { name: String },
    /// Choose its read-only tools, and whether it is public and enabled
    Allow {
        name: String,
        /// The whole list. Without any, the list stays
        tools: Vec<String>,
        /// Let anyone who can reach the bot use it
        #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
        public: Option<bool>,
        #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
        enabled: Option<bool>,
    },
    /// Remove a connection
    Remove { name: String },
    /// Take the bot's knowledge from an outside MCP server, to which each user connects by OAuth
    Knowledge {
        #[arg(required_unless_present = "library")]
        url: Option<String>,
        /// Use the site's own library again
        #[arg(long, conflicts_with_all = ["url", "client_id"])]
        library: bool,
        /// For a server where clients cannot register themselves
        #[arg(long)]
        client_id: Option<String>,
        /// The name of a HEADGATE_MCP_SECRET_ variable with that client's secret
        #[arg(long, value_name = "VARIABLE", requires = "client_id")]
        secret: Option<String>,
    },
    /// Forget a user's tokens for the knowledge server
    Unlink { user: String },
}

pub fn run(folder: &Folder, command: ConnectionCommand) -> Result<()> {
    let mut session = Session::open(folder)?;
    match command {
        ConnectionCommand::List(Format { json: true }) => print::json(&session.call(&ListConnections {})?),
        ConnectionCommand::List(_) => {
            let all = session.call(&ListConnections {})?;
            let row = |it: &ConnectionView| [it.name.to_string(), it.url.clone(), standing(it)];
            print::table(["connection", "address", "in public mode"], all.connections.iter().map(row))?;
            knowledge(&all)
        }
        ConnectionCommand::Add { name, url, secret } => {
            let name = session.call(&AddConnection { name, url, secret })?.name;
            print::line(format!("{name} is added. Test it with `headgate connection test`."))
        }
        ConnectionCommand::Test { name } => {
            let tested = session.call(&TestConnection { connection: name })?;
            if let Some(fault) = &tested.fault {
                bail!("{} failed its test: {fault}", tested.name);
            }
            show(&tested)
        }
        ConnectionCommand::Allow { name, tools, public, enabled } => {
            let tools = Some(tools).filter(|tools| !tools.is_empty());
            show(&session.call(&AllowConnection { connection: name, tools, enabled, public })?)
        }
        ConnectionCommand::Remove { name } => {
            print::line(format!("{} is removed.", session.call(&RemoveConnection { connection: name })?.name))
        }
        ConnectionCommand::Knowledge { url, client_id, secret, .. } => {
            knowledge(&session.call(&SetKnowledgeServer { url, client_id, secret })?)
        }
        ConnectionCommand::Unlink { user } => knowledge(&session.call(&UnlinkKnowledge { user })?),
    }
}

fn standing(connection: &ConnectionView) -> String {
    connection.withheld.as_ref().map_or_else(|| "offered".to_owned(), |why| format!("not offered: {why}"))
}

fn show(connection: &ConnectionView) -> Result<()> {
    let word = |holds| if holds { "yes" } else { "no" }.to_owned();
    let row =
        |tool: &ToolView| [tool.name.escape_debug().to_string(), word(tool.read_only), word(tool.allowed)];
    print::table(["tool", "read-only", "allowed"], connection.tools.iter().map(row))?;
    print::line(format!("In public mode, {} is {}.", connection.name, standing(connection)))
}

fn knowledge(all: &Connections) -> Result<()> {
    print::line(match &all.knowledge_server {
        Some(server) => {
            format!("Knowledge comes from {}. Linked users: {}.", server.url, server.linked_users.len())
        }
        None => "Knowledge comes from the site's library.".to_owned(),
    })
}
