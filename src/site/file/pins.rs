//! Who has which of the Pi's lines and I2C addresses. No two things may have the same.

use std::collections::HashMap;

use headgate_hal::pi::{HEADER_LABELS, PiAddress};
use headgate_hal::{Address, Relay};

use super::boards::WiredBoard;
use super::pi::HEADER_I2C_BUS;
use super::source::At;
use crate::{Name, StopButton};

/// `None` for the Pi's header, by whichever label it goes.
pub fn chip_of(label: &Option<String>) -> Option<String> {
    label.clone().filter(|label| !HEADER_LABELS.contains(&label.as_str()))
}

/// The things that lay claim, each with its position in the file.
#[derive(Default)]
pub struct Pins<'a> {
    lines: Vec<Claim<'a>>,
    i2c: HashMap<(u8, u8), (Name, At<'a>, Option<headgate_hal::pi::Device>)>,
    /// Header lines that a bus or PWM has unless `config.txt` moves it.
    usual: HashMap<u16, &'static str>,
}

struct Claim<'a> {
    chip: Option<String>,
    line: u16,
    by: String,
    at: At<'a>,
    is_output: bool,
}

impl<'a> Pins<'a> {
    pub fn board(&mut self, wired: &WiredBoard, at: At<'a>) {
        let name = &wired.board.name;
        let (chip, lines) = match (&wired.board.pi, wired.profile.hat()) {
            (Some(PiAddress::Contact(input) | PiAddress::Counter(input, _)), _) => {
                (&input.chip, vec![input.line])
            }
            (Some(PiAddress::Latching(board)), _) => (&board.chip, board.lines.concat()),
            (Some(PiAddress::I2c { bus, address }), _) => return self.i2c(wired, (*bus, *address), at),
            (Some(PiAddress::OneWire { .. }), _) => return self.usual.extend([(4, "1-Wire")]),
            (None, Some(hat)) => (&wired.board.chip, hat.lines.to_vec()),
            _ => return,
        };
        for line in lines {
            self.claim(chip, line, format!("the board \"{name}\""), at, false);
        }
    }

    /// A HAT's lines are its board's.
    pub fn output(&mut self, name: &Name, relay: &Relay, at: At<'a>) {
        if let (Address::Gpio { chip }, None) = (&relay.address, relay.profile.hat()) {
            self.claim(chip, relay.channel, format!("the output \"{name}\""), at, true);
        } else if let Address::Pi(PiAddress::Pwm { .. }) = relay.address {
            // Lines 18 and 19 are channels 0 and 1, or 2 and 3 on a Pi 5.
            self.usual.insert(18 + relay.channel % 2, "PWM");
        }
    }

    pub fn stop_button(&mut self, button: &StopButton, at: At<'a>) {
        self.claim(&button.chip, button.line, "the stop button".to_owned(), at, false);
    }

    pub fn check(mut self) {
        self.lines.sort_by_key(|claim| claim.at.line());
        let mut taken = HashMap::new();
        for claim in &self.lines {
            let Claim { line, by, at, .. } = claim;
            let first: &Claim = taken.entry((&claim.chip, line)).or_insert(claim);
            // Two outputs on one channel have been noted already.
            if first.by != *by && !(first.is_output && claim.is_output) {
                at.mistake(
                    format_args!(
                        "{by} needs GPIO line {line}, which {} (line {}) has",
                        first.by,
                        first.at.line()
                    ),
                    "Give each a GPIO line of its own.",
                );
            } else if let Some(bus) = self.usual.get(line).filter(|_| claim.chip.is_none()) {
                at.warn(
                    format_args!("{by} needs GPIO line {line}, which {bus} usually has"),
                    "Use another line, unless config.txt has moved it.",
                );
            }
        }
    }

    fn claim(&mut self, chip: &Option<String>, line: u16, by: String, at: At<'a>, is_output: bool) {
        self.lines.push(Claim { chip: chip_of(chip), line, by, at, is_output });
    }

    /// Two boards may be one chip, such as a converter with a profile for each of its inputs.
    fn i2c(&mut self, wired: &WiredBoard, (bus, address): (u8, u8), at: At<'a>) {
        if bus == HEADER_I2C_BUS {
            self.usual.extend([(2, "I2C"), (3, "I2C")]);
        }
        let device = wired.profile.pi_device();
        let (first, first_at, first_device) =
            self.i2c.entry((bus, address)).or_insert_with(|| (wired.board.name.clone(), at, device));
        if *first_device != device {
            at.mistake(
                format_args!(
                    "the board \"{first}\" (line {}) has the I2C address {address:#04x}",
                    first_at.line()
                ),
                "Set another address on one of the chips, and give it as `address`.",
            );
        }
    }
}
