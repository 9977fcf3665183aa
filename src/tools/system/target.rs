//! From a name to the one thing that has it.

use headgate_site::{Name, OutputKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::page::Excerpt;
use crate::record::concern::Meant;
use crate::resolve::Named;
use crate::thing::{Thing, ThingType};
use crate::{Caller, Class, Context, Drawer, Failure, ReadTool, Spec, Tool};

const MOST_CHILDREN: usize = 100;
pub(super) const ANYTHING: &str = "place, device or function";

#[derive(Deserialize, JsonSchema)]
pub struct ResolveTarget {
    pub target_name: String,
}

#[derive(Debug, Serialize)]
pub struct Resolved {
    pub target_id: Uuid,
    pub target_type: ThingType,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<OutputKind>,
    pub resolved_name: Name,
    pub r#where: String,
    /// What lies directly in a place.
    pub children: Vec<Child>,
    pub children_total: usize,
    pub truncated: bool,
    pub note: &'static str,
}

#[derive(Debug, Serialize)]
pub struct Child {
    pub name: Name,
    pub r#type: ThingType,
}

impl Tool for ResolveTarget {
    const SPEC: Spec = Spec::new(
        "resolve_target",
        "Resolve a name",
        Drawer::System,
        Class::Read,
        "Which place, device, function or plot has this name, and what a place holds. Other tools take names.",
    )
    .working_offline();
    type Output = Resolved;
}

impl ReadTool for ResolveTarget {
    async fn read(self, context: &Context, _: &Caller) -> Result<Resolved, Failure> {
        context.off_thread(move |context| self.resolve(context)).await
    }
}

impl ResolveTarget {
    fn resolve(self, context: &Context) -> Result<Resolved, Failure> {
        let site = context.engine.site();
        let found = Thing::find(&site, ANYTHING, &self.target_name, Thing::all(&site));
        let found = Meant::or_plot(context, &self.target_name, found);
        let thing = match Thing::or_function(&site, ANYTHING, &self.target_name, found)? {
            Meant::Thing(thing) => thing,
            Meant::Plot(row) => {
                return Ok(Resolved {
                    target_id: row.id.0,
                    target_type: ThingType::Plot,
                    kind: None,
                    r#where: site.path(Some(row.record.place)).unwrap_or_else(|| site.name.to_string()),
                    resolved_name: row.record.name,
                    children: Vec::new(),
                    children_total: 0,
                    truncated: false,
                    note: "A plot. get_plot shows it; notes and work can be about it.",
                });
            }
        };
        let inside =
            Thing::all(&site).filter(|other| other.place().is_some_and(|place| place.0 == thing.uuid()));
        let inside = Excerpt::of(
            inside.map(|child| Child { name: child.name().clone(), r#type: child.r#type() }),
            MOST_CHILDREN,
        );
        let label = thing.label();
        Ok(Resolved {
            target_id: label.id,
            target_type: label.r#type,
            kind: label.kind,
            resolved_name: label.name,
            r#where: thing.whereabouts(&site),
            children: inside.items,
            children_total: inside.total,
            truncated: inside.truncated,
            note: match thing {
                Thing::Place(_) => {
                    "A place is not switched; name an output. get_sensor_detail reads its sensors."
                }
                Thing::Output(_) => "get_output_state reads it.",
                Thing::Input(_) => "get_sensor_reading reads it, and get_sensor_detail its past.",
                Thing::Sequence(_) => "A sequence. get_function_detail shows its steps and schedule.",
                Thing::Function(_) => "A function. get_function_detail shows its options and state.",
            },
        })
    }
}
