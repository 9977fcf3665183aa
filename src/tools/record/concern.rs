//! Records that are about things on the site. An assistant gets none about a device that it cannot see.

use headgate_records::plots::Plot;
use headgate_records::subject::{Selection, Subject, SubjectKind};
use headgate_records::{Record, Row};
use headgate_site::{Name, Site};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::edit::look_up_among;
use crate::resolve::Named;
use crate::thing::Thing;
use crate::{Context, Failure, ReasonCode, space};

pub(crate) trait Concerning: Record {
    fn subjects(&self) -> &[Subject];

    /// A removed device may have been a hidden one, so its records are for people too.
    fn is_shown(&self, context: &Context) -> bool {
        let site = context.engine.site();
        let is_known = |it: &Subject| {
            matches!(it.kind, SubjectKind::Place | SubjectKind::Plot) || it.name_in(&site).is_some()
        };
        context.caller.is_person() || self.subjects().iter().all(is_known)
    }

    /// By id or name. It blocks.
    fn shown(context: &Context, typed: &str) -> Result<Row<Self>, Failure> {
        look_up_among(context, typed, |record: &Self| record.is_shown(context))
    }
}

/// The records for which [`Concerning::is_shown`] holds.
pub(crate) fn all_shown(context: &Context) -> Selection {
    if context.caller.is_person() {
        return Selection::default();
    }
    let ids: Vec<_> = Thing::all_and_functions(&context.engine.site()).map(|thing| thing.uuid()).collect();
    Selection::default().limited_to(&ids)
}

/// What a name stands for.
pub(crate) enum Meant<'a> {
    Thing(Thing<'a>),
    Plot(Box<Row<Plot>>),
}

impl<'a> From<Thing<'a>> for Meant<'a> {
    fn from(thing: Thing<'a>) -> Self {
        Self::Thing(thing)
    }
}

impl<'a> Meant<'a> {
    /// What was `found` on the site, and only if nothing there has the name, a plot. It blocks.
    pub(crate) fn or_plot(
        context: &Context,
        typed: &str,
        found: Result<Thing<'a>, Failure>,
    ) -> Result<Self, Failure> {
        let is_missing = |failure: &Failure| failure.reason == Some(ReasonCode::TargetNotFound);
        match found {
            Err(missing) if is_missing(&missing) => match space::plot_called(context, typed) {
                Err(failure) if is_missing(&failure) => Err(missing),
                plot => plot.map(|row| Self::Plot(Box::new(row))),
            },
            found => found.map(Self::Thing),
        }
    }

    pub(crate) fn subject(self) -> Subject {
        match self {
            Self::Thing(thing) => thing.subject(),
            Self::Plot(row) => {
                let Plot { name, place, .. } = row.record;
                Subject { id: row.id.0, kind: SubjectKind::Plot, name, place: Some(place) }
            }
        }
    }
}

impl<'a> Thing<'a> {
    pub(crate) fn subject(self) -> Subject {
        let (kind, place) = match self {
            Self::Place(place) => (SubjectKind::Place, Some(place.id)),
            Self::Output(output) => (SubjectKind::Output, output.place),
            Self::Input(input) => (SubjectKind::Input, input.place),
            Self::Sequence(_) | Self::Function(_) => (SubjectKind::Function, None),
        };
        Subject { id: self.uuid(), kind, name: self.own_name().clone(), place }
    }

    /// What was `found`, and only if nothing else has the name, a function.
    pub(crate) fn or_function<T: From<Self>>(
        site: &'a Site,
        what: &str,
        typed: &str,
        found: Result<T, Failure>,
    ) -> Result<T, Failure> {
        found.or_else(|failure| match failure.reason {
            Some(ReasonCode::TargetNotFound) => {
                Self::find(site, what, typed, Self::all_and_functions(site)).map(T::from)
            }
            _ => Err(failure),
        })
    }

    /// `word` is one that [`Self::is_a`] knows.
    pub(crate) fn of_kind(site: &'a Site, word: &str, typed: &str) -> Result<Self, Failure> {
        Self::find(site, word, typed, Self::all_and_functions(site).filter(|thing| thing.is_a(word)))
    }

    /// Its own id, and for a place those of all that is in it.
    pub(crate) fn ids_within(self, site: &Site) -> Vec<Uuid> {
        let is_inside =
            |thing: &Thing| matches!(self, Self::Place(place) if site.is_within(thing.place(), place.id));
        Thing::all(site).filter(is_inside).map(|thing| thing.uuid()).chain([self.uuid()]).collect()
    }
}

/// How a result names what a record is about.
#[derive(Debug, Serialize, Deserialize)]
pub struct About {
    pub target_id: Uuid,
    pub target_type: SubjectKind,
    pub target_name: Name,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub target_removed: bool,
}

impl About {
    pub(crate) fn of(subject: &Subject, site: &Site) -> Self {
        Self::called(subject, subject.name_in(site))
    }

    /// For a record that may be about a plot. It blocks.
    pub(crate) fn read(context: &Context, subject: &Subject) -> Result<Self, Failure> {
        if subject.kind != SubjectKind::Plot {
            return Ok(Self::of(subject, &context.engine.site()));
        }
        let plot = context.read(|db| headgate_records::get::<Plot>(db, subject.id.into()))?;
        Ok(Self::called(subject, plot.as_ref().map(|row| &row.record.name)))
    }

    fn called(subject: &Subject, name: Option<&Name>) -> Self {
        Self {
            target_id: subject.id,
            target_type: subject.kind,
            target_name: name.unwrap_or(&subject.name).clone(),
            target_removed: name.is_none(),
        }
    }
}
