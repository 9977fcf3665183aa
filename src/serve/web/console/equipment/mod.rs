//! How outputs, readings, sequences and alarms look, on whichever page they are.

mod alarms;
mod graph;
mod log;
mod output;
mod reading;
mod reasons;
mod sequence;
mod words;

pub use alarms::Alarms;
pub use graph::Graph;
use headgate_tools::Failure;
use headgate_tools::people::{GetLiveState, LiveState};
use jiff::Timestamp;
pub use log::Log;
pub use output::OutputView;
pub use reading::{ReadingView, measurement_label};
pub use reasons::kind_label;
pub use sequence::SequenceView;
pub use words::Words;

use super::Person;

/// A state in a word, with the class that gives it its sign and colour.
#[derive(Clone)]
pub struct Badge {
    pub tone: &'static str,
    pub text: String,
}

impl Badge {
    pub fn new(tone: &'static str, text: String) -> Self {
        Self { tone, text }
    }
}

pub async fn look(person: &Person) -> Result<LiveState, Failure> {
    person.read(GetLiveState {}).await
}

/// Tools tell a time in RFC 3339.
pub fn moment(text: Option<&String>) -> Option<Timestamp> {
    text?.parse().ok()
}
