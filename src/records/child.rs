//! Files from outside are parsed by another run of this program, with limits, so that a broken one ends
//! only that run.

use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::{Resource, Rlimit, setpriority_process, setrlimit};

const MOST_MEMORY: u64 = 256 << 20;
const WITHIN: Duration = Duration::from_secs(60);
/// The exit code of a child whose output says why it refused its input.
const REFUSED: i32 = 65;

/// What the hidden command in `arguments` makes of `input`, or why it made nothing. It blocks.
pub fn run(arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, String> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    let cannot = |error| format!("its reader did not run: {error}");
    let mut command = Command::new("/proc/self/exe");
    command.args(arguments).env_clear().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().map_err(cannot)?;
    // It reads everything before it writes. If it has died instead, its status tells.
    if let Some(mut pipe) = child.stdin.take() {
        pipe.write_all(input).ok();
    }
    let output = child.wait_with_output().map_err(cannot)?;
    match output.status.code() {
        Some(0) => Ok(output.stdout),
        Some(REFUSED) => Err(String::from_utf8_lossy(&output.stdout).into_owned()),
        _ => Err(format!(
            "it is broken, or needs more than {} MiB or {} s",
            MOST_MEMORY >> 20,
            WITHIN.as_secs()
        )),
    }
}

/// The child's side, from standard input to standard output.
pub fn serve(work: impl FnOnce(&[u8]) -> Result<Vec<u8>, String>) -> anyhow::Result<()> {
    for (resource, most) in [(Resource::Data, MOST_MEMORY), (Resource::Core, 0)] {
        setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) })?;
    }
    setpriority_process(None, 19)?;
    // Otherwise it would share the daemon's protection when memory runs out.
    std::fs::write("/proc/self/oom_score_adj", "1000").ok();
    std::thread::spawn(|| {
        std::thread::sleep(WITHIN);
        std::process::exit(1);
    });
    let (mut input, mut out) = (Vec::new(), std::io::stdout().lock());
    std::io::stdin().read_to_end(&mut input)?;
    let (code, output) = work(&input).map_or_else(|why| (REFUSED, why.into_bytes()), |output| (0, output));
    out.write_all(&output)?;
    out.flush()?;
    std::process::exit(code)
}
