//! Modbus RTU, where nothing but timing ties a reply to its request.

use std::collections::HashSet;
use std::fmt;
use std::io::ErrorKind;
use std::time::Duration;

use tokio::time::Instant;
use tokio_modbus::Request;
use tokio_modbus::client::rtu;

use super::Port;
use super::line::Line;
use super::request::{Reply, bytes_read, exchange};
use super::shared::Shared;
use crate::Fault;
use crate::driver::{release, wait_until};

const QUIET_AFTER_FAULT: Duration = Duration::from_millis(200);
/// USB adapters hand over a frame in pieces, with pauses longer than the gap between frames.
const QUIET_AFTER_NOISE: Duration = Duration::from_millis(40);
const LONGEST_NOISE: Duration = Duration::from_secs(1);
const SHORTEST_GAP: Duration = Duration::from_micros(1750);

pub(crate) struct Rtu<L: Line> {
    line: L,
    gap: Duration,
    stream: Option<Shared<L::Stream>>,
    quiet_until: Instant,
    /// Units that may yet answer a request that was given up on.
    in_arrears: HashSet<u8>,
    /// Requests in a row that got no reply.
    silences: u32,
}

impl<L: Line> Rtu<L> {
    pub fn new(line: L, frame_gap: Duration) -> Self {
        Self {
            // Three and a half characters of silence end a frame.
            gap: (line.character() * 7 / 2).max(SHORTEST_GAP).max(frame_gap),
            line,
            stream: None,
            quiet_until: Instant::now(),
            in_arrears: HashSet::new(),
            silences: 0,
        }
    }

    /// Throws away what nobody asked for, and says whether there was any.
    fn discard_input(&self) -> Result<bool, Fault> {
        let Some(stream) = &self.stream else { return Ok(false) };
        match L::try_read(&mut stream.get(), &mut [0; 4096]) {
            Ok(0) => Err(Fault::unreachable("the line was unplugged or closed")),
            Ok(_) => Ok(true),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(false),
            Err(error) => Err(Fault::unreachable(error)),
        }
    }

    async fn open_and_wait_for_quiet(&mut self) -> Result<(), Fault> {
        if self.stream.is_none() {
            self.stream = Some(Shared::new(self.line.open().await?));
        }
        let give_up = self.quiet_until.max(Instant::now()) + LONGEST_NOISE;
        while self.quiet_until < give_up {
            wait_until(Some(self.quiet_until)).await;
            match self.discard_input() {
                Ok(false) => return Ok(()),
                Ok(true) => self.quiet_until = Instant::now() + self.gap.max(QUIET_AFTER_NOISE),
                Err(fault) => {
                    self.close().await;
                    return Err(fault);
                }
            }
        }
        // A noisy line may still carry an "off", so the request is tried all the same.
        Ok(())
    }
}

impl<L: Line> fmt::Display for Rtu<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.line.fmt(f)
    }
}

impl<L: Line> Port for Rtu<L> {
    fn ready_at(&self) -> Option<Instant> {
        self.stream.as_ref().map(|_| self.quiet_until)
    }

    async fn prepare(&mut self) -> Result<(), Fault> {
        let was_open = self.stream.is_some();
        match self.open_and_wait_for_quiet().await {
            // Converters hang up on idle clients, and that must not cost a command.
            Err(_) if was_open => self.open_and_wait_for_quiet().await,
            outcome => outcome,
        }
    }

    async fn call(&mut self, unit: u8, request: Request<'static>) -> Reply {
        let Some(stream) = &self.stream else { return Reply::None(Fault::unreachable("the port is closed")) };
        let bytes_read = bytes_read(&request);
        let limit = L::REPLY_TIMEOUT + self.line.character() * (16 + bytes_read.unwrap_or(0));
        // A context of its own, since one keeps the bytes of an earlier reply.
        let (reply, quiet) =
            match exchange(&mut rtu::attach(stream.lend()), stream, unit, request, limit).await {
                Reply::None(fault) => {
                    self.in_arrears.insert(unit);
                    (Reply::None(fault), QUIET_AFTER_FAULT)
                }
                // A write's echo shows which request it answers. A read's reply does not.
                _ if bytes_read.is_some() && self.in_arrears.remove(&unit) => (Reply::Doubtful, limit),
                reply => (reply, Duration::ZERO),
            };
        self.quiet_until = Instant::now() + quiet.max(self.gap);
        self.silences = if matches!(reply, Reply::None(_)) { self.silences + 1 } else { 0 };
        if self.silences >= L::PATIENCE || matches!(reply, Reply::None(Fault::Unreachable(_))) {
            self.close().await;
        }
        reply
    }

    async fn close(&mut self) {
        self.silences = 0;
        release(self.stream.take()).await;
    }
}
