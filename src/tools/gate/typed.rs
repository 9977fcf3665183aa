//! A person's read whose result stays a Rust value. On a large site, turning it into JSON and back
//! costs a page more than all the rest.

use std::time::Instant;

use headgate_store::audit;
use serde::Serialize;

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
        let (started, arguments) = (Instant::now(), serde_json::to_string(&tool)?);
        let outcome = match self.let_read(&mut caller, &T::SPEC) {
            Ok(context) => tool.read(&context, &caller).await,
            Err(refusal) => Err(refusal),
        };
        if look == Look::First {
            self.note_read(&caller, &T::SPEC, arguments, outcome.as_ref().err(), started);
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

    fn note_read(
        &self,
        caller: &Caller,
        spec: &Spec,
        arguments: String,
        failure: Option<&Failure>,
        started: Instant,
    ) {
        let arguments = if spec.secret_arguments { "{}".into() } else { arguments };
        let reply = self.envelope(Class::Read, failure.cloned().map_or(Ok(Object::new()), Err));
        self.context().store.audit_read(audit_row(
            caller,
            spec.name,
            audit::Kind::Read,
            arguments,
            &reply,
            started,
        ));
    }
}
