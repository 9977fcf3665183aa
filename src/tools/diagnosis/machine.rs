//! The computer itself: its clock, its disk and its GPIO driver.

use std::path::Path;

use headgate_control::{ClockTrust, Voucher};
use headgate_hal::Transport;
use headgate_store::{self as store, Folder, Space, StoreError};

use super::{About, Finding, some_of};
use crate::Context;

pub(super) const MEND_CLOCK: &str =
    "Connect the network or fit a real-time clock. Meanwhile use `headgate clock --set` or `--trust`.";
pub(super) const MEND_DISK: &str =
    "Make room, or look for card errors in `dmesg`. Take a `headgate backup` to another disk.";

pub(super) fn clock(context: &Context) -> Vec<Finding> {
    let engine = &context.engine;
    let voucher = match engine.controller().clock_trust() {
        ClockTrust::Vouched(voucher) => Some(voucher),
        _ if engine.is_running() => None,
        _ => headgate_engine::clock_voucher(),
    };
    let about = About("clock", engine.site().local_time(engine.now().wall));
    vec![match voucher {
        Some(Voucher::Ntp) => about.ok("set by a time server"),
        Some(Voucher::Rtc) => about.ok("set by a real-time clock"),
        Some(Voucher::Person) => {
            about.warning("a person vouched for it, which a power cut undoes", MEND_CLOCK)
        }
        None => about
            .warning("nothing vouches for it, so schedules may wait or run at the wrong time", MEND_CLOCK),
    }]
}

pub(super) fn storage(context: &Context) -> Vec<Finding> {
    let mut findings = Vec::from_iter(unsaved(context));
    let about = About("safe-off", context.folder.last_good().display().to_string());
    let (site, now) = (context.engine.site(), context.engine.now().wall);
    let mend = "Make the disk writable, and restart Headgate.";
    findings.push(match context.folder.load_last_good() {
        Ok(saved) if saved.wiring(now).relays == site.wiring(now).relays => about.ok("it knows this wiring"),
        Ok(_) => about.problem("it has an older wiring", mend),
        Err(error) => about.problem(error, mend),
    });
    findings
}

pub(super) fn unsaved(context: &Context) -> Option<Finding> {
    Some(
        About("disk", "writes")
            .problem(format!("data is not being saved: {}", context.store.fault()?), MEND_DISK),
    )
}

/// Needs no database that opens.
pub fn check_folder(folder: &Folder) -> Vec<Finding> {
    let inspection = store::inspect(folder);
    let about = About("database", folder.database().display().to_string());
    let database = match inspection.integrity {
        Ok(()) if inspection.set_aside.is_empty() => about.ok("every page is sound"),
        Ok(()) => about.warning(
            format!("damaged values were set aside: {}", some_of(&inspection.set_aside)),
            "The card may be wearing out. Take a `headgate backup`, and restore it on a new one.",
        ),
        Err(error @ StoreError::Damaged(_)) => about.problem(error, "Restore a backup, on a new card."),
        Err(error) => about.problem(error, "Run this with sudo, and check --data."),
    };
    [database].into_iter().chain(inspection.space.ok().map(space)).collect()
}

pub(super) fn space(space: Space) -> Finding {
    let about = About("disk", "space");
    let found = format!("{} of {} MB are free", space.free / 1_000_000, space.total / 1_000_000);
    let mend = "Delete other files, or lower `history_mb`.";
    match (space.free, space.spare()) {
        (..1_000_000, _) => about.problem(format!("{found}, so nothing can be saved"), mend),
        (_, 0) => about.warning(format!("{found}, so history has stopped growing"), mend),
        _ => about.ok(found),
    }
}

pub(super) fn gpio(context: &Context) -> Vec<Finding> {
    let site = context.engine.site();
    let mut profiles = site.outputs.iter().filter_map(|output| site.profile(&output.board));
    let drives_lines = profiles.any(|profile| profile.transport == Transport::Gpio || !profile.reads_back());
    let model = drives_lines.then(headgate_hal::pi::model).flatten();
    model.map(|model| strict_gpiod(&model, Path::new("/sys/module"))).into_iter().collect()
}

/// `dtparam=strict_gpiod` clears a parameter of the header's driver, so this sees what is in force.
fn strict_gpiod(model: &str, modules: &Path) -> Finding {
    let driver = if model.contains(" 5") { "pinctrl_rp1" } else { "pinctrl_bcm2835" };
    let about = About("strict_gpiod", model);
    match std::fs::read_to_string(modules.join(driver).join("parameters/persist_gpio_outputs")) {
        Ok(value) if value.trim() == "N" => about.ok("a dead process's lines are released"),
        Ok(_) => about.problem(
            "the kernel keeps driving a line after its process has died",
            "Add dtparam=strict_gpiod to /boot/firmware/config.txt, and reboot.",
        ),
        Err(_) => about.skipped(
            "this kernel has no such setting",
            "With the water off, kill the daemon during a run and see that the relay opens.",
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::super::Verdict;
    use super::*;

    #[test]
    fn strict_gpiod_is_read_from_the_driver_of_that_model() {
        let modules = tempfile::tempdir().unwrap();
        let verdict = |model| strict_gpiod(model, modules.path()).verdict;
        assert_eq!(verdict("Raspberry Pi 4 B"), Verdict::Skipped);
        for (driver, value) in [("pinctrl_bcm2835", "Y\n"), ("pinctrl_rp1", "N\n")] {
            let folder = modules.path().join(driver).join("parameters");
            std::fs::create_dir_all(&folder).unwrap();
            std::fs::write(folder.join("persist_gpio_outputs"), value).unwrap();
        }
        assert_eq!(
            (verdict("Raspberry Pi 4 B"), verdict("Raspberry Pi 5 B")),
            (Verdict::Problem, Verdict::Ok)
        );
    }

    #[test]
    fn a_filling_disk_is_a_warning_and_a_full_one_a_problem() {
        let verdict = |free| space(Space { free, total: 16_000_000_000 }).verdict;
        assert_eq!(
            [600_000_000, 400_000_000, 0].map(verdict),
            [Verdict::Ok, Verdict::Warning, Verdict::Problem]
        );
    }
}
