//! The state of every output, and which of them an event has to look at.
//!
//! Most outputs are off, with nothing ahead, and no passing of time can change that. They sleep. The only way to
//! change an output is to index it mutably, and that wakes it, so no caller has to remember to.

use std::ops::{Deref, Index, IndexMut, Range};
use std::sync::Arc;

use super::lease::{Lease, OutputState};
use super::obedience::Conduct;
use super::plumbing::Plumbing;

#[derive(Clone)]
pub(super) struct Outputs {
    /// In the order of `site.outputs`.
    states: Vec<OutputState>,
    /// Ascending. It is shared, so that a loop over it may change the controller.
    awake: Arc<Vec<usize>>,
    is_awake: Vec<bool>,
}

impl OutputState {
    pub fn is_at_rest(&self) -> bool {
        self.leases.is_empty()
            && self.is_shut()
            && self.conduct == Conduct::Good
            && self.held_back_until.is_none()
            && self.taken.as_ref().is_none_or(|taken| taken.is_lock())
    }
}

impl Outputs {
    /// Those that are awake as of this call.
    pub fn awake(&self) -> impl Iterator<Item = usize> + use<> {
        let awake = self.awake.clone();
        (0..awake.len()).map(move |at| awake[at])
    }

    pub fn awake_states(&self) -> impl Iterator<Item = (usize, &OutputState)> {
        self.awake.iter().map(|&index| (index, &self.states[index]))
    }

    pub fn awake_within(&self, indexes: Range<usize>) -> impl Iterator<Item = (usize, &OutputState)> {
        let [first, end] =
            [indexes.start, indexes.end].map(|edge| self.awake.partition_point(|&at| at < edge));
        self.awake[first..end].iter().map(|&index| (index, &self.states[index]))
    }

    /// Each with the index of its output.
    pub fn leases(&self) -> impl Iterator<Item = (usize, &Lease)> {
        self.awake_states().flat_map(|(index, state)| state.leases.iter().map(move |lease| (index, lease)))
    }

    /// Pumps and motors move without a lease of their own, so they never sleep.
    pub fn let_sleep(&mut self, plumbing: &Plumbing) {
        let sleeps = |index: usize| self.states[index].is_at_rest() && plumbing.is_plain(index);
        if self.awake.iter().any(|&index| sleeps(index)) {
            Arc::make_mut(&mut self.awake).retain(|&index| {
                self.is_awake[index] = !sleeps(index);
                self.is_awake[index]
            });
        }
    }

    #[cold]
    fn wake(&mut self, index: usize) {
        let awake = Arc::make_mut(&mut self.awake);
        awake.insert(awake.partition_point(|&other| other < index), index);
        self.is_awake[index] = true;
    }
}

/// All begin awake.
impl FromIterator<OutputState> for Outputs {
    fn from_iter<I: IntoIterator<Item = OutputState>>(states: I) -> Self {
        let states = Vec::from_iter(states);
        Self { awake: Arc::new((0..states.len()).collect()), is_awake: vec![true; states.len()], states }
    }
}

impl Deref for Outputs {
    type Target = [OutputState];

    fn deref(&self) -> &[OutputState] {
        &self.states
    }
}

impl Index<usize> for Outputs {
    type Output = OutputState;

    fn index(&self, index: usize) -> &OutputState {
        &self.states[index]
    }
}

impl IndexMut<usize> for Outputs {
    fn index_mut(&mut self, index: usize) -> &mut OutputState {
        if !self.is_awake[index] {
            self.wake(index);
        }
        &mut self.states[index]
    }
}
