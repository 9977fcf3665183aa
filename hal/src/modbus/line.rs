//! What RTU frames travel over: a serial port, or a TCP connection to a converter.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fmt, io};

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_serial::{SerialPortBuilder, SerialStream, StopBits};

use crate::driver::{connect, unblock};
use crate::{Fault, Parity};

pub(crate) trait Line: fmt::Display + Send + Sync + 'static {
    type Stream: AsyncRead + AsyncWrite + fmt::Debug + Unpin + Send + 'static;
    /// How long a unit may think, on top of the time that the frames take.
    const REPLY_TIMEOUT: Duration;
    /// After this many requests in a row with no reply, the line is opened afresh.
    const PATIENCE: u32;

    /// The time that one character takes on the wire.
    fn character(&self) -> Duration;

    fn open(&self) -> impl Future<Output = Result<Self::Stream, Fault>> + Send;

    fn try_read(stream: &mut Self::Stream, buffer: &mut [u8]) -> io::Result<usize>;
}

pub(crate) struct Serial {
    path: PathBuf,
    settings: SerialPortBuilder,
    character: Duration,
}

impl Serial {
    pub fn new(path: &Path, baud: u32, parity: Parity, stop_bits: u8) -> Self {
        let settings = tokio_serial::new(path.to_string_lossy(), baud)
            .stop_bits(if stop_bits == 2 { StopBits::Two } else { StopBits::One })
            .parity(match parity {
                Parity::None => tokio_serial::Parity::None,
                Parity::Even => tokio_serial::Parity::Even,
                Parity::Odd => tokio_serial::Parity::Odd,
            });
        let bits = 9 + u64::from(parity != Parity::None) + u64::from(stop_bits);
        Self { path: path.to_owned(), settings, character: Duration::from_secs(bits.max(11)) / baud.max(1) }
    }
}

impl fmt::Display for Serial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Modbus RTU {:?}", self.path)
    }
}

impl Line for Serial {
    type Stream = SerialStream;
    const REPLY_TIMEOUT: Duration = Duration::from_millis(500);
    /// A USB adapter can hang with no error.
    const PATIENCE: u32 = 8;

    fn character(&self) -> Duration {
        self.character
    }

    async fn open(&self) -> Result<SerialStream, Fault> {
        let settings = self.settings.clone();
        unblock(move || SerialStream::open(&settings).map_err(Fault::unreachable)).await
    }

    fn try_read(stream: &mut SerialStream, buffer: &mut [u8]) -> io::Result<usize> {
        stream.try_read(buffer)
    }
}

/// Holds the converter's address.
pub(crate) struct Converter(pub String);

impl fmt::Display for Converter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Modbus RTU over TCP {:?}", self.0)
    }
}

impl Line for Converter {
    type Stream = TcpStream;
    const REPLY_TIMEOUT: Duration = Duration::from_secs(1);
    /// Only a reset withdraws a request that is stuck in the connection.
    const PATIENCE: u32 = 1;

    /// The speed beyond the converter is not known, so this is that of 9600 baud.
    fn character(&self) -> Duration {
        Duration::from_secs(11) / 9600
    }

    async fn open(&self) -> Result<TcpStream, Fault> {
        let stream = connect(&self.0).await?;
        stream.set_zero_linger().map_err(Fault::unreachable)?;
        Ok(stream)
    }

    fn try_read(stream: &mut TcpStream, buffer: &mut [u8]) -> io::Result<usize> {
        stream.try_read(buffer)
    }
}
