//! Measures how long a device's own timer really takes.

use std::time::Duration;

use headgate_control::{Cause, Event, Mono, Order, TRIAL_LEASE, TRIAL_TIMER};
use headgate_hal::Address;
use headgate_records::map::rounded;
use headgate_site::duration::format;
use headgate_site::{Name, OutputId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::spec;
use crate::diagnosis::{About, Finding};
use crate::preview::{Trial, approver, placed};
use crate::{
    Change, Class, Context, Failure, Preview, SiteLock, Spec, Target, Tool, WriteTool, order, resolve,
};

const LOOK_EVERY: Duration = Duration::from_millis(100);
/// A pump's timer is set only 3 s ahead of its valves', so more than this would undo their order.
const TOLERANCE: Duration = Duration::from_millis(1500);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct MeasureTimer {
    pub device_id: String,
}

#[derive(Serialize, Deserialize)]
pub struct TimerTrial(OutputId);

#[derive(Debug, Serialize, Deserialize)]
pub struct TimerMeasured {
    pub asked_sec: f64,
    /// From the order to the first sight of "off". `None` if Headgate had to switch it off.
    pub measured_sec: Option<f64>,
    pub finding: Finding,
}

impl Tool for MeasureTimer {
    /// It holds no lock, since an edit that waited for the trial would hold up every order behind it. The
    /// controller checks the trial's order itself, and an edit of the output ends the trial.
    const SPEC: Spec = spec(
        "measure_timer",
        "Time a device's own timer",
        Class::Physical,
        "Switches an output on once, without its pump, and times the device's own switching off.",
    )
    .locking(SiteLock::None);
    type Output = TimerMeasured;
}

impl WriteTool for MeasureTimer {
    type Change = TimerTrial;

    fn propose(self, context: &Context) -> Result<TimerTrial, Failure> {
        Ok(TimerTrial(resolve::output(&context.engine.site(), &self.device_id)?.id))
    }
}

impl Change for TimerTrial {
    type Output = TimerMeasured;

    fn preview(&self, context: &Context) -> Result<Preview, Failure> {
        let controller = context.engine.controller();
        Trial::of(
            &controller,
            context.engine.now(),
            Event::Order(Order::TryTimer { output: self.0, by: approver() }),
        )?;
        let site = controller.site();
        Ok(Preview::of(format!(
            "Switch {} on, with no pump following it. Its device should switch it off after {}; if it does not, \
             Headgate does after {}.",
            site.output(self.0).map(|output| placed(site, output)).unwrap_or_default(),
            format(TRIAL_TIMER),
            format(TRIAL_LEASE)
        )))
    }

    async fn apply(self, context: &Context, by: &Name) -> Result<TimerMeasured, Failure> {
        let (engine, site) = (&context.engine, context.engine.site());
        let began = engine.now().mono;
        order::carry_out(context, Order::TryTimer { output: self.0, by: by.clone() }).await?;
        let seen_off = self.watch(context).await;
        let ran_out = engine.controller().timer_ran_out(self.0);
        let took = ran_out.map(|at| seen_off.map_or(at, |seen| seen.min(at)).since(began));
        let (about, asked) = (About("timer", site.output_name(self.0)), format(TRIAL_TIMER));
        let mend = "Do not rely on this timer. Check the device's firmware, its settings and the profile's unit of time.";
        let finding = match took {
            Some(took) => {
                let found = format!("told {asked}, it went off by itself after {:.1}s", took.as_secs_f64());
                if took.abs_diff(TRIAL_TIMER) <= TOLERANCE {
                    about.ok(found)
                } else {
                    about.problem(found, mend)
                }
            }
            None if engine.now().mono.since(began) < TRIAL_LEASE => {
                return Err(Failure::failed(
                    "A stop, an order, an edit, a schedule or a lost link came between, so nothing was measured.",
                ));
            }
            None => about.problem(
                format!(
                    "told {asked}, it was not seen off within {}, so Headgate told it to go off",
                    format(TRIAL_LEASE)
                ),
                mend,
            ),
        };
        let measured_sec = took.map(|took| rounded(took.as_secs_f64(), 1));
        Ok(TimerMeasured { asked_sec: TRIAL_TIMER.as_secs_f64(), measured_sec, finding })
    }

    fn targets(&self) -> Vec<Target> {
        vec![Target::Output(self.0)]
    }
}

impl TimerTrial {
    /// Waits for the trial to end. Modbus is polled too seldom to time it, so its relay is read here,
    /// and the result is when that first found it off.
    async fn watch(&self, context: &Context) -> Option<Mono> {
        let (engine, site) = (&context.engine, context.engine.site());
        let relay = site.relay(site.output(self.0)?)?;
        let is_on_trial = || {
            let status = engine.controller().output_status(self.0, engine.now().mono);
            engine.is_running()
                && status.is_some_and(|it| matches!(it.causes[..], [Cause::TimerTrial { .. }]))
        };
        let mut seen_off = None;
        while is_on_trial() {
            if let (Address::Modbus { link, unit }, None) = (&relay.address, seen_off)
                && let Ok(units) = engine.inspector().modbus(link)
                && units.is_on(&relay.profile, *unit, relay.channel).await == Ok(false)
            {
                seen_off = Some(engine.now().mono);
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
        seen_off
    }
}
