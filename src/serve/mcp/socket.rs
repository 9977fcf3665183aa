//! The MCP socket. The client's first line is its key, and the daemon's is [`WELCOME`] or the reason
//! for hanging up. After that, each line is an MCP message.

use std::time::Duration;

use headgate_store::Folder;
use headgate_tools::Gate;
use rmcp::ServiceExt;
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::time::timeout;

use super::lines::Lines;
use super::unanswered::Unanswered;
use super::{Handler, UNKNOWN_KEY};
use crate::accept::accept;
use crate::unix::{self, Line, MOST_CONNECTIONS, OpenTo, SocketFile};

pub const WELCOME: &str = "ok";
pub const GREET_WITHIN: Duration = Duration::from_secs(10);
const LONGEST_KEY: usize = 1024;

pub fn listen(folder: &Folder) -> anyhow::Result<(UnixListener, SocketFile)> {
    unix::listen(&folder.mcp_socket(), OpenTo::Group("headgate"))
}

pub async fn serve(listener: UnixListener, gate: Gate) {
    let busy = format!("{MOST_CONNECTIONS} MCP clients are connected already.\n");
    accept(listener, MOST_CONNECTIONS, &busy, |stream| converse(stream, gate.clone())).await;
}

async fn converse(stream: UnixStream, gate: Gate) -> anyhow::Result<()> {
    let is_administrator = unix::is_administrator(&stream)?;
    converse_with(stream, is_administrator, gate).await
}

pub async fn converse_with(stream: UnixStream, is_administrator: bool, gate: Gate) -> anyhow::Result<()> {
    let (reader, mut writer) = stream.into_split();
    let mut reader = BufReader::new(reader);
    let identity = match timeout(GREET_WITHIN, unix::read_line(&mut reader, LONGEST_KEY)).await?? {
        Line::Whole(key) => gate.context().access.authenticate(&String::from_utf8_lossy(&key)),
        Line::TooLong | Line::End => None,
    };
    let greeting = if identity.is_some() { WELCOME } else { UNKNOWN_KEY };
    writer.write_all(format!("{greeting}\n").as_bytes()).await?;
    if let Some(identity) = identity {
        let lines = Unanswered::over(Lines::new(reader, writer));
        Handler::for_socket(gate, identity, is_administrator, lines.input_ended())
            .serve(lines)
            .await?
            .waiting()
            .await?;
    }
    Ok(())
}
