//! Any site that is accepted can be exported, run and planned, whatever its sensors say.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use headgate_control::forecast::Forecast;
use headgate_control::{Boot, Controller, Effect, Event, Mono, Now, Order, Sample, StopScope, Voucher};
use headgate_hal::{Fault, Measurement, Reported};
use headgate_site::file::import;
use headgate_site::{Name, OutputId, Site, Weekday};

use super::{Target, as_text, site};
use crate::mutate;

pub const PLAN: Target = Target {
    name: "site_plan",
    check: |input| as_text(input, run),
    seeds: site::files,
    change: Some(still_valid),
};

/// Before a morning's watering, at noon, and on the eves of a change of the clocks and of a leap day.
const STARTS: [&str; 4] =
    ["2027-06-07T03:55:00Z", "2027-06-09T10:00:00Z", "2027-03-27T22:50:00Z", "2028-02-28T22:50:00Z"];
const WAKINGS: usize = 60;

/// A controller whose relays obey at once.
struct Rig {
    controller: Controller,
    now: Now,
    on: HashSet<OutputId>,
}

impl Rig {
    fn handle(&mut self, event: Event) {
        let mut events = VecDeque::from([event]);
        for _ in 0..10_000 {
            let Some(event) = events.pop_front() else {
                return assert!(self.controller.wake_at().is_none_or(|wake| wake > self.now.mono));
            };
            for effect in self.controller.handle(event, self.now).effects {
                match effect {
                    Effect::Switch(command) => {
                        let (output, is_on) = (command.relay.into(), command.switch.percent() > 0);
                        let _ = if is_on { self.on.insert(output) } else { self.on.remove(&output) };
                        let state = if is_on { Reported::On } else { Reported::Off };
                        events.push_back(Event::Relay { output, state, after: command.id });
                    }
                    Effect::Log(entry) => assert!(!entry.what.to_string().is_empty()),
                    _ => {}
                }
            }
        }
        panic!("the commands of one moment never end");
    }
}

/// Or else the corpus fills with new kinds of mistake, and one input in a hundred is a site.
fn still_valid(text: &str, seed: u64) -> Option<String> {
    let mut changed = (0..30).filter_map(|turn| mutate::changed(text, seed << 8 | turn));
    changed.find(|new| new != text && import(new, &Site::default()).is_ok()).or_else(|| Some(text.to_owned()))
}

fn run(text: &str) -> bool {
    let Ok(imported) = import(text, &Site::default()) else { return false };
    site::check_round_trips(&imported.site);
    let (site, by) = (Arc::new(imported.site), || Name::literal("Ann"));
    let random = &mut Rng::with_seed(text.len() as u64);
    let now = Now { mono: Mono::default(), wall: random.choice(STARTS).unwrap().parse().unwrap() };
    assert!(site.wiring(now.wall).relays.len() >= site.outputs.len());
    let boot = Boot { voucher: Some(Voucher::Person), ..Boot::default() };
    let mut rig = Rig { controller: Controller::new(site.clone(), boot, now), now, on: HashSet::new() };
    for waking in 0..WAKINGS {
        rig.handle(if waking % 3 == 1 { samples(&site, random) } else { Event::Tick });
        if waking % 20 == 2
            && let Some(sequence) = random.choice(&site.sequences)
        {
            let day = random.choice(Weekday::ALL).unwrap();
            rig.handle(Event::Order(Order::RunSequence { sequence: sequence.id, day, by: by() }));
        }
        // A late waking now and then gets past functions that run every few seconds.
        let late = Duration::from_mins(if random.u8(..10) == 0 { random.u64(..600) } else { 0 });
        rig.now = rig.now.at(rig.controller.wake_at().unwrap_or(rig.now.mono) + late);
    }
    Forecast::from(&rig.controller, rig.now).run_for(Duration::from_mins(5));

    // A restart reads what was saved.
    let saved = serde_json::to_string(&rig.controller.memory()).unwrap();
    let boot = Boot { memory: serde_json::from_str(&saved).unwrap(), ..Boot::default() };
    Controller::new(site.clone(), boot, rig.now).handle(Event::Tick, rig.now);

    rig.handle(Event::Order(Order::Stop { scope: StopScope::All, by: by() }));
    rig.now = rig.now.at(rig.now.mono + Duration::from_hours(1));
    rig.handle(Event::Tick);
    for output in site.outputs.iter().filter(|output| output.kind.moves_water()) {
        assert!(!rig.on.contains(&output.id), "{} is on after a Stop", output.name);
    }
    true
}

fn samples(site: &Site, random: &mut Rng) -> Event {
    let mut value = |measurement: &Measurement| {
        let [lowest, highest] = measurement.range();
        let share = match random.u8(..12) {
            0 => return Err(Fault::Timeout),
            1 | 2 => 0.0,
            3 | 4 => 1.0,
            _ => random.f64(),
        };
        Ok(lowest * (1.0 - share) + highest * share)
    };
    let sample = |input: &headgate_site::Input| Sample {
        input: input.id,
        values: site.measurements(input).iter().map(&mut value).collect(),
    };
    Event::Samples(site.inputs.iter().map(sample).collect())
}
