use headgate_site::Name;

use super::{Rig, id, site, time};
use crate::{AlarmKind, ClimateTargets, Event, Refusal};

pub const HOUSE: &str = "type = 'coordinator'; temperature = 'Air.temperature'; humidity = 'Air.humidity'; \
    heaters = 'Heater'; vents = 'Vent'; fans = 'Fan'; foggers = 'Tap'; \
    fallback = [{ output = 'Heater', level = 25 }, { output = 'Vent', level = 10 }]";

fn house(more: &str) -> Rig {
    Rig::new(site(&format!("{HOUSE}; {more}")))
}

impl Rig {
    fn demand(&self, output: &str) -> u8 {
        self.function().demands.iter().find(|demand| demand.output == id(output)).unwrap().wanted.into()
    }

    fn opening(&self) -> u8 {
        (self.judge.vents.position(id("Vent")) * 100.0).round() as u8
    }

    fn hand(&mut self, temperature: [f64; 2]) -> Result<(), Refusal> {
        let (source, temperature) = (Name::literal("Tomatoes"), Some(temperature));
        let targets =
            Some(ClimateTargets { source, vpd: None, temperature, humidity: None, valid_for: time("1h") });
        self.send(Event::Targets { coordinator: self.site.functions[0].id, targets })
    }
}

#[test]
fn damp_air_is_warmed_and_dry_air_is_fogged_at_one_temperature() {
    let (mut damp, mut dry) = (house(""), house(""));
    damp.has_air(20.0, 92.0, "10m");
    dry.has_air(20.0, 35.0, "10m");
    assert!(damp.demand("Heater") > 20 && damp.demand("Tap") == 0, "{:?}", damp.function());
    assert!(dry.demand("Heater") == 0 && dry.demand("Tap") > 20, "{:?}", dry.function());
}

#[test]
fn dry_air_is_left_to_the_fog_and_vented_only_where_there_is_none() {
    let (mut fogged, mut bare) = (house(""), Rig::new(site(&HOUSE.replace("foggers = 'Tap'; ", ""))));
    fogged.has_air(25.0, 40.0, "10m");
    bare.has_air(25.0, 40.0, "10m");
    assert!(fogged.opening() == 0 && fogged.demand("Tap") > 50 && bare.opening() > 50);
}

#[test]
fn demands_slew_vents_come_before_fans_and_heating_waits_for_the_vents() {
    let mut rig = house("");
    rig.has_air(28.5, 70.0, "2m");
    assert!((20..=40).contains(&rig.demand("Vent")) && rig.demand("Fan") == 0, "{:?}", rig.function());
    rig.has_air(33.0, 70.0, "20m");
    assert!(rig.opening() == 100 && rig.is_on("Fan"));
    for _ in 0..30 {
        rig.has_air(10.0, 70.0, "30s");
        assert!(!rig.is_on("Heater") || (rig.opening() == 0 && !rig.is_on("Fan")));
    }
    assert!(rig.time_on("Heater") > time("2m"));
}

#[test]
fn a_hard_limit_acts_at_once_and_raises_an_alarm() {
    let mut rig = house("");
    rig.has_air(20.0, 65.0, "2m");
    rig.has_air(4.0, 65.0, "1m");
    assert!(rig.demand("Heater") == 100 && rig.is_on("Heater"));
    assert_eq!(rig.alarms(), [AlarmKind::HardLimit(rig.site.functions[0].id)]);
    rig.has_air(7.0, 65.0, "1m");
    assert_eq!(rig.alarms(), []);
}

#[test]
fn a_gust_shuts_the_vent_against_other_automation_and_rain_limits_it() {
    let opener = "[[function]]; name = 'G'; active = true; type = 'daily_span'; start = '12:00'; end = '12:30'; outputs = 'Vent'";
    let mut rig =
        house(&format!("wind = 'Wind'; wind_max = 12; rain = 'Contact'; rain_opening = 20; {opener}"));
    rig.hears("Wind", &[3.0]);
    rig.hears("Contact", &[0.0]);
    rig.has_air(40.0, 70.0, "10m");
    assert_eq!(rig.opening(), 100);
    rig.wait("5s");
    rig.hears("Wind", &[15.0]);
    rig.hears("Wind", &[3.0]);
    rig.wait("3s");
    assert!(rig.opening() < 100);
    rig.has_air(40.0, 70.0, "9m");
    assert!(rig.opening() == 0 && rig.is_on("Fan") && rig.function().why.concat().contains("Wind"));
    rig.hears("Contact", &[1.0]);
    rig.has_air(40.0, 70.0, "5m");
    assert_eq!(rig.opening(), 20);
}

#[test]
fn each_stale_sensor_costs_only_what_depends_on_it() {
    let mut rig = house("wind = 'Wind'; wind_max = 12");
    rig.has_air(33.0, 70.0, "20m");
    assert!(rig.opening() == 10 && rig.is_on("Fan"), "{:?}", rig.function());
    rig.hears("Wind", &[3.0]);
    rig.wait("1h");
    assert_eq!((rig.opening(), rig.is_on("Fan"), rig.demand("Heater")), (10, false, 25));
    assert_eq!(rig.function().stale_sensors, ["Air.temperature", "Air.humidity"]);
}

#[test]
fn targets_from_outside_stay_within_the_hard_limits_and_run_out() {
    let mut rig = house("");
    assert_eq!(rig.hand([30.0, 20.0]), Err(Refusal::UnsoundTargets));
    assert_eq!(rig.hand([f64::NAN, 20.0]), Err(Refusal::UnsoundTargets));
    rig.hand([45.0, 50.0]).unwrap();
    rig.has_air(20.0, 60.0, "59m");
    let targets = rig.function().climate.unwrap();
    assert_eq!((targets.source.unwrap().as_str(), targets.temperature), ("Tomatoes", [35.0, 37.0]));
    rig.has_air(20.0, 60.0, "2m");
    assert_eq!((rig.function().climate.unwrap().source, rig.demand("Heater")), (None, 0));
}
