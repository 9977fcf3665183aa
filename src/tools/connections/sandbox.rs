//! Reaching the unit that runs public mode's commands. Each connection is a sandbox of its own.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::UnixStream;

use crate::diagnosis::{About, Finding};

/// The first line from inside a sandbox. Any other is the reason why there is none.
pub const READY: &str = "headgate sandbox ready";
const READY_WITHIN: Duration = Duration::from_secs(10);
const LONGEST_GREETING: u64 = 500;

#[derive(Debug, thiserror::Error)]
pub enum NoSandbox {
    #[error("headgate-sandbox.socket is not running")]
    NotSetUp,
    #[error("{0}")]
    Broken(String),
}

pub fn socket() -> PathBuf {
    std::env::var_os("HEADGATE_SANDBOX_SOCKET")
        .map_or_else(|| "/run/headgate-sandbox.sock".into(), Into::into)
}

pub async fn connect(socket: &Path) -> Result<BufReader<UnixStream>, NoSandbox> {
    let mut greeting = String::new();
    let greeted = async {
        let mut stream = BufReader::new(UnixStream::connect(socket).await?);
        (&mut stream).take(LONGEST_GREETING).read_line(&mut greeting).await.map(|_| stream)
    };
    let greeted = tokio::time::timeout(READY_WITHIN, greeted).await;
    match greeted.unwrap_or_else(|_| Err(ErrorKind::TimedOut.into())) {
        Ok(stream) if greeting.trim() == READY => Ok(stream),
        Ok(_) if greeting.is_empty() => {
            Err(NoSandbox::Broken("it is full, or its unit does not start".into()))
        }
        Ok(_) => Err(NoSandbox::Broken(greeting.trim().to_owned())),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) => {
            Err(NoSandbox::NotSetUp)
        }
        Err(error) => Err(NoSandbox::Broken(format!("{}: {error}", socket.display()))),
    }
}

/// For `doctor`. A site need not have a sandbox.
pub(crate) async fn examine() -> Vec<Finding> {
    let about = About("sandbox", "public mode's commands");
    vec![match connect(&socket()).await {
        Ok(_) => about.ok("a sandbox was made"),
        Err(why @ NoSandbox::NotSetUp) => about.ok(format!("not offered, since {why}")),
        Err(why) => about.warning(
            format!("not offered: {why}"),
            "Install bubblewrap 0.8 or later, allow unprivileged user namespaces, and read \
             `journalctl -u 'headgate-sandbox@*'`.",
        ),
    }]
}
