//! Hardware on the Pi itself, as its page in the manual writes it.

use headgate_hal::pi::PiAddress;
use headgate_hal::{Address, Polarity};

use super::load;
use crate::file::{export, import};
use crate::{Site, diff};

fn manual() -> String {
    let page = include_str!("../../../../docs/pi-hardware.md");
    let blocks = page.split("```toml\n").skip(1).map(|block| block.split("```").next().unwrap());
    format!("name = 'Pi'\ntimezone = 'UTC'\n{}", blocks.collect::<String>())
}

fn edited(from: &str, to: &str) -> String {
    assert!(manual().contains(from), "the manual has no {from:?}");
    manual().replacen(from, to, 1)
}

#[test]
fn the_manuals_examples_apply_and_survive_export_and_storage() {
    let imported = import(&manual(), &Site::default()).unwrap();
    let site = imported.site;
    assert_eq!(imported.warnings, []);
    assert_eq!(load(&export(&site), &site), site);
    assert_eq!(serde_json::from_str::<Site>(&serde_json::to_string(&site).unwrap()).unwrap(), site);
    let wiring = site.wiring(jiff::Timestamp::UNIX_EPOCH);
    assert_eq!((wiring.relays.len(), wiring.sensors.len()), (site.outputs.len(), site.inputs.len() + 1));
}

#[test]
fn an_edit_shows_in_the_difference_and_survives_export() {
    let old = load(&manual(), &Site::default());
    for (from, to, words) in [
        ("line = 27", "line = 27\npull = 'down'", r#"stop_button.pull from "up" to "down""#),
        ("line = 27", "line = 27\nchip = 'other'", r#"stop_button.chip from (not set) to "other""#),
        ("= 450", "= 0.1", "pulses_per_unit from 450 to 0.1"),
        ("0x45", "'0X44'", "address from 0x45 to 0x44"),
        ("0x45", "0x45\ni2c_bus = 3", "i2c_bus from (not set) to 3"),
        ("25000", "25000\npwm_chip = 0", "pwm_chip from (not set) to 0"),
        ("\"30ms\"", "\"40ms\"", r#"pulse from "0.03s" to "0.04s""#),
    ] {
        let new = load(&edited(from, to), &old);
        let [difference] = &diff(&old, &new)[..] else { panic!("{to}") };
        assert!(difference.to_string().ends_with(words), "{difference}");
        assert_eq!(load(&export(&new), &new), new);
    }
}

#[test]
fn a_cut_wire_reads_as_pressed_on_a_normally_closed_loop_alone() {
    // With the wire cut, the line is at the level of its pull.
    for (keys, pressed_at) in [
        ("'normally closed'", Polarity::ActiveHigh),
        ("'normally-closed'\npull = 'down'", Polarity::ActiveLow),
        ("'normally-open'", Polarity::ActiveLow),
        ("'normally-open'\npull = 'down'", Polarity::ActiveHigh),
    ] {
        let site = load(&edited("\"normally-closed\"", keys), &Site::default());
        let address = site.stop_button.unwrap().sensor().unwrap().address;
        assert!(matches!(address, Address::Pi(PiAddress::Contact(line)) if line.polarity == pressed_at));
    }
}

#[test]
fn each_mistake_is_named_once_at_its_line() {
    let more = |text: &str| format!("{}{text}", manual());
    let lamp = |line| {
        more(&format!(
            "[board.pins]\nprofile = 'gpio'\nchip = 'pinctrl-rp1'\n[[output]]\nname = 'L'\nkind = 'light'\n\
             board = 'pins'\npolarity = 'active-low'\nchannel = {line}"
        ))
    };
    for (text, blamed, words) in [
        (lamp(23), "channel = 23", "the output \"L\" needs GPIO line 23, which the board \"float\" (line"),
        (lamp(21), "channel = 21", "which the board \"hat\""),
        (lamp(27), "channel = 27", "which the stop button"),
        (
            more("[board.b]\nprofile = 'automation-hat'"),
            "[board.b]",
            "GPIO line 13, which the board \"latch\"",
        ),
        (edited("line = 24", "line = 23"), "[board.meter]", "needs GPIO line 23"),
        (edited("0x45", "0x48"), "[board.pressure]", "has the I2C address 0x48"),
        (edited("0x45", "45"), "address = 45", "hexadecimal"),
        (edited("[13, 17]", "[13, 5]"), "lines =", "line 5 is listed twice"),
        (edited("[[5, 6], [13, 17]]", "[5, 6]"), "lines =", "a pair for each valve"),
        (edited("\"30ms\"", "\"30s\""), "pulse =", "or less"),
        (edited("\"30ms\"", "\"30ms\"\nrecharge = '2s'"), "lines =", "can take 6.09s"),
        (edited("\"latch\"\nchannel = 2", "\"latch\"\nchannel = 3"), "channel = 3", "from 1 to 2"),
        (edited("\"hat\"\n", "\"hat\"\npolarity = 'active-high'\n"), "polarity", "sets the polarity"),
        (edited("pull = \"up\"\n", ""), "[board.float]", "has no `pull`"),
        (edited("debounce = \"0s\"\n", ""), "[board.meter]", "has no `debounce`"),
        (edited("= 450", "= 0"), "pulses_per_unit", "a number from"),
        (edited("= 450", "= 450\nid = 'x'"), "id =", "takes no `id`"),
        (edited("\"28-0316a2794bff\"", "'../28'"), "id =", "/sys/bus/w1/devices"),
        (edited("contact = \"normally-closed\"\n", ""), "[stop_button]", "has no `contact`"),
    ] {
        let mistakes = import(&text, &Site::default()).map(drop).expect_err(words);
        let [mistake] = &mistakes.found[..] else { panic!("{mistakes}") };
        assert!(text.lines().nth(mistake.line - 1).unwrap().contains(blamed), "{mistake}");
        assert!(mistake.to_string().contains(words), "{mistake}");
    }
}

#[test]
fn a_line_that_a_bus_usually_has_and_a_pump_on_trust_are_warned_of() {
    let pump = "[[output]]\nname = 'Pump'\nkind = 'pump'\nboard = 'hat'\nchannel = 2\n";
    for (text, words) in [
        (edited("line = 27", "line = 4"), "which 1-Wire usually has"),
        (edited("line = 27", "line = 3"), "which I2C usually has"),
        (edited("line = 27", "line = 18"), "which PWM usually has"),
        (edited("\"latch\"\n", "\"latch\"\nsupply = 'Pump'\n") + pump, "cannot report that it is open"),
    ] {
        let [warning] = &import(&text, &Site::default()).unwrap().warnings[..] else { panic!("{words}") };
        assert!(warning.cause.contains(words), "{warning}");
    }
}
