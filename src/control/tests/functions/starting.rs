//! Actions that start a sequence.

use headgate_site::{Name, Site, Weekday, file};
use jiff::ToSpan;

use super::{Rig, id, site, text, time};
use crate::{Order, StopScope};

pub const BEDS: &str = "; [[sequence]]; name = 'Beds'; active = false; start = '03:00'; \
    steps = [{ outputs = ['Bed'], run = '1m' }, { outputs = ['Tap'], run = '2m' }]";
const EDGE: &str = "type = 'edge'; sensor = 'Contact'; actions = { sequence = 'Beds' }";

fn beds() -> Site {
    site(&format!("{EDGE}{BEDS}"))
}

impl Rig {
    fn contact_closes(&mut self, then: &str) {
        self.hears("Contact", &[0.0]);
        self.hears("Contact", &[1.0]);
        self.wait(then);
    }
}

#[test]
fn an_action_starts_one_pass_of_an_inactive_sequence_and_not_a_second_over_it() {
    let mut rig = Rig::new(beds());
    rig.contact_closes("30s");
    assert!(rig.is_on("Bed") && rig.is_on("Pump"));
    rig.contact_closes("1d");
    assert_eq!((rig.runs_of(id("Bed")).len(), rig.runs_of(id("Tap"))), (1, vec![time("2m")]));
    assert_eq!(rig.times_logged("F started Beds"), 1);
    rig.assert_logged("F did not start Beds: it is running already");
    assert_eq!(file::import(&file::export(&rig.site), &rig.site).unwrap().site, *rig.site);
}

#[test]
fn a_timers_start_is_in_the_forecast() {
    let rig = Rig::at(
        site(&format!("type = 'daily_time'; at = '06:00'; actions = {{ sequence = 'Beds' }}{BEDS}")),
        "05:00",
    );
    let mut forecast = rig.forecast();
    forecast.run_for(time("2h"));
    let of_tap = forecast.switchings.iter().filter(|switching| switching.output == id("Tap"));
    assert_eq!(
        of_tap.map(|each| each.at).collect::<Vec<_>>(),
        [61, 63].map(|late| rig.wall() + late.minutes())
    );
}

#[test]
fn a_stop_a_rain_delay_and_a_day_off_hold_it_back() {
    let mut rig = Rig::new(beds());
    rig.stop(StopScope::Water);
    rig.contact_closes("10s");
    rig.resume();
    rig.wait("5m");
    rig.order(Order::RainDelay { until: Some(rig.wall() + 10.minutes()), by: Name::literal("admin") })
        .unwrap();
    rig.contact_closes("15m");
    let today = Weekday::of(rig.site.timezone.to_datetime(rig.wall()).date());
    rig.change(|mut site| {
        site.sequences[0].days[today.index()].enabled = false;
        site
    });
    rig.contact_closes("5m");
    assert_eq!(rig.timeline(), "");
    assert_eq!(
        [rig.times_logged("stopped") > 1, rig.times_logged("rain") > 1],
        [true; 2],
        "{:?}",
        rig.entries
    );
    rig.assert_logged("F did not start Beds: today is not one of its days");
}

#[test]
fn the_pass_ends_with_the_last_function_that_starts_it() {
    let mut rig = Rig::new(beds());
    rig.contact_closes("30s");
    let inactive = text(&format!("{EDGE}{BEDS}")).replace("active = true", "active = false");
    rig.edit(file::import(&inactive, &rig.site).unwrap().site);
    rig.wait("10s");
    assert!(!rig.is_on("Bed"));
    rig.wait("5m");
    assert!(rig.runs_of(id("Tap")).is_empty());
}
