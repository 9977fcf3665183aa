//! The length of the soak, and seeded waits within it.

use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::Result;
use fastrand::Rng;

pub type Period = Range<Instant>;

pub struct Schedule {
    pub period: Period,
    seed: u64,
}

impl Schedule {
    pub fn new(length: Duration, seed: u64) -> Self {
        let now = Instant::now();
        Self { period: now..now + length, seed }
    }

    /// Each `stream` has numbers of its own, whatever the other threads do.
    pub fn random(&self, stream: u16) -> Rng {
        Rng::with_seed(self.seed << 16 | u64::from(stream))
    }

    /// Never past the end. Returns whether there is time left.
    pub fn wait(&self, length: Duration) -> bool {
        std::thread::sleep(length.min(self.period.end.saturating_duration_since(Instant::now())));
        Instant::now() < self.period.end
    }

    /// Causes `fault` again and again, with pauses of so many seconds, and gives the time of each.
    pub fn repeat(
        &self,
        stream: u16,
        pause: Range<u64>,
        mut fault: impl FnMut(&mut Rng) -> Result<()>,
    ) -> Result<Vec<Period>> {
        let (mut random, mut periods) = (self.random(stream), Vec::new());
        // The first pause is short, so that a short soak meets every fault.
        let mut next = seconds(&mut random, 10..30);
        while self.wait(next) {
            let began = Instant::now();
            fault(&mut random)?;
            periods.push(began..Instant::now());
            next = seconds(&mut random, pause.clone());
        }
        Ok(periods)
    }

    /// Seconds into the soak, for messages.
    pub fn time_of(&self, moment: Instant) -> String {
        format!("{:.3} s", moment.saturating_duration_since(self.period.start).as_secs_f64())
    }
}

pub fn seconds(random: &mut Rng, range: Range<u64>) -> Duration {
    Duration::from_millis(random.u64(range.start * 1000..range.end * 1000))
}
