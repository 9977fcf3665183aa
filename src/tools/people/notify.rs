//! The `[[notify]]` targets: how they fare, and a trial.

use headgate_access::Permission;
use headgate_outbound::Courier;
use headgate_site::{Name, NameKey, Recipient, Site};
use headgate_store::outbox::{Notice, NoticeEvent};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::task::JoinSet;

use super::spec;
use crate::{Caller, Class, Context, Failure, ReadTool, Spec, Tool};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListNotifyTargets {}

#[derive(Debug, Serialize, Deserialize)]
pub struct NotifyTargets {
    pub targets: Vec<TargetHealth>,
}

/// Since the daemon started.
#[derive(Debug, Serialize, Deserialize)]
pub struct TargetHealth {
    pub name: Name,
    pub kind: String,
    pub waiting: usize,
    pub dropped: u64,
    pub last_delivered: Option<String>,
    pub failing_since: Option<String>,
    pub fault: Option<String>,
}

impl TargetHealth {
    pub fn all(context: &Context) -> Vec<Self> {
        let site = context.engine.site();
        let of = |recipient: &Recipient| {
            let health = context.outbox.health(recipient.id);
            let (failing_since, fault) =
                health.failing.map(|(since, fault)| (site.local_time(since), fault)).unzip();
            Self {
                name: recipient.name.clone(),
                kind: recipient.channel.word().to_owned(),
                waiting: health.waiting,
                dropped: health.dropped,
                last_delivered: health.last_delivered.map(|at| site.local_time(at)),
                failing_since,
                fault,
            }
        };
        site.recipients.iter().map(of).collect()
    }
}

impl Tool for ListNotifyTargets {
    const SPEC: Spec =
        spec("list_notify_targets", "Notification targets", Class::Read, "Each target's queue and health.")
            .working_offline();
    type Output = NotifyTargets;
}

impl ReadTool for ListNotifyTargets {
    async fn read(self, context: &Context, _: &Caller) -> Result<NotifyTargets, Failure> {
        Ok(NotifyTargets { targets: TargetHealth::all(context) })
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct TestNotify {
    /// Without it, every target.
    pub name: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Trials {
    pub trials: Vec<Trial>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Trial {
    pub name: Name,
    /// `None` if the target took it.
    pub fault: Option<String>,
}

// A read, because it changes nothing here and must not hold up an edit while a target is slow.
impl Tool for TestNotify {
    const SPEC: Spec = spec(
        "test_notify",
        "Try notifications",
        Class::Read,
        "Sends a trial notice, past the queue and the filter.",
    )
    .needing(Permission::EditSettings)
    .working_offline();
    type Output = Trials;
}

impl ReadTool for TestNotify {
    async fn read(self, context: &Context, caller: &Caller) -> Result<Trials, Failure> {
        let site = context.engine.site();
        let message = format!("A trial by {}. Nothing is wrong.", caller.identity.user);
        let notice = Notice::new(&site, NoticeEvent::Test, Timestamp::now(), message);
        let mut attempts = JoinSet::new();
        for (position, recipient) in self.chosen(&site)?.into_iter().enumerate() {
            let (mut courier, notice, outbox) =
                (Courier::new(&site, recipient), notice.clone(), context.outbox.clone());
            let (id, name) = (recipient.id, recipient.name.clone());
            attempts.spawn(async move {
                let fault = courier.deliver(&notice).await.err().map(|fault| fault.to_string());
                outbox.note_attempt(id, fault.clone());
                (position, Trial { name, fault })
            });
        }
        let mut trials = attempts.join_all().await;
        trials.sort_by_key(|(position, _)| *position);
        Ok(Trials { trials: trials.into_iter().map(|(_, trial)| trial).collect() })
    }
}

impl TestNotify {
    fn chosen<'a>(&self, site: &'a Site) -> Result<Vec<&'a Recipient>, Failure> {
        let wanted = self.name.as_deref().map(NameKey::new);
        let is_chosen =
            |recipient: &&Recipient| wanted.as_ref().is_none_or(|key| recipient.name.key() == key);
        let chosen: Vec<_> = site.recipients.iter().filter(is_chosen).collect();
        let names: Vec<_> = site.recipients.iter().map(|recipient| recipient.name.as_str()).collect();
        match (names.is_empty(), chosen.is_empty()) {
            (true, _) => Err(Failure::failed("Nobody is notified. Add a [[notify]] to the site file.")),
            (_, true) => Err(Failure::failed(format!("There is no such target, only {}.", names.join(", ")))),
            _ => Ok(chosen),
        }
    }
}
