//! A cap on open connections, of which no one peer can take all.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::Arc;

use parking_lot::Mutex;

#[derive(Clone)]
pub struct Seats {
    most: usize,
    most_each: usize,
    taken: Arc<Mutex<Taken>>,
}

#[derive(Default)]
struct Taken {
    all: usize,
    by_peer: HashMap<IpAddr, usize>,
}

/// Free again when dropped.
pub struct Seat {
    peer: Option<IpAddr>,
    taken: Arc<Mutex<Taken>>,
}

impl Seats {
    pub fn new(most: usize, most_each: usize) -> Self {
        Self { most, most_each, taken: Arc::default() }
    }

    /// With no `peer`, only the total binds.
    pub fn take(&self, peer: Option<IpAddr>) -> Option<Seat> {
        let peer = peer.map(subscriber);
        let mut taken = self.taken.lock();
        let own = peer.and_then(|peer| taken.by_peer.get(&peer));
        if taken.all >= self.most || own.is_some_and(|own| *own >= self.most_each) {
            return None;
        }
        taken.all += 1;
        if let Some(peer) = peer {
            *taken.by_peer.entry(peer).or_default() += 1;
        }
        Some(Seat { peer, taken: self.taken.clone() })
    }
}

impl Seat {
    pub async fn during<T>(self, work: impl Future<Output = T>) -> T {
        work.await
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut taken = self.taken.lock();
        taken.all -= 1;
        if let Some(peer) = self.peer
            && let Some(own @ 2..) = taken.by_peer.remove(&peer)
        {
            taken.by_peer.insert(peer, own - 1);
        }
    }
}

/// Whoever has one IPv6 address has its whole /64.
pub fn subscriber(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_peer_cannot_take_every_seat_by_any_spelling_of_its_address() {
        let seats = Seats::new(5, 2);
        let take = |address: &str| seats.take(Some(address.parse().unwrap()));
        let mut held = ["192.0.2.1", "::ffff:192.0.2.1", "2001:db8::1", "2001:db8::2"]
            .map(take)
            .map(Option::unwrap)
            .into_iter();
        assert!(take("192.0.2.1").is_none() && take("2001:db8::3").is_none());

        let last = take("2001:db8:0:1::1").unwrap();
        assert!(take("192.0.2.2").is_none() && seats.take(None).is_none());
        drop(held.next());
        assert!(take("192.0.2.1").is_some());

        drop((held, last));
        assert!(seats.taken.lock().by_peer.is_empty());
    }
}
