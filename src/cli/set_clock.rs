//! Setting the system's clock where there is no internet. The daemon has no right to, so this process does.

use std::io;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context as _, Result};
use headgate_store::Folder;
use headgate_tools::people::TrustClock;
use jiff::Timestamp;
use jiff::fmt::strtime::{self, BrokenDownTime};
use jiff::tz::TimeZone;
use rustix::time::{ClockId, Timespec, clock_settime};

use super::session::Session;
use super::{Exit, control, print};

/// Any other year is a slip.
const YEARS: Range<i16> = 2026..2100;
const FORMATS: [&str; 4] = ["%F %H:%M", "%F %H:%M:%S", "%F %H:%M %:z", "%F %H:%M:%S %:z"];

pub fn set(folder: &Folder, typed: &str) -> Result<()> {
    set_through(folder, typed, |at| {
        Ok(clock_settime(ClockId::Realtime, Timespec { tv_sec: at.as_second(), tv_nsec: 0 })?)
    })
}

fn set_through(folder: &Folder, typed: &str, clock: impl FnOnce(Timestamp) -> io::Result<()>) -> Result<()> {
    let time = parse(typed)?;
    // Unlike the database, this can be read whether or not a daemon has the folder.
    let site = folder.load_last_good().context("the site's time zone is not known")?;
    let at = resolve(&time, &site.timezone)?;
    clock(at).context("the system did not let the clock be set")?;
    let done = print::line(format!("The clock is set to {} at {}.", site.local_time(at), site.name));
    let has_rtc = Path::new("/sys/class/rtc/rtc0").exists();
    print::warnings(has_rtc.then_some("the real-time clock keeps its own time until `hwclock --systohc`"));
    match Session::open(folder)? {
        mut daemon @ Session::Daemon(_) => control::report(daemon.call(&TrustClock {})?).and(done),
        _ => print::line("Headgate is not running. Once it is, run `headgate clock --trust`."),
    }
}

fn parse(typed: &str) -> Result<BrokenDownTime, Exit> {
    let text = typed.trim().replacen('T', " ", 1);
    let is_likely = |time: &BrokenDownTime| time.to_datetime().is_ok_and(|time| YEARS.contains(&time.year()));
    FORMATS.iter().find_map(|format| strtime::parse(format, &text).ok()).filter(is_likely).ok_or_else(|| {
        Exit::Usage(
            "write today's date, year first, and the 24-hour time, like \"2027-01-02 14:30\"".to_owned(),
        )
    })
}

fn resolve(time: &BrokenDownTime, zone: &TimeZone) -> Result<Timestamp> {
    if time.offset().is_some() {
        return Ok(time.to_timestamp()?);
    }
    let unclear =
        "daylight saving skips or repeats that time; add the offset, like \"2027-10-31 02:30 +01:00\"";
    let at = zone.to_ambiguous_timestamp(time.to_datetime()?).unambiguous();
    Ok(at.map_err(|_| Exit::Usage(unclear.to_owned()))?)
}

#[cfg(test)]
mod tests {
    use headgate_control::ClockTrust;
    use headgate_site::Site;
    use headgate_store::testing::count;

    use super::*;
    use crate::daemon::{Daemon, initialise};

    #[test]
    fn a_running_daemon_trusts_the_clock_only_once_it_has_been_set() {
        let (directory, runtime) = (tempfile::tempdir().unwrap(), tokio::runtime::Runtime::new().unwrap());
        let folder = Folder::new(directory.path());
        let site = Site { timezone: TimeZone::get("Asia/Seoul").unwrap(), ..Site::default() };
        initialise(folder.path(), &site).unwrap();
        let start = Daemon::start(folder.clone(), ([127, 0, 0, 1], 0).into(), headgate_hal::Hal::new);
        let daemon = runtime.block_on(start).unwrap();
        let context = daemon.gate().context();

        set_through(&folder, "2027-01-02 14:30", |_| Err(io::ErrorKind::PermissionDenied.into()))
            .unwrap_err();
        assert_eq!(count(&context.store, "audit_writes"), 0);
        set_through(&folder, "2027-01-02 14:30", |at| {
            assert_eq!(at.to_string(), "2027-01-02T05:30:00Z");
            Ok(())
        })
        .unwrap();
        assert_eq!(count(&context.store, "audit_writes"), 1);
        assert!(matches!(context.engine.controller().clock_trust(), ClockTrust::Vouched(_)));
        runtime.block_on(daemon.shut_down()).unwrap();
    }

    fn in_berlin(typed: &str) -> Result<String> {
        Ok(resolve(&parse(typed)?, &TimeZone::get("Europe/Berlin")?)?.to_string())
    }

    #[test]
    fn the_time_is_the_sites_unless_it_has_an_offset() {
        for (typed, utc) in [
            ("2027-01-02 14:30", "2027-01-02T13:30:00Z"),
            (" 2027-07-02 4:30:15 ", "2027-07-02T02:30:15Z"),
            ("2027-01-02T14:30:00-05:00", "2027-01-02T19:30:00Z"),
            ("2027-10-31 02:30 +01:00", "2027-10-31T01:30:00Z"),
        ] {
            assert_eq!(in_berlin(typed).unwrap(), utc);
        }
    }

    #[test]
    fn a_time_that_is_incomplete_unlikely_or_ambiguous_is_refused() {
        let incomplete = ["", "2027-01-02", "14:30", "01/02/2027 14:30", "2027-01-02 2:30 pm"];
        let unlikely = ["27-01-02 14:30", "1970-01-01 00:00", "2207-01-02 14:30", "2027-02-30 14:30"];
        for typed in incomplete.into_iter().chain(unlikely).chain(["2027-03-28 02:30", "2027-10-31 02:30"]) {
            assert!(matches!(in_berlin(typed).unwrap_err().downcast(), Ok(Exit::Usage(_))), "{typed}");
        }
    }
}
