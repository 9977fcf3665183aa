//! Why something failed, from what is already known. It asks no device and no model.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use headgate_control::{Ending, Entry, Happening, Hold};
use headgate_site::{Output, Site};
use headgate_store::audit::{self, CallState};
use headgate_store::{Space, journal};
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::boards::{self, Survey};
use super::{About, Finding, Verdict, machine, standing};
use crate::resolve::Named;
use crate::several::given;
use crate::thing::Thing;
use crate::{Caller, Class, Context, Drawer, Excerpt, Failure, ReadTool, Spec, Tool, find};

const LONGEST_LOOKBACK_MINUTES: u32 = 7 * 24 * 60;
const MOST_ENTRIES: u32 = 2000;
const MOST_FINDINGS: usize = 40;

#[derive(Deserialize, JsonSchema)]
pub struct AnalyzeSystemFailure {
    pub device_id: Option<String>,
    pub tool_name: Option<String>,
    /// Default 60.
    pub lookback_minutes: Option<u32>,
}

#[derive(Debug, Serialize)]
pub struct Analysis {
    pub summary: String,
    pub lookback_minutes: u32,
    /// The worst first.
    pub findings: Excerpt<Finding>,
}

impl Tool for AnalyzeSystemFailure {
    const SPEC: Spec = Spec::new(
        "analyze_system_failure",
        "Find a fault",
        Drawer::System,
        Class::Read,
        "Why a device, run or call failed: findings from alarms, buses, the run log and storage, each with what to do.",
    );
    type Output = Analysis;
}

impl ReadTool for AnalyzeSystemFailure {
    async fn read(self, context: &Context, caller: &Caller) -> Result<Analysis, Failure> {
        let lookback_minutes = self.lookback_minutes.filter(|minutes| *minutes > 0).unwrap_or(60);
        if lookback_minutes > LONGEST_LOOKBACK_MINUTES {
            return Err(Failure::invalid(format!("lookback_minutes is at most {LONGEST_LOOKBACK_MINUTES}.")));
        }
        let since = context.engine.now().wall - SignedDuration::from_mins(lookback_minutes.into());
        let site = context.engine.site();
        let device =
            given(self.device_id).map(|typed| Thing::find(&site, "device", &typed, Thing::devices(&site)));
        let device = device.transpose()?;
        let output = if let Some(Thing::Output(output)) = device { Some(output) } else { None };
        // A valve gives no water without its pump.
        let scope: Vec<_> = device
            .into_iter()
            .chain(output.and_then(|it| site.output(it.supply?)).map(Thing::Output))
            .collect();

        let mut findings = present(context, &site, &scope);
        let only = output.map(|output| output.id);
        if device.is_none() || output.is_some() {
            match context.store.read(move |db| journal::recent(db, only, MOST_ENTRIES)).await {
                Ok(entries) => findings.extend(past(&site, &entries, since)),
                Err(error) => findings.push(About("run", "the run log").problem(error, machine::MEND_DISK)),
            }
        }
        if let Some(tool) = given(self.tool_name) {
            findings.extend(calls(context, caller, &tool, since).await?);
        }
        let folder = context.folder.clone();
        findings.extend(context.off_thread(move |_| Ok(Space::of(&folder).ok())).await?.map(machine::space));
        findings.retain(|finding| finding.verdict != Verdict::Ok);
        findings.sort_by_key(|finding| Reverse(finding.verdict as u8));
        let summary = match findings.first() {
            Some(first) => format!("{} {}: {}", first.check, first.subject, first.found),
            None => "Nothing is wrong in alarms, buses, the run log or storage. A relay that obeys says nothing of \
                     the valve, pipe or pump behind it."
                .to_owned(),
        };
        Ok(Analysis { summary, lookback_minutes, findings: Excerpt::of(findings, MOST_FINDINGS) })
    }
}

/// An empty `scope` is the whole site.
fn present(context: &Context, site: &Site, scope: &[Thing]) -> Vec<Finding> {
    let (controller, now) = (context.engine.controller(), context.engine.now().mono);
    let contacts = boards::live(&context.engine);
    let mut findings = Survey::new(site, context.engine.inspector(), &contacts).findings(|board| {
        scope.is_empty()
            || scope.iter().any(|thing| thing.board().is_some_and(|own| own.matches(&board.name)))
    });
    let is_in_scope = |id| scope.is_empty() || scope.iter().any(|thing| thing.uuid() == id);
    let alarms = controller.alarms().iter().filter(|alarm| {
        alarm.kind.output().and_then(|id| site.output(id)).is_none_or(|output| is_in_scope(output.id.0))
    });
    findings
        .extend(alarms.map(standing::alarm).chain(standing::stop(context)).chain(machine::unsaved(context)));
    for output in site.outputs.iter().filter(|output| is_in_scope(output.id.0)) {
        let blocked = controller.output_status(output.id, now).and_then(|status| status.blocked);
        if let Some(why) = blocked.filter(|why| !matches!(why, Ending::Stopped { .. })) {
            findings.push(
                About("held", &output.name).warning(format!("schedules cannot run it: {why}"), remedy(&why)),
            );
        }
    }
    findings
}

/// Runs that ended badly and steps that were skipped, each kind once for each output.
fn past(site: &Site, entries: &[Entry], since: Timestamp) -> Vec<Finding> {
    let mut kinds = BTreeMap::<_, (Finding, Timestamp, usize)>::new();
    for entry in entries.iter().filter(|entry| entry.at >= since) {
        let output: Option<&Output> = entry.what.output().and_then(|id| site.output(id));
        let finding = match (&entry.what, output) {
            (
                Happening::Ran {
                    ending: Ending::Completed | Ending::Dosed | Ending::TimerRanOut | Ending::Off { .. },
                    ..
                },
                _,
            ) => continue,
            (Happening::Ran { ending, .. }, Some(output)) => {
                About("run", &output.name).warning(format!("a run was cut short: {ending}"), remedy(ending))
            }
            (Happening::StepSkipped { why, .. }, Some(output)) => {
                About("run", &output.name).warning(format!("a step was skipped: {why}"), remedy(why))
            }
            (Happening::StartOverlapped { sequence, .. }, _)
                if site.sequences.iter().any(|it| it.name == *sequence) =>
            {
                About("run", sequence).warning(
                    "a start was skipped, as the last pass was still running",
                    "Shorten its steps, or start it less often.",
                )
            }
            _ => continue,
        };
        kinds.entry((finding.subject.clone(), finding.found.clone())).or_insert((finding, entry.at, 0)).2 +=
            1;
    }
    let counted = |(finding, latest, count): (Finding, Timestamp, usize)| Finding {
        found: format!("{} ({count}×, last at {})", finding.found, site.local_time(latest)),
        ..finding
    };
    kinds.into_values().map(counted).collect()
}

fn remedy(ending: &Ending) -> &'static str {
    match ending {
        Ending::Unconfirmed => "Check its board's power and link.",
        Ending::WentOffByItself => {
            "Check the device's supply and its own timer, and whether someone switched it."
        }
        Ending::NoOpenValve => "Check the boards of its valves: none confirmed that it was open.",
        Ending::SupplyShut { .. } => {
            "Mend the valve that will not close, or shut it by hand and lock it off."
        }
        Ending::Flow(_) => "Look for a burst, a leak or a blockage first. Then set its mode to auto.",
        Ending::Held(Hold::Dry { .. }) => "Check the water at its source, and the level sensor.",
        Ending::NoWaterToFeed => "Unless the flush was due, check its zone's valve and flow meter.",
        Ending::StaleSensor => "Check that sensor's power and link.",
        Ending::MaxOn => "Leave a gap between its runs, or raise its max_on.",
        Ending::Interrupted => "Find why Headgate restarted: a power cut, or see `journalctl -u headgate`.",
        Ending::Stopped { .. } => "If the stop still holds, a person runs `headgate resume`.",
        Ending::InHand { .. } | Ending::Locked { .. } => "When the work is done, set its mode to auto.",
        Ending::RainDelay { .. } => {
            "Lift the rain delay, or mark the output `sheltered` if no rain reaches it."
        }
        _ => "This was asked for. Run it again if it is still needed.",
    }
}

/// The caller's own calls of a tool that did not run.
async fn calls(
    context: &Context,
    caller: &Caller,
    tool: &str,
    since: Timestamp,
) -> Result<Vec<Finding>, Failure> {
    let tool = find(tool).ok_or_else(|| Failure::invalid("tool_name is not the name of a tool."))?.spec.name;
    let user = caller.identity.user.clone();
    let is_wanted = move |row: &audit::Row| {
        row.tool == tool
            && row.user == user
            && !matches!(
                row.state,
                CallState::Executed | CallState::AlreadyExecuted | CallState::PendingApproval
            )
    };
    let mut reasons = BTreeMap::<_, usize>::new();
    for row in context.store.calls_since(since, MOST_ENTRIES as usize, is_wanted).await? {
        *reasons.entry(row.reason_code.unwrap_or_else(|| row.state.to_string())).or_default() += 1;
    }
    let finding = |(reason, count): (String, usize)| {
        let mend = match reason.as_str() {
            "invalid_arguments" => "Read the tool's schema and hint with get_tool_detail.",
            "target_not_found" | "ambiguous_target" => "Find the exact name with search_devices.",
            "insufficient_role" | "tool_profile" | "group_scope" | "write_disabled" => {
                "Ask an administrator."
            }
            "rate_limited" => "Wait, or put several writes in one propose_plan.",
            _ => "See the other findings. Repeat it with dry_run to read the refusal.",
        };
        About("call", tool).warning(format!("{count} of your calls ended in {reason}"), mend)
    };
    Ok(reasons.into_iter().map(finding).collect())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use headgate_control::{FlowFault, Run};

    use super::*;

    const SITE: &str = "name = 'Test'\ntimezone = 'Europe/Berlin'\n[board.relays]\nprofile = 'sim-relays'\n\
        [[output]]\nname = 'Valve'\nkind = 'valve'\nboard = 'relays'\nchannel = 1\n";

    fn after_a_run(ending: Ending) -> Vec<Finding> {
        let site = headgate_site::file::import(SITE, &Site::default()).unwrap().site;
        let (valve, at) = (&site.outputs[0], Timestamp::UNIX_EPOCH);
        let run = Run {
            output: valve.id,
            name: valve.name.clone(),
            started: at,
            causes: Vec::new(),
            delivered: Duration::from_mins(1),
            litres: None,
        };
        past(&site, &[Entry { at, what: Happening::Ran { run, ending } }], at)
    }

    #[test]
    fn a_run_that_gave_its_litres_is_no_fault_and_a_burst_was_not_asked_for() {
        assert!(after_a_run(Ending::Dosed).is_empty());
        let findings = after_a_run(Ending::Flow(FlowFault::High { flow: 90.0 }));
        assert!(findings[0].mend.as_ref().unwrap().contains("burst"), "{findings:?}");
    }
}
