//! Each MQTT profile against the topics and payloads published for its device.

use std::time::Duration;

use headgate_hal::Fault::Absent;
use headgate_hal::Reported::{Off, On, Unknown};
use headgate_hal::*;

use crate::broker::Broker;
use crate::rig::{ON, Rig, relay, sensor, until, wiring};

fn switch_on(broker: &Broker, profile: &str, channel: u16) -> Rig {
    Rig::new(&wiring(&[relay(1, profile, &broker.device("dev", "right"), channel)], &[]))
}

/// Returns once `topic` is listened to.
async fn sensor_on(broker: &Broker, profile: &str, device: &str, topic: &str) -> Rig {
    let rig = Rig::new(&wiring(
        &[],
        &[sensor(1, profile, &broker.device(device, "right"), Duration::from_secs(30))],
    ));
    until(|| broker.state().is_subscribed(topic)).await;
    rig
}

/// Gives a command, waits for the broker to get `sent`, and has the device publish `answers`.
async fn converse(
    rig: &mut Rig,
    broker: &Broker,
    switch: Switch,
    sent: &str,
    answers: &[(&str, &str)],
) -> Reported {
    let id = rig.give(1, switch);
    until(|| broker.state().commands().iter().any(|command| command == sent)).await;
    answers.iter().for_each(|(topic, payload)| broker.state().publish(topic, payload));
    rig.outcome(1, id).await.unwrap()
}

#[tokio::test]
async fn a_shelly_is_asked_on_connecting_and_its_state_before_a_command_confirms_nothing() {
    const REPLY: &str = "headgate/dev/0/rpc";
    let request = |method, more| {
        format!(
            r#"dev/rpc {{"id":1,"src":"headgate/dev/0","method":"Switch.{method}","params":{{"id":0{more}}}}}"#
        )
    };
    let broker = Broker::new();
    let mut rig = switch_on(&broker, "shelly-gen2", 0);
    until(|| broker.state().commands().contains(&request("GetStatus", ""))).await;
    assert!(broker.state().is_subscribed(REPLY));
    broker.state().publish(REPLY, r#"{"id":1,"result":{"id":0,"output":false}}"#);
    assert_eq!(rig.state(1).await, Off);

    let answers =
        [(REPLY, r#"{"id":1,"result":{"was_on":false}}"#), (REPLY, r#"{"result":{"output":true}}"#)];
    let on = Switch::On { limit: Duration::from_millis(59_001) };
    assert_eq!(
        converse(&mut rig, &broker, on, &request("Set", r#","on":true,"toggle_after":60"#), &answers).await,
        On
    );
    let answers = [(REPLY, r#"{"result":{"output":false}}"#)];
    assert_eq!(
        converse(&mut rig, &broker, Switch::Off, &request("Set", r#","on":false"#), &answers).await,
        Off
    );
}

#[tokio::test]
async fn a_zigbee_timer_is_whole_seconds_and_an_explicit_off_follows_whatever_the_timer_does() {
    const STATE: &str = "zigbee2mqtt/dev";
    for profile in ["zigbee2mqtt-switch", "sonoff-swv"] {
        let broker = Broker::new();
        let mut rig = switch_on(&broker, profile, 1);
        for (seconds, on_time) in [(300, 300), (86_400, 6553)] {
            let on = Switch::On { limit: Duration::from_secs(seconds) };
            let sent = format!(r#"zigbee2mqtt/dev/set {{"state":"ON","on_time":{on_time}}}"#);
            assert_eq!(converse(&mut rig, &broker, on, &sent, &[(STATE, r#"{"state":"ON"}"#); 2]).await, On);
        }
        let sent = r#"zigbee2mqtt/dev/set {"state":"OFF"}"#;
        assert_eq!(
            converse(&mut rig, &broker, Switch::Off, sent, &[(STATE, r#"{"state":"OFF"}"#)]).await,
            Off
        );
        assert!(broker.state().commands().contains(&r#"zigbee2mqtt/dev/get {"state":""}"#.to_owned()));

        rig.unclaimed.clear();
        broker.state().publish("zigbee2mqtt/bridge/state", r#"{"state":"offline"}"#);
        broker.state().publish("zigbee2mqtt/dev/availability", r#"{"state":"online"}"#);
        assert_eq!(rig.state(1).await, Unknown);
        assert!(matches!(rig.switch(1, ON).await, Err((Delivery::NotSent, _))));
    }
}

#[tokio::test]
async fn a_dimmer_is_on_only_at_the_level_that_was_asked_for() {
    let broker = Broker::new();
    let mut rig = switch_on(&broker, "zigbee2mqtt-dimmer", 1);
    for (percent, brightness, state) in [(50, 127, On), (10, 25, Unknown)] {
        let level = Switch::Level { percent, limit: Duration::from_secs(60) };
        let sent = format!(r#"zigbee2mqtt/dev/set {{"state":"ON","brightness":{brightness}}}"#);
        let answers = [("zigbee2mqtt/dev", r#"{"state":"ON","brightness":127}"#); 2];
        assert_eq!(converse(&mut rig, &broker, level, &sent, &answers).await, state);
    }
}

#[tokio::test]
async fn an_esphome_switch_is_as_it_last_said_for_as_long_as_it_is_online() {
    const STATE: &str = "dev/switch/relay_2/state";
    let broker = Broker::new();
    broker.state().retained = [(STATE, "OFF".into()), ("dev/status", "online".into())].into();
    let mut rig = switch_on(&broker, "esphome-switch", 2);
    assert_eq!(rig.state(1).await, Off);
    assert_eq!(rig.switch(1, Switch::Off).await, Ok(Off));
    assert_eq!(converse(&mut rig, &broker, ON, "dev/switch/relay_2/command ON", &[(STATE, "ON")]).await, On);
    assert_eq!(rig.switch(1, Switch::Off).await, Ok(On), "it did not obey");
    broker.state().publish("dev/status", "offline");
    assert_eq!(rig.state(1).await, Unknown);

    broker.state().retained.insert("dev/status", "offline".into());
    assert_eq!(switch_on(&broker, "esphome-switch", 2).state(1).await, Unknown);
}

#[tokio::test]
async fn a_retained_reading_is_not_fresh_and_a_repeated_value_is() {
    let broker = Broker::new();
    broker.state().retained = [("air/1", r#"{"temperature":9,"humidity":9}"#.into())].into();
    let mut rig = sensor_on(&broker, "mqtt-json", "air/1", "air/1").await;
    for payload in
        [r#"{"temperature":21.54,"humidity":60}"#, "\u{feff}{\"temperature\":\"21.5\",\"humidity\":6e1}\r\n"]
    {
        broker.state().publish("air/1", "not JSON");
        broker.state().publish("air/1", payload);
        assert_eq!(rig.sample(1).await, [Ok(21.5), Ok(60.0)]);
    }
    broker.state().publish("air/1", r#"{"temperature":null,"humidity":600}"#);
    assert!(matches!(rig.sample(1).await[..], [Err(Fault::Garbled(_)), Err(Fault::OutOfRange(_))]));
}

#[tokio::test]
async fn a_flood_of_readings_ends_in_the_latest_and_a_restarted_broker_is_heard_again() {
    let mut broker = Broker::new();
    let mut rig = sensor_on(&broker, "mqtt-json", "air", "air").await;
    (0..=100).for_each(|percent| broker.state().publish("air", &format!(r#"{{"humidity":{percent}}}"#)));
    let mut samples = 1;
    while rig.sample(1).await != [Err(Absent), Ok(100.0)] {
        samples += 1;
    }
    assert!(samples < 20);

    broker.stop().await;
    broker.start();
    until(|| broker.state().is_subscribed("air")).await;
    broker.state().publish("air", r#"{"temperature":5}"#);
    assert_eq!(rig.sample(1).await, [Ok(5.0), Err(Absent)]);
}

#[tokio::test]
async fn a_sensor_that_must_be_asked_is_asked_at_its_interval() {
    let text = Profile::named("mqtt-json").unwrap().text();
    let text =
        text.replace("readings =", "ask_readings = { topic = '{topic}/get', payload = '' }\nreadings =");
    let broker = Broker::new();
    broker.state().answers = [("air/get", ("air", r#"{"temperature":1,"humidity":2}"#))].into();
    let asked = sensor(1, "mqtt-json", &broker.device("air", "right"), Duration::from_millis(500));
    let mut rig = Rig::new(&wiring(
        &[],
        &[Sensor { profile: Profile::parse("asked", &text).unwrap().into(), ..asked }],
    ));
    assert_eq!([rig.sample(1).await, rig.sample(1).await], [[Ok(1.0), Ok(2.0)], [Ok(1.0), Ok(2.0)]]);
}

#[tokio::test]
async fn a_tasmota_probe_in_fahrenheit_or_offline_is_a_fault() {
    const TOPIC: &str = "tele/dev/SENSOR";
    let broker = Broker::new();
    let mut rig = sensor_on(&broker, "tasmota-ds18b20", "dev", TOPIC).await;
    broker.state().publish(TOPIC, r#"{"Time":"2027-01-01T00:00:00","DS18B20":{"Temperature":20.6}}"#);
    assert_eq!(rig.sample(1).await, [Ok(20.6)]);
    broker.state().publish(TOPIC, r#"{"DS18B20":{"Temperature":35.0},"TempUnit":"F"}"#);
    assert!(matches!(rig.sample(1).await[..], [Err(Fault::Garbled(_))]));
    broker.state().publish("tele/dev/LWT", "Offline");
    assert!(matches!(rig.sample(1).await[..], [Err(Fault::Unreachable(_))]));
}

#[tokio::test]
async fn an_swv_gives_litres_a_minute_and_what_the_bridge_repeats_is_no_reading() {
    const TOPIC: &str = "zigbee2mqtt/dev";
    let report = |seen, flow| {
        let status = r#""current_device_status":"water_shortage","battery":87,"daily_irrigation_volume":140"#;
        format!(r#"{{"last_seen":{seen},"flow":{flow},{status}}}"#)
    };
    let broker = Broker::new();
    broker.state().retained = [(TOPIC, report(1, 0.3))].into();
    let mut rig = sensor_on(&broker, "sonoff-swv", "dev", TOPIC).await;
    broker.state().publish(TOPIC, &report(1, 0.3));
    tokio::time::sleep(Duration::from_millis(50)).await;
    broker.state().publish(TOPIC, &report(2, 1.2));
    assert_eq!(rig.sample(1).await, [20.0, 87.0, 140.0, 1.0, 0.0].map(Ok));
}

#[tokio::test]
async fn esphome_readings_come_apart_and_nan_is_a_fault() {
    let broker = Broker::new();
    let mut rig = sensor_on(&broker, "esphome-air", "dev", "dev/sensor/temperature/state").await;
    broker.state().publish("dev/sensor/temperature/state", "-3.25");
    assert_eq!(rig.sample(1).await, [Ok(-3.3), Err(Absent)]);
    broker.state().publish("dev/sensor/humidity/state", "nan");
    assert!(matches!(rig.sample(1).await[..], [Err(Absent), Err(Fault::Garbled(_))]));
}

#[tokio::test]
async fn a_chirpstack_uplink_is_read_from_its_decoded_object() {
    const TOPIC: &str = "application/7/device/0102030405060708/event/up";
    let broker = Broker::new();
    let mut rig = sensor_on(&broker, "chirpstack-air", "7/device/0102030405060708", TOPIC).await;
    broker.state().publish(TOPIC, r#"{"deduplicationId":"a","fCnt":1,"fPort":10,"data":"AQ=="}"#);
    broker
        .state()
        .publish(TOPIC, r#"{"deduplicationId":"b","fCnt":2,"object":{"temperature":12.5,"humidity":81}}"#);
    assert_eq!(rig.sample(1).await, [Ok(12.5), Ok(81.0)]);
}
