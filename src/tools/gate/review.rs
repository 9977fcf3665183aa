//! What a person is shown of a request, and their edits to it.
//!
//! An edit is a draft beside its request, with an id of its own. So whoever approves the request gets
//! what was asked, whoever approves the edit gets what it showed, and only one of the two can run.

use std::collections::VecDeque;
use std::time::Duration;

use headgate_site::{Name, id_type};
use headgate_store::audit::Door;
use headgate_store::requests::{self, RequestId, State};
use jiff::Timestamp;
use parking_lot::Mutex;

use super::queue::{self, Asked, Original, Request};
use super::{Gate, rights};
use crate::arguments::Arguments;
use crate::registry::Handler;
use crate::{Caller, Class, Context, Failure, Object, Preview, ReasonCode, find};

/// The oldest goes first.
const MOST_EDITS: usize = 32;

id_type!(EditId);

pub struct Review {
    pub id: RequestId,
    /// Set if this shows an edit that is not approved yet.
    pub edit: Option<EditId>,
    pub state: State,
    pub tool: String,
    pub arguments: Object,
    pub is_physical: bool,
    /// While it waits, what would happen if it were approved now.
    pub preview: Preview,
    /// What the assistant asked for, if a person has edited it.
    pub instead_of: Option<String>,
    pub user: Name,
    pub assistant: Name,
    /// Where it was asked for.
    pub door: Door,
    pub claimed_title: Option<String>,
    pub claimed_reason: Option<String>,
    pub created: Timestamp,
    pub time_left: Duration,
    pub decided_by: Option<Name>,
    pub result: Option<Object>,
}

impl Review {
    /// It may read the database.
    fn of(context: &Context, request: Request, edit: Option<EditId>) -> Self {
        let (time_left, asked) = (Duration::from_secs(queue::seconds_left(&request)), request.body);
        Self {
            id: request.id,
            edit,
            state: request.state,
            arguments: asked.shown_arguments(),
            is_physical: find(&asked.tool).is_some_and(|tool| tool.spec.class == Class::Physical),
            preview: if request.state == State::Pending { asked.preview_now(context) } else { asked.preview },
            tool: asked.tool,
            instead_of: asked.original.map(|original| original.summary),
            user: asked.user,
            assistant: asked.key_name,
            door: asked.door,
            claimed_title: asked.title,
            claimed_reason: asked.reason,
            created: request.created,
            time_left,
            decided_by: request.decided_by,
            result: request.result,
        }
    }
}

struct Edit {
    id: EditId,
    request: RequestId,
    editor: Name,
    asked: Asked,
}

#[derive(Default)]
pub(super) struct Edits(Mutex<VecDeque<Edit>>);

impl Gate {
    /// Newest first.
    pub async fn waiting(&self, person: &Caller) -> Result<Vec<Review>, Failure> {
        let (context, now) = (self.context(), Timestamp::now());
        let mut waiting: Vec<Request> = context.store.read(requests::pending).await?;
        waiting.retain(|request| !request.is_overdue(now) && queue::is_visible(context, request, person));
        context
            .off_thread(|context| {
                Ok(waiting.into_iter().map(|request| Review::of(context, request, None)).collect())
            })
            .await
    }

    /// Waits for one that is being carried out.
    pub async fn review(&self, person: &Caller, id: &str) -> Result<Review, Failure> {
        let request = self.settled_request(person, id).await?;
        self.context().off_thread(|context| Ok(Review::of(context, request, None))).await
    }

    /// Proposes the request anew with other arguments, within the rights of both its assistant and this person.
    pub async fn propose_edit(&self, person: &Caller, id: &str, given: Object) -> Result<Review, Failure> {
        let request = self.open_request(person, id).await?;
        let found = find(&request.body.tool).and_then(|tool| match tool.handler {
            Handler::Write(writer) => Some((tool, writer)),
            _ => None,
        });
        let (tool, writer) = found.ok_or_else(|| Failure::invalid("This request cannot be edited."))?;
        let arguments = Arguments {
            title: request.body.title.clone(),
            reason: request.body.reason.clone(),
            ..Arguments::sort_out(tool, given)?
        };
        let (context, editor) =
            (self.context().seen_by(request.body.author(self.context())?), person.identity.clone());
        let guard = self.lock_site(&tool.spec).await;
        let draft = context.off_thread(move |context| {
            let change = (writer.propose)(&arguments.values, context)?;
            for identity in [&context.caller.identity, &editor] {
                rights::check_change(context, identity, &tool.spec, &*change)?;
            }
            queue::draft(context, &context.caller, tool, &arguments, &*change)
        });
        let mut asked = draft.await?.body;
        drop(guard);
        asked.original =
            Some(Original { arguments: request.body.arguments, summary: request.body.preview.summary });
        let edit = EditId::random();
        {
            let mut edits = self.0.edits.0.lock();
            edits.truncate(MOST_EDITS - 1);
            edits.push_front(Edit {
                id: edit,
                request: request.id,
                editor: person.identity.user.clone(),
                asked,
            });
        }
        self.review_edit(person, id, edit).await
    }

    pub async fn review_edit(&self, person: &Caller, id: &str, edit: EditId) -> Result<Review, Failure> {
        let edited = self.edited_request(person, id, edit).await?;
        self.context().off_thread(move |context| Ok(Review::of(context, edited, Some(edit)))).await
    }

    /// Runs the edit in its request's place, to the end even if the person hangs up.
    pub async fn approve_edit(&self, person: Caller, id: RequestId, edit: EditId) -> Result<(), Failure> {
        let (gate, edited) = (self.clone(), self.edited_request(&person, &id.to_string(), edit).await?);
        let task = tokio::spawn(async move { gate.approve(&person, &edited).await.map(drop) });
        task.await.unwrap_or_else(|error| Err(Failure { in_doubt: true, ..Failure::failed(error) }))
    }

    async fn open_request(&self, person: &Caller, id: &str) -> Result<Request, Failure> {
        if !person.is_person() {
            return Err(self.needs_person(id));
        }
        let request = queue::look_up(self.context(), person, id).await?;
        if request.state == State::Pending { Ok(request) } else { Err(self.already_decided(&request)) }
    }

    async fn edited_request(&self, person: &Caller, id: &str, edit: EditId) -> Result<Request, Failure> {
        let request = self.open_request(person, id).await?;
        let edits = self.0.edits.0.lock();
        let found = edits.iter().find(|kept| {
            kept.id == edit && kept.request == request.id && kept.editor.matches(&person.identity.user)
        });
        let gone = || {
            Failure::refused(ReasonCode::ConfirmationNotFound, "That edit is no longer kept. Make it again.")
        };
        Ok(Request { body: found.ok_or_else(gone)?.asked.clone(), ..request })
    }
}
