use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::driver::bench::{Bench, relay};
use crate::pi::PiAddress;
use crate::pi::direct::{Direct, Output};
use crate::pi::pwm::{Channels, Levels};
use crate::*;

/// Every duty that it was set to. Like the real one, it runs on when it is dropped.
#[derive(Clone, Default)]
struct Channel(Arc<Mutex<Vec<u8>>>);

impl Channels for Channel {
    type Channel = Self;

    fn open(&self, chip: Option<u8>, channel: u8, hertz: u32) -> Result<Self, Fault> {
        assert_eq!((chip, channel, hertz), (None, 1, 25_000));
        Ok(self.clone())
    }
}

impl Output for Channel {
    fn set_level(&self, percent: u8) -> Result<(), Fault> {
        self.0.lock().unwrap().push(percent.min(80));
        Ok(())
    }

    fn level(&self) -> Result<Option<f64>, Fault> {
        Ok(Some(self.0.lock().unwrap().last().map_or(0.0, |duty| f64::from(*duty))))
    }
}

#[tokio::test]
async fn a_level_is_confirmed_by_the_duty_read_back_and_ends_with_the_driver() {
    let channel = Channel::default();
    let mut bench = Bench::new(|reports| Direct::new(Levels(channel.clone()), reports));
    bench.wire([relay("pi-pwm", &Address::Pi(PiAddress::Pwm { chip: None, hertz: 25_000 }), 1)]);
    // The double goes no higher than 80.
    for (percent, state) in [(0, Reported::Off), (35, Reported::On), (90, Reported::Unknown)] {
        bench.switch(1, Switch::Level { percent, limit: Duration::from_secs(60) });
        bench.expect(1, state, 1).await;
    }
    bench.close().await;
    assert_eq!(*channel.0.lock().unwrap(), [0, 35, 80, 0]);
}
