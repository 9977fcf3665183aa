//! A read whose caller hangs up is dropped where it waits. This leaves its row in the audit.

use std::time::Instant;

use headgate_store::audit;

use super::{Gate, audit_row};
use crate::{Caller, Class, Failure, Object, ReasonCode};

pub(super) struct OpenRead<'a> {
    pub gate: &'a Gate,
    pub caller: &'a Caller,
    pub tool: &'static str,
    /// As the audit may have them.
    pub arguments: &'a str,
    pub reason: Option<String>,
    pub started: Instant,
    pub is_audited: bool,
}

impl OpenRead<'_> {
    /// For a read that sends no reply of its own, and so has no size.
    pub fn audit(&mut self, failure: Option<Failure>) {
        self.is_audited = true;
        let reply = self.gate.envelope(Class::Read, failure.map_or(Ok(Object::new()), Err));
        let arguments = self.arguments.to_owned();
        let row = audit_row(self.caller, self.tool, audit::Kind::Read, arguments, &reply, self.started);
        let row = audit::Row { reason: self.reason.take(), reply_bytes: 0, ..row };
        self.gate.context().store.audit_read(row);
    }
}

impl Drop for OpenRead<'_> {
    fn drop(&mut self) {
        if !self.is_audited {
            self.audit(Some(Failure::failed("The caller hung up.").because(ReasonCode::HungUp)));
        }
    }
}
