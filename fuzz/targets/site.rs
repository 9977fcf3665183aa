//! The site file: its single values, whole files, and device profiles.

use headgate_hal::Profile;
use headgate_records::schedule::Every;
use headgate_site::file::{export, import};
use headgate_site::{DAY, Name, NameKey, Site, TimeOfDay, diff, duration, is_invisible};

use super::{Target, as_text, texts};
use crate::mutate;

pub const EXAMPLE: &str = include_str!("../../examples/site.toml");
pub const DEMO: &str = include_str!("../../src/daemon/demo.toml");

pub const VALUES: Target = Target {
    name: "site_values",
    check: |input| as_text(input, values),
    seeds: || {
        let seeds = "1h 30m|1,5 hours|PT90M|01:30:00|2.5s|3660d|6:00 PM|18h00|24:00|every 3d|mon,thu|관수 밸브 3|Straße";
        texts(seeds.split('|'))
    },
    change: None,
};

pub const FILE: Target = Target {
    name: "site_file",
    check: |input| as_text(input, file),
    seeds: files,
    change: Some(mutate::changed),
};

pub const PROFILE: Target = Target {
    name: "profile",
    check: |input| as_text(input, profile),
    seeds: || texts(Profile::builtin().iter().map(|profile| profile.text())),
    change: Some(mutate::changed),
};

pub fn files() -> Vec<Vec<u8>> {
    let whole = [
        EXAMPLE,
        DEMO,
        include_str!("../../docs/sites/greenhouse.toml"),
        include_str!("../../docs/sites/park.toml"),
        include_str!("../../docs/sites/plant-room.toml"),
    ];
    let mut parts = include_str!("../seeds/site.toml").split("\n# ---\n");
    let devices = parts.next().unwrap();
    texts(whole.map(str::to_owned).into_iter().chain(parts.map(|part| format!("{devices}\n{part}"))))
}

fn values(text: &str) -> bool {
    let duration = duration::parse(text).inspect(|&read| {
        assert!(read <= duration::LONGEST);
        assert_eq!(duration::parse(&duration::format(read)), Ok(read));
    });
    let time = text.parse().inspect(|&read: &TimeOfDay| {
        assert!(read.since_midnight() < DAY);
        assert_eq!(read.to_string().parse(), Ok(read));
    });
    let every = text.parse().inspect(|read| match read {
        Every::Days(days) => assert!(*days > 0),
        Every::Weekdays(days) => assert!((1..=7).contains(&days.len())),
        Every::Interval(interval) => assert!(!interval.is_zero() && *interval < DAY),
    });
    let name = Name::new(text).inspect(|read| {
        assert!(!read.as_str().contains(is_invisible));
        // Or else a stored site would not load, or would not find what it names.
        assert_eq!(Name::new(read.as_str()).as_ref(), Ok(read));
        assert_eq!(*read.key(), NameKey::new(text));
    });
    duration.is_ok() || time.is_ok() || every.is_ok() || name.is_ok()
}

fn file(text: &str) -> bool {
    let site = match import(text, &Site::default()) {
        Ok(imported) => imported.site,
        Err(mistakes) => {
            assert!(!mistakes.found.is_empty());
            for mistake in &mistakes.found {
                assert!((1..=text.split('\n').count()).contains(&mistake.line), "{mistake}");
                // It is printed on a terminal.
                assert!(!mistake.to_string().contains(char::is_control), "{mistake:?}");
            }
            return false;
        }
    };
    check_round_trips(&site);
    true
}

pub fn check_round_trips(site: &Site) {
    let exported = export(site);
    let again = import(&exported, site).unwrap_or_else(|mistakes| panic!("{mistakes}\n{exported}")).site;
    assert!(again == *site, "{:?}\n{exported}", diff(site, &again));
    let rebuilt = import(&exported, &Site::default()).unwrap().site;
    assert_eq!(export(&rebuilt), exported);
    let stored: Site = serde_json::from_str(&serde_json::to_string(site).unwrap()).unwrap();
    assert!(stored == *site, "{:?}", diff(site, &stored));
    assert_eq!(diff(&Site::default(), site).is_empty(), *site == Site::default());
}

fn profile(text: &str) -> bool {
    let read = Profile::parse("own", text).inspect_err(|error| {
        assert!(text.is_char_boundary(error.offset) && !error.cause.contains(char::is_control), "{error:?}");
    });
    let Ok(profile) = read else { return false };
    let stored = Profile::parse("own", profile.text()).unwrap();
    assert_eq!(stored.text(), profile.text());
    assert_eq!((&stored.channels, &stored.measurements), (&profile.channels, &profile.measurements));
    assert!(profile.longest_timer.is_none_or(|longest| !longest.is_zero()));
    true
}
