//! A person's view of the sources, syncing one, and removing one.

use headgate_access::Permission;
use headgate_records::knowledge::SourceId;
use headgate_records::sources::{Kind, Source, syncs};
use headgate_records::{self as records, Row};
use headgate_site::{Name, Site};
use headgate_store::StoreError;
use rusqlite::Connection;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{spec, sync};
use crate::record::{Edit, Edited, changed_meanwhile, look_up};
use crate::{Caller, Change, Class, Context, Failure, Preview, ReadTool, Spec, Tool, WriteTool};

/// All that may be shown of a source. Its address may hold a secret.
#[derive(Debug, Serialize, Deserialize)]
pub struct Standing {
    pub source_id: SourceId,
    pub name: Name,
    pub kind: String,
    /// `synced`, `failed`, `not_synced`, `live` or `inactive`.
    pub sync_state: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub synced_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
    pub can_sync: bool,
    pub chunks: u32,
    pub attribution: String,
}

impl Standing {
    pub(super) fn of(db: &Connection, site: &Site, row: &Row<Source>) -> Result<Self, StoreError> {
        let (source, last) = (&row.record, syncs::last(db, row.id)?);
        let state = match &last {
            _ if !source.active => "inactive",
            Some(last) if last.fault.is_some() => "failed",
            Some(_) => "synced",
            None if matches!(source.kind, Kind::RestApi(_)) && !source.kind.can_sync() => "live",
            None => "not_synced",
        };
        Ok(Self {
            source_id: row.id,
            name: source.name.clone(),
            kind: source.kind.word().to_owned(),
            sync_state: state.to_owned(),
            synced_at: last.as_ref().and_then(|last| last.succeeded).map(|at| site.local_time(at)),
            fault: last.and_then(|last| last.fault),
            can_sync: source.active && source.kind.can_sync(),
            chunks: syncs::chunks(db, row.id)?,
            attribution: source.credit(),
        })
    }

    pub(super) async fn of_all(context: &Context) -> Result<Vec<(Self, Source)>, Failure> {
        let site = context.engine.site();
        let all = context.store.read(move |db| {
            let rows = records::list::<Source>(db)?.into_iter();
            rows.map(|row| Ok((Self::of(db, &site, &row)?, row.record))).collect()
        });
        Ok(all.await?)
    }

    pub(super) async fn after_sync(context: &Context, id: SourceId) -> Result<Self, Failure> {
        let row = context.store.read(move |db| records::get::<Source>(db, id)).await?;
        let (row, site) = (row.ok_or_else(|| changed_meanwhile("source"))?, context.engine.site());
        sync::sync(context, row.clone()).await?;
        Ok(context.store.read(move |db| Self::of(db, &site, &row)).await?)
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListSources {}

#[derive(Debug, Serialize, Deserialize)]
pub struct Standings {
    pub sources: Vec<Standing>,
}

impl Tool for ListSources {
    const SPEC: Spec =
        spec("list_sources", "List sources", Class::Read, "Every source, and how its last sync went.")
            .needing(Permission::ViewSettings)
            .for_people_only()
            .working_offline();
    type Output = Standings;
}

impl ReadTool for ListSources {
    async fn read(self, context: &Context, _: &Caller) -> Result<Standings, Failure> {
        Ok(Standings {
            sources: Standing::of_all(context).await?.into_iter().map(|(standing, _)| standing).collect(),
        })
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SyncSource {
    pub source_id: String,
}

#[derive(Serialize, Deserialize)]
pub struct Syncing(SourceId, Name);

impl Tool for SyncSource {
    const SPEC: Spec = spec("sync_source", "Sync a source", Class::Record, "Reads a source again now.")
        .for_people_only()
        .working_offline()
        .reaching_outside();
    type Output = Standing;
}

impl WriteTool for SyncSource {
    type Change = Syncing;

    fn propose(self, context: &Context) -> Result<Syncing, Failure> {
        let Row { id, record: source, .. } = look_up::<Source>(context, &self.source_id)?;
        if !source.active || !source.kind.can_sync() {
            let message =
                format!("{} has nothing to sync. A file is renewed by adding it again.", source.name);
            return Err(Failure::invalid(message));
        }
        Ok(Syncing(id, source.name))
    }
}

impl Change for Syncing {
    type Output = Standing;

    fn preview(&self, _: &Context) -> Result<Preview, Failure> {
        Ok(Preview::of(format!("Read {} again.", self.1)))
    }

    async fn apply(self, context: &Context, _: &Name) -> Result<Standing, Failure> {
        Standing::after_sync(context, self.0).await
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RemoveSource {
    pub source_id: String,
}

impl Tool for RemoveSource {
    const SPEC: Spec = spec(
        "remove_source",
        "Remove a source",
        Class::Record,
        "Deletes a source, with its chunks, rows and key.",
    )
    .needing(Permission::EditUsers)
    .for_people_only()
    .working_offline();
    type Output = Edited;
}

impl WriteTool for RemoveSource {
    type Change = Edit<Source>;

    fn propose(self, context: &Context) -> Result<Edit<Source>, Failure> {
        look_up(context, &self.source_id).map(Edit::delete)
    }
}
