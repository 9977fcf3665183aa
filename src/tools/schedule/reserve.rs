//! Reserving an output for later.

use std::time::Duration;

use headgate_control::Refusal;
use headgate_records::schedule::{At, Job, JobId, JobKind, Reservation, Run, Task, Timing};
use headgate_site::{Name, Site, duration};
use jiff::civil::DateTime;
use jiff::{Timestamp, ToSpan};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{JobRow, arguments, check_room, save, targets_of, today, version_of, wording};
use crate::device::{OperateDevice, Operation, WantedState};
use crate::several::given;
use crate::{Change, Class, Context, Drawer, Failure, Preview, Spec, Target, Tool, WriteTool, preview};

/// Unless the output's default run is shorter.
const USUAL_RUN: Duration = Duration::from_mins(5);

#[derive(Default, Deserialize, JsonSchema)]
pub struct ScheduleDeviceControl {
    pub device_id: String,
    /// ISO 8601.
    pub scheduled_time: Option<String>,
    pub state: WantedState,
    pub duration_minutes: Option<f64>,
    pub value: Option<f64>,
    /// Such as sunrise.
    pub solar_event: Option<String>,
    pub solar_offset_minutes: Option<i32>,
    /// daily, mon,thu, 3d or 6h.
    pub repeat: Option<String>,
    pub until: Option<String>,
    #[schemars(skip)]
    pub delay_seconds: Option<f64>,
    #[schemars(skip)]
    pub duration_seconds: Option<f64>,
    #[schemars(skip)]
    pub solar_date_offset_days: Option<u16>,
}

#[derive(Serialize, Deserialize)]
pub struct Reserving(Job);

#[derive(Debug, Serialize)]
pub struct Reserved {
    pub message: String,
    pub scheduler_job_id: JobId,
    #[serde(flatten)]
    pub job: JobRow,
}

impl Tool for ScheduleDeviceControl {
    const SPEC: Spec = Spec::new(
        "schedule_device_control",
        "Reserve an output",
        Drawer::Schedule,
        Class::Physical,
        "Switch an output later, at a clock or solar time, once or repeating until a date. A person must approve.",
    )
    .hiding(&["delay_seconds", "duration_seconds", "solar_date_offset_days"])
    .with_hint(
        "scheduled_time is like 2027-03-31T06:00, in the site's time unless it has an offset; or give delay_seconds. \
         solar_event is sunrise, sunset, solar_noon, civil_dawn or civil_dusk: the next one, or that of \
         scheduled_time's day. With no duration it runs 5 minutes, or the default run if that is shorter. value is \
         for set_value. repeat is daily, weekly, weekdays like \"mon,thu\", whole days like 3d, or 5m to 23h; it \
         needs until, the last day, within 366 days. For a lasting routine, use a sequence.",
    );
    type Output = Reserved;
}

impl WriteTool for ScheduleDeviceControl {
    type Change = Reserving;

    fn propose(self, context: &Context) -> Result<Reserving, Failure> {
        let (site, start) = (context.engine.site(), self.start(context)?);
        let Self { device_id, state, duration_minutes, duration_seconds, value, repeat, until, .. } = self;
        let timing =
            arguments::checked(context, Timing { repeat: arguments::repeat(repeat, until, None)?, ..start })?;
        let switch =
            OperateDevice { device_id, state, duration_minutes, duration_seconds, value, duration: None };
        let (output, run) = match switch.propose(context)? {
            Operation::Off { output } => (output, None),
            Operation::On { output, level, duration, is_default } => {
                let duration = if is_default { duration.min(USUAL_RUN) } else { duration };
                (output, Some(Run { level, duration }))
            }
        };
        let output_name = site.output(output).ok_or(Refusal::Gone)?.name.clone();
        let (version, due) = (version_of(context, output)?, timing.first(&site));
        let task = Task::Switch(Reservation { output, output_name, run, version, due, last: None });
        check_room(context, JobKind::ControlOutput, 1)?;
        let change = Reserving(Job::new(preview::approver(), timing, task));
        change.preview(context)?;
        Ok(change)
    }
}

impl ScheduleDeviceControl {
    fn start(&self, context: &Context) -> Result<Timing, Failure> {
        let (site, now) = (context.engine.site(), context.engine.now().wall);
        let typed = given(self.scheduled_time.clone());
        let Some(event) = given(self.solar_event.clone()) else {
            if self.solar_offset_minutes.is_some_and(|minutes| minutes != 0) {
                return Err(Failure::invalid("solar_offset_minutes needs a solar_event."));
            }
            return match (self.delay_seconds.filter(|seconds| *seconds != 0.0), typed) {
                (Some(seconds), _) => {
                    let delay = duration::from_seconds(seconds).map_err(Failure::invalid)?;
                    Ok(Timing::once_at(&site, now.checked_add(delay).map_err(Failure::invalid)?))
                }
                (None, Some(typed)) if typed.contains(':') => clock_time(&site, &typed),
                (None, _) => {
                    Err(Failure::invalid("Give scheduled_time, with a day and a time, or solar_event."))
                }
            };
        };
        let (event, offset_minutes) = (event.parse().map_err(Failure::invalid)?, self.solar_offset_minutes);
        let at = At::Sun { event, offset_minutes: offset_minutes.unwrap_or(0) };
        let on = |days: u16| Timing {
            date: today(context).saturating_add(i64::from(days).days()),
            at,
            repeat: None,
        };
        Ok(match (self.solar_date_offset_days.filter(|days| *days > 0), typed) {
            (Some(days), _) => on(days),
            (None, Some(typed)) => Timing { date: clock_time(&site, &typed)?.date, at, repeat: None },
            (None, None) => on(u16::from(on(0).first(&site).is_none_or(|first| first <= now))),
        })
    }
}

fn clock_time(site: &Site, typed: &str) -> Result<Timing, Failure> {
    if let Ok(at) = typed.trim().parse::<Timestamp>() {
        return Ok(Timing::once_at(site, at));
    }
    // A named zone with no offset would otherwise be dropped in silence.
    let local = typed.trim().parse::<DateTime>().ok().filter(|_| !typed.contains('['));
    let local = local.ok_or_else(|| Failure::invalid("scheduled_time must be like 2027-03-31T06:00."))?;
    let time = local.time().with().subsec_nanosecond(0).build().map_err(Failure::invalid)?;
    Ok(Timing { date: local.date(), at: At::Clock { time, is_second: false }, repeat: None })
}

impl From<&Reservation> for Operation {
    fn from(&Reservation { output, run, .. }: &Reservation) -> Self {
        match run {
            Some(Run { level, duration }) => Self::On { output, level, duration, is_default: false },
            None => Self::Off { output },
        }
    }
}

/// A reservation and its next time, while that is to come and nothing that it rests on has changed.
pub(super) fn armed<'a>(context: &Context, job: &'a Job) -> Result<(&'a Reservation, Timestamp), Failure> {
    let reservation = job.reservation().ok_or(Refusal::Gone)?;
    if reservation.version != version_of(context, reservation.output)? {
        let message = "The output, or the site's time zone or position, has changed since this was asked.";
        return Err(Failure::refused(crate::ReasonCode::TargetChanged, message));
    }
    let due = reservation.due.filter(|due| *due > context.engine.now().wall);
    Ok((reservation, due.ok_or_else(|| Failure::invalid(format!("That time has passed: {}.", job.timing)))?))
}

impl Change for Reserving {
    type Output = Reserved;

    fn preview(&self, context: &Context) -> Result<Preview, Failure> {
        let (reservation, due) = armed(context, &self.0)?;
        wording::preview(context, &self.0, reservation, due)
    }

    async fn apply(self, context: &Context, by: &Name) -> Result<Reserved, Failure> {
        let (job, site) = (Job { owner: by.clone(), ..self.0 }, context.engine.site());
        armed(context, &job)?;
        let message = format!("Reserved: {}.", wording::describe(&site, &job));
        let row = JobRow::of(&site, &job, context.engine.now().wall);
        save(context, vec![job]).await?;
        Ok(Reserved { message, scheduler_job_id: row.job_id, job: row })
    }

    fn targets(&self) -> Vec<Target> {
        targets_of([&self.0])
    }
}
