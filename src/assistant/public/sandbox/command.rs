//! One shell command, watched until it ends. Nothing that it starts outlives it.

use std::collections::VecDeque;
use std::fs;
use std::io::{self, PipeReader, Read};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::fs::{OFlags, fcntl_setfl};
use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, wait};

use super::WORKSPACE;
use super::wire::{Ending, Ran};

/// In MiB, of all processes together. The unit has a limit too, but Raspberry Pi OS boots without the
/// memory controller that enforces it.
pub(in crate::public) const MOST_MEMORY: u64 = 256;
/// In bytes, of the output's start and again of its end.
const KEPT: usize = 10_000;
const PAUSE: Duration = Duration::from_millis(10);
const WEIGH_EVERY: Duration = Duration::from_millis(50);
const ENVIRONMENT: [(&str, &str); 4] = [
    ("PATH", "/usr/local/bin:/usr/bin:/bin"),
    ("HOME", WORKSPACE),
    ("LANG", "C.UTF-8"),
    // Numerical libraries reserve memory for each core.
    ("OMP_NUM_THREADS", "1"),
];

pub fn run(command: &str, within: Duration) -> io::Result<Ran> {
    let (pipe, end) = io::pipe()?;
    fcntl_setfl(&pipe, OFlags::NONBLOCK)?;
    let mut shell = Command::new("bash");
    shell.args(["-c", command]).envs(ENVIRONMENT).current_dir(WORKSPACE);
    let shell = Pid::from_child(&shell.stdin(Stdio::null()).stdout(end.try_clone()?).stderr(end).spawn()?);
    let mut output = Output { pipe, start: Vec::new(), end: VecDeque::new(), left_out: 0 };
    let ending = watch(shell, within, &mut output);
    // The group 1 stands for every process but this one.
    while kill_process_group(Pid::INIT, Signal::KILL).is_ok() && wait(WaitOptions::empty()).is_ok() {}
    while output.take_more() {}
    Ok(Ran { ending, output: output.text() })
}

fn watch(shell: Pid, within: Duration, output: &mut Output) -> Ending {
    let (started, mut weighed) = (Instant::now(), Instant::now());
    loop {
        // Orphans come to this process too.
        while let Ok(Some((ended, status))) = wait(WaitOptions::NOHANG) {
            if ended == shell {
                let signal = Ending::Signal(status.terminating_signal().unwrap_or_default());
                return status.exit_status().map_or(signal, Ending::ExitCode);
            }
        }
        if started.elapsed() > within {
            return Ending::OutOfTime;
        } else if weighed.elapsed() > WEIGH_EVERY {
            if kibibytes_in_use() > MOST_MEMORY << 10 {
                return Ending::OutOfMemory;
            }
            weighed = Instant::now();
        }
        if !output.take_more() {
            std::thread::sleep(PAUSE);
        }
    }
}

fn kibibytes_in_use() -> u64 {
    let in_line = |line: &str| {
        let amount = ["RssAnon:", "RssShmem:", "VmSwap:"].iter().find_map(|name| line.strip_prefix(name))?;
        amount.split_whitespace().next()?.parse::<u64>().ok()
    };
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let processes = entries.filter(|entry| entry.file_name().to_string_lossy().parse::<u32>().is_ok());
    let statuses = processes.filter_map(|process| fs::read(process.path().join("status")).ok());
    statuses.map(|status| String::from_utf8_lossy(&status).lines().filter_map(in_line).sum::<u64>()).sum()
}

struct Output {
    pipe: PipeReader,
    start: Vec<u8>,
    end: VecDeque<u8>,
    left_out: usize,
}

impl Output {
    /// Whether there was any.
    fn take_more(&mut self) -> bool {
        let mut buffer = [0; 1 << 16];
        let length = self.pipe.read(&mut buffer).unwrap_or(0);
        let (first, rest) = buffer[..length].split_at(length.min(KEPT - self.start.len()));
        self.start.extend(first);
        self.end.extend(rest);
        self.left_out += self.end.drain(..self.end.len().saturating_sub(KEPT)).len();
        length > 0
    }

    fn text(mut self) -> String {
        if self.left_out > 0 {
            self.start.extend(format!("\n[{} bytes left out]\n", self.left_out).bytes());
        }
        self.start.extend(self.end);
        String::from_utf8_lossy(&self.start).into_owned()
    }
}
