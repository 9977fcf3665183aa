//! The parts of the brief that come from the database.

use std::collections::{BTreeMap, BTreeSet};

use headgate_records::Record;
use headgate_records::advice::{Advice, Severity, Status};
use headgate_records::plots::Plot;
use headgate_site::{Name, PlaceKind};
use serde::Serialize;

use crate::context::today;
use crate::record::concern::all_shown;
use crate::{Context, Failure};

const MOST_NAMES: usize = 10;
const MOST_RECENT: usize = 3;
/// Only so much of the newest advice is compared.
const MOST_COMPARED: usize = 50;

/// The plots that are growing today.
#[derive(Debug, Serialize)]
pub struct CropsInBrief {
    pub plot_count: usize,
    pub open_field: usize,
    pub in_facility: usize,
    pub subjects: Vec<Name>,
    pub facilities: Vec<Name>,
    pub see: &'static str,
}

#[derive(Debug, Serialize)]
pub struct AdviceLedger {
    pub pending_count: usize,
    pub recent: Vec<RecentAdvice>,
    /// What more than one assistant has pending advice on.
    pub contested: Vec<Name>,
    pub see: &'static str,
}

#[derive(Debug, Serialize)]
pub struct RecentAdvice {
    pub title: Name,
    pub severity: Severity,
}

fn first_distinct<'a>(names: impl Iterator<Item = &'a Name>) -> Vec<Name> {
    let mut seen = BTreeSet::new();
    names.filter(|name| seen.insert(name.key().as_str())).take(MOST_NAMES).cloned().collect()
}

impl CropsInBrief {
    /// It blocks.
    pub(super) fn read(context: &Context) -> Result<Self, Failure> {
        let site = context.engine.site();
        let today = today(context);
        let all = context.read(Plot::all)?;
        let plots: Vec<_> = all.iter().filter(|row| row.record.is_active(today)).collect();
        let houses = plots.iter().filter_map(|row| {
            site.ancestry(Some(row.record.place)).find(|place| place.kind == PlaceKind::Facility)
        });
        let houses: Vec<_> = houses.map(|place| &place.name).collect();
        Ok(Self {
            plot_count: plots.len(),
            open_field: plots.len() - houses.len(),
            in_facility: houses.len(),
            subjects: first_distinct(plots.iter().map(|row| &row.record.subject)),
            facilities: first_distinct(houses.into_iter()),
            see: "list_plots",
        })
    }
}

impl AdviceLedger {
    /// It blocks.
    pub(super) fn read(context: &Context) -> Result<Self, Failure> {
        let pending = all_shown(context).and("body ->> 'status' = ?", Some(Status::Pending));
        let (pending_count, rows) = context.read(|db| pending.page::<Advice>(db, None, 0, MOST_COMPARED))?;
        let advice = rows.iter().map(|row| &row.record);
        let mut first_advisers = BTreeMap::new();
        let contested = advice.clone().filter_map(|advice| {
            let subject = advice.subject.as_ref()?;
            (*first_advisers.entry(subject.id).or_insert(&advice.agent) != &advice.agent)
                .then_some(&subject.name)
        });
        let recent =
            advice.map(|advice| RecentAdvice { title: advice.title.clone(), severity: advice.severity });
        Ok(Self {
            pending_count,
            recent: recent.take(MOST_RECENT).collect(),
            contested: first_distinct(contested),
            see: "list_advice",
        })
    }
}
