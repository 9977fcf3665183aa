//! Reading the audit.

use headgate_access::Permission;
use headgate_store::audit;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::account_spec;
use crate::gate::commit;
use crate::{Caller, Class, Context, Failure, ReadTool, Spec, Tool};

const MOST_AUDIT_ROWS: usize = 10_000;
const AUDIT_PAGE: usize = 50;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListAudit {
    pub limit: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Audit {
    pub calls: Vec<audit::Row>,
}

impl Tool for ListAudit {
    const SPEC: Spec =
        account_spec("list_audit", "Audit", Class::Read, "The latest tool calls, newest first.")
            .needing(Permission::ViewLogs);
    type Output = Audit;
}

impl ReadTool for ListAudit {
    async fn read(self, context: &Context, _: &Caller) -> Result<Audit, Failure> {
        if self.limit > MOST_AUDIT_ROWS {
            return Err(Failure::invalid(format!("The limit is {MOST_AUDIT_ROWS} at most.")));
        }
        // With a failing disk, what is already there is still worth showing.
        commit(context.store.flush()).await.ok();
        Ok(Audit { calls: context.store.read(move |db| audit::recent(db, self.limit)).await? })
    }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct SearchAudit {
    /// Words, each a part of the tool's, user's or key's name.
    pub query: Option<String>,
    /// People's calls too, and not only assistants'.
    #[serde(default)]
    pub everyone: bool,
    #[serde(default)]
    pub writes_only: bool,
    /// Only what failed or was refused.
    #[serde(default)]
    pub faults_only: bool,
    /// An earlier answer's `earlier`.
    #[schemars(with = "Option<String>")]
    pub before: Option<jiff::Timestamp>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct AuditPage {
    pub calls: Vec<audit::Row>,
    /// Set if there are older calls.
    pub earlier: Option<jiff::Timestamp>,
}

impl Tool for SearchAudit {
    const SPEC: Spec =
        account_spec("search_audit", "Search the audit", Class::Read, "Fifty tool calls, newest first.")
            .needing(Permission::ViewLogs);
    type Output = AuditPage;
}

impl ReadTool for SearchAudit {
    async fn read(self, context: &Context, _: &Caller) -> Result<AuditPage, Failure> {
        let Self { query, everyone, writes_only, faults_only, before } = self;
        let name = query.unwrap_or_default();
        let filter = audit::Filter { name, everyone, writes_only, faults_only, before };
        commit(context.store.flush()).await.ok();
        let mut calls = context.store.read(move |db| audit::search(db, &filter, AUDIT_PAGE + 1)).await?;
        let earlier = (calls.len() > AUDIT_PAGE).then(|| calls[AUDIT_PAGE - 1].at);
        calls.truncate(AUDIT_PAGE);
        Ok(AuditPage { calls, earlier })
    }
}
