//! A write, resolved to ids. This is what the gate shows, stores and applies.

use std::pin::Pin;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::failure::to_object;
use super::{Context, Failure, Object};
use crate::site::{Name, OutputId, SequenceId, Site};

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

    /// What it rests on. If any of these changes, the change is void.
    fn targets(&self) -> Vec<Target> {
        Vec::new()
    }

    /// For the `Config` class: whether it cannot alter what any equipment does, and so needs no approval.
    fn is_inert(&self) -> bool {
        false
    }

    /// Whether it only switches off, and so must not wait behind an edit.
    fn is_urgent(&self) -> bool {
        false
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
}

impl Preview {
    pub fn of(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), ..Self::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// With its place, its wiring and its pump.
    Output(OutputId),
    /// With every output that it uses, and the time zone.
    Sequence(SequenceId),
    Site,
}

/// A digest of everything that some targets rest on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Version(String);

impl Version {
    pub fn of(targets: &[Target], site: &Site) -> Self {
        let facts: Value = targets.iter().map(|target| target.facts(site)).collect();
        Self(
            STANDARD_NO_PAD.encode(ring::digest::digest(&ring::digest::SHA256, facts.to_string().as_bytes())),
        )
    }
}

impl Target {
    fn facts(self, site: &Site) -> Value {
        match self {
            Self::Output(id) => {
                let with_pump =
                    std::iter::successors(site.output(id), |output| site.output(output.supply?)).take(2);
                let facts = with_pump.map(|output| {
                    let board = site.board(&output.board);
                    let bus = board.and_then(|board| site.bus(board.bus.as_ref()?));
                    let valves: Vec<_> =
                        site.valves_of(output.id).map(|valve| valve.id).filter(|_| output.id == id).collect();
                    json!([output, site.path(output.place), board, site.profile(&output.board), bus, valves])
                });
                facts.collect()
            }
            Self::Sequence(id) => {
                let sequence = site.sequence(id);
                let steps = sequence.iter().flat_map(|sequence| &sequence.steps);
                let outputs: Value = steps.map(|step| Self::Output(step.output).facts(site)).collect();
                json!([sequence, outputs, site.timezone.iana_name()])
            }
            Self::Site => json!(site),
        }
    }
}

pub(super) type Answer<'a> = Pin<Box<dyn Future<Output = Result<Object, Failure>> + Send + 'a>>;

/// A [`Change`] of any type.
pub(super) trait AnyChange: Send + Sync {
    fn preview(&self, context: &Context) -> Result<Preview, Failure>;
    fn apply<'a>(self: Box<Self>, context: &'a Context, by: &'a Name) -> Answer<'a>;
    fn targets(&self) -> Vec<Target>;
    fn is_inert(&self) -> bool;
    fn is_urgent(&self) -> bool;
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

    fn is_inert(&self) -> bool {
        Change::is_inert(self)
    }

    fn is_urgent(&self) -> bool {
        Change::is_urgent(self)
    }

    fn to_stored(&self) -> Result<Value, Failure> {
        Ok(serde_json::to_value(self)?)
    }
}
