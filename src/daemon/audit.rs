//! Deletes audit rows that are past the site's `audit_days`.

use std::time::Duration;

use headgate_control::ClockTrust;
use headgate_store::{StoreError, audit};
use headgate_tools::Context;
use jiff::Timestamp;

const EVERY: Duration = Duration::from_mins(15);

pub async fn keep_within_days(context: Context) {
    loop {
        tokio::time::sleep(EVERY).await;
        // A clock that is years ahead would take the whole audit.
        if matches!(context.engine.controller().clock_trust(), ClockTrust::Vouched(_))
            && let Err(error) = forget_old(&context, Timestamp::now()).await
        {
            tracing::warn!("Old audit rows were not deleted: {error}");
        }
    }
}

async fn forget_old(context: &Context, now: Timestamp) -> Result<(), StoreError> {
    let oldest = now - Duration::from_hours(24 * u64::from(context.engine.site().audit_days));
    while context.store.write(move |db| audit::forget_some(db, oldest)).await? {}
    Ok(())
}

#[cfg(test)]
mod tests {
    use headgate_tool_tests::fixture::{Fixture, SITE};
    use serde_json::json;

    use super::*;

    #[tokio::test]
    async fn rows_go_once_they_are_older_than_the_setting() {
        let site = Fixture::new().await;
        site.apply(&format!("audit_days = 7\n{SITE}")).await;
        site.run("list_keys", json!({})).await;
        let context = site.gate.context();
        context.store.flush().await.unwrap();
        for (days, left) in [(6, 3), (8, 0)] {
            forget_old(context, Timestamp::now() + Duration::from_hours(24 * days)).await.unwrap();
            assert_eq!(context.store.read(|db| audit::recent(db, 9)).await.unwrap().len(), left);
        }
    }
}
