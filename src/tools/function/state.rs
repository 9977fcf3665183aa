//! A function in one line, for overviews.

use headgate_control::Controller;
use headgate_site::{Function, Name};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub struct FunctionState {
    pub name: Name,
    /// As the site file writes it.
    pub r#type: String,
    pub active: bool,
    /// It has an output now.
    pub running: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_start: Option<String>,
    /// It has fallen back for want of these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stale_sensors: Vec<String>,
}

impl FunctionState {
    /// With its next start, to sort by.
    pub fn of(controller: &Controller, function: &Function) -> Option<(Self, Option<Timestamp>)> {
        let status = controller.function_status(function.id)?;
        let state = Self {
            name: function.name.clone(),
            r#type: function.rule.kind().word().to_owned(),
            active: function.active,
            running: status.running,
            next_start: status.next_start.map(|at| controller.site().local_time(at)),
            stale_sensors: status.stale_sensors,
        };
        Some((state, status.next_start))
    }

    /// Sequences are not among them.
    pub fn all(controller: &Controller) -> impl Iterator<Item = (Self, Option<Timestamp>)> {
        controller.site().functions.iter().filter_map(|function| Self::of(controller, function))
    }
}
