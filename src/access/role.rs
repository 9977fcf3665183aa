//! What each role may do. Every role may use the read tools, which need no permission.

use headgate_store::column::word_enum;

word_enum!(Role, "a role" {
    Admin = "admin",
    Editor = "editor",
    Monitor = "monitor",
    Guest = "guest",
    Kiosk = "kiosk",
});

word_enum!(Permission, "a permission" {
    UseAiChat = "use_ai_chat",
    EditControllers = "edit_controllers",
    EditSettings = "edit_settings",
    EditPlots = "edit_plots",
    EditUsers = "edit_users",
    /// One's own password, keys and connections.
    EditOwnAccount = "edit_own_account",
    ViewLogs = "view_logs",
    ViewSettings = "view_settings",
    ViewCamera = "view_camera",
    ViewStats = "view_stats",
    /// Every role has it: whoever sees a burst hose may shut it off.
    StopWater = "stop_water",
});

impl Role {
    pub fn grants(self, permission: Permission) -> bool {
        match self {
            Self::Admin => true,
            _ if permission == Permission::StopWater => true,
            // A kiosk is a screen that anyone may walk up to.
            _ if permission == Permission::EditOwnAccount => self != Self::Kiosk,
            Self::Editor => permission != Permission::EditUsers,
            Self::Monitor => !permission.writes(),
            Self::Guest => false,
            Self::Kiosk => matches!(permission, Permission::ViewCamera | Permission::ViewStats),
        }
    }
}

impl Permission {
    /// Whether a read-only key lacks it. Giving advice changes nothing, so it does not count.
    pub fn writes(self) -> bool {
        match self {
            Self::EditControllers
            | Self::EditSettings
            | Self::EditPlots
            | Self::EditUsers
            | Self::EditOwnAccount
            | Self::StopWater => true,
            Self::UseAiChat | Self::ViewLogs | Self::ViewSettings | Self::ViewCamera | Self::ViewStats => {
                false
            }
        }
    }
}
