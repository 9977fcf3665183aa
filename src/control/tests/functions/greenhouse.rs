//! The coordinator and a PID in the simulator's greenhouse, through a hot day and a cold night.

use std::f64::consts::PI;
use std::fmt::Write;

use headgate_hal::greenhouse::{Equipment, Greenhouse, Outdoors};

use super::climate::HOUSE;
use super::{Rig, id, site, time};
use crate::agronomy::vpd::Air;
use crate::site::{Rule, value_on};

const PLOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/greenhouse.svg");
const PID: &str = "type = 'pid'; sensor = 'Air.temperature'; setpoint = 18; p = 20; i = 2; cycle = '5m'; \
    raise = 'Heater'; lower = 'Vent'; fallback = [{ output = 'Heater', level = 25 }, { output = 'Vent', level = 10 }]; \
    schedule = [{ at = '07:00', value = 18 }, { at = '12:00', value = 31 }, { at = '16:00', value = 31 }, { at = '21:00', value = 18 }]";

/// One for each minute, from 06:00 to 06:00.
type Day = Vec<(Air, Equipment)>;

/// From 10 °C at 06:00 up to 28 °C at 14:00, and down to -2 °C by the next dawn.
fn outdoors(hours: f64) -> Outdoors {
    let ease = |from: f64, to: f64, through: f64| from + (to - from) * (1.0 - (through * PI).cos()) / 2.0;
    let celsius =
        if hours < 8.0 { ease(10.0, 28.0, hours / 8.0) } else { ease(28.0, -2.0, (hours - 8.0) / 16.0) };
    Outdoors { celsius, humidity: 88.0 - 1.9 * celsius, sunshine: ((hours / 14.0).min(1.0) * PI).sin() }
}

fn live(keys: &str) -> (Day, Rig) {
    let mut rig = Rig::at(site(keys), "06:00");
    let mut house = Greenhouse::new(Outdoors { celsius: 18.0, humidity: 70.0, sunshine: 0.0 });
    let mut day = Day::new();
    for step in 0..24 * 360 {
        let air = Air { celsius: house.celsius(), humidity: house.humidity() };
        if step % 3 == 0 {
            rig.hears("Air", &[air.celsius, air.humidity].map(|value| (value * 10.0).round() / 10.0));
        }
        let [heater, fan, fog] =
            ["Heater", "Fan", "Tap"].map(|output| f64::from(u8::from(rig.is_on(output))));
        let equipment = Equipment { heater, fan, fog, vent: rig.judge.vents.position(id("Vent")) };
        house.advance(time("10s"), outdoors(f64::from(step) / 360.0), equipment);
        day.extend((step % 6 == 0).then_some((air, equipment)));
        rig.wait("10s");
    }
    (day, rig)
}

fn extremes(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::MAX, f64::MIN), |(least, most), value| (least.min(value), most.max(value)))
}

/// `band` is its lower and upper edge for each minute.
fn panel(
    top: f64,
    title: &str,
    (least, most): (f64, f64),
    band: &[(f64, f64)],
    lines: &[(&str, Vec<f64>)],
) -> String {
    let y = |value: f64| top + 110.0 * (most - value) / (most - least);
    let point = |(minute, value): (usize, f64)| format!("{},{:.0}", 40 + minute / 2, y(value));
    let edge = |pick: fn(&(f64, f64)) -> f64| {
        band.iter().map(pick).enumerate().step_by(30).chain([(1440, pick(&band[1439]))])
    };
    let outline: Vec<_> = edge(|band| band.0)
        .chain(edge(|band| band.1).collect::<Vec<_>>().into_iter().rev())
        .map(point)
        .collect();
    let mut svg = format!(
        "<text x='40' y='{}'>{title}</text>\n<polygon points='{}' fill='#d8eed8'/>\n",
        top - 8.0,
        outline.join(" ")
    );
    for value in [least, least.midpoint(most), most] {
        let at = y(value);
        writeln!(
            svg,
            "<path d='M40 {at}H760' stroke='#ccc'/><text x='34' y='{}' text-anchor='end'>{value}</text>",
            at + 4.0
        )
        .unwrap();
    }
    for (colour, values) in lines {
        let points: Vec<_> = values.iter().copied().enumerate().step_by(8).map(point).collect();
        writeln!(
            svg,
            "<polyline points='{}' fill='none' stroke='{colour}' stroke-width='1.5'/>",
            points.join(" ")
        )
        .unwrap();
    }
    svg
}

#[test]
fn the_coordinator_and_a_pid_hold_their_bands_through_a_hot_day_and_a_cold_night() {
    let ((kept, coordinator), (tracked, pid)) = (live(HOUSE), live(PID));
    let Rule::Pid(settings) = &pid.site.functions[0].rule else { panic!() };
    let minutes = || (0..1440).map(f64::from);
    let setpoints: Vec<_> = minutes()
        .map(|minute| value_on(&settings.schedule, time("1m").mul_f64(minute + 360.0)).unwrap())
        .collect();
    let celsius = |day: &Day| day.iter().map(|(air, _)| air.celsius).collect::<Vec<_>>();
    let deficits: Vec<_> = kept.iter().map(|(air, _)| air.vpd()).collect();
    // The fogger pulses, and a crop answers to the mean.
    let peak = extremes(deficits.iter().copied()).1;
    let recent = |minute: usize| &deficits[minute.saturating_sub(9)..=minute];
    let deficits: Vec<_> =
        (0..1440).map(recent).map(|last| last.iter().sum::<f64>() / last.len() as f64).collect();
    let mut shut = Greenhouse::new(outdoors(0.0));
    let unkept = extremes(minutes().map(|minute| {
        shut.advance(time("1m"), outdoors(minute / 60.0), Equipment::default());
        shut.celsius()
    }));

    // The first half hour is for finding the vent's end stop, and settling.
    let warmth = extremes(celsius(&kept).into_iter().skip(30));
    let deficit = extremes(deficits.iter().copied().skip(30));
    let error =
        extremes(celsius(&tracked).into_iter().zip(&setpoints).map(|(is, wanted)| is - wanted).skip(30));
    let runs = ["Heater", "Vent", "Fan", "Tap"].map(|output| coordinator.runs_of(id(output)).len());
    println!(
        "shut {unkept:.1?}; coordinator {warmth:.1?} °C, {deficit:.2?} kPa, peak {peak:.2}, runs {runs:?}; PID error {error:.1?}"
    );

    let outside: Vec<_> = minutes().map(|minute| outdoors(minute / 60.0).celsius).collect();
    let around: Vec<_> = setpoints.iter().map(|wanted| (wanted - 1.5, wanted + 1.5)).collect();
    let mut svg = "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 780 500' font-family='sans-serif' font-size='12'>\n\
        <rect width='780' height='500' fill='#fff'/>\n\
        <text x='40' y='18' font-weight='bold'>A simulation, not a measurement. Red: in the house. Blue: outdoors. Green: the band.</text>\n"
        .to_owned();
    svg += &panel(
        50.0,
        "Coordinator: °C",
        (-4.0, 36.0),
        &[(16.0, 28.0); 1440],
        &[("#47a", outside.clone()), ("#c33", celsius(&kept))],
    );
    svg += &panel(
        205.0,
        "Coordinator: VPD in kPa, mean of 10 min",
        (0.0, 2.0),
        &[(0.5, 1.3); 1440],
        &[("#c33", deficits)],
    );
    svg += &panel(
        360.0,
        "PID with a schedule of setpoints: °C",
        (-4.0, 36.0),
        &around,
        &[("#47a", outside), ("#c33", celsius(&tracked))],
    );
    for hour in (0..=24).step_by(3) {
        writeln!(
            svg,
            "<text x='{}' y='490' text-anchor='middle'>{:02}:00</text>",
            40 + hour * 30,
            (hour + 6) % 24
        )
        .unwrap();
    }
    svg += "</svg>\n";
    if std::env::var_os("HEADGATE_WRITE_DOCS").is_some() {
        std::fs::write(PLOT, &svg).unwrap();
    }

    assert!(unkept.0 < 2.0 && unkept.1 > 45.0);
    assert!(warmth.0 >= 15.0 && warmth.1 <= 29.0 && deficit.0 >= 0.35 && deficit.1 <= 1.6);
    assert!(error.0 >= -1.5 && error.1 <= 1.5);
    for (_, equipment) in kept.iter().skip(30) {
        assert!(equipment.heater == 0.0 || (equipment.vent < 0.01 && equipment.fan == 0.0));
    }
    assert!(coordinator.alarms().is_empty() && pid.alarms().is_empty());
    let is_current = std::fs::read_to_string(PLOT).unwrap() == svg;
    assert!(is_current, "docs/greenhouse.svg is stale. Run: HEADGATE_WRITE_DOCS=1 cargo test --lib hot_day");
}

#[test]
fn the_demos_heater_vent_and_fan_move_the_air_of_its_house() {
    let site = crate::site::file::import(include_str!("../../../daemon/demo.toml"), &Default::default())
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
