//! Where the site can be reached.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::spec;
use crate::{Caller, Class, Context, Failure, ReadTool, Spec, Tool};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetAddress {}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Addresses {
    /// Absent with no daemon.
    pub listening: Option<String>,
    pub public: Option<String>,
}

impl Tool for GetAddress {
    const SPEC: Spec = spec(
        "get_daemon_address",
        "Address",
        Class::Read,
        "Where the daemon listens, and the site's public address.",
    )
    .working_offline();
    type Output = Addresses;
}

impl ReadTool for GetAddress {
    async fn read(self, context: &Context, _: &Caller) -> Result<Addresses, Failure> {
        Ok(Addresses {
            listening: Some(context.settings.listening_url.clone()).filter(|url| !url.is_empty()),
            public: context.public_url(),
        })
    }
}
