//! Modbus over a serial line, where nothing but timing ties a reply to its request.

use std::collections::HashSet;
use std::fmt;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::time::Instant;
use tokio_modbus::Request;
use tokio_modbus::client::rtu;
use tokio_serial::{SerialPortBuilder, SerialStream, StopBits};

use super::shared::Shared;
use super::{Port, Reply, exchange};
use crate::driver::{release, unblock, wait_until};
use crate::{Fault, Parity};

/// How long a unit may think, on top of the time that the frames take.
const REPLY_TIMEOUT: Duration = Duration::from_millis(500);
const QUIET_AFTER_FAULT: Duration = Duration::from_millis(200);
/// USB adapters hand over a frame in pieces, with pauses longer than the gap between frames.
const QUIET_AFTER_NOISE: Duration = Duration::from_millis(40);
const LONGEST_NOISE: Duration = Duration::from_secs(1);
const SHORTEST_GAP: Duration = Duration::from_micros(1750);

pub(crate) struct Rtu {
    path: PathBuf,
    settings: SerialPortBuilder,
    /// The time that one character takes on the wire.
    character: Duration,
    stream: Option<Shared<SerialStream>>,
    quiet_until: Instant,
    /// Units that may yet answer a request that was given up on.
    in_arrears: HashSet<u8>,
}

impl Rtu {
    pub fn new(path: &Path, baud: u32, parity: Parity, stop_bits: u8) -> Self {
        let settings = tokio_serial::new(path.to_string_lossy(), baud)
            .stop_bits(if stop_bits == 2 { StopBits::Two } else { StopBits::One })
            .parity(match parity {
                Parity::None => tokio_serial::Parity::None,
                Parity::Even => tokio_serial::Parity::Even,
                Parity::Odd => tokio_serial::Parity::Odd,
            });
        let bits = 9 + u64::from(parity != Parity::None) + u64::from(stop_bits);
        Self {
            path: path.to_owned(),
            settings,
            character: Duration::from_secs(bits.max(11)) / baud.max(1),
            stream: None,
            quiet_until: Instant::now(),
            in_arrears: HashSet::new(),
        }
    }

    /// Three and a half characters of silence end a frame.
    fn gap(&self) -> Duration {
        (self.character * 7 / 2).max(SHORTEST_GAP)
    }

    fn reply_timeout(&self, request: &Request) -> Duration {
        let data_bytes = match *request {
            Request::ReadCoils(_, count) => u32::from(count).div_ceil(8),
            Request::ReadInputRegisters(_, count) | Request::ReadHoldingRegisters(_, count) => {
                2 * u32::from(count)
            }
            _ => 0,
        };
        REPLY_TIMEOUT + self.character * (16 + data_bytes)
    }

    /// Throws away what nobody asked for, and says whether there was any.
    fn discard_input(&self) -> Result<bool, Fault> {
        let Some(stream) = &self.stream else { return Ok(false) };
        match stream.get().try_read(&mut [0; 4096]) {
            Ok(0) => Err(Fault::unreachable("the port was unplugged")),
            Ok(_) => Ok(true),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(false),
            Err(error) => Err(Fault::unreachable(error)),
        }
    }
}

impl fmt::Display for Rtu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Modbus RTU {:?}", self.path)
    }
}

impl Port for Rtu {
    fn ready_at(&self) -> Option<Instant> {
        self.stream.as_ref().map(|_| self.quiet_until)
    }

    async fn prepare(&mut self) -> Result<(), Fault> {
        if self.stream.is_none() {
            let settings = self.settings.clone();
            let stream = unblock(move || SerialStream::open(&settings).map_err(Fault::unreachable)).await?;
            self.stream = Some(Shared::new(stream));
        }
        let give_up = self.quiet_until.max(Instant::now()) + LONGEST_NOISE;
        while self.quiet_until < give_up {
            wait_until(Some(self.quiet_until)).await;
            match self.discard_input() {
                Ok(false) => return Ok(()),
                Ok(true) => self.quiet_until = Instant::now() + self.gap().max(QUIET_AFTER_NOISE),
                Err(fault) => {
                    self.close().await;
                    return Err(fault);
                }
            }
        }
        // A noisy line may still carry an "off", so the request is tried all the same.
        Ok(())
    }

    async fn call(&mut self, unit: u8, request: Request<'static>) -> Reply {
        let Some(stream) = &self.stream else { return Reply::None(Fault::unreachable("the port is closed")) };
        // A write's echo shows which request it answers. A read's reply does not.
        let is_read = !matches!(request, Request::WriteSingleCoil(..));
        let limit = self.reply_timeout(&request);
        // A context of its own, since one keeps the bytes of an earlier reply.
        let (reply, quiet) = match exchange(&mut rtu::attach(stream.lend()), unit, request, limit).await {
            Reply::None(fault) => {
                self.in_arrears.insert(unit);
                (Reply::None(fault), QUIET_AFTER_FAULT)
            }
            _ if is_read && self.in_arrears.remove(&unit) => (Reply::Doubtful, limit),
            reply => (reply, Duration::ZERO),
        };
        self.quiet_until = Instant::now() + quiet.max(self.gap());
        if matches!(reply, Reply::None(Fault::Unreachable(_))) {
            self.close().await;
        }
        reply
    }

    async fn close(&mut self) {
        release(self.stream.take()).await;
    }
}
