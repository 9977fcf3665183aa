//! The nursery as a site file, with a meter, a well, a weather station and a doser.

use headgate_hal::Fault;
use headgate_site::{OutputKind, Site, file};

use super::rig::Rig;
use super::sites::{add_output, daily, id, person, sequence_id};
use super::{ms, time};
use crate::{Event, Order, PassAction, Refusal, Sample};

pub const METER: usize = 0;
pub const WELL: usize = 1;
pub const SKY: usize = 2;
pub const GAUGE: usize = 3;

fn profile(name: &str, measurements: &[(&str, &str)]) -> String {
    let rows = measurements.iter().map(|(name, unit)| {
        format!("{{ name = '{name}', unit = '{unit}', decimals = 2, range = [0, 1e9], source = 'flow' }},")
    });
    format!(
        "[profile.{name}]\ndescription = 'Test'\nchecked = 'Nothing.'\nnot_checked = 'Anything.'\n\
         protocol.transport = 'simulated'\nmeasurement = [{}]\n\
         [board.{name}]\nprofile = '{name}'\n[[input]]\nname = '{name}'\nboard = '{name}'\nevery = '10s'\n",
        rows.collect::<String>()
    )
}

/// `keys` are more keys for outputs, and `sequence` those of `Daily`.
pub fn farm_text(keys: &[(&str, &str)], sequence: &str) -> String {
    let mut text = "name = 'Farm'\ntimezone = 'Europe/Brussels'\nlatitude = 50.8\nlongitude = 4.35\n\
                    [board.relays]\nprofile = 'sim-relays'\n"
        .to_owned();
    text += &profile("meter", &[("flow", "L/min"), ("volume", "L")]);
    text += &profile("level", &[("level", "%")]);
    text += &profile("sky", &[("temperature", "°C"), ("humidity", "%"), ("wind", "km/h"), ("sun", "W/m²")]);
    text += &profile("gauge", &[("rain", "mm")]);
    let outputs = [
        ("Pump", "pump"),
        ("A", "valve"),
        ("B", "valve"),
        ("C", "valve"),
        ("Tap", "valve"),
        ("Well", "pump"),
        ("Feed", "doser"),
    ];
    for (at, (name, kind)) in outputs.into_iter().enumerate() {
        let supply = if name.len() == 1 { "supply = 'Pump'" } else { "" };
        let more = keys.iter().find(|(of, _)| *of == name).map_or("", |(_, more)| more);
        text += &format!(
            "[[output]]\nname = '{name}'\nkind = '{kind}'\nboard = 'relays'\nchannel = {}\n{supply}\n{more}\n",
            at + 1
        );
    }
    text + &format!("[[sequence]]\nname = 'Daily'\nactive = true\n{sequence}\n")
}

pub fn farm(keys: &[(&str, &str)], sequence: &str) -> Site {
    let mut known = daily("06:00", &[]);
    add_output(&mut known, "Feed", OutputKind::Doser);
    file::import(&farm_text(keys, sequence), &known).unwrap_or_else(|mistakes| panic!("{mistakes}")).site
}

/// A pass that starts a minute after the rig does.
pub fn soon(steps: &[(&str, &str)], more: &str) -> String {
    let steps = steps.iter().map(|(output, run)| format!("{{ outputs = '{output}', run = '{run}' }},"));
    format!("start = '12:01'\nsteps = [{}]\n{more}", steps.collect::<String>())
}

impl Rig {
    pub fn sense(&mut self, input: usize, values: &[f64]) {
        let values = values.iter().copied().map(Ok::<_, Fault>).collect();
        self.tell(Event::Samples(vec![Sample { input: self.site.inputs[input].id, values }]));
    }

    /// A sample each 10 s.
    pub fn sense_for(&mut self, duration: &str, input: usize, mut values: impl FnMut(&mut Rig) -> Vec<f64>) {
        for _ in 0..ms(time(duration)) / 10_000 {
            self.wait("10s");
            let values = values(self);
            self.sense(input, &values);
        }
    }

    /// The meter shows this flow while the pump runs, and counts on from `total`.
    pub fn pump_at(&mut self, flow: f64, duration: &str, total: &mut f64) {
        self.sense_for(duration, METER, |rig| {
            let flow = if rig.is_on("Pump") { flow } else { 0.0 };
            *total += flow / 6.0;
            vec![flow, *total]
        });
    }

    pub fn is_on(&mut self, output: &str) -> bool {
        self.device(id(output)).on
    }

    pub fn steer(&mut self, action: PassAction) -> Result<(), Refusal> {
        self.order(Order::Pass { sequence: sequence_id("Daily"), action, by: person() })
    }

    pub fn seconds_of(&self, output: &str) -> Vec<u64> {
        self.runs_of(id(output)).iter().map(|run| run.as_secs()).collect()
    }

    #[track_caller]
    pub fn assert_log_has(&self, words: &str) {
        let log: Vec<_> = self.entries.iter().map(|entry| entry.what.to_string()).collect();
        assert!(log.iter().any(|line| line.contains(words)), "{words:?} is not in {log:#?}");
    }
}
