//! One registry, one gate, one audit. Every door calls [`Gate::call`], and nothing else here moves
//! equipment or changes a setting.

mod arguments;
pub mod assistant;
mod change;
pub mod commissioning;
pub mod connections;
mod context;
pub mod dashboard;
pub mod definition;
pub mod device;
pub mod diagnosis;
mod failure;
pub mod function;
mod gate;
mod hidden;
pub mod knowledge;
pub mod measurement;
pub mod notebook;
mod offer;
mod order;
mod page;
pub mod people;
mod preview;
pub mod record;
mod registry;
mod resolve;
pub mod schedule;
mod schema;
mod several;
pub mod sources;
pub mod space;
pub mod system;
mod target;
#[cfg(feature = "testing")]
pub mod testing;
mod thing;
mod tool;

pub use change::{Change, Preview, Stretch};
pub use context::{Caller, Context, Protocol, Settings};
pub use failure::{Failure, ReasonCode};
pub use gate::{EditId, Gate, Image, Look, Outcomes, Quality, Reply, Review, Spread};
pub use offer::{Annotations, INSTRUCTIONS, SWITCHED_OFF};
pub use order::Ordered;
pub use page::{Excerpt, Page};
pub use registry::{Entry, all, find};
pub use schema::of as schema_of;
pub use several::Answers;
pub use target::Target;
pub use thing::{Label, ThingType};
pub use tool::{Class, Drawer, ReadTool, SiteLock, Spec, Tool, WriteTool};

pub type Object = serde_json::Map<String, serde_json::Value>;
