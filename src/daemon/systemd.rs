//! Tells systemd that the daemon is ready, alive and stopping.

use std::ffi::OsString;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use headgate_engine::Engine;

const SEND_WITHIN: Duration = Duration::from_secs(1);
/// So that one late look does not end the daemon.
const LOOKS_PER_TIMEOUT: u32 = 4;

/// With no socket there is no systemd, and nothing is sent.
#[derive(Clone)]
pub struct Systemd {
    socket: Option<OsString>,
    watchdog: Option<Duration>,
}

/// The watchdog is fed until this is dropped.
pub struct Feeding {
    _stop: mpsc::Sender<()>,
}

impl Systemd {
    pub fn from_environment() -> Self {
        let micros = std::env::var("WATCHDOG_USEC").ok().and_then(|text| text.parse().ok());
        Self {
            socket: std::env::var_os("NOTIFY_SOCKET"),
            watchdog: micros.filter(|micros| *micros > 0).map(Duration::from_micros),
        }
    }

    pub fn ready(&self) {
        self.notify("READY=1");
    }

    pub fn stopping(&self) {
        self.notify("STOPPING=1");
    }

    /// On a thread of its own, so that busy doors or a slow disk cannot get a working engine killed.
    pub fn feed_watchdog(&self, engine: &Engine) -> Option<Feeding> {
        let timeout = self.watchdog?;
        let (systemd, engine) = (self.clone(), engine.clone());
        let (_stop, stopped) = mpsc::channel();
        let feeder = std::thread::Builder::new().name("watchdog".into()).spawn(move || {
            let mut seen = engine.turns();
            while stopped.recv_timeout(timeout / LOOKS_PER_TIMEOUT) == Err(RecvTimeoutError::Timeout) {
                let turns = engine.turns();
                if std::mem::replace(&mut seen, turns) != turns {
                    systemd.notify("WATCHDOG=1");
                }
            }
        });
        feeder.inspect_err(|error| tracing::error!("The watchdog cannot be fed: {error}")).ok()?;
        Some(Feeding { _stop })
    }

    fn notify(&self, message: &str) {
        let Some(name) = &self.socket else { return };
        let send = || {
            let abstract_name = name.as_bytes().strip_prefix(b"@");
            let address = abstract_name
                .map_or_else(|| SocketAddr::from_pathname(name), SocketAddr::from_abstract_name)?;
            let socket = UnixDatagram::unbound()?;
            socket.set_write_timeout(Some(SEND_WITHIN))?;
            socket.send_to_addr(message.as_bytes(), &address)
        };
        if let Err(error) = send() {
            tracing::warn!("systemd was not told {message}: {error}");
        }
    }
}

#[cfg(test)]
mod tests {
    use headgate_engine::Storage;
    use headgate_hal::Hal;
    use headgate_site::Site;
    use headgate_store::testing;

    use super::*;

    fn is_fed_within(socket: &UnixDatagram, wait: Duration) -> bool {
        socket.set_read_timeout(Some(wait)).unwrap();
        let mut message = [0; 32];
        socket.recv(&mut message).is_ok_and(|length| &message[..length] == b"WATCHDOG=1")
    }

    #[test]
    fn the_watchdog_is_fed_through_a_stalled_disk_and_not_while_the_engine_is_stuck() {
        let (directory, _, store) = testing::fresh();
        let path = directory.path().join("notify");
        let socket = UnixDatagram::bind(&path).unwrap();
        let (hand_over, engine_runtime) = mpsc::channel();
        let storage = Storage::of(store.clone());
        let engine = Engine::start(Site::default(), storage, move |reports| {
            hand_over.send(tokio::runtime::Handle::current()).unwrap();
            Hal::new(reports)
        })
        .unwrap();
        let systemd = Systemd { socket: Some(path.into()), watchdog: Some(Duration::from_millis(200)) };
        let _feeding = systemd.feed_watchdog(&engine).unwrap();
        let (patience, several_ticks) = (Duration::from_secs(30), Duration::from_millis(2500));

        let _stalled = testing::stall(&store);
        assert!(is_fed_within(&socket, patience) && is_fed_within(&socket, patience));

        // As a driver would that blocks the thread it shares with the engine.
        let ((block, blocked), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
        engine_runtime.recv().unwrap().spawn(async move {
            block.send(()).unwrap();
            released.recv().ok();
        });
        blocked.recv().unwrap();
        // Turns from before the block may still be on their way.
        assert!((0..12).any(|_| !is_fed_within(&socket, several_ticks)), "a stuck engine was vouched for");

        drop(release);
        assert!(is_fed_within(&socket, patience));
    }
}
