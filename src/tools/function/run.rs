//! One pass, now.

use headgate_control::{Event, Order, Refusal};
use headgate_site::duration::format;
use headgate_site::{DAY, Name, SequenceId, Weekday};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::wording::{self, quoted};
use super::{NamedDay, spec, values};
use crate::context::today;
use crate::order::{Ordered, carry_out};
use crate::{Change, Class, Context, Failure, Preview, Spec, Target, Tool, WriteTool, preview};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RunSequence {
    pub function_id: String,
    /// Whose plan; 0 is Monday. Default today.
    #[schemars(with = "Option<i64>")]
    pub day: Option<Weekday>,
}

/// It holds its weekday, so that an approval after midnight still runs the plan that was shown.
#[derive(Serialize, Deserialize)]
pub struct OnePass {
    sequence: SequenceId,
    day: Weekday,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct PassStarted {
    pub function_id: SequenceId,
    pub name: Name,
    #[serde(flatten)]
    pub day: NamedDay,
    pub summary: String,
    pub one_pass_seconds: f64,
    pub ends_at: String,
    #[serde(flatten)]
    pub outcome: Ordered,
}

impl Tool for RunSequence {
    const SPEC: Spec = spec(
        "run_sequence",
        "Run a sequence once",
        Class::Physical,
        "Run one pass of a sequence (id or name) now, active or not. A person must approve.",
    );
    type Output = PassStarted;
}

impl WriteTool for RunSequence {
    type Change = OnePass;

    fn propose(self, context: &Context) -> Result<OnePass, Failure> {
        let site = context.engine.site();
        let sequence = values::sequence(&site, &self.function_id)?;
        let day = self.day.unwrap_or_else(|| Weekday::of(today(context)));
        let length = sequence.layout(day).length;
        if length > DAY {
            let (name, length, longest) = (quoted(&sequence.name), format(length), format(DAY));
            return Err(Failure::invalid(format!(
                "A pass of {name} takes {length}; the longest is {longest}."
            )));
        }
        Ok(OnePass { sequence: sequence.id, day })
    }
}

impl OnePass {
    fn order(&self, by: &Name) -> Order {
        Order::RunSequence { sequence: self.sequence, day: self.day, by: by.clone() }
    }
}

impl Change for OnePass {
    type Output = PassStarted;

    fn preview(&self, context: &Context) -> Result<Preview, Failure> {
        let site = context.engine.site();
        let sequence = site.sequence(self.sequence).ok_or(Refusal::Gone)?;
        let layout = sequence.layout(self.day);
        let (name, day, length) = (quoted(&sequence.name), self.day.name(), format(layout.length));
        let summary = format!("Run the sequence {name} once now, by {day}'s plan, for {length}.");
        let outputs: Vec<_> = layout.members().map(|(_, member)| member.output).collect();
        let preview =
            preview::of_order(context, summary, self.order(&preview::approver()), &outputs, layout.length)?;
        Ok(Preview { plan_after: vec![wording::pass(&site, &layout)], ..preview })
    }

    async fn apply(self, context: &Context, by: &Name) -> Result<PassStarted, Failure> {
        let (site, now) = (context.engine.site(), context.engine.now());
        let sequence = site.sequence(self.sequence).ok_or(Refusal::Gone)?;
        let layout = sequence.layout(self.day);
        Ok(PassStarted {
            outcome: carry_out(context, self.order(by)).await?,
            function_id: sequence.id,
            name: sequence.name.clone(),
            day: self.day.into(),
            summary: wording::pass(&site, &layout),
            one_pass_seconds: layout.length.as_secs_f64(),
            ends_at: site.local_time(now.wall_at(now.mono + layout.length)),
        })
    }

    fn event(&self, _: &Context) -> Result<Option<Event>, Failure> {
        Ok(Some(Event::Order(self.order(&preview::approver()))))
    }

    fn targets(&self) -> Vec<Target> {
        vec![Target::Sequence(self.sequence)]
    }
}
