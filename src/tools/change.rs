//! A write, resolved to ids. This is what the gate shows, stores and applies.

use std::pin::Pin;

use headgate_control::Event;
use headgate_site::Name;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::failure::to_object;
use super::record::Claim;
use super::{Context, Failure, Object, Spec, Target};

pub trait Change: Serialize + DeserializeOwned + Send + Sync + 'static {
    type Output: Serialize + Send;

    /// The server's own words for what would happen now, or why it would be refused.
    fn preview(&self, context: &Context) -> Result<Preview, Failure>;

    /// `by` is the person who approved it or who is acting, or the user whose key made a change that needs no approval.
    fn apply(
        self,
        context: &Context,
        by: &Name,
    ) -> impl Future<Output = Result<Self::Output, Failure>> + Send;

    /// What it alters or rests on. If any of these changes, the change is void. The gate checks groups
    /// and hidden devices by them; a change that names none, or only records, counts as one to the whole
    /// site, unless its class is `Record` or `Advice`.
    fn targets(&self) -> Vec<Target> {
        Vec::new()
    }

    /// The name that it takes. No two steps of a plan may take the same.
    fn claim(&self) -> Option<Claim> {
        None
    }

    /// For the `Config` class: whether it cannot alter what any equipment does, and so needs no approval.
    fn is_inert(&self) -> bool {
        false
    }

    /// Whether it only switches off, and so must not wait behind an edit.
    fn is_urgent(&self) -> bool {
        false
    }

    /// Whether it is open to every group: a stop, or a note for the library.
    fn ignores_groups(&self) -> bool {
        false
    }

    /// What it would tell the controller, by which a plan is rehearsed. `context` shows the whole
    /// site. A `Physical` change that has none cannot be part of a plan.
    fn event(&self, _context: &Context) -> Result<Option<Event>, Failure> {
        Ok(None)
    }

    /// For the audit, where the arguments do not tell what it replaced.
    fn audit_note(&self) -> Option<String> {
        None
    }

    /// The tools whose work it does, each with its targets. Asker and approver need the rights to each.
    fn steps(&self) -> Vec<(Spec, Vec<Target>)> {
        Vec::new()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Preview {
    /// What, where and for how long, in one sentence.
    pub summary: String,
    /// What else moves, and when.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conflicts: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub plan_before: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub plan_after: Vec<String>,
    /// What an order, a plan or one pass has on, for drawing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub timeline: Vec<Stretch>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stretch {
    pub output: String,
    /// From and until, counted from the start.
    pub seconds: [u64; 2],
}

impl Preview {
    pub fn of(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), ..Self::default() }
    }

    /// What follows the summary, each with its heading.
    pub fn sections(&self) -> [(&'static str, &[String]); 4] {
        [
            ("What moves", &self.effects),
            ("Conflicts", &self.conflicts),
            ("Plan before", &self.plan_before),
            ("Plan after", &self.plan_after),
        ]
    }
}

pub(super) type Answer<'a> = Pin<Box<dyn Future<Output = Result<Object, Failure>> + Send + 'a>>;

/// A [`Change`] of any type.
pub(super) trait AnyChange: Send + Sync {
    fn preview(&self, context: &Context) -> Result<Preview, Failure>;
    fn apply<'a>(self: Box<Self>, context: &'a Context, by: &'a Name) -> Answer<'a>;
    fn targets(&self) -> Vec<Target>;
    fn claim(&self) -> Option<Claim>;
    fn is_inert(&self) -> bool;
    fn is_urgent(&self) -> bool;
    fn ignores_groups(&self) -> bool;
    fn audit_note(&self) -> Option<String>;
    fn event(&self, context: &Context) -> Result<Option<Event>, Failure>;
    fn steps(&self) -> Vec<(Spec, Vec<Target>)>;
    fn to_stored(&self) -> Result<Value, Failure>;
}

impl<C: Change> AnyChange for C {
    fn preview(&self, context: &Context) -> Result<Preview, Failure> {
        Change::preview(self, context)
    }

    fn apply<'a>(self: Box<Self>, context: &'a Context, by: &'a Name) -> Answer<'a> {
        Box::pin(async move { to_object(Change::apply(*self, context, by).await?) })
    }

    fn targets(&self) -> Vec<Target> {
        Change::targets(self)
    }

    fn claim(&self) -> Option<Claim> {
        Change::claim(self)
    }

    fn is_inert(&self) -> bool {
        Change::is_inert(self)
    }

    fn is_urgent(&self) -> bool {
        Change::is_urgent(self)
    }

    fn ignores_groups(&self) -> bool {
        Change::ignores_groups(self)
    }

    fn event(&self, context: &Context) -> Result<Option<Event>, Failure> {
        Change::event(self, context)
    }

    fn steps(&self) -> Vec<(Spec, Vec<Target>)> {
        Change::steps(self)
    }

    fn audit_note(&self) -> Option<String> {
        Change::audit_note(self)
    }

    fn to_stored(&self) -> Result<Value, Failure> {
        Ok(serde_json::to_value(self)?)
    }
}
