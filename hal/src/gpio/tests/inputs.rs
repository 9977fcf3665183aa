use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::Instant;

use crate::driver::bench::{Bench, EVERY, sensor};
use crate::gpio::input::{Edge, Edges, Input, Inputs, Watcher};
use crate::pi::{InputLine, PiAddress, Pull, PulsesPerUnit};
use crate::{Fault, Polarity};

/// Like the kernel, it holds the latest 16 edges and numbers them anew with each request.
#[derive(Clone, Default)]
struct Wire(Arc<(Mutex<State>, Notify)>);

#[derive(Default)]
struct State {
    is_active: bool,
    is_broken: bool,
    watched: Option<Edges>,
    number: u32,
    edges: VecDeque<Edge>,
}

impl Wire {
    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.0.0.lock().unwrap()
    }

    fn set(&self, is_active: bool) {
        let state = &mut *self.state();
        state.is_active = is_active;
        if state.watched.is_some_and(|edges| is_active || edges == Edges::Both) {
            state.number = state.number.wrapping_add(1);
            state.edges.push_back(Edge { is_active, number: state.number });
            if state.edges.len() > 16 {
                state.edges.pop_front();
            }
            self.0.1.notify_one();
        }
    }

    fn pulse(&self, count: usize) {
        (0..count).flat_map(|_| [true, false]).for_each(|level| self.set(level));
    }

    fn bench(&self, profile: &str, pulses_per_unit: Option<f64>) -> Bench {
        let (pull, polarity) = (Pull::Up, Polarity::ActiveLow);
        let line = InputLine { chip: None, line: 23, pull, polarity, debounce: Duration::ZERO };
        let scale = pulses_per_unit.and_then(PulsesPerUnit::new);
        let mut bench = Bench::new(|reports| Watcher::new(self.clone(), line.clone(), scale, reports));
        let address = scale.map_or(PiAddress::Contact(line.clone()), |scale| PiAddress::Counter(line, scale));
        bench.wire_sensor(sensor(profile, address));
        bench
    }
}

impl Inputs for Wire {
    type Input = Self;

    fn watch(&self, _: &InputLine, edges: Edges) -> Result<Self, Fault> {
        let state = &mut *self.state();
        (state.watched, state.number, state.edges) = (Some(edges), 0, VecDeque::new());
        Ok(self.clone())
    }
}

impl Input for Wire {
    fn is_active(&self) -> Result<bool, Fault> {
        let state = self.state();
        if state.is_broken { Err(Fault::unreachable("gone")) } else { Ok(state.is_active) }
    }

    fn take_edges(&self) -> Result<Vec<Edge>, Fault> {
        Ok(self.state().edges.drain(..).collect())
    }

    async fn stirred(&self) {
        self.0.1.notified().await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_contact_is_told_at_start_at_each_edge_and_at_each_interval() {
    let (wire, start) = (Wire::default(), Instant::now());
    wire.set(true);
    let mut bench = wire.bench("gpio-contact", None);
    assert_eq!(bench.sample().await, [Ok(1.0)]);
    wire.set(false);
    assert_eq!((bench.sample().await, start.elapsed()), (vec![Ok(0.0)], Duration::ZERO));
    assert_eq!((bench.sample().await, start.elapsed()), (vec![Ok(0.0)], EVERY));
}

#[tokio::test(start_paused = true)]
async fn a_press_that_is_over_before_the_line_is_read_is_not_lost() {
    let wire = Wire::default();
    let mut bench = wire.bench("gpio-contact", None);
    assert_eq!(bench.sample().await, [Ok(0.0)]);
    wire.pulse(1);
    assert_eq!([bench.sample().await, bench.sample().await], [[Ok(1.0)], [Ok(0.0)]]);
}

#[tokio::test(start_paused = true)]
async fn a_burst_far_larger_than_the_kernels_buffer_is_counted_whole() {
    let wire = Wire::default();
    let mut bench = wire.bench("pulse-flow-meter", Some(450.0));
    assert_eq!(
        bench.sample().await,
        [Ok(0.0), Err(Fault::Absent)],
        "there is no rate before an interval has passed"
    );
    wire.pulse(9000);
    assert_eq!(bench.sample().await, [Ok(20.0), Ok(20.0)]);
    assert_eq!(bench.sample().await, [Ok(20.0), Ok(0.0)]);
}

#[tokio::test(start_paused = true)]
async fn neither_a_wrap_nor_a_lost_line_nor_a_restart_adds_volume() {
    let wire = Wire::default();
    let mut bench = wire.bench("pulse-flow-meter", Some(100_000.0));
    bench.sample().await;
    wire.state().number = u32::MAX - 96;
    wire.pulse(1);
    assert_eq!(bench.sample().await[0], Ok(42_949.672));
    wire.pulse(1000);
    assert_eq!(bench.sample().await, [Ok(42_949.682), Ok(0.01)]);

    wire.state().is_broken = true;
    assert!(matches!(bench.sample().await[..], [Err(_), Err(_)]));
    wire.state().is_broken = false;
    assert_eq!(bench.sample().await, [Ok(42_949.682), Err(Fault::Absent)]);
    wire.pulse(1000);
    assert_eq!(bench.sample().await, [Ok(42_949.692), Ok(0.01)]);

    bench.close().await;
    assert_eq!(wire.bench("pulse-flow-meter", Some(100_000.0)).sample().await[0], Ok(0.0));
}

#[tokio::test(start_paused = true)]
async fn a_rain_gauge_gives_millimetres_and_millimetres_an_hour() {
    let wire = Wire::default();
    let mut bench = wire.bench("rain-gauge", Some(5.0));
    bench.sample().await;
    wire.pulse(3);
    assert_eq!(bench.sample().await, [Ok(0.6), Ok(36.0)]);
}
