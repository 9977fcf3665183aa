//! The gate. The order of its checks is: key, profile, arguments, permission, and then, for a
//! write, whether a person must agree.

mod decide;
mod envelope;
pub(super) mod queue;
mod retry;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::{RwLock, RwLockReadGuard, RwLockWriteGuard, watch};

pub use envelope::Reply;

use super::arguments::{Arguments, parse};
use super::failure::to_object;
use super::registry::{Handler, Writer};
use super::{Caller, Class, Context, Entry, Failure, Object, ReasonCode, Spec, all, find};
use crate::access::Identity;
use crate::site::closest;
use crate::store::audit;
use crate::store::requests::RequestId;
use crate::store::{Pending, StoreError};

/// A disk that takes longer than this to commit is treated as failed.
const COMMIT_WITHIN: Duration = Duration::from_secs(5);

/// A handle; clones share one gate.
#[derive(Clone)]
pub struct Gate(Arc<Shared>);

struct Shared {
    context: Context,
    host: String,
    /// Orders share this and edits take it alone, so nothing changes between a check and its use.
    site_lock: RwLock<()>,
    /// Approved requests that are running in this process.
    running: Mutex<HashSet<RequestId>>,
    finished: watch::Sender<()>,
}

#[expect(dead_code, reason = "held only for its drop")]
enum SiteGuard<'a> {
    Shared(RwLockReadGuard<'a, ()>),
    Alone(RwLockWriteGuard<'a, ()>),
}

/// How a call went. A request that waits, or has run before, is told as a [`Failure`] of its own state.
type Outcome = Result<Object, Failure>;

impl Gate {
    pub fn new(context: Context) -> Self {
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let (site_lock, running, finished) = Default::default();
        Self(Arc::new(Shared { context, host, site_lock, running, finished }))
    }

    pub fn context(&self) -> &Context {
        &self.0.context
    }

    /// The tools that this caller can run, always in the same order.
    pub fn tools(&self, identity: &Identity) -> impl Iterator<Item = &'static Entry> {
        all().iter().filter(|tool| {
            check_offer(identity, &tool.spec).and(check_permission(identity, &tool.spec)).is_ok()
        })
    }

    /// A write that has begun is finished and audited even if the caller hangs up.
    pub async fn call(&self, caller: Caller, name: &str, arguments: Object) -> Reply {
        let Some(tool) = find(name) else { return self.unknown_tool(&caller, name) };
        if tool.spec.class == Class::Read {
            return self.call_and_audit(caller, tool, arguments).await;
        }
        let gate = self.clone();
        let task = tokio::spawn(async move { gate.call_and_audit(caller, tool, arguments).await });
        let lost = |error| Err(Failure { in_doubt: true, ..Failure::failed(error) });
        task.await.unwrap_or_else(|error| self.envelope(tool.spec.class, lost(error), &[]))
    }

    fn unknown_tool(&self, caller: &Caller, name: &str) -> Reply {
        let started = Instant::now();
        let nearest = closest(name, self.tools(&caller.identity).map(|tool| tool.spec.name));
        let hint = nearest.map(|name| format!(" Did you mean {name:?}?")).unwrap_or_default();
        let name: String = name.chars().take(64).collect();
        let failure =
            Failure::failed(format!("There is no tool {name:?}.{hint}")).because(ReasonCode::UnknownTool);
        let reply = self.envelope(Class::Read, Err(failure), &[]);
        self.context().store.audit_read(audit_row(
            caller,
            &name,
            audit::Kind::Read,
            "{}".into(),
            &reply,
            started,
        ));
        reply
    }

    async fn call_and_audit(&self, mut caller: Caller, tool: &'static Entry, given: Object) -> Reply {
        let started = Instant::now();
        let (spec, store) = (&tool.spec, &self.context().store);
        let mut arguments = Arguments::default();
        let audited = if spec.secret_arguments {
            "{}".into()
        } else {
            serde_json::to_string(&given).unwrap_or_default()
        };
        let outcome = async {
            self.refresh(&mut caller)?;
            check_offer(&caller.identity, spec)?;
            arguments = Arguments::sort_out(tool, given)?;
            self.dispatch(&caller, tool, &arguments).await
        };
        let outcome = outcome.await.map_err(|failure| match failure.reason {
            Some(ReasonCode::InvalidArguments) => failure
                .with("tool_name", spec.name)
                .with("valid_arguments", tool.argument_names().collect::<Vec<_>>()),
            _ => failure,
        });
        let mut reply = self.envelope(spec.class, outcome, &arguments.ignored);
        let kind = if spec.class == Class::Read { audit::Kind::Read } else { audit::Kind::Write };
        let row = audit::Row {
            reason: arguments.reason,
            ..audit_row(&caller, spec.name, kind, audited, &reply, started)
        };
        if kind == audit::Kind::Read {
            store.audit_read(row);
        } else if let Err(failure) = commit(store.write(move |db| audit::insert(db, &row))).await {
            reply.add("audit_warning", format!("This call is not in the audit: {failure}").into());
        }
        reply
    }

    /// A revoked key or a lost right counts from the next call, on connections that are open too.
    fn refresh(&self, caller: &mut Caller) -> Result<(), Failure> {
        if let Some(key) = &caller.identity.key {
            let current = self.context().access.key(key.id);
            caller.identity =
                current.ok_or_else(|| Failure::refused(ReasonCode::Unauthorized, "This key is revoked."))?;
        }
        Ok(())
    }

    async fn dispatch(&self, caller: &Caller, tool: &'static Entry, arguments: &Arguments) -> Outcome {
        let context = self.context();
        if !matches!(tool.handler, Handler::Read(_)) {
            (tool.check)(&arguments.values)?;
        }
        check_permission(&caller.identity, &tool.spec)?;
        if !tool.spec.works_offline && !context.engine.is_running() {
            return Err(crate::engine::EngineError::NotRunning.into());
        }
        match (tool.handler, &arguments.confirmation_id) {
            (Handler::Read(read), _) => read(&arguments.values, context, caller).await,
            (Handler::Decide, _) if arguments.dry_run => Err(Failure::invalid("A decision has no dry run.")),
            (Handler::Decide, _) => self.respond(caller, parse(&arguments.values)?).await,
            (Handler::Write(_), Some(id)) => self.retry(caller, tool, arguments, id).await,
            (Handler::Write(writer), None) => self.write(caller, tool, writer, arguments).await,
        }
    }

    async fn write(
        &self,
        caller: &Caller,
        tool: &'static Entry,
        writer: Writer,
        arguments: &Arguments,
    ) -> Outcome {
        let context = self.context();
        let mut change = (writer.propose)(&arguments.values, context)?;
        let jumps_queue = change.is_urgent() && caller.is_person();
        let guard = if jumps_queue { None } else { Some(self.lock_site(tool.spec.class).await) };
        if guard.is_some() {
            // Proposed again, because the site may have changed while this call waited for its turn.
            change = (writer.propose)(&arguments.values, context)?;
        }
        let is_harmless = tool.spec.class == Class::Config && change.is_inert();
        let needs_approval = !caller.is_person() && !is_harmless;
        if arguments.dry_run {
            let preview = change.preview(context)?;
            return to_object(json!({
                "status": "preview", "dry_run": true, "performed": false,
                "needs_approval": needs_approval, "preview": preview,
            }));
        }
        if needs_approval {
            let request = queue::draft(context, caller, tool, arguments, &*change)?;
            drop(guard);
            return Err(self.enqueue(request).await?);
        }
        change.apply(context, &caller.identity.user).await
    }

    async fn lock_site(&self, class: Class) -> SiteGuard<'_> {
        if class == Class::Physical {
            SiteGuard::Shared(self.0.site_lock.read().await)
        } else {
            SiteGuard::Alone(self.0.site_lock.write().await)
        }
    }
}

fn check_offer(identity: &Identity, spec: &Spec) -> Result<(), Failure> {
    if spec.people_only && identity.key.is_some() {
        let message = format!("Only a person can use {}, from the command line.", spec.name);
        return Err(Failure::refused(ReasonCode::NeedsPerson, message));
    }
    let profile = identity.profile();
    if !profile.includes(spec.module) {
        let message = format!(
            "This key lacks the module {:?}. An administrator can issue one that has it.",
            spec.module.as_str()
        );
        return Err(Failure::refused(ReasonCode::ToolProfile, message)
            .with("tool_profile", profile)
            .with("tool_module", spec.module));
    }
    Ok(())
}

fn check_permission(identity: &Identity, spec: &Spec) -> Result<(), Failure> {
    let Some(lacking) = spec.permission.filter(|permission| !identity.can(*permission)) else {
        return Ok(());
    };
    let message = if identity.role.grants(lacking) {
        format!("This key is read-only, so it cannot use {}.", spec.name)
    } else {
        format!("{} needs the permission {lacking}, which the role {} lacks.", spec.name, identity.role)
    };
    Err(Failure::refused(ReasonCode::InsufficientRole, message).with("tool_name", spec.name))
}

async fn commit<T>(write: Pending<T>) -> Result<T, Failure> {
    Ok(tokio::time::timeout(COMMIT_WITHIN, write).await.unwrap_or(Err(StoreError::Backlog))?)
}

fn audit_row(
    caller: &Caller,
    tool: &str,
    kind: audit::Kind,
    arguments: String,
    reply: &Reply,
    started: Instant,
) -> audit::Row {
    audit::Row {
        at: jiff::Timestamp::now(),
        tool: tool.to_owned(),
        arguments,
        user: caller.identity.user.clone(),
        key: caller.identity.key.as_ref().map(|key| key.name.clone()),
        door: caller.door,
        kind,
        reason: None,
        confirmation: reply.body.get("confirmation_id").and_then(|id| id.as_str()?.parse().ok()),
        state: reply.state,
        reason_code: reply.reason.map(|reason| reason.to_string()),
        duration: started.elapsed(),
        reply_bytes: reply.text.len().try_into().unwrap_or(u32::MAX),
    }
}
