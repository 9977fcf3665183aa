//! The kinds of source, and SmartFarmKorea, which an assistant may help to set up.

use headgate_access::Module;
use headgate_records as records;
use headgate_records::knowledge::Provenance;
use headgate_records::sources::api::Api;
use headgate_records::sources::presets::Preset;
use headgate_records::sources::{Credentials, Fields, Kind, Source};
use headgate_site::{Name, NameKey};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::lookup::{Offered, Rows};
use super::{SourceType, Standing, spec, unreadable};
use crate::record::{Edit, Edited, limits, look_up};
use crate::several::given;
use crate::{Caller, Change, Class, Context, Failure, Preview, ReadTool, Spec, Tool, WriteTool};

#[derive(Deserialize, JsonSchema)]
pub struct ListLibrarySourceTypes {}

#[derive(Debug, Serialize)]
pub struct SourceTypes {
    types: &'static [SourceType],
    presets: Vec<Described>,
    #[serde(rename = "_reading")]
    reading: [&'static str; 1],
}

#[derive(Debug, Serialize)]
struct Described {
    preset_key: Preset,
    note: &'static str,
    attribution: &'static str,
    needs_key: bool,
    operations: Vec<Offered>,
}

impl Tool for ListLibrarySourceTypes {
    const SPEC: Spec = spec(
        "list_library_source_types",
        "List types of source",
        Class::Read,
        "The kinds of source that the library can have, and the presets with their operations.",
    )
    .in_module(Module::Library)
    .working_offline();
    type Output = SourceTypes;
}

impl ReadTool for ListLibrarySourceTypes {
    async fn read(self, _: &Context, _: &Caller) -> Result<SourceTypes, Failure> {
        let presets = Preset::ALL.iter().map(|&preset| Described {
            preset_key: preset,
            note: preset.caveat(),
            attribution: preset.attribution(),
            needs_key: preset.needs_key(),
            operations: preset.operations(false).into_iter().map(Offered::from).collect(),
        });
        let reading = [
            "configure_library_source sets up smartfarmkorea. An administrator adds the rest with `headgate source add`.",
        ];
        Ok(SourceTypes { types: SourceType::ALL, presets: presets.collect(), reading })
    }
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
pub enum Dataset {
    #[serde(rename = "smartfarmkorea")]
    Greenhouse,
    #[serde(rename = "smartfarmkorea_outdoor")]
    Outdoor,
    #[serde(rename = "smartfarmkorea_livestock")]
    Livestock,
}

impl Dataset {
    fn preset(self) -> Preset {
        match self {
            Self::Greenhouse => Preset::SmartFarm,
            Self::Outdoor => Preset::SmartFarmOutdoor,
            Self::Livestock => Preset::SmartFarmLivestock,
        }
    }
}

/// What a source keeps of the one before it. A given key replaces the saved one.
fn carried_over(
    preset: Preset,
    old: Option<&Source>,
    key: Option<String>,
) -> Result<(Api, Credentials), Failure> {
    let (api, mut credentials) = match old {
        None => (Api { preset: Some(preset), ..Api::default() }, Credentials::default()),
        Some(Source { kind: Kind::RestApi(api), credentials, .. }) if api.preset == Some(preset) => {
            (api.clone(), credentials.clone())
        }
        Some(other) => return Err(Failure::invalid(format!("{} is not a {preset} source.", other.name))),
    };
    credentials.key = given(key).map(|key| key.trim().to_owned()).or(credentials.key);
    Ok((api, credentials))
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Farms,
    Seasons,
}

#[derive(Deserialize, JsonSchema)]
pub struct SmartFarmLookup {
    pub dataset: Dataset,
    /// Not needed once a source of this dataset exists.
    pub api_key: Option<String>,
    pub mode: Mode,
    /// A farm's userId, for seasons.
    pub user_id: Option<String>,
    /// Such as a region.
    pub query: Option<String>,
    pub crop: Option<String>,
    pub limit: Option<usize>,
}

impl Tool for SmartFarmLookup {
    const SPEC: Spec = spec(
        "smartfarmkorea_lookup",
        "Look up SmartFarmKorea",
        Class::Read,
        "Finds the farms and seasons whose ids configure_library_source needs.",
    )
    .in_module(Module::Library)
    .with_secret_arguments()
    .reaching_outside();
    type Output = Rows;
}

impl ReadTool for SmartFarmLookup {
    async fn read(self, context: &Context, _: &Caller) -> Result<Rows, Failure> {
        let (preset, user) = (self.dataset.preset(), given(self.user_id));
        if preset == Preset::SmartFarmLivestock {
            return Err(Failure::invalid("The livestock data needs no ids, only dates."));
        }
        if self.mode == Mode::Seasons && user.is_none() {
            return Err(Failure::invalid("seasons needs a user_id; the mode farms lists them."));
        }
        let sources = context.store.read(records::list::<Source>).await?;
        let saved =
            sources.iter().map(|row| &row.record).find(|old| old.active && old.kind.preset() == Some(preset));
        let (mut api, credentials) = carried_over(preset, saved, self.api_key)?;
        api.check(&credentials).map_err(Failure::invalid)?;
        api.values.extend(user.map(|user| ("userId".to_owned(), user)));

        let operation = if self.mode == Mode::Farms { "identity" } else { "cropping" };
        let answer = api.ask(&credentials, operation, Default::default(), None).await;
        let source =
            Source::new(Name::literal("SmartFarmKorea"), Kind::RestApi(api), Provenance::ExternalAuthority);
        let mut answer = answer.map_err(|error| unreadable(&source, &error))?;
        let holds = |value: &Value, wanted: &NameKey| {
            value.as_str().is_some_and(|text| NameKey::new(text).as_str().contains(wanted.as_str()))
        };
        if let Some(query) = given(self.query).map(|query| NameKey::new(&query)) {
            answer.rows.retain(|row| row.values().any(|value| holds(value, &query)));
        }
        if let Some(crop) = given(self.crop).map(|crop| NameKey::new(&crop)) {
            let grows = |row: &Fields| {
                ["crop", "itemCode", "croppingSeasonName"]
                    .iter()
                    .filter_map(|name| row.get(*name))
                    .any(|value| holds(value, &crop))
            };
            answer.rows.retain(grows);
        }
        Ok(Rows::of(&source, answer, limits::rows(self.limit, 20, 100)))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ConfigureLibrarySource {
    pub preset_key: Dataset,
    /// Not needed with source_id.
    pub api_key: Option<String>,
    /// From list_library_source_types, which names the ids that each needs.
    pub operations: Vec<String>,
    /// Default true, as is sync.
    pub activate: Option<bool>,
    pub sync: Option<bool>,
    #[serde(flatten)]
    pub ids: Ids,
    /// To change that source.
    pub source_id: Option<String>,
    pub farm_label: Option<String>,
    pub season_label: Option<String>,
}

/// Under the service's own names.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Ids {
    user_id: Option<String>,
    facility_id: Option<String>,
    cropping_serl_no: Option<String>,
    item_code: Option<String>,
    meas_date: Option<String>,
    start_date: Option<String>,
    end_date: Option<String>,
    fld_code: Option<String>,
    sect_code: Option<String>,
    fatr_code: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Configuring {
    edit: Edit<Source>,
    syncs: bool,
}

impl Tool for ConfigureLibrarySource {
    const SPEC: Spec = spec(
        "configure_library_source",
        "Set up SmartFarmKorea",
        Class::Approval,
        "Adds or changes a SmartFarmKorea source, whose data then goes into the knowledge library.",
    )
    .in_module(Module::Library)
    .with_secret_arguments()
    .reaching_outside();
    type Output = Edited;
}

impl WriteTool for ConfigureLibrarySource {
    type Change = Configuring;

    fn propose(self, context: &Context) -> Result<Configuring, Failure> {
        let preset = self.preset_key.preset();
        let old = given(self.source_id).map(|typed| look_up::<Source>(context, &typed)).transpose()?;
        let (mut api, credentials) = carried_over(preset, old.as_ref().map(|old| &old.record), self.api_key)?;
        let ids: std::collections::BTreeMap<String, Option<String>> =
            serde_json::from_value(serde_json::to_value(self.ids)?)?;
        api.values.extend(ids.into_iter().filter_map(|(name, id)| Some((name, given(id)?))));
        api.synced = self.operations;
        api.synced.sort();
        api.synced.dedup();
        api.check(&credentials).map_err(Failure::invalid)?;

        let labels: Vec<_> = [self.farm_label, self.season_label].into_iter().filter_map(given).collect();
        let name = match &old {
            Some(old) if labels.is_empty() => old.record.name.clone(),
            _ => Name::new(&format!("{preset} {}", labels.join(" "))).map_err(Failure::invalid)?,
        };
        let others = context.read(records::list::<Source>)?;
        if others.iter().any(|other| {
            other.record.name.matches(&name) && old.as_ref().is_none_or(|old| old.id != other.id)
        }) {
            return Err(Failure::invalid(format!(
                "{name} exists. Give it as source_id, or give another farm_label."
            )));
        }
        let (kind, active) = (Kind::RestApi(api), self.activate.unwrap_or(true));
        let edit = match old {
            Some(old) => Edit::change(old.clone(), Source { name, kind, credentials, active, ..old.record }),
            None => Edit::create(Source {
                credentials,
                active,
                ..Source::new(name, kind, Provenance::ExternalAuthority)
            }),
        };
        let syncs = active && self.sync.unwrap_or(true);
        let note = if syncs {
            "It is being synced; list_lookup_sources tells how that went."
        } else {
            "It is not synced now."
        };
        Ok(Configuring { edit: edit.with("message", note), syncs })
    }
}

impl Change for Configuring {
    type Output = Edited;

    fn preview(&self, context: &Context) -> Result<Preview, Failure> {
        self.edit.preview(context)
    }

    async fn apply(self, context: &Context, by: &Name) -> Result<Edited, Failure> {
        let (id, later) = (self.edit.id, context.clone());
        let edited = self.edit.apply(context, by).await?;
        // Orders to equipment wait while a change is applied, so this must not wait for the network.
        if self.syncs {
            tokio::spawn(async move { Standing::after_sync(&later, id).await });
        }
        Ok(edited)
    }

    fn targets(&self) -> Vec<crate::Target> {
        self.edit.targets()
    }
}
