//! Which devices have gone quiet.

use headgate_hal::PointId;
use headgate_store::column::word_enum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::boards::{self, Contact};
use crate::resolve::Named;
use crate::several::given;
use crate::thing::Thing;
use crate::{Caller, Class, Context, Drawer, Failure, Label, Page, ReadTool, Spec, Tool};

#[derive(Deserialize, JsonSchema)]
pub struct GetDeviceFreshness {
    pub device_id: Option<String>,
    pub include_fresh: Option<bool>,
    pub offset: Option<usize>,
}

word_enum!(Freshness, "a freshness" { Fresh = "fresh", Stale = "stale", Fault = "fault", Unheard = "unheard" });

#[derive(Debug, Serialize)]
pub struct FreshnessReport {
    pub checked: usize,
    pub not_fresh: usize,
    #[serde(flatten)]
    pub page: Page,
    pub devices: Vec<DeviceFreshness>,
}

#[derive(Debug, Serialize)]
pub struct DeviceFreshness {
    #[serde(flatten)]
    pub label: Label,
    pub freshness: Freshness,
    /// Since its board last gave a state or a good value. `None` if it has not since the start.
    pub last_heard_sec: Option<u64>,
    /// The age at which a sensor is stale.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_age_sec: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
}

impl Tool for GetDeviceFreshness {
    const SPEC: Spec = Spec::new(
        "get_device_freshness",
        "Quiet devices",
        Drawer::Measurement,
        Class::Read,
        "Sensors and outputs that are stale, failing or unheard, and since when.",
    );
    type Output = FreshnessReport;
}

impl ReadTool for GetDeviceFreshness {
    async fn read(self, context: &Context, _: &Caller) -> Result<FreshnessReport, Failure> {
        let (site, contacts) = (context.engine.site(), boards::live(&context.engine));
        let typed = given(self.device_id);
        let mut things = match &typed {
            Some(typed) => vec![Thing::find(&site, "device", typed, Thing::devices(&site))?],
            None => Thing::devices(&site).collect(),
        };
        let contact = |thing: &Thing| contacts.get(&PointId(thing.uuid().as_u128()));
        let is_fresh = |thing: &Thing| contact(thing) == Some(&Contact::Good);
        let (checked, not_fresh) = (things.len(), things.iter().filter(|thing| !is_fresh(thing)).count());
        things.retain(|thing| !is_fresh(thing) || typed.is_some() || self.include_fresh == Some(true));
        things.sort_by_key(is_fresh);
        let page = Page::cut(&mut things, self.offset, None);
        let row = |thing: &Thing| {
            let address = thing.board().and_then(|board| site.address(site.board(board)?));
            let heard = address.and_then(|address| context.engine.inspector().health(&address)?.last_reply);
            let (freshness, fault) = match contact(thing) {
                Some(Contact::Good) => (Freshness::Fresh, None),
                Some(Contact::Stale) => (Freshness::Stale, None),
                Some(Contact::Failing(fault)) => (Freshness::Fault, Some(fault.to_string())),
                _ if heard.is_some() => (Freshness::Stale, None),
                _ => (Freshness::Unheard, None),
            };
            DeviceFreshness {
                label: thing.label(),
                freshness,
                last_heard_sec: heard.map(|at| at.elapsed().unwrap_or_default().as_secs()),
                max_age_sec: if let Thing::Input(input) = thing {
                    Some(input.max_age().as_secs())
                } else {
                    None
                },
                fault,
            }
        };
        Ok(FreshnessReport { checked, not_fresh, page, devices: things.iter().map(row).collect() })
    }
}
