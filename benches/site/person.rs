//! An open connection to the administrator's socket.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use anyhow::{Result, ensure};
use headgate_store::Folder;
use serde_json::{Value, json};

/// `check_site` reads the whole database. A reply that came after this would be taken for the next call's.
const PATIENCE: Duration = Duration::from_mins(2);

pub struct Person(BufReader<UnixStream>);

impl Person {
    pub fn connect(folder: &Folder) -> Result<Self> {
        let stream = UnixStream::connect(folder.admin_socket())?;
        stream.set_read_timeout(Some(PATIENCE))?;
        Ok(Self(BufReader::new(stream)))
    }

    /// The reply, however the call went.
    pub fn ask(&mut self, tool: &str, arguments: Value) -> Result<Value> {
        let call = format!("{}\n", json!({ "tool": tool, "arguments": arguments }));
        self.0.get_mut().write_all(call.as_bytes())?;
        let mut reply = String::new();
        self.0.read_line(&mut reply)?;
        Ok(serde_json::from_str(&reply)?)
    }

    /// Fails unless the call ran.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Result<Value> {
        let reply = self.ask(tool, arguments)?;
        ensure!(reply["call_state"] == "executed", "{tool}: {reply}");
        Ok(reply)
    }
}
