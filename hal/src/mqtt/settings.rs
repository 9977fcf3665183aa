//! Looks for unsafe settings of one device, on a connection of its own.

use std::collections::BTreeSet;
use std::time::Duration;

use rumqttc::Packet;
use tokio::time::Instant;

use super::connection::{Broker, Connection, PING_TIMEOUT};
use super::payload::{Heard, Names};
use crate::driver::wait_until;
use crate::profile::mqtt::{CHANNEL, Check, Mqtt, same_word};
use crate::{Fault, Finding, Verdict};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(3);

pub(super) const CLEAR_RETAINED: &str = "Publish an empty retained message to that topic while the device is \
    unplugged, and stop whatever retained it. Otherwise the device obeys it at each reconnect.";

/// The topics on which the device takes commands for this channel.
pub(super) fn command_topics(profile: &Mqtt, names: &Names) -> BTreeSet<String> {
    profile.on.iter().chain(&profile.off).map(|command| names.fill(&command.topic)).collect()
}

pub(crate) async fn inspect(
    broker: &Broker,
    profile: &Mqtt,
    device: &str,
    channels: &[u16],
) -> Result<Vec<Finding>, Fault> {
    let names = |channel| Names { device: device.to_owned(), channel };
    let mut open: Vec<(&Check, Option<u16>, Names)> = Vec::new();
    for check in &profile.checks {
        if check.ask.has(CHANNEL) {
            open.extend(channels.iter().map(|&channel| (check, Some(channel), names(channel))));
        } else {
            open.push((check, None, names(0)));
        }
    }
    // Most sensors have nothing to ask, and a large site would connect hundreds of times.
    if open.is_empty() && channels.is_empty() {
        return Ok(Vec::new());
    }
    let mut connection = Connection::open(broker).await?;
    let commands: BTreeSet<_> =
        channels.iter().flat_map(|&channel| command_topics(profile, &names(channel))).collect();
    let answers: BTreeSet<_> = open.iter().map(|(check, _, names)| names.fill(&check.topic)).collect();
    commands.union(&answers).for_each(|topic| connection.subscribe(topic));
    open.iter().for_each(|(check, _, names)| connection.publish(&names.message(&check.ask)));
    connection.confirm_within(PING_TIMEOUT);

    let finding = |check: &Check, channel, verdict| Finding::new(&check.name, channel, verdict, &check.mend);
    let (mut findings, mut retained) = (Vec::new(), BTreeSet::new());
    let give_up = Instant::now() + ANSWER_TIMEOUT;
    loop {
        connection.flush().await?;
        while let Some(packet) = connection.receive().await? {
            let Packet::Publish(message) = packet else { continue };
            let message = Heard::new(message);
            if message.is_retained() {
                retained.extend(commands.get(message.topic()));
                continue;
            }
            open.retain(|(check, channel, names)| {
                let is_answer = names.fill(&check.topic) == message.topic();
                let Some(value) = message.text(&names.fill(&check.path)).filter(|_| is_answer) else {
                    return true;
                };
                let verdict = Verdict::of(check.safe.iter().any(|safe| same_word(safe, &value)), &value);
                findings.push(finding(check, *channel, verdict));
                false
            });
        }
        let is_patient = !open.is_empty() && Instant::now() < give_up;
        if connection.is_confirmed() && !is_patient {
            break;
        }
        tokio::select! {
            () = connection.wait() => {}
            () = wait_until(Some(give_up)), if is_patient => {}
        }
    }
    connection.close().await;
    findings.extend(
        open.iter().map(|(check, channel, _)| finding(check, *channel, Verdict::Unknown(Fault::Timeout))),
    );
    for topic in retained {
        findings.push(Finding::new("retained command", None, Verdict::Unsafe(topic.clone()), CLEAR_RETAINED));
    }
    Ok(findings)
}
