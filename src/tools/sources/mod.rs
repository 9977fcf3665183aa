//! The library's sources: assistants ask them, and administrators add them.

mod add;
mod korea;
mod lookup;
mod manage;
mod sync;

pub use add::{AddSource, SourceType};
use headgate_records::sources::{Source, SourceError};
pub use korea::{ConfigureLibrarySource, ListLibrarySourceTypes, SmartFarmLookup};
pub use lookup::{ListLookupSources, QueryDataSource, QueryReferenceTable};
pub use manage::{ListSources, RemoveSource, Standing, SyncSource};
pub use sync::sync_due;

use super::{Class, Drawer, Failure, Spec};

const fn spec(name: &'static str, title: &'static str, class: Class, description: &'static str) -> Spec {
    Spec::new(name, title, Drawer::Record, class, description)
}

fn unreadable(source: &Source, error: &SourceError) -> Failure {
    Failure::failed(format!("{}: {error}.", source.name))
}
