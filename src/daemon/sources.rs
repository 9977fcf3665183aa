//! Keeps the library's sources fresh.

use std::time::Duration;

use headgate_tools::{Gate, sources};

const LOOK_EVERY: Duration = Duration::from_mins(10);

pub async fn run(gate: Gate) {
    loop {
        tokio::time::sleep(LOOK_EVERY).await;
        if let Err(error) = sources::sync_due(gate.context(), jiff::Timestamp::now()).await {
            tracing::warn!("the library's sources were not synced: {error}");
        }
    }
}
