//! Widening or narrowing how one key's requests are approved.

use headgate_access::{ApprovalMode, KeyInfo};
use headgate_site::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::account_spec;
use crate::{Change, Class, Context, Failure, Preview, Spec, Tool, WriteTool};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SetKeyApproval {
    /// Its name or id.
    pub key: String,
    /// For a name that several users have.
    pub user: Option<String>,
    /// page, standard, prompt or chat.
    #[schemars(with = "String")]
    pub approval: ApprovalMode,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ApprovalSet {
    pub key: KeyInfo,
    pub before: ApprovalMode,
}

impl Tool for SetKeyApproval {
    const SPEC: Spec = account_spec(
        "set_key_approval",
        "Change how a key's requests are approved",
        Class::Approval,
        "Whether the client's prompt, or the model's own word, counts as a person's approval.",
    );
    type Output = ApprovalSet;
}

impl WriteTool for SetKeyApproval {
    type Change = ApprovalSet;

    fn propose(self, context: &Context) -> Result<ApprovalSet, Failure> {
        let key = context.access.find_key(&self.key, self.user.as_deref())?;
        Ok(ApprovalSet { before: key.approval, key: KeyInfo { approval: self.approval, ..key } })
    }
}

impl ApprovalSet {
    pub fn sentence(&self) -> String {
        let Self { key, before } = self;
        let risk = match key.approval {
            ApprovalMode::Page | ApprovalMode::Standard => "",
            ApprovalMode::Prompt => " Any program that can read this key can now move equipment.",
            ApprovalMode::Chat => " The model can now approve its own requests.",
        };
        format!("{}'s key {}: approval from {before} to {}.{risk}", key.user, key.name, key.approval)
    }
}

impl Change for ApprovalSet {
    type Output = Self;

    fn preview(&self, _: &Context) -> Result<Preview, Failure> {
        Ok(Preview::of(self.sentence()))
    }

    async fn apply(self, context: &Context, _: &Name) -> Result<Self, Failure> {
        context.access.set_approval(self.key.id, self.key.approval).await?;
        Ok(self)
    }

    fn audit_note(&self) -> Option<String> {
        Some(self.sentence())
    }
}
