//! A write's first call: it is previewed, held for a person, or applied.

use serde_json::json;

use super::queue::{self, Request};
use super::{Gate, Outcome, rights};
use crate::arguments::Arguments;
use crate::change::AnyChange;
use crate::failure::to_object;
use crate::registry::Writer;
use crate::{Class, Context, Entry, Failure, Object};

enum Course {
    Show(Object),
    Hold(Box<Request>),
    Apply(Box<dyn AnyChange>),
}

impl Gate {
    /// `context` is the caller's.
    pub(super) async fn write(
        &self,
        context: &Context,
        tool: &'static Entry,
        writer: Writer,
        arguments: &mut Arguments,
    ) -> Outcome {
        let identity = &context.caller.identity;
        if context.caller.is_person() && tool.spec.class == Class::Physical && !arguments.dry_run {
            // A person's off or stop waits for neither a lock nor a thread.
            if let Some(change) =
                (writer.propose)(&arguments.values, context).ok().filter(|change| change.is_urgent())
            {
                rights::check_change(context, identity, &tool.spec, &*change)?;
                return change.apply(context, &identity.user).await;
            }
        }
        let guard = self.lock_site(&tool.spec).await;
        let given = arguments.clone();
        match context.off_thread(move |context| choose_course(context, tool, writer, &given)).await? {
            Course::Show(preview) => Ok(preview),
            Course::Hold(request) => {
                drop(guard);
                Err(self.enqueue(*request).await?)
            }
            Course::Apply(change) => {
                if let Some(key) = &identity.key {
                    self.0.recent_writes.admit(key, tokio::time::Instant::now())?;
                }
                arguments.reason = change
                    .audit_note()
                    .into_iter()
                    .chain(arguments.reason.take())
                    .reduce(|note, claim| note + " " + &claim);
                change.apply(&acting(context, tool.spec.class), &identity.user).await
            }
        }
    }
}

/// The context in which a change of this class is applied for the caller of `context`.
pub(crate) fn acting(context: &Context, class: Class) -> Context {
    let engine = if class.only_records() {
        context.seen_by(context.caller.clone()).engine
    } else {
        context.engine.whole()
    };
    Context { engine, ..context.clone() }
}

fn choose_course(
    context: &Context,
    tool: &Entry,
    writer: Writer,
    arguments: &Arguments,
) -> Result<Course, Failure> {
    let (caller, class) = (&context.caller, tool.spec.class);
    let change = (writer.propose)(&arguments.values, context)?;
    rights::check_change(context, &caller.identity, &tool.spec, &*change)?;
    let is_harmless = class.only_records() || class == Class::Config && change.is_inert();
    let needs_approval = !caller.is_person() && !is_harmless;
    Ok(if arguments.dry_run {
        Course::Show(to_object(json!({
            "status": "preview", "dry_run": true, "performed": false,
            "needs_approval": needs_approval, "preview": change.preview(context)?,
        }))?)
    } else if needs_approval {
        Course::Hold(Box::new(queue::draft(context, caller, tool, arguments, &*change)?))
    } else {
        Course::Apply(change)
    })
}
