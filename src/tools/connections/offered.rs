//! The connections' tools as public mode gets them.

use headgate_outbound::mcp::{RemoteTool, Server};
use headgate_records as records;
use headgate_store::{Store, StoreError};
use ring::digest::{SHA256, digest};

use super::{AllowedHosts, ConnectionId, McpConnection};

/// Keeps the whole name within the 64 characters that models' APIs allow.
const LONGEST_PART: usize = 40;

#[derive(Clone)]
pub struct OfferedTool {
    /// `mcp_<connection>_<tool>_<hash>`
    pub name: String,
    pub tool: RemoteTool,
    /// Never with a credential.
    pub server: Server,
}

pub async fn offered(store: &Store, hosts: &AllowedHosts) -> Result<Vec<OfferedTool>, StoreError> {
    let mut offered = Vec::new();
    for row in store.read(records::list::<McpConnection>).await? {
        let tools = row.record.for_public_mode(hosts).unwrap_or_default();
        offered.extend(tools.into_iter().map(|tool| OfferedTool {
            name: public_name(row.id, &tool.name),
            tool: tool.clone(),
            server: Server { url: row.record.url.clone(), bearer: None },
        }));
    }
    Ok(offered)
}

fn public_name(connection: ConnectionId, tool: &str) -> String {
    let plain = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '_' };
    let part: String = tool.chars().take(LONGEST_PART).map(plain).collect();
    let hash = hex::encode(&digest(&SHA256, format!("{connection} {tool}").as_bytes()).as_ref()[..4]);
    format!("mcp_{:08x}_{part}_{hash}", connection.0.as_fields().0)
}
