//! How each board has been faring.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use crate::{Fault, PointId};

/// Since the board was wired, or the daemon started.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Health {
    /// When it last gave a state or a good value.
    pub last_reply: Option<SystemTime>,
    /// It may be older than the last reply.
    pub last_fault: Option<(SystemTime, Fault)>,
    /// Requests with no reply or a garbled one, even if the next try worked.
    pub missed_replies: u64,
    pub failed_commands: u64,
    /// Samples in which any measurement was a fault.
    pub failed_samples: u64,
    /// What the broker says of an MQTT device.
    pub online: Option<bool>,
}

/// One board's health, shared by its points.
#[derive(Clone, Default)]
pub(crate) struct Chart(Arc<Mutex<Health>>);

pub(crate) type Charts = HashMap<PointId, Chart>;

impl Chart {
    pub fn with<T>(&self, visit: impl FnOnce(&mut Health) -> T) -> T {
        visit(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Health {
    pub(crate) fn replied(&mut self) {
        self.last_reply = Some(SystemTime::now());
    }

    pub(crate) fn troubled(&mut self, fault: &Fault) {
        self.last_fault = Some((SystemTime::now(), fault.clone()));
    }
}
