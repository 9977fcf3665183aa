//! The floor: rmcp with a handler that does nothing, in a process of its own.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use anyhow::Result;
use axum::serve::ListenerExt;
use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::json;

use crate::client::Server;
use crate::process::{Process, free_address};

// How the benchmark starts itself as the floor. As a doc comment, clap would make this the whole help's title.
#[derive(clap::Subcommand)]
pub enum Serve {
    #[command(hide = true)]
    FloorHttp { address: SocketAddr },
    #[command(hide = true)]
    FloorStdio,
}

struct Empty;

impl ServerHandler for Empty {
    async fn call_tool(
        &self,
        _: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        Ok(CallToolResult::structured(json!({ "value": 0.0 })).into())
    }
}

impl Serve {
    #[tokio::main]
    pub async fn run(self) -> Result<()> {
        match self {
            Self::FloorHttp { address } => {
                let config = StreamableHttpServerConfig::default()
                    .with_legacy_session_mode(false)
                    .with_json_response(true)
                    .disable_allowed_hosts()
                    .disable_allowed_origins();
                let sessions = Arc::new(NeverSessionManager::default());
                let service = StreamableHttpService::new(|| Ok(Empty), sessions, config);
                let listener = tokio::net::TcpListener::bind(address).await?;
                let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
                axum::serve(listener, axum::Router::new().route_service("/mcp", service)).await?;
            }
            Self::FloorStdio => drop(Empty.serve(rmcp::transport::stdio()).await?.waiting().await?),
        }
        Ok(())
    }
}

pub struct Floor {
    program: PathBuf,
    address: SocketAddr,
    pub process: Process,
}

impl Floor {
    pub fn start() -> Result<Self> {
        let (program, address) = (std::env::current_exe()?, free_address()?);
        let process =
            Process::listening(Command::new(&program).args(["floor-http", &address.to_string()]), address)?;
        Ok(Self { program, address, process })
    }
}

impl Server for Floor {
    fn address(&self) -> SocketAddr {
        self.address
    }

    fn key(&self) -> &str {
        "unchecked"
    }

    fn stdio(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.arg("floor-stdio");
        command
    }
}
