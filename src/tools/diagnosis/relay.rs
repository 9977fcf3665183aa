//! The chain from a visitor to the site, if it has joined a relay.

use headgate_relay::site::check;

use super::{About, Finding};
use crate::Context;

pub(crate) async fn examine(context: Context) -> Vec<Finding> {
    let links = match check(&context.folder).await {
        Ok(links) => links,
        Err(error) => {
            let mend = "Run this with sudo, or join again with `headgate relay join`.";
            return vec![About("relay", "enrolment").problem(format!("{error:#}"), mend)];
        }
    };
    let findings = links.into_iter().map(|link| {
        let about = About("relay", link.link.label());
        match link.mend {
            None => about.ok(link.found),
            Some(mend) => about.problem(link.found, mend),
        }
    });
    findings.collect()
}
