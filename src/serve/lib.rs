//! The doors. Each finds out who is calling, and hands the call to the gate.

mod accept;
pub mod admin;
pub mod ask;
pub mod connect;
mod mcp;
pub mod pipe;
pub mod spreadsheet;
pub mod teams;
#[cfg(test)]
mod tests;
mod typed;
mod unix;
mod web;

use anyhow::Context;
use headgate_net::tls;
use headgate_tools::Gate;
pub use tls::Fingerprint;
use tokio::task::JoinSet;
use unix::SocketFile;
pub use web::{Address, Port};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The two Unix sockets, the TCP port and the tunnel. Dropping this closes them and every connection.
pub struct Doors {
    _listeners: JoinSet<()>,
    _files: [SocketFile; 2],
    fingerprint: Option<Fingerprint>,
}

impl Doors {
    /// The caller holds the folder's lock. Whoever gets an answer over TCP finds the sockets ready.
    pub fn open(gate: &Gate, port: Port) -> anyhow::Result<Self> {
        let context = gate.context();
        let (admin_socket, admin_file) = admin::listen(&context.folder)?;
        let (mcp_socket, mcp_file) = mcp::socket::listen(&context.folder)?;
        let address = port.address().clone();
        let certificate =
            address.is_secure().then(|| tls::Certificate::load(&context.folder, address.names()));
        let certificate = certificate.transpose().context("cannot set up TLS")?;
        let fingerprint = certificate.as_ref().map(|certificate| certificate.fingerprint);
        let tcp = port.listen()?;

        let mut listeners = JoinSet::new();
        listeners.spawn(admin::serve(admin_socket, gate.clone()));
        listeners.spawn(mcp::socket::serve(mcp_socket, gate.clone()));
        let tls = certificate.map(|certificate| certificate.acceptor);
        let teams = teams::Teams::new(gate);
        let router = web::router(gate, address, teams.router());
        listeners.spawn(teams.deliver_notices());
        listeners.spawn(web::tunnel::serve(context.clone(), router.clone()));
        listeners.spawn(web::serve(tcp, tls, router));
        Ok(Self { _listeners: listeners, _files: [admin_file, mcp_file], fingerprint })
    }

    /// Of the certificate, if the port serves TLS.
    pub fn fingerprint(&self) -> Option<Fingerprint> {
        self.fingerprint
    }
}
