//! How fast passwords can be tried. Nothing is ever locked: each allowance fills again by itself.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use headgate_net::subscriber;
use headgate_site::NameKey;

/// Whose allowance an attempt is taken from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Account {
    Peer(IpAddr),
    User(NameKey),
    /// Bounds the time spent on hashing, and the size of the table.
    AllStrangers,
    /// A browser in which this user has signed in before. Strangers cannot use this one up.
    KnownBrowser(NameKey),
}

impl Account {
    pub fn peer(address: IpAddr) -> Self {
        Self::Peer(subscriber(address))
    }

    /// How many at once, and how soon one comes back. A user's fills faster than one peer can drain it.
    fn allowance(&self) -> (u32, Duration) {
        match self {
            Self::Peer(_) | Self::KnownBrowser(_) => (10, Duration::from_secs(60)),
            Self::User(_) => (20, Duration::from_secs(20)),
            Self::AllStrangers => (30, Duration::from_secs(1)),
        }
    }
}

/// When each allowance will be full again.
#[derive(Default)]
pub struct SignInLimits(HashMap<Account, Instant>);

impl SignInLimits {
    /// Takes one attempt from each, or none and says how long to wait.
    pub fn take(&mut self, accounts: &[Account], now: Instant) -> Result<(), Duration> {
        self.0.retain(|_, full| *full > now);
        let waits = accounts.iter().filter_map(|account| {
            let (burst, refill) = account.allowance();
            self.0.get(account)?.duration_since(now).checked_sub(refill * (burst - 1))
        });
        if let Some(wait) = waits.max().filter(|wait| !wait.is_zero()) {
            return Err(wait);
        }
        for account in accounts {
            *self.0.entry(account.clone()).or_insert(now) += account.allowance().1;
        }
        Ok(())
    }

    /// For an attempt that turned out right.
    pub fn give_back(&mut self, accounts: &[Account]) {
        for account in accounts {
            if let Some(full) = self.0.get_mut(account) {
                *full = full.checked_sub(account.allowance().1).unwrap_or(*full);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stranger(address: &str) -> [Account; 3] {
        [Account::peer(address.parse().unwrap()), Account::User(NameKey::new("admin")), Account::AllStrangers]
    }

    #[test]
    fn one_stranger_who_never_stops_does_not_keep_the_owner_out() {
        let (mut limits, start) = (SignInLimits::default(), Instant::now());
        let mut guesses = 0;
        for second in 0..3600 {
            let now = start + Duration::from_secs(second);
            guesses += u32::from(limits.take(&stranger(&format!("2001:db8::{second:x}")), now).is_ok());
            assert_eq!(limits.take(&stranger("192.0.2.1"), now), Ok(()));
            limits.give_back(&stranger("192.0.2.1"));
        }
        assert_eq!(guesses, 10 + 59);
    }

    #[test]
    fn many_strangers_are_held_by_the_account_and_a_known_browser_is_not() {
        let (mut limits, now) = (SignInLimits::default(), Instant::now());
        let tried = (0..200).filter(|host| limits.take(&stranger(&format!("192.0.2.{host}")), now).is_ok());
        assert_eq!(tried.count(), 20);
        assert_eq!(limits.take(&stranger("192.0.2.255"), now), Err(Duration::from_secs(20)));
        assert_eq!(limits.take(&[Account::KnownBrowser(NameKey::new("admin"))], now), Ok(()));
        assert_eq!(limits.take(&stranger("192.0.2.255"), now + Duration::from_secs(20)), Ok(()));
    }
}
