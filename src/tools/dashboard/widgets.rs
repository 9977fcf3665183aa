//! Widgets, with options that are checked against their type and the site.

use headgate_records::Row;
use headgate_records::dashboards::{
    ApprovalsOptions, Area, COLUMNS, Content, GaugeOptions, GraphOptions, ListOptions, NotesOptions,
    OutputOptions, ROWS, Reference, SequenceOptions, Source, TALLEST, TabId, Widget, WidgetId, WidgetType,
};
use headgate_records::subject::{Subject, SubjectKind};
use headgate_site::{Name, Site};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::spec;
use super::tabs::dashboard;
use crate::record::concern::{About, Concerning};
use crate::record::{Edit, Edited, limits};
use crate::several::given;
use crate::thing::Thing;
use crate::{Caller, Class, Context, Failure, Object, ReadTool, Spec, Tool, WriteTool, schema};

const MOST_ON_A_TAB: usize = 100;

impl Concerning for Widget {
    fn subjects(&self) -> &[Subject] {
        &self.subjects
    }
}

#[derive(Debug, Serialize)]
struct Kind {
    widget_type: WidgetType,
    shows: &'static str,
    width: u16,
    height: u16,
    options: Object,
}

impl Kind {
    fn of(widget_type: WidgetType) -> Self {
        let (shows, width, height, options): (_, _, _, fn(Class) -> Object) = match widget_type {
            WidgetType::Reading => ("One present value", 6, 4, schema::of::<Source>),
            WidgetType::Gauge => ("One present value on a scale", 6, 6, schema::of::<GaugeOptions>),
            WidgetType::Graph => ("The history of some measurements", 24, 8, schema::of::<GraphOptions>),
            WidgetType::Output => ("An output's state", 6, 4, schema::of::<OutputOptions>),
            WidgetType::Sequence => {
                ("A sequence's state and next start", 12, 4, schema::of::<SequenceOptions>)
            }
            WidgetType::Notes => ("The latest notes", 12, 8, schema::of::<NotesOptions>),
            WidgetType::Notices => ("The notice board", 12, 6, schema::of::<ListOptions>),
            WidgetType::Alarms => ("Standing alarms", 12, 6, schema::of::<ListOptions>),
            WidgetType::Approvals => {
                ("Requests that wait for a person", 12, 8, schema::of::<ApprovalsOptions>)
            }
        };
        Self { widget_type, shows, width, height, options: options(Class::Read) }
    }
}

/// [`Content`] with its options as plain JSON.
#[derive(Deserialize)]
struct Loose {
    widget_type: WidgetType,
    options: Object,
}

impl Loose {
    fn of(content: &Content) -> Result<Self, Failure> {
        Ok(serde_json::from_value(serde_json::to_value(content)?)?)
    }

    /// With its names turned into ids, and the things that they stand for.
    fn checked(mut self, site: &Site) -> Result<(Content, Vec<Subject>), Failure> {
        let refuse = |why: &str| {
            Failure::invalid(format!("options: {}", headgate_site::shortened(why, 300)))
                .with("options_schema", Kind::of(self.widget_type).options)
        };
        self.options.retain(|_, value| !value.is_null());
        let tagged = json!({ "widget_type": self.widget_type, "options": self.options });
        let mut content = Content::deserialize(tagged).map_err(|error| refuse(&error.to_string()))?;
        if let Some(fault) = content.fault() {
            return Err(refuse(fault));
        }
        let subjects =
            content.references().into_iter().map(|it| resolve(site, it)).collect::<Result<_, _>>()?;
        Ok((content, subjects))
    }
}

fn resolve(site: &Site, reference: Reference) -> Result<Subject, Failure> {
    // No widget shows any other function.
    let word = if reference.kind == SubjectKind::Function { "sequence" } else { reference.kind.as_str() };
    let thing = Thing::of_kind(site, word, reference.thing)?;
    if let (Thing::Input(input), Some(typed)) = (thing, reference.measurement) {
        let names: Vec<_> =
            site.measurements(input).iter().map(|measurement| measurement.name.as_str()).collect();
        let Some(name) = names.iter().find(|name| name.eq_ignore_ascii_case(typed.trim())) else {
            return Err(Failure::invalid(format!("{} measures only {}.", input.name, names.join(", "))));
        };
        *typed = (*name).to_owned();
    }
    let subject = thing.subject();
    *reference.thing = subject.id.to_string();
    Ok(subject)
}

/// The first free row of a dashboard that has room for one more.
fn bottom_of(context: &Context, tab: TabId) -> Result<u16, Failure> {
    let rows = context.read(|db| Widget::on(db, tab))?;
    if rows.len() >= MOST_ON_A_TAB {
        return Err(Failure::failed(format!("A dashboard holds {MOST_ON_A_TAB} widgets at most.")));
    }
    Ok(rows.iter().map(|row| row.record.area.position_y + row.record.area.height).max().unwrap_or(0))
}

fn fitting(area: Area) -> Result<Area, Failure> {
    area.fits().then_some(area).ok_or_else(|| {
        Failure::invalid(format!(
            "A widget must lie within {COLUMNS} columns and {ROWS} rows, and be 1 to {TALLEST} rows high."
        ))
    })
}

#[derive(Debug, Serialize)]
pub struct ShownWidget {
    widget_id: WidgetId,
    tab_id: TabId,
    name: Name,
    widget_type: WidgetType,
    #[serde(flatten)]
    area: Area,
    shows: Vec<About>,
    #[serde(skip_serializing_if = "Option::is_none")]
    options: Option<Object>,
}

impl ShownWidget {
    pub(super) fn of(
        Row { id, record, .. }: Row<Widget>,
        site: &Site,
        with_options: bool,
    ) -> Result<Self, Failure> {
        let Loose { widget_type, options } = Loose::of(&record.content)?;
        Ok(Self {
            widget_id: id,
            tab_id: record.tab,
            name: record.name,
            widget_type,
            area: record.area,
            shows: record.subjects.iter().map(|subject| About::of(subject, site)).collect(),
            options: with_options.then_some(options),
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ListWidgetTypes {
    widget_type: Option<WidgetType>,
}

#[derive(Debug, Serialize)]
pub struct WidgetTypes {
    grid_columns: u16,
    widget_types: Vec<Kind>,
}

impl Tool for ListWidgetTypes {
    const SPEC: Spec = spec(
        "list_widget_types",
        "Widget types",
        Class::Read,
        "Each type of widget, its usual size and its options.",
    );
    type Output = WidgetTypes;
}

impl ReadTool for ListWidgetTypes {
    async fn read(self, _: &Context, _: &Caller) -> Result<WidgetTypes, Failure> {
        let types =
            WidgetType::ALL.iter().copied().filter(|it| self.widget_type.is_none_or(|asked| asked == *it));
        Ok(WidgetTypes { grid_columns: COLUMNS, widget_types: types.map(Kind::of).collect() })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct GetWidget {
    widget_id: String,
}

impl Tool for GetWidget {
    const SPEC: Spec = spec("get_widget", "A widget", Class::Read, "One widget, with its options.");
    type Output = ShownWidget;
}

impl ReadTool for GetWidget {
    async fn read(self, context: &Context, _: &Caller) -> Result<ShownWidget, Failure> {
        let row = context.off_thread(move |context| Widget::shown(context, &self.widget_id)).await?;
        ShownWidget::of(row, &context.engine.site(), true)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct CreateWidget {
    tab_id: String,
    widget_type: WidgetType,
    name: Option<String>,
    /// As list_widget_types gives them.
    #[serde(default)]
    options: Object,
    width: Option<u16>,
    height: Option<u16>,
}

impl Tool for CreateWidget {
    const SPEC: Spec =
        spec("create_widget", "Add a widget", Class::Approval, "Adds a widget at the bottom of a dashboard.");
    type Output = Edited;
}

impl WriteTool for CreateWidget {
    type Change = Edit<Widget>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        let (tab, kind) = (dashboard(context, &self.tab_id)?, Kind::of(self.widget_type));
        let loose = Loose { widget_type: self.widget_type, options: self.options };
        let (content, subjects) = loose.checked(&context.engine.site())?;
        let usual_name = subjects.first().map_or(kind.widget_type.as_str(), |subject| subject.name.as_str());
        let name = limits::name("name", given(self.name).as_deref().unwrap_or(usual_name))?;
        let area = fitting(Area {
            position_x: 0,
            position_y: bottom_of(context, tab.id)?,
            width: self.width.unwrap_or(kind.width),
            height: self.height.unwrap_or(kind.height),
        })?;
        let edit = Edit::create(Widget { tab: tab.id, name, content, subjects, area });
        let edit = edit.noting(format!("On the dashboard {:?}", tab.record.name.as_str()));
        Ok(edit.held_by(tab.id))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ModifyWidget {
    widget_id: String,
    name: Option<String>,
    /// Merged into those that it has; null resets one.
    options: Option<Object>,
    width: Option<u16>,
    height: Option<u16>,
    position_x: Option<u16>,
    position_y: Option<u16>,
    tab_id: Option<String>,
}

impl Tool for ModifyWidget {
    const SPEC: Spec = spec(
        "modify_widget",
        "Change a widget",
        Class::Approval,
        "Changes a widget's name, options, size or place.",
    );
    type Output = Edited;
}

impl WriteTool for ModifyWidget {
    type Change = Edit<Widget>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        let row = Widget::shown(context, &self.widget_id)?;
        let mut widget = row.record.clone();
        if let Some(name) = given(self.name) {
            widget.name = limits::name("name", &name)?;
        }
        if let Some(options) = self.options {
            let mut loose = Loose::of(&widget.content)?;
            loose.options.extend(options);
            (widget.content, widget.subjects) = loose.checked(&context.engine.site())?;
        }
        let tab = given(self.tab_id).map(|typed| dashboard(context, &typed)).transpose()?;
        if let Some(tab) = tab.filter(|tab| tab.id != widget.tab) {
            (widget.tab, widget.area.position_y) = (tab.id, bottom_of(context, tab.id)?);
        }
        widget.area = fitting(Area {
            position_x: self.position_x.unwrap_or(widget.area.position_x),
            position_y: self.position_y.unwrap_or(widget.area.position_y),
            width: self.width.unwrap_or(widget.area.width),
            height: self.height.unwrap_or(widget.area.height),
        })?;
        let tab = widget.tab;
        Ok(Edit::change(row, widget).held_by(tab))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct DeleteWidget {
    widget_id: String,
}

impl Tool for DeleteWidget {
    const SPEC: Spec =
        spec("delete_widget", "Delete a widget", Class::Approval, "Takes a widget off its dashboard.");
    type Output = Edited;
}

impl WriteTool for DeleteWidget {
    type Change = Edit<Widget>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        Ok(Edit::delete(Widget::shown(context, &self.widget_id)?))
    }
}
