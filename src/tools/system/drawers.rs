//! The tools that find and run other tools, for clients that are given only the core ones.

use std::borrow::Cow;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::arguments::{parse, unquote};
use crate::gate::{no_such_tool, rights, usable_by};
use crate::several::given;
use crate::{Caller, Class, Context, Drawer, Entry, Failure, Object, ReadTool, Spec, Tool, all, find};

const HOW_TO_CALL: &str = "Call use_tool with tool_name and arguments.";

impl Drawer {
    pub fn description(self) -> &'static str {
        match self {
            Self::Device => "Finding, reading and switching devices",
            Self::Measurement => "Sensors, history, weather and energy",
            Self::Function => "Sequences and control loops",
            Self::Schedule => "Tasks and timed commands",
            Self::Record => "Notes, notices, knowledge and advice",
            Self::Space => "Places, maps and plots",
            Self::Definition => "Adding and changing devices",
            Self::System => "The site as a whole, requests and plans",
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Definition {
    pub name: &'static str,
    pub description: &'static str,
    #[serde(rename = "inputSchema")]
    pub input_schema: Arc<Object>,
}

impl From<&Entry> for Definition {
    fn from(tool: &Entry) -> Self {
        Self { name: tool.spec.name, description: tool.spec.description, input_schema: tool.schema.clone() }
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct OpenDrawer {
    pub drawer: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Opened {
    Index {
        drawers: Vec<Contents<&'static str>>,
    },
    Drawer {
        #[serde(flatten)]
        contents: Contents<Definition>,
        how_to_call: &'static str,
    },
}

#[derive(Debug, Serialize)]
pub struct Contents<T> {
    pub drawer: Drawer,
    pub description: &'static str,
    pub count: usize,
    pub tools: Vec<T>,
}

impl<T> Contents<T> {
    fn of(drawer: Drawer, caller: &Caller, show: fn(&Entry) -> T) -> Self {
        let inside = usable_by(&caller.identity)
            .filter(|tool| tool.spec.drawer == drawer && tool.spec.is_listed(false));
        let tools: Vec<_> = inside.map(show).collect();
        Self { drawer, description: drawer.description(), count: tools.len(), tools }
    }
}

impl Tool for OpenDrawer {
    const SPEC: Spec = Spec::new(
        "open_drawer",
        "Open a drawer",
        Drawer::System,
        Class::Read,
        "More tools, by purpose. Without a drawer, the index. Look here before you say that something cannot be done.",
    )
    .working_offline();
    type Output = Opened;
}

impl ReadTool for OpenDrawer {
    async fn read(self, _: &Context, caller: &Caller) -> Result<Opened, Failure> {
        let Some(typed) = given(self.drawer) else {
            let drawers =
                Drawer::ALL.iter().map(|drawer| Contents::of(*drawer, caller, |tool| tool.spec.name));
            return Ok(Opened::Index { drawers: drawers.filter(|drawer| drawer.count > 0).collect() });
        };
        let drawer: Drawer = typed.parse().map_err(Failure::invalid)?;
        let contents = Contents::of(drawer, caller, |tool| Definition::from(tool));
        if contents.tools.is_empty() {
            let mut withheld =
                all().iter().filter(|tool| tool.spec.drawer == drawer && !tool.spec.people_only);
            withheld.try_for_each(|tool| rights::check_offer(&caller.identity, &tool.spec))?;
        }
        Ok(Opened::Drawer { contents, how_to_call: HOW_TO_CALL })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct GetToolDetail {
    pub tool_name: String,
}

#[derive(Debug, Serialize)]
pub struct ToolDetail {
    pub tool: Definition,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<&'static str>,
    pub how_to_call: &'static str,
}

impl Tool for GetToolDetail {
    const SPEC: Spec = Spec::new(
        "get_tool_detail",
        "Describe a tool",
        Drawer::System,
        Class::Read,
        "One tool's schema, with hints.",
    )
    .working_offline();
    type Output = ToolDetail;
}

impl ReadTool for GetToolDetail {
    async fn read(self, _: &Context, caller: &Caller) -> Result<ToolDetail, Failure> {
        let tool =
            find(self.tool_name.trim()).ok_or_else(|| no_such_tool(&caller.identity, &self.tool_name))?;
        rights::check_offer(&caller.identity, &tool.spec)?;
        Ok(ToolDetail { tool: tool.into(), hint: tool.spec.hint, how_to_call: HOW_TO_CALL })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct UseTool {
    pub tool_name: String,
    #[serde(default)]
    pub arguments: Object,
}

impl Tool for UseTool {
    const SPEC: Spec = Spec::new(
        "use_tool",
        "Use a drawer's tool",
        Drawer::System,
        Class::Decision,
        "Run a tool from a drawer, under the same rules as any other.",
    )
    .working_offline();
    type Output = Object;
}

impl UseTool {
    /// The call that is meant, which is checked and audited as itself. Any other is returned as it is.
    pub(crate) fn unwrap(name: &str, mut outer: Object) -> (Cow<'_, str>, Object) {
        if name != Self::SPEC.name {
            return (name.into(), outer);
        }
        outer.retain(|_, value| !value.is_null() && value != "");
        if let Some(arguments) = outer.get_mut("arguments") {
            *arguments = unquote(arguments.take(), "object");
        }
        match parse::<Self>(&outer) {
            Ok(Self { tool_name, mut arguments }) if tool_name.trim() != name => {
                // Whatever stands beside `arguments` was meant for the tool, and a `dry_run` must not be lost.
                outer.retain(|key, value| match key.as_str() {
                    "tool_name" | "arguments" => false,
                    key => !arguments.contains_key(key) || key == "dry_run" && *value != Value::Bool(false),
                });
                arguments.extend(outer);
                (tool_name.trim().to_owned().into(), arguments)
            }
            _ => (name.into(), outer),
        }
    }

    /// Why [`Self::unwrap`] left these arguments alone.
    pub(crate) fn fault(arguments: &Object) -> Failure {
        parse::<Self>(arguments).err().unwrap_or_else(|| Failure::invalid("use_tool cannot run itself."))
    }
}
