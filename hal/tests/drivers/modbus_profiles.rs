//! Each Modbus profile against the frames and values published for its device.

use std::sync::Arc;
use std::time::Duration;

use headgate_hal::Reported::{Off, On, Unknown};
use headgate_hal::*;

use crate::modbus_device::Bus;
use crate::rig::{Rig, relay, sensor, wiring};

const RARELY: Duration = Duration::from_hours(1);

/// Each of `blocks` is a first address and the words from there on.
fn device(function: u8, blocks: &[(u16, &[u16])]) -> Bus {
    let bus = Bus::rtu();
    for (first, words) in blocks {
        bus.units().memory.extend((*first..).zip(*words).map(|(address, word)| ((function, address), *word)));
    }
    bus
}

async fn sample(profile: &str, bus: &Bus) -> Vec<Result<f64, Fault>> {
    Rig::new(&wiring(&[], &[sensor(1, profile, &bus.unit(1), RARELY)])).sample(1).await
}

/// The function, first address and count of each.
fn reads(bus: &Bus) -> Vec<(u8, u16, u8)> {
    let read = |request: &[u8; 6]| (request[1], u16::from_be_bytes([request[2], request[3]]), request[5]);
    bus.units().requests.iter().map(read).collect()
}

#[tokio::test]
async fn a_waveshare_board_gets_its_deadline_in_tenths_up_to_the_most_it_holds() {
    let bus = Bus::rtu();
    let mut rig = Rig::new(&wiring(&[relay(1, "waveshare-modbus-relay", &bus.unit(1), 1)], &[]));
    for milliseconds in [601, 60_000, 7_200_000] {
        assert_eq!(rig.switch(1, Switch::On { limit: Duration::from_millis(milliseconds) }).await, Ok(On));
    }
    assert_eq!(rig.switch(1, Switch::Off).await, Ok(Off));
    bus.assert_seen(&["01 05 02 00 00 07 8D B0", "01 05 02 00 02 58 CC E8", "01 05 02 00 7F FF AC 02"]);
    bus.assert_seen(&["01 05 00 00 00 00 CD CA"]);
    let longest = Profile::named("waveshare-modbus-relay").unwrap().longest_timer;
    assert_eq!(longest, Some(Duration::from_millis(3_276_700)));
}

#[tokio::test]
async fn soil_map_a_matches_dfrobots_example() {
    let probe = || device(3, &[(0, &[0x0292, 0xFF9B, 0x03E8, 65])]);
    let bus = probe();
    assert_eq!(sample("soil-dfrobot", &bus).await, [Ok(65.8), Ok(-10.1), Ok(1000.0)]);
    bus.assert_seen(&["01 03 00 00 00 03 05 CB", "01 03 06 02 92 FF 9B 03 E8 D8 0F"]);
    assert_eq!(sample("soil-dfrobot-ph", &probe()).await[3], Ok(6.5));
}

#[tokio::test]
async fn soil_map_b_is_read_without_its_gaps_and_a_missing_register_hides_no_other() {
    let blocks: [(_, &[_]); 3] = [(0x12, &[0x2D, 0xFF9B]), (0x15, &[800]), (6, &[652])];
    let bus = device(3, &blocks);
    assert_eq!(sample("soil-jxct", &bus).await, [Ok(4.5), Ok(-10.1), Ok(800.0)]);
    assert_eq!(reads(&bus), [(3, 0x12, 2), (3, 0x15, 1)]);
    assert_eq!(sample("soil-jxct-ph", &device(3, &blocks)).await[3], Ok(6.52));
    let values = sample("soil-jxct-ph", &device(3, &blocks[..2])).await;
    assert!(matches!(values[..], [Ok(4.5), Ok(_), Ok(_), Err(Fault::Refused(_))]), "{values:?}");
}

#[tokio::test]
async fn soil_map_c_is_a_fault_when_it_is_read_as_map_a() {
    let probe = || device(3, &[(0, &[2150, 3125, 420])]);
    assert_eq!(sample("soil-seeed", &probe()).await, [Ok(31.25), Ok(21.5), Ok(420.0)]);
    assert_eq!(sample("soil-dfrobot", &probe()).await[0], Err(Fault::OutOfRange(215.0)));
}

/// It has 230.2 V in its first two registers.
fn meter(floats: &[(u16, f32)]) -> Bus {
    let bus = device(4, &[(0, &[0x4366, 0x3334])]);
    for &(address, value) in
        floats.iter().chain(&[(0x46, 50.0), (0x48, 1234.5), (0x4A, 2.0), (0x156, 1236.5)])
    {
        let bits = value.to_bits();
        bus.units().memory.extend([((4, address), (bits >> 16) as u16), ((4, address + 1), bits as u16)]);
    }
    bus
}

#[tokio::test]
async fn an_sdm120_takes_four_reads_and_the_wrong_word_order_is_no_honest_zero() {
    let bus = meter(&[(6, 4.5), (0xC, 1010.0), (0x1E, 0.98)]);
    assert_eq!(sample("sdm120", &bus).await, [230.2, 4.5, 1010.0, 0.98, 50.0, 1234.5, 2.0, 1236.5].map(Ok));
    assert_eq!(reads(&bus), [(4, 0, 14), (4, 0x1E, 2), (4, 0x46, 6), (4, 0x156, 2)]);
    assert_eq!(sample("sdm120", &device(4, &[(0, &[0x3334, 0x4366])])).await[0], Err(Fault::OutOfRange(0.0)));
}

#[tokio::test]
async fn an_sdm630_gives_each_phase_and_the_totals() {
    let phases = [231.0, 232.0, 1.0, 2.0, 3.0, 100.0, 200.0, -50.0];
    let bus = meter(&(2..).step_by(2).zip(phases).chain([(0x34, 250.0), (0x3E, -0.5)]).collect::<Vec<_>>());
    let wanted =
        [230.2, 231.0, 232.0, 1.0, 2.0, 3.0, 100.0, 200.0, -50.0, 250.0, -0.5, 50.0, 1234.5, 2.0, 1236.5];
    assert_eq!(sample("sdm630", &bus).await, wanted.map(Ok));
    assert_eq!(reads(&bus), [(4, 0, 18), (4, 0x34, 24), (4, 0x156, 2)]);
}

#[tokio::test]
async fn the_generic_profiles_give_registers_and_inputs_as_they_are() {
    assert_eq!(
        sample("modbus-registers", &device(3, &[(0, &[1, 2, 3, 65535])])).await,
        [1.0, 2.0, 3.0, 65535.0].map(Ok)
    );
    let bus = device(2, &[(0, &[1, 0, 0, 1])]);
    assert_eq!(sample("modbus-inputs", &bus).await, [1.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0].map(Ok));
    bus.assert_seen(&["01 02 00 00 00 08 79 CC"]);
}

#[tokio::test]
async fn a_level_is_written_to_its_register_and_read_back() {
    let bus = device(3, &[(1, &[4000])]);
    let text = Profile::named("modbus-analog-out")
        .unwrap()
        .text()
        .replace("off = 0, full = 10000", "off = 4000, full = 20000");
    let profile = Arc::new(Profile::parse("loop", &text).unwrap());
    let mut rig =
        Rig::new(&wiring(&[Relay { profile, ..relay(1, "modbus-analog-out", &bus.unit(1), 2) }], &[]));
    let level = |percent| Switch::Level { percent, limit: RARELY };
    for (percent, state, word) in [(100, On, 20000), (0, Off, 4000), (25, On, 8000)] {
        assert_eq!(rig.switch(1, level(percent)).await, Ok(state));
        assert_eq!(bus.units().memory[&(3, 1)], word);
    }
    bus.units().ignores_writes = true;
    assert_eq!(rig.switch(1, level(50)).await, Ok(Unknown));
}
