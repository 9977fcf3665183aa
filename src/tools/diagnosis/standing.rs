//! What follows from the site and the controller alone.

use std::collections::BTreeMap;

use headgate_control::{Alarm, AlarmKind};
use headgate_site::file::edit;

use super::{About, Finding, some_of};
use crate::Context;
use crate::people::TargetHealth;

/// What would stay on if the controller died. A pump that would outlast its valves is among the site
/// file's own warnings.
pub(super) fn timers(context: &Context) -> Vec<Finding> {
    let site = context.engine.site();
    let water: Vec<_> = site.outputs.iter().filter(|output| output.kind.moves_water()).collect();
    let mut untimed = BTreeMap::<_, Vec<_>>::new();
    for output in water.iter().filter(|output| !site.profile(&output.board).is_some_and(|it| it.has_timer)) {
        untimed.entry(output.board.as_str()).or_default().push(&output.name);
    }
    let mut findings = Vec::new();
    if untimed.is_empty() && !water.is_empty() {
        findings.push(About("timer", "water").ok("every water output has a timer of its own"));
    }
    findings.extend(untimed.iter().map(|(board, names)| {
        About("timer", board).warning(
            format!("{}: no timer on the board, so water may run on if the controller or its link fails", some_of(names)),
            "Use a board with a timer (`headgate profiles`), or put a mechanical timer or a timed master valve upstream.",
        )
    }));
    findings.extend(edit::warnings(&site).into_iter().map(|warning| {
        About("wiring", &site.name).warning(warning.unplaced_cause(), warning.suggestion.unwrap_or_default())
    }));
    findings
}

/// Sends nothing, since a trial would ring somebody's phone.
pub(super) fn notifications(context: &Context) -> Vec<Finding> {
    let targets = TargetHealth::all(context);
    if targets.is_empty() {
        let about = About("notify", "nobody");
        return vec![about.warning("no alarm is sent anywhere", "Add a [[notify]] to the site file.")];
    }
    let finding = |target: TargetHealth| {
        let (about, mend) = (About("notify", &target.name), "Try it with `headgate notify test`.");
        match (&target.fault, &target.last_delivered) {
            (Some(fault), _) => about.problem(
                format!("{fault}; {} notices wait", target.waiting),
                format!("Check the network, and its address and token. {mend}"),
            ),
            _ if target.dropped > 0 => {
                about.warning(format!("{} notices were dropped", target.dropped), mend)
            }
            (None, Some(at)) => about.ok(format!("last delivered at {at}")),
            (None, None) => about.skipped("nothing has been sent to it since the start", mend),
        }
    };
    targets.into_iter().map(finding).collect()
}

pub(super) fn alarms(context: &Context) -> Vec<Finding> {
    if !context.engine.is_running() {
        return vec![About("daemon", "headgate").warning(
            "it is not running, so nothing is scheduled or watched",
            "Start it with `sudo systemctl start headgate`, or `headgate run`.",
        )];
    }
    let mut findings: Vec<_> = context.engine.controller().alarms().iter().map(alarm).collect();
    findings.extend(stop(context));
    if findings.is_empty() {
        findings.push(About("daemon", "headgate").ok("running, with no alarm"));
    }
    findings
}

pub(super) fn stop(context: &Context) -> Option<Finding> {
    let controller = context.engine.controller();
    let stop = controller.stop()?;
    let since = controller.site().local_time(stop.since);
    Some(About("stop", stop.scope.subject()).warning(
        format!("stopped by {} since {since}", stop.by),
        "Once it is safe, a person runs `headgate resume`.",
    ))
}

pub(super) fn alarm(alarm: &Alarm) -> Finding {
    let (cause, mend) = match alarm.kind {
        AlarmKind::NotObeying(_) => (
            "Its board lost power or its link during a run, or the relay is stuck or switched by hand.",
            "Go and look: it may still be on. Shut it by hand if so, mend the board, then run `headgate ack`.",
        ),
        AlarmKind::NotAnswering(_) => {
            ("Its board has lost power or its link.", "Mend the board; the alarm then clears.")
        }
        AlarmKind::ClockUnverified | AlarmKind::ClockBehind => (
            "The machine started with neither a time server nor a real-time clock.",
            super::machine::MEND_CLOCK,
        ),
        AlarmKind::Storage => ("The disk is full, read-only or failing.", super::machine::MEND_DISK),
        AlarmKind::StopButton => ("Its GPIO line cannot be opened.", "Check `stop_button` in the site file."),
        AlarmKind::MemoryLost => (
            "A power cut or a worn card damaged the saved state.",
            "Take a backup, check that nothing is under repair, then run `headgate ack` and `headgate resume`.",
        ),
        AlarmKind::MaxOn(_) => (
            "Runs that follow each other add up to more than its max_on.",
            "Leave a gap between them, or raise max_on; then run `headgate ack`.",
        ),
        AlarmKind::WentOffByItself(_) => (
            "The device restarted, tripped, was switched by hand, or has a shorter timer of its own.",
            "Check its supply, time it with `headgate doctor --timer`, then run `headgate ack`.",
        ),
        AlarmKind::Abandoned(_) => (
            "It was removed or rewired while its board did not answer.",
            "See for yourself that the old relay is off, then run `headgate ack`.",
        ),
        AlarmKind::MissedStart(_) => (
            "The controller was off, or its clock jumped.",
            "Run the sequence by hand if it is still needed, then run `headgate ack`.",
        ),
        _ => {
            return About("alarm", "standing")
                .warning(&alarm.message, "See to its cause, then run `headgate ack`.");
        }
    };
    let about = About("alarm", if alarm.over { "over" } else { "standing" });
    // Schedules go on under an unverified clock, which the clock's own check also calls a warning.
    if alarm.over || alarm.kind == AlarmKind::ClockUnverified {
        return about.warning(&alarm.message, mend).because(cause);
    }
    about.problem(&alarm.message, mend).because(cause)
}
