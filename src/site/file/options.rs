//! The keys that a device of some profile takes.

use headgate_hal::{Profile, Transport};

use super::edit::Side;
use super::{pi, points};

/// Without `name`, and without `is_ai_enabled`, which is not a matter of wiring.
pub fn keys(side: Side, profile: &Profile) -> Vec<&'static str> {
    let own = match side {
        Side::Input => points::INPUT_KEYS,
        Side::Output => points::OUTPUT_KEYS,
    };
    let has_polarity = profile.transport == Transport::Gpio && profile.hat().is_none();
    let applies =
        |key: &&str| !["name", points::AI_ENABLED].contains(key) && (*key != "polarity" || has_polarity);
    board_keys(profile).iter().copied().chain(own.iter().copied().filter(applies)).collect()
}

fn board_keys(profile: &Profile) -> &'static [&'static str] {
    match profile.transport {
        Transport::Modbus => &["bus", "unit"],
        Transport::Mqtt => &["bus", "topic"],
        Transport::Gpio => &["chip"],
        Transport::Pi => profile.pi_device().map_or(&[], pi::keys_of),
        Transport::Simulated => &[],
    }
}

/// `polarity` is an output's on a GPIO board, and the board's on the Pi's other devices.
pub(super) fn is_board_key(key: &str, profile: Option<&Profile>) -> bool {
    match key {
        "polarity" => profile.is_some_and(|profile| profile.transport == Transport::Pi),
        _ => super::boards::KEYS.contains(&key) || pi::BOARD_KEYS.contains(&key),
    }
}

pub fn meaning(key: &str) -> Option<&'static str> {
    Some(match key {
        "board" => "A board to share, or a name for the new one. By default, the board with these settings",
        "bus" => "Needed. One of the site's buses; also the argument `interface`",
        "unit" => "Needed. The Modbus address",
        "topic" => "Needed. The device's own part of its MQTT topics",
        "chip" => "The GPIO chip's label; by default the Pi's header",
        "place" => "A place's name",
        "every" => "How often it is read, like \"30s\"",
        "max_age" => "A reading of this age is stale",
        "kind" => "Needed. What it switches",
        "channel" => "Needed. The relay's number, or the GPIO line",
        "polarity" => "Needed. \"active-high\" or \"active-low\". Ask; the wrong one inverts on and off",
        "supply" => "For a valve: the pump or master valve that follows it",
        "max_on" => "The longest unbroken run, like \"2h\"",
        "default_run" => "How long an \"on\" with no duration lasts",
        "lead" => "For a pump: it starts this long after a valve has opened",
        "lag" => "For a pump: it stops this long before the last valve closes",
        "rest" => "For a pump: its least time off between runs",
        "close_channel" => "Needed for a vent or curtain: the relay that closes it",
        "travel" => "Needed for a vent or curtain: the time from shut to open",
        "reverse_pause" => "For a vent or curtain: the pause between directions",
        "safe_position" => "For a vent or curtain: where it rests, from 0 to 100",
        "watts" => "What it draws while it is on, for the energy report",
        "sheltered" => "true if no rain reaches what it waters",
        "line" => "Needed. The GPIO line, BCM on a Pi",
        "pull" => "Needed. \"up\", \"down\" or \"none\"",
        "debounce" => "How long a level must last, like \"10ms\". Needed for a counter",
        "pulses_per_unit" => "Needed. Pulses for each litre or millimetre",
        "lines" => "Needed. Each valve's opening and closing line, like [[5, 6]]",
        "pulse" => "The length of a solenoid's pulse",
        "recharge" => "The least time between pulses",
        "frequency" => "Needed. In hertz",
        "pwm_chip" => "The PWM chip's number",
        "i2c_bus" => "By default 1",
        "address" => "The I2C address, like \"0x44\"",
        "id" => "Needed. The probe's name under /sys/bus/w1/devices",
        _ => return None,
    })
}
