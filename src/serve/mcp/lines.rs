//! One MCP message a line. rmcp's own reader drops a line that it cannot parse, and leaves the client
//! waiting; this one says what is wrong, under the request's id if that can be made out.

use std::{fmt, io};

use rmcp::model::{ClientJsonRpcMessage, RequestId, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer};
use serde::Deserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, Empty};
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::task::JoinSet;

use super::LARGEST_MESSAGE;

pub struct Lines {
    reader: BufReader<OwnedReadHalf>,
    writer: AsyncRwTransport<RoleServer, Empty, OwnedWriteHalf>,
    /// What has come of the next line.
    line: Vec<u8>,
    /// The rest of an oversized line is still coming.
    is_skipping: bool,
    /// Nothing more is read until it is written.
    refusal: JoinSet<io::Result<()>>,
}

impl Lines {
    pub fn new(reader: BufReader<OwnedReadHalf>, writer: OwnedWriteHalf) -> Self {
        let writer = AsyncRwTransport::new_server(tokio::io::empty(), writer);
        Self { reader, writer, line: Vec::new(), is_skipping: false, refusal: JoinSet::new() }
    }

    /// Of an oversized line, only the start.
    async fn next_line(&mut self) -> Option<Vec<u8>> {
        loop {
            let room = (LARGEST_MESSAGE + 1).saturating_sub(self.line.len()) as u64;
            (&mut self.reader).take(room).read_until(b'\n', &mut self.line).await.ok()?;
            let line = std::mem::take(&mut self.line);
            let goes_on = *line.last()? != b'\n';
            if !std::mem::replace(&mut self.is_skipping, goes_on) {
                return Some(line);
            }
        }
    }
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.writer.send(message)
    }

    /// rmcp drops this future whenever it has something else to do, so its state is kept in `self`.
    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            if let Some(written) = self.refusal.join_next().await {
                written.ok()?.ok()?;
            }
            let line = self.next_line().await?;
            let line = line.strip_suffix(b"\n").unwrap_or(&line);
            let error = match parse(line) {
                Ok(Some(message)) => return Some(message),
                Ok(None) => continue,
                Err(error) => error,
            };
            let head = Head::of(line);
            if !head.is_notification() {
                self.refusal.spawn(self.writer.send(ServerJsonRpcMessage::error(error, head.request_id())));
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.writer.close().await
    }
}

fn without_mark(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line)
}

/// `None` for a blank line.
fn parse(line: &[u8]) -> Result<Option<ClientJsonRpcMessage>, ErrorData> {
    if line.len() > LARGEST_MESSAGE {
        let limit = format!("A message has {} MiB at most.", LARGEST_MESSAGE >> 20);
        return Err(ErrorData::invalid_request(limit, None));
    }
    let text = Some(without_mark(line).trim_ascii()).filter(|text| !text.is_empty());
    text.map(serde_json::from_slice).transpose().map_err(|error| {
        if error.is_data() {
            ErrorData::invalid_request("This is not one JSON-RPC 2.0 message of MCP.", None)
        } else {
            ErrorData::parse_error(format!("A line must be JSON, nested less than 128 deep: {error}."), None)
        }
    })
}

/// What a line says of itself before its first fault. Depth is no fault here.
#[derive(Default)]
pub struct Head {
    has_id: bool,
    id: Option<RequestId>,
    has_method: bool,
    is_whole: bool,
}

impl Head {
    pub fn of(line: &[u8]) -> Self {
        let mut head = Self::default();
        let outcome = serde_json::Deserializer::from_slice(without_mark(line)).deserialize_map(&mut head);
        Self { is_whole: outcome.is_ok(), ..head }
    }

    /// Without a method it may be an answer, whose id is one of ours and not the client's.
    pub fn request_id(self) -> Option<RequestId> {
        self.id.filter(|_| self.has_method)
    }

    fn is_notification(&self) -> bool {
        self.is_whole && self.has_method && !self.has_id
    }
}

impl<'de> Visitor<'de> for &mut Head {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        // A number that is cut off is another request's id, so it counts once something follows it.
        let mut id = None;
        while let Some(key) = map.next_key::<String>()? {
            self.id.clone_from(&id);
            self.has_method |= key == "method";
            if key == "id" {
                self.has_id = true;
                id = map.next_value()?;
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        self.id = id;
        Ok(())
    }
}
