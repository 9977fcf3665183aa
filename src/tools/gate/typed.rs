//! A person's read whose result stays a Rust value. On a large site, turning it into JSON and back
//! costs a page more than all the rest.

use std::time::Instant;

use serde::Serialize;

use super::hang_up::OpenRead;
use super::{Gate, check_offer, check_running, rights};
use crate::{Caller, Context, Failure, ReadTool, ReasonCode, Spec};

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
        let allowed = self.let_read(&mut caller, &T::SPEC);
        let read = (look == Look::First).then(|| OpenRead {
            gate: self,
            caller: &caller,
            tool: T::SPEC.name,
            arguments: if T::SPEC.secret_arguments { "{}" } else { &arguments },
            reason: None,
            started,
            is_audited: false,
        });
        let outcome = match allowed {
            Ok(context) => tool.read(&context, &caller).await,
            Err(refusal) => Err(refusal),
        };
        read.into_iter().for_each(|mut read| read.audit(outcome.as_ref().err().cloned()));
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
}
