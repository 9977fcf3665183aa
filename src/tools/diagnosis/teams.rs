//! The Teams bot's credentials and address, if it is set up.

use headgate_access::jwt::KeySource;
use headgate_outbound::teams::{Connector, ConnectorError};

use super::{About, Finding};
use crate::Context;
use crate::people::TeamsStatus;

pub(super) async fn examine(context: Context) -> Vec<Finding> {
    let Some(bot) = context.engine.site().teams.clone() else { return Vec::new() };
    let (status, source, connector) =
        (TeamsStatus::of(&context), KeySource::of_teams(&bot), Connector::new(bot));
    let (credentials, keys) = tokio::join!(connector.check_credentials(), source.count_keys());
    let [signing_in, verifying, reaching, telling] =
        ["bot credentials", "signing keys", "endpoint", "alarms"].map(|subject| About("teams", subject));
    const CONNECTION: &str = "Check this machine's connection to the internet, and its clock.";
    vec![
        match credentials {
            Ok(()) => signing_in.ok("Microsoft accepts the app id and the secret"),
            Err(ConnectorError::Http(error)) => {
                signing_in.problem(format!("the sign-in failed: {error}"), CONNECTION)
            }
            Err(refusal) => {
                signing_in.problem(refusal, "Compare `headgate teams status` with the app registration.")
            }
        },
        match keys {
            Ok(count) => verifying.ok(format!("{count} published")),
            Err(why) => verifying.problem(format!("they cannot be read: {why}"), CONNECTION),
        },
        match status.endpoint {
            Some(endpoint) => reaching.ok(format!("the registration must name {endpoint}")),
            None => {
                reaching.problem("the site has no public https address", "Join a relay, or set `public_url`.")
            }
        },
        match (status.fault, status.users.iter().filter(|user| user.gets_alarms).count()) {
            (Some(fault), _) => {
                telling.problem(format!("{} wait: {fault}", status.waiting_notices), CONNECTION)
            }
            (None, 0) => telling.warning("nobody gets them in Teams", "Run `headgate teams invite USER`."),
            (None, count) => telling.ok(format!("linked users who get them: {count}")),
        },
    ]
}
