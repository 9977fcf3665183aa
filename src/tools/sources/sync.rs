//! Reading a source again. If that fails, what it gave before stays.

use std::time::Duration;

use headgate_records::knowledge::chunks::{self, Chunk};
use headgate_records::sources::{Kind, Source, SourceError, document, syncs};
use headgate_records::{self as records, Row, Stamp};
use headgate_store::history::{Detail, Spread};
use jiff::{SignedDuration, Timestamp};

use crate::measurement::Channel;
use crate::{Context, Failure};

const RETRY_AFTER: Duration = Duration::from_hours(1);

/// The source's own fault is no failure here: it is saved as its state.
pub(super) async fn sync(context: &Context, row: Row<Source>) -> Result<(), Failure> {
    let (source, position) = (&row.record, context.engine.site().position);
    let chunks = match &source.kind {
        _ if !source.active || !source.kind.can_sync() => return Ok(()),
        Kind::WebPage { url, encoding } => document::fetch(url, &source.credentials, encoding.clone()).await,
        Kind::RestApi(api) => api.chunks(&source.credentials, position).await,
        Kind::InternalQuery { days } => readings(context, *days).await,
        Kind::Document | Kind::ReferenceTable { .. } => return Ok(()),
    };
    let saved = context.store.write(move |db| {
        if records::get::<Source>(db, row.id)?.is_none_or(|now| now.version != row.version) {
            return Ok(());
        }
        let stamp = Stamp::now(&row.changed.by);
        syncs::note(db, row.id, stamp.at, chunks.as_ref().err())?;
        chunks.map_or(Ok(()), |chunks| row.record.save_chunks(db, row.id, chunks, &stamp))
    });
    Ok(saved.await?)
}

/// Syncs each source whose time has come.
pub async fn sync_due(context: &Context, now: Timestamp) -> Result<(), Failure> {
    for row in context.store.read(records::list::<Source>).await? {
        let (id, Some(every)) = (row.id, row.record.every) else { continue };
        let is_due = context.store.read(move |db| syncs::last(db, id)).await?.is_none_or(|last| {
            let wait = if last.fault.is_some() { every.min(RETRY_AFTER) } else { every };
            now.duration_since(last.tried).unsigned_abs() >= wait
        });
        if is_due {
            sync(context, row).await?;
        }
    }
    Ok(())
}

/// Assistants will read it, so it leaves hidden sensors out.
async fn readings(context: &Context, days: u16) -> Result<Vec<Chunk>, SourceError> {
    let (site, to) = (context.engine.for_assistants().site(), Timestamp::now());
    let from = to - SignedDuration::from_hours(24 * i64::from(days));
    let channels = site.inputs.iter().flat_map(|input| Channel::all(&site, input));
    let wanted = channels.map(|channel| (channel.reference(), Detail::Stats)).collect();
    let spreads = context.history.scan(wanted, from, to, |_, trace| trace.spread()).await;
    let (mut spreads, mut all) = (spreads.map_err(SourceError::new)?.into_iter(), Vec::new());
    for input in &site.inputs {
        let mut lines = String::new();
        for measurement in site.measurements(input) {
            if let Some(Spread { count, min, max, mean }) = spreads.next().flatten() {
                let (name, unit) = (&measurement.name, measurement.unit.as_str());
                let places = usize::from(measurement.decimals);
                lines += &format!(
                    "{name}: minimum {min:.places$}, average {mean:.places$}, maximum {max:.places$} {unit}, of {count} readings\n"
                );
            }
        }
        let place = site.path(input.place).map(|path| format!(" ({path})")).unwrap_or_default();
        let day = site.timezone.to_datetime(to).date();
        let figures = chunks::of_text(&format!("{}{place}, {days} days to {day}", input.name), &lines);
        all.extend(figures.into_iter().map(|chunk| Chunk { sensor: Some(input.id), ..chunk }));
    }
    Ok(all)
}
