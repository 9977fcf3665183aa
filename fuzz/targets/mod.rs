//! The list of targets.

mod answer;
mod history;
mod library;
mod modbus;
mod mqtt;
mod plan;
mod site;
mod skill;
mod teams;
mod tunnel;

use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};

pub struct Target {
    pub name: &'static str,
    /// Panics if a property fails. True if the parser took the input.
    pub check: fn(&[u8]) -> bool,
    /// Inputs that the parser takes.
    pub seeds: fn() -> Vec<Vec<u8>>,
    pub change: Option<Change>,
}

/// Makes the next input from a text and a random number. `None` leaves that to libFuzzer.
type Change = fn(&str, u64) -> Option<String>;

pub const TARGETS: &[Target] = &[
    site::VALUES,
    site::FILE,
    plan::PLAN,
    site::PROFILE,
    modbus::FRAMES,
    modbus::REGISTERS,
    mqtt::PAYLOAD,
    teams::GRAMMAR,
    teams::MARKDOWN,
    answer::ANSWER,
    skill::SKILL,
    tunnel::HANDSHAKE,
    tunnel::HELLO,
    tunnel::TICKET,
    history::CODEC,
    library::TABLE,
    library::DOCUMENT,
    library::MAP,
];

fn texts<T: AsRef<str>>(seeds: impl IntoIterator<Item = T>) -> Vec<Vec<u8>> {
    seeds.into_iter().map(|seed| seed.as_ref().into()).collect()
}

fn as_text(input: &[u8], check: fn(&str) -> bool) -> bool {
    str::from_utf8(input).is_ok_and(check)
}

fn finish<T>(reading: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());
    RUNTIME.block_on(reading)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mutate;

    /// A seed that is refused leaves the fuzzer at the parser's door.
    #[test]
    fn each_target_takes_its_seeds() {
        for Target { name, check, seeds, .. } in TARGETS {
            assert!(!seeds().is_empty(), "{name}");
            for seed in seeds() {
                assert!(check(&seed), "{name} refuses {}", String::from_utf8_lossy(&seed));
            }
        }
    }

    #[test]
    fn a_fair_share_of_changed_site_files_is_valid() {
        let changed = (0..100).filter_map(|seed| mutate::changed(site::EXAMPLE, seed));
        let valid =
            changed.filter(|text| text != site::EXAMPLE && (site::FILE.check)(text.as_bytes())).count();
        assert!((10..70).contains(&valid), "{valid}");
    }
}
