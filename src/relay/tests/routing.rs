use headgate_net::Json;
use serde_json::Value;

use super::*;
use crate::site::Refused;

#[tokio::test]
async fn each_visitor_reaches_the_site_it_names_with_its_own_address_and_its_bytes_unchanged() {
    let rig = Rig::new();
    let _sites = (Echo::link(&rig.add("a.test", None)).await, Echo::link(&rig.add("B.Test.", None)).await);
    rig.add("away.test", None);
    assert_eq!(rig.visit("b.test", 7).await.unwrap().0, "b.test 127.0.0.7");
    assert!(rig.visit("away.test", 1).await.is_none() && rig.visit("unknown.test", 1).await.is_none());

    let (said, mut stream) = rig.visit("A.test", 1).await.unwrap();
    assert_eq!(said, "a.test 127.0.0.1");
    // Several windows' worth, in both directions at once.
    let (mut sent, mut echoed) = (vec![0; 1 << 20], vec![0; 1 << 20]);
    fastrand::Rng::with_seed(1).fill(&mut sent);
    let (mut from, mut to) = stream.split();
    tokio::try_join!(to.write_all(&sent), from.read_exact(&mut echoed)).unwrap();
    assert!(sent == echoed);
}

#[tokio::test]
async fn a_token_opens_only_its_own_name_on_the_pinned_relay_and_is_stored_hashed() {
    let (rig, other) = (Rig::new(), Rig::new());
    let (a, b) = (rig.add("a.test", None), rig.add("b.test", None));
    assert!(!site::verify(&a).await.unwrap());
    assert!(site::verify(&Ticket { name: b.name, ..a.clone() }).await.unwrap_err().is::<Refused>());
    let elsewhere = Ticket { relay: other.add("a.test", None).relay, ..a.clone() };
    assert!(site::verify(&elsewhere).await.unwrap_err().to_string().contains("not the pinned one"));
    assert!(hub::add(&rig.folder, a.name.clone(), None, None).is_err());

    let stored = std::fs::read_to_string(rig.folder.path().join("relay-sites.json")).unwrap();
    assert!(stored.contains(&a.token.digest()) && !stored.contains(&hex::encode(a.token.0)));
}

#[tokio::test]
async fn revoking_cuts_the_link_and_its_visitors_and_no_other() {
    let rig = Rig::new();
    let ticket = rig.add("a.test", None);
    let (mut a, _b) = (Echo::link(&ticket).await, Echo::link(&rig.add("b.test", None)).await);
    let (visitor, mut other) =
        (rig.visit("a.test", 1).await.unwrap().1, rig.visit("b.test", 1).await.unwrap().1);
    assert!(site::verify(&ticket).await.unwrap());

    // A new ticket for the name, before the relay has looked, must not save the old one.
    hub::revoke(&rig.folder, &ticket.name).unwrap();
    rig.add("a.test", None);
    a.until(false).await;
    assert!(is_closed(visitor).await && rig.visit("a.test", 1).await.is_none());
    assert!(site::verify(&ticket).await.unwrap_err().is::<Refused>());
    other.write_u8(7).await.unwrap();
    assert_eq!(other.read_u8().await.unwrap(), 7);
}

#[tokio::test]
async fn one_peer_cannot_fill_a_site_and_a_full_site_does_not_fill_the_relay() {
    let rig = Rig::new();
    let _sites = (Echo::link(&rig.add("a.test", None)).await, Echo::link(&rig.add("b.test", None)).await);
    let mut held = Vec::new();
    for from in 2..8 {
        for _ in 0..32 {
            held.push(rig.visit("a.test", from).await.unwrap());
        }
        assert!(rig.visit("a.test", from).await.is_none());
    }
    assert!(rig.visit("a.test", 9).await.is_none() && rig.visit("b.test", 2).await.is_some());
    held.pop();
    eventually(async || rig.visit("a.test", 9).await.is_some()).await;
}

#[tokio::test]
async fn a_peer_that_never_says_hello_shuts_out_only_itself() {
    let rig = Rig::new();
    let _site = Echo::link(&rig.add("a.test", None)).await;
    let mut silent = Vec::new();
    for _ in 0..hub::MOST_STRANGERS_EACH {
        silent.push(rig.connect(2).await);
    }
    let mut surplus = rig.connect(2).await;
    surplus.write_all(&client_hello("a.test")).await.ok();
    assert!(is_closed(surplus).await && rig.visit("a.test", 3).await.is_some());
}

#[tokio::test]
async fn the_owner_is_told_once_that_a_site_is_away_and_after_a_restart_that_it_is_back() {
    let (heard, mut notices) = tokio::sync::mpsc::unbounded_channel();
    let hook = axum::routing::post(async move |Json(notice): Json<Value>| heard.send(notice).unwrap());
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/hook", listener.local_addr().unwrap()).parse().unwrap();
    tokio::spawn(axum::serve(listener, axum::Router::new().route("/hook", hook)).into_future());
    let mut next = async || timeout(PATIENCE, notices.recv()).await.unwrap().unwrap();

    let mut rig = Rig::new();
    let ticket = rig.add("a.test", Some(url));
    let site = Echo::link(&ticket).await;
    eventually(async || hub::list(&rig.folder).unwrap()[0].linked).await;
    drop(site);
    let away = next().await;
    assert_eq!((away["site"].as_str(), away["state"].as_str()), (Some("a.test"), Some("away")));

    let record = rig.folder.path().join("relay-presence.json");
    eventually(async || std::fs::read_to_string(&record).unwrap().contains("\"told_away\": true")).await;
    rig.relay.shutdown().await;
    rig.start();
    let _site = Echo::link(&ticket).await;
    assert_eq!(next().await["state"], "back");
}
