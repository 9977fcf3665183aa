//! The wired stop button.

use std::time::Duration;

use headgate_hal::pi::{InputLine, PiAddress, Pull};
use headgate_hal::{Address, PointId, Polarity, Profile, Sensor};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StopButton {
    pub chip: Option<String>,
    pub line: u16,
    /// Pressing it opens the loop, as a cut wire does.
    pub is_normally_closed: bool,
    /// The level of the line while the loop is open.
    pub pull: Pull,
}

impl StopButton {
    /// No input has this id, since theirs are random UUIDs.
    pub const POINT: PointId = PointId(u128::MAX);
    /// It is read at each edge, and this often besides to show that it can be.
    pub const EVERY: Duration = Duration::from_secs(5);
    const DEBOUNCE: Duration = Duration::from_millis(20);

    /// A contact that reads 1 while the button is pressed.
    pub fn sensor(&self) -> Option<Sensor> {
        let is_high_when_pressed = self.is_normally_closed == (self.pull == Pull::Up);
        let line = InputLine {
            chip: self.chip.clone(),
            line: self.line,
            pull: self.pull,
            polarity: if is_high_when_pressed { Polarity::ActiveHigh } else { Polarity::ActiveLow },
            debounce: Self::DEBOUNCE,
        };
        Some(Sensor {
            id: Self::POINT,
            profile: Profile::named("gpio-contact")?.clone(),
            address: Address::Pi(PiAddress::Contact(line)),
            every: Self::EVERY,
        })
    }
}
