//! The administrator's socket: a line `{"tool", "arguments"}` in, the reply's body as a line out.

use std::io::{self, BufRead, ErrorKind, Write};
use std::time::Duration;

use headgate_access::Identity;
use headgate_site::file::LARGEST_FILE;
use headgate_store::Folder;
use headgate_store::audit::Door;
use headgate_tools::{Caller, Failure, Gate, Object, ReasonCode};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};

use super::accept::accept;
use super::ask;
use super::unix::{self, Line, MOST_CONNECTIONS, OpenTo, SocketFile};

/// JSON spells a byte with six at most, so every site file fits.
pub(super) const LONGEST_LINE: usize = 8 * LARGEST_FILE;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Call {
    tool: String,
    #[serde(default)]
    arguments: Object,
}

pub(super) fn listen(folder: &Folder) -> anyhow::Result<(UnixListener, SocketFile)> {
    unix::listen(&folder.admin_socket(), OpenTo::Owner)
}

pub(super) async fn serve(listener: UnixListener, gate: Gate) {
    let busy = Failure::failed(format!("{MOST_CONNECTIONS} commands are connected already. Try again."));
    let busy = refusal(busy) + "\n";
    accept(listener, MOST_CONNECTIONS, &busy, |stream| converse(stream, gate.clone())).await;
}

async fn converse(stream: UnixStream, gate: Gate) -> io::Result<()> {
    let is_administrator = unix::is_administrator(&stream)?;
    let mut stream = BufReader::new(stream);
    if !is_administrator {
        let message = "Only root and Headgate's own user may use this socket. Use sudo.";
        return send(&mut stream, refusal(Failure::refused(ReasonCode::Unauthorized, message))).await;
    }
    let caller = Caller { identity: Identity::admin(), door: Door::Cli };
    loop {
        let line = match unix::read_line(&mut stream, LONGEST_LINE).await? {
            Line::Whole(line) => line,
            Line::TooLong => return send(&mut stream, refusal(Failure::invalid(too_long()))).await,
            Line::End => return Ok(()),
        };
        let reply = match serde_json::from_slice(&line) {
            Ok(Call { tool, arguments }) if tool == ask::NAME => {
                ask::answer(&gate, caller.clone(), arguments).await.unwrap_or_else(refusal)
            }
            Ok(Call { tool, arguments }) => gate.call(caller.clone(), &tool, arguments).await.text,
            Err(error) => refusal(Failure::invalid(format!("This is not a call: {error}."))),
        };
        send(&mut stream, reply).await?;
    }
}

async fn send(stream: &mut BufReader<UnixStream>, reply: String) -> io::Result<()> {
    stream.write_all((reply + "\n").as_bytes()).await
}

/// The reply to what never reached the gate.
fn refusal(failure: Failure) -> String {
    let state = failure.state.as_str();
    serde_json::Value::from(failure.with("call_state", state).into_body()).to_string()
}

fn too_long() -> String {
    format!("A call may be {} MiB at most.", LONGEST_LINE >> 20)
}

/// Blocking, so that a command starts without a runtime.
pub struct Client(io::BufReader<std::os::unix::net::UnixStream>);

impl Client {
    /// With no daemon, the error's kind is `NotFound` or `ConnectionRefused`.
    pub fn connect(folder: &Folder) -> io::Result<Self> {
        Ok(Self(io::BufReader::new(unix::connect(&folder.admin_socket())?)))
    }

    /// There is none at first. After a call has timed out, connect again: its reply may yet come.
    pub fn set_timeout(&self, timeout: Duration) -> io::Result<()> {
        self.0.get_ref().set_read_timeout(Some(timeout))?;
        self.0.get_ref().set_write_timeout(Some(timeout))
    }

    pub fn call(&mut self, tool: &str, arguments: Object) -> io::Result<Object> {
        let mut line = serde_json::to_vec(&Call { tool: tool.to_owned(), arguments })?;
        if line.len() > LONGEST_LINE {
            return Err(io::Error::new(ErrorKind::InvalidInput, too_long()));
        }
        line.push(b'\n');
        self.exchange(&line).map_err(|error| match error.kind() {
            ErrorKind::WouldBlock => io::Error::new(ErrorKind::TimedOut, "Headgate did not answer in time"),
            _ => error,
        })
    }

    fn exchange(&mut self, call: &[u8]) -> io::Result<Object> {
        match self.0.get_mut().write_all(call) {
            // A daemon that turns a connection away says why before it hangs up.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => {}
            written => written?,
        }
        let mut reply = String::new();
        self.0.read_line(&mut reply)?;
        if !reply.ends_with('\n') {
            return Err(io::Error::new(ErrorKind::UnexpectedEof, "Headgate stopped before it answered"));
        }
        Ok(serde_json::from_str(&reply)?)
    }
}
