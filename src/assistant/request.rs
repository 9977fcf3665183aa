//! A question, and who may learn what in answering it.

use std::sync::Arc;

use headgate_records::assistant::usage::Purpose;
use headgate_site::Name;
use headgate_store::audit::Door;
use headgate_tools::Caller;

use crate::{Knowledge, Language, ModelChoice, Toolbox};

pub struct Request {
    pub mode: Mode,
    pub language: Language,
    pub question: String,
    /// Oldest first. Public mode gets none, since they may tell of the site.
    pub earlier: Vec<Turn>,
    pub model: Option<ModelChoice>,
    pub recording: Recording,
}

/// A run has the site or the open web, never both.
#[derive(Clone)]
pub enum Mode {
    /// The site's tools. `caller` is the person who asks; the run has their rights, as an assistant.
    Protected { caller: Caller, knowledge: Option<Arc<dyn Knowledge>> },
    /// With no caller, nothing in it can pass the gate. `user` is for the usage record and the hourly cap.
    Public { door: Door, user: Option<Name>, toolbox: Arc<dyn Toolbox> },
}

/// Whether the usage record may hold the start of the question.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recording {
    Text,
    NoText,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Turn {
    pub question: String,
    pub answer: String,
}

impl Request {
    pub fn new(mode: Mode, language: Language, question: impl Into<String>) -> Self {
        let (question, recording) = (question.into(), Recording::NoText);
        Self { mode, language, question, earlier: Vec::new(), model: None, recording }
    }
}

impl Mode {
    pub(crate) fn door(&self) -> Door {
        match self {
            Self::Protected { caller, .. } => caller.door,
            Self::Public { door, .. } => *door,
        }
    }

    pub(crate) fn user(&self) -> Option<&Name> {
        match self {
            Self::Protected { caller, .. } => Some(&caller.identity.user),
            Self::Public { user, .. } => user.as_ref(),
        }
    }

    pub(crate) fn purpose(&self) -> Purpose {
        match self {
            Self::Protected { caller, .. } if caller.door == Door::Background => Purpose::Summary,
            Self::Protected { .. } => Purpose::Protected,
            Self::Public { .. } => Purpose::Public,
        }
    }
}
