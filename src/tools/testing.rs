//! Private parts that the tools' tests check directly.

use headgate_site::Site;

pub use crate::hidden::Mask;
pub use crate::offer::{CORE, DRAWER_TOOLS, LITE};
pub use crate::target::Version;
use crate::{Class, Context, Failure, Gate, Spec};

pub async fn replace_site(context: &Context, site: Site) -> Result<Vec<String>, Failure> {
    context.replace_site(site).await
}

pub fn acting(context: &Context, class: Class) -> Context {
    crate::gate::write::acting(context, class)
}

pub async fn lock_site<'a>(gate: &'a Gate, spec: &Spec) -> Option<impl Sized + use<'a>> {
    gate.lock_site(spec).await
}
