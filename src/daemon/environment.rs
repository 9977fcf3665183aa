//! Settings that come from environment variables.

use std::time::Duration;

use anyhow::Context;
use headgate_access::Switch;
use headgate_tools::{Protocol, Settings};

const TIME_TO_DECIDE: &str = "HEADGATE_MCP_CONFIRM_TTL_SEC";
const SMALLEST_REPLY_CAP: usize = 1000;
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

pub fn protocol() -> anyhow::Result<Protocol> {
    protocol_from(|name| std::env::var_os(name).map(|text| text.to_string_lossy().into_owned()))
}

fn protocol_from(variable: impl Fn(&str) -> Option<String>) -> anyhow::Result<Protocol> {
    let read = |name: &str, wanted: &str, parse: &dyn Fn(&str) -> Option<usize>| {
        let name = format!("HEADGATE_MCP_{name}");
        let parsed =
            |text: String| parse(text.trim()).with_context(|| format!("{name} is {text:?}; give {wanted}"));
        variable(&name).map(parsed).transpose()
    };
    let flag = |name| {
        read(name, "1 or 0", &|text| match text.to_lowercase().as_str() {
            "1" | "true" | "yes" | "on" => Some(1),
            "0" | "false" | "no" | "off" => Some(0),
            _ => None,
        })
    };
    let seconds = read("APPROVED_TTL_SEC", "a whole number of seconds from 1 to 3600", &|text| {
        text.parse().ok().filter(|seconds| (1..=3600).contains(seconds))
    })?;
    let tokens =
        read("MAX_RESPONSE_TOKENS", &format!("{SMALLEST_REPLY_CAP} or more, or 0 for no cap"), &|text| {
            text.parse().ok().filter(|tokens| !(1..SMALLEST_REPLY_CAP).contains(tokens))
        })?;
    let usual = Protocol::default();
    let forced = [
        (flag("WRITE_ENABLED")? == Some(0), Switch::AdviceOnly),
        (flag("TOOL_TIERING")? == Some(1), Switch::Drawers),
    ];
    Ok(Protocol {
        time_to_run: seconds.map_or(usual.time_to_run, |seconds| Duration::from_secs(seconds as u64)),
        largest_reply: tokens.or(usual.largest_reply).filter(|tokens| *tokens > 0),
        forced_on: forced.into_iter().filter_map(|(is_forced, switch)| is_forced.then_some(switch)).collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_is_obeyed_or_named_as_wrong() {
        let with =
            |name: &str, text: &str| protocol_from(|asked| asked.ends_with(name).then(|| text.to_owned()));
        assert_eq!(with("WRITE_ENABLED", " False").unwrap().forced_on, [Switch::AdviceOnly]);
        assert_eq!(with("TOOL_TIERING", "on").unwrap().forced_on, [Switch::Drawers]);
        assert_eq!(with("RESPONSE_TOKENS", "0").unwrap().largest_reply, None);
        assert_eq!(with("APPROVED_TTL_SEC", "20").unwrap().time_to_run, Duration::from_secs(20));
        assert!(
            with("WRITE_ENABLED", "nope").unwrap_err().to_string().contains("HEADGATE_MCP_WRITE_ENABLED")
        );
    }
}
