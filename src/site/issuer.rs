//! An authorization server that a site trusts in place of its own.

use serde::{Deserialize, Serialize};
use url::Url;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OutsideIssuer {
    /// Letter for letter as its tokens have it, so it is not tidied as an address would be.
    pub issuer: String,
    pub revocation_list: Option<Url>,
}
