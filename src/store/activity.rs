//! Whether a thread is getting on, as the kernel sees it.

use std::fs;
use std::path::Path;
use std::sync::Arc;

/// The path of its status in `/proc`.
#[derive(Clone, PartialEq)]
pub struct Thread(Arc<Path>);

/// A thread that is not running, and whose activity stays the same, stands still.
#[derive(Debug, PartialEq)]
pub enum Activity {
    /// Or waiting only for a core.
    Running,
    /// Waiting for the disk. The number grows with each wait.
    OnDisk(u64),
    /// Waiting for a lock or a timer; or nothing can be told.
    Asleep,
}

impl Thread {
    pub fn current() -> Self {
        thread_local!(static CURRENT: Thread = {
            let own = fs::read_link("/proc/thread-self").unwrap_or_default();
            Thread(Path::new("/proc").join(own).join("status").into())
        });
        CURRENT.with(Self::clone)
    }

    pub fn activity(&self) -> Activity {
        Activity::of(&fs::read_to_string(&self.0).unwrap_or_default())
    }
}

impl Activity {
    fn of(status: &str) -> Self {
        let field = |name| status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next());
        match (field("State:"), field("voluntary_ctxt_switches:").and_then(|waits| waits.parse().ok())) {
            (Some("R"), _) => Self::Running,
            (Some("D"), Some(waits)) => Self::OnDisk(waits),
            _ => Self::Asleep,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_wait_for_the_disk_is_told_from_the_next() {
        let status = "Name:\tState: R\nState:\tD (disk sleep)\nnonvoluntary_ctxt_switches:\t3\nvoluntary_ctxt_switches:\t7\n";
        assert_eq!([status, ""].map(Activity::of), [Activity::OnDisk(7), Activity::Asleep]);
        assert_eq!(Thread::current().activity(), Activity::Running);
    }
}
