//! Journals: what was measured and what ran on a piece of ground, day by day. They outlast the
//! thinning of the history that they were made from.

use std::collections::BTreeMap;

use headgate_site::{InputId, Name, OutputId, PlaceId};
use headgate_store::column::word_enum;
use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{Record, record_id};

pub const MOST_DAYS: i32 = 731;

record_id!(JournalId);

word_enum!(#[derive(JsonSchema)] Subject, "a target type" {
    Plot = "plot",
    Zone = "zone",
    Site = "site",
});

word_enum!(#[derive(JsonSchema, Default)] Granularity, "a granularity" {
    #[default]
    Day = "day",
    Week = "week",
    Month = "month",
    All = "all",
});

word_enum!(Status, "a status" {
    Pending = "pending",
    Done = "done",
    Failed = "failed",
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Journal {
    pub name: Name,
    pub target_type: Subject,
    /// A plot's or a place's. `None` for the whole site.
    pub target_id: Option<Uuid>,
    pub place: Option<PlaceId>,
    pub start: Date,
    pub end: Date,
    pub granularity: Granularity,
    pub status: Status,
    pub error: Option<String>,
}

impl Record for Journal {
    type Id = JournalId;
    const KIND: &'static str = "journal";

    fn label(&self) -> String {
        self.name.to_string()
    }

    fn places(&self) -> Vec<PlaceId> {
        self.place.into_iter().collect()
    }
}

/// A record of its own, so that listing journals does not read it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pages {
    pub stages: BTreeMap<Date, Name>,
    pub degree_days: Option<DegreeDays>,
    pub series: Vec<Measured>,
    pub outputs: Vec<Ran>,
    /// There were more sensors or outputs than a journal takes.
    pub is_cut: bool,
}

impl Record for Pages {
    type Id = JournalId;
    const KIND: &'static str = "journal_pages";

    fn label(&self) -> String {
        "pages".into()
    }
}

impl JournalId {
    /// The id of its [`Pages`].
    pub fn of_pages(self) -> Self {
        Self(Uuid::from_u128(!self.0.as_u128()))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DegreeDays {
    pub input: InputId,
    /// Each day's sum, and whether there were readings all day.
    pub days: BTreeMap<Date, (f64, bool)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Measured {
    pub input: InputId,
    pub measurement: String,
    pub unit: String,
    /// A day without samples is absent.
    pub days: BTreeMap<Date, Day>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Day {
    pub min: f64,
    pub max: f64,
    pub mean: f64,
    pub count: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ran {
    pub output: OutputId,
    /// Runs and seconds, by the day on which they began.
    pub days: BTreeMap<Date, (u32, f64)>,
}

impl Granularity {
    /// The first day of the period that holds `date`; `None` if there is only one period.
    pub fn period_of(self, date: Date) -> Option<Date> {
        match self {
            Self::Day => Some(date),
            Self::Week => {
                date.checked_sub(jiff::Span::new().days(date.weekday().to_monday_zero_offset())).ok()
            }
            Self::Month => Some(date.first_of_month()),
            Self::All => None,
        }
    }
}
