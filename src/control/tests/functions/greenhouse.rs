//! The coordinator and a PID in the simulator's greenhouse, through a hot day and a cold night.

use std::f64::consts::PI;

use headgate_agronomy::vpd::Air;
use headgate_hal::greenhouse::{Equipment, Greenhouse, Outdoors};
use headgate_site::{Rule, value_on};

use super::climate::HOUSE;
use super::plot::{self, Panel};
use super::{Rig, id, site, time};

const PLOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/greenhouse.svg");
const PID: &str = "type = 'pid'; sensor = 'Air.temperature'; setpoint = 18; p = 20; i = 2; cycle = '5m'; \
    raise = 'Heater'; lower = 'Vent'; fallback = [{ output = 'Heater', level = 25 }, { output = 'Vent', level = 10 }]; \
    schedule = [{ at = '07:00', value = 18 }, { at = '12:00', value = 31 }, { at = '16:00', value = 31 }, { at = '21:00', value = 18 }]";

/// Degrees either side of its setpoint.
const PID_BAND: f64 = 1.0;

/// Of 10 s each, from 06:00 to 06:00.
const STEPS: u32 = 24 * 360;
/// The first half hour is for finding the vent's end stop, and settling.
const SETTLING: usize = 180;

/// By the hours since 06:00.
type Weather = fn(f64) -> Outdoors;

fn ease(from: f64, to: f64, through: f64) -> f64 {
    from + (to - from) * (1.0 - (through * PI).cos()) / 2.0
}

/// From 10 °C at 06:00 up to 28 °C at 14:00, and down to -2 °C by the next dawn.
fn clear(hours: f64) -> Outdoors {
    let celsius =
        if hours < 8.0 { ease(10.0, 28.0, hours / 8.0) } else { ease(28.0, -2.0, (hours - 8.0) / 16.0) };
    Outdoors { celsius, humidity: 88.0 - 1.9 * celsius, sunshine: ((hours / 14.0).min(1.0) * PI).sin() }
}

/// Damp, from 6 °C up to 20 °C at 15:00 and down to -5 °C, with clouds that take up to 60 % of the sun.
/// It is a check on the defaults, so do not tune them to it.
fn cloudy(hours: f64) -> Outdoors {
    let celsius =
        if hours < 9.0 { ease(6.0, 20.0, hours / 9.0) } else { ease(20.0, -5.0, (hours - 9.0) / 15.0) };
    let clouds = 0.3 + 0.2 * (hours * 3.7).sin() + 0.1 * (hours * 8.9).sin();
    let sunshine = ((hours / 13.0).min(1.0) * PI).sin() * (1.0 - clouds);
    Outdoors { celsius, humidity: 92.0 - 1.3 * celsius, sunshine }
}

fn hours() -> impl Iterator<Item = f64> {
    (0..STEPS).map(|step| f64::from(step) / 360.0)
}

fn live(keys: &str, weather: Weather) -> (Vec<Air>, Rig) {
    let mut rig = Rig::at(site(keys), "06:00");
    let mut house = Greenhouse::new(Outdoors { celsius: 18.0, humidity: 70.0, sunshine: 0.0 });
    let mut day = Vec::new();
    for (step, hour) in hours().enumerate() {
        let air = Air { celsius: house.celsius(), humidity: house.humidity() };
        if step % 3 == 0 {
            rig.hears("Air", &[air.celsius, air.humidity].map(|value| (value * 10.0).round() / 10.0));
        }
        let [heater, fan, fog] =
            ["Heater", "Fan", "Tap"].map(|output| f64::from(u8::from(rig.is_on(output))));
        let vent = rig.judge.vents.position(id("Vent"));
        let heats_the_sky = heater > 0.0 && (vent >= 0.01 || fan > 0.0);
        assert!(step < SETTLING || keys == PID || !heats_the_sky, "{hour} h after 06:00");
        house.advance(time("10s"), weather(hour), Equipment { heater, fan, fog, vent });
        day.push(air);
        rig.wait("10s");
    }
    (day, rig)
}

/// Prints the day's figures. Returns its panels, and what was amiss.
fn try_out(name: &str, weather: Weather) -> (Vec<Panel>, Vec<String>) {
    let ((kept, coordinator), (tracked, pid)) = (live(HOUSE, weather), live(PID, weather));
    let (Rule::Coordinator(own), Rule::Pid(tracker)) =
        (&coordinator.site.functions[0].rule, &pid.site.functions[0].rule)
    else {
        panic!()
    };
    let outdoors: Vec<_> = hours().map(|hour| weather(hour).celsius).collect();
    let setpoints: Vec<_> = hours()
        .map(|hour| value_on(&tracker.schedule, time("1h").mul_f64((hour + 6.0) % 24.0)).unwrap())
        .collect();
    let panel = |title: &str, scale, band: [f64; 2], values: Vec<f64>, outdoors: &[f64]| Panel {
        title: format!("{name}. {title}"),
        scale,
        band,
        values,
        outdoors: outdoors.to_vec(),
    };
    let of = |pick: fn(&Air) -> f64| kept.iter().map(pick).collect::<Vec<_>>();
    let errors = tracked.iter().zip(setpoints).map(|(air, wanted)| air.celsius - wanted).collect();
    let deficits = [own.vpd - own.vpd_band, own.vpd + own.vpd_band];
    let panels = vec![
        panel(
            "Coordinator: °C",
            [-6.0, 34.0],
            [own.guide_t_min, own.guide_t_max],
            of(|air| air.celsius),
            &outdoors,
        ),
        panel("Coordinator: VPD in kPa", [0.0, 2.0], deficits, of(|air| air.vpd()), &[]),
        panel(
            "Coordinator: humidity in %",
            [40.0, 100.0],
            [own.guide_rh_min, own.guide_rh_max],
            of(|air| air.humidity),
            &[],
        ),
        panel("PID: °C from its setpoint", [-2.0, 2.0], [-PID_BAND, PID_BAND], errors, &[]),
    ];
    let mut faults = Vec::new();
    for Panel { title, band, values, .. } in &panels {
        let [least, most] = plot::extremes(&values[SETTLING..]);
        println!("{title}: {least:.2} to {most:.2}");
        faults.extend((least < band[0] || most > band[1]).then(|| format!("{title} leaves {band:?}")));
    }

    let mut shut = Greenhouse::new(weather(0.0));
    let unkept = hours().map(|hour| {
        shut.advance(time("10s"), weather(hour), Equipment::default());
        shut.celsius()
    });
    let unkept = plot::extremes(&unkept.collect::<Vec<_>>());
    let runs = ["Heater", "Vent", "Fan", "Tap"].map(|output| coordinator.runs_of(id(output)).len());
    println!("{name}. Shut: {unkept:.1?} °C. Runs of heater, vent, fan and fogger: {runs:?}");
    assert!(unkept[0] < own.guide_t_min - 10.0 && unkept[1] > own.guide_t_max + 5.0);
    faults.extend((runs[1] > 120).then(|| format!("{name}: the vent moved {} times", runs[1])));
    assert!(coordinator.alarms().is_empty() && pid.alarms().is_empty());
    (panels, faults)
}

#[test]
fn the_coordinator_and_a_pid_hold_their_bands_through_a_hot_day_and_a_cold_night() {
    let (columns, faults): (Vec<_>, Vec<_>) =
        [try_out("Clear", clear), try_out("Cloudy", cloudy)].into_iter().unzip();
    assert_eq!(faults.concat(), [""; 0]);
    let regenerate = "HEADGATE_WRITE_DOCS=1 cargo test -p headgate-control hot_day";
    super::generated::assert_current(PLOT, &plot::draw(&columns), regenerate);
}

#[test]
fn the_demos_heater_vent_and_fan_move_the_air_of_its_house() {
    let site = headgate_site::file::import(include_str!("../../../daemon/demo.toml"), &Default::default())
        .unwrap()
        .site;
    let after_an_hour = |outputs: &[&str]| {
        let mut simulator = headgate_hal::Simulator::new(std::time::SystemTime::UNIX_EPOCH);
        simulator.configure(&site.wiring(jiff::Timestamp::UNIX_EPOCH));
        for output in site.outputs.iter().filter(|output| outputs.contains(&output.name.as_str())) {
            simulator.switch(output.id.into(), headgate_hal::Switch::On { limit: time("1h") });
        }
        simulator.advance_to(simulator.now() + time("1h"));
        simulator.sample(site.inputs[0].id.into())[0].clone().unwrap()
    };
    let heated = after_an_hour(&["House 1 heater"]);
    assert!(heated > after_an_hour(&[]) + 5.0);
    for cooler in ["House 1 vent", "House 1 fan"] {
        assert!(after_an_hour(&["House 1 heater", cooler]) < heated - 5.0, "{cooler}");
    }
}
