use std::path::PathBuf;

use super::Chip;
use crate::Polarity::{ActiveHigh, ActiveLow};
use crate::driver::bench::{Bench, ON, relay};
use crate::gpio::Relays;
use crate::gpio::kernel::find_chip;
use crate::pi::direct::Direct;
use crate::*;

const HEADER: Address = Address::Gpio { chip: None };

fn bench(chip: &Chip) -> Bench {
    Bench::new(|reports| Direct::new(Relays(chip.clone()), reports))
}

fn on_line(line: u16, polarity: Polarity) -> Relay {
    Relay { polarity: Some(polarity), ..relay("gpio", &HEADER, line) }
}

#[tokio::test]
async fn an_active_low_line_is_low_only_when_told_through_start_reload_and_stop() {
    let chip = Chip::default();
    let mut bench = bench(&chip);
    bench.wire([on_line(26, ActiveLow)]);
    bench.expect(26, Reported::Off, 0).await;
    bench.switch(26, ON);
    bench.expect(26, Reported::On, 1).await;
    bench.wire([on_line(26, ActiveLow), on_line(20, ActiveLow)]);
    bench.expect(20, Reported::Off, 0).await;
    assert_eq!(chip.levels(26), [true, false]);

    bench.close().await;
    assert_eq!((chip.levels(26), chip.levels(20)), (vec![true, false, true], vec![true]));
    assert!(chip.lines().taken.is_empty());
}

#[tokio::test]
async fn a_line_that_a_killed_daemon_left_on_is_switched_off_by_the_next_process() {
    let chip = Chip::default();
    chip.leave(26, false);
    let mut safe_off = bench(&chip);
    safe_off.wire([on_line(26, ActiveLow)]);
    safe_off.switch(26, Switch::Off);
    safe_off.expect(26, Reported::Off, 1).await;
    assert_eq!(chip.levels(26), [false, true]);
}

#[tokio::test]
async fn a_valve_that_was_left_open_is_not_shut_against_its_pump_by_being_claimed() {
    let chip = Chip::default();
    chip.leave(5, true);
    chip.leave(6, true);
    let mut bench = bench(&chip);
    bench.wire_with_pump(on_line(5, ActiveHigh), on_line(6, ActiveHigh));
    bench.expect(6, Reported::Off, 0).await;
    assert_eq!(chip.levels(5), [true]);
    bench.switch(5, Switch::Off);
    bench.expect(5, Reported::Off, 1).await;
    assert_eq!(chip.levels(5), [true, false]);
}

#[tokio::test]
async fn a_line_that_moves_to_another_relay_is_released_first() {
    let chip = Chip::default();
    let mut bench = bench(&chip);
    bench.wire([on_line(5, ActiveHigh)]);
    bench.switch(5, ON);
    bench.wire([Relay { id: PointId(2), ..on_line(5, ActiveHigh) }]);
    bench.expect(5, Reported::On, 1).await;
    bench.expect(2, Reported::Off, 0).await;
    assert_eq!(chip.levels(5), [false, true, false]);
}

#[tokio::test(start_paused = true)]
async fn a_busy_line_is_unknown_until_it_is_free() {
    let chip = Chip::default();
    chip.lines().taken.insert(5);
    let mut bench = bench(&chip);
    bench.wire([on_line(5, ActiveHigh)]);
    bench.expect(5, Reported::Unknown, 0).await;
    bench.switch(5, ON);
    bench.expect_not_sent().await;
    chip.lines().taken.clear();
    bench.expect(5, Reported::Off, 1).await;
    assert_eq!(chip.levels(5), [false]);
}

#[tokio::test]
async fn a_line_without_a_polarity_is_never_driven() {
    let chip = Chip::default();
    let mut bench = bench(&chip);
    bench.wire([relay("gpio", &HEADER, 5)]);
    bench.switch(5, ON);
    bench.expect_not_sent().await;
    assert!(chip.lines().levels.is_empty());
}

#[tokio::test]
async fn each_channel_of_a_hat_drives_its_own_line_at_the_makers_polarity() {
    for (profile, lines, on) in [
        ("waveshare-rpi-relay", &[26, 20, 21][..], false),
        ("waveshare-rpi-relay-b", &[5, 6, 13, 16, 19, 20, 21, 26], false),
        ("automation-hat", &[13, 19, 16], true),
        ("automation-hat-mini", &[16], true),
        ("pirelay-v2", &[19, 13, 6, 5], true),
        ("keyestudio-ks0212", &[4, 22, 6, 26], true),
    ] {
        assert_eq!(Profile::named(profile).unwrap().channels, Some(1..=lines.len() as u16));
        for (channel, &line) in (1..).zip(lines) {
            let chip = Chip::default();
            let mut bench = bench(&chip);
            bench.wire([relay(profile, &HEADER, channel)]);
            bench.switch(channel.into(), ON);
            bench.expect(channel.into(), Reported::On, 1).await;
            assert_eq!(chip.levels(line), [!on, on], "{profile}, channel {channel}");
        }
    }
}

#[test]
fn the_header_is_found_whichever_number_the_kernel_gives_it() {
    let path = |number| PathBuf::from(format!("/dev/gpiochip{number}"));
    let chips = |header| {
        let label = move |number| if number == header { "pinctrl-rp1" } else { "gpio-brcmstb@107d508500" };
        (0..5).map(move |number| (path(number), Ok(label(number).to_owned())))
    };
    assert_eq!(find_chip(None, chips(0)), Ok(path(0)));
    assert_eq!(find_chip(None, chips(4)), Ok(path(4)));
    assert!(find_chip(Some("mcp23017"), chips(0)).unwrap_err().to_string().contains("pinctrl-rp1"));
}
