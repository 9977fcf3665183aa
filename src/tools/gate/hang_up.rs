//! A read whose caller hangs up is dropped where it waits. This leaves its row in the audit.

use std::time::Instant;

use headgate_store::audit;

use super::{Gate, audit_row};
use crate::{Caller, Class, Failure, ReasonCode};

pub(super) struct OpenRead<'a> {
    pub gate: &'a Gate,
    pub caller: &'a Caller,
    pub tool: &'static str,
    /// As the audit may have them.
    pub arguments: &'a str,
    pub reason: Option<String>,
    pub started: Instant,
    pub is_answered: bool,
}

impl Drop for OpenRead<'_> {
    fn drop(&mut self) {
        if self.is_answered {
            return;
        }
        let failure = Failure::failed("The caller hung up.").because(ReasonCode::HungUp);
        let (reply, arguments) = (self.gate.envelope(Class::Read, Err(failure)), self.arguments.to_owned());
        let row = audit_row(self.caller, self.tool, audit::Kind::Read, arguments, &reply, self.started);
        self.gate.context().store.audit_read(audit::Row {
            reason: self.reason.take(),
            reply_bytes: 0,
            ..row
        });
    }
}
