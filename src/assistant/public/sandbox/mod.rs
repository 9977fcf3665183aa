//! `headgate sandbox`. systemd starts one for each request, under a user of its own, with the daemon's
//! connection as standard input and output. It becomes bubblewrap, which runs this program again as the
//! first process of the sandbox.

pub(super) mod command;
mod files;
mod inside;
pub(super) mod wire;

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::Command;

pub use inside::serve_inside;
use rustix::process::geteuid;

pub(super) const WORKSPACE: &str = "/workspace";
/// In MiB. The workspace and the scratch folders are in memory, and end with the sandbox.
pub(super) const WORKSPACE_SIZE: usize = 64;
const SCRATCH_SIZE: usize = 16;
const PROGRAM: &str = "/run/headgate";

/// Returns only if there can be no sandbox, having told the daemon why.
pub fn enter() -> io::Error {
    let error = match bubblewrap() {
        Ok(mut bubblewrap) => {
            let error = bubblewrap.exec();
            io::Error::new(error.kind(), format!("bubblewrap (bwrap) cannot be run: {error}"))
        }
        Err(error) => error,
    };
    writeln!(io::stdout(), "{error}").ok();
    error
}

fn bubblewrap() -> io::Result<Command> {
    if geteuid().is_root() {
        return Err(io::Error::other("the sandbox does not run as root, whom no limit on processes binds"));
    }
    // When the machine runs out of memory, this goes first.
    std::fs::write("/proc/self/oom_score_adj", "1000")?;
    let mut command = Command::new("bwrap");
    command.args([
        "--unshare-all",
        "--unshare-user",
        "--disable-userns",
        "--die-with-parent",
        "--new-session",
    ]);
    command.args(["--as-pid-1", "--clearenv", "--hostname", "sandbox", "--proc", "/proc", "--dev", "/dev"]);
    command.args(["--ro-bind", "/usr", "/usr"]);
    for path in ["/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/fonts", "/etc/ld.so.cache"] {
        command.args(["--ro-bind-try", path, path]);
    }
    command.arg("--ro-bind").arg(std::env::current_exe()?).arg(PROGRAM);
    for (path, size) in [(WORKSPACE, WORKSPACE_SIZE), ("/tmp", SCRATCH_SIZE), ("/dev/shm", SCRATCH_SIZE)] {
        command.args(["--size", &(size << 20).to_string(), "--tmpfs", path]);
    }
    // These two are in memory too, and have no limit.
    command.args(["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", WORKSPACE]);
    command.args([PROGRAM, "sandbox", "--inside"]);
    // Its complaint is then the daemon's first line, which `doctor` shows.
    command.stderr(io::stdout().as_fd().try_clone_to_owned()?);
    Ok(command)
}
