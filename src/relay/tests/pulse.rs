use tokio::io::{copy_bidirectional, duplex};
use tokio::time::{Instant, sleep};

use super::*;
use crate::link::{self, Lost};

#[tokio::test(start_paused = true)]
async fn an_idle_link_lasts_and_both_ends_miss_a_dead_one_within_30_s() {
    for lasts in [0, 1, 599, 601, 604].map(Duration::from_secs) {
        let ((site, mut near), (relay, mut far)) = (duplex(4096), duplex(4096));
        let ((_orders, receiver), began) = (tokio::sync::mpsc::channel(1), Instant::now());
        // The wire goes quiet, and closes nothing.
        let wire = async {
            tokio::select! {
                biased;
                () = sleep(lasts) => {}
                _ = copy_bidirectional(&mut near, &mut far) => panic!("it was closed"),
            }
        };
        let site = async { (link::at_site(site, drop).await, began.elapsed()) };
        let relay = async { (link::at_relay(relay, receiver).await, began.elapsed()) };
        let ((), site, relay) = tokio::join!(wire, site, relay);
        for (lost, at) in [site, relay] {
            assert!(matches!(lost, Lost::Silent), "{lost}");
            assert!(at > lasts && at < lasts + Duration::from_secs(30), "{at:?} for {lasts:?}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_hello_that_trickles_is_cut_off() {
    let ((mut visitor, mut relay), began) = (duplex(4096), Instant::now());
    tokio::spawn(async move {
        for byte in client_hello("a.test") {
            visitor.write_u8(byte).await.ok();
            sleep(Duration::from_secs(1)).await;
        }
    });
    assert!(hello::read(&mut relay).await.is_err());
    assert_eq!(began.elapsed(), hello::WITHIN);
}
