//! The `function` drawer. Every tool that writes a sequence does so through [`SequenceEdit`], and
//! any other function through [`RuleEdit`].

mod activity;
mod clashes;
mod control_state;
mod create;
mod day;
mod detail;
mod draft;
mod edit;
mod list;
mod options;
mod plan;
mod rule_edit;
mod rules;
mod run;
mod schedule;
mod state;
mod step;
mod steps;
mod values;
mod watering;
mod week;
mod wording;

pub use activity::*;
pub use control_state::*;
pub use create::*;
pub use day::*;
pub use detail::*;
pub use draft::*;
pub use edit::*;
pub use list::*;
pub use options::*;
pub use plan::*;
pub use rule_edit::*;
pub use rules::{DemandRow, RuleDetail};
pub use run::*;
pub use schedule::*;
pub use state::*;
pub use step::*;
pub use steps::*;
pub use watering::*;
pub use week::*;

use super::{Class, Drawer, Spec};

/// What the tools call a sequence.
const SEQUENCE_TYPE: &str = "trigger_sequence";

const fn spec(name: &'static str, title: &'static str, class: Class, description: &'static str) -> Spec {
    Spec::new(name, title, Drawer::Function, class, description)
}
