use headgate_hal::{Fault, Publication, Publisher};

use crate::broker::Broker;
use crate::rig::until;

fn message(topic: &str, retain: bool) -> Publication {
    Publication { topic: topic.into(), payload: "text".into(), retain }
}

#[tokio::test]
async fn a_publication_succeeds_only_once_the_broker_has_it() {
    let broker = Broker::new();
    let publisher = Publisher::start(&broker.link("right"), Some(message("gone", true))).unwrap();
    for retain in [true, false] {
        assert_eq!(publisher.publish(message("alarm", retain)).await, Ok(()));
        assert_eq!(broker.state().published.pop().unwrap().retain, retain);
    }
    assert!(
        broker.state().connects[0].last_will.as_ref().is_some_and(|will| will.topic == "gone" && will.retain)
    );
    assert!(matches!(publisher.publish(message("alarm/#", false)).await, Err(Fault::Refused(_))));

    broker.state().is_stalled = true;
    assert_eq!(publisher.publish(message("alarm", false)).await, Err(Fault::Timeout));
}

#[tokio::test]
async fn a_publisher_fails_during_an_outage_and_says_when_it_is_back() {
    let mut broker = Broker::new();
    let mut publisher = Publisher::start(&broker.link("right"), None).unwrap();
    publisher.connected().await;
    broker.stop().await;
    assert!(publisher.publish(message("lost", false)).await.is_err());
    broker.start();
    publisher.connected().await;
    assert_eq!(publisher.publish(message("alarm", false)).await, Ok(()));
    assert_eq!(broker.state().published.len(), 1);
    drop(publisher);
    until(|| broker.state().endings.len() == 1).await;
}
