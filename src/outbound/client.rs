//! The HTTP clients, each built when it is first needed.

use reqwest::Client;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use rustls::crypto::{self, CryptoProvider};
use tokio::sync::OnceCell;
use url::Url;

use super::OutboundError;
use super::guard::{Reach, is_public};

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but it builds with a C compiler alone")]
pub fn tls_provider() -> CryptoProvider {
    crypto::ring::default_provider()
}

pub(super) async fn for_url(url: &Url, reach: Reach) -> Result<&'static Client, OutboundError> {
    static CLIENTS: [[OnceCell<Client>; 2]; 2] = [const { [const { OnceCell::const_new() }; 2] }; 2];
    let tls = url.scheme() == "https";
    // Building reads the machine's certificates from disk.
    let built = || async move {
        let built = tokio::task::spawn_blocking(move || build(reach, tls)).await;
        Ok(built.map_err(|error| OutboundError::Unreachable(error.to_string()))??)
    };
    CLIENTS[reach as usize][usize::from(tls)].get_or_try_init(built).await
}

fn build(reach: Reach, tls: bool) -> reqwest::Result<Client> {
    tls_provider().install_default().ok();
    let client = Client::builder()
        .user_agent(concat!("Headgate/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        // A proxy would look names up itself, past the guard.
        .no_proxy()
        .pool_max_idle_per_host(0);
    let client = if tls { client } else { client.tls_certs_only([]) };
    if reach == Reach::PublicOnly { client.dns_resolver(PublicOnly) } else { client }.build()
}

/// The connection is made to the very addresses that were checked, so a name cannot change in between.
struct PublicOnly;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let found: Vec<_> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if !found.iter().all(|address| is_public(address.ip())) {
                return Err(OutboundError::NotPublic(name.as_str().to_owned()).into());
            }
            Ok(Box::new(found.into_iter()) as Addrs)
        })
    }
}
