use std::time::{Duration, Instant};

use super::Chip;
use crate::driver::bench::{Bench, ON, relay};
use crate::gpio::Solenoids;
use crate::pi::direct::Direct;
use crate::pi::{LatchingBoard, PiAddress};
use crate::*;

const PULSE: Duration = Duration::from_millis(5);
const RECHARGE: Duration = Duration::from_millis(20);

/// Valve 1 opens on line 5 and closes on 6; valve 2 on 13 and 19.
fn bench(chip: &Chip) -> Bench {
    let (lines, polarity) = (vec![[5, 6], [13, 19]], Polarity::ActiveHigh);
    let board = LatchingBoard { chip: None, lines, polarity, pulse: PULSE, recharge: RECHARGE };
    let address = Address::Pi(PiAddress::Latching(board.clone()));
    let mut bench = Bench::new(|reports| Direct::new(Solenoids::new(chip.clone(), board), reports));
    bench.wire([1, 2].map(|channel| relay("gpio-latching", &address, channel)));
    bench
}

/// The line of each pulse so far. All are over, whole, and apart from each other.
fn pulses(chip: &Chip) -> Vec<u16> {
    let (mut pulses, mut on, mut ended) = (Vec::new(), None::<(u16, Instant)>, None);
    for &(line, level, at) in &chip.lines().levels {
        if level {
            assert_eq!(on.replace((line, at)), None, "two lines are on at once");
            assert!(ended.is_none_or(|ended| at - ended >= RECHARGE));
        } else if let Some((line, began)) = on.take_if(|(own, _)| *own == line) {
            assert!(at - began >= PULSE);
            pulses.push(line);
            ended = Some(at);
        }
    }
    assert_eq!(on, None, "a pulse has not ended");
    pulses
}

#[tokio::test]
async fn a_valve_is_reported_only_once_its_pulse_has_ended() {
    let chip = Chip::default();
    let mut bench = bench(&chip);
    [1, 2].into_iter().for_each(|valve| bench.switch(valve, Switch::Off));
    bench.expect(1, Reported::Off, 1).await;
    bench.expect(2, Reported::Off, 1).await;
    assert_eq!(pulses(&chip), [6, 19]);
    for _renewal in 0..2 {
        bench.switch(2, ON);
        bench.expect(2, Reported::On, 1).await;
    }
    assert_eq!(pulses(&chip), [6, 19, 13]);
    bench.close().await;
    assert_eq!(pulses(&chip), [6, 19, 13, 19]);
    assert!(chip.lines().taken.is_empty());
}

#[tokio::test]
async fn a_pulse_that_a_killed_daemon_left_on_ends_before_any_other_begins() {
    let chip = Chip::default();
    chip.leave(13, true);
    let mut bench = bench(&chip);
    bench.switch(1, Switch::Off);
    bench.expect(1, Reported::Off, 1).await;
    let levels: Vec<_> = chip.lines().levels.iter().map(|level| (level.0, level.1)).collect();
    let when = |level| levels.iter().position(|own| *own == level).unwrap();
    assert!(when((13, false)) < when((6, true)));
}

#[tokio::test]
async fn no_valve_opens_while_a_closing_line_cannot_be_had() {
    let chip = Chip::default();
    chip.lines().taken.insert(6);
    let mut bench = bench(&chip);
    bench.switch(1, ON);
    bench.expect_not_sent().await;
    assert!(pulses(&chip).is_empty());
}
