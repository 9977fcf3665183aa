//! `headgate mcp`: joins standard input and output to a daemon. Only MCP is written to standard output.
//!
//! Input is read on a thread that nobody waits for, so that a pipe can end while its client is silent.

pub(super) mod local;
pub(super) mod remote;

use std::io::{stdin, stdout};

use headgate_store::Folder;

/// To the daemon of `folder`, through its MCP socket. Blocks, and needs no runtime.
pub fn local(folder: &Folder, key: &str) -> anyhow::Result<()> {
    local::join(folder, checked(key)?, stdin(), stdout())
}

/// To the `/mcp` of a daemon elsewhere. Without a fingerprint, the system's roots must vouch for it.
/// Blocks, on a runtime of its own.
pub fn remote(url: &str, key: &str, fingerprint: Option<&str>) -> anyhow::Result<()> {
    let (key, fingerprint) = (checked(key)?, fingerprint.map(str::parse).transpose()?);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(remote::join(url, key, fingerprint, stdin(), stdout()))
}

/// A key travels as one line or one header.
fn checked(key: &str) -> anyhow::Result<&str> {
    let key = key.trim();
    anyhow::ensure!(
        !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_graphic()),
        "that is not an API key; `headgate key create` issues one"
    );
    Ok(key)
}
