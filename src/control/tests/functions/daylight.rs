//! The coordinator's screens, lamps and CO2.

use headgate_hal::Fault;
use headgate_site::{Site, file};

use super::{Rig, id, ms, time};
use crate::tests::sites::empty_site;
use crate::tests::world::Health;
use crate::{AlarmKind, Event, Mode, Sample, StopScope};

const HOUSE: &str = r#"
name = "Test"
timezone = "Europe/Berlin"
board.relays = { profile = "sim-relays" }
board.air = { profile = "sim-air" }
board.sky = { profile = "sky" }
board.gas = { profile = "gas" }
input = [{ name = "Air", board = "air" }, { name = "Sky", board = "sky" }, { name = "Gas", board = "gas" }]
output = [
  { name = "Vent", kind = "vent", board = "relays", channel = 1, close_channel = 2, travel = "60s" },
  { name = "Screen", kind = "curtain", board = "relays", channel = 3, close_channel = 4, travel = "60s" },
  { name = "Lamp", kind = "light", board = "relays", channel = 5 },
  { name = "CO2", kind = "doser", board = "relays", channel = 6, sheltered = true },
]
[profile.sky]
protocol.transport = "simulated"
measurement = [{ name = "radiation", unit = "W/m²", decimals = 0, range = [0, 2000], source = "flow" }]
[profile.gas]
protocol.transport = "simulated"
measurement = [{ name = "co2", unit = "ppm", decimals = 0, range = [0, 9000], source = "flow" }]
[[function]]
name = "F"
type = "coordinator"
active = true
temperature = "Air.temperature"
light = "Sky"
co2 = "Gas"
vents = "Vent"
screens = "Screen"
lights = "Lamp"
co2_dosers = "CO2"
dark_below = 10
shade_above = 600
lights_from = "06:00"
lights_until = "20:00"
lights_below = 150
max_age = "2m"
fallback = [{ output = "Vent", level = 10 }, { output = "Screen", level = 60 }]
"#;

fn house(at: &str) -> Rig {
    let import = |known: &Site| file::import(HOUSE, known).unwrap_or_else(|found| panic!("{found}")).site;
    let mut known = import(&empty_site());
    known.outputs.iter_mut().for_each(|output| output.id = id(output.name.as_str()));
    Rig::at(import(&known), at)
}

impl Rig {
    /// °C, W/m² and ppm. A sensor whose value is NaN is silent. Gives the screen's opening, the lamp and the gas.
    fn lives(&mut self, [celsius, light, ppm]: [f64; 3], length: &str) -> (u8, bool, bool) {
        for _ in 0..ms(time(length)) / 30_000 {
            for (input, values) in [("Air", &[celsius, 70.0][..]), ("Sky", &[light]), ("Gas", &[ppm])] {
                if !values[0].is_nan() {
                    self.hears(input, values);
                }
            }
            self.wait("30s");
        }
        let opening = (self.judge.vents.position(id("Screen")) * 100.0).round() as u8;
        (opening, self.is_on("Lamp"), self.is_on("CO2"))
    }
}

#[test]
fn screens_and_lamps_follow_the_light_but_not_a_passing_cloud() {
    let mut rig = house("12:00");
    assert_eq!(rig.lives([20.0, 300.0, 900.0], "10m"), (100, false, false));
    assert_eq!(rig.lives([20.0, 800.0, 900.0], "10m"), (20, false, false));
    assert_eq!(rig.lives([20.0, 100.0, 900.0], "4m"), (20, false, false));
    assert_eq!(rig.lives([20.0, 800.0, 900.0], "1m"), (20, false, false));
    assert_eq!(rig.lives([20.0, 100.0, 900.0], "4m"), (20, false, false));
    assert_eq!(rig.lives([20.0, 100.0, 900.0], "4m"), (100, true, false));
    assert_eq!(rig.lives([39.0, 100.0, 900.0], "2m"), (100, false, false));
}

#[test]
fn in_the_dark_screens_close_but_for_air_and_gas_goes_with_the_lamps() {
    let mut rig = house("19:45");
    assert_eq!(rig.lives([20.0, 0.0, 400.0], "10m"), (0, true, true));
    assert_eq!(rig.lives([20.0, 0.0, 400.0], "10m"), (0, false, false));
    assert_eq!(rig.lives([30.0, 0.0, 400.0], "10m"), (20, false, false));
}

#[test]
fn gas_keeps_its_band_in_a_shut_house_and_ends_for_a_stop_or_at_max_on() {
    let mut rig = house("12:00");
    let given = [750.0, 690.0, 790.0, 800.0, 750.0, 500.0].map(|ppm| rig.lives([20.0, 300.0, ppm], "2m").2);
    assert_eq!(given, [false, true, true, false, false, true]);
    assert!(!rig.lives([31.0, 300.0, 500.0], "3m").2);
    assert!(rig.lives([20.0, 300.0, 500.0], "10m").2);
    rig.stop(StopScope::Water);
    assert!(!rig.is_on("CO2"));
    rig.resume();
    assert!(!rig.lives([20.0, 300.0, 500.0], "1h").2 && rig.alarms().contains(&AlarmKind::MaxOn(id("CO2"))));
}

#[test]
fn gas_goes_by_where_the_vent_is_and_whether_the_lamp_burns() {
    let upsets: [fn(&mut Rig); 4] = [
        |rig| rig.set("Vent", 80, "1h").unwrap(),
        |rig| {
            rig.set("Vent", 80, "1h").unwrap();
            rig.wait("1m");
            rig.mode("Vent", Mode::Off);
        },
        |rig| rig.set_health(id("Vent"), Health::Dead),
        |rig| rig.set_health(id("Lamp"), Health::Dead),
    ];
    for (at, upset) in upsets.into_iter().enumerate() {
        let mut rig = house("12:00");
        assert!(rig.lives([20.0, 0.0, 500.0], "5m").2);
        upset(&mut rig);
        assert!(!rig.lives([20.0, 0.0, 500.0], "5m").2, "{at}");
    }
}

#[test]
fn gas_ends_with_the_reading_that_is_high_or_fails_and_not_at_the_next_turn() {
    for value in [Ok(900.0), Err(Fault::Timeout)] {
        let mut rig = house("12:00");
        rig.lives([20.0, 300.0, 500.0], "5m");
        rig.wait("7s");
        assert!(rig.is_on("CO2"));
        let input = rig.site.inputs[2].id;
        rig.tell(Event::Samples(vec![Sample { input, values: vec![value] }]));
        assert!(!rig.is_on("CO2"));
    }
}

#[test]
fn no_gas_is_given_blind_and_unknown_light_brings_the_fallback() {
    let silent = f64::NAN;
    for (air, found) in [
        ([20.0, 100.0, silent], (100, true, false)),
        ([20.0, silent, 500.0], (60, false, false)),
        ([silent, 100.0, 500.0], (60, false, false)),
    ] {
        let mut rig = house("12:00");
        assert_eq!(rig.lives([20.0, 100.0, 500.0], "5m"), (100, true, true));
        assert_eq!(rig.lives(air, "5m"), found);
    }
}

#[test]
fn settings_for_light_and_gas_that_cannot_work_are_refused() {
    for (from, to, words) in [
        ("light = \"Sky\"", "", "need `light`"),
        ("co2 = \"Gas\"", "", "need `co2`"),
        ("co2 = \"Gas\"", "co2 = \"Sky\"", "is not in ppm"),
        ("\"doser\"", "\"valve\"", "must be a doser"),
        ("shade_above = 600", "shade_above = 5", "is not above"),
        ("lights_until = \"20:00\"", "", "need their hours"),
        ("screens = \"Screen\"", "screens = \"Lamp\"", "has no motor"),
        ("\"Vent\", level", "\"CO2\", level", "with no reading it is off"),
    ] {
        let mistakes = file::import(&HOUSE.replace(from, to), &empty_site()).unwrap_err().to_string();
        assert!(mistakes.contains(words), "{mistakes}");
    }
}
