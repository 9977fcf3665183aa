//! What is wrong and how to mend it: `headgate doctor`, which asks the devices and the machine, and the
//! assistants' tools, which go by what is already known.

mod analysis;
mod boards;
mod bus_health;
mod checkup;
mod freshness;
mod machine;
mod nodes;
mod relay;
mod settings;
mod standing;
mod teams;

pub use analysis::*;
pub use bus_health::*;
pub use checkup::*;
pub use freshness::*;
use headgate_store::column::word_enum;
pub use machine::check_folder;
pub(crate) use relay::examine as examine_relay;
use serde::{Deserialize, Serialize};

word_enum!(Verdict, "a verdict" {
    Ok = "ok",
    /// It could not be checked.
    Skipped = "skipped",
    /// It works, with a risk.
    Warning = "warning",
    Problem = "problem",
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub verdict: Verdict,
    /// A fixed word, such as `board`.
    pub check: String,
    pub subject: String,
    pub found: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub likely_cause: Option<String>,
    /// Set unless the verdict is ok.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mend: Option<String>,
}

/// A check of one thing, before its outcome is known.
pub struct About<S>(pub &'static str, pub S);

impl<S: std::fmt::Display> About<S> {
    pub fn ok(&self, found: impl ToString) -> Finding {
        Finding { mend: None, ..self.judged(Verdict::Ok, found, "") }
    }

    pub fn skipped(&self, found: impl ToString, mend: impl ToString) -> Finding {
        self.judged(Verdict::Skipped, found, mend)
    }

    pub fn warning(&self, found: impl ToString, mend: impl ToString) -> Finding {
        self.judged(Verdict::Warning, found, mend)
    }

    pub fn problem(&self, found: impl ToString, mend: impl ToString) -> Finding {
        self.judged(Verdict::Problem, found, mend)
    }

    fn judged(&self, verdict: Verdict, found: impl ToString, mend: impl ToString) -> Finding {
        let (check, subject, found) = (self.0.to_owned(), self.1.to_string(), found.to_string());
        Finding { verdict, check, subject, found, likely_cause: None, mend: Some(mend.to_string()) }
    }
}

impl Finding {
    fn because(self, cause: impl ToString) -> Self {
        Self { likely_cause: Some(cause.to_string()), ..self }
    }
}

/// Such as `A, B, C and 4 more`.
fn some_of(names: &[impl ToString]) -> String {
    const SHOWN: usize = 6;
    let shown: Vec<_> = names.iter().take(SHOWN).map(ToString::to_string).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
