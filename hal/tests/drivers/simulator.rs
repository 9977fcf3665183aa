use std::time::{Duration, SystemTime};

use headgate_hal::*;
use tokio::time::Instant;

use crate::rig::{ON, Rig, relay, sensor, wiring};

const PUMP: PointId = PointId(1);
const VALVE: PointId = PointId(2);
const BED: PointId = PointId(10);
const OTHER_BED: PointId = PointId(11);
const METER: PointId = PointId(12);
const AIR: PointId = PointId(13);

const HOUR: Duration = Duration::from_hours(1);
const EVERY: Duration = Duration::from_secs(25);

fn nursery() -> Wiring {
    let board = Address::Simulated { board: "nursery".into() };
    let relays = [PUMP, VALVE].map(|id| relay(id.0, "sim-relays", &board, id.0 as u16));
    let sensors = [(BED, "sim-soil"), (OTHER_BED, "sim-soil"), (METER, "sim-flow"), (AIR, "sim-air")];
    Wiring {
        outlets: vec![Outlet { valve: VALVE, pump: Some(PUMP), sensors: vec![BED, METER] }],
        utc_offset_seconds: 9 * 3600,
        ..wiring(&relays, &sensors.map(|(id, profile)| sensor(id.0, profile, &board, EVERY)))
    }
}

fn at_local_midnight() -> Simulator {
    let mut simulator = Simulator::new(SystemTime::UNIX_EPOCH + (20_000 * 24 - 9) * HOUR);
    simulator.configure(&nursery());
    simulator
}

fn pass(simulator: &mut Simulator, time: Duration) {
    simulator.advance_to(simulator.now() + time);
}

fn water(simulator: &mut Simulator, limit: Duration) {
    [VALVE, PUMP].into_iter().for_each(|relay| simulator.switch(relay, Switch::On { limit }));
}

fn read(simulator: &Simulator, sensor: PointId) -> f64 {
    simulator.sample(sensor)[0].clone().unwrap()
}

#[test]
fn water_needs_both_valve_and_pump_and_reaches_only_its_own_sensors() {
    let mut simulator = at_local_midnight();
    let before = read(&simulator, BED);
    for relay in [VALVE, PUMP] {
        simulator.switch(relay, ON);
        assert_eq!(read(&simulator, METER).to_string(), "0");
        pass(&mut simulator, HOUR);
    }
    assert!(read(&simulator, BED) < before);

    water(&mut simulator, HOUR / 6);
    assert!((9.0..15.0).contains(&read(&simulator, METER)));
    pass(&mut simulator, HOUR / 6);
    assert!(read(&simulator, BED) > before + 5.0 && read(&simulator, OTHER_BED) < before);
    assert!(!simulator.is_on(VALVE) && read(&simulator, METER) == 0.0);
}

#[test]
fn one_watering_a_day_keeps_the_soil_in_a_believable_band_for_a_year() {
    for minutes in [10, 15] {
        let mut simulator = at_local_midnight();
        for hour in 0..365 * 24 {
            if hour % 24 == 6 {
                water(&mut simulator, Duration::from_mins(minutes));
            }
            pass(&mut simulator, HOUR);
            let moisture = read(&simulator, BED);
            assert!(hour < 48 || (20.0..=45.0).contains(&moisture), "{moisture} % at hour {hour}");
            assert!([BED, AIR].iter().flat_map(|&id| simulator.sample(id)).all(|value| value.is_ok()));
        }
    }
}

#[test]
fn afternoons_are_warmer_and_drier_than_nights_and_differ_from_day_to_day() {
    let mut simulator = at_local_midnight();
    let mut afternoons = Vec::new();
    for _day in 0..4 {
        let [night, afternoon] = [2, 8].map(|hours| {
            pass(&mut simulator, hours * HOUR);
            let moisture = read(&simulator, BED);
            pass(&mut simulator, 2 * HOUR);
            (
                read(&simulator, AIR),
                simulator.sample(AIR)[1].clone().unwrap(),
                moisture - read(&simulator, BED),
            )
        });
        assert!(afternoon.0 > night.0 + 4.0 && afternoon.1 < night.1 && afternoon.2 > night.2);
        afternoons.push(afternoon.0);
        pass(&mut simulator, 10 * HOUR);
    }
    assert!(afternoons.iter().any(|warmth| (warmth - afternoons[0]).abs() > 1.0), "{afternoons:?}");
}

#[test]
fn the_same_steps_give_the_same_values_even_across_a_century() {
    let [first, second] = [(); 2].map(|()| {
        let mut simulator = at_local_midnight();
        pass(&mut simulator, 100 * 365 * 24 * HOUR);
        [BED, AIR].map(|id| simulator.sample(id))
    });
    assert_eq!(first, second);
}

#[tokio::test(start_paused = true)]
async fn a_live_timer_can_be_moved_and_outlasts_a_new_wiring() {
    let mut rig = Rig::new(&nursery());
    assert_eq!(rig.switch(VALVE.0, ON).await, Ok(Reported::On));
    tokio::time::sleep(Duration::from_secs(30)).await;
    assert_eq!(rig.switch(VALVE.0, ON).await, Ok(Reported::On));
    let renewed = Instant::now();
    rig.unclaimed.clear();
    rig.hal.configure(&Wiring { sensors: Vec::new(), ..nursery() });
    assert_eq!(rig.state(VALVE.0).await, Reported::Off);
    assert_eq!(renewed.elapsed().as_secs(), 60);
}

#[tokio::test(start_paused = true)]
async fn the_live_simulator_goes_on_from_the_model_and_samples_in_rhythm() {
    let mut simulator = Simulator::new(SystemTime::now() - HOUR);
    simulator.configure(&nursery());
    water(&mut simulator, HOUR);
    pass(&mut simulator, HOUR);
    let (began, wet) = (Instant::now(), read(&simulator, BED));
    let mut rig = Rig::around(|reports| Hal::with_simulator(reports, simulator), &nursery());
    for count in 0..3 {
        let moisture = rig.sample(BED.0).await[0].clone().unwrap();
        assert!(wet > 40.0 && (moisture - wet).abs() < 0.5);
        assert_eq!(began.elapsed(), count * EVERY);
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_dimmer_takes_a_level_and_level_zero_is_off() {
    let board = Address::Simulated { board: "lamps".into() };
    let mut rig =
        Rig::new(&wiring(&[relay(1, "sim-dimmers", &board, 1), relay(2, "sim-relays", &board, 2)], &[]));
    let level = |percent| Switch::Level { percent, limit: HOUR };
    assert_eq!(rig.switch(1, level(40)).await, Ok(Reported::On));
    assert_eq!(rig.switch(1, level(0)).await, Ok(Reported::Off));
    assert!(matches!(rig.switch(2, level(40)).await, Err((Delivery::NotSent, Fault::Refused(_)))));
    assert_eq!(rig.switch(2, level(100)).await, Ok(Reported::On));
}

#[test]
fn the_rain_gauge_rises_only_on_days_when_the_rain_switch_closes() {
    let board = Address::Simulated { board: "roof".into() };
    let (gauge, switch) = (PointId(1), PointId(2));
    let mut simulator = Simulator::new(SystemTime::UNIX_EPOCH);
    let sensors =
        [sensor(gauge.0, "sim-rain", &board, EVERY), sensor(switch.0, "sim-contact", &board, EVERY)];
    simulator.configure(&wiring(&[], &sensors));
    let first = |simulator: &Simulator, id| simulator.sample(id)[0].clone().unwrap();
    let mut wet_days = 0;
    for _day in 0..60 {
        let (before, mut has_closed) = (first(&simulator, gauge), false);
        for _ in 0..24 * 6 {
            has_closed |= first(&simulator, switch) == 1.0;
            simulator.advance_to(simulator.now() + HOUR / 6);
        }
        let has_risen = first(&simulator, gauge) > before;
        assert!(has_closed || !has_risen);
        wet_days += u32::from(has_risen);
    }
    assert!((5..40).contains(&wet_days), "{wet_days}");
}

#[tokio::test(start_paused = true)]
async fn a_heater_warms_the_air_of_its_own_house() {
    let board = Address::Simulated { board: "house".into() };
    let (heater, outside) = (PointId(1), PointId(14));
    let sensors = [AIR, outside].map(|id| sensor(id.0, "sim-air", &board, HOUR));
    let house = House { sensors: vec![AIR], heaters: vec![heater], fans: Vec::new(), vents: Vec::new() };
    let site =
        Wiring { houses: vec![house], ..wiring(&[relay(heater.0, "sim-relays", &board, 1)], &sensors) };
    let mut rig = Rig::new(&site);
    assert_eq!(rig.switch(heater.0, Switch::On { limit: 2 * HOUR }).await, Ok(Reported::On));
    let mut warmer_by = async || {
        rig.sample(AIR.0).await[0].clone().unwrap() - rig.sample(outside.0).await[0].clone().unwrap()
    };
    assert!(warmer_by().await.abs() < 3.0);
    tokio::time::sleep(HOUR).await;
    assert!(warmer_by().await > 10.0);
}
