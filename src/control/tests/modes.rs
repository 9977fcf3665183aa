use jiff::ToSpan;

use super::rig::Rig;
use super::sites::*;
use super::time;
use crate::*;

fn watering() -> Rig {
    Rig::new(daily("12:01", &[("A", "5m"), ("Tap", "5m"), ("Light", "5m")]))
}

fn rain(rig: &mut Rig, hours: Option<i32>) -> Result<(), Refusal> {
    rig.order(Order::RainDelay { until: hours.map(|hours| rig.wall() + hours.hours()), by: person() })
}

#[test]
fn a_lock_closes_in_order_and_binds_people_and_sequences_across_a_power_cut() {
    let mut rig = watering();
    rig.wait("2m");
    rig.mode("Pump", Mode::Off);
    let lock = rig.status("Pump").mode.unwrap();
    rig.wait("1h");
    rig.crash();
    rig.reboot();
    rig.start(Some(Voucher::Ntp));
    assert_eq!((&lock.by, rig.status("Pump").mode.as_ref()), (&person(), Some(&lock)));
    let refusal = Err(Refusal::Locked { output: name("Pump"), by: person() });
    assert_eq!(
        [rig.try_run("B", "1m"), rig.jog("Pump", "1s"), rig.run_sequence()],
        [0; 3].map(|_| refusal.clone())
    );
    rig.wait("24h");
    assert_eq!((rig.runs_of(id("A")), rig.runs_of(id("Tap")).len()), (vec![time("62s")], 2));
    rig.assert_logged("Daily skipped A: locked off by grower");
    rig.mode("Pump", Mode::Auto);
    rig.run("A", "1m");
}

#[test]
fn a_lock_stays_with_an_output_that_is_rewired() {
    let mut rig = watering();
    rig.mode("Tap", Mode::Off);
    rig.change(|site| site.with_output("Tap", |tap| tap.channel = 30));
    assert!(matches!(rig.try_run("Tap", "1m"), Err(Refusal::Locked { .. })));
}

#[test]
fn hand_keeps_sequences_off_an_output_until_it_runs_out() {
    let mut rig = watering();
    rig.mode("Tap", Mode::Hand(time("2h")));
    rig.run("Tap", "30s");
    rig.wait("1h");
    rig.crash_for("1m");
    assert_eq!(rig.status("Tap").mode.unwrap().mode, Mode::Hand(time("59m")));
    rig.wait("24h");
    assert_eq!((rig.runs_of(id("Tap")), rig.status("Tap").mode), (vec![time("30s"), time("5m")], None));
    rig.assert_logged("Daily skipped Tap: taken into hand by grower");
    rig.assert_logged("Tap is back in auto");
}

#[test]
fn hand_is_not_stretched_by_a_clock_that_boots_in_the_past() {
    let mut rig = watering();
    rig.mode("Tap", Mode::Hand(time("1h")));
    rig.crash();
    rig.step_clock(jiff::SignedDuration::from_hours(-1000));
    rig.start(None);
    assert_eq!(rig.status("Tap").mode.unwrap().mode, Mode::Hand(time("1h")));
}

#[test]
fn a_rain_delay_ends_and_skips_scheduled_watering_and_nothing_else() {
    let mut rig = watering();
    rig.change(|site| site.with_output("Tap", |tap| tap.sheltered = true));
    rig.run("B", "10m");
    rig.wait("2m");
    rain(&mut rig, Some(30)).unwrap();
    rig.wait("1h");
    rig.crash_for("1m");
    rig.wait("48h");
    assert_eq!(
        (rig.runs_of(id("A")), rig.runs_of(id("B"))),
        (vec![time("1m"), time("5m")], vec![time("10m")])
    );
    assert_eq!((rig.runs_of(id("Tap")).len(), rig.runs_of(id("Light")).len()), (3, 3));
    rig.assert_logged("Daily skipped A: rain delay set by grower");
}

#[test]
fn a_rain_delay_spares_a_pass_by_hand_and_can_be_lifted() {
    let mut rig = watering();
    rig.run_sequence().unwrap();
    rain(&mut rig, Some(72)).unwrap();
    rig.wait("1h");
    rain(&mut rig, None).unwrap();
    rig.wait("24h");
    assert_eq!(rig.runs_of(id("A")), [time("5m"); 2]);
    for hours in [-1, 0, 721] {
        assert!(matches!(rain(&mut rig, Some(hours)), Err(Refusal::OutOfBounds { .. })));
    }
}
