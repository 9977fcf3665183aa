//! TLS to a broker. The files are read at each connect, so that a renewed certificate needs no restart.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use tokio_rustls::rustls::{ClientConfig, RootCertStore, crypto};

use crate::driver::unblock;
use crate::{Fault, Tls};

const LARGEST_FILE: u64 = 1 << 20;

pub(super) async fn secure(stream: TcpStream, host: &str, tls: &Tls) -> Result<TlsStream<TcpStream>, Fault> {
    let tls = tls.clone();
    let config = unblock(move || config(&tls)).await?;
    let name = ServerName::try_from(host.to_owned()).map_err(failed)?;
    TlsConnector::from(Arc::new(config)).connect(name, stream).await.map_err(failed)
}

fn config(tls: &Tls) -> Result<ClientConfig, Fault> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match &tls.ca_file {
        Some(file) => read_pem::<CertificateDer>(file, "certificate")?,
        None => rustls_native_certs::load_native_certs().certs,
    });
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but it builds with a C compiler alone"
    )]
    let builder = ClientConfig::builder_with_provider(Arc::new(crypto::ring::default_provider()));
    let builder =
        builder.with_safe_default_protocol_versions().map_err(failed)?.with_root_certificates(roots);
    let Some(identity) = &tls.identity else { return Ok(builder.with_no_client_auth()) };
    let key = read_pem::<PrivateKeyDer>(&identity.key_file, "unencrypted private key")?.swap_remove(0);
    builder.with_client_auth_cert(read_pem(&identity.cert_file, "certificate")?, key).map_err(failed)
}

/// Gives at least one.
fn read_pem<T: PemObject>(file: &Path, what: &str) -> Result<Vec<T>, Fault> {
    let unreadable = |error| failed(format_args!("cannot read {file:?}: {error}"));
    let found = std::fs::metadata(file).map_err(unreadable)?;
    if !found.is_file() || found.len() > LARGEST_FILE {
        return Err(failed(format_args!("{file:?} is not a file of at most 1 MiB")));
    }
    let bytes = std::fs::read(file).map_err(unreadable)?;
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    // The parser's own errors quote the file, which may hold a key.
    let items = T::pem_slice_iter(text).collect::<Result<Vec<_>, _>>().ok().filter(|items| !items.is_empty());
    items.ok_or_else(|| failed(format_args!("{file:?} holds no {what} in PEM form")))
}

fn failed(cause: impl Display) -> Fault {
    Fault::unreachable(format_args!("TLS failed: {cause}"))
}
