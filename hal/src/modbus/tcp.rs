//! Modbus over a TCP connection.

use std::fmt;
use std::io::ErrorKind;
use std::time::Duration;

use tokio::net::TcpStream;
use tokio::time::Instant;
use tokio_modbus::Request;
use tokio_modbus::client::{Context, tcp};

use super::Port;
use super::request::{Reply, exchange};
use super::shared::Shared;
use crate::Fault;
use crate::driver::connect;

const REPLY_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) struct Tcp {
    address: String,
    connection: Option<Connection>,
}

struct Connection {
    stream: Shared<TcpStream>,
    context: Context,
    since: Instant,
}

impl Tcp {
    pub fn new(address: &str) -> Self {
        Self { address: address.to_owned(), connection: None }
    }
}

impl fmt::Display for Tcp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Modbus TCP {:?}", self.address)
    }
}

impl Port for Tcp {
    fn ready_at(&self) -> Option<Instant> {
        self.connection.as_ref().map(|connection| connection.since)
    }

    async fn prepare(&mut self) -> Result<(), Fault> {
        // Gateways hang up on idle clients, and that must not cost a command.
        let is_quiet = |connection: &Connection| {
            connection
                .stream
                .get()
                .try_read(&mut [0])
                .is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
        };
        self.connection = self.connection.take().filter(is_quiet);
        if self.connection.is_none() {
            let stream = Shared::new(connect(&self.address).await?);
            self.connection =
                Some(Connection { context: tcp::attach(stream.lend()), stream, since: Instant::now() });
        }
        Ok(())
    }

    async fn call(&mut self, unit: u8, request: Request<'static>) -> Reply {
        let Some(connection) = &mut self.connection else {
            return Reply::None(Fault::unreachable("there is no connection"));
        };
        let is_timed = matches!(request, Request::Custom(..));
        let reply = exchange(&mut connection.context, &connection.stream, unit, request, REPLY_TIMEOUT).await;
        if is_timed {
            // The library took the echo for an error, after which a context is of no more use.
            connection.context = tcp::attach(connection.stream.lend());
        }
        if matches!(reply, Reply::None(_)) {
            // After an ordinary close the kernel would go on trying to deliver the request.
            let _ = connection.stream.get().set_zero_linger();
            self.connection = None;
        }
        reply
    }

    async fn close(&mut self) {
        self.connection = None;
    }
}
