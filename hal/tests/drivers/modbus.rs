use std::time::Duration;

use headgate_hal::Reported::{Off, On, Unknown};
use headgate_hal::*;

use crate::modbus_device::{Bus, Quirk};
use crate::rig::{ON, Rig, relay, sensor, until, wiring};

const AIR: u128 = 100;
const OFTEN: Duration = Duration::from_millis(50);

/// Relays whose ids are their channels, on unit 1.
fn board(bus: &Bus, channels: impl IntoIterator<Item = u16>) -> Vec<Relay> {
    channels.into_iter().map(|channel| relay(channel.into(), "modbus-coils", &bus.unit(1), channel)).collect()
}

fn air(bus: &Bus, unit: u8) -> Sensor {
    bus.units().registers.insert(unit, [305, 546]);
    sensor(AIR, "xy-md02", &bus.unit(unit), OFTEN)
}

/// A rig that has found all its relays off.
async fn started(relays: &[Relay], sensors: &[Sensor]) -> Rig {
    let mut rig = Rig::new(&wiring(relays, sensors));
    for relay in relays {
        assert_eq!(rig.state(relay.id.0).await, Off);
    }
    rig
}

/// Runs the body over TCP, RTU and RTU over TCP at once.
macro_rules! on_both {
    (async fn $name:ident($bus:pat) $body:block) => {
        #[tokio::test]
        async fn $name() {
            let test = async |$bus: Bus| $body;
            tokio::join!(test(Bus::tcp()), test(Bus::rtu()), test(Bus::rtu_over_tcp()));
        }
    };
}

#[tokio::test]
async fn relay_frames_match_the_published_ones() {
    let bus = Bus::rtu();
    let mut rig = started(&board(&bus, 1..=8), &[]).await;
    assert_eq!(rig.switch(7, ON).await, Ok(On));
    assert_eq!(rig.switch(1, ON).await, Ok(On));
    assert_eq!(rig.switch(1, Switch::Off).await, Ok(Off));
    bus.assert_seen(&["01 05 00 00 FF 00 8C 3A", "01 05 00 00 00 00 CD CA"]);
    bus.assert_seen(&["01 01 00 00 00 08 3D CC", "01 01 01 41 91 B8"]);
}

#[tokio::test]
async fn xy_md02_frames_match_its_sheet_and_values_are_range_checked() {
    let bus = Bus::rtu();
    let mut rig = started(&[], &[air(&bus, 1)]).await;
    let mut last = rig.sample(AIR).await;
    assert_eq!(last, [Ok(30.5), Ok(54.6)]);
    for (registers, values) in
        [([0xFF33, 546], [Ok(-20.5), Ok(54.6)]), ([305, 5460], [Ok(30.5), Err(Fault::OutOfRange(546.0))])]
    {
        bus.units().registers.insert(1, registers);
        last = rig.sample_after(AIR, &last).await;
        assert_eq!(last, values);
    }
    bus.assert_seen(&["01 04 00 01 00 02 20 0B", "01 04 04 01 31 02 22 2A CE", "01 04 04 FF 33 02 22 BA E6"]);
}

on_both! {
    async fn offs_go_first_and_in_order_and_replaced_commands_never_go(bus) {
        let mut rig = Rig::new(&wiring(&board(&bus, 1..=5), &[]));
        for (relay, switch) in [(5, ON), (3, ON), (1, Switch::Off), (2, Switch::Off), (3, Switch::Off), (1, Switch::Off)] {
            rig.give(relay, switch);
        }
        assert_eq!(rig.switch(4, ON).await, Ok(On));
        assert_eq!(bus.units().writes(1), [(0, false), (1, false), (2, false), (4, true), (3, true)]);
    }
}

on_both! {
    async fn state_is_read_back_and_not_taken_from_the_echo(bus) {
        bus.units().ignores_writes = true;
        assert_eq!(started(&board(&bus, [1]), &[]).await.switch(1, ON).await, Ok(Off));
    }
}

on_both! {
    async fn a_relay_that_drops_out_is_noticed_in_spite_of_one_garbled_poll(bus) {
        let mut rig = started(&board(&bus, [1]), &[]).await;
        assert_eq!(rig.switch(1, ON).await, Ok(On));
        bus.units().script.push_back(Quirk::Says(vec![1, 0]));
        bus.units().coils_on.clear();
        assert_eq!(rig.state(1).await, Off);
    }
}

on_both! {
    async fn exceptions_and_short_replies_are_faults(bus) {
        let mut rig = started(&board(&bus, [1]), &[air(&bus, 2)]).await;
        let good = rig.sample(AIR).await;
        bus.units().habits.insert(2, Quirk::Says(vec![0x84, 6]));
        let busy = rig.sample_after(AIR, &good).await;
        assert!(matches!(busy[..], [Err(Fault::Refused(_)), Err(Fault::Refused(_))]), "{busy:?}");
        bus.units().habits.insert(2, Quirk::Says(vec![4, 2, 1, 0x31]));
        let short = rig.sample_after(AIR, &busy).await;
        assert!(matches!(short[..], [Err(Fault::Garbled(_)), Err(Fault::Garbled(_))]), "{short:?}");
        bus.units().habits.clear();
        assert_eq!(rig.sample_after(AIR, &short).await, good);

        bus.units().habits.insert(1, Quirk::Says(vec![0x85, 3]));
        assert!(matches!(rig.switch(1, ON).await, Err((Delivery::MaybeSent, Fault::Refused(_)))));
    }
}

#[tokio::test]
async fn a_reply_from_another_unit_or_with_a_wrong_crc_gives_no_value() {
    let test = async |bus: Bus, answers_as, is_noisy| {
        bus.units().answers_as = answers_as;
        bus.units().is_noisy = is_noisy;
        let mut rig = started(&[], &[air(&bus, 1)]).await;
        let sample = rig.sample(AIR).await;
        assert!(sample.iter().all(Result::is_err) && !bus.units().requests.is_empty(), "{sample:?}");
    };
    tokio::join!(
        test(Bus::tcp(), Some(2), false),
        test(Bus::rtu(), Some(2), false),
        test(Bus::rtu(), None, true)
    );
}

on_both! {
    async fn a_reply_that_comes_during_the_next_request_is_not_its_answer(bus) {
        let sensors = [air(&bus, 1)];
        bus.units().script.push_back(Quirk::Late(Duration::from_millis(1100)));
        let mut rig = started(&[], &sensors).await;
        until(|| !bus.units().requests.is_empty()).await;
        bus.units().registers.insert(1, [10, 20]);
        assert_eq!(rig.sample_after(AIR, &vec![Err(Fault::Timeout); 2]).await, [Ok(1.0), Ok(2.0)]);
    }
}

on_both! {
    async fn a_dead_unit_leaves_the_bus_to_the_others_and_recovers(bus) {
        let dead = (10..18).map(|id| relay(id, "modbus-coils", &bus.unit(2), id as u16 - 9));
        bus.units().habits.insert(2, Quirk::Silent);
        let mut rig = Rig::new(&wiring(&board(&bus, [1]).into_iter().chain(dead).collect::<Vec<_>>(), &[air(&bus, 3)]));
        let offs: Vec<_> = (10..18).map(|id| rig.give(id, Switch::Off)).collect();
        assert_eq!(rig.outcome(10, offs[0]).await, Err((Delivery::MaybeSent, Fault::Timeout)));
        assert_eq!(rig.outcome(17, offs[7]).await, Err((Delivery::NotSent, Fault::Timeout)));
        assert_eq!(bus.units().writes(2).len(), 2);
        assert_eq!(rig.state(17).await, Unknown);

        assert_eq!(rig.switch(1, ON).await, Ok(On));
        assert_eq!(rig.sample(AIR).await, [Ok(30.5), Ok(54.6)]);
        bus.units().habits.clear();
        assert_eq!(rig.state(17).await, Off);
    }
}

on_both! {
    async fn a_timed_on_is_confirmed_renewed_and_can_be_refused(bus) {
        let mut rig = started(&[relay(1, "waveshare-modbus-relay", &bus.unit(1), 1)], &[]).await;
        for (switch, state) in [(ON, On), (ON, On), (Switch::Off, Off)] {
            assert_eq!(rig.switch(1, switch).await, Ok(state));
        }
        bus.units().script.push_back(Quirk::Says(vec![0x85, 3]));
        assert!(matches!(rig.switch(1, ON).await, Err((_, Fault::Refused(_)))));
        assert_eq!(rig.switch(1, Switch::Off).await, Ok(Off));
        assert_eq!(bus.units().connections, 1);
        bus.units().script.push_back(Quirk::Says(vec![5, 2, 0, 0, 1]));
        assert!(matches!(rig.switch(1, ON).await, Err((_, Fault::Garbled(_)))), "an echo of another time");
    }
}

on_both! {
    async fn an_off_waits_for_at_most_one_request_to_a_dead_unit(bus) {
        let dead: Vec<_> = (2..6).map(|unit| sensor(unit.into(), "sdm630", &bus.unit(unit), OFTEN)).collect();
        bus.units().habits.extend((2..6).map(|unit| (unit, Quirk::Silent)));
        let mut rig = started(&board(&bus, [1]), &dead).await;
        until(|| bus.units().requests.iter().any(|request| request[0] != 1)).await;
        let before = bus.units().requests.len();
        assert_eq!(rig.switch(1, Switch::Off).await, Ok(Off));
        assert!(bus.units().requests[before..].iter().take(2).any(|request| request[..2] == [1, 5]));
    }
}

#[tokio::test]
async fn a_peer_that_stays_connected_and_stops_answering_is_connected_to_afresh() {
    let test = async |bus: Bus| {
        let mut rig = started(&[], &[air(&bus, 1)]).await;
        let good = rig.sample(AIR).await;
        bus.units().habits.insert(1, Quirk::Silent);
        let silent = rig.sample_after(AIR, &good).await;
        assert_eq!(silent, vec![Err(Fault::Timeout); 2]);
        bus.units().habits.clear();
        assert_eq!(rig.sample_after(AIR, &silent).await, good);
        assert!(bus.units().connections > 1);
    };
    tokio::join!(test(Bus::tcp()), test(Bus::rtu_over_tcp()));
}

#[tokio::test]
async fn frames_are_three_and_a_half_characters_apart_or_as_far_as_is_set() {
    for (set, least) in
        [(0, 4), (60, 60)].map(|(set, least)| (Duration::from_millis(set), Duration::from_millis(least)))
    {
        let bus = Bus::rtu();
        let mut link = bus.link();
        let Link::ModbusRtu { frame_gap, .. } = &mut link else { panic!() };
        *frame_gap = set;
        let mut rig = started(&[relay(1, "modbus-coils", &Address::Modbus { link, unit: 1 }, 1)], &[]).await;
        assert_eq!(rig.switch(1, ON).await, Ok(On));
        assert!(bus.units().times.windows(2).all(|pair| pair[1] - pair[0] >= least));
    }
}

#[tokio::test]
async fn an_on_that_waited_too_long_is_never_sent() {
    let bus = Bus::tcp();
    let mut rig = started(&board(&bus, 1..=8), &[]).await;
    bus.units().habits.insert(1, Quirk::Late(Duration::from_millis(310)));
    let on = rig.give(8, ON);
    (1..8).for_each(|relay| _ = rig.give(relay, Switch::Off));
    assert!(matches!(rig.outcome(8, on).await, Err((Delivery::NotSent, _))));
    assert!(bus.units().writes(1).iter().all(|&(_, on)| !on));
    let confirmed = |report: &Report| matches!(report, Report::Relay { relay: PointId(1), state: Off, .. });
    assert!(rig.unclaimed.iter().any(confirmed), "a run of commands must not put off reading them back");
}

on_both! {
    async fn replugging_heals_and_replays_nothing(mut bus) {
        let mut rig = started(&board(&bus, [1]), &[air(&bus, 2)]).await;
        let good = rig.sample(AIR).await;
        bus.unplug().await;
        assert_eq!(rig.state(1).await, Unknown);
        assert!(matches!(rig.sample_after(AIR, &good).await[0], Err(Fault::Unreachable(_))));
        assert!(matches!(rig.switch(1, ON).await, Err((Delivery::NotSent, Fault::Unreachable(_)))));
        bus.plug_in();
        assert_eq!(rig.state(1).await, Off);
        assert_eq!(bus.units().writes(1), []);
    }
}

#[tokio::test]
async fn a_gateway_that_hung_up_while_idle_costs_no_command() {
    for mut bus in [Bus::tcp(), Bus::rtu_over_tcp()] {
        let mut rig = started(&board(&bus, [1]), &[]).await;
        bus.unplug().await;
        bus.plug_in();
        tokio::time::sleep(OFTEN).await;
        assert_eq!(rig.switch(1, ON).await, Ok(On));
    }
}

#[tokio::test]
async fn a_channel_that_the_board_lacks_does_not_hide_the_others() {
    let bus = Bus::tcp();
    let mut rig = Rig::new(&wiring(&board(&bus, [1, 16, 17]), &[]));
    assert_eq!([rig.state(1).await, rig.state(16).await, rig.state(17).await], [Off, Off, Unknown]);
}

#[tokio::test]
async fn a_new_wiring_keeps_the_connection_and_sends_what_was_given() {
    let bus = Bus::tcp();
    let mut rig = started(&board(&bus, [1, 2]), &[]).await;
    assert_eq!((rig.switch(1, ON).await, rig.switch(2, ON).await), (Ok(On), Ok(On)));
    let off = rig.give(2, Switch::Off);
    rig.hal.configure(&wiring(&board(&bus, [1, 3]), &[air(&bus, 2)]));
    assert_eq!(rig.outcome(2, off).await, Ok(Off));
    assert!(matches!(rig.switch(2, ON).await, Err((Delivery::NotSent, Fault::Refused(_)))));
    assert_eq!(rig.state(3).await, Off);
    assert_eq!(rig.sample(AIR).await, [Ok(30.5), Ok(54.6)]);
    assert!(!rig.unclaimed.iter().any(|report| matches!(report, Report::Relay { .. })));
    assert_eq!(bus.units().connections, 1);
    assert_eq!(bus.units().writes(1), [(0, true), (1, true), (1, false)]);
}

#[tokio::test]
async fn a_serial_port_is_released_before_it_is_opened_at_another_speed() {
    let bus = Bus::rtu();
    let mut relays = board(&bus, [1]);
    let mut rig = started(&relays, &[]).await;
    let Address::Modbus { link: Link::ModbusRtu { baud, .. }, .. } = &mut relays[0].address else { panic!() };
    *baud = 19200;
    rig.give(1, Switch::Off);
    rig.hal.configure(&wiring(&relays, &[]));
    assert_eq!(rig.switch(1, ON).await, Ok(On));
    assert_eq!(bus.units().writes(1), [(0, false), (0, true)]);
}

#[tokio::test]
async fn random_replies_never_crash_the_driver_or_confirm_a_command() {
    let bus = Bus::tcp();
    let mut rig = started(&board(&bus, [1]), &[]).await;
    let mut random = fastrand::Rng::with_seed(1);
    for function in 0..=255 {
        let data = (0..random.usize(0..12)).map(|_| random.u8(0..16));
        bus.units().script.push_back(Quirk::Says([function].into_iter().chain(data).collect()));
        assert!(matches!(rig.switch(1, ON).await, Err((Delivery::MaybeSent, _))), "{function}");
        assert_eq!(rig.switch(1, Switch::Off).await, Ok(Off));
    }
}

#[tokio::test]
async fn a_relay_that_no_driver_could_work_is_refused() {
    let bus = Bus::rtu();
    let relays = [
        relay(0, "modbus-coils", &bus.unit(1), 0),
        relay(1, "modbus-coils", &bus.unit(0), 1),
        relay(2, "tasmota-relay", &bus.unit(1), 1),
    ];
    let mut rig = Rig::new(&wiring(&relays, &[]));
    for id in 0..3 {
        assert!(matches!(rig.switch(id, ON).await, Err((Delivery::NotSent, Fault::Refused(_)))), "{id}");
    }
}
