//! Activating, deactivating and deleting.

use headgate_access::Module;
use headgate_site::Sequence;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::edit::Versions;
use super::wording::quoted;
use super::{EditStatus, Edited, FunctionEdit, SequenceEdit, rules, spec, values};
use crate::{Class, Context, Failure, Spec, Tool, WriteTool};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ActivateFunction {
    pub function_id: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct DeactivateFunction {
    pub function_id: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct DeleteFunction {
    pub function_id: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ActivitySet {
    pub function_type: String,
    pub message: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct FunctionDeleted {
    pub status: EditStatus,
}

impl Tool for ActivateFunction {
    const SPEC: Spec = spec(
        "activate_function",
        "Activate a function",
        Class::Approval,
        "Let a function (id or name) run by itself; a sequence from its next start. A person must approve.",
    );
    type Output = Edited<ActivitySet>;
}

impl WriteTool for ActivateFunction {
    type Change = FunctionEdit<ActivitySet>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        set_active(context, &self.function_id, true)
    }
}

impl Tool for DeactivateFunction {
    const SPEC: Spec = spec(
        "deactivate_function",
        "Deactivate a function",
        Class::Approval,
        "Stop a function (id or name) running by itself, and end what it has on. A person must approve.",
    );
    type Output = Edited<ActivitySet>;
}

impl WriteTool for DeactivateFunction {
    type Change = FunctionEdit<ActivitySet>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        set_active(context, &self.function_id, false)
    }
}

fn set_active(context: &Context, typed: &str, active: bool) -> Result<FunctionEdit<ActivitySet>, Failure> {
    let controller = context.engine.controller();
    if let Some(function) = rules::find(controller.site(), typed)? {
        return rules::set_active(context, function, active);
    }
    let before = values::sequence(controller.site(), typed)?;
    let name = quoted(&before.name);
    let message = match (before.active, active) {
        (false, true) => format!("{name} is active, and waits for its next start."),
        (true, true) => format!("{name} was already active."),
        (true, false) => format!("{name} is inactive."),
        // Success here would be taken to mean that the water has stopped.
        (false, false) if controller.pass_status(before.id, context.engine.now().mono).is_some() => {
            return Err(Failure::invalid(format!(
                "{name} is already inactive, but is in a pass that was started by hand. To end that, switch its \
                 outputs off with operate_device; a person can use `headgate stop`."
            )));
        }
        (false, false) => format!("{name} was already inactive."),
    };
    let report = ActivitySet { function_type: "Trigger".to_owned(), message };
    SequenceEdit::replacing(context, before, Sequence { active, ..before.clone() }, report)
        .map(FunctionEdit::Sequence)
}

impl Tool for DeleteFunction {
    const SPEC: Spec = spec(
        "delete_function",
        "Delete a function",
        Class::Approval,
        "Delete a function for good, ending a running pass. A person must approve.",
    )
    .in_module(Module::Automation);
    type Output = Edited<FunctionDeleted>;
}

impl WriteTool for DeleteFunction {
    type Change = FunctionEdit<FunctionDeleted>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        let site = context.engine.site();
        let report = FunctionDeleted { status: EditStatus::Deleted };
        if let Some(function) = rules::find(&site, &self.function_id)? {
            return FunctionEdit::of_rule(context, Some(function), None, report);
        }
        let sequence = Box::new(values::sequence(&site, &self.function_id)?.clone());
        SequenceEdit::new(context, Versions::Delete(sequence), report).map(FunctionEdit::Sequence)
    }
}
