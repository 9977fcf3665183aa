//! Reads that take one target or several.

use headgate_site::LONGEST_NAME;
use serde::Serialize;

use super::{Failure, Object};

const MOST_TARGETS: usize = 10;

/// At least one, each once, in the order given.
pub(super) struct Targets(Vec<String>);

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Answers<T> {
    One(T),
    Several { status: &'static str, count: usize, results: Vec<Answer<T>> },
}

#[derive(Debug, Serialize)]
pub struct Answer<T> {
    requested: String,
    #[serde(flatten)]
    outcome: Outcome<T>,
}

#[derive(Debug, Serialize)]
#[serde(tag = "status", rename_all = "lowercase")]
enum Outcome<T> {
    Success(T),
    #[serde(untagged)]
    Failure(Object),
}

/// Clients fill the arguments that they do not use with empty text.
pub(super) fn given(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.trim().is_empty())
}

impl Targets {
    /// `argument` is the name of the singular one, such as `device_id`.
    pub fn new(argument: &str, one: Option<String>, several: Vec<String>) -> Result<Self, Failure> {
        let mut targets = Vec::new();
        for target in one.into_iter().chain(several).filter_map(|target| given(Some(target))) {
            if !targets.contains(&target) {
                targets.push(target);
            }
            if targets.len() > MOST_TARGETS {
                return Err(Failure::invalid(format!("One call takes {MOST_TARGETS} targets at most.")));
            }
        }
        if targets.is_empty() {
            return Err(Failure::invalid(format!(
                "Give {argument} or {argument}s: a name or id. get_device_list shows them."
            )));
        }
        Ok(Self(targets))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// One target that fails does not hide the others. The call fails only if all do.
    pub async fn answer<T: Serialize, Reading: Future<Output = Result<T, Failure>>>(
        mut self,
        read: impl Fn(String) -> Reading,
    ) -> Result<Answers<T>, Failure> {
        let count = self.count();
        if let Some(only) = self.0.pop_if(|_| count == 1) {
            return read(only).await.map(Answers::One);
        }
        let mut results = Vec::with_capacity(count);
        for target in self.0 {
            let requested = target.chars().take(LONGEST_NAME).collect();
            let outcome = read(target)
                .await
                .map_or_else(|failure| Outcome::Failure(failure.into_body()), Outcome::Success);
            results.push(Answer { requested, outcome });
        }
        match results.iter().filter(|answer| matches!(answer.outcome, Outcome::Failure(_))).count() {
            0 => Ok(Answers::Several { status: "success", count, results }),
            failed if failed < count => Ok(Answers::Several { status: "partial_failure", count, results }),
            _ => Err(Failure::failed("None of the targets could be read.")
                .with("count", count)
                .with("results", results)),
        }
    }
}
