//! The tools of the map.

mod address;
mod edit;
mod equipment;
mod file;
mod layers;
mod locate;
mod slots;
mod view;

pub use address::*;
pub use edit::*;
pub use equipment::*;
pub use file::*;
use headgate_records::map::{Map, MapError};
pub use layers::*;
pub use locate::*;
pub use slots::*;
pub use view::*;

use crate::{Context, Failure};

/// Some clients pass it. A site has one map, so it selects nothing.
pub(super) const MAP_ID: &[&str] = &["map_id"];

/// As the caller may know it.
pub(super) async fn load(context: &Context) -> Result<Map, Failure> {
    Ok(as_seen(context, context.store.read(Map::load).await?))
}

pub(super) fn as_seen(context: &Context, map: Map) -> Map {
    map.seen_in(&context.engine.site(), &context.engine.whole().site())
}

/// `subject` is what is wrong, such as "That position".
pub(super) fn unusable(subject: &str) -> impl Fn(MapError) -> Failure {
    move |cause| Failure::invalid(format!("{subject} cannot be used: {cause}."))
}
