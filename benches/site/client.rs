//! An MCP client that does as little as it can, so that it is not what is measured.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use crate::process::{PATIENCE, Process, connect};

pub trait Server: Sync {
    fn address(&self) -> SocketAddr;
    fn key(&self) -> &str;
    fn stdio(&self) -> Command;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Transport {
    Http,
    Stdio,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Era {
    Modern,
    Legacy,
}

impl Era {
    pub fn version(self) -> &'static str {
        match self {
            Self::Modern => "2026-07-28",
            Self::Legacy => "2025-11-25",
        }
    }
}

enum Link {
    Http { stream: BufReader<TcpStream>, head: String },
    Stdio { stream: BufReader<UnixStream>, _server: Process },
}

pub struct Client {
    link: Link,
    era: Era,
    last_id: u64,
    reply: Vec<u8>,
}

/// A request that is ready but for its id.
pub struct Request {
    headers: String,
    after_id: String,
}

#[derive(Deserialize)]
struct Response<T> {
    id: u64,
    result: T,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ToolResult<T> {
    #[serde(default)]
    is_error: bool,
    structured_content: T,
}

impl Client {
    pub fn connect(server: &dyn Server, transport: Transport, era: Era) -> Result<Self> {
        let link = match transport {
            Transport::Http => Link::http(server, era)?,
            Transport::Stdio => Link::stdio(server)?,
        };
        let mut client = Self { link, era, last_id: 0, reply: Vec::new() };
        if era == Era::Legacy {
            let us = json!({ "name": "benchmark", "version": "1" });
            let hello = json!({ "protocolVersion": era.version(), "capabilities": {}, "clientInfo": us });
            let welcome: Value = client.send(&client.request("initialize", hello))?;
            ensure!(welcome["protocolVersion"] == era.version(), "another version was agreed: {welcome}");
            client.link.write("", r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#)?;
            if transport == Transport::Http {
                client.link.read(&mut client.reply)?;
            }
        } else if transport == Transport::Stdio {
            client.send::<IgnoredAny>(&client.request("server/discover", json!({})))?;
        }
        Ok(client)
    }

    fn request(&self, method: &str, mut params: Value) -> Request {
        let mut headers = String::new();
        if self.era == Era::Modern {
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": self.era.version(),
                "io.modelcontextprotocol/clientCapabilities": {},
            });
            headers = format!("Mcp-Method: {method}\r\n");
            headers.extend(params["name"].as_str().map(|name| format!("Mcp-Name: {name}\r\n")));
        }
        Request { headers, after_id: format!(r#""jsonrpc":"2.0","method":"{method}","params":{params}"#) }
    }

    pub fn prepare(&self, tool: &str, arguments: Value) -> Request {
        self.request("tools/call", json!({ "name": tool, "arguments": arguments }))
    }

    /// Fails unless the reply is to this request, is no error, and holds a `T`.
    pub fn call<T: DeserializeOwned>(&mut self, request: &Request) -> Result<T> {
        let result: ToolResult<T> = self.send(request)?;
        ensure!(!result.is_error, self.unexpected());
        Ok(result.structured_content)
    }

    pub fn reply_bytes(&self) -> usize {
        self.reply.len()
    }

    fn send<T: DeserializeOwned>(&mut self, request: &Request) -> Result<T> {
        self.last_id += 1;
        self.link.write(&request.headers, &format!(r#"{{"id":{},{}}}"#, self.last_id, request.after_id))?;
        self.link.read(&mut self.reply)?;
        let response: Response<T> = serde_json::from_slice(&self.reply).with_context(|| self.unexpected())?;
        ensure!(response.id == self.last_id, self.unexpected());
        Ok(response.result)
    }

    fn unexpected(&self) -> String {
        format!("unexpected reply: {}", String::from_utf8_lossy(&self.reply))
    }
}

impl Link {
    fn http(server: &dyn Server, era: Era) -> Result<Self> {
        let stream = connect(server.address())?;
        stream.set_read_timeout(Some(PATIENCE))?;
        let head = format!(
            "POST /mcp HTTP/1.1\r\nHost: {}\r\nAuthorization: Bearer {}\r\nContent-Type: application/json\r\n\
             Accept: application/json, text/event-stream\r\nMCP-Protocol-Version: {}\r\n",
            server.address(),
            server.key(),
            era.version()
        );
        Ok(Self::Http { stream: BufReader::new(stream), head })
    }

    /// A socket pair, as Node.js gives its children, since a pipe cannot time out.
    fn stdio(server: &dyn Server) -> Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(PATIENCE))?;
        let theirs = OwnedFd::from(theirs);
        let _server = Process::spawn(server.stdio().stdin(theirs.try_clone()?).stdout(theirs))?;
        Ok(Self::Stdio { stream: BufReader::new(ours), _server })
    }

    fn write(&mut self, headers: &str, message: &str) -> std::io::Result<()> {
        match self {
            Self::Http { stream, head } => {
                let request = format!("{head}{headers}Content-Length: {}\r\n\r\n{message}", message.len());
                stream.get_mut().write_all(request.as_bytes())
            }
            Self::Stdio { stream, .. } => stream.get_mut().write_all(format!("{message}\n").as_bytes()),
        }
    }

    fn read(&mut self, message: &mut Vec<u8>) -> Result<()> {
        message.clear();
        match self {
            Self::Stdio { stream, .. } => ensure!(stream.read_until(b'\n', message)? > 0, "the server ended"),
            Self::Http { stream, .. } => {
                while !message.ends_with(b"\r\n\r\n") {
                    ensure!(stream.read_until(b'\n', message)? > 0, "the server hung up");
                }
                let length = body_length(message)?;
                message.resize(length, 0);
                stream.read_exact(message)?;
            }
        }
        Ok(())
    }
}

fn body_length(head: &[u8]) -> Result<usize> {
    let mut headers = [httparse::EMPTY_HEADER; 32];
    let mut response = httparse::Response::new(&mut headers);
    response.parse(head)?;
    let length = response.headers.iter().find(|header| header.name.eq_ignore_ascii_case("content-length"));
    match (response.code, length) {
        (Some(200 | 202), Some(length)) => Ok(str::from_utf8(length.value)?.parse()?),
        _ => bail!("unexpected response: {}", String::from_utf8_lossy(head)),
    }
}
