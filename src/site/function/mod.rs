//! Every type of function but the sequence.

mod check;
mod loops;
mod triggers;

pub use check::Flaw;
pub use loops::*;
use serde::{Deserialize, Serialize};
pub use triggers::*;

use super::file::OptionRow;
use super::file::function_options::{Options, Range, Scope, Table};
use super::{MeasurementRef, Name, OutputId, PlaceId, Sequence, SequenceId, Site, Weekday};

/// A sequence is a function too: they share their ids, their names and the record of starts.
pub type FunctionId = SequenceId;

const AN_AGE: Range = 1.0..=604_800.0;
const A_CYCLE: Range = 30.0..=7200.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Function {
    pub id: FunctionId,
    pub name: Name,
    pub active: bool,
    pub rule: Rule,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reference {
    Output(OutputId),
    Sensor(MeasurementRef),
    Place(PlaceId),
    List(FunctionId),
    Sequence(SequenceId),
}

/// The sequence that an action starts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Started(pub SequenceId);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Days(pub Vec<Weekday>);

impl Days {
    pub fn all() -> Self {
        Self(Weekday::ALL.to_vec())
    }

    pub fn of(days: Vec<Weekday>) -> Self {
        Self(Weekday::ALL.into_iter().filter(|day| days.contains(day)).collect())
    }

    pub fn include(&self, date: jiff::civil::Date) -> bool {
        self.0.contains(&Weekday::of(date))
    }
}

/// Each type, with its word in the site file and its word in the tools.
macro_rules! rules {
    ($($name:ident $word:literal $tool_word:literal,)+) => {
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        pub enum Rule {
            $(#[serde(rename = $word)] $name(Box<$name>),)+
        }

        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum RuleType {
            $($name,)+
        }

        impl RuleType {
            pub const ALL: &[Self] = &[$(Self::$name),+];

            pub fn word(self) -> &'static str {
                match self { $(Self::$name => $word,)+ }
            }

            pub fn tool_word(self) -> &'static str {
                match self { $(Self::$name => $tool_word,)+ }
            }

            pub fn keys(self) -> &'static [&'static str] {
                match self { $(Self::$name => $name::KEYS,)+ }
            }

            /// Its options, with no values.
            pub fn options(self, site: &Site) -> Vec<OptionRow> {
                match self { $(Self::$name => $name::rows(None, site),)+ }
            }

            pub(super) fn read(self, table: &Table, scope: &Scope) -> Option<Rule> {
                Some(match self { $(Self::$name => Rule::$name(Box::new($name::from_table(table, scope)?)),)+ })
            }
        }

        impl Rule {
            pub fn kind(&self) -> RuleType {
                match self { $(Self::$name(_) => RuleType::$name,)+ }
            }

            pub fn options(&self, site: &Site) -> Vec<OptionRow> {
                match self { $(Self::$name(own) => $name::rows(Some(&**own), site),)+ }
            }

            pub fn references(&self) -> Vec<Reference> {
                let mut found = Vec::new();
                match self { $(Self::$name(own) => own.references(&mut found),)+ }
                found
            }
        }
    };
}

rules! {
    DailyTime "daily_time" "trigger_timer_daily_time_point",
    DailySpan "daily_span" "trigger_timer_daily_time_span",
    Interval "interval" "trigger_timer_duration",
    Sun "sun" "trigger_sunrise_sunset",
    Curve "curve" "trigger_run_pwm_method",
    Edge "edge" "trigger_edge",
    OutputChange "output_change" "trigger_output",
    OutputLevel "output_level" "trigger_output_pwm",
    ActionList "action_list" "function_actions",
    Conditional "conditional" "conditional_conditional",
    BangBang "bang_bang" "bang_bang",
    Pid "pid" "pid_pid",
    Coordinator "coordinator" "env_coordinator",
}

impl RuleType {
    /// Both words of each.
    pub fn words() -> Vec<(&'static str, Self)> {
        let mut words: Vec<_> =
            Self::ALL.iter().flat_map(|&kind| [(kind.word(), kind), (kind.tool_word(), kind)]).collect();
        words.dedup();
        words
    }
}

impl Rule {
    /// Every action that it may take, but for those in the lists that it calls.
    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        let lists: Vec<&Vec<Action>> = match self {
            Self::DailyTime(own) => vec![&own.actions],
            Self::Interval(own) => vec![&own.actions],
            Self::Sun(own) => vec![&own.actions],
            Self::Edge(own) => vec![&own.actions, &own.on_stale],
            Self::OutputChange(own) => vec![&own.actions],
            Self::OutputLevel(own) => vec![&own.actions],
            Self::ActionList(own) => vec![&own.actions],
            Self::Conditional(own) => vec![&own.actions, &own.afterwards, &own.on_stale],
            _ => Vec::new(),
        };
        lists.into_iter().flatten()
    }

    /// The outputs that it keeps where it wants them.
    pub fn held(&self) -> Vec<OutputId> {
        match self {
            Self::DailySpan(own) => own.outputs.clone(),
            Self::Curve(own) => own.outputs.clone(),
            Self::Conditional(own) => own.hold.clone(),
            Self::BangBang(own) => own.raise.into_iter().chain(own.lower).collect(),
            Self::Pid(own) => own.raise.into_iter().chain(own.lower).collect(),
            Self::Coordinator(own) => own.outputs(),
            _ => Vec::new(),
        }
    }

    pub fn fallback(&self) -> &[Fallback] {
        match self {
            Self::Conditional(own) => &own.fallback,
            Self::BangBang(own) => &own.fallback,
            Self::Pid(own) => &own.fallback,
            Self::Coordinator(own) => &own.fallback,
            _ => &[],
        }
    }

    /// The output whose switching sets it off.
    pub fn watched(&self) -> Option<OutputId> {
        match self {
            Self::OutputChange(own) => Some(own.output),
            Self::OutputLevel(own) => Some(own.output),
            _ => None,
        }
    }

    pub fn sensors(&self) -> Vec<MeasurementRef> {
        let mut sensors = Vec::new();
        for reference in self.references() {
            match reference {
                Reference::Sensor(sensor) if !sensors.contains(&sensor) => sensors.push(sensor),
                _ => {}
            }
        }
        sensors
    }

    pub fn calls(&self, list: FunctionId) -> bool {
        self.actions().any(|action| action.list == Some(list))
    }
}

impl Site {
    pub fn function(&self, id: FunctionId) -> Option<&Function> {
        self.functions.iter().find(|function| function.id == id)
    }

    /// Such as `Air.temperature`.
    pub fn measurement_name(&self, of: &MeasurementRef) -> String {
        format!("{}.{}", self.input(of.input).map_or("", |input| input.name.as_str()), of.measurement)
    }

    pub fn has(&self, reference: &Reference) -> bool {
        match reference {
            Reference::Output(id) => self.output(*id).is_some(),
            Reference::Sensor(of) => self.measurement(of).is_some(),
            Reference::Place(id) => self.place(*id).is_some(),
            Reference::List(id) => self.function(*id).is_some(),
            Reference::Sequence(id) => self.sequence(*id).is_some(),
        }
    }

    pub fn lists_of<'a>(&'a self, function: &'a Function) -> impl Iterator<Item = &'a Function> {
        function.rule.actions().filter_map(|action| self.function(action.list?))
    }

    /// The sequences that it may start, itself or through the lists that it calls.
    pub fn started_by<'a>(&'a self, function: &'a Function) -> impl Iterator<Item = &'a Sequence> {
        let actions = self.lists_of(function).chain([function]).flat_map(|each| each.rule.actions());
        actions.filter_map(|action| self.sequence(action.sequence?.0))
    }

    /// The functions, active or not, that may start it.
    pub fn starters_of(&self, id: SequenceId) -> impl Iterator<Item = &Function> {
        self.functions.iter().filter(move |each| self.started_by(each).any(|started| started.id == id))
    }

    /// Whether an active function may start it. It then counts as active, though it has no starts of its own.
    pub fn is_started_by_function(&self, id: SequenceId) -> bool {
        self.starters_of(id).any(|function| function.active)
    }

    /// Whether it may run with no person asking.
    pub fn is_automatic(&self, sequence: &Sequence) -> bool {
        sequence.active || self.is_started_by_function(sequence.id)
    }

    /// What it refers to, itself or through the lists that it calls.
    pub fn used_by(&self, function: &Function) -> Vec<Reference> {
        self.lists_of(function).chain([function]).flat_map(|each| each.rule.references()).collect()
    }

    /// The runs that its actions make, also through lists.
    pub fn runs_of<'a>(
        &'a self,
        function: &'a Function,
    ) -> impl Iterator<Item = (OutputId, std::time::Duration)> {
        let actions = self.lists_of(function).chain([function]).flat_map(|each| each.rule.actions());
        actions.filter_map(|action| {
            let output = self.output(action.output?)?;
            Some((output.id, action.run.unwrap_or(output.default_run)))
        })
    }

    /// The outputs that it may switch, with the pumps and valves that go with them.
    pub fn moved_by(&self, function: &Function) -> Vec<OutputId> {
        let actions = self.lists_of(function).chain([function]).flat_map(|each| each.rule.actions());
        let named = actions.filter_map(|action| action.output.or(action.off)).chain(function.rule.held());
        let steps = self.started_by(function).flat_map(Sequence::outputs);
        named.chain(steps).flat_map(|id| self.moving_with(id)).collect()
    }

    pub fn moving_with(&self, id: OutputId) -> impl Iterator<Item = OutputId> {
        let supply = self.output(id).and_then(|output| output.supply);
        std::iter::once(id).chain(supply).chain(self.valves_of(id).map(|valve| valve.id))
    }

    /// The triggers, active or not, that switching these outputs may set off, however indirectly.
    pub fn set_off_by(&self, mut outputs: Vec<OutputId>) -> Vec<&Function> {
        let mut waiting: Vec<_> =
            self.functions.iter().filter(|each| each.rule.watched().is_some()).collect();
        let mut found = Vec::new();
        while let Some(output) = outputs.pop().filter(|_| !waiting.is_empty()) {
            for trigger in waiting.extract_if(.., |each| each.rule.watched() == Some(output)) {
                outputs.extend(self.moved_by(trigger));
                found.push(trigger);
            }
        }
        found
    }

    /// Whether it is active, or an active function calls it.
    pub fn is_in_use(&self, id: FunctionId) -> bool {
        self.functions.iter().any(|each| each.active && (each.id == id || each.rule.calls(id)))
    }
}
