//! Each thing as the keys and values that the file has for it. Export and diff both build on this.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt::Display;
use std::time::Duration;

use headgate_hal::{Link, Parity, Profile};
use toml_writer::{ToTomlValue, TomlStringBuilder};

use super::{buses, places, points, schedule, steps};
use crate::{
    Board, Bus, Input, InputId, MeasurementRef, Name, Output, OutputId, Place, PlaceId, PumpTiming, Sequence,
    Site, Step, StepMode, Weekday, Window, duration,
};

#[derive(PartialEq)]
pub struct Setting {
    /// Set for the keys of a `[sequence.on.DAY]`, which come last.
    pub day: Option<Weekday>,
    pub key: Cow<'static, str>,
    pub value: Value,
    /// The value is the default, which a file leaves out.
    pub implied: bool,
}

/// Already written as TOML.
#[derive(PartialEq)]
pub enum Value {
    Plain(String),
    Secret(String),
    Steps(Vec<String>),
}

#[derive(Default, PartialEq)]
pub struct Settings(pub Vec<Setting>);

impl Settings {
    pub(super) fn put(mut self, key: &'static str, value: Option<Value>, implied: bool) -> Self {
        self.0.extend(value.map(|value| Setting { day: None, key: key.into(), value, implied }));
        self
    }

    pub(super) fn bare(self, key: &'static str, value: Option<impl Display>) -> Self {
        self.put(key, value.map(|value| Value::Plain(value.to_string())), false)
    }

    pub(super) fn text(self, key: &'static str, value: Option<impl Display>) -> Self {
        self.bare(key, value.map(string))
    }

    pub(super) fn text_or_default(self, key: &'static str, value: impl Display, implied: bool) -> Self {
        self.put(key, Some(Value::Plain(string(value))), implied)
    }

    pub(super) fn duration(self, key: &'static str, value: Duration, default: Duration) -> Self {
        self.text_or_default(key, duration::format(value), value == default)
    }

    fn ai_enabled(self, hidden: bool) -> Self {
        self.put(points::AI_ENABLED, Some(Value::Plain((!hidden).to_string())), !hidden)
    }

    /// The edges come as a pair, so that each can be understood without looking elsewhere.
    fn window(mut self, window: Window, usual: Option<Window>) -> Self {
        let none = || schedule::NONE.to_owned();
        if usual.is_none_or(|usual| (usual.start, usual.end) != (window.start, window.end)) {
            let end =
                window.end.map(|end| end.to_string()).or(usual.and_then(|usual| usual.end).map(|_| none()));
            self = self.text("start", Some(window.start)).text("end", end);
        }
        let differs = window.every != usual.and_then(|usual| usual.every);
        self.text("every", differs.then(|| window.every.map_or_else(none, duration::format)))
    }
}

pub fn string(text: impl Display) -> String {
    TomlStringBuilder::new(&text.to_string()).as_basic().to_toml_value()
}

pub fn day_key(day: Weekday) -> String {
    day.short_name().to_lowercase()
}

pub fn array(items: impl IntoIterator<Item = impl Display>) -> String {
    format!("[{}]", items.into_iter().map(string).collect::<Vec<_>>().join(", "))
}

pub(super) fn word<T: PartialEq>(words: &[(&'static str, T)], value: T) -> &'static str {
    words.iter().find(|(_, other)| *other == value).map_or("", |(word, _)| word)
}

pub fn general(site: &Site) -> Settings {
    let settings = Settings::default()
        .text("timezone", site.timezone.iana_name())
        .bare("latitude", site.position.map(|position| position.latitude.to_toml_value()))
        .bare("longitude", site.position.map(|position| position.longitude.to_toml_value()))
        .text("public_url", site.public_url.as_ref())
        .text("oauth_issuer", site.oauth.as_ref().map(|oauth| &oauth.issuer))
        .text("oauth_revocation_list", site.oauth.as_ref().and_then(|oauth| oauth.revocation_list.as_ref()));
    let settings = super::notify::describe_publishing(settings, site);
    let settings = super::teams::describe(settings, site);
    let settings = super::forecast::describe(settings, site);
    let settings = settings.put(
        "audit_days",
        Some(Value::Plain(site.audit_days.to_string())),
        site.audit_days == Site::default().audit_days,
    );
    super::pi::stop_button_settings(settings, site.stop_button.as_ref()).put(
        "history_mb",
        Some(Value::Plain(site.history_limit.0.to_string())),
        site.history_limit == Site::default().history_limit,
    )
}

pub fn bus(bus: &Bus) -> Settings {
    let kind = |word| Settings::default().text("kind", Some(word));
    match &bus.link {
        Link::ModbusTcp { address } => kind(buses::MODBUS_TCP).text("address", Some(address)),
        Link::ModbusRtuOverTcp { address, frame_gap } => kind(buses::MODBUS_RTU_OVER_TCP)
            .text("address", Some(address))
            .duration("frame_gap", *frame_gap, Duration::ZERO),
        Link::ModbusRtu { port, baud, parity, stop_bits, frame_gap } => kind(buses::MODBUS_RTU)
            .text("port", Some(port.display()))
            .bare("baud", Some(baud))
            .text_or_default("parity", word(buses::PARITIES, *parity), *parity == Parity::default())
            .put(
                "stop_bits",
                Some(Value::Plain(stop_bits.to_string())),
                *stop_bits == buses::DEFAULT_STOP_BITS,
            )
            .duration("frame_gap", *frame_gap, Duration::ZERO),
        Link::Mqtt { host, port, login, tls } => {
            let scheme = if tls.is_some() { "mqtts" } else { "mqtt" };
            let identity = tls.as_ref().and_then(|tls| tls.identity.as_ref());
            let password = login.iter().map(|login| &login.password).find(|password| !password.is_empty());
            kind(buses::MQTT)
                .text("url", Some(format_args!("{scheme}://{}", buses::join(host, *port))))
                .text("username", login.as_ref().map(|login| &login.username))
                .put("password", password.map(string).map(Value::Secret), false)
                .text("ca_file", tls.as_ref().and_then(|tls| Some(tls.ca_file.as_ref()?.display())))
                .text("cert_file", identity.map(|identity| identity.cert_file.display()))
                .text("key_file", identity.map(|identity| identity.key_file.display()))
        }
    }
}

/// One line for each key of the profile and of its `protocol`, and for each measurement.
pub fn profile(profile: &Profile) -> Settings {
    let setting = |(key, value): (String, toml::Value)| {
        let value = match value {
            toml::Value::Array(items) if matches!(&*key, "measurement" | "setup") => {
                Value::Steps(items.iter().map(toml::Value::to_string).collect())
            }
            value => Value::Plain(value.to_string()),
        };
        Setting { day: None, key: key.into(), value, implied: false }
    };
    let flattened = |(key, value): (String, toml::Value)| match value {
        toml::Value::Table(table) => {
            table.into_iter().map(|(own, value)| (format!("{key}.{own}"), value)).collect()
        }
        value => vec![(key, value)],
    };
    let table: toml::Table = profile.text().parse().unwrap_or_default();
    Settings(table.into_iter().flat_map(flattened).map(setting).collect())
}

pub fn board(board: &Board) -> Settings {
    let settings = Settings::default()
        .text("profile", Some(&board.profile))
        .text("bus", board.bus.as_ref())
        .bare("unit", board.unit)
        .text("topic", board.topic.as_ref())
        .text("chip", board.chip.as_ref());
    super::pi::board_settings(settings, board.pi.as_ref())
}

/// Describes the things that refer to others by id.
pub struct Describer<'a> {
    places: HashMap<PlaceId, &'a Name>,
    outputs: HashMap<OutputId, &'a Name>,
    inputs: HashMap<InputId, &'a Name>,
}

impl<'a> Describer<'a> {
    /// A thing goes by its name in the last of `sites` that has it.
    pub fn new(sites: &[&'a Site]) -> Self {
        let places = sites.iter().flat_map(|site| &site.places).map(|place| (place.id, &place.name));
        let outputs = sites.iter().flat_map(|site| &site.outputs).map(|output| (output.id, &output.name));
        let inputs = sites.iter().flat_map(|site| &site.inputs).map(|input| (input.id, &input.name));
        Self { places: places.collect(), outputs: outputs.collect(), inputs: inputs.collect() }
    }

    pub fn place(&self, place: &Place) -> Settings {
        Settings::default()
            .text("kind", Some(word(places::KINDS, place.kind)))
            .text("in", self.place_name(place.parent))
    }

    pub fn output(&self, output: &Output) -> Settings {
        let max_on = output.max_on.limit().map_or(points::CONTINUOUS.to_owned(), duration::format);
        let settings = Settings::default()
            .text("kind", Some(output.kind.word()))
            .text("place", self.place_name(output.place))
            .text("board", Some(&output.board))
            .bare("channel", Some(output.channel))
            .text("polarity", output.polarity.map(|polarity| word(points::POLARITIES, polarity)))
            .text("supply", output.supply.map(|pump| self.output_name(pump)))
            .text_or_default("max_on", max_on, output.max_on == output.kind.default_max_on())
            .duration("default_run", output.default_run, output.kind.default_run(output.max_on))
            .bare("watts", output.watts)
            .ai_enabled(output.hidden_from_ai)
            .bare("sheltered", output.sheltered.then_some(true));
        let settings = self.water(settings, &output.water);
        if let Some(motor) = output.motor {
            return settings
                .bare("close_channel", Some(motor.close_channel))
                .text("travel", Some(duration::format(motor.travel)))
                .duration("reverse_pause", motor.reverse_pause, crate::Motor::DEFAULT_PAUSE)
                .bare("safe_position", motor.safe_position.map(u8::from));
        }
        let Some(pump) = output.pump else { return settings };
        let usual = PumpTiming::default();
        settings
            .duration("lead", pump.lead, usual.lead)
            .duration("lag", pump.lag, usual.lag)
            .duration("rest", pump.rest, usual.rest)
    }

    pub fn input(&self, input: &Input) -> Settings {
        Settings::default()
            .text("place", self.place_name(input.place))
            .text("board", Some(&input.board))
            .duration("every", input.every, Input::DEFAULT_EVERY)
            .text("max_age", input.max_age.map(duration::format))
            .ai_enabled(input.hidden_from_ai)
    }

    pub fn sequence(&self, sequence: &Sequence) -> Settings {
        let days: Vec<_> = sequence.enabled_days().collect();
        let usual_window = usual_window(sequence, if days.is_empty() { &Weekday::ALL } else { &days });
        let settings = Settings::default()
            .bare("active", Some(sequence.active))
            .put("days", Some(Value::Plain(array(days.iter().copied().map(day_key)))), days == Weekday::ALL)
            .window(usual_window, None)
            .duration("overlap", sequence.overlap, Duration::ZERO)
            .put("steps", Some(Value::Steps(self.entries(&sequence.steps))), false);
        let mut settings = self.watering(settings, &sequence.watering);

        // In a weekday's list, a step is off by being left out; a whole-pass step is not.
        let day_entries = |mut steps: Vec<Step>| {
            steps.retain(|step| step.enabled || step.mode != StepMode::Single);
            self.entries(&steps)
        };
        let usual_entries = day_entries(sequence.steps.clone());
        for weekday in Weekday::ALL {
            let day = sequence.day(weekday);
            let never_set = !day.enabled && day.window == Window::default();
            let entries = (!day.overrides.is_empty()).then(|| day_entries(sequence.steps_on(weekday)));
            let own = Settings::default()
                .window(if never_set { usual_window } else { day.window }, Some(usual_window))
                .put("steps", entries.filter(|entries| *entries != usual_entries).map(Value::Steps), false);
            settings.0.extend(own.0.into_iter().map(|setting| Setting { day: Some(weekday), ..setting }));
        }
        settings
    }

    /// Neighbours that switch together and differ in nothing else share an entry.
    fn entries(&self, steps: &[Step]) -> Vec<String> {
        let mut entries: Vec<Vec<&Step>> = Vec::new();
        for step in steps {
            match entries.last_mut() {
                Some(entry) if entry.iter().all(|other| share_an_entry(other, step)) => entry.push(step),
                _ => entries.push(vec![step]),
            }
        }
        let mut uses = HashMap::new();
        for group in entries.iter().filter_map(|entry| group_of(entry[0])) {
            *uses.entry(group.key()).or_insert(0) += 1;
        }
        let write = |(index, entry): (usize, &Vec<&Step>)| {
            let unnamed = |group: &Name| {
                entry.len() > 1 && uses[group.key()] == 1 && group.as_str() == steps::unnamed_group(index)
            };
            self.entry(entry, group_of(entry[0]).filter(|group| !unnamed(group)))
        };
        entries.iter().enumerate().map(write).collect()
    }

    fn entry(&self, members: &[&Step], group: Option<&Name>) -> String {
        let step = members[0];
        let time = |key, time| format!("{key} = {}", string(duration::format(time)));
        let mut pairs =
            vec![format!("outputs = {}", array(members.iter().map(|step| self.output_name(step.output))))];
        match step.mode {
            StepMode::Single => pairs.push(time("run", step.run)),
            StepMode::WholePass { lead, lag } => {
                pairs.push("whole_pass = true".to_owned());
                let margins =
                    [("lead", lead), ("lag", lag)].into_iter().filter(|(_, margin)| !margin.is_zero());
                pairs.extend(margins.map(|(key, margin)| time(key, margin)));
            }
        }
        pairs.extend(group.map(|group| format!("group = {}", string(group))));
        pairs.extend(step.label.as_ref().map(|label| format!("label = {}", string(label))));
        pairs.extend((!step.enabled).then(|| "enabled = false".to_owned()));
        format!("{{ {} }}", pairs.join(", "))
    }

    pub fn measurement(&self, of: &MeasurementRef) -> String {
        format!("{}.{}", self.input_name(of.input), of.measurement)
    }

    pub(super) fn input_name(&self, input: InputId) -> &'a str {
        self.inputs.get(&input).map_or("", |name| name.as_str())
    }

    fn place_name(&self, place: Option<PlaceId>) -> Option<&'a Name> {
        self.places.get(&place?).copied()
    }

    /// Empty, as no real name is, for an output that is gone.
    pub(super) fn output_name(&self, output: OutputId) -> &'a str {
        self.outputs.get(&output).map_or("", |name| name.as_str())
    }
}

/// The window that most of `days` have.
fn usual_window(sequence: &Sequence, days: &[Weekday]) -> Window {
    let windows = || days.iter().map(|day| sequence.day(*day).window);
    windows()
        .min_by_key(|window| Reverse(windows().filter(|other| other == window).count()))
        .unwrap_or_default()
}

fn group_of(step: &Step) -> Option<&Name> {
    step.group.as_ref().filter(|_| step.mode == StepMode::Single)
}

fn share_an_entry(a: &Step, b: &Step) -> bool {
    let together = a.mode != StepMode::Single || (a.group.is_some() && a.group == b.group && a.run == b.run);
    together && a.output != b.output && (a.mode, a.enabled, &a.label) == (b.mode, b.enabled, &b.label)
}
