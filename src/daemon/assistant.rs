//! Lets the built-in assistant write its summaries and digests.

use std::time::Duration;

use headgate_assistant::Assistant;
use headgate_tools::Gate;

const LOOK_EVERY: Duration = Duration::from_mins(10);
const REST_AFTER_A_FAULT: Duration = Duration::from_hours(1);

pub async fn run(gate: Gate) {
    let assistant = Assistant::new(gate);
    loop {
        tokio::time::sleep(LOOK_EVERY).await;
        if let Err(error) = assistant.do_background_work(jiff::Timestamp::now()).await {
            tracing::warn!("the assistant's summary or digests failed: {error}");
            // With a disk that takes no record of it, the same work would be paid for at every look.
            tokio::time::sleep(REST_AFTER_A_FAULT).await;
        }
    }
}
