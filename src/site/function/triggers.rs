//! Functions that act at a moment, or follow the clock.

use std::time::Duration;

use super::{A_CYCLE, AN_AGE, Days, FunctionId, Started};
use crate::file::function_options::{choices, options};
use crate::{MeasurementRef, Name, OutputId, Percent, TimeOfDay};

choices! {
    pub enum SunEvent { Dawn = "dawn", Sunrise = "sunrise", Sunset = "sunset", Dusk = "dusk" }
    pub enum Slope { Rising = "rising", Falling = "falling", Both = "both" }
    pub enum OnOff { On = "on", Off = "off" }
    pub enum Needs { All = "all", Any = "any" }
}

options! {
    /// It has one of `output`, `off`, `list`, `sequence` and `alarm`.
    pub struct Action {
        /// The output to run
        output: Option<OutputId> = None,
        /// For how long; else the output's default_run
        run: Option<Duration> = None => 0.1..=604_800.0,
        /// Its level, or a motor's position
        level: Percent = Percent::FULL,
        /// The wait before the run
        after: Duration = Duration::ZERO => 0.0..=86_400.0,
        /// The output to take from automation
        off: Option<OutputId> = None,
        /// The action list to carry out
        list: Option<FunctionId> = None,
        /// The sequence to start, active or not
        sequence: Option<Started> = None,
        /// The text of an alarm to raise
        alarm: Option<Name> = None,
    }

    pub struct Fallback {
        /// One of the function's own outputs
        output: OutputId,
        /// Its level or position, or a relay's share of the time
        level: Percent,
    }

    pub struct Point {
        /// The time of day
        at: TimeOfDay,
        /// The value at that time
        value: f64,
    }

    /// It is about one of `sensor`, `output` and the time of day.
    pub struct Condition {
        /// The reading to compare
        sensor: Option<MeasurementRef> = None,
        /// It must be higher than this
        above: Option<f64> = None,
        /// It must be lower than this
        below: Option<f64> = None,
        /// Once met, it stays so until the reading is this far past the limit
        hysteresis: f64 = 0.0 => 0.0..=1e6,
        /// The output to look at
        output: Option<OutputId> = None,
        /// What it must have confirmed
        is: OnOff = OnOff::On,
        /// The time of day from which it is met
        from: Option<TimeOfDay> = None,
        /// And until which
        until: Option<TimeOfDay> = None,
    }

    pub struct DailyTime {
        /// When it acts
        at: TimeOfDay,
        /// On which days
        days: Days = Days::all(),
        /// What it does
        actions: Vec<Action>,
    }

    pub struct DailySpan {
        /// When the outputs come on
        start: TimeOfDay,
        /// When they go off; before start, on the next day
        end: TimeOfDay,
        /// The days on which it starts
        days: Days = Days::all(),
        /// What is on meanwhile
        outputs: Vec<OutputId>,
        /// Their level or position
        level: Percent = Percent::FULL,
    }

    pub struct Interval {
        /// From one start to the next, counted from midnight
        every: Duration => 10.0..=2_592_000.0,
        /// Every start is this much later
        offset: Duration = Duration::ZERO => 0.0..=2_592_000.0,
        /// What it does
        actions: Vec<Action>,
    }

    pub struct Sun {
        /// Dawn and dusk are those of civil twilight
        event: SunEvent,
        /// Acts this long before it
        before: Duration = Duration::ZERO => 0.0..=43_200.0,
        /// Or this long after it
        after: Duration = Duration::ZERO => 0.0..=43_200.0,
        /// On which days
        days: Days = Days::all(),
        /// What it does
        actions: Vec<Action>,
    }

    pub struct Edge {
        /// A contact, or any reading
        sensor: MeasurementRef,
        /// Which crossing of the threshold counts
        edge: Slope = Slope::Rising,
        /// A contact reads 0 or 1
        threshold: f64 = 0.5,
        /// After acting, it ignores edges for this long
        refractory: Duration = Duration::from_secs(5) => 1.0..=604_800.0,
        /// What it does
        actions: Vec<Action>,
        /// When the reading is stale; else the input's own
        max_age: Option<Duration> = None => AN_AGE,
        /// Done once when it turns stale
        on_stale: Vec<Action> = Vec::new(),
    }

    pub struct OutputChange {
        /// The output to watch
        output: OutputId,
        /// The state that it must confirm
        turns: OnOff = OnOff::On,
        /// After acting, it ignores changes for this long
        refractory: Duration = Duration::from_secs(1) => 1.0..=604_800.0,
        /// What it does
        actions: Vec<Action>,
    }

    pub struct OutputLevel {
        /// The output to watch; off is level 0
        output: OutputId,
        /// Acts when its level comes to be higher than this
        above: Option<f64> = None => 0.0..=100.0,
        /// And lower than this
        below: Option<f64> = None => 0.0..=100.0,
        /// After acting, it ignores changes for this long
        refractory: Duration = Duration::from_secs(1) => 1.0..=604_800.0,
        /// What it does
        actions: Vec<Action>,
    }

    pub struct Curve {
        /// Outputs with levels, or motors
        outputs: Vec<OutputId>,
        /// Levels from 0 to 100 through the day, joined by straight lines
        points: Vec<Point>,
    }

    pub struct ActionList {
        /// What it does when another function calls it
        actions: Vec<Action>,
    }

    pub struct Conditional {
        /// The conditions
        when: Vec<Condition>,
        /// How many of them must be met
        needs: Needs = Needs::All,
        /// And for how long, without a break
        sustain: Duration = Duration::ZERO => 0.0..=86_400.0,
        /// How often they are looked at
        period: Duration = Duration::from_secs(10) => 1.0..=3600.0,
        /// Outputs that are on for as long as the rule is met
        hold: Vec<OutputId> = Vec::new(),
        /// Their level or position
        level: Percent = Percent::FULL,
        /// Done when the rule comes to be met
        actions: Vec<Action> = Vec::new(),
        /// Done when it no longer is
        afterwards: Vec<Action> = Vec::new(),
        /// The least time from doing actions to doing them again; it outlasts a restart
        refractory: Duration = Duration::from_mins(10) => 1.0..=604_800.0,
        /// Does actions again after each refractory, while the rule is met
        repeat: bool = false,
        /// When a reading is stale; else its input's own
        max_age: Option<Duration> = None => AN_AGE,
        /// What held outputs do while the rule cannot be decided; else off
        fallback: Vec<Fallback> = Vec::new(),
        /// One on and off of a relay that falls back to a share of the time
        cycle: Duration = Duration::from_mins(10) => A_CYCLE,
        /// Done once when a reading turns stale
        on_stale: Vec<Action> = Vec::new(),
    }
}

/// The value at this time since midnight. After the day's last point it heads for the first.
pub fn value_on(points: &[Point], time: Duration) -> Option<f64> {
    let day = crate::DAY.as_secs_f64();
    let since =
        |point: &Point| (time.as_secs_f64() - point.at.since_midnight().as_secs_f64()).rem_euclid(day);
    let by_age = |a: &&Point, b: &&Point| since(a).total_cmp(&since(b));
    let (last, next) = (points.iter().min_by(by_age)?, points.iter().max_by(by_age)?);
    Some(last.value + (next.value - last.value) * since(last) / last.at.until(next.at).as_secs_f64())
}
