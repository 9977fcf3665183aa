//! The keys of boards on the Pi itself, and `[stop_button]`.

use std::time::Duration;

use headgate_hal::Polarity;
use headgate_hal::pi::{Device, InputLine, LatchingBoard, PiAddress, Pull, PulsesPerUnit};

use super::points::POLARITIES;
use super::settings::{Settings, word};
use super::table::{Field, Table};
use crate::{StopButton, duration};

pub const BOARD_KEYS: &[&str] = &[
    "line",
    "pull",
    "polarity",
    "debounce",
    "pulses_per_unit",
    "lines",
    "pulse",
    "recharge",
    "frequency",
    "pwm_chip",
    "i2c_bus",
    "address",
    "id",
];

const PULLS: &[(&str, Pull)] = &[("up", Pull::Up), ("down", Pull::Down), ("none", Pull::None)];
const CONTACTS: &[(&str, bool)] = &[("normally-closed", true), ("normally-open", false)];

const CONTACT_DEBOUNCE: Duration = Duration::from_millis(50);
const PULSE: Duration = Duration::from_millis(50);
const RECHARGE: Duration = Duration::from_millis(400);
/// Leaves room within the time in which every device must confirm an "off".
const LONGEST_CLOSING: Duration = Duration::from_millis(4500);
pub const HEADER_I2C_BUS: u8 = 1;

pub fn keys_of(device: Device) -> &'static [&'static str] {
    match device {
        Device::Contact => &["chip", "line", "pull", "polarity", "debounce"],
        Device::Counter => &["chip", "line", "pull", "debounce", "pulses_per_unit"],
        Device::Latching => &["chip", "lines", "polarity", "pulse", "recharge"],
        Device::Pwm => &["frequency", "pwm_chip"],
        Device::Sht3x | Device::Sht4x | Device::Ads1115 | Device::Sequent8 => &["i2c_bus", "address"],
        Device::Ds18b20 => &["id"],
    }
}

pub fn board(table: &Table, device: Device) -> Option<PiAddress> {
    let own = keys_of(device);
    let others = BOARD_KEYS.iter().chain(&["chip", "bus"]).filter(|key| !own.contains(key));
    for field in others.filter_map(|key| table.get(key)) {
        let cause = format_args!("this profile takes no `{}`", field.key);
        field.at.mistake(cause, format_args!("Its keys are {}.", own.join(", ")));
    }
    table.at.source.flawless(|| match device {
        Device::Contact => contact(table),
        Device::Counter => counter(table),
        Device::Latching => latching(table),
        Device::Pwm => Some(PiAddress::Pwm {
            chip: table.get("pwm_chip").and_then(|field| field.whole(0..=255, "Write")),
            hertz: table.need("frequency", "25000")?.whole(1..=100_000, "In hertz it is")?,
        }),
        Device::Sht3x | Device::Sht4x => i2c(table, 0x44),
        Device::Ads1115 => i2c(table, 0x48),
        Device::Sequent8 => i2c(table, 0x3F),
        Device::Ds18b20 => probe(table.need("id", "\"28-0316a2794bff\"")?),
    })
}

fn chip(table: &Table) -> Option<String> {
    table.get("chip").and_then(Field::text).map(str::to_owned)
}

fn line(field: Field) -> Option<u16> {
    field.whole(0..=511, "A line's number, BCM on a Raspberry Pi, is")
}

fn polarity(table: &Table) -> Option<Polarity> {
    table.need("polarity", "\"active-high\"")?.one_of(POLARITIES)
}

fn millis(field: Field, least: u64, most: u64) -> Option<Duration> {
    field.duration_in(Duration::from_millis(least)..=Duration::from_millis(most))
}

fn input_line(table: &Table, polarity: Option<Polarity>, debounce: Option<Duration>) -> Option<InputLine> {
    let number = table.need("line", "23").and_then(line);
    let pull = table.need("pull", "\"up\"")?.one_of(PULLS)?;
    Some(InputLine { chip: chip(table), line: number?, pull, polarity: polarity?, debounce: debounce? })
}

fn contact(table: &Table) -> Option<PiAddress> {
    let debounce = table.get("debounce").map_or(Some(CONTACT_DEBOUNCE), |field| millis(field, 10, 60_000));
    input_line(table, polarity(table), debounce).map(PiAddress::Contact)
}

/// No debounce suits both a reed switch and a fast Hall sensor, and the wrong one miscounts.
fn counter(table: &Table) -> Option<PiAddress> {
    let debounce = table.need("debounce", "\"10ms\" for a reed switch, or \"0s\" for a Hall sensor");
    let line =
        input_line(table, Some(Polarity::ActiveLow), debounce.and_then(|field| millis(field, 0, 1000)));
    let scale = table.need("pulses_per_unit", "450")?.number(0.0001..=1_000_000.0)?;
    Some(PiAddress::Counter(line?, PulsesPerUnit::new(scale)?))
}

fn latching(table: &Table) -> Option<PiAddress> {
    const EXAMPLE: &str = "[[5, 6], [13, 19]]";
    let pair = |field: Field| match field.list(3)[..] {
        [open, close] => Some([line(open)?, line(close)?]),
        _ => None,
    };
    let polarity = polarity(table);
    let pulse = table.get("pulse").map_or(Some(PULSE), |field| millis(field, 5, 500));
    let recharge = table.get("recharge").map_or(Some(RECHARGE), |field| millis(field, 20, 2000));
    let field = table.need("lines", EXAMPLE)?;
    let lines = field.list(32).into_iter().map(pair).collect::<Option<Vec<_>>>();
    let lines = lines.filter(|lines| !lines.is_empty()).or_else(|| {
        field.at.refuse(
            "`lines` needs a pair for each valve: the line that opens it, and the line that closes it",
            format_args!("Write it like {EXAMPLE}."),
        )
    })?;
    let all = lines.concat();
    if let Some(twice) = all.iter().find(|line| all.iter().filter(|other| other == line).count() > 1) {
        field
            .at
            .mistake(format_args!("GPIO line {twice} is listed twice"), "Give each coil a line of its own.");
    }
    let board =
        LatchingBoard { chip: chip(table), lines, polarity: polarity?, pulse: pulse?, recharge: recharge? };
    if board.longest_closing() > LONGEST_CLOSING {
        field.at.mistake(
            format_args!(
                "closing these valves one after another can take {}, and a stop allows {}",
                duration::format(board.longest_closing()),
                duration::format(LONGEST_CLOSING)
            ),
            "Shorten `recharge`, or split them over boards that have a capacitor each.",
        );
    }
    Some(PiAddress::Latching(board))
}

fn i2c(table: &Table, usual: u8) -> Option<PiAddress> {
    let bus = table.get("i2c_bus").map_or(Some(HEADER_I2C_BUS), |field| field.whole(0..=255, "Write"));
    let address = table.get("address").map_or(Some(usual), |field| {
        // i2cdetect prints 44 for 0x44, so a bare number could be either.
        let text = field.text()?;
        let digits = text.strip_prefix("0x").or(text.strip_prefix("0X"));
        let address = digits.and_then(|digits| u8::from_str_radix(digits, 16).ok());
        address.filter(|address| (0x08..=0x77).contains(address)).or_else(|| {
            field.cannot_be(
                text,
                format_args!("Write it in hexadecimal, like {usual:#04x}, from 0x08 to 0x77."),
            )
        })
    });
    Some(PiAddress::I2c { bus: bus?, address: address? })
}

fn probe(field: Field) -> Option<PiAddress> {
    let text = field.text()?;
    let is_serial = |serial: &str| serial.len() == 12 && serial.chars().all(|c| c.is_ascii_hexdigit());
    if !text.strip_prefix("28-").is_some_and(is_serial) {
        return field
            .cannot_be(text, "Write the probe's name under /sys/bus/w1/devices, like \"28-0316a2794bff\".");
    }
    Some(PiAddress::OneWire { id: text.to_lowercase() })
}

pub fn stop_button(field: Field) -> Option<StopButton> {
    let table = field.table("the stop button", &["line", "contact", "pull", "chip"])?;
    let number = table.need("line", "27").and_then(line);
    let pull = table.get("pull").map_or(Some(Pull::Up), |field| field.one_of(&PULLS[..2]));
    let is_normally_closed = table.need("contact", "\"normally-closed\"")?.one_of(CONTACTS)?;
    Some(StopButton { chip: chip(&table), line: number?, is_normally_closed, pull: pull? })
}

pub fn stop_button_settings(settings: Settings, button: Option<&StopButton>) -> Settings {
    let Some(button) = button else { return settings };
    settings
        .bare("stop_button.line", Some(button.line))
        .text("stop_button.contact", Some(word(CONTACTS, button.is_normally_closed)))
        .text_or_default("stop_button.pull", word(PULLS, button.pull), button.pull == Pull::Up)
        .text("stop_button.chip", button.chip.as_ref())
}

pub fn board_settings(settings: Settings, address: Option<&PiAddress>) -> Settings {
    let input = |settings: Settings, input: &InputLine| {
        let settings = settings.text("chip", input.chip.as_ref()).bare("line", Some(input.line));
        settings.text("pull", Some(word(PULLS, input.pull)))
    };
    match address {
        None => settings,
        Some(PiAddress::Contact(line)) => input(settings, line)
            .text("polarity", Some(word(POLARITIES, line.polarity)))
            .duration("debounce", line.debounce, CONTACT_DEBOUNCE),
        Some(PiAddress::Counter(line, scale)) => input(settings, line)
            .text("debounce", Some(duration::format(line.debounce)))
            .bare("pulses_per_unit", Some(scale.get())),
        Some(PiAddress::Latching(board)) => settings
            .text("chip", board.chip.as_ref())
            .bare("lines", Some(format_args!("{:?}", board.lines)))
            .text("polarity", Some(word(POLARITIES, board.polarity)))
            .duration("pulse", board.pulse, PULSE)
            .duration("recharge", board.recharge, RECHARGE),
        Some(PiAddress::Pwm { chip, hertz }) => {
            settings.bare("frequency", Some(hertz)).bare("pwm_chip", *chip)
        }
        Some(PiAddress::I2c { bus, address }) => settings
            .bare("i2c_bus", Some(bus).filter(|bus| **bus != HEADER_I2C_BUS))
            .bare("address", Some(format_args!("{address:#04x}"))),
        Some(PiAddress::OneWire { id }) => settings.text("id", Some(id)),
    }
}
