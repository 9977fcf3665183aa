//! The sandbox's first process. It carries out the daemon's orders, one at a time.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use headgate_tools::connections::sandbox::READY;
use rustix::process::{
    DumpableBehavior, Resource, Rlimit, getpid, set_dumpable_behavior, setpriority_process, setrlimit,
};

use super::wire::{Answer, Bytes, Done, Order};
use super::{WORKSPACE, command, files};

const LIMITS: [(Resource, u64); 4] =
    [(Resource::Nproc, 64), (Resource::Nofile, 256), (Resource::Data, 512 << 20), (Resource::Core, 0)];

/// Until the daemon hangs up. The kernel then ends the sandbox, and its files with it.
pub fn serve_inside() -> io::Result<()> {
    // After each command it kills every process that it can see.
    if !getpid().is_init() || !Path::new(WORKSPACE).is_dir() {
        return Err(io::Error::other("this runs only inside `headgate sandbox`"));
    }
    // Commands have the same user. This keeps them from its memory and from the connection.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    setpriority_process(None, 19)?;
    for (resource, most) in LIMITS {
        setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) })?;
    }
    let mut daemon = io::stdout().lock();
    writeln!(daemon, "{READY}")?;
    for line in io::stdin().lines() {
        let answer: Answer = obey(serde_json::from_str(&line?)?).map_err(|error| error.to_string());
        writeln!(daemon, "{}", serde_json::to_string(&answer)?)?;
    }
    Ok(())
}

fn obey(order: Order) -> io::Result<Done> {
    let root = Path::new(WORKSPACE);
    Ok(match order {
        Order::Run { command, seconds } => Done::Ran(command::run(&command, Duration::from_secs(seconds))?),
        Order::Read { path, offset, most } => {
            let (bytes, size) = files::read(root, &path, offset, most)?;
            Done::Read { bytes: Bytes(bytes), size }
        }
        Order::Write { path, bytes, executable } => {
            files::write(root, &path, &bytes.0, executable)?;
            Done::Written
        }
    })
}
