//! Taking outputs away from automation: an output's mode, and the rain delay.

use std::time::Duration;

use headgate_control::{Controller, Event, Mode, ModeStatus, Now, Order, Refusal};
use headgate_site::duration::{self, format};
use headgate_site::{Name, Output, OutputId, Site};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::order::carry_out;
use crate::people::Done;
use crate::{
    Change, Class, Context, Drawer, Failure, Preview, ReasonCode, Spec, Target, Tool, WriteTool, preview,
    resolve,
};

const USUAL_HAND: Duration = Duration::from_hours(1);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SetOutputMode {
    pub device_id: String,
    pub mode: ModeName,
    /// For hand; default 60.
    pub duration_minutes: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ModeName {
    #[default]
    Auto,
    Hand,
    Off,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct SetRainDelay {
    /// 0 lifts it.
    pub hours: Option<f64>,
    /// Or a local time: 2027-06-09 06:00.
    pub until: Option<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Holding {
    Mode {
        output: OutputId,
        mode: Mode,
        /// When the lock that was there at the request was set. No later one is released.
        lock: Option<Timestamp>,
    },
    /// Counted from when it is approved.
    RainFor(Duration),
    RainUntil(Timestamp),
    NoRain,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RainDelayState {
    pub until: String,
    pub by: Name,
    pub since: String,
}

impl RainDelayState {
    pub(crate) fn of(controller: &Controller, now: Now) -> Option<Self> {
        let (delay, site) = (controller.rain_delay(now.wall)?, controller.site());
        Some(Self {
            until: site.local_time(delay.until),
            by: delay.by.clone(),
            since: site.local_time(delay.since),
        })
    }
}

impl Tool for SetOutputMode {
    const SPEC: Spec = Spec::new(
        "set_output_mode",
        "Set an output's mode",
        Drawer::Device,
        Class::Physical,
        "auto: schedules run it. hand: only people do, for a time. off: a maintenance lock; nothing runs it until \
         released. A person must approve.",
    );
    type Output = Done;
}

impl WriteTool for SetOutputMode {
    type Change = Holding;

    fn propose(self, context: &Context) -> Result<Holding, Failure> {
        let output = resolve::output(&context.engine.site(), &self.device_id)?.id;
        // Clients fill unused numbers with zero.
        let mode = match (self.mode, self.duration_minutes.filter(|minutes| *minutes != 0.0)) {
            (ModeName::Auto, None) => Mode::Auto,
            (ModeName::Off, None) => Mode::Off,
            (ModeName::Hand, None) => Mode::Hand(USUAL_HAND),
            (ModeName::Hand, Some(minutes)) => {
                Mode::Hand(duration::from_seconds(minutes * 60.0).map_err(Failure::invalid)?)
            }
            (_, Some(_)) => {
                return Err(Failure::invalid(
                    "Only hand is timed. Auto and off hold until the mode is set again.",
                ));
            }
        };
        Ok(Holding::Mode { output, mode, lock: lock_on(context, output).map(|lock| lock.since) })
    }
}

impl Tool for SetRainDelay {
    const SPEC: Spec = Spec::new(
        "set_rain_delay",
        "Set a rain delay",
        Drawer::Device,
        Class::Physical,
        "Skip scheduled watering, except on sheltered outputs, for up to 30 days. A person must approve.",
    );
    type Output = Done;
}

impl WriteTool for SetRainDelay {
    type Change = Holding;

    fn propose(self, context: &Context) -> Result<Holding, Failure> {
        match (self.hours, self.until.as_deref().map(str::trim).filter(|until| !until.is_empty())) {
            (Some(0.0), None) => Ok(Holding::NoRain),
            (Some(hours), None) => {
                Ok(Holding::RainFor(duration::from_seconds(hours * 3600.0).map_err(Failure::invalid)?))
            }
            (None | Some(0.0), Some(until)) => Ok(Holding::RainUntil(moment(&context.engine.site(), until)?)),
            _ => Err(Failure::invalid("Give either hours or until. Zero hours lifts the delay.")),
        }
    }
}

/// With no offset it is the site's time, and with no time of day the start of that day.
fn moment(site: &Site, text: &str) -> Result<Timestamp, Failure> {
    text.parse()
        .or_else(|_| site.timezone.to_timestamp(text.parse()?))
        .map_err(|_| Failure::invalid("Write until with the year first, like 2027-06-09 06:00."))
}

fn minute(site: &Site, at: Timestamp) -> String {
    site.timezone.to_datetime(at).strftime("%a %Y-%m-%d %H:%M").to_string()
}

fn lock_on(context: &Context, output: OutputId) -> Option<ModeStatus> {
    let status = context.engine.controller().output_status(output, context.engine.now().mono)?;
    status.mode.filter(|taken| taken.mode == Mode::Off)
}

impl Holding {
    /// The lock that this would release. It must be the one of which the approver was told.
    fn released_lock(self, context: &Context) -> Result<Option<ModeStatus>, Failure> {
        let Self::Mode { output, mode: Mode::Auto | Mode::Hand(_), lock: known } = self else {
            return Ok(None);
        };
        match lock_on(context, output) {
            Some(lock) if Some(lock.since) != known => Err(Failure::refused(
                ReasonCode::TargetChanged,
                format!("{} has locked it off since this was asked for.", lock.by),
            )),
            lock => Ok(lock),
        }
    }

    fn rain_until(self, now: Now) -> Option<Timestamp> {
        match self {
            Self::RainFor(length) => Some(now.wall_at(now.mono + length)),
            Self::RainUntil(until) => Some(until),
            Self::NoRain | Self::Mode { .. } => None,
        }
    }

    fn order(self, now: Now, by: &Name) -> Order {
        match self {
            Self::Mode { output, mode, .. } => Order::Mode { output, mode, by: by.clone() },
            _ => Order::RainDelay { until: self.rain_until(now), by: by.clone() },
        }
    }

    fn concerns(self, output: &Output) -> bool {
        match self {
            Self::Mode { output: id, .. } => output.id == id || output.supply == Some(id),
            _ => output.waits_for_rain(),
        }
    }

    /// A line for each active sequence that uses what this holds back or releases.
    fn sequences(self, controller: &Controller, now: Now) -> Vec<String> {
        let site = controller.site();
        let lines = site.sequences.iter().filter_map(|sequence| {
            let start = controller.next_start(sequence.id, now.wall)?;
            let is_used = |output: &&Output| sequence.steps.iter().any(|step| step.output == output.id);
            let used = site.outputs.iter().filter(|output| self.concerns(output)).filter(is_used);
            let names: Vec<_> = used.map(|output| output.name.as_str()).collect();
            (!names.is_empty()).then(|| {
                format!(
                    "{} uses {}, and next starts {}.",
                    sequence.name,
                    names.join(", "),
                    minute(site, start.at)
                )
            })
        });
        lines.collect()
    }
}

impl Change for Holding {
    type Output = Done;

    fn preview(&self, context: &Context) -> Result<Preview, Failure> {
        let (controller, now) = (context.engine.controller(), context.engine.now());
        let site = controller.site();
        let (mut outputs, mut conflicts) = (Vec::new(), Vec::new());
        let summary = match *self {
            Self::Mode { output, mode, .. } => {
                let name = preview::placed(site, site.output(output).ok_or(Refusal::Gone)?);
                conflicts.extend(self.released_lock(context)?.map(|lock| {
                    let since = minute(site, lock.since);
                    format!(
                        "This releases {}'s lock of {since}. Be sure that nobody is working on it.",
                        lock.by
                    )
                }));
                outputs.push(output);
                match mode {
                    Mode::Auto => format!("Put {name} back in auto."),
                    Mode::Hand(length) => format!("Keep automation off {name} for {}.", format(length)),
                    Mode::Off => format!("Switch off {name} and lock it until a person releases it."),
                }
            }
            Self::RainFor(length) => format!("Skip scheduled watering for {}.", format(length)),
            Self::RainUntil(until) => format!("Skip scheduled watering until {}.", minute(site, until)),
            Self::NoRain => "Lift the rain delay.".to_owned(),
        };
        let order = self.order(now, &preview::approver());
        let mut preview = preview::of_order(context, summary, order, &outputs, Duration::ZERO)?;
        conflicts.append(&mut preview.conflicts);
        conflicts.extend(preview::capped(self.sequences(&controller, now)));
        Ok(Preview { conflicts, ..preview })
    }

    async fn apply(self, context: &Context, by: &Name) -> Result<Done, Failure> {
        let (site, now) = (context.engine.site(), context.engine.now());
        self.released_lock(context)?;
        let outcome = carry_out(context, self.order(now, by)).await?;
        let message = match (self, self.rain_until(now)) {
            (Self::Mode { output, mode, .. }, _) => format!("{} is {mode}.", site.output_name(output)),
            (_, Some(until)) => format!("Scheduled watering is skipped until {}.", minute(&site, until)),
            (_, None) => "There is no rain delay. Sequences water again from their next start.".to_owned(),
        };
        Ok(Done { message, outcome })
    }

    fn targets(&self) -> Vec<Target> {
        match *self {
            Self::Mode { output, .. } => vec![Target::Output(output)],
            _ => vec![Target::Site],
        }
    }

    fn event(&self, context: &Context) -> Result<Option<Event>, Failure> {
        Ok(Some(Event::Order(self.order(context.engine.now(), &preview::approver()))))
    }

    fn is_urgent(&self) -> bool {
        matches!(self, Self::Mode { mode: Mode::Off, .. })
    }
}
