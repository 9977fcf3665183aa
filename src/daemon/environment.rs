//! Settings that come from environment variables.

use std::time::Duration;

use anyhow::Context;

use crate::tools::Settings;

const TIME_TO_DECIDE: &str = "HEADGATE_MCP_CONFIRM_TTL_SEC";
const MOST_SECONDS_TO_DECIDE: u64 = 7 * 24 * 3600;

pub fn time_to_decide() -> anyhow::Result<Duration> {
    let given = std::env::var_os(TIME_TO_DECIDE);
    given.map_or(Ok(Settings::DEFAULT_TIME_TO_DECIDE), |text| seconds_to_decide(&text.to_string_lossy()))
}

pub(super) fn seconds_to_decide(text: &str) -> anyhow::Result<Duration> {
    let seconds = text.trim().parse().ok().filter(|seconds| (1..=MOST_SECONDS_TO_DECIDE).contains(seconds));
    seconds.map(Duration::from_secs).with_context(|| {
        format!(
            "{TIME_TO_DECIDE} is {text:?}; give a whole number of seconds from 1 to {MOST_SECONDS_TO_DECIDE}"
        )
    })
}
