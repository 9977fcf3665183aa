//! Holding a change until a person decides.

use headgate_access::{ApprovalMode, KeyId};
use headgate_site::Name;
use headgate_store::audit::{CallState, Door};
use headgate_store::outbox::{Notice, NoticeEvent, RequestFacts};
use headgate_store::requests::{self, RequestId, State};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Gate, commit, rate, rights};
use crate::arguments::Arguments;
use crate::change::AnyChange;
use crate::registry::Handler;
use crate::target::Version;
use crate::{Caller, Context, Entry, Failure, Object, Preview, ReasonCode, find};

/// For each key.
const MOST_PENDING: u32 = 100;
const APPROVE_IN_CHAT: &str = "Nothing has moved. Give the user the summary. By an administrator's exception, the key \
that asked may pass on their answer: only once they have said yes to it, call respond_to_confirmation with \
decision \"approve\".";

pub(crate) type Request = requests::Request<Asked>;

/// Stored as JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Asked {
    pub tool: String,
    pub arguments: Object,
    pub user: Name,
    pub key: KeyId,
    pub key_name: Name,
    pub door: Door,
    /// The assistant's claims.
    pub title: Option<String>,
    pub reason: Option<String>,
    pub preview: Preview,
    change: Value,
    version: Version,
    /// Set if a person has edited it. The other fields are then the edit's.
    pub original: Option<Original>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Original {
    pub arguments: Object,
    pub summary: String,
}

/// The caller holds the site lock, so that the version is that of the site that the change was made for.
pub(super) fn draft(
    context: &Context,
    caller: &Caller,
    tool: &Entry,
    arguments: &Arguments,
    change: &dyn AnyChange,
) -> Result<Request, Failure> {
    let key = caller.identity.key.as_ref().ok_or_else(|| Failure::failed("A person needs no approval."))?;
    let body = Asked {
        tool: tool.spec.name.to_owned(),
        arguments: arguments.values.clone(),
        user: caller.identity.user.clone(),
        key: key.id,
        key_name: key.name.clone(),
        door: caller.door,
        title: arguments.title.clone(),
        reason: arguments.reason.clone(),
        preview: change.preview(context)?,
        change: change.to_stored()?,
        version: Version::of(&change.targets(), context)?,
        original: None,
    };
    let created = Timestamp::now();
    let expires = created.checked_add(context.settings.time_to_decide).map_err(Failure::failed)?;
    Ok(Request {
        id: RequestId::random(),
        created,
        expires,
        state: State::Pending,
        decided_by: None,
        body,
        result: None,
    })
}

impl Gate {
    /// Returns the answer that says that it waits.
    pub(super) async fn enqueue(&self, request: Request) -> Result<Failure, Failure> {
        let answer = waiting(self.context(), &request);
        let notice = notice_of(self.context(), &request);
        let write = self.context().store.write(move |db| {
            if let Err(capped) = rate::check_request(db, &request)? {
                return Ok(Err(capped));
            }
            requests::add(db, &request, &request.body.key.to_string(), MOST_PENDING).map(Ok)
        });
        if commit(write).await?? {
            self.context().outbox.post(&self.context().engine.site(), notice);
            return Ok(answer);
        }
        let message =
            format!("This key already has {MOST_PENDING} requests waiting. Let a person decide them first.");
        Err(Failure::refused(ReasonCode::RateLimited, message))
    }
}

/// In the server's words alone: the assistant's claims are for the approval page, which marks them.
fn notice_of(context: &Context, request: &Request) -> Notice {
    let (site, Asked { key_name, user, preview, .. }) = (context.engine.site(), &request.body);
    let message = format!("{key_name} ({user}) asks for approval: {}", preview.summary);
    let (approval_url, expires) = (approval_url(context, request.id), site.local_time(request.expires));
    Notice {
        request: Some(RequestFacts { id: request.id, approval_url, expires }),
        ..Notice::new(&site, NoticeEvent::RequestWaiting, request.created, message)
    }
}

pub(super) fn waiting(context: &Context, request: &Request) -> Failure {
    let message = format!("Waiting for a person to approve: {}", request.body.preview.summary);
    let mut answer = Failure::new(CallState::PendingApproval, ReasonCode::AwaitingUser, message);
    let author = context.access.key(request.body.key);
    if author.is_some_and(|author| author.key.as_ref().is_some_and(|key| key.approval == ApprovalMode::Chat))
    {
        answer = answer.with("_reading", [APPROVE_IN_CHAT]);
    }
    answer
        .with("confirmation_id", request.id)
        .with("tool_name", &request.body.tool)
        .with("approval_url", approval_url(context, request.id))
        .with("expires_in_sec", seconds_left(request))
        .with("execute_within_sec", context.settings.protocol.time_to_run.as_secs())
        .with("preview", &request.body.preview)
}

pub(crate) fn approval_url(context: &Context, id: RequestId) -> String {
    context.link(&format!("/approvals/{id}"))
}

pub(crate) fn seconds_left(request: &Request) -> u64 {
    request.expires.duration_since(Timestamp::now()).as_secs_f64().ceil().max(0.0) as u64
}

/// Only its author and those who may decide it know of a request.
pub(crate) fn is_visible(context: &Context, request: &Request, caller: &Caller) -> bool {
    let is_author = caller.identity.key.as_ref().is_some_and(|key| key.id == request.body.key);
    is_author
        || (caller.is_person() || caller.identity.user.matches(&request.body.user))
            && may_decide(context, request, caller).is_ok()
            && (caller.is_person() || is_on_offer(request, caller))
}

fn is_on_offer(request: &Request, caller: &Caller) -> bool {
    request.body.stored_change().is_some_and(|(tool, change)| {
        let mut specs = change.steps().into_iter().map(|(spec, _)| spec).chain([tool.spec]);
        specs.all(|spec| rights::check_offer(&caller.identity, &spec).is_ok())
    })
}

/// It takes the rights that doing it would.
pub(super) fn may_decide(context: &Context, request: &Request, caller: &Caller) -> Result<(), Failure> {
    let Some(tool) = find(&request.body.tool) else { return Ok(()) };
    rights::check_permission(&caller.identity, &tool.spec)?;
    let Some((_, change)) = request.body.stored_change() else { return Ok(()) };
    rights::check_may_do(context, &caller.identity, &tool.spec, &*change).map_err(|lack| match lack.reason {
        Some(ReasonCode::GroupScope) => {
            lack.because(ReasonCode::GroupScopeDenied).with("returned_to_queue", true)
        }
        _ => lack,
    })
}

/// A request that this caller may not know of is not found. One that is past its time is expired first.
pub(super) async fn look_up(context: &Context, caller: &Caller, id: &str) -> Result<Request, Failure> {
    let not_found =
        || Failure::refused(ReasonCode::ConfirmationNotFound, "There is no request with that id.");
    let id: RequestId = id.parse().map_err(|_| not_found())?;
    let found = context.store.read(move |db| requests::find(db, id)).await?;
    let mut request: Request =
        found.filter(|request| is_visible(context, request, caller)).ok_or_else(not_found)?;
    let now = Timestamp::now();
    if request.is_overdue(now) {
        let write = context
            .store
            .write(move |db| requests::expire_due(db, now).and_then(|()| requests::find(db, id)));
        request = commit(write).await?.ok_or_else(not_found)?;
    }
    Ok(request)
}

impl Asked {
    /// None of a tool's that may hold a secret. Its preview tells what it does.
    pub fn shown_arguments(&self) -> Object {
        let is_secret = find(&self.tool).is_some_and(|tool| tool.spec.secret_arguments);
        if is_secret { Object::new() } else { self.arguments.clone() }
    }

    fn stored_change(&self) -> Option<(&'static Entry, Box<dyn AnyChange>)> {
        let tool = find(&self.tool)?;
        let Handler::Write(writer) = tool.handler else { return None };
        Some((tool, (writer.revive)(&self.change).ok()?))
    }

    /// What would happen if it were approved now. It may read the database.
    pub fn preview_now(&self, context: &Context) -> Preview {
        if !context.engine.is_running() {
            return self.preview.clone();
        }
        self.revive(context).and_then(|(_, change)| change.preview(context)).unwrap_or_else(|failure| {
            Preview { conflicts: vec![format!("It would not run now. {failure}")], ..self.preview.clone() }
        })
    }

    /// With the rights that it has now.
    pub fn author(&self, context: &Context) -> Result<Caller, Failure> {
        let identity = context.access.key(self.key);
        let identity = identity
            .ok_or_else(|| void("the key that asked is revoked").because(ReasonCode::InsufficientRole))?;
        Ok(Caller { identity, door: self.door })
    }

    /// The change, if its author still has the right to it and nothing that it rests on has changed.
    /// It may read the database.
    pub fn revive(&self, context: &Context) -> Result<(&'static Entry, Box<dyn AnyChange>), Failure> {
        let (tool, change) =
            self.stored_change().ok_or_else(|| void("it was made for another version of Headgate"))?;
        if let Err(lack) =
            rights::check_change(context, &self.author(context)?.identity, &tool.spec, &*change)
        {
            let why = void("the key that asked no longer has the right");
            return Err(Failure { reason: lack.reason, message: format!("{why} {lack}"), ..why });
        }
        if Version::of(&change.targets(), context)? != self.version {
            return Err(void("its target has changed since it was made"));
        }
        Ok((tool, change))
    }
}

fn void(why: &str) -> Failure {
    Failure::refused(ReasonCode::TargetChanged, format!("The request is void: {why}."))
}
