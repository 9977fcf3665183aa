use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

pub const SITE: &str = r#"
name = "Test"
timezone = "Europe/Berlin"
board.relays.profile = "sim-relays"
output = [
  { name = "Pump", kind = "pump", board = "relays", channel = 1, lead = "50ms", lag = "50ms" },
  { name = "관수 밸브", kind = "valve", board = "relays", channel = 2, supply = "Pump" },
  { name = "Lamp", kind = "light", board = "relays", channel = 3 },
]
"#;

/// `HEADGATE_BINARY` may give the whole path of another build to try.
pub fn binary() -> String {
    std::env::var("HEADGATE_BINARY").unwrap_or_else(|_| env!("CARGO_BIN_EXE_headgate").to_owned())
}

/// A data folder, and a place for files beside it.
pub struct Site(TempDir);

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

/// Killed when dropped.
pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

impl Site {
    pub fn empty() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn with(text: &str) -> Self {
        let site = Self::empty();
        site.ok(&["init", "--site", &site.file(text)]);
        site
    }

    pub fn data(&self) -> std::path::PathBuf {
        self.0.path().join("data")
    }

    pub fn file(&self, text: &str) -> String {
        let path = self.0.path().join("site.toml");
        std::fs::write(&path, text).unwrap();
        path.display().to_string()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(binary());
        command
            .args(arguments)
            .env("HEADGATE_DATA", self.data())
            .current_dir(self.0.path())
            .stdin(Stdio::null());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        let output = self.command(arguments).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }

    pub fn ok(&self, arguments: &[&str]) -> String {
        let ran = self.run(arguments);
        assert_eq!(ran.code, 0, "{arguments:?}: {ran:?}");
        ran.out
    }

    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.ok(arguments)).unwrap()
    }

    pub fn start(&self) -> Process {
        let daemon =
            Process(self.command(&["run", "--listen", "127.0.0.1:0"]).stderr(Stdio::null()).spawn().unwrap());
        let socket = self.data().join("admin.sock");
        eventually(|| std::os::unix::net::UnixStream::connect(&socket).is_ok());
        daemon
    }

    /// The demo, with its log unread, and the key that it prints.
    pub fn demo(&self) -> (Process, String) {
        let mut command = self.command(&["demo", "--listen", "127.0.0.1:0"]);
        let mut demo = Process(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
        let mut printed = BufReader::new(demo.0.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let key = printed
            .find_map(|line| Some(line.split_once("HEADGATE_MCP_API_KEY=")?.1.split(' ').next()?.to_owned()));
        (demo, key.unwrap())
    }

    /// The outputs that report on.
    pub fn on(&self) -> Vec<String> {
        let status = self.json(&["status", "--json"]);
        let on = status["outputs"].as_array().unwrap().iter().filter(|output| output["reported"] == "on");
        on.map(|output| output["name"].as_str().unwrap().to_owned()).collect()
    }

    /// One tool call by an assistant, through `headgate mcp`.
    pub fn ask(&self, key: &str, tool: &str, arguments: Value) -> Value {
        let mut command = self.command(&["mcp"]);
        command.env("HEADGATE_MCP_API_KEY", key.trim()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut pipe = Process(command.spawn().unwrap());
        let client = json!({ "name": "test", "version": "1" });
        let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client });
        let mut input = pipe.0.stdin.take().unwrap();
        for message in [
            json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello }),
            json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }),
            json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": { "name": tool, "arguments": arguments } }),
        ] {
            writeln!(input, "{message}").unwrap();
        }
        drop(input);
        let answer = BufReader::new(pipe.0.stdout.take().unwrap()).lines().nth(1).unwrap().unwrap();
        serde_json::from_str::<Value>(&answer).unwrap()["result"]["structuredContent"].take()
    }
}

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let held = (0..1500).any(|_| {
        holds() || {
            std::thread::sleep(Duration::from_millis(20));
            false
        }
    });
    assert!(held, "it never came to hold");
}
