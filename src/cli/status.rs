//! What the site is doing, and what it has done.

use anyhow::Result;
use headgate_control::{ClockTrust, Commanded, MotorStatus, Voucher};
use headgate_engine::Quality;
use headgate_hal::Reported;
use headgate_store::Folder;
use headgate_tools::device::{OutputState, RainDelayState};
use headgate_tools::function::FunctionState;
use headgate_tools::measurement::{MeasurementState, SensorState};
use headgate_tools::people::{GetRunLog, GetStatus, Status, TrustClock};
use headgate_tools::system::SequenceState;

use super::arguments::{Format, Listing};
use super::print::seconds;
use super::session::Session;
use super::{control, print};

pub fn status(folder: &Folder, format: Format) -> Result<()> {
    let status = Session::open(folder)?.call(&GetStatus {})?;
    if format.json {
        return print::json(&status);
    }
    headlines(&status).iter().try_for_each(print::line)?;
    section(
        ["output", "place", "commanded", "reported", "ends in", "why"],
        status.outputs.iter().map(output_row),
    )?;
    section(["input", "place", "measurement", "value", "age"], status.sensors.iter().flat_map(sensor_rows))?;
    section(["sequence", "state", "next start"], status.sequences.iter().map(sequence_row))?;
    section(["function", "type", "state", "next start"], status.functions.iter().map(function_row))
}

fn section<const N: usize>(heading: [&str; N], rows: impl Iterator<Item = [String; N]>) -> Result<()> {
    let mut rows = rows.peekable();
    if rows.peek().is_none() { Ok(()) } else { print::line("").and_then(|()| print::table(heading, rows)) }
}

fn headlines(status: &Status) -> Vec<String> {
    let mut lines = vec![format!("{}, {}", status.site, print::local(&status.local_time))];
    lines.extend(status.stop.iter().map(|stop| {
        let (what, since) = (stop.scope.subject(), print::local(&stop.since));
        format!("STOPPED  {what} was stopped by {} at {since}. `headgate resume` releases it.", stop.by)
    }));
    lines.extend(status.rain_delay.iter().map(|delay| format!("RAIN     {}", describe_rain(delay))));
    lines.extend(status.alarms.iter().map(|alarm| {
        let clearing = match &alarm.acknowledged_by {
            Some(by) => format!("; acknowledged by {by}"),
            None if alarm.cause_is_over => format!("; `headgate ack {}` clears it", alarm.number.0),
            None => String::new(),
        };
        let (number, severity, since) = (alarm.number.0, alarm.severity.word(), print::local(&alarm.since));
        format!("ALARM    {} (number {number}, {severity}, since {since}{clearing})", alarm.message)
    }));
    if status.clock == ClockTrust::Waiting {
        lines.push(format!("CLOCK    {}", describe_clock(status.clock)));
    }
    let waiting = status.waiting_requests.filter(|count| *count > 0);
    lines.extend(waiting.map(|count| format!("WAITING  {count} to decide; see `headgate approvals`.")));
    lines
}

fn describe_rain(delay: &RainDelayState) -> String {
    let (until, since) = (print::local(&delay.until), print::local(&delay.since));
    format!("Scheduled watering is skipped until {until}, set by {} at {since}.", delay.by)
}

pub fn rain_delay(folder: &Folder) -> Result<()> {
    let delay = Session::open(folder)?.call(&GetStatus {})?.rain_delay;
    print::line(delay.as_ref().map_or("There is no rain delay.".to_owned(), describe_rain))
}

fn describe_motor(motor: MotorStatus) -> String {
    let position =
        motor.estimated_position.map_or("position unknown".to_owned(), |at| format!("about {at} open"));
    match motor.moving.zip(motor.wanted_position) {
        Some((direction, wanted)) => format!("{position}, {} for {wanted}", direction.word()),
        None => position,
    }
}

fn output_row(output: &OutputState) -> [String; 6] {
    let commanded = match output.commanded {
        Some(Commanded::On) => "on",
        Some(Commanded::Off) => "off",
        None => "not yet",
    };
    let reported = match output.reported {
        Reported::On => "on",
        Reported::Off => "off",
        Reported::Unknown => "unknown",
    };
    let why = [
        output.motor.map(describe_motor),
        output.reason.clone(),
        output.blocked.clone(),
        match (&output.mode_until, &output.mode_since) {
            (Some(until), _) => Some(format!("in hand until {}", print::local(until))),
            (None, since) => since.as_ref().map(|since| format!("locked since {}", print::local(since))),
        },
        output.stopped.then(|| "stopped".to_owned()),
        output.held_back_sec.map(|left| format!("sequences held back for {}", seconds(left))),
        output.fault.clone(),
    ];
    [
        output.name.to_string(),
        output.place.clone().unwrap_or_default(),
        output.commanded_level.map_or(commanded.to_owned(), |level| level.to_string()),
        output.reported_level.map_or(reported.to_owned(), |level| level.to_string()),
        output.ends_in_sec.map(seconds).unwrap_or_default(),
        why.into_iter().flatten().collect::<Vec<_>>().join("; "),
    ]
}

fn sensor_rows(sensor: &SensorState) -> impl Iterator<Item = [String; 5]> {
    sensor.measurements.iter().map(|reading: &MeasurementState| {
        let value = match (reading.value, &reading.fault) {
            (Some(value), _) => format!("{value} {}", reading.unit),
            (None, Some(fault)) => format!("none: {fault}"),
            (None, None) if reading.quality == Quality::Stale => "none: stale".to_owned(),
            (None, None) => "none yet".to_owned(),
        };
        let (place, age) =
            (sensor.place.clone().unwrap_or_default(), reading.age_sec.map(seconds).unwrap_or_default());
        [sensor.name.to_string(), place, reading.measurement.to_string(), value, age]
    })
}

fn sequence_row(sequence: &SequenceState) -> [String; 3] {
    let state = match &sequence.running {
        Some(pass) => match &pass.waiting {
            Some(why) => format!("waiting: {why}"),
            None => format!("running, ends in {}", seconds(pass.ends_in_sec)),
        },
        None if sequence.active => "active".to_owned(),
        None => "inactive".to_owned(),
    };
    [sequence.name.to_string(), state, sequence.next_start.as_deref().map(print::local).unwrap_or_default()]
}

fn function_row(function: &FunctionState) -> [String; 4] {
    let state = match function {
        FunctionState { active: false, .. } => "inactive".to_owned(),
        FunctionState { stale_sensors, .. } if !stale_sensors.is_empty() => {
            format!("no reading of {}", stale_sensors.join(" or "))
        }
        FunctionState { running: true, .. } => "running".to_owned(),
        _ => "active".to_owned(),
    };
    let next_start = function.next_start.as_deref().map(print::local).unwrap_or_default();
    [function.name.to_string(), function.r#type.clone(), state, next_start]
}

pub fn log(folder: &Folder, device_id: Option<String>, listing: &Listing) -> Result<()> {
    let entries = Session::open(folder)?.call(&GetRunLog { device_id, limit: Some(listing.limit) })?.entries;
    if listing.format.json {
        return print::json(&entries);
    }
    print::table(
        ["time", "what happened"],
        entries.into_iter().rev().map(|entry| [print::local(&entry.at), entry.sentence]),
    )
}

pub fn why(folder: &Folder, device_id: String, hours: Option<u32>, format: Format) -> Result<()> {
    let explained =
        Session::open(folder)?.call(&headgate_tools::device::ExplainOutput { device_id, hours })?;
    if format.json {
        return print::json(&explained);
    }
    explained.answer.iter().chain(&explained.schedules).try_for_each(print::line)?;
    match explained.history {
        None => print::line("The run log cannot be read."),
        Some(history) if history.is_empty() => Ok(()),
        Some(history) => {
            print::line("")?;
            let rows = history.into_iter().rev().map(|moment| [print::local(&moment.at), moment.sentence]);
            print::table(["time", "what happened"], rows)
        }
    }
}

pub fn clock(folder: &Folder, trust: bool) -> Result<()> {
    let mut session = Session::open(folder)?;
    let status = session.call(&GetStatus {})?;
    print::line(format!("It is {} at {}.", status.local_time, status.site))?;
    if trust {
        control::report(session.call(&TrustClock {})?)
    } else {
        print::line(describe_clock(status.clock))
    }
}

fn describe_clock(trust: ClockTrust) -> &'static str {
    match trust {
        ClockTrust::Waiting => {
            "Scheduled starts wait for NTP. If the time is right, run `headgate clock --trust`."
        }
        ClockTrust::Assumed => {
            "Nothing has vouched for this time. If it is right, run `headgate clock --trust`."
        }
        ClockTrust::Vouched(Voucher::Ntp) => "NTP vouches for it.",
        ClockTrust::Vouched(Voucher::Rtc) => "The real-time clock vouches for it.",
        ClockTrust::Vouched(Voucher::Person) => "A person has vouched for it.",
    }
}
