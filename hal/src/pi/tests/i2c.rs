use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use super::{assert_fault, sample};
use crate::driver::bench::{Bench, EVERY, ON, relay, sensor};
use crate::pi::direct::Direct;
use crate::pi::i2c::{Buses, Chip, Sensors};
use crate::pi::sampler::Sampler;
use crate::pi::{PiAddress, sequent};
use crate::*;

const ADDRESS: PiAddress = PiAddress::I2c { bus: 1, address: 0x44 };

type Answer = dyn FnMut(&[u8]) -> Vec<u8> + Send;

/// A chip that answers each write with what a read would then give.
#[derive(Clone)]
struct Double {
    answer: Arc<Mutex<Answer>>,
    reply: Vec<u8>,
}

fn chip(answer: impl FnMut(&[u8]) -> Vec<u8> + Send + 'static) -> Double {
    Double { answer: Arc::new(Mutex::new(answer)), reply: Vec::new() }
}

impl Buses for Double {
    type Chip = Self;

    fn open(&self, bus: u8, address: u8) -> Result<Self, Fault> {
        assert_eq!(PiAddress::I2c { bus, address }, ADDRESS);
        Ok(self.clone())
    }
}

impl Chip for Double {
    fn send(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        self.reply = self.answer.lock().unwrap()(bytes);
        Ok(())
    }

    fn receive<const N: usize>(&mut self) -> Result<[u8; N], Fault> {
        self.reply[..].try_into().map_err(|_| Fault::unreachable("no acknowledgement"))
    }
}

async fn sht(profile: &str, command: &'static [u8], reply: [u8; 6]) -> Vec<Result<f64, Fault>> {
    let chip = chip(move |sent| if sent == command { reply.to_vec() } else { Vec::new() });
    sample(Sensors(chip), sensor(profile, ADDRESS)).await
}

#[tokio::test]
async fn each_sht_has_its_own_command_and_humidity_scale() {
    const REPLY: [u8; 6] = [0x66, 0x66, 0x93, 0x80, 0x00, 0xA2];
    assert_eq!(sht("sht3x", &[0x24, 0x00], REPLY).await, [Ok(25.0), Ok(50.0)]);
    assert_eq!(sht("sht4x", &[0xFD], REPLY).await, [Ok(25.0), Ok(56.5)]);
    assert_eq!(sht("sht4x", &[0xFD], [0xBE, 0xEF, 0x92, 0xFF, 0xFF, 0xAC]).await, [Ok(85.52), Ok(100.0)]);
    assert_fault(&sht("sht4x", &[0x24, 0x00], REPLY).await[0], "no acknowledgement");
    for wrong in 0..REPLY.len() {
        let mut reply = REPLY;
        reply[wrong] ^= 1;
        sht("sht4x", &[0xFD], reply).await.iter().for_each(|value| assert_fault(value, "checksum"));
    }
}

/// Busy at the first look, and until then it holds the previous result.
fn ads1115(raw: [i16; 4]) -> Sensors<Double> {
    let (mut input, mut looks, mut result) = (0, 0, 0);
    Sensors(chip(move |sent| match *sent {
        [1, high, 0xE3] => {
            input = [0xC3, 0xD3, 0xE3, 0xF3].iter().position(|own| *own == high).unwrap();
            looks = 0;
            Vec::new()
        }
        [1] => {
            looks += 1;
            if looks > 1 {
                result = raw[input];
            }
            vec![0x43 | (input as u8) << 4 | u8::from(looks > 1) << 7, 0xE3]
        }
        [0] => i16::to_be_bytes(result).to_vec(),
        _ => panic!("{sent:02x?}"),
    }))
}

#[tokio::test]
async fn the_converter_gives_each_input_its_own_finished_result() {
    let values = sample(ads1115([16000, -8, 8000, i16::MAX]), sensor("ads1115", ADDRESS)).await;
    assert_eq!(values[..3], [Ok(2.0), Ok(-0.001), Ok(1.0)]);
    assert_fault(&values[3], "4.096 V or above");
    let reset = Sensors(chip(|_| vec![0x85, 0x83]));
    assert_eq!(sample(reset, sensor("ads1115", ADDRESS)).await[0], Err(Fault::Timeout));
}

const PRESSURE: &str = r#"
protocol = { transport = "pi", device = "ads1115" }
[[measurement]]
name = "pressure"
unit = "bar"
decimals = 2
range = [0, 10]
source.loop = { input = 2, shunt_ohms = 150, at_4ma = 0, at_20ma = 10 }
"#;

#[tokio::test]
async fn a_current_loop_is_scaled_and_a_broken_one_has_no_value() {
    let profile = Arc::new(Profile::parse("pressure", PRESSURE).unwrap());
    let at = async |milliamps: f64| {
        let sensor = Sensor { profile: profile.clone(), ..sensor("ads1115", ADDRESS) };
        sample(ads1115([0, 0, (milliamps * 1200.0) as i16, 0]), sensor).await.remove(0)
    };
    for (milliamps, bar) in [(3.9, 0.0), (4.0, 0.0), (12.0, 5.0), (20.0, 10.0), (20.4, 10.0)] {
        assert_eq!(at(milliamps).await, Ok(bar));
    }
    assert_fault(&at(0.0).await, "0.0 mA, so the loop is broken");
    assert_fault(&at(3.5).await, "broken");
    assert_fault(&at(22.0).await, "shorted");
}

#[test]
fn a_loop_that_cannot_be_read_is_refused() {
    for (right, wrong, words) in [
        ("150", "250", "10 to 190 ohms"),
        ("input = 2", "input = 4", "inputs 0 to 3"),
        ("at_20ma = 10", "at_20ma = 0", "differ"),
        ("\"ads1115\"", "\"sht4x\"", "no such source"),
    ] {
        let error = Profile::parse("pressure", &PRESSURE.replace(right, wrong)).unwrap_err();
        assert!(error.cause.contains(words), "{error}");
    }
}

/// The test's one thread stands for the engine's: it would hang if the read were made on it.
#[tokio::test(start_paused = true)]
async fn a_stuck_bus_holds_up_nothing_else_and_takes_one_thread() {
    let ((unstick, stuck), calls) = (mpsc::channel::<()>(), Arc::new(AtomicUsize::new(0)));
    let opened = calls.clone();
    #[derive(Clone)]
    struct Counted(Double, Arc<AtomicUsize>);
    impl Buses for Counted {
        type Chip = Double;
        fn open(&self, bus: u8, address: u8) -> Result<Double, Fault> {
            self.1.fetch_add(1, Ordering::SeqCst);
            self.0.open(bus, address)
        }
    }
    let bus = Counted(chip(move |_| stuck.recv().map_or(Vec::new(), |()| unreachable!())), opened);
    let mut bench = Bench::new(|reports| Sampler::new(Sensors(bus), reports));
    bench.wire_sensor(sensor("sht4x", ADDRESS));
    while calls.load(Ordering::SeqCst) == 0 {
        tokio::task::yield_now().await;
    }
    for wait in [Duration::from_secs(6), EVERY, EVERY] {
        tokio::time::advance(wait).await;
        assert_eq!(bench.sample().await, [Err(Fault::Timeout), Err(Fault::Timeout)]);
    }
    assert_eq!(calls.load(Ordering::SeqCst), 1);
    drop(unstick);
}

#[tokio::test]
async fn a_sequent_hat_closes_only_the_relays_that_it_is_told_to() {
    let closed = Arc::new(Mutex::new(vec![0]));
    let (seen, mut registers) = (closed.clone(), [0xFF; 4]);
    let expander = chip(move |sent| {
        if let [register, value] = *sent {
            registers[usize::from(register)] = value;
            seen.lock().unwrap().push(registers[1] & !registers[3]);
        }
        vec![registers[usize::from(sent[0])]]
    });
    let mut bench = Bench::new(|reports| Direct::new(sequent::Relays(expander), reports));
    bench.wire((1..=8).map(|channel| relay("sequent-8-relay", &Address::Pi(ADDRESS), channel)));
    for channel in 1..=8 {
        bench.expect(channel, Reported::Off, 0).await;
    }
    for channel in 1..=8 {
        bench.switch(channel, ON);
        bench.expect(channel, Reported::On, 1).await;
    }
    bench.close().await;
    let mut closed = closed.lock().unwrap().clone();
    closed.dedup();
    let changes: Vec<_> = closed.windows(2).map(|pair| pair[0] ^ pair[1]).collect();
    assert_eq!(changes, [[0x01, 0x04, 0x40, 0x10, 0x20, 0x80, 0x08, 0x02]; 2].concat());
}
