//! What is inside what.

use std::collections::HashMap;
use std::iter::Peekable;

use headgate_site::{Name, PlaceId, Site};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::page::Page;
use crate::several::given;
use crate::thing::{Label, Thing};
use crate::{Caller, Class, Context, Drawer, Failure, ReadTool, Spec, Tool};

#[derive(Deserialize, JsonSchema)]
pub struct GetSpatialTree {
    /// Levels to show, devices included; 0 for all.
    pub depth: Option<usize>,
    /// Only this type, such as bay, input or valve.
    pub filter_type: Option<String>,
    pub offset: Option<usize>,
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize)]
pub struct SpatialTree {
    pub site: Name,
    /// Of nodes at every level, counted from the top of the tree as it is written.
    #[serde(flatten)]
    pub page: Page,
    pub tree: Vec<Node>,
    pub devices_without_place: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<&'static str>,
}

#[derive(Debug, Serialize)]
pub struct Node {
    #[serde(flatten)]
    pub label: Label,
    /// Set if the place that holds it is filtered out or on an earlier page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#where: Option<String>,
    /// Of a place, with the places inside it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device_count: Option<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<Node>,
}

impl Tool for GetSpatialTree {
    const SPEC: Spec = Spec::new(
        "get_spatial_tree",
        "Places",
        Drawer::Space,
        Class::Read,
        "The places as a tree, with device counts. With depth, the devices too.",
    )
    .working_offline();
    type Output = SpatialTree;
}

impl ReadTool for GetSpatialTree {
    async fn read(self, context: &Context, _: &Caller) -> Result<SpatialTree, Failure> {
        let site = context.engine.site();
        let filter = given(self.filter_type).map(|word| word.trim().to_lowercase());
        let walk = Walk::of(&site);
        let is_wanted = |&Visit { thing, level, .. }: &Visit| {
            let is_of_type = match &filter {
                Some(word) => thing.is_a(word),
                None => self.depth.is_some() || matches!(thing, Thing::Place(_)),
            };
            is_of_type && self.depth.is_none_or(|depth| depth == 0 || level <= depth)
        };
        let mut visits: Vec<_> = walk.visits.into_iter().filter(is_wanted).collect();
        let page = Page::cut(&mut visits, self.offset, self.limit);
        let message = (page.total == 0 && filter.is_some()).then_some(
            "Nothing is of that type. Types are site, zone, facility, bay, input, output and its kinds.",
        );
        Ok(SpatialTree {
            site: site.name.clone(),
            page,
            tree: nest(&site, &mut visits.into_iter().peekable(), None),
            devices_without_place: Thing::devices(&site).filter(|device| device.place().is_none()).count(),
            message,
        })
    }
}

struct Visit<'a> {
    thing: Thing<'a>,
    /// Counted from 1.
    level: usize,
    device_count: Option<usize>,
}

/// Every place and device, each place followed by what it holds.
struct Walk<'a> {
    inside: HashMap<Option<PlaceId>, Vec<Thing<'a>>>,
    visits: Vec<Visit<'a>>,
}

impl<'a> Walk<'a> {
    fn of(site: &'a Site) -> Self {
        let mut walk = Self { inside: HashMap::new(), visits: Vec::new() };
        for thing in Thing::places(site).chain(Thing::devices(site)) {
            walk.inside.entry(thing.place()).or_default().push(thing);
        }
        walk.enter(None, 1);
        walk
    }

    /// Returns the number of devices met.
    fn enter(&mut self, place: Option<PlaceId>, level: usize) -> usize {
        let mut devices = 0;
        for thing in self.inside.remove(&place).unwrap_or_default() {
            let position = self.visits.len();
            self.visits.push(Visit { thing, level, device_count: None });
            if let Thing::Place(inner) = thing {
                let within = self.enter(Some(inner.id), level + 1);
                self.visits[position].device_count = Some(within);
                devices += within;
            } else {
                devices += 1;
            }
        }
        devices
    }
}

/// Takes the visits that lie directly in `holder`; with none, all that are left.
fn nest<'a>(
    site: &Site,
    visits: &mut Peekable<impl Iterator<Item = Visit<'a>>>,
    holder: Option<PlaceId>,
) -> Vec<Node> {
    let mut nodes = Vec::new();
    while let Some(Visit { thing, device_count, .. }) =
        visits.next_if(|visit| holder.is_none() || visit.thing.place() == holder)
    {
        nodes.push(Node {
            label: thing.label(),
            r#where: site.path(thing.place().filter(|_| holder.is_none())),
            device_count,
            children: if let Thing::Place(place) = thing {
                nest(site, visits, Some(place.id))
            } else {
                Vec::new()
            },
        });
    }
    nodes
}
