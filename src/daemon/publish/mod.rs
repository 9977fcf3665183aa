//! `[publish]`: keeps a broker's retained topics in step with the site. It subscribes to nothing.

mod discovery;
mod entity;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use entity::{Entity, State};
use headgate_hal::{Fault, Link, Publication, Publisher};
use headgate_site::{Publishing, Site};
use headgate_store::published;
use headgate_tools::{Context, Gate};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// The will of a connection that died unnoticed can come after its successor has said `online`.
const REASSURE_EVERY: Duration = Duration::from_secs(30);
const WITHDRAW_WITHIN: Duration = Duration::from_secs(15);
const AT_ONCE: usize = 32;

pub async fn run(gate: Gate) {
    let context = gate.context();
    let mut edits = context.engine.site_edits();
    loop {
        let site = context.engine.site();
        if let Some((link, status)) = connection(&site) {
            match Publisher::start(link, Some(retained(status, "offline"))) {
                Ok(publisher) => {
                    Mirror::new(context, publisher, site).await.run().await;
                    continue;
                }
                Err(fault) => tracing::error!("Cannot publish: the broker {fault}."),
            }
        }
        if edits.changed().await.is_err() {
            return;
        }
    }
}

/// The broker and the topic of the will. A change of either needs a new connection.
fn connection(site: &Site) -> Option<(&Link, String)> {
    let publishing = site.publishing.as_ref()?;
    Some((&site.bus(&publishing.bus)?.link, status_topic(publishing)))
}

fn broker_address(site: &Site) -> Option<(&str, u16)> {
    let Link::Mqtt { host, port, .. } = connection(site)?.0 else { return None };
    Some((host, *port))
}

fn status_topic(publishing: &Publishing) -> String {
    format!("{}/status", publishing.topic)
}

fn retained(topic: String, payload: impl Into<String>) -> Publication {
    Publication { topic, payload: payload.into(), retain: true }
}

struct Mirror<'a> {
    context: &'a Context,
    publisher: Publisher,
    site: Arc<Site>,
    /// Every topic that the broker may hold for us.
    topics: BTreeSet<String>,
    /// Each with the state that the broker has acknowledged. `None` when all must be announced anew.
    entities: Option<Vec<(Entity, Option<State>)>>,
    said_online: Option<Instant>,
}

impl<'a> Mirror<'a> {
    async fn new(context: &'a Context, publisher: Publisher, site: Arc<Site>) -> Self {
        let topics = context.store.read(published::load).await.unwrap_or_default();
        Self { context, publisher, site, topics, entities: None, said_online: None }
    }

    /// Until the site needs another connection, or none.
    async fn run(mut self) {
        let mut is_connected = false;
        loop {
            tokio::select! {
                () = self.publisher.connected() => (is_connected, self.entities) = (true, None),
                () = sleep(LOOK_EVERY) => {}
            }
            let site = self.context.engine.site();
            if connection(&site) != connection(&self.site) {
                if broker_address(&site) != broker_address(&self.site) {
                    timeout(WITHDRAW_WITHIN, self.withdraw_all_but(BTreeSet::new())).await.ok();
                }
                return;
            }
            if !Arc::ptr_eq(&site, &self.site) {
                (self.site, self.entities) = (site, None);
            }
            // A publication fails only with its connection, and the publisher logs that.
            is_connected = is_connected && self.update().await.is_ok();
        }
    }

    /// `online` comes last, so that nobody takes an old retained value for a present one.
    async fn update(&mut self) -> Result<(), Fault> {
        let site = self.site.clone();
        let Some(publishing) = &site.publishing else { return Ok(()) };
        let mut entities = match self.entities.take() {
            Some(entities) => entities,
            None => self.announce(&site, publishing).await?,
        };
        let (controller, now) = (self.context.engine.controller(), self.context.engine.now().mono);
        let mut changes = Vec::new();
        for (entity, sent) in &mut entities {
            if let Some(state) = entity.state(&controller, now).filter(|state| sent.as_ref() != Some(state)) {
                changes.push(retained(entity.topic.clone(), entity.payload(&state)));
                *sent = Some(state);
            }
        }
        self.publish(changes).await?;
        if self.said_online.is_none_or(|at| at.elapsed() >= REASSURE_EVERY) {
            self.publisher.publish(retained(status_topic(publishing), "online")).await?;
            self.said_online = Some(Instant::now());
        }
        self.entities = Some(entities);
        Ok(())
    }

    async fn announce(
        &mut self,
        site: &Site,
        publishing: &Publishing,
    ) -> Result<Vec<(Entity, Option<State>)>, Fault> {
        let entities = Entity::all(site, publishing);
        let configs: Vec<_> =
            entities.iter().filter_map(|entity| discovery::announce(entity, site, publishing)).collect();
        let topics =
            entities.iter().map(|entity| &entity.topic).chain(configs.iter().map(|(topic, _)| topic));
        self.withdraw_all_but(topics.cloned().chain([status_topic(publishing)]).collect()).await?;
        self.publish(configs.into_iter().map(|(topic, config)| retained(topic, config)).collect()).await?;
        self.said_online = None;
        Ok(entities.into_iter().map(|entity| (entity, None)).collect())
    }

    async fn withdraw_all_but(&mut self, wanted: BTreeSet<String>) -> Result<(), Fault> {
        if self.topics != wanted {
            self.publish(self.topics.difference(&wanted).map(|topic| retained(topic.clone(), "")).collect())
                .await?;
            self.topics = wanted.clone();
            drop(self.context.store.write(move |db| published::save(db, &wanted)));
        }
        Ok(())
    }

    async fn publish(&self, publications: Vec<Publication>) -> Result<(), Fault> {
        for batch in publications.chunks(AT_ONCE) {
            let send = |publication: &Publication| {
                let (publisher, publication) = (self.publisher.clone(), publication.clone());
                async move { publisher.publish(publication).await }
            };
            let sending: JoinSet<_> = batch.iter().map(send).collect();
            sending.join_all().await.into_iter().collect::<Result<(), _>>()?;
        }
        Ok(())
    }
}
