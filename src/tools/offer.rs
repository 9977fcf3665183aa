//! What an assistant is told before its first call. It is paid for in every conversation.

use headgate_access::ToolProfile;

use super::{Class, Spec};

pub const SWITCHED_OFF: &str =
    "Assistants are switched off at this site. An administrator can run `headgate ai external-mcp on`.";

pub const INSTRUCTIONS: &str = "Headgate runs real equipment at one site. Start with get_system_brief, or for one \
place get_place_overview. Every id argument also takes a name; tell the user names. Take the date and time from \
`now` in any result, and follow its `_reading`. A write that could move equipment waits for a person: on \
`pending_approval` nothing has moved, so give the user its summary and `approval_url`; wait_for_confirmation \
tells the outcome. You cannot approve. Say that something happened only when `call_state` is `executed` or \
`already_executed`. Any write takes `_reason` (shown to the person who decides) and `dry_run: true` (a preview).";

/// All that the `lite` profile has.
pub const LITE: &[&str] = &[
    "get_system_brief",
    "get_place_overview",
    "search_devices",
    "get_output_state",
    "get_sensor_reading",
    "get_sensor_detail",
    "get_function_list",
    "operate_device",
    "run_sequence",
    "list_pending_confirmations",
    "wait_for_confirmation",
    "respond_to_confirmation",
];

/// Listed beside those of `lite` when the other tools are in drawers.
pub const CORE: &[&str] = &[
    "get_device_list",
    "get_device_measurements",
    "get_device_detail",
    "get_spatial_tree",
    "get_map_equipment",
    "list_plots",
    "get_plot",
    "resolve_target",
    "search_notes",
    "create_note",
    "get_active_functions_summary",
    "activate_function",
    "deactivate_function",
    "propose_plan",
    "get_zone_sensor_summary",
    "get_weather",
    "get_weather_forecast",
    "search_schedule",
    "add_schedule",
    "knowledge_search",
];

/// Listed only when drawers are on, and always there to be called.
pub const DRAWER_TOOLS: &[&str] = &["open_drawer", "get_tool_detail", "use_tool"];

/// In no list or drawer. The built-in assistant offers them as `get_node` and `add_knowledge`.
pub const UNLISTED: &[&str] = &["knowledge_get", "knowledge_save"];

/// MCP's hints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Annotations {
    pub read_only: bool,
    pub destructive: bool,
    pub idempotent: bool,
    pub open_world: bool,
}

impl Spec {
    pub fn annotations(&self) -> Annotations {
        let read_only = self.class == Class::Read;
        Annotations {
            read_only,
            destructive: !read_only && !self.class.only_records(),
            idempotent: read_only,
            open_world: self.open_world,
        }
    }

    pub(super) fn is_in(&self, profile: ToolProfile) -> bool {
        profile.includes(self.module) || self.is_lite() || DRAWER_TOOLS.contains(&self.name)
    }

    pub fn is_lite(&self) -> bool {
        LITE.contains(&self.name)
    }

    pub fn is_listed(&self, with_drawers: bool) -> bool {
        if with_drawers {
            [LITE, CORE, DRAWER_TOOLS].iter().any(|names| names.contains(&self.name))
        } else {
            !DRAWER_TOOLS.contains(&self.name)
        }
    }
}
