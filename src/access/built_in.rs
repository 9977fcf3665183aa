//! The built-in assistant as a caller. It holds a key for each user, so every rule for assistants binds it.
//! Those keys are derived, not stored: they have no secret, no setting can widen them, and they go with their user.

use headgate_site::Name;
use jiff::Timestamp;
use uuid::Uuid;

use super::{ApprovalMode, KeyId, KeyInfo, ToolProfile, secret};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuiltIn {
    /// Answers a person, and may ask for what they may do.
    Acting,
    /// Works unasked, so it only reads and advises.
    Advising,
}

impl BuiltIn {
    pub(super) const ALL: [Self; 2] = [Self::Acting, Self::Advising];

    pub(super) fn key_for(self, user: &Name) -> KeyInfo {
        let name = Name::literal(match self {
            Self::Acting => "Built-in assistant",
            Self::Advising => "Built-in summary",
        });
        let digest = secret::digest(&format!("{name}/{}", user.key().as_str()));
        KeyInfo {
            id: KeyId(Uuid::from_bytes(std::array::from_fn(|at| digest[at]))),
            user: user.clone(),
            name,
            readonly: self == Self::Advising,
            profile: ToolProfile::CONFIGURATION,
            created: Timestamp::UNIX_EPOCH,
            scopes: None,
            approval: ApprovalMode::Page,
            revoked: false,
        }
    }
}
