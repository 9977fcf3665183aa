//! Private parts that the tools' tests check directly.

use headgate_site::Site;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use crate::hidden::Mask;
pub use crate::offer::{CORE, DRAWER_TOOLS, LITE};
pub use crate::target::Version;
use crate::{Class, Context, Failure, Gate, Spec};

/// Reads stored JSON as its type, and gives what would be stored for that now.
pub type Rewrite = fn(&str) -> serde_json::Result<Value>;

pub fn rewrite<T: Serialize + DeserializeOwned>(stored: &str) -> serde_json::Result<Value> {
    serde_json::to_value(serde_json::from_str::<T>(stored)?)
}

/// The columns whose types are private.
pub const STORED: [(&str, Rewrite); 3] = [
    ("requests.body", rewrite::<crate::gate::queue::Asked>),
    ("knowledge_links.link", rewrite::<crate::knowledge::hub::tokens::Link>),
    ("knowledge_tickets.attempt", rewrite::<crate::knowledge::hub::linking::Attempt>),
];

pub async fn replace_site(context: &Context, site: Site) -> Result<Vec<String>, Failure> {
    context.replace_site(site).await
}

pub fn acting(context: &Context, class: Class) -> Context {
    crate::gate::write::acting(context, class)
}

pub async fn lock_site<'a>(gate: &'a Gate, spec: &Spec) -> Option<impl Sized + use<'a>> {
    gate.lock_site(spec).await
}
