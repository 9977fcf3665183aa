//! Latching solenoids: a pulse on one line opens a valve, and a pulse on another closes it.
//!
//! A pulse is timed on the thread that sets the line, so nothing else in the daemon can lengthen it.

use std::sync::{Arc, Mutex, PoisonError};
use std::thread::sleep;
use std::time::Instant;

use super::{Chips, Line};
use crate::pi::LatchingBoard;
use crate::pi::direct::{Output, Outputs, level_of};
use crate::{Fault, Relay};

/// The valves of one board, which share a capacitor.
pub(crate) struct Solenoids<C: Chips>(Arc<Mutex<Bank<C>>>);

struct Bank<C: Chips> {
    chips: C,
    board: LatchingBoard,
    /// In the order of `board.lines`.
    valves: Vec<Valve<C::Line>>,
    charged_at: Instant,
}

struct Valve<L> {
    open: L,
    close: L,
    /// What its last whole pulse was for.
    is_open: Option<bool>,
}

pub(crate) struct Solenoid<C: Chips> {
    bank: Solenoids<C>,
    index: usize,
}

impl<C: Chips> Solenoids<C> {
    pub fn new(chips: C, board: LatchingBoard) -> Self {
        // Another process may have pulsed a moment ago.
        let charged_at = Instant::now() + board.recharge;
        Self(Arc::new(Mutex::new(Bank { chips, board, valves: Vec::new(), charged_at })))
    }

    fn bank(&self) -> std::sync::MutexGuard<'_, Bank<C>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<C: Chips> Clone for Solenoids<C> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<C: Chips> Outputs for Solenoids<C> {
    type Output = Solenoid<C>;

    /// Takes every line of the board, which ends a pulse that a killed daemon left on.
    fn claim(&self, relay: &Relay) -> Result<Solenoid<C>, Fault> {
        let bank = &mut *self.bank();
        if bank.valves.is_empty() {
            let LatchingBoard { chip, lines, polarity, .. } = &bank.board;
            let request = |line| bank.chips.request(chip.as_deref(), line, *polarity);
            // No early return: a line that is busy must not keep the others on.
            let pairs: Vec<_> = lines.iter().map(|pair| pair.map(request)).collect();
            let valve = |[open, close]: [Result<_, Fault>; 2]| {
                Ok(Valve { open: open?, close: close?, is_open: None })
            };
            bank.valves = pairs.into_iter().map(valve).collect::<Result<_, Fault>>()?;
        }
        let index = usize::from(relay.channel).checked_sub(1).filter(|index| *index < bank.valves.len());
        Ok(Solenoid { bank: self.clone(), index: index.ok_or_else(Fault::not_wired)? })
    }
}

impl<C: Chips> Output for Solenoid<C> {
    fn set_level(&self, percent: u8) -> Result<(), Fault> {
        let (bank, open) = (&mut *self.bank.bank(), percent > 0);
        let valve = &mut bank.valves[self.index];
        if valve.is_open == Some(open) {
            return Ok(());
        }
        valve.is_open = None;
        let (line, other) = if open { (&valve.open, &valve.close) } else { (&valve.close, &valve.open) };
        other.set(false)?;
        sleep(bank.charged_at.saturating_duration_since(Instant::now()));
        let begun = line.set(true).map(|()| sleep(bank.board.pulse));
        let ended = line.set(false).or_else(|_| line.set(false));
        bank.charged_at = Instant::now() + bank.board.recharge;
        begun.and(ended)?;
        valve.is_open = Some(open);
        Ok(())
    }

    fn level(&self) -> Result<Option<f64>, Fault> {
        Ok(self.bank.bank().valves[self.index].is_open.map(level_of))
    }
}
