//! Gets the site's certificate and renews it. The authority's challenge (TLS-ALPN-01) comes through
//! the tunnel like any visitor.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Error, Result};
use async_trait::async_trait;
use futures_util::StreamExt;
use headgate_net::tls::provider;
use headgate_store::Folder;
use parking_lot::Mutex;
use rustls::{ClientConfig, ServerConfig};
use rustls_acme::acme::{ACME_TLS_ALPN_NAME, Account, Directory};
use rustls_acme::{AccountCache, AcmeConfig, CertCache, EventOk};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_rustls::TlsAcceptor;
use url::Url;

use super::dial::ANSWER_WITHIN;
use crate::{SiteName, files};

const FILE: &str = "relay-acme.json";
/// The library turns the date of renewal into a timer once, and a Pi's clock may be wrong when it does.
/// Starting afresh also ends an order that hangs.
const RECKON_EVERY: Duration = Duration::from_hours(2);
/// These keep within Let's Encrypt's five failed challenges an hour.
const FIRST_PAUSE: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_hours(1);

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Saved {
    directory: String,
    #[serde(with = "hex")]
    account_key: Vec<u8>,
    /// For a CAA record's `accounturi`.
    pub account_url: Option<String>,
    name: Option<SiteName>,
    /// The key and then the chain.
    pub pem: Option<String>,
    pub last_error: Option<String>,
}

impl Saved {
    /// Without what belongs to another authority or another name.
    pub fn load(folder: &Folder, name: &SiteName, directory: &Url) -> Result<Self> {
        let saved = files::load::<Self>(&folder.path().join(FILE))?;
        let mut saved = saved.filter(|saved| saved.directory == directory.as_str()).unwrap_or_default();
        if saved.name.as_ref() != Some(name) {
            (saved.pem, saved.last_error) = (None, None);
        }
        Ok(Self { directory: directory.to_string(), name: Some(name.clone()), ..saved })
    }
}

/// Memory is the truth, so that a full disk does not lead to one order after another.
#[derive(Clone)]
struct Cache(Folder, Arc<Mutex<Saved>>);

impl Cache {
    async fn change(&self, change: impl FnOnce(&mut Saved)) -> Result<()> {
        change(&mut self.1.lock());
        let (folder, saved) = (self.0.clone(), self.1.lock().clone());
        files::off_thread(move || files::save(&folder, FILE, &saved)).await
    }
}

#[async_trait]
impl CertCache for Cache {
    type EC = Error;

    async fn load_cert(&self, _: &[String], _: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.1.lock().pem.clone().map(String::into_bytes))
    }

    async fn store_cert(&self, _: &[String], _: &str, pem: &[u8]) -> Result<()> {
        let pem = String::from_utf8(pem.to_vec())?;
        self.change(|saved| (saved.pem, saved.last_error) = (Some(pem), None)).await
    }
}

#[async_trait]
impl AccountCache for Cache {
    type EA = Error;

    async fn load_account(&self, _: &[String], _: &str) -> Result<Option<Vec<u8>>> {
        Ok(Some(self.1.lock().account_key.clone()).filter(|key| !key.is_empty()))
    }

    async fn store_account(&self, _: &[String], _: &str, key: &[u8]) -> Result<()> {
        self.change(|saved| saved.account_key = key.to_vec()).await
    }
}

/// Never ends. Publishes what ends visitors' TLS, and the authority's, to `acceptor`.
pub async fn keep(
    folder: &Folder,
    name: &SiteName,
    directory: &Url,
    contact: Option<String>,
    linked: watch::Receiver<bool>,
    acceptor: &watch::Sender<Option<TlsAcceptor>>,
) {
    let source = (folder.clone(), name.clone(), directory.clone());
    let saved = files::off_thread(move || Saved::load(&source.0, &source.1, &source.2)).await;
    let saved = saved.unwrap_or_else(|error| {
        tracing::error!("A new ACME account will be made: {error:#}");
        Saved { directory: directory.to_string(), name: Some(name.clone()), ..Saved::default() }
    });
    let cache = Cache(folder.clone(), Arc::new(Mutex::new(saved)));
    let contact = contact.iter().map(|address| format!("mailto:{address}")).collect();
    let mut keeper = Keeper { name, directory, contact, cache, linked, acceptor, pause: FIRST_PAUSE };
    loop {
        if let Err(error) = keeper.round().await {
            tracing::error!("The certificate cannot be kept: {error:#}");
            sleep(FIRST_PAUSE).await;
        }
    }
}

struct Keeper<'a> {
    name: &'a SiteName,
    directory: &'a Url,
    contact: Vec<String>,
    cache: Cache,
    linked: watch::Receiver<bool>,
    acceptor: &'a watch::Sender<Option<TlsAcceptor>>,
    pause: Duration,
}

impl Keeper<'_> {
    async fn round(&mut self) -> Result<()> {
        let client = super::trusting_the_machine().await?;
        let config = AcmeConfig::new_with_client_config([self.name.as_str()], client.clone());
        let mut state =
            config.directory(self.directory).contact(&self.contact).cache(self.cache.clone()).state();
        let has_certificate = self.cache.1.lock().pem.is_some();
        // The first step puts the saved certificate in service, and needs no network.
        if has_certificate && let Some(Err(error)) = state.next().await {
            tracing::warn!("The saved certificate is not used: {error}");
        }
        let builder =
            ServerConfig::builder_with_provider(provider().into()).with_safe_default_protocol_versions()?;
        let mut server = builder.with_no_client_auth().with_cert_resolver(state.resolver());
        server.alpn_protocols = vec![b"http/1.1".to_vec(), ACME_TLS_ALPN_NAME.to_vec()];
        self.acceptor.send_replace(Some(Arc::new(server).into()));

        let end = Instant::now() + RECKON_EVERY;
        loop {
            // With no link, a challenge could only fail.
            self.linked.wait_for(|linked| *linked).await?;
            let Ok(event) = timeout_at(end, state.next()).await else { return Ok(()) };
            match event.context("the ACME client has stopped")? {
                Ok(EventOk::CertCacheStore) => {
                    tracing::info!("A new certificate for {} is in service", self.name);
                    self.pause = FIRST_PAUSE;
                    if let Ok(Err(error)) = timeout(ANSWER_WITHIN, self.note_account(&client)).await {
                        tracing::warn!("The ACME account's address is not known: {error:#}");
                    }
                }
                Ok(_) => {}
                Err(error) => {
                    let error = error.to_string();
                    tracing::warn!("No new certificate for {}: {error}", self.name);
                    self.cache.change(|saved| saved.last_error = Some(error)).await.ok();
                    sleep(self.pause).await;
                    self.pause = LONGEST_PAUSE.min(4 * self.pause);
                }
            }
        }
    }

    /// Registering a key again only returns its account.
    async fn note_account(&self, client: &Arc<ClientConfig>) -> Result<()> {
        let key = self.cache.1.lock().account_key.clone();
        let directory = Directory::discover(client, self.directory).await?;
        let account = Account::create_with_keypair(client, directory, &self.contact, &key).await?;
        self.cache.change(|saved| saved.account_url = Some(account.kid)).await
    }
}
