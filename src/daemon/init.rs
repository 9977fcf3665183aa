//! A new data folder.

use std::path::Path;

use headgate_access as access;
use headgate_site::Site;
use headgate_store::{self as store, Folder, Store, StoreError};

/// A folder that already holds a site is left as it is.
pub fn initialise(path: &Path, site: &Site) -> Result<(), StoreError> {
    let folder = Folder::create(path)?;
    if folder.database().exists() {
        return Err(StoreError::AlreadyInitialised(path.to_owned()));
    }
    let _lock = folder.lock()?;
    let (store, first) = (Store::create(&folder)?, site.clone());
    store.write(move |db| access::create_admin(db).and_then(|()| store::site::save(db, &first))).wait()?;
    folder.save_last_good(site)
}
