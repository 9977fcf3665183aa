use super::*;
use crate::Fault;

#[test]
fn every_file_under_boards_is_shipped_and_says_what_was_checked() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../boards")).unwrap();
    for path in files.map(|file| file.unwrap().path()) {
        let profile = Profile::named(path.file_stem().unwrap().to_str().unwrap()).unwrap();
        let words = [&profile.description, &profile.checked, &profile.not_checked];
        assert!(words.iter().all(|words| !words.is_empty()), "{path:?}");
    }
}

#[test]
fn only_devices_that_take_a_deadline_have_a_timer() {
    let timed = Profile::builtin().iter().filter(|profile| profile.has_timer);
    let names: Vec<_> = timed.map(|profile| &profile.name).collect();
    let real: Vec<_> = names.into_iter().filter(|name| !name.starts_with("sim-")).collect();
    assert_eq!(
        real,
        ["shelly-gen2", "sonoff-swv", "tasmota-relay", "waveshare-modbus-relay", "zigbee2mqtt-switch"]
    );
}

#[test]
fn values_are_scaled_rounded_and_range_checked() {
    let temperature = &Profile::named("xy-md02").unwrap().measurements[0];
    assert_eq!(temperature.accept(3.0), Ok(0.3));
    assert_eq!(temperature.accept(-0.1).unwrap().to_string(), "0");
    assert_eq!(temperature.accept(32767.0), Err(Fault::OutOfRange(3276.7)));
    assert!(temperature.accept(f64::NAN).is_err());
}

#[test]
fn a_stored_profile_comes_back_the_same() {
    for builtin in Profile::builtin() {
        let profile = Profile::parse("mine", builtin.text()).unwrap();
        let stored = serde_json::to_string(&profile).unwrap();
        assert_eq!(serde_json::from_str::<Profile>(&stored).unwrap(), profile);
    }
}

#[test]
fn a_profile_that_cannot_work_is_refused_at_the_line_that_is_wrong() {
    for (name, right, wrong, reason) in [
        ("modbus-coils", "first_coil = 0", "first_coil = 65500", "first_coil"),
        ("modbus-coils", "first_coil", "frist_coil", "unknown field"),
        ("modbus-coils", "\"modbus\"", "\"bacnet\"", "unknown variant"),
        ("modbus-coils", "[1, 256]", "[8, 1]", "first to the last"),
        ("modbus-coils", "[1, 256]", "[1, 2001]", "2000 coils"),
        ("modbus-coils", "No physical", "\\u001b[2J", "control characters"),
        ("shelly-gen2", "{seconds}", "{secs}", "cannot be used"),
        ("zigbee2mqtt-switch", r#""OFF"}'"#, r#""OFF","on_time":{seconds}}'"#, "cannot be used"),
        ("zigbee2mqtt-switch", "[1, 1]", "[1, 2]", "need {channel}"),
        ("tasmota-relay", "tele/{topic}/LWT", "tele/+/LWT", "no + or #"),
        ("waveshare-modbus-relay", "0x7FFF", "0xFF00", "most_steps"),
        ("sdm120", "address = 0x0156", "address = 0xFFFF", "last register"),
        ("xy-md02", "address = 2,", "address = 2, bit = 16,", "no such bit"),
        ("xy-md02", "[0, 100]", "[100, 0]", "lowest value"),
        ("xy-md02", "\"u16\"", "\"u17\"", "unknown variant"),
        ("xy-md02", "\"humidity\"", "\"Air humidity\"", "small letters"),
    ] {
        let text = Profile::named(name).unwrap().text().replace(right, wrong);
        let error = Profile::parse(name, &text).unwrap_err();
        let line = text.lines().nth(text[..error.offset].matches('\n').count()).unwrap();
        assert!(error.cause.contains(reason) && line.contains(wrong), "{wrong}: {error} at {line}");
    }
}
