//! The one call with which an assistant starts. Its size does not grow with the site's.

use std::collections::{BTreeMap, BTreeSet};

use headgate_access::{Identity, Permission, Switch, ToolProfile};
use headgate_control::{ClockTrust, Commanded};
use headgate_hal::Reported;
use headgate_site::{Name, OutputKind, Site};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::brief_records::{AdviceLedger, CropsInBrief};
use super::{AlarmState, SequenceState, StopState, count_waiting};
use crate::device::OutputState;
use crate::device::RainDelayState;
use crate::function::FunctionState;
use crate::measurement::SensorState;
use crate::page::Excerpt;
use crate::thing::Thing;
use crate::{Caller, Class, Context, Drawer, Failure, ReadTool, Spec, Tool, all};

const MOST_PLACES: usize = 30;
const MOST_ROWS: usize = 10;
const MOST_STARTS: usize = 5;

#[derive(Deserialize, JsonSchema)]
pub struct GetSystemBrief {}

#[derive(Debug, Serialize)]
pub struct Brief {
    pub site: Name,
    pub spatial: Spatial,
    pub devices: Devices,
    pub sequences: Sequences,
    pub functions: Functions,
    pub control: Coordinators,
    pub stop: Option<StopState>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rain_delay: Option<RainDelayState>,
    /// Newest first.
    pub alarms: Excerpt<AlarmState>,
    pub running: Running,
    /// Soonest first.
    pub next_starts: Excerpt<NextStart>,
    pub anomalies: Anomalies,
    /// `None` if the database cannot be read.
    pub waiting_requests: Option<usize>,
    /// The same.
    pub crops: Option<CropsInBrief>,
    /// The same.
    pub advice_ledger: Option<AdviceLedger>,
    pub tool_profile: Offer,
    pub how_to_proceed: Vec<&'static str>,
}

type Counts = BTreeMap<&'static str, usize>;

#[derive(Debug, Serialize)]
pub struct Spatial {
    pub counts: Counts,
    /// Outermost first.
    pub names: Vec<Name>,
    pub truncated: bool,
    pub see: &'static str,
}

#[derive(Debug, Serialize)]
pub struct Devices {
    pub device_count: usize,
    pub count_by_type: Counts,
    pub outputs_by_kind: Counts,
}

#[derive(Debug, Serialize)]
pub struct Sequences {
    pub count: usize,
    pub active: usize,
}

/// Other than sequences.
#[derive(Debug, Serialize)]
pub struct Functions {
    pub count: usize,
    /// Those that lack a reading first, then those that have an output.
    pub active: Excerpt<FunctionState>,
}

#[derive(Debug, Serialize)]
pub struct Coordinators {
    pub coordinator_count: usize,
    pub coordinators: Vec<Name>,
    pub see: &'static str,
}

#[derive(Debug, Serialize)]
pub struct Running {
    /// Told to be on, or reported on.
    pub outputs: Excerpt<RunningOutput>,
    pub sequences: Excerpt<RunningSequence>,
}

#[derive(Debug, Serialize)]
pub struct RunningOutput {
    pub name: Name,
    pub kind: OutputKind,
    pub reported: Reported,
    pub ends_at: Option<String>,
    pub reason: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct RunningSequence {
    pub name: Name,
    pub ends_at: String,
}

#[derive(Debug, Serialize)]
pub struct NextStart {
    pub name: Name,
    pub at: String,
}

#[derive(Debug, Serialize)]
pub struct Anomalies {
    pub sensors: Excerpt<Anomaly>,
    pub outputs: Excerpt<Anomaly>,
}

#[derive(Debug, Serialize)]
pub struct Anomaly {
    pub name: Name,
    pub problem: String,
}

#[derive(Debug, Serialize)]
pub struct Offer {
    pub name: ToolProfile,
    pub note: String,
}

impl Tool for GetSystemBrief {
    const SPEC: Spec = Spec::new(
        "get_system_brief",
        "Site brief",
        Drawer::System,
        Class::Read,
        "Start here: the places and devices, any stop or alarm, what runs now and next, failing devices, and \
         waiting requests.",
    );
    type Output = Brief;
}

impl ReadTool for GetSystemBrief {
    async fn read(self, context: &Context, caller: &Caller) -> Result<Brief, Failure> {
        let waiting_requests = count_waiting(context, caller).await;
        let stored =
            context.off_thread(|context| Ok((CropsInBrief::read(context)?, AdviceLedger::read(context)?)));
        let (crops, advice_ledger) = stored.await.ok().unzip();
        let (controller, now) = (context.engine.controller(), context.engine.now());
        let site = controller.site();
        let outputs: Vec<_> = OutputState::all(&controller, now).collect();
        let sequences: Vec<_> = SequenceState::all(&controller, now).collect();
        let functions: Vec<_> = FunctionState::all(&controller).collect();
        let timers = functions.iter().map(|(function, next)| (*next, &function.name));
        let starts = sequences.iter().map(|(sequence, next)| (*next, &sequence.name)).chain(timers);
        let mut starts: Vec<_> = starts.filter_map(|(next, name)| Some((next?, name.clone()))).collect();
        starts.sort_by_key(|(at, _)| *at);
        let starts = starts.into_iter().map(|(at, name)| NextStart { name, at: site.local_time(at) });
        let sequences: Vec<_> = sequences.into_iter().map(|(sequence, _)| sequence).collect();
        let stop = StopState::of(&controller);
        Ok(Brief {
            site: site.name.clone(),
            spatial: Spatial::of(site),
            devices: Devices {
                device_count: site.outputs.len() + site.inputs.len(),
                count_by_type: tally(Thing::devices(site).map(|device| device.r#type().as_str())),
                outputs_by_kind: tally(site.outputs.iter().map(|output| output.kind.word())),
            },
            sequences: Sequences {
                count: sequences.len(),
                active: sequences.iter().filter(|sequence| sequence.active).count(),
            },
            functions: Functions::of(functions.into_iter().map(|(function, _)| function).collect()),
            alarms: Excerpt::of(AlarmState::all(&controller).rev(), MOST_ROWS),
            running: Running::of(&outputs, &sequences),
            next_starts: Excerpt::of(starts, MOST_STARTS),
            anomalies: Anomalies::of(SensorState::all(&context.engine, site), outputs),
            control: Coordinators {
                coordinator_count: site.coordinators().count(),
                coordinators: site.coordinators().take(MOST_ROWS).map(|(own, _)| own.name.clone()).collect(),
                see: "get_control_state",
            },
            waiting_requests,
            crops,
            advice_ledger,
            tool_profile: Offer::to(&caller.identity),
            how_to_proceed: advice(context, stop.is_some(), controller.clock_trust()),
            stop,
            rain_delay: RainDelayState::of(&controller, context.engine.now()),
        })
    }
}

fn tally(words: impl Iterator<Item = &'static str>) -> Counts {
    let mut counts = Counts::new();
    words.for_each(|word| *counts.entry(word).or_default() += 1);
    counts
}

impl Spatial {
    fn of(site: &Site) -> Self {
        let mut places: Vec<_> = site.places.iter().collect();
        places.sort_by_cached_key(|place| site.ancestry(place.parent).count());
        Self {
            counts: tally(Thing::places(site).map(|place| place.r#type().as_str())),
            names: places.iter().take(MOST_PLACES).map(|place| place.name.clone()).collect(),
            truncated: places.len() > MOST_PLACES,
            see: "get_spatial_tree",
        }
    }
}

impl Functions {
    fn of(mut all: Vec<FunctionState>) -> Self {
        all.sort_by_key(|function| (function.stale_sensors.is_empty(), !function.running));
        let count = all.len();
        Self { count, active: Excerpt::of(all.into_iter().filter(|function| function.active), MOST_ROWS) }
    }
}

impl Running {
    fn of(outputs: &[OutputState], sequences: &[SequenceState]) -> Self {
        let on = outputs
            .iter()
            .filter(|output| output.commanded == Some(Commanded::On) || output.reported == Reported::On);
        let on = on.map(|output| RunningOutput {
            name: output.name.clone(),
            kind: output.kind,
            reported: output.reported,
            ends_at: output.ends_at.clone(),
            reason: output.reason.clone(),
        });
        let passes = sequences.iter().filter_map(|sequence| {
            Some(RunningSequence {
                ends_at: sequence.running.as_ref()?.ends_at.clone(),
                name: sequence.name.clone(),
            })
        });
        Self { outputs: Excerpt::of(on, MOST_ROWS), sequences: Excerpt::of(passes, MOST_ROWS) }
    }
}

impl Anomalies {
    fn of(sensors: impl Iterator<Item = SensorState>, outputs: Vec<OutputState>) -> Self {
        let sensors =
            sensors.filter_map(|sensor| Some(Anomaly { problem: sensor.trouble()?, name: sensor.name }));
        let outputs = outputs
            .into_iter()
            .filter_map(|output| Some(Anomaly { problem: output.fault?, name: output.name }));
        Self { sensors: Excerpt::of(sensors, MOST_ROWS), outputs: Excerpt::of(outputs, MOST_ROWS) }
    }
}

impl Offer {
    fn to(identity: &Identity) -> Self {
        let name = identity.profile();
        let modules = all().iter().filter(|tool| !tool.spec.people_only).map(|tool| tool.spec.module);
        let lacking: BTreeSet<_> =
            modules.filter(|module| !name.includes(*module)).map(|module| module.as_str()).collect();
        let note = if lacking.is_empty() {
            "No module is missing.".to_owned()
        } else {
            format!("An administrator can give this key more: {}.", Vec::from_iter(lacking).join(", "))
        };
        Self { name, note }
    }
}

fn advice(context: &Context, is_stopped: bool, clock: ClockTrust) -> Vec<&'static str> {
    let advises_only = !context.caller.is_person() && context.is_on(Switch::AdviceOnly);
    let may_switch = context.caller.identity.can(Permission::EditControllers) && !advises_only;
    let lines = [
        (
            is_stopped,
            "A stop is held: what it covers will not run, even on schedule, until a person resumes.",
        ),
        (clock == ClockTrust::Waiting, "The clock is not trusted yet, so scheduled starts wait."),
        (true, "Tools take names, and search_devices finds them. Tell the user names, not ids."),
        (
            true,
            "For the present use get_sensor_reading and get_output_state; for the past, get_sensor_detail.",
        ),
        (true, "A null value or state is unknown. Never report it as zero or off."),
        (may_switch, "Whatever moves equipment waits for a person: give them the approval_url."),
        (advises_only, "This site takes only advice from assistants, and refuses their writes."),
        (!may_switch && !advises_only, "You can only read. Changes need a person, or another key."),
    ];
    lines.into_iter().filter_map(|(applies, line)| applies.then_some(line)).collect()
}
