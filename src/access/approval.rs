//! Whose word approves a key's requests, beside that of a person on the page or at the command line.

use headgate_store::StoreError;
use headgate_store::column::word_enum;
use rusqlite::params;

use super::{Access, AccessError, KeyId};

word_enum!(ApprovalMode, "an approval mode" {
    /// Nobody's.
    Page = "page",
    /// The client's prompt, if the client runs as someone who could approve anyway.
    Standard = "standard",
    /// The client's prompt, wherever the client runs.
    Prompt = "prompt",
    /// The model's own.
    Chat = "chat",
});

impl ApprovalMode {
    /// A program can answer its own prompt, so by default only one that gains nothing by that is asked.
    pub fn believes_prompt(self, client_is_administrator: bool) -> bool {
        match self {
            Self::Page => false,
            Self::Standard => client_is_administrator,
            Self::Prompt | Self::Chat => true,
        }
    }
}

impl Access {
    pub async fn set_approval(&self, id: KeyId, mode: ApprovalMode) -> Result<(), AccessError> {
        self.change(move |connection, directory| {
            directory.find_key(&id.to_string(), None)?;
            connection
                .execute("UPDATE api_keys SET approval = ? WHERE id = ?", params![mode, id.to_string()])
                .map_err(StoreError::from)?;
            Ok(())
        })
        .await
    }
}
