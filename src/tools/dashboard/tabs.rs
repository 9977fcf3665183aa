//! Tabs. Those of the page `dashboard` hold widgets, and the others gather devices or functions.

use headgate_records::dashboards::{PageType, Tab, TabId, Widget};
use headgate_records::subject::{Subject, SubjectKind};
use headgate_records::{self as records, Row};
use headgate_site::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ShownWidget, spec};
use crate::record::concern::{About, Concerning};
use crate::record::{Edit, Edited, limits};
use crate::several::given;
use crate::thing::Thing;
use crate::{Caller, Class, Context, Failure, ReadTool, Spec, Tool, WriteTool, hidden};

const MOST_TABS: usize = 100;
const MOST_MEMBERS: usize = 200;

impl Concerning for Tab {
    fn subjects(&self) -> &[Subject] {
        &self.members
    }
}

fn tabs_of(context: &Context, page: PageType) -> Result<Vec<Row<Tab>>, Failure> {
    let mut tabs = context.read(records::list::<Tab>)?;
    tabs.retain(|row| row.record.page_type == page && row.record.is_shown(context));
    Ok(tabs)
}

pub(super) fn dashboard(context: &Context, typed: &str) -> Result<Row<Tab>, Failure> {
    let tab = Tab::shown(context, typed)?;
    if tab.record.page_type != PageType::Dashboard {
        return Err(Failure::invalid(format!("The tab {} is not a dashboard.", tab.record.name)));
    }
    Ok(tab)
}

fn members(context: &Context, page: PageType, typed: &[String]) -> Result<Vec<Subject>, Failure> {
    let kind = match page {
        _ if typed.is_empty() => return Ok(Vec::new()),
        _ if typed.len() > MOST_MEMBERS => {
            return Err(Failure::invalid(format!("A tab has {MOST_MEMBERS} members at most.")));
        }
        PageType::Input => SubjectKind::Input,
        PageType::Output => SubjectKind::Output,
        PageType::Function => SubjectKind::Function,
        PageType::Dashboard | PageType::Program => {
            return Err(Failure::invalid(format!("A {page} tab has no members.")));
        }
    };
    let site = context.engine.site();
    typed.iter().map(|typed| Thing::of_kind(&site, kind.as_str(), typed).map(Thing::subject)).collect()
}

#[derive(Deserialize, JsonSchema)]
pub struct ListTabs {
    page_type: PageType,
}

#[derive(Debug, Serialize)]
pub struct Tabs {
    count: usize,
    tabs: Vec<ShownTab>,
}

#[derive(Debug, Serialize)]
struct ShownTab {
    tab_id: TabId,
    name: Name,
    members: Vec<About>,
}

impl Tool for ListTabs {
    const SPEC: Spec = spec("list_tabs", "Tabs", Class::Read, "The tabs of one page, with their members.");
    type Output = Tabs;
}

impl ReadTool for ListTabs {
    async fn read(self, context: &Context, _: &Caller) -> Result<Tabs, Failure> {
        let rows = context.off_thread(move |context| tabs_of(context, self.page_type)).await?;
        let site = context.engine.site();
        let show = |row: Row<Tab>| ShownTab {
            tab_id: row.id,
            members: row.record.members.iter().map(|member| About::of(member, &site)).collect(),
            name: row.record.name,
        };
        Ok(Tabs { count: rows.len(), tabs: rows.into_iter().map(show).collect() })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ListDashboards {
    tab_id: Option<String>,
    #[serde(default)]
    with_options: bool,
}

#[derive(Debug, Serialize)]
pub struct Dashboards {
    count: usize,
    dashboards: Vec<Dashboard>,
}

#[derive(Debug, Serialize)]
struct Dashboard {
    tab_id: TabId,
    name: Name,
    widgets: Vec<ShownWidget>,
}

impl Tool for ListDashboards {
    const SPEC: Spec = spec(
        "list_dashboards",
        "Dashboards",
        Class::Read,
        "Every dashboard, or one, with its widgets from the top down.",
    );
    type Output = Dashboards;
}

impl ReadTool for ListDashboards {
    async fn read(self, context: &Context, _: &Caller) -> Result<Dashboards, Failure> {
        context.off_thread(move |context| self.list(context)).await
    }
}

impl ListDashboards {
    fn list(self, context: &Context) -> Result<Dashboards, Failure> {
        let tabs = match given(self.tab_id) {
            Some(typed) => vec![dashboard(context, &typed)?],
            None => tabs_of(context, PageType::Dashboard)?,
        };
        let (site, mut dashboards) = (context.engine.site(), Vec::new());
        for tab in tabs {
            let rows = context.read(|db| Widget::on(db, tab.id))?;
            let shown = rows.into_iter().filter(|row| row.record.is_shown(context));
            let widgets =
                shown.map(|row| ShownWidget::of(row, &site, self.with_options)).collect::<Result<_, _>>()?;
            dashboards.push(Dashboard { tab_id: tab.id, name: tab.record.name, widgets });
        }
        Ok(Dashboards { count: dashboards.len(), dashboards })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct CreateTab {
    page_type: PageType,
    name: Option<String>,
    /// For an input, output or function tab.
    #[serde(default)]
    members: Vec<String>,
}

impl Tool for CreateTab {
    const SPEC: Spec = spec(
        "create_tab",
        "Add a tab",
        Class::Approval,
        "Adds a dashboard, or a tab that gathers devices or functions.",
    );
    type Output = Edited;
}

impl WriteTool for CreateTab {
    type Change = Edit<Tab>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        limits::check_room::<Tab>(context, MOST_TABS)?;
        let (page_type, number) = (self.page_type, tabs_of(context, self.page_type)?.len() + 1);
        let name =
            limits::name("name", &given(self.name).unwrap_or_else(|| format!("{page_type} {number}")))?;
        Ok(Edit::create(Tab { page_type, name, members: members(context, page_type, &self.members)? }))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ModifyTab {
    tab_id: String,
    name: String,
    /// Replaces them all.
    members: Option<Vec<String>>,
}

impl Tool for ModifyTab {
    const SPEC: Spec =
        spec("modify_tab", "Change a tab", Class::Approval, "Renames a tab, and may set its members.");
    type Output = Edited;
}

impl WriteTool for ModifyTab {
    type Change = Edit<Tab>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        let row = Tab::shown(context, &self.tab_id)?;
        let mut tab = Tab { name: limits::name("name", &self.name)?, ..row.record.clone() };
        if let Some(typed) = self.members {
            tab.members = members(context, tab.page_type, &typed)?;
        }
        Ok(Edit::change(row, tab))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct DeleteTab {
    tab_id: String,
}

impl Tool for DeleteTab {
    const SPEC: Spec = spec(
        "delete_tab",
        "Delete a tab",
        Class::Approval,
        "Deletes a tab and its widgets, and never a device or function.",
    );
    type Output = Edited;
}

impl WriteTool for DeleteTab {
    type Change = Edit<Tab>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        let tab = Tab::shown(context, &self.tab_id)?;
        let widgets = context.read(|db| Widget::on(db, tab.id))?;
        if !widgets.iter().all(|row| row.record.is_shown(context)) {
            return Err(hidden::excluded());
        }
        let lines =
            widgets.iter().map(|row| format!("The widget {:?} goes with it.", row.record.name.as_str()));
        Ok(lines
            .fold(Edit::delete(tab), |edit, line| edit.noting(line))
            .with("widgets_deleted", widgets.len()))
    }
}
