use std::io::ErrorKind;

use headgate_hal::Reported::{Off, On, Unknown};
use headgate_hal::*;
use rumqttc::QoS;

use crate::broker::Broker;
use crate::rig::{ON, Rig, relay, until, wiring};

const STATE: &str = "stat/shed/POWER1";
const PRESENCE: &str = "tele/shed/LWT";

/// Relays whose ids are their channels.
fn shed(broker: &Broker, channels: &[u16]) -> Wiring {
    let address = broker.device("shed", "right");
    let relays = channels.iter().map(|&channel| relay(channel.into(), "tasmota-relay", &address, channel));
    wiring(&relays.collect::<Vec<_>>(), &[])
}

async fn started() -> (Broker, Rig) {
    let broker = Broker::new();
    let mut rig = Rig::new(&shed(&broker, &[1]));
    assert_eq!(rig.state(1).await, Off);
    (broker, rig)
}

#[tokio::test]
async fn an_on_carries_its_deadline_and_nothing_is_retained() {
    let broker = Broker::new();
    let mut rig = Rig::new(&shed(&broker, &[1]));
    for (switch, state) in [(ON, On), (ON, On), (Switch::Off, Off)] {
        assert_eq!(rig.switch(1, switch).await, Ok(state));
    }
    let state = broker.state();
    let on = "cmnd/shed/TimedPower1 60000";
    assert_eq!(state.commands(), [on, on, "cmnd/shed/POWER1 OFF"]);
    assert!(state.published.iter().all(|message| !message.retain && message.qos == QoS::AtMostOnce));
}

#[tokio::test]
async fn a_retained_state_is_not_evidence() {
    let broker = Broker::new();
    broker.state().retained = [(STATE, "ON".into()), ("stat/shed/POWER", "x".repeat(20_000))].into();
    assert_eq!(Rig::new(&shed(&broker, &[1])).state(1).await, Off);
}

#[tokio::test]
async fn a_retained_command_and_a_repeated_state_switch_nothing() {
    let broker = Broker::new();
    broker.state().retained = [("cmnd/shed/POWER1", "ON".into())].into();
    let mut rig = Rig::new(&shed(&broker, &[1]));
    assert_eq!(rig.state(1).await, Off);
    ["OFF", "OFF", "ON"].iter().for_each(|state| broker.state().publish(STATE, state));
    assert_eq!(rig.state(1).await, On);
    assert!(broker.state().commands().is_empty());
}

#[tokio::test]
async fn a_state_already_on_its_way_does_not_confirm_a_later_command() {
    let broker = Broker::new();
    broker.state().device_is_silent = true;
    let mut rig = Rig::new(&shed(&broker, &[1]));
    let mut ids = vec![CommandId(0)];
    for switch in [ON, Switch::Off] {
        ids.push(rig.give(1, switch));
        until(|| broker.state().commands().len() == ids.len() - 1).await;
    }
    ["OFF", "ON", "OFF"].iter().for_each(|state| broker.state().publish(STATE, state));
    assert_eq!(rig.outcome(1, ids[2]).await, Ok(Off));
    let report = |state, after| Report::Relay { relay: PointId(1), state, after };
    assert_eq!(rig.unclaimed, [report(Off, ids[0]), report(On, ids[1])]);
}

#[tokio::test]
async fn a_repeated_command_is_confirmed_when_the_first_was_lost() {
    let (broker, mut rig) = started().await;
    broker.state().device_is_silent = true;
    rig.give(1, ON);
    until(|| broker.state().commands().len() == 1).await;
    broker.state().device_is_silent = false;
    assert_eq!(rig.switch(1, ON).await, Ok(On));
}

#[tokio::test]
async fn an_offline_device_is_unknown_and_is_asked_when_it_returns() {
    let (broker, mut rig) = started().await;
    broker.state().publish(PRESENCE, "Offline");
    assert_eq!(rig.state(1).await, Unknown);
    assert!(matches!(rig.switch(1, ON).await, Err((Delivery::NotSent, Fault::Unreachable(_)))));
    broker.state().is_on = true;
    broker.state().publish(PRESENCE, "Online");
    assert_eq!(rig.state(1).await, On);
    assert!(broker.state().commands().is_empty());
}

#[tokio::test]
async fn a_device_that_leaves_two_questions_unanswered_is_unknown() {
    let broker = Broker::new();
    broker.state().device_is_silent = true;
    assert_eq!(Rig::new(&shed(&broker, &[1])).state(1).await, Unknown);
    assert!(broker.state().published.len() >= 2);
}

#[tokio::test]
async fn a_restarted_broker_is_subscribed_to_again_and_gets_no_old_on() {
    let (mut broker, mut rig) = started().await;
    broker.stop().await;
    assert_eq!(rig.state(1).await, Unknown);
    assert!(matches!(rig.switch(1, ON).await, Err((Delivery::NotSent, _))));
    broker.start();
    assert_eq!(rig.state(1).await, Off);
    assert!(broker.state().commands().is_empty());
}

#[tokio::test]
async fn a_frozen_broker_is_given_no_on_to_pass_on_when_it_wakes() {
    let (broker, mut rig) = started().await;
    broker.state().is_stalled = true;
    tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    assert_eq!(rig.switch(1, ON).await, Err((Delivery::NotSent, Fault::Timeout)));
    assert_eq!(broker.state().backlog, [""; 0]);
}

#[tokio::test]
async fn an_off_does_not_wait_behind_the_ping_of_an_on() {
    let (broker, mut rig) = started().await;
    rig.hal.configure(&shed(&broker, &[1, 2]));
    until(|| broker.state().published.iter().any(|message| message.topic == "cmnd/shed/POWER2")).await;
    broker.state().publish("stat/shed/POWER2", "OFF");
    assert_eq!(rig.state(2).await, Off);
    broker.state().is_stalled = true;
    tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    rig.give(2, ON);
    tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    rig.give(1, Switch::Off);
    until(|| broker.state().endings.len() == 1).await;
    let backlog = broker.state().backlog.clone();
    assert!(backlog.contains(&"cmnd/shed/POWER1".to_owned()), "{backlog:?}");
    assert!(!backlog.iter().any(|topic| topic.contains("TimedPower")), "{backlog:?}");
}

#[tokio::test]
async fn a_connection_that_stalls_with_an_on_in_it_is_reset() {
    let (broker, mut rig) = started().await;
    broker.state().stalls_at_an_on = true;
    assert_eq!(rig.switch(1, ON).await, Err((Delivery::MaybeSent, Fault::Timeout)));
    broker.state().is_stalled = false;
    assert_eq!([rig.state(1).await, rig.state(1).await], [Unknown, Off]);
    assert_eq!(broker.state().endings, [ErrorKind::ConnectionReset]);
    assert!(broker.state().commands().is_empty());
}

#[tokio::test]
async fn a_new_wiring_keeps_the_connection_and_a_last_off_is_sent() {
    let (broker, mut rig) = started().await;
    assert_eq!(rig.switch(1, ON).await, Ok(On));
    rig.hal.configure(&shed(&broker, &[1, 2]));
    until(|| broker.state().published.iter().any(|message| message.topic == "cmnd/shed/POWER2")).await;
    broker.state().publish("stat/shed/POWER2", "OFF");
    assert_eq!(rig.state(2).await, Off);

    let off = rig.give(1, Switch::Off);
    rig.hal.configure(&Wiring::default());
    assert_eq!(rig.outcome(1, off).await, Ok(Off));
    until(|| broker.state().endings.len() == 1).await;
    assert_eq!(broker.state().connects.len(), 1);
}

#[tokio::test]
async fn two_daemons_have_different_client_ids_and_keep_no_session() {
    let (broker, _first) = started().await;
    assert_eq!(Rig::new(&shed(&broker, &[1])).state(1).await, Off);
    let connects = &broker.state().connects;
    assert_ne!(connects[0].client_id, connects[1].client_id);
    assert!(connects[0].client_id.len() <= 23 && connects[0].clean_session);
}

#[tokio::test]
async fn a_wrong_password_or_a_wildcard_topic_is_a_refusal() {
    let broker = Broker::new();
    for address in [broker.device("shed", "wrong"), broker.device("+", "right")] {
        let mut rig = Rig::new(&wiring(&[relay(1, "tasmota-relay", &address, 1)], &[]));
        assert!(matches!(rig.switch(1, ON).await, Err((Delivery::NotSent, Fault::Refused(_)))));
    }
}
