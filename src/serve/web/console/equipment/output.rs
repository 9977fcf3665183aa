//! One output: its state, why, and what a person can tell it.

use std::time::Duration;

use askama::Template;
use headgate_control::{Cause, Commanded, Direction, Ending, Role};
use headgate_hal::Reported;
use headgate_records::map::rounded;
use headgate_site::{Name, OutputId, OutputKind};
use headgate_tools::device::{ModeName, OperateDevice};
use headgate_tools::people::LiveOutput;
use jiff::Timestamp;

use super::{Badge, Words, kind_label, moment, reasons};
use crate::web::console::{FormToken, Formats, Person};

#[derive(Template)]
#[template(path = "equipment/output.html")]
pub struct OutputView {
    t: Words,
    f: Formats,
    /// `None` for one who may not control.
    token: Option<FormToken>,
    pub id: OutputId,
    pub name: Name,
    heading: String,
    pub kind: &'static str,
    pub place: Option<String>,
    pub state: Badge,
    marks: Vec<Badge>,
    pub commanded: String,
    pub reported: String,
    lines: Vec<String>,
    fault: Option<String>,
    /// Its start and end, unless a loop keeps renewing it.
    run: Option<(Timestamp, Timestamp)>,
    pub is_on: bool,
    pub is_in_trouble: bool,
    control: Control,
    minutes: f64,
    mode: ModeName,
    locked_by: Option<Name>,
    is_brief: bool,
}

impl askama::filters::HtmlSafe for OutputView {}

#[derive(Clone, Copy, PartialEq)]
enum Control {
    Switch,
    /// With the percentage to offer.
    Level(u8),
    Position(u8),
    /// Its valves run it.
    Jog,
}

impl OutputView {
    pub fn new(person: &Person, output: &LiveOutput) -> Self {
        let (t, f, state) = (Words(person.language()), person.formats(), &output.state);
        let is_valve = matches!(state.kind, OutputKind::Valve | OutputKind::Master);
        let word = |is_on| match (is_on, is_valve) {
            (true, true) => t.open(),
            (false, true) => t.closed(),
            (true, false) => t.on(),
            (false, false) => t.off(),
        };
        let told_on = state.commanded.map(|commanded| commanded == Commanded::On);
        let said_on = (state.reported != Reported::Unknown).then_some(state.reported == Reported::On);
        let (commanded, reported) =
            (told_on.map_or_else(|| t.not_told(), word), said_on.map_or_else(|| t.unknown(), word));
        let agrees = said_on.is_some() && said_on == told_on;
        let badge = match (&state.motor, state.commanded_level) {
            _ if said_on.is_none() => Badge::new("warning", t.unknown()),
            _ if !agrees => {
                Badge::new(if state.fault.is_some() { "bad" } else { "warning" }, t.unconfirmed())
            }
            (Some(motor), _) => match (motor.moving, motor.estimated_position) {
                (Some(Direction::Opening), _) => Badge::new("active", t.opening()),
                (Some(Direction::Closing), _) => Badge::new("active", t.closing()),
                (None, Some(position)) => Badge::new("idle", t.position(u8::from(position))),
                (None, None) => Badge::new("warning", t.position_unknown()),
            },
            _ if said_on == Some(false) => Badge::new("idle", reported.clone()),
            (None, Some(level)) => Badge::new("active", format!("{reported} · {}%", u8::from(level))),
            (None, None) => Badge::new("active", reported.clone()),
        };

        let mut lines = Vec::from_iter((!agrees).then(|| t.told(&commanded, &reported)));
        lines.extend(why(t, &f, output));
        let is_renewed =
            |cause: &Cause| matches!(cause, Cause::Function { role: Role::Hold | Role::Protection, .. });
        let end = moment(state.ends_at.as_ref()).filter(|_| !output.causes.iter().all(is_renewed));
        let position = state.motor.as_ref().map(|motor| motor.wanted_position.or(motor.estimated_position));
        Self {
            token: person.may_call::<OperateDevice>().then(|| person.form_token()),
            id: state.device_id,
            name: state.name.clone(),
            heading: state.name.to_string(),
            kind: kind_label(t.0, state.kind),
            place: state.place.clone(),
            state: badge,
            marks: marks(t, &f, output),
            commanded,
            reported,
            lines,
            fault: state.fault.as_ref().map(|fault| format!("{} {fault}.", state.name)),
            run: end.map(|end| (moment(state.started_at.as_ref()).unwrap_or(f.now), end)),
            is_on: told_on == Some(true) || said_on == Some(true),
            is_in_trouble: state.fault.is_some() || said_on.is_none(),
            control: match position {
                Some(position) => Control::Position(position.map_or(50, u8::from)),
                None if output.follows_valves => Control::Jog,
                None if output.takes_level => Control::Level(state.commanded_level.map_or(100, u8::from)),
                None => Control::Switch,
            },
            minutes: rounded(output.default_run.as_secs_f64() / 60.0, 2),
            mode: state.mode,
            locked_by: state.mode_by.clone().filter(|_| state.mode == ModeName::Off),
            is_brief: false,
            t,
            f,
        }
    }

    /// With no control but "Turn off".
    pub fn brief(self) -> Self {
        Self { is_brief: true, ..self }
    }

    pub fn headed(self, heading: &str) -> Self {
        Self { heading: heading.to_owned(), ..self }
    }

    /// In brief, the first line about it takes the place of its kind.
    fn subtitle(&self) -> String {
        let first = self.lines.first().filter(|_| self.is_brief).map_or(self.kind, String::as_str);
        let innermost = self.place.as_deref().and_then(|place| place.rsplit(" > ").next());
        innermost.map_or_else(|| first.to_owned(), |place| format!("{first} · {place}"))
    }

    fn further_lines(&self) -> &[String] {
        self.lines.get(usize::from(self.is_brief)..).unwrap_or_default()
    }

    fn percent(&self) -> Option<u8> {
        match self.control {
            Control::Level(percent) | Control::Position(percent) => Some(percent),
            Control::Switch | Control::Jog => None,
        }
    }

    pub fn follows_valves(&self) -> bool {
        self.control == Control::Jog
    }

    fn off_label(&self) -> String {
        if matches!(self.control, Control::Position(_)) { self.t.halt() } else { self.t.turn_off() }
    }

    /// The value, label, whether it is the present one, and what to ask first.
    fn modes(&self) -> [(&'static str, String, bool, Option<String>); 3] {
        let t = self.t;
        let release = self.locked_by.as_ref().map(|user| t.release_question(&self.name, user));
        [
            ("auto", t.auto(), self.mode == ModeName::Auto, release.clone()),
            ("hand", t.hand(), self.mode == ModeName::Hand, release),
            ("off", t.lock(), self.mode == ModeName::Off, Some(t.lock_question(&self.name))),
        ]
    }
}

fn why(t: Words, f: &Formats, output: &LiveOutput) -> Vec<String> {
    let mut parts: Vec<_> = output.causes.iter().map(|cause| reasons::cause(t.0, cause)).collect();
    parts.extend(output.waits_for_pump.then(|| t.closing_after_pump()));
    let on_for = output.state.seconds_on.filter(|seconds| *seconds >= 60);
    parts.extend(on_for.map(|seconds| t.on_for(f.duration(Duration::from_secs(seconds / 60 * 60)))));
    // The marks tell of these.
    let blocked = output.blocked.as_ref().filter(|why| {
        !matches!(
            why,
            Ending::Stopped { .. } | Ending::HeldBack | Ending::InHand { .. } | Ending::Locked { .. }
        )
    });
    let held_back = output.state.held_back_sec.map(|seconds| Duration::from_mins(seconds.div_ceil(60)));
    let lines = [
        (!parts.is_empty()).then(|| parts.join(" · ")),
        blocked.map(|why| reasons::ending(t.0, why)),
        held_back.map(|left| t.held_back(f.duration(left))),
    ];
    lines.into_iter().flatten().collect()
}

fn marks(t: Words, f: &Formats, output: &LiveOutput) -> Vec<Badge> {
    let state = &output.state;
    let mode = match state.mode {
        ModeName::Auto => None,
        ModeName::Hand => {
            Some(moment(state.mode_until.as_ref()).map_or_else(|| t.hand(), |at| t.in_hand_until(f.when(at))))
        }
        ModeName::Off => state.mode_by.as_ref().map(|user| t.locked_by(user)),
    };
    let stopped = state.stopped.then(|| Badge::new("bad", t.stopped()));
    stopped.into_iter().chain(mode.map(|text| Badge::new("warning", text))).collect()
}
