use headgate_control::{ClockTrust, Voucher};
use headgate_site::Position;
use jiff::tz::TimeZone;

use super::*;

const TRUSTED: ClockTrust = ClockTrust::Vouched(Voucher::Ntp);

fn berlin() -> Site {
    let position = Some(Position { latitude: 52.52, longitude: 13.40 });
    Site { timezone: TimeZone::get("Europe/Berlin").unwrap(), position, ..Site::default() }
}

fn at(text: &str) -> Timestamp {
    text.parse().unwrap()
}

fn series(date: &str, time: &str, every: &str, until: &str) -> Timing {
    let repeat = Some(Repeat { every: every.parse().unwrap(), until: until.parse().unwrap() });
    Timing { date: date.parse().unwrap(), at: At::clock(time.parse().unwrap()), repeat }
}

fn times(timing: &Timing) -> Vec<String> {
    let site = berlin();
    timing.after(&site, Timestamp::UNIX_EPOCH).map(|at| site.local_time(at)[5..].to_owned()).collect()
}

#[test]
fn a_daily_time_comes_once_a_day_across_daylight_saving() {
    assert_eq!(
        times(&series("2027-03-27", "02:30", "daily", "2027-03-29")),
        ["03-27T02:30:00+01:00", "03-28T03:30:00+02:00", "03-29T02:30:00+02:00"]
    );
    assert_eq!(
        times(&series("2027-10-30", "02:30", "daily", "2027-11-01")),
        ["10-30T02:30:00+02:00", "10-31T02:30:00+02:00", "11-01T02:30:00+01:00"]
    );
    let second = at("2027-10-31T02:30:00+01:00");
    assert_eq!(Timing::once_at(&berlin(), second).first(&berlin()), Some(second));
}

#[test]
fn an_interval_is_elapsed_time_and_ends_with_its_last_day() {
    let timing = series("2027-03-27", "22:00", "every 8h", "2027-03-28");
    assert_eq!(
        times(&timing),
        ["03-27T22:00:00+01:00", "03-28T07:00:00+02:00", "03-28T15:00:00+02:00", "03-28T23:00:00+02:00"]
    );
    assert_eq!(timing.count_after(&berlin(), at("2027-03-28T07:00:00+02:00")), 2);
}

#[test]
fn weekdays_and_every_few_days() {
    let timing = series("2027-06-01", "06:00", "Thursday and mon", "2027-06-10");
    assert_eq!(times(&timing), ["06-03T06:00:00+02:00", "06-07T06:00:00+02:00", "06-10T06:00:00+02:00"]);
    assert_eq!(timing.to_string(), "every Monday, Thursday at 06:00, from Tue 2027-06-01 to Thu 2027-06-10");
    assert_eq!(times(&series("2027-06-01", "06:00", "4d", "2027-06-10")).len(), 3);
    for wrong in ["", "1m", "36h", "monthly", "0d", "t"] {
        assert_eq!(wrong.parse::<Every>(), Err(TimingError::Repeat), "{wrong}");
    }
}

#[test]
fn a_solar_time_follows_the_sun_and_a_polar_night_has_none() {
    let sun = At::Sun { event: SolarEvent::Sunset, offset_minutes: -30 };
    let timing = Timing { at: sun, ..series("2027-06-21", "00:00", "183d", "2027-12-21") };
    let found = times(&timing);
    // Berlin's sun sets at 21:33 and at 15:54 on the solstices.
    assert!(found[0].starts_with("06-21T21:0") && found[1].starts_with("12-21T15:2"), "{found:?}");
    let tromso = Site { position: Some(Position { latitude: 69.65, longitude: 18.96 }), ..berlin() };
    assert_eq!(timing.check(&tromso, at("2027-06-01T00:00:00Z")), Err(TimingError::Never));
}

#[test]
fn a_series_is_bounded() {
    for until in ["2027-05-31", "2028-06-02"] {
        let timing = series("2027-06-01", "06:00", "daily", until);
        assert_eq!(timing.check(&berlin(), at("2027-06-01T00:00:00Z")), Err(TimingError::Until));
    }
}

fn daily() -> Job {
    let timing = series("2027-06-01", "06:00", "daily", "2027-06-05");
    let reservation = Reservation {
        output: OutputId::random(),
        output_name: Name::literal("Valve"),
        run: None,
        version: String::new(),
        due: timing.first(&berlin()),
        last: None,
    };
    Job::new(Name::literal("admin"), timing, Task::Switch(reservation))
}

fn day(day: u8, time: &str) -> Timestamp {
    at(&format!("2027-06-{day:02}T{time}+02:00"))
}

/// Does what is due at `now`, and returns the times that fired.
fn settle(job: &mut Job, now: Timestamp) -> Vec<Timestamp> {
    let (site, mut fired) = (berlin(), Vec::new());
    loop {
        let firing = |due, outcome| Firing { due, noticed: now, outcome, detail: None };
        match job.step(&site, now, TRUSTED) {
            Step::Wait(_) => return fired,
            Step::Fire(due) => {
                job.record(&site, firing(due, FiringOutcome::Ran));
                fired.push(due);
            }
            Step::Miss(due, _) => job.record(&site, firing(due, FiringOutcome::Missed)),
            Step::Rearm(due) => job.arm(due),
            Step::Interrupted(_) => unreachable!(),
        }
    }
}

#[test]
fn nothing_fires_on_a_clock_that_nobody_vouched_for() {
    let (job, site) = (daily(), berlin());
    assert_eq!(job.step(&site, day(1, "06:00:01"), ClockTrust::Waiting), Step::Wait(None));
    assert_eq!(
        job.step(&site, day(1, "06:00:01"), ClockTrust::Assumed),
        Step::Wait(Some(day(1, "06:01:00")))
    );
    assert!(matches!(job.step(&site, day(1, "06:01:00"), ClockTrust::Assumed), Step::Miss(..)));
}

#[test]
fn a_clock_that_leapt_ahead_costs_nothing_once_it_is_back() {
    let mut job = daily();
    assert_eq!(settle(&mut job, day(1, "06:00:00")).len(), 1);
    assert!(settle(&mut job, at("2099-01-01T00:00:00Z")).is_empty());
    assert_eq!(job.state, JobState::Failed);
    assert!(settle(&mut job, day(1, "05:00:00")).is_empty());
    assert!(settle(&mut job, day(1, "06:00:00")).is_empty());
    assert_eq!(settle(&mut job, day(2, "06:00:00")), [day(2, "06:00:00")]);
}

#[test]
fn whatever_the_clock_does_no_time_fires_twice_or_late() {
    let mut total = 0;
    for seed in 0..200 {
        let (mut rng, mut job, mut fired) = (fastrand::Rng::with_seed(seed), daily(), Vec::new());
        for _ in 0..30 {
            let now =
                day(rng.u8(1..8), rng.choice(["05:59:59", "06:00:00", "06:00:59", "06:01:00"]).unwrap());
            for due in settle(&mut job, now) {
                assert!(due <= now && now < due + GRACE && !fired.contains(&due), "seed {seed}");
                fired.push(due);
            }
        }
        total += fired.len();
    }
    assert!(total > 200, "{total}");
}
