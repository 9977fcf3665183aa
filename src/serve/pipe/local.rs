//! The pipe to the MCP socket. It reads none of the messages.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;

use anyhow::{Context, anyhow, ensure};
use headgate_store::Folder;

use crate::mcp::socket::{GREET_WITHIN, WELCOME};
use crate::{mcp, unix};

const GONE: &str = "Headgate has closed the connection";

pub fn join(
    folder: &Folder,
    key: &str,
    input: impl Read + Send + 'static,
    mut output: impl Write,
) -> anyhow::Result<()> {
    let mut answers = connect(folder, key)?;
    let mut requests = answers.get_ref().try_clone()?;
    std::thread::Builder::new().name("input".into()).spawn(move || {
        // The newline ends a last message that has none.
        io::copy(&mut input.chain(&b"\n"[..]), &mut requests).ok();
        requests.shutdown(Shutdown::Write).ok();
    })?;
    let farewell = serde_json::to_string(&mcp::farewell())? + "\n";
    loop {
        let line = next_line(&mut answers)?;
        if line == farewell {
            return Ok(());
        }
        output.write_all(line.as_bytes()).and_then(|()| output.flush()).context("cannot write an answer")?;
    }
}

fn connect(folder: &Folder, key: &str) -> anyhow::Result<BufReader<UnixStream>> {
    let path = folder.mcp_socket();
    let mut stream = unix::connect(&path).map_err(|error| match error.kind() {
        ErrorKind::NotFound | ErrorKind::ConnectionRefused => anyhow!(
            "Headgate is not running on {}; start it with `headgate run`, or name its folder with --data",
            folder.path().display()
        ),
        ErrorKind::PermissionDenied => {
            anyhow!("this user may not open {}; add it to the group `headgate`", path.display())
        }
        _ => anyhow!("cannot open {}: {error}", path.display()),
    })?;
    stream.set_read_timeout(Some(GREET_WITHIN))?;
    // If the daemon has hung up already, its greeting says why.
    stream.write_all(format!("{key}\n").as_bytes()).ok();
    let mut answers = BufReader::new(stream);
    let greeting = next_line(&mut answers).context("Headgate does not answer")?;
    ensure!(greeting.trim_end() == WELCOME, "{}", greeting.trim_end());
    answers.get_ref().set_read_timeout(None)?;
    Ok(answers)
}

fn next_line(answers: &mut impl BufRead) -> anyhow::Result<String> {
    let mut line = String::new();
    answers.read_line(&mut line).context(GONE)?;
    ensure!(line.ends_with('\n'), GONE);
    Ok(line)
}
