//! Whether the daemon's user may open the device nodes, files and folder that the site needs.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use headgate_hal::pi::PiAddress;
use headgate_hal::{Address, Link};
use headgate_site::Site;
use nix::unistd::{Gid, Group, Uid, User, getgrouplist};
use rustix::fs::Access;

use super::{About, Finding};
use crate::Context;

const READ: u32 = 0o4;
const READ_WRITE: u32 = 0o6;

/// Root may open anything, so when root asks, the answer is worked out for the folder's owner.
struct Owner {
    name: String,
    uid: u32,
    groups: Vec<u32>,
}

impl Owner {
    fn of(folder: &Path) -> Option<Self> {
        let uid = std::fs::metadata(folder).ok()?.uid();
        let user =
            User::from_uid(Uid::from_raw(uid)).ok()?.filter(|_| Uid::effective().is_root() && uid != 0)?;
        let groups = getgrouplist(&CString::new(user.name.as_str()).ok()?, user.gid).ok()?;
        Some(Self { name: user.name, uid, groups: groups.into_iter().map(Gid::as_raw).collect() })
    }

    fn may(&self, wanted: u32, mode: u32, uid: u32, gid: u32) -> bool {
        let class = if uid == self.uid {
            6
        } else if self.groups.contains(&gid) {
            3
        } else {
            0
        };
        (mode >> class) & wanted == wanted
    }
}

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let (folder, site) = (context.folder.path(), context.engine.site());
    let owner = Owner::of(folder).filter(|_| !context.engine.is_running());
    let mut needed = needed_by(&site);
    for path in [folder.to_owned(), context.folder.database()] {
        needed.insert(path, (READ_WRITE, "Run `headgate init`."));
    }
    let mut findings: Vec<_> = needed
        .iter()
        .map(|(path, (wanted, if_missing))| node(path, *wanted, if_missing, owner.as_ref()))
        .collect();
    for bus in &site.buses {
        if let Link::ModbusRtu { port, .. } = &bus.link
            && ["/dev/ttyUSB", "/dev/ttyACM"].iter().any(|start| port.to_string_lossy().starts_with(start))
        {
            findings.push(About("bus", &bus.name).warning(
                format!("{} may get another number when it is plugged in again", port.display()),
                "Set `port` to the adapter's path under /dev/serial/by-id/.",
            ));
        }
    }
    if std::fs::metadata(context.folder.database()).is_ok_and(|file| file.mode() & 0o077 != 0) {
        let path = context.folder.database().display().to_string();
        findings.push(
            About("permission", &path)
                .problem("other users can open it, and it holds passwords", format!("chmod 600 {path}")),
        );
    }
    findings
}

/// With the rights needed, and what to do if it is missing.
fn needed_by(site: &Site) -> BTreeMap<PathBuf, (u32, &'static str)> {
    let mut needed = BTreeMap::new();
    for bus in &site.buses {
        match &bus.link {
            Link::ModbusRtu { port, .. } => {
                needed.insert(
                    port.clone(),
                    (READ_WRITE, "Plug the adapter in, and look in /dev/serial/by-id/."),
                );
            }
            Link::Mqtt { tls: Some(tls), .. } => {
                let identity = tls.identity.iter().flat_map(|it| [&it.cert_file, &it.key_file]);
                let files = tls.ca_file.iter().chain(identity);
                needed.extend(
                    files.map(|file| (file.clone(), (READ, "Put it there, outside any home folder."))),
                );
            }
            _ => {}
        }
    }
    let mut uses_lines = site.stop_button.is_some();
    for address in site.boards.iter().filter_map(|board| site.address(board)) {
        let (path, need) = match address {
            Address::Pi(PiAddress::I2c { bus, .. }) => {
                (format!("/dev/i2c-{bus}"), (READ_WRITE, "Turn I2C on in raspi-config, and reboot."))
            }
            Address::Pi(PiAddress::OneWire { id }) => (
                format!("/sys/bus/w1/devices/{id}"),
                (READ, "Turn 1-Wire on in raspi-config, and check the probe."),
            ),
            Address::Pi(PiAddress::Pwm { chip: Some(chip), .. }) => (
                format!("/sys/class/pwm/pwmchip{chip}/export"),
                (0o2, "Add a PWM overlay to config.txt, and reboot."),
            ),
            Address::Pi(PiAddress::Contact(_) | PiAddress::Counter(..) | PiAddress::Latching(_))
            | Address::Gpio { .. } => {
                uses_lines = true;
                continue;
            }
            _ => continue,
        };
        needed.insert(path.into(), need);
    }
    if uses_lines {
        // A chip is found by its label, which takes opening each.
        let entries = std::fs::read_dir("/dev").into_iter().flatten().flatten();
        let mut chips: Vec<_> = entries
            .filter(|it| it.file_name().to_string_lossy().starts_with("gpiochip"))
            .map(|it| it.path())
            .collect();
        if chips.is_empty() {
            chips.push("/dev/gpiochip0".into());
        }
        needed.extend(
            chips
                .into_iter()
                .map(|chip| (chip, (READ, "This machine has no GPIO; use another kind of board."))),
        );
    }
    needed
}

fn node(path: &Path, wanted: u32, if_missing: &str, owner: Option<&Owner>) -> Finding {
    let about = About("permission", path.display());
    let file = match std::fs::metadata(path) {
        Ok(file) => file,
        Err(error) => return about.problem(error, if_missing),
    };
    let user =
        owner.map(|owner| owner.name.clone()).or_else(|| Some(User::from_uid(Uid::effective()).ok()??.name));
    let user = user.unwrap_or_else(|| Uid::effective().to_string());
    let mut access = Access::empty();
    access.set(Access::READ_OK, wanted & READ != 0);
    access.set(Access::WRITE_OK, wanted & 0o2 != 0);
    match rustix::fs::access(path, access) {
        Err(rustix::io::Errno::ROFS) => about.problem("the disk is read-only", super::machine::MEND_DISK),
        Ok(()) if owner.is_none_or(|owner| owner.may(wanted, file.mode(), file.uid(), file.gid())) => {
            about.ok(format!("{user} may open it"))
        }
        _ => {
            let group = Group::from_gid(Gid::from_raw(file.gid())).ok().flatten();
            let mend = match group.filter(|_| file.gid() != 0 && (file.mode() >> 3) & wanted == wanted) {
                Some(group) => format!("Run `sudo adduser {user} {}`, and restart Headgate.", group.name),
                None => format!("Give it to {user} with chown, or for a device with a udev rule."),
            };
            about.problem(format!("{user} may not open it"), mend)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::Verdict;
    use super::*;

    #[test]
    fn a_node_is_judged_for_the_daemons_user_and_not_for_whoever_asks() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mine = file.as_file().metadata().unwrap();
        let verdict = |mode, groups: &[u32]| {
            file.as_file().set_permissions(std::os::unix::fs::PermissionsExt::from_mode(mode)).unwrap();
            let owner = Owner { name: "headgate".into(), uid: mine.uid() + 1, groups: groups.to_vec() };
            node(file.path(), READ_WRITE, "", Some(&owner)).verdict
        };
        assert_eq!(verdict(0o660, &[mine.gid()]), Verdict::Ok);
        assert_eq!(verdict(0o640, &[mine.gid()]), Verdict::Problem);
        assert_eq!(verdict(0o660, &[]), Verdict::Problem);
    }
}
