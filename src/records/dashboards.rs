//! Tabs, and the widgets on those that are dashboards. They only describe what to show.

use headgate_site::Name;
use headgate_store::StoreError;
use headgate_store::column::word_enum;
use rusqlite::Connection;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::subject::{Subject, SubjectKind};
use super::{Record, Row, list_where, record_id};

record_id!(TabId, WidgetId);

pub const COLUMNS: u16 = 24;
pub const ROWS: u16 = 5000;
pub const TALLEST: u16 = 40;

word_enum!(
    #[derive(JsonSchema)]
    PageType, "a page" {
    Dashboard = "dashboard",
    Input = "input",
    Output = "output",
    Function = "function",
    Program = "program",
});

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tab {
    pub page_type: PageType,
    pub name: Name,
    /// The sensors, outputs or functions that it gathers.
    pub members: Vec<Subject>,
}

impl Record for Tab {
    type Id = TabId;
    const KIND: &'static str = "tab";

    fn label(&self) -> String {
        self.name.to_string()
    }

    fn after_delete(db: &Connection, id: TabId) -> Result<(), StoreError> {
        db.execute("DELETE FROM records WHERE kind = 'widget' AND body ->> 'tab' = ?", [id.to_string()])?;
        Ok(())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Widget {
    pub tab: TabId,
    pub name: Name,
    pub content: Content,
    /// All that `content` refers to.
    pub subjects: Vec<Subject>,
    pub area: Area,
}

/// In cells of the grid.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Area {
    pub position_x: u16,
    pub position_y: u16,
    pub width: u16,
    pub height: u16,
}

impl Area {
    pub fn fits(self) -> bool {
        (1..=TALLEST).contains(&self.height)
            && self.width > 0
            && self.position_x.saturating_add(self.width) <= COLUMNS
            && self.position_y.saturating_add(self.height) <= ROWS
    }
}

impl Widget {
    pub fn on(db: &Connection, tab: TabId) -> Result<Vec<Row<Self>>, StoreError> {
        let condition =
            "body ->> 'tab' = ? ORDER BY body ->> '$.area.position_y', body ->> '$.area.position_x'";
        list_where(db, condition, [tab.to_string()])
    }
}

impl Record for Widget {
    type Id = WidgetId;
    const KIND: &'static str = "widget";

    fn label(&self) -> String {
        self.name.to_string()
    }

    /// So that a waiting request to delete the tab cannot take a widget that its preview did not show.
    fn after_save(&self, db: &Connection, _: WidgetId) -> Result<(), StoreError> {
        db.execute("UPDATE records SET version = version + 1 WHERE id = ?", [self.tab.to_string()])?;
        Ok(())
    }
}

word_enum!(
    #[derive(JsonSchema)]
    WidgetType, "a widget type" {
    Reading = "reading",
    Gauge = "gauge",
    Graph = "graph",
    Output = "output",
    Sequence = "sequence",
    Notes = "notes",
    Notices = "notices",
    Alarms = "alarms",
    Approvals = "approvals",
});

/// A thing is given by name or id, and kept by id.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "widget_type", content = "options", rename_all = "snake_case")]
pub enum Content {
    Reading(Source),
    Gauge(GaugeOptions),
    Graph(GraphOptions),
    Output(OutputOptions),
    Sequence(SequenceOptions),
    Notes(NotesOptions),
    Notices(ListOptions),
    Alarms(ListOptions),
    Approvals(ApprovalsOptions),
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Source {
    pub sensor: String,
    /// As get_device_measurements names it.
    pub measurement: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GaugeOptions {
    pub sensor: String,
    pub measurement: String,
    pub min: f64,
    pub max: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GraphOptions {
    /// 1 to 8.
    pub series: Vec<Source>,
    /// Back from now, a year at most.
    #[serde(default = "number::<24>")]
    pub hours: u16,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OutputOptions {
    pub output: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SequenceOptions {
    pub function: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NotesOptions {
    /// Without it, the whole site.
    pub place: Option<String>,
    /// 1 to 50.
    #[serde(default = "number::<5>")]
    pub limit: u16,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListOptions {
    /// 1 to 50.
    #[serde(default = "number::<5>")]
    pub limit: u16,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ApprovalsOptions {
    /// 1 to 50.
    #[serde(default = "number::<10>")]
    pub limit: u16,
    /// Pending advice too.
    #[serde(default)]
    pub with_advice: bool,
}

fn number<const N: u16>() -> u16 {
    N
}

pub struct Reference<'a> {
    pub kind: SubjectKind,
    pub thing: &'a mut String,
    pub measurement: Option<&'a mut String>,
}

impl<'a> Reference<'a> {
    fn to(kind: SubjectKind, thing: &'a mut String) -> Self {
        Self { kind, thing, measurement: None }
    }

    fn reading(sensor: &'a mut String, measurement: &'a mut String) -> Self {
        Self { kind: SubjectKind::Input, thing: sensor, measurement: Some(measurement) }
    }
}

impl Content {
    pub fn references(&mut self) -> Vec<Reference<'_>> {
        match self {
            Self::Reading(Source { sensor, measurement })
            | Self::Gauge(GaugeOptions { sensor, measurement, .. }) => {
                vec![Reference::reading(sensor, measurement)]
            }
            Self::Graph(GraphOptions { series, .. }) => {
                series.iter_mut().map(|it| Reference::reading(&mut it.sensor, &mut it.measurement)).collect()
            }
            Self::Output(OutputOptions { output }) => vec![Reference::to(SubjectKind::Output, output)],
            Self::Sequence(SequenceOptions { function }) => {
                vec![Reference::to(SubjectKind::Function, function)]
            }
            Self::Notes(NotesOptions { place, .. }) => {
                place.iter_mut().map(|place| Reference::to(SubjectKind::Place, place)).collect()
            }
            Self::Notices(_) | Self::Alarms(_) | Self::Approvals(_) => Vec::new(),
        }
    }

    /// What is wrong with its numbers, if anything.
    pub fn fault(&self) -> Option<&'static str> {
        match self {
            Self::Gauge(gauge) if gauge.min >= gauge.max => Some("min must be below max."),
            Self::Graph(graph) if !(1..=8).contains(&graph.series.len()) => {
                Some("A graph has 1 to 8 series.")
            }
            Self::Graph(graph) if !(1..=366 * 24).contains(&graph.hours) => Some("hours is from 1 to 8784."),
            Self::Notes(NotesOptions { limit, .. })
            | Self::Notices(ListOptions { limit })
            | Self::Alarms(ListOptions { limit })
            | Self::Approvals(ApprovalsOptions { limit, .. })
                if !(1..=50).contains(limit) =>
            {
                Some("limit is from 1 to 50.")
            }
            _ => None,
        }
    }
}
