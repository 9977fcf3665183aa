//! Child processes, and what the kernel knows of them.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process};

/// The longest wait for any one thing.
pub const PATIENCE: Duration = Duration::from_secs(20);
/// The unit of the times in `/proc`.
const TICK: Duration = Duration::from_millis(10);

/// Killed when dropped.
pub struct Process(pub Child);

impl Process {
    pub fn spawn(command: &mut Command) -> Result<Self> {
        Ok(Self(command.spawn().with_context(|| format!("cannot start {:?}", command.get_program()))?))
    }

    pub fn listening(command: &mut Command, address: SocketAddr) -> Result<Self> {
        let (mut process, started) = (Self::spawn(command)?, Instant::now());
        while TcpStream::connect(address).is_err() {
            if let Some(status) = process.0.try_wait()? {
                bail!("{:?} ended with {status}", command.get_program());
            }
            ensure!(started.elapsed() < PATIENCE, "nothing listens on {address}");
            std::thread::sleep(Duration::from_micros(200));
        }
        Ok(process)
    }

    pub fn signal(&self, signal: Signal) -> Result<()> {
        Ok(kill_process(Pid::from_child(&self.0), signal)?)
    }

    pub fn cpu_time(&self) -> Result<Duration> {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.0.id()))?;
        let (_, after_name) = stat.rsplit_once(") ").context("no process name")?;
        let user_and_system = after_name.split(' ').skip(11).take(2).map(str::parse::<u32>);
        Ok(TICK * user_and_system.sum::<Result<u32, _>>()?)
    }

    /// To the nanosecond, but only of the threads that are left.
    pub fn threads_cpu_time(&self) -> Duration {
        let threads =
            std::fs::read_dir(format!("/proc/{}/task", self.0.id())).into_iter().flatten().flatten();
        let stats =
            threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("schedstat")).ok());
        Duration::from_nanos(stats.filter_map(|stat| stat.split(' ').next()?.parse::<u64>().ok()).sum())
    }

    /// `field` is `VmRSS` for now, or `VmHWM` for the peak.
    pub fn memory_mib(&self, field: &str) -> Result<f64> {
        let kib = proc_field(&format!("/proc/{}/status", self.0.id()), field)?;
        Ok(kib.trim_end_matches(" kB").parse::<f64>()? / 1024.0)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

/// The value in a line such as `VmRSS:  1234 kB`.
pub fn proc_field(path: &str, name: &str) -> Result<String> {
    let text = std::fs::read_to_string(path)?;
    let found = text.lines().filter_map(|line| line.split_once(':')).find(|(key, _)| key.trim() == name);
    Ok(found.with_context(|| format!("{path} has no {name}"))?.1.trim().to_owned())
}

pub fn free_listener() -> Result<TcpListener> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?)
}

pub fn free_address() -> Result<SocketAddr> {
    Ok(free_listener()?.local_addr()?)
}

pub fn connect(address: SocketAddr) -> Result<TcpStream> {
    let stream = TcpStream::connect(address)?;
    stream.set_nodelay(true)?;
    Ok(stream)
}
