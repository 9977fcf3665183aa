//! Finding devices.

use std::collections::{BTreeMap, HashMap};

use headgate_site::{LONGEST_NAME, Name, NameKey, Site};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::measurement::MeasurementFilter;
use crate::page::Page;
use crate::resolve::Named;
use crate::several::given;
use crate::thing::{Label, Thing};
use crate::{Caller, Class, Context, Drawer, Failure, ReadTool, Spec, Tool};

#[derive(Deserialize, JsonSchema)]
pub struct GetDeviceList {
    pub offset: Option<usize>,
    pub limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub struct SearchDevices {
    /// Part of a name, a place, or a kind such as valve.
    pub query: Option<String>,
    /// Such as temperature or moisture.
    pub measurement_type: Option<String>,
    pub offset: Option<usize>,
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize)]
pub struct Listing {
    #[serde(flatten)]
    pub page: Page,
    pub results: Vec<Listed>,
    /// The names on this page that several things have.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub same_name_groups: Vec<SharedName>,
}

#[derive(Debug, Serialize)]
pub struct Listed {
    #[serde(flatten)]
    pub label: Label,
    /// Its board's profile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device: Option<String>,
    /// The path of the place that holds it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
    /// This and `where` are set if its name is shared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub same_name_count: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#where: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct SharedName {
    pub name: Name,
    pub count: usize,
}

impl Listing {
    fn of(site: &Site, mut things: Vec<Thing>, offset: Option<usize>, limit: Option<usize>) -> Self {
        let page = Page::cut(&mut things, offset, limit);
        let everything: Vec<_> = Thing::all(site).collect();
        let mut bearers: HashMap<&NameKey, usize> = HashMap::new();
        for thing in &everything {
            *bearers.entry(thing.name().key()).or_default() += 1;
        }
        let mut shared = BTreeMap::new();
        let mut results = Vec::new();
        for thing in &things {
            let name = thing.name();
            let same_name_count = bearers.get(name.key()).copied().filter(|&count| count > 1);
            if let Some(count) = same_name_count {
                shared.entry(name.key()).or_insert_with(|| SharedName { name: name.clone(), count });
            }
            results.push(Listed {
                label: thing.label(),
                device: profile(site, *thing).map(str::to_owned),
                zone: site.path(thing.place()),
                same_name_count,
                r#where: same_name_count.map(|_| thing.whereabouts(site)),
            });
        }
        Self { page, results, same_name_groups: shared.into_values().collect() }
    }
}

fn profile<'a>(site: &'a Site, thing: Thing) -> Option<&'a str> {
    Some(&site.board(thing.board()?)?.profile)
}

impl Tool for GetDeviceList {
    const SPEC: Spec = Spec::new(
        "get_device_list",
        "All devices",
        Drawer::Device,
        Class::Read,
        "Every output and sensor with its kind and place, 100 to a page.",
    )
    .working_offline();
    type Output = Listing;
}

impl ReadTool for GetDeviceList {
    async fn read(self, context: &Context, _: &Caller) -> Result<Listing, Failure> {
        let site = context.engine.site();
        Ok(Listing::of(&site, Thing::devices(&site).collect(), self.offset, self.limit))
    }
}

/// The name that older prompts use.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct ListAvailableDevices(GetDeviceList);

impl Tool for ListAvailableDevices {
    const SPEC: Spec = Spec::new(
        "list_available_devices",
        "Available devices",
        Drawer::Device,
        Class::Read,
        "The same as get_device_list.",
    )
    .in_module(headgate_access::Module::Devices)
    .working_offline();
    type Output = Listing;
}

impl ReadTool for ListAvailableDevices {
    async fn read(self, context: &Context, caller: &Caller) -> Result<Listing, Failure> {
        self.0.read(context, caller).await
    }
}

impl Tool for SearchDevices {
    const SPEC: Spec = Spec::new(
        "search_devices",
        "Search devices",
        Drawer::Device,
        Class::Read,
        "Find devices, places and sequences, best match first. Give query, measurement_type or both.",
    )
    .working_offline();
    type Output = Listing;
}

impl ReadTool for SearchDevices {
    async fn read(self, context: &Context, _: &Caller) -> Result<Listing, Failure> {
        let (query, filter) = (given(self.query), MeasurementFilter::given(self.measurement_type)?);
        if query.is_none() && filter.is_none() {
            return Err(Failure::invalid(
                "Give query or measurement_type. get_device_list shows everything.",
            ));
        }
        let site = context.engine.site();
        let mut things: Vec<_> = match filter {
            None => Thing::all(&site).collect(),
            Some(filter) => {
                let measures_it = |input: &_| filter.pick(site.measurements(input)).next().is_some();
                site.inputs.iter().filter(|input| measures_it(input)).map(Thing::Input).collect()
            }
        };
        if let Some(query) = query {
            if query.chars().count() > LONGEST_NAME {
                return Err(Failure::invalid(format!("query can have {LONGEST_NAME} characters at most.")));
            }
            things = search(&site, &things, &query);
        }
        Ok(Listing::of(&site, things, self.offset, self.limit))
    }
}

/// Best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Exact,
    PartOfName,
    Kind,
    Place,
}

/// The query as one phrase; failing that, as words that must all fit, as in "house 1 valves".
fn search<'a>(site: &Site, among: &[Thing<'a>], query: &str) -> Vec<Thing<'a>> {
    let fitting = |terms: &[NameKey]| -> Vec<_> {
        let worst =
            |thing| terms.iter().try_fold(Fit::Exact, |worst, term| Some(worst.max(fit(site, thing, term)?)));
        among.iter().filter_map(|&thing| Some((worst(thing)?, thing))).collect()
    };
    let mut found = fitting(&[NameKey::new(query)]);
    if found.is_empty() {
        found = fitting(&query.split_whitespace().map(NameKey::new).collect::<Vec<_>>());
    }
    found.sort_by_key(|(fit, _)| *fit);
    found.into_iter().map(|(_, thing)| thing).collect()
}

fn fit(site: &Site, thing: Thing, term: &NameKey) -> Option<Fit> {
    let is_in = |name: &Name| name.key().as_str().contains(term.as_str());
    if thing.name().key() == term || term.as_str().parse() == Ok(thing.uuid()) {
        Some(Fit::Exact)
    } else if is_in(thing.name()) {
        Some(Fit::PartOfName)
    } else if thing.is_a(term.as_str()) || is_on_profile(site, thing, term) {
        Some(Fit::Kind)
    } else {
        site.ancestry(thing.place()).any(|place| is_in(&place.name)).then_some(Fit::Place)
    }
}

/// Boards are looked up only for a term that is a profile's name.
fn is_on_profile(site: &Site, thing: Thing, term: &NameKey) -> bool {
    headgate_hal::Profile::named(term.as_str()).is_some() && profile(site, thing) == Some(term.as_str())
}
