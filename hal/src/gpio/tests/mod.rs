mod inputs;
mod latching;
mod relays;

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use super::{Chips, Line};
use crate::{Fault, Polarity};

/// Like a Raspberry Pi's chip, it leaves a released line as it was.
#[derive(Clone, Default)]
struct Chip(Arc<Mutex<Lines>>);

#[derive(Default)]
struct Lines {
    taken: HashSet<u16>,
    /// Each line and the electrical level that it was driven to, in order.
    levels: Vec<(u16, bool, Instant)>,
}

impl Chip {
    fn lines(&self) -> MutexGuard<'_, Lines> {
        self.0.lock().unwrap()
    }

    fn levels(&self, line: u16) -> Vec<bool> {
        let mut levels: Vec<_> = self.lines().levels.iter().filter(|l| l.0 == line).map(|l| l.1).collect();
        levels.dedup();
        levels
    }

    /// As a process does that is then killed.
    fn leave(&self, line: u16, level: bool) {
        self.lines().levels.push((line, level, Instant::now()));
    }
}

struct Taken {
    chip: Chip,
    line: u16,
    is_inverted: bool,
}

impl Chips for Chip {
    type Line = Taken;

    fn request(&self, _: Option<&str>, line: u16, polarity: Polarity) -> Result<Taken, Fault> {
        if !self.lines().taken.insert(line) {
            return Err(Fault::unreachable("busy"));
        }
        let taken = Taken { chip: self.clone(), line, is_inverted: polarity == Polarity::ActiveLow };
        taken.set(false).map(|()| taken)
    }
}

impl Line for Taken {
    fn set(&self, on: bool) -> Result<(), Fault> {
        self.chip.leave(self.line, on != self.is_inverted);
        Ok(())
    }

    fn is_on(&self) -> Result<bool, Fault> {
        Ok(self.chip.levels(self.line).last() != Some(&self.is_inverted))
    }
}

impl Drop for Taken {
    fn drop(&mut self) {
        self.chip.lines().taken.remove(&self.line);
    }
}
