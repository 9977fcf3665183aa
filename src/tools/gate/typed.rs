//! A person's read whose result stays a Rust value. On a large site, turning it into JSON and back
//! costs a page more than all the rest.

use std::time::Instant;

use headgate_store::audit;
use serde::Serialize;

use super::hang_up::OpenRead;
use super::{Gate, audit_row, check_offer, check_running, rights};
use crate::{Caller, Class, Context, Failure, Object, ReadTool, ReasonCode, Spec};

/// Whether a read leaves a row in the audit. See [`Gate::call_again`].
#[derive(Clone, Copy, PartialEq)]
pub enum Look {
    First,
    Again,
}

impl Gate {
    /// With the checks and the audit of [`Self::call`]. It refuses an assistant, whose replies must be
    /// masked and cut.
    pub async fn read<T: ReadTool + Serialize>(
        &self,
        mut caller: Caller,
        tool: T,
        look: Look,
    ) -> Result<T::Output, Failure> {
        let arguments = if T::SPEC.secret_arguments { "{}".into() } else { serde_json::to_string(&tool)? };
        let (started, admitted) = (Instant::now(), self.let_read(&mut caller, &T::SPEC));
        let open = (look == Look::First).then(|| OpenRead {
            gate: self,
            caller: &caller,
            tool: T::SPEC.name,
            arguments: &arguments,
            reason: None,
            started,
            is_answered: false,
        });
        let outcome = match admitted {
            Ok(context) => tool.read(&context, &caller).await,
            Err(refusal) => Err(refusal),
        };
        if let Some(open) = open {
            self.note_read(open, outcome.as_ref().err());
        }
        outcome
    }

    fn let_read(&self, caller: &mut Caller, spec: &Spec) -> Result<Context, Failure> {
        self.admit(caller)?;
        if !caller.is_person() {
            return Err(Failure::refused(ReasonCode::NeedsPerson, "Only a person can read this way."));
        }
        check_offer(&caller.identity, spec)?;
        let context = self.context().seen_by(caller.clone());
        rights::check_allowed(&context, &caller.identity, spec)?;
        check_running(&context, spec).map(|()| context)
    }

    fn note_read(&self, mut read: OpenRead, failure: Option<&Failure>) {
        read.is_answered = true;
        let reply = self.envelope(Class::Read, failure.cloned().map_or(Ok(Object::new()), Err));
        let row = audit_row(
            read.caller,
            read.tool,
            audit::Kind::Read,
            read.arguments.to_owned(),
            &reply,
            read.started,
        );
        // No reply was written out.
        self.context().store.audit_read(audit::Row { reply_bytes: 0, ..row });
    }
}
