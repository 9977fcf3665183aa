//! How long a reading stays good.

use headgate_hal::Fault;
use headgate_site::file;

use super::rig::Rig;
use crate::{Event, Quality, Sample};

const SITE: &str = r#"
name = "Test"
timezone = "UTC"
bus.broker = { kind = "mqtt", url = "mqtt://localhost" }
board.steady = { profile = "mqtt-json", bus = "broker", topic = "steady" }
board.usual = { profile = "mqtt-json", bus = "broker", topic = "usual" }
board.field = { profile = "chirpstack-air", bus = "broker", topic = "1/device/2" }
input = [
  { name = "Steady", board = "steady", max_age = "6h" },
  { name = "Usual", board = "usual" },
  { name = "Field", board = "field" },
]
"#;

fn rig() -> Rig {
    Rig::new(file::import(SITE, &super::sites::empty_site()).unwrap().site)
}

fn hear(rig: &mut Rig, input: usize, values: [Result<f64, Fault>; 2]) {
    let input = rig.site.inputs[input].id;
    rig.tell(Event::Samples(vec![Sample { input, values: values.into() }]));
}

fn qualities(rig: &Rig, input: usize) -> Vec<Quality> {
    let input = &rig.site.inputs[input];
    let readings = rig.controller().readings(input.id, rig.site.measurements(input), rig.clocks().mono);
    readings.map(|reading| reading.quality).collect()
}

#[test]
fn a_steady_sensor_is_good_for_its_own_maximum_age_and_an_equal_value_renews_it() {
    let mut rig = rig();
    (0..3).for_each(|input| hear(&mut rig, input, [Ok(4.0), Ok(80.0)]));
    rig.wait("59m");
    assert_eq!(
        [0, 1, 2].map(|input| qualities(&rig, input)[0]),
        [Quality::Good, Quality::Stale, Quality::Good]
    );
    hear(&mut rig, 0, [Ok(4.0), Ok(80.0)]);
    rig.wait("5h 59m");
    assert_eq!([0, 2].map(|input| qualities(&rig, input)[0]), [Quality::Good, Quality::Stale]);
    rig.wait("1m");
    assert_eq!(qualities(&rig, 0)[0], Quality::Stale);
}

#[test]
fn a_measurement_that_a_message_leaves_out_goes_on_ageing() {
    let mut rig = rig();
    hear(&mut rig, 1, [Ok(4.0), Err(Fault::Absent)]);
    assert_eq!(qualities(&rig, 1), [Quality::Good, Quality::Unknown]);
    rig.wait("1m");
    hear(&mut rig, 1, [Err(Fault::Absent), Ok(80.0)]);
    assert_eq!(qualities(&rig, 1), [Quality::Good, Quality::Good]);
    rig.wait("1m");
    assert_eq!(qualities(&rig, 1), [Quality::Stale, Quality::Good]);
}
