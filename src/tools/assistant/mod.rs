//! Setting up the built-in assistant, and what it keeps. The loop that asks models is in a later crate.

mod agents;
mod conversations;
mod entries;
mod settings;
pub mod skills;
mod usage;

use std::sync::Arc;

pub use agents::*;
pub use conversations::*;
pub use entries::*;
use headgate_access::Permission;
use headgate_records::{self as records, Record};
use headgate_site::Name;
pub use settings::*;
pub use skills::tools::*;
use tokio::sync::Semaphore;
pub use usage::*;

use crate::record::limits;
use crate::{Class, Context, Drawer, Failure, Spec};

/// Each holds a whole dialogue in memory.
const MOST_AT_ONCE: usize = 4;
const MOST_OF_A_KIND: usize = 50;

/// A permit for each question that may be in progress.
#[derive(Clone)]
pub struct Askers(pub Arc<Semaphore>);

impl Default for Askers {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(MOST_AT_ONCE)))
    }
}

const fn for_people(
    name: &'static str,
    title: &'static str,
    class: Class,
    permission: Permission,
    description: &'static str,
) -> Spec {
    Spec::new(name, title, Drawer::System, class, description)
        .for_people_only()
        .needing(permission)
        .working_offline()
}

/// A name that no other of its kind has. `own` is the record that is being changed.
fn free_name<R: Record>(context: &Context, typed: &str, own: Option<R::Id>) -> Result<Name, Failure> {
    let name = limits::name("name", typed)?;
    let mut others = context.read(records::list::<R>)?;
    others.retain(|other| Some(other.id) != own);
    if others.iter().any(|other| Name::new(&other.record.label()).is_ok_and(|taken| taken.matches(&name))) {
        return Err(Failure::invalid(format!("Another {} is called \"{name}\".", R::KIND)));
    }
    if others.len() >= MOST_OF_A_KIND {
        return Err(Failure::failed(format!(
            "A site holds {MOST_OF_A_KIND} of these at most. Delete one first."
        )));
    }
    Ok(name)
}
