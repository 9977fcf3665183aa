//! The commands that keep running.

use std::io::IsTerminal;
use std::net::SocketAddr;
use std::path::Path;

use anyhow::{Context as _, Result};
use headgate_hal::Hal;
use headgate_serve::connect::KEY_VARIABLE;
use headgate_serve::pipe;
use headgate_serve::teams::stage::Stage;
use headgate_store::Folder;
use headgate_tools::people::CreatePasswordLink;
use headgate_tools::{Gate, Object, Tool};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use super::print;
use crate::daemon::{Daemon, demo};

pub fn serve(daemon: impl Future<Output = Result<()>>) -> Result<()> {
    // A blocked standard error must not hold up the engine, so lines are dropped rather than waited for.
    let (writer, _flush) = tracing_appender::non_blocking::NonBlockingBuilder::default()
        .buffered_lines_limit(1024)
        .finish(std::io::stderr());
    let ours = Targets::new().with_target("headgate", LevelFilter::INFO).with_default(LevelFilter::ERROR);
    tracing_subscriber::registry()
        .with(tracing_subscriber::fmt::layer().with_target(false).with_writer(writer))
        .with(ours)
        .init();
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(daemon);
    runtime.shutdown_background();
    outcome
}

pub fn run(folder: &Folder, listen: SocketAddr) -> Result<()> {
    serve(async {
        let daemon = Daemon::start(folder.clone(), listen, Hal::new).await?;
        // Never into a log, which more people read than may administer.
        if std::io::stdout().is_terminal() {
            tokio::spawn(print_first_link(daemon.gate().clone()));
        }
        daemon.run_until_signal().await
    })
}

/// While nobody has a password. It replaces the link that `init` printed.
async fn print_first_link(gate: Gate) {
    let context = gate.context();
    if context.access.has_any_password() {
        return;
    }
    let admin = Object::from_iter([("user".to_owned(), "admin".into())]);
    let reply = gate.call(context.caller.clone(), CreatePasswordLink::SPEC.name, admin).await;
    if let Some(link) = reply.body.get("url").and_then(|url| url.as_str()) {
        print::line(format!("Set admin's password with this link. It replaces any earlier one, and works once, within a day:\n  {link}"))
            .ok();
    }
}

pub fn demo(data: Option<&Path>, listen: SocketAddr) -> Result<()> {
    let scratch = tempfile::Builder::new().prefix("headgate-demo-").tempdir()?;
    let path = std::path::absolute(data.unwrap_or(scratch.path()))?;
    serve(async {
        let (daemon, secret) = demo::start(&path, listen).await?;
        let (url, key) = (daemon.url(), secret.expose());
        let password = demo::new_password(&daemon).await?;
        let stage = Stage::open(daemon.gate()).await?;
        let chat =
            stage.as_ref().map(|stage| format!("Try the Teams bot, with no account, at {}\n", stage.url));
        let chat = chat.unwrap_or_default();
        let program = shell_word(&std::env::current_exe()?);
        let data = shell_word(&path);
        print::line(format!(
            "The simulated nursery is running at {url}\n\
             Sign in there as admin, with the password {password}\n{chat}\n\
             Connect an assistant over HTTP:\n  \
             claude mcp add --transport http headgate-demo {url}/mcp --header \"Authorization: Bearer {key}\"\n\
             or over stdio:\n  \
             {KEY_VARIABLE}={key} {program} --data {data} mcp\n\n\
             Ask it to water Bench A for two minutes. You are the person, in the browser or another terminal:\n  \
             export HEADGATE_DATA={data}\n  \
             {program} approvals\n  \
             {program} approve ID\n  \
             {program} status\n\n\
             Ctrl-C ends the demo, and its key with it. `claude mcp remove headgate-demo` then makes room for the next."
        ))
        .ok();
        daemon.run_until_signal().await
    })
}

fn shell_word(path: &Path) -> String {
    let text = path.display().to_string();
    shlex::try_quote(&text).map_or_else(|_| text.clone(), Into::into)
}

pub fn mcp(folder: &Folder, url: Option<String>, fingerprint: Option<String>) -> Result<()> {
    let key = std::env::var(KEY_VARIABLE)
        .with_context(|| format!("put a key from `headgate key create` in {KEY_VARIABLE}"))?;
    match url {
        Some(url) => pipe::remote(&url, &key, fingerprint.as_deref()),
        None => pipe::local(folder, &key),
    }
}
