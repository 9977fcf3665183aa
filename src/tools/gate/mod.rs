//! The gate. The order of its checks is: door, key, profile, arguments, permission, advice-only
//! mode, and then, for a write, hidden devices, groups, whether a person must agree, and the rate.

mod decide;
mod envelope;
pub(super) mod fire;
mod hang_up;
mod quality;
pub(super) mod queue;
mod rate;
mod retry;
mod review;
pub(super) mod rights;
mod size;
mod typed;
mod watching;
pub(super) mod write;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use envelope::{Image, Reply};
use headgate_access::{Identity, Switch, ToolProfile};
use headgate_site::closest;
use headgate_store::audit::{self, CallState};
use headgate_store::requests::RequestId;
use headgate_store::{Pending, StoreError};
use parking_lot::Mutex;
pub use quality::{Outcomes, Quality, Spread};
pub use review::{EditId, Review};
use rights::{check_offer, check_permission};
use serde_json::json;
use tokio::sync::{RwLock, RwLockReadGuard, RwLockWriteGuard, watch};
pub use typed::Look;

use super::arguments::{Arguments, parse};
use super::registry::Handler;
use super::{Caller, Class, Context, Entry, Failure, Object, ReasonCode, SiteLock, Spec, all, find, system};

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
    /// Marked whenever a request is decided or finishes, and after every write.
    finished: watch::Sender<()>,
    recent_writes: rate::RecentWrites,
    recent_attempts: rate::RecentWrites,
    edits: review::Edits,
    /// Held while the audit is summed up, so that other reads always find a connection.
    summing_up: tokio::sync::Mutex<()>,
}

#[expect(dead_code, reason = "held only for its drop")]
pub(super) enum SiteGuard<'a> {
    Shared(RwLockReadGuard<'a, ()>),
    Alone(RwLockWriteGuard<'a, ()>),
}

/// How a call went. A request that waits, or has run before, is told as a [`Failure`] of its own state.
type Outcome = Result<Object, Failure>;

impl Gate {
    pub fn new(context: Context) -> Self {
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let (site_lock, running, finished, recent_writes, recent_attempts, edits, summing_up) =
            Default::default();
        Self(Arc::new(Shared {
            context,
            host,
            site_lock,
            running,
            finished,
            recent_writes,
            recent_attempts,
            edits,
            summing_up,
        }))
    }

    pub fn context(&self) -> &Context {
        &self.0.context
    }

    /// The tools to list for this caller, always in the same order.
    pub fn tools(&self, identity: &Identity) -> impl Iterator<Item = &'static Entry> {
        let with_drawers = self.context().is_on(Switch::Drawers) && identity.profile() != ToolProfile::LITE;
        usable_by(identity).filter(move |tool| tool.spec.is_listed(with_drawers))
    }

    /// Those in drawers too.
    pub fn usable_tools(&self, identity: &Identity) -> impl Iterator<Item = &'static Entry> {
        usable_by(identity)
    }

    /// A write that has begun is finished and audited even if the caller hangs up. A read ends there, and is audited.
    pub async fn call(&self, caller: Caller, name: &str, arguments: Object) -> Reply {
        let (name, arguments) = system::UseTool::unwrap(name, arguments);
        let Some(tool) = find(&name) else { return self.unknown_tool(&caller, &name) };
        if tool.spec.class == Class::Read {
            return self.call_and_audit(caller, tool, arguments).await;
        }
        let gate = self.clone();
        let task = tokio::spawn(async move { gate.call_and_audit(caller, tool, arguments).await });
        let lost = |error| Err(Failure { in_doubt: true, ..Failure::failed(error) });
        task.await.unwrap_or_else(|error| self.envelope(tool.spec.class, lost(error)))
    }

    fn unknown_tool(&self, caller: &Caller, name: &str) -> Reply {
        let started = Instant::now();
        let failure = rights::check_door(self.context(), caller)
            .err()
            .unwrap_or_else(|| no_such_tool(&caller.identity, name));
        let reply = self.envelope(Class::Read, Err(failure));
        // The name is a model's own words, which may be the asker's. As a tool's name, each would slow the search.
        let named = if caller.is_built_in() { json!({}) } else { json!({ "tool_name": name }) };
        self.context().store.audit_read(audit_row(
            caller,
            "(unknown)",
            audit::Kind::Read,
            named.to_string(),
            &reply,
            started,
        ));
        reply
    }

    async fn call_and_audit(&self, mut caller: Caller, tool: &'static Entry, given: Object) -> Reply {
        let started = Instant::now();
        let (spec, store) = (&tool.spec, &self.context().store);
        let mut arguments = Arguments::default();
        // A `use_tool` that gets here names no tool, and may have been meant for any.
        let wraps_secret =
            matches!(tool.handler, Handler::Forward) || system::ProposePlan::has_secret_step(&given);
        let audited = if spec.secret_arguments || wraps_secret {
            "{}".into()
        } else {
            serde_json::to_string(&given).unwrap_or_default()
        };
        // What the built-in assistant looks up tells what it was asked, which is the asker's own affair.
        let is_private = caller.is_built_in() && spec.class == Class::Read;
        let (audited, mut given) = (if is_private { "{}".into() } else { audited }, given);
        given.retain(|name, _| !is_private || name != "_reason");
        let outcome = async {
            self.admit(&mut caller)?;
            check_offer(&caller.identity, spec)?;
            arguments = Arguments::sort_out(tool, given)?;
            // No approver reads it, and it may tell what the arguments were.
            let is_personal = spec
                .personal_with
                .is_some_and(|(name, value)| arguments.values.get(name).is_some_and(|own| own == value));
            let is_unread = spec.secret_arguments && (is_personal || !spec.class.may_need_approval());
            arguments.reason.take_if(|_| wraps_secret || is_unread);
            let mut read = (spec.class == Class::Read).then(|| hang_up::OpenRead {
                gate: self,
                caller: &caller,
                tool: spec.name,
                arguments: &audited,
                reason: arguments.reason.clone(),
                started,
                is_audited: false,
            });
            let outcome = self.dispatch(&caller, tool, &mut arguments).await;
            read.iter_mut().for_each(|read| read.is_audited = true);
            outcome
        };
        let outcome = outcome.await.map_err(|failure| self.explained(failure, &caller, tool));
        let mut reply = self.reply_to(&caller, spec.class, outcome, &arguments.ignored);
        let is_first_call = spec.class != Class::Read && arguments.confirmation_id.is_none();
        reply.asked = reply.request().filter(|_| is_first_call && reply.state == CallState::PendingApproval);
        let has_run = reply.state == CallState::Executed && !arguments.dry_run
            || reply.body.get("performed").is_some_and(|performed| performed == "unknown");
        // An approval has a row of its own.
        let has_acted = is_first_call && spec.class != Class::Decision && (has_run || reply.asked.is_some());
        let kind = self.audited_as(&caller, spec.class, has_acted);
        let row = audit::Row {
            reason: arguments.reason,
            ..audit_row(&caller, spec.name, kind, audited, &reply, started)
        };
        if kind == audit::Kind::Read {
            store.audit_read(row);
        } else if let Err(failure) = commit(store.write(move |db| audit::insert(db, &row))).await {
            reply.add("audit_warning", format!("This call is not in the audit: {failure}").into());
        }
        if kind == audit::Kind::Write && !arguments.dry_run {
            self.0.finished.send_replace(());
        }
        reply
    }

    /// A flood of writes that come to nothing is batched with the reads, so that it neither wears the disk
    /// nor pushes out the record of what happened.
    fn audited_as(&self, caller: &Caller, class: Class, has_acted: bool) -> audit::Kind {
        let is_flood = |key| !self.0.recent_attempts.admit_attempt(key, tokio::time::Instant::now());
        if class == Class::Read || !has_acted && caller.identity.key.as_ref().is_some_and(is_flood) {
            audit::Kind::Read
        } else {
            audit::Kind::Write
        }
    }

    fn admit(&self, caller: &mut Caller) -> Result<(), Failure> {
        rights::check_door(self.context(), caller)?;
        rights::refresh(self.context(), caller)
    }

    /// Gives a call with wrong arguments all that it needs to be right next time.
    fn explained(&self, failure: Failure, caller: &Caller, tool: &Entry) -> Failure {
        if failure.reason != Some(ReasonCode::InvalidArguments) {
            return failure;
        }
        let mut failure = failure
            .with("tool_name", tool.spec.name)
            .with("valid_arguments", tool.argument_names().collect::<Vec<_>>())
            .with("schema", &**tool.schema);
        if let Some(hint) = tool.spec.hint {
            failure = failure.with("hint", hint);
        }
        match rights::check_allowed(self.context(), &caller.identity, &tool.spec) {
            Ok(()) => failure,
            Err(also) => failure.with("also_refused", also.into_body()),
        }
    }

    async fn dispatch(&self, caller: &Caller, tool: &'static Entry, arguments: &mut Arguments) -> Outcome {
        let context = &self.context().seen_by(caller.clone());
        if tool.spec.permission.is_some() {
            (tool.check)(&arguments.values)?;
        }
        // What became of an earlier request may be told in advice-only mode too.
        match arguments.confirmation_id {
            Some(_) => check_permission(&caller.identity, &tool.spec)?,
            None => rights::check_allowed(context, &caller.identity, &tool.spec)?,
        }
        check_running(context, &tool.spec)?;
        match (tool.handler, &arguments.confirmation_id) {
            (Handler::Read(read), _) => read(&arguments.values, context, caller).await,
            (Handler::Wait, id) => self.wait(caller, parse(&arguments.values)?, id.as_deref()).await,
            (Handler::Forward, _) => Err(system::UseTool::fault(&arguments.values)),
            (Handler::Decide, _) if arguments.dry_run => Err(Failure::invalid("A decision has no dry run.")),
            (Handler::Decide, _) => self.respond(caller, parse(&arguments.values)?).await,
            (Handler::Write(_), Some(id)) => self.retry(caller, tool, arguments, id).await,
            (Handler::Write(writer), None) => self.write(context, tool, writer, arguments).await,
        }
    }

    pub(super) async fn lock_site(&self, spec: &Spec) -> Option<SiteGuard<'_>> {
        match spec.site_lock {
            SiteLock::None => None,
            SiteLock::Shared => Some(SiteGuard::Shared(self.0.site_lock.read().await)),
            SiteLock::Alone => Some(SiteGuard::Alone(self.0.site_lock.write().await)),
        }
    }
}

fn check_running(context: &Context, spec: &Spec) -> Result<(), Failure> {
    if !spec.works_offline && !context.engine.is_running() {
        return Err(headgate_engine::EngineError::NotRunning.into());
    }
    Ok(())
}

/// Those in drawers too.
pub(super) fn usable_by(identity: &Identity) -> impl Iterator<Item = &'static Entry> {
    all().iter().filter(|tool| {
        let spec = &tool.spec;
        (identity.key.is_none() || !spec.people_only)
            && !super::offer::UNLISTED.contains(&spec.name)
            && spec.is_in(identity.profile())
            && spec.permission.is_none_or(|needed| identity.can(needed))
    })
}

pub(super) fn no_such_tool(identity: &Identity, name: &str) -> Failure {
    let name: String = name.chars().take(64).collect();
    let nearest = closest(&name, usable_by(identity).map(|tool| tool.spec.name));
    let hint = nearest.map(|name| format!(" Did you mean {name:?}?")).unwrap_or_default();
    Failure::failed(format!("There is no tool {name:?}.{hint}")).because(ReasonCode::UnknownTool)
}

pub(crate) async fn commit<T>(write: Pending<T>) -> Result<T, Failure> {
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
        confirmation: reply.request().map(|id| id.0),
        state: reply.state,
        reason_code: reply.reason.map(|reason| reason.to_string()),
        duration: started.elapsed(),
        reply_bytes: reply.text.len().try_into().unwrap_or(u32::MAX),
        fullness: reply.fullness(),
    }
}
