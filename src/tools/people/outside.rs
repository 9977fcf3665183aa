//! Checks of what the site relies on outside itself: an issuer of tokens, and a relay.

use headgate_access::{Permission, jwt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::site_options::with_options;
use super::{account_spec, spec};
use crate::diagnosis::{About, Finding, examine_relay};
use crate::{Caller, Class, Context, Failure, Object, ReadTool, Spec, Tool};

#[derive(Debug, Serialize, Deserialize)]
pub struct Findings {
    pub findings: Vec<Finding>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CheckIssuer {
    pub oauth_issuer: String,
    pub oauth_revocation_list: Option<String>,
}

impl Tool for CheckIssuer {
    const SPEC: Spec = account_spec(
        "check_oauth_issuer",
        "Check an outside issuer",
        Class::Read,
        "Fetches its signing keys and revocation list. Saves nothing.",
    )
    .reaching_outside();
    type Output = Findings;
}

impl ReadTool for CheckIssuer {
    async fn read(self, context: &Context, _: &Caller) -> Result<Findings, Failure> {
        let params = Object::from_iter([
            ("oauth_issuer".to_owned(), self.oauth_issuer.into()),
            ("oauth_revocation_list".to_owned(), self.oauth_revocation_list.into()),
        ]);
        let site = context.off_thread(move |context| with_options(&context.engine.site(), &params)).await?;
        let issuer = site.oauth.ok_or_else(|| Failure::invalid("Give the issuer's address."))?;
        let keys = About("oauth", "signing keys");
        let mut findings = vec![match jwt::KeySource::of_issuer(&issuer.issuer).count_keys().await {
            Ok(0) => keys.problem("the issuer publishes none", "Have it sign tokens with a published key."),
            Ok(count) => keys.ok(format!("the issuer publishes {count}")),
            Err(why) => keys.problem(why, "Write the issuer exactly as the `iss` of its tokens."),
        }];
        if let Some(url) = &issuer.revocation_list {
            let list = About("oauth", "revocation list");
            findings.push(match jwt::count_revoked(url).await {
                Ok(count) => list.ok(format!("it has {count} entries")),
                Err(why) => list.problem(why, "Correct its address. Without the list, no token is accepted."),
            });
        }
        Ok(Findings { findings })
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CheckRelay {}

impl Tool for CheckRelay {
    const SPEC: Spec =
        spec("check_relay", "Check the relay", Class::Read, "Checks DNS, the tunnel and the certificate.")
            .needing(Permission::EditSettings)
            .working_offline()
            .reaching_outside();
    type Output = Findings;
}

impl ReadTool for CheckRelay {
    async fn read(self, context: &Context, _: &Caller) -> Result<Findings, Failure> {
        Ok(Findings { findings: examine_relay(context.clone()).await })
    }
}
