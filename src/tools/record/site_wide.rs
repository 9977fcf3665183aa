//! An edit of a record that belongs to the whole site, which a user who is limited to a group cannot make.

use headgate_records::{self as records, Record};
use headgate_site::Name;
use headgate_store::rows;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Edit, Edited, changed_meanwhile};
use crate::{Change, Context, Failure, Preview};

/// It names no target. The edit itself still fails if its record has changed.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct SiteWide<R: Record> {
    pub edit: Edit<R>,
    /// A record that must still be there.
    pub holder: Option<Uuid>,
}

impl<R: Record> From<Edit<R>> for SiteWide<R> {
    fn from(edit: Edit<R>) -> Self {
        Self { edit, holder: None }
    }
}

impl<R: Record> Change for SiteWide<R> {
    type Output = Edited;

    fn preview(&self, context: &Context) -> Result<Preview, Failure> {
        self.edit.preview(context)
    }

    async fn apply(self, context: &Context, by: &Name) -> Result<Edited, Failure> {
        if let Some(id) = self.holder {
            let row = context.store.read(move |db| rows::as_text(db, records::TABLE, "id", &id.to_string()));
            if row.await?.is_empty() {
                return Err(changed_meanwhile(&format!("holder of the {}", R::KIND)));
            }
        }
        self.edit.apply(context, by).await
    }

    fn is_inert(&self) -> bool {
        self.edit.is_inert()
    }

    fn audit_note(&self) -> Option<String> {
        self.edit.audit_note()
    }
}
