//! The settings of a function as a whole.

use headgate_site::file::{WATERING_KEYS, WaterOptions};
use headgate_site::{Function, Name, Sequence};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{EditStatus, Edited, FunctionEdit, SequenceEdit, draft, rules, spec, values, with_params};
use crate::record::changed_meanwhile;
use crate::target::Version;
use crate::{Class, Context, Failure, Object, Spec, Tool, WriteTool};

const SEQUENCE_KEYS: [&str; 2] = ["name", "overlap_seconds"];

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ModifyFunctionOptions {
    pub function_id: String,
    pub params: Object,
    /// From an editor: the [`version_of`] what it showed.
    #[schemars(skip)]
    pub expected_version: Option<String>,
}

/// Of its own settings alone, so that it can be switched on or off while its editor is open.
pub fn version_of(function: &Function) -> String {
    Version::of_facts(&json!([&function.name, &function.rule]).to_string()).into()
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
        "Set a function's name, or the options that get_function_detail lists, in params; a sequence's overlap_seconds, budget, cycle, litres, rain_skip... If it is active, a person must approve all but a rename.",
    )
    .hiding(&["expected_version"])
    .with_hint(
        "For a sequence, null takes an option away. Examples: days_of_month \"odd\"; every_days 3 with first_day \"2027-04-01\"; season \
         [\"Apr 1 to Oct 15\"]; start_at or finish_by \"sunrise - 30m\"; no_water [\"10:00 to 18:00\"]; budget 80; \
         shortest_run \"2m\"; cycle \"20m\" with soak \"1h\"; litres {\"Valve A\": 200}. Objects: rain_skip {sensor, mm, \
         within}; soil_skip {sensor, above}; inject {doser, ml_per_litre, flush}; radiation {sensor, sum, min_gap, \
         max_gap}; balance {mm_per_hour, fallback_mm, crop_factor, temperature, humidity, wind, radiation, rain}. A \
         sensor is \"Input.measurement\".",
    );
    type Output = Edited<OptionsModified>;
}

impl WriteTool for ModifyFunctionOptions {
    type Change = FunctionEdit<OptionsModified>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        let site = context.engine.site();
        let check = |version: String| match &self.expected_version {
            Some(expected) if *expected != version => Err(changed_meanwhile("function")),
            _ => Ok(()),
        };
        if let Some(function) = rules::find(&site, &self.function_id)? {
            check(version_of(function))?;
            return rules::modify(context, function, &self.params);
        }
        let before = values::sequence(&site, &self.function_id)?;
        check(draft::version(before)?)?;
        let keys = [SEQUENCE_KEYS.as_slice(), WATERING_KEYS].concat();
        let SequenceOptions { name, overlap_seconds } = values::params(
            &self.params,
            &keys,
            "For times and weekdays use modify_sequence_schedule, for a step modify_sequence_step, and to switch it \
             activate_function or deactivate_function.",
        )?;
        let names_an_option = self.params.keys().any(|key| WATERING_KEYS.contains(&key.as_str()));
        if name.is_none() && overlap_seconds.is_none() && !names_an_option {
            return Err(Failure::invalid("params names nothing to change.").with("valid_keys", keys));
        }
        let overlap =
            overlap_seconds.map(|seconds| values::seconds("overlap_seconds", seconds)).transpose()?;
        let old = WaterOptions::of_sequence(&site, &before.watering);
        let watering =
            with_params(old.clone(), &self.params, WATERING_KEYS, |options| options.watering(&site))?;
        let new = WaterOptions::of_sequence(&site, &watering);
        let after = Sequence {
            watering,
            name: name.unwrap_or_else(|| before.name.clone()),
            overlap: overlap.unwrap_or(before.overlap),
            ..before.clone()
        };
        let differs =
            SEQUENCE_KEYS.into_iter().zip([after.name != before.name, after.overlap != before.overlap]);
        let differs = differs.chain(WATERING_KEYS.iter().map(|key| (*key, old.get(key) != new.get(key))));
        let changed: Vec<_> =
            differs.filter(|(_, differs)| *differs).map(|(key, _)| key.to_owned()).collect();
        let reloaded = after.active && !changed.is_empty();
        let report =
            OptionsModified { status: EditStatus::Modified, changed, activated: after.active, reloaded };
        SequenceEdit::replacing(context, before, after, report).map(FunctionEdit::Sequence)
    }
}
