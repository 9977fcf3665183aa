//! What the built-in assistant has used.

use std::time::Duration;

use headgate_access::Permission;
use headgate_outbound::model::Tokens;
use headgate_records::assistant::usage::{self, Run, Status};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::for_people;
use crate::record::limits;
use crate::{Caller, Class, Context, Failure, ReadTool, Spec, Tool};

const RUNS_SHOWN: usize = 100;

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct ListAiUsage {
    /// Default 30.
    pub days: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct AiUsage {
    pub days: usize,
    pub models: Vec<ModelUsage>,
    /// The newest hundred.
    pub runs: Vec<Run>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ModelUsage {
    pub model: String,
    pub runs: usize,
    pub failed: usize,
    pub tokens: Tokens,
}

impl Tool for ListAiUsage {
    const SPEC: Spec = for_people(
        "list_ai_usage",
        "The built-in assistant's usage",
        Class::Read,
        Permission::ViewLogs,
        "Tokens by model, and the time, tokens and status of the newest questions.",
    );
    type Output = AiUsage;
}

impl ReadTool for ListAiUsage {
    async fn read(self, context: &Context, caller: &Caller) -> Result<AiUsage, Failure> {
        let (days, now) = (limits::rows(self.days, 30, 366), Timestamp::now());
        let from = now - Duration::from_hours(24 * days as u64);
        let mut runs = context.store.read(move |db| usage::between(db, from, now)).await?;
        runs.sort_by(|a, b| a.model.cmp(&b.model));
        let models = runs.chunk_by(|a, b| a.model == b.model).map(total).collect();
        runs.sort_by_key(|run| std::cmp::Reverse(run.at));
        runs.truncate(RUNS_SHOWN);
        for run in &mut runs {
            let is_own = run.user.as_ref().is_some_and(|user| user.matches(&caller.identity.user));
            run.question.take_if(|_| !is_own);
        }
        Ok(AiUsage { days, models, runs })
    }
}

fn total(runs: &[Run]) -> ModelUsage {
    let mut total = ModelUsage { runs: runs.len(), ..ModelUsage::default() };
    for run in runs {
        total.model.clone_from(&run.model);
        total.failed += usize::from(run.status == Status::Failed);
        total.tokens += run.tokens;
    }
    total
}
