use std::time::Duration;

use headgate_hal::Reported::{Off, On, Unknown};
use headgate_hal::*;

use crate::broker::Broker;
use crate::modbus_device::{Bus, Quirk};
use crate::rig::{ON, Rig, relay, sensor, wiring};

fn inspected(wiring: &Wiring) -> (Rig, Inspector) {
    let inspector = Inspector::default();
    (Rig::around(|reports| Hal::new(reports).inspected_by(inspector.clone()), wiring), inspector)
}

fn verdicts(findings: Vec<Finding>) -> Vec<(String, Option<u16>, Verdict)> {
    findings.into_iter().map(|finding| (finding.setting, finding.channel, finding.verdict)).collect()
}

#[tokio::test]
async fn health_counts_each_boards_faults_and_outlasts_a_new_wiring() {
    let bus = Bus::tcp();
    let relays = [relay(1, "modbus-coils", &bus.unit(1), 1)];
    bus.units().habits.insert(2, Quirk::Says(vec![0x84, 6]));
    let (mut rig, inspector) =
        inspected(&wiring(&relays, &[sensor(2, "xy-md02", &bus.unit(2), Duration::from_hours(1))]));
    assert!(rig.sample(2).await[0].is_err());
    let busy = inspector.health(&bus.unit(2)).unwrap();
    assert!(matches!(
        busy,
        Health { last_reply: None, failed_samples: 1, last_fault: Some((_, Fault::Refused(_))), .. }
    ));

    bus.units().script.push_back(Quirk::Silent);
    assert!(rig.switch(1, ON).await.is_err());
    rig.hal.configure(&wiring(&relays, &[]));
    assert_eq!(rig.switch(1, ON).await, Ok(On));
    let health = inspector.health(&bus.unit(1)).unwrap();
    assert!(
        matches!(health, Health { last_reply: Some(_), missed_replies: 1, failed_commands: 1, .. }),
        "{health:?}"
    );
    assert_eq!(inspector.health(&bus.unit(2)), None);
}

#[tokio::test]
async fn health_has_what_the_broker_says_of_a_device() {
    let broker = Broker::new();
    let address = broker.device("shed", "right");
    let (mut rig, inspector) = inspected(&wiring(&[relay(1, "tasmota-relay", &address, 1)], &[]));
    assert_eq!((rig.state(1).await, inspector.health(&address).unwrap().online), (Off, None));
    broker.state().publish("tele/shed/LWT", "Offline");
    assert_eq!((rig.state(1).await, inspector.health(&address).unwrap().online), (Unknown, Some(false)));
}

#[tokio::test]
async fn an_off_waits_for_no_more_of_a_scan_than_the_request_under_way() {
    let bus = Bus::rtu();
    bus.units().habits.insert(9, Quirk::Silent);
    let (mut rig, inspector) = inspected(&wiring(&[relay(1, "modbus-coils", &bus.unit(1), 1)], &[]));
    assert_eq!(rig.switch(1, ON).await, Ok(On));
    let units = inspector.modbus(&bus.link()).unwrap();
    let off = async {
        while bus.units().requests.iter().all(|request| request[0] != 9) {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        let before = bus.units().requests.len();
        assert_eq!(rig.switch(1, Switch::Off).await, Ok(Off));
        before
    };
    let (before, ..) = tokio::join!(off, units.is_there(9), units.is_there(9), units.is_there(9));
    let written = bus.units().requests[before..].iter().position(|request| request[..2] == [1, 5]);
    assert!(matches!(written, Some(0 | 1)), "{written:?}");
}

#[tokio::test]
async fn questions_share_a_running_bus_and_leave_its_outputs_working() {
    let bus = Bus::rtu();
    bus.units().habits.insert(9, Quirk::Silent);
    bus.units().memory.extend([((3, 0x12), 0x2D), ((3, 0x4000), 1), ((3, 0x1000), 0), ((3, 0x1001), 1)]);
    let (mut rig, inspector) =
        inspected(&wiring(&[relay(1, "waveshare-modbus-relay", &bus.unit(1), 1)], &[]));
    let units = inspector.modbus(&bus.link()).unwrap();
    let (absent, switched) = tokio::join!(units.is_there(9), rig.switch(1, ON));
    assert_eq!((absent, switched, units.is_there(1).await), (Ok(false), Ok(On), Ok(true)));
    assert_eq!(units.read(1, RegisterTable::Holding, 0x12, 1).await, Ok(vec![45]));
    bus.assert_seen(&["01 03 00 12 00 01 24 0F", "01 03 02 00 2D 78 59"]);

    let profile = Profile::named("waveshare-modbus-relay").unwrap();
    assert!(
        matches!(units.set_address(profile, 1, 9).await, Err(Fault::Refused(why)) if why.contains("outputs"))
    );
    assert!(matches!(units.is_there(0).await, Err(Fault::Refused(_))));
    let found = verdicts(inspector.settings(profile, &bus.unit(1), &[1, 2, 3]).await.unwrap());
    assert!(matches!(
        &found[..],
        [(_, Some(1), Verdict::Safe), (_, Some(2), Verdict::Unsafe(_)), (_, _, Verdict::Unknown(_))]
    ));

    let mut faster = bus.link();
    let Link::ModbusRtu { baud, .. } = &mut faster else { panic!() };
    *baud = 19200;
    assert!(inspector.modbus(&faster).is_err());
}

#[tokio::test]
async fn with_no_daemon_a_unit_is_given_an_address_only_where_its_profile_fits() {
    let mut bus = Bus::rtu();
    bus.units().memory.extend([((3, 0x101), 1), ((3, 0x100), 2)]);
    bus.units().address_register = Some(0x101);
    let units = Inspector::default().modbus(&bus.link()).unwrap();
    let set = async |profile, from, to| units.set_address(Profile::named(profile).unwrap(), from, to).await;
    for (profile, to) in [("soil-jxct", 7), ("modbus-coils", 7), ("xy-md02", 0), ("xy-md02", 1)] {
        assert!(matches!(set(profile, 1, to).await, Err(Fault::Refused(_))), "{profile} {to}");
    }
    assert!(bus.units().requests.iter().all(|request| request[1] == 3));
    assert_eq!(set("xy-md02", 1, 7).await, Ok(Readdressed::Done));
    assert_eq!(bus.units().memory[&(3, 0x101)], 7);

    bus.unplug().await;
    assert!(matches!(units.is_there(7).await, Err(Fault::Unreachable(_))));
    units.close().await;
}

#[tokio::test]
async fn a_meters_address_is_written_as_a_float() {
    let bus = Bus::rtu();
    bus.units().memory.insert((3, 0x14), 0x3F80);
    bus.units().habits.insert(2, Quirk::Silent);
    let units = Inspector::default().modbus(&bus.link()).unwrap();
    assert_eq!(
        units.set_address(Profile::named("sdm120").unwrap(), 1, 2).await,
        Ok(Readdressed::NeedsRestart)
    );
    assert!(
        bus.units().frames.iter().any(|frame| frame.starts_with(&[1, 16, 0, 0x14, 0, 2, 4, 0x40, 0, 0, 0]))
    );
}

#[tokio::test]
async fn unsafe_settings_and_retained_commands_are_found_without_switching() {
    const RESULT: &str = "stat/shed/RESULT";
    let broker = Broker::new();
    broker.state().retained = [("cmnd/shed/POWER1", "ON".into())].into();
    broker.state().answers = [
        ("cmnd/shed/PowerOnState", (RESULT, r#"{"PowerOnState":3}"#)),
        ("cmnd/shed/SetOption0", (RESULT, r#"{"SetOption0":"OFF"}"#)),
        ("cmnd/shed/ButtonRetain", (RESULT, r#"{"ButtonRetain":0}"#)),
    ]
    .into();
    let (profile, address) = (Profile::named("tasmota-relay").unwrap(), broker.device("shed", "right"));
    let wanted = [
        ("PowerOnState", Verdict::Unsafe("3".into())),
        ("SetOption0", Verdict::Safe),
        ("ButtonRetain", Verdict::Safe),
        ("SwitchRetain", Verdict::Unknown(Fault::Timeout)),
        ("retained command", Verdict::Unsafe("cmnd/shed/POWER1".into())),
    ];
    let found = Inspector::default().settings(profile, &address, &[1]).await.unwrap();
    assert_eq!(verdicts(found), wanted.map(|(name, verdict)| (name.to_owned(), None, verdict)));
    assert!(broker.state().commands().is_empty());
}
