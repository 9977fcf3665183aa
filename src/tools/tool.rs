//! How a tool is declared. The type that implements [`Tool`] is its arguments, and gives its schema.

use headgate_access::{Module, Permission};
use headgate_store::column::word_enum;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Caller, Change, Context, Failure};

word_enum!(Drawer, "a drawer" {
    Device = "device",
    Measurement = "measurement",
    Function = "function",
    Schedule = "schedule",
    Record = "record",
    Space = "space",
    Definition = "definition",
    System = "system",
});

word_enum!(Class, "a class" {
    Read = "read",
    /// Adds to the advice ledger at once, even with a read-only key or in advice-only mode.
    Advice = "advice",
    /// Saves a record at once. It takes no lock, and an assistant's cannot move equipment or edit the site.
    Record = "record",
    /// Applied at once, unless the change turns out to touch something that is active.
    Config = "config",
    /// Held until a person agrees.
    Approval = "approval",
    /// The same, and it moves equipment.
    Physical = "physical",
    /// Approves or rejects a request.
    Decision = "decision",
});

impl Class {
    /// Whether it changes more than the advice ledger or the queue.
    pub const fn writes(self) -> bool {
        matches!(self, Self::Record) || self.may_need_approval()
    }

    pub const fn only_records(self) -> bool {
        matches!(self, Self::Advice | Self::Record)
    }

    pub const fn may_need_approval(self) -> bool {
        matches!(self, Self::Config | Self::Approval | Self::Physical)
    }
}

/// How a write holds the site, from its checks until it is applied.
#[derive(Clone, Copy, Debug)]
pub enum SiteLock {
    None,
    Shared,
    Alone,
}

#[derive(Clone, Copy, Debug)]
pub struct Spec {
    pub name: &'static str,
    pub title: &'static str,
    pub description: &'static str,
    pub drawer: Drawer,
    pub module: Module,
    pub class: Class,
    pub permission: Option<Permission>,
    pub site_lock: SiteLock,
    /// Never offered to an assistant, and refused if one calls it.
    pub people_only: bool,
    /// Needs neither devices nor live state, so the command line can run it with no daemon.
    pub works_offline: bool,
    /// Its arguments are kept out of the audit.
    pub secret_arguments: bool,
    /// The argument, and its value, with which a call is its user's own affair. No approver sees such a call.
    pub personal_with: Option<(&'static str, &'static str)>,
    /// Arguments that work but are left out of the schema.
    pub hidden_arguments: &'static [&'static str],
    /// It reaches something outside the site, such as a weather service.
    pub open_world: bool,
    /// Shapes, rules and examples: given by `get_tool_detail` and when arguments are refused, so
    /// that they cost nothing in the list of tools.
    pub hint: Option<&'static str>,
}

impl Spec {
    /// In the `operations` module, with the permission and the lock that are usual for its class.
    pub const fn new(
        name: &'static str,
        title: &'static str,
        drawer: Drawer,
        class: Class,
        description: &'static str,
    ) -> Self {
        let permission = match class {
            Class::Read | Class::Decision => None,
            Class::Advice => Some(Permission::UseAiChat),
            Class::Record => Some(Permission::EditSettings),
            Class::Config | Class::Approval | Class::Physical => Some(Permission::EditControllers),
        };
        let site_lock = match class {
            Class::Advice | Class::Record => SiteLock::None,
            Class::Physical => SiteLock::Shared,
            Class::Read | Class::Config | Class::Approval | Class::Decision => SiteLock::Alone,
        };
        Self {
            name,
            title,
            description,
            drawer,
            module: Module::Operations,
            class,
            permission,
            site_lock,
            people_only: false,
            works_offline: false,
            secret_arguments: false,
            personal_with: None,
            hidden_arguments: &[],
            open_world: false,
            hint: None,
        }
    }

    pub const fn in_module(self, module: Module) -> Self {
        Self { module, ..self }
    }

    pub const fn needing(self, permission: Permission) -> Self {
        Self { permission: Some(permission), ..self }
    }

    pub const fn locking(self, site_lock: SiteLock) -> Self {
        Self { site_lock, ..self }
    }

    pub const fn for_people_only(self) -> Self {
        Self { people_only: true, ..self }
    }

    pub const fn working_offline(self) -> Self {
        Self { works_offline: true, ..self }
    }

    pub const fn with_secret_arguments(self) -> Self {
        Self { secret_arguments: true, ..self }
    }

    pub const fn personal_with(self, argument: &'static str, value: &'static str) -> Self {
        Self { personal_with: Some((argument, value)), ..self }
    }

    pub const fn reaching_outside(self) -> Self {
        Self { open_world: true, ..self }
    }

    pub const fn with_hint(self, hint: &'static str) -> Self {
        Self { hint: Some(hint), ..self }
    }

    pub const fn hiding(self, hidden_arguments: &'static [&'static str]) -> Self {
        Self { hidden_arguments, ..self }
    }
}

pub trait Tool: DeserializeOwned + JsonSchema + Send + 'static {
    const SPEC: Spec;
    /// Serialises to an object, which the gate puts in the envelope.
    type Output: Serialize + Send;
}

pub trait ReadTool: Tool {
    fn read(
        self,
        context: &Context,
        caller: &Caller,
    ) -> impl Future<Output = Result<Self::Output, Failure>> + Send;
}

pub trait WriteTool: Tool {
    type Change: Change<Output = Self::Output>;

    /// Resolves names and checks values. It changes nothing. It and [`Change::preview`] run off the
    /// async threads, so they may use [`Context::read`].
    fn propose(self, context: &Context) -> Result<Self::Change, Failure>;
}
