//! The settings of a function as a whole.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{EditStatus, Edited, FunctionEdit, SequenceEdit, rules, spec, values};
use crate::site::{Name, Sequence};
use crate::tools::{Class, Context, Failure, Object, Spec, Tool, WriteTool};

const SEQUENCE_KEYS: [&str; 2] = ["name", "overlap_seconds"];

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ModifyFunctionOptions {
    pub function_id: String,
    pub params: Object,
}

#[derive(Deserialize)]
struct SequenceOptions {
    name: Option<Name>,
    overlap_seconds: Option<f64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct OptionsModified {
    pub status: EditStatus,
    /// The keys whose values differ from before.
    pub changed: Vec<String>,
    pub activated: bool,
    /// Whether a running controller took up the change.
    pub reloaded: bool,
}

impl Tool for ModifyFunctionOptions {
    const SPEC: Spec = spec(
        "modify_function_options",
        "Change a function's options",
        Class::Config,
        "Set a function's name, or the options that get_function_detail lists, in params; a sequence's overlap_seconds. If it is active, a person must approve all but a rename.",
    );
    type Output = Edited<OptionsModified>;
}

impl WriteTool for ModifyFunctionOptions {
    type Change = FunctionEdit<OptionsModified>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        let site = context.engine.site();
        if let Some(function) = rules::find(&site, &self.function_id)? {
            return rules::modify(context, function, &self.params);
        }
        let before = values::sequence(&site, &self.function_id)?;
        let SequenceOptions { name, overlap_seconds } = values::params(
            &self.params,
            &SEQUENCE_KEYS,
            "For times and weekdays use modify_sequence_schedule, for a step modify_sequence_step, and to switch it \
             activate_function or deactivate_function.",
        )?;
        if name.is_none() && overlap_seconds.is_none() {
            return Err(Failure::invalid("params names nothing to change.").with("valid_keys", SEQUENCE_KEYS));
        }
        let overlap =
            overlap_seconds.map(|seconds| values::seconds("overlap_seconds", seconds)).transpose()?;
        let after = Sequence {
            name: name.unwrap_or_else(|| before.name.clone()),
            overlap: overlap.unwrap_or(before.overlap),
            ..before.clone()
        };
        let differs =
            SEQUENCE_KEYS.into_iter().zip([after.name != before.name, after.overlap != before.overlap]);
        let changed: Vec<_> =
            differs.filter(|(_, differs)| *differs).map(|(key, _)| key.to_owned()).collect();
        let reloaded = after.active && !changed.is_empty();
        let report =
            OptionsModified { status: EditStatus::Modified, changed, activated: after.active, reloaded };
        SequenceEdit::replacing(&site, before, after, report).map(FunctionEdit::Sequence)
    }
}
