mod i2c;
mod one_wire;
mod pwm;

use super::sampler::{Probe, Sampler};
use crate::driver::bench::Bench;
use crate::{Fault, Sensor};

async fn sample(probe: impl Probe, sensor: Sensor) -> Vec<Result<f64, Fault>> {
    let mut bench = Bench::new(|reports| Sampler::new(probe, reports));
    bench.wire_sensor(sensor);
    bench.sample().await
}

#[track_caller]
fn assert_fault(value: &Result<f64, Fault>, words: &str) {
    assert!(value.as_ref().is_err_and(|fault| fault.to_string().contains(words)), "{value:?}, not {words:?}");
}
