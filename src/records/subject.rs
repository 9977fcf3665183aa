//! What on the site a record is about, and selecting records by that.

use headgate_site::{InputId, Name, OutputId, PlaceId, SequenceId, Site};
use headgate_store::StoreError;
use headgate_store::column::word_enum;
use rusqlite::{Connection, params_from_iter};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::words::Query;
use super::{Record, Row, list_where};

word_enum!(SubjectKind, "a kind of target" {
    Place = "place",
    Output = "output",
    Input = "input",
    Function = "function",
    Plot = "plot",
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    pub id: Uuid,
    pub kind: SubjectKind,
    /// As it was then, for when the thing has been removed.
    pub name: Name,
    /// The place itself, or the one that held the device or the plot.
    pub place: Option<PlaceId>,
}

impl Subject {
    /// `None` if `site` has no such thing. A plot is a record, and no part of it.
    pub fn name_in<'a>(&self, site: &'a Site) -> Option<&'a Name> {
        match self.kind {
            SubjectKind::Place => site.place(PlaceId(self.id)).map(|place| &place.name),
            SubjectKind::Output => site.output(OutputId(self.id)).map(|output| &output.name),
            SubjectKind::Input => site.input(InputId(self.id)).map(|input| &input.name),
            SubjectKind::Function => {
                let (id, sequence) = (SequenceId(self.id), site.sequence(SequenceId(self.id)));
                sequence.map(|sequence| &sequence.name).or_else(|| Some(&site.function(id)?.name))
            }
            SubjectKind::Plot => None,
        }
    }
}

/// Conditions on records that keep what they are about in a field `subject`.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    conditions: String,
    values: Vec<String>,
}

impl Selection {
    /// `condition` has one `?`. With no value, it does not apply.
    pub fn and(mut self, condition: &'static str, value: Option<impl ToString>) -> Self {
        if let Some(value) = value {
            self.conditions += &format!(" AND ({condition})");
            self.values.push(value.to_string());
        }
        self
    }

    pub fn about(self, ids: &[Uuid]) -> Self {
        self.and("body ->> '$.subject.id' IN (SELECT value FROM json_each(?))", Some(serde_json::json!(ids)))
    }

    /// Leaves out those about any other device or function.
    pub fn limited_to(self, ids: &[Uuid]) -> Self {
        let condition = "coalesce(body ->> '$.subject.kind', 'place') IN ('place', 'plot')
                         OR body ->> '$.subject.id' IN (SELECT value FROM json_each(?))";
        self.and(condition, Some(serde_json::json!(ids)))
    }

    /// A query without words finds nothing.
    pub fn with_words(self, query: Option<&str>) -> Self {
        match query.map(|query| Query::new(query).every_word()) {
            Some(None) => self.and("? IS NULL", Some("no word")),
            words => self.and(
                "number IN (SELECT rowid FROM record_words WHERE record_words MATCH ?)",
                words.flatten(),
            ),
        }
    }

    pub fn count<R: Record>(&self, db: &Connection) -> Result<usize, StoreError> {
        self.sum::<R>(db, "1")
    }

    /// `term` is SQL that gives a whole number for each row.
    pub fn sum<R: Record>(&self, db: &Connection, term: &'static str) -> Result<usize, StoreError> {
        let sql = format!(
            "SELECT coalesce(sum({term}), 0) FROM records WHERE kind = '{}'{}",
            R::KIND,
            self.conditions
        );
        let sum: i64 =
            db.prepare_cached(&sql)?.query_row(params_from_iter(&self.values), |row| row.get(0))?;
        Ok(sum.try_into().unwrap_or_default())
    }

    /// How many there are, and some of them: those for which the SQL `first` holds, and then the others,
    /// each newest first.
    pub fn page<R: Record>(
        &self,
        db: &Connection,
        first: Option<&'static str>,
        offset: usize,
        limit: usize,
    ) -> Result<(usize, Vec<Row<R>>), StoreError> {
        let (numbers, mut rows) = (self.ranked(db, R::KIND, first)?, Vec::new());
        for number in numbers.iter().skip(offset).take(limit) {
            rows.extend(list_where(db, "number = ?", [number])?);
        }
        Ok((numbers.len(), rows))
    }

    /// One pass that both counts and sorts, and carries no body through the sort.
    fn ranked(&self, db: &Connection, kind: &str, first: Option<&str>) -> Result<Vec<i64>, StoreError> {
        let sql = format!(
            "SELECT ({}) IS TRUE, created_us, number FROM records WHERE kind = '{kind}'{}",
            first.unwrap_or("false"),
            self.conditions
        );
        let mut select = db.prepare_cached(&sql)?;
        let ranks = select.query_map(params_from_iter(&self.values), |row| row.try_into())?;
        let mut ranks: Vec<(bool, i64, i64)> = ranks.collect::<Result<_, _>>()?;
        ranks.sort_unstable();
        Ok(ranks.into_iter().rev().map(|(.., number)| number).collect())
    }

    /// How many there are with each value of the SQL `term`.
    pub fn counts_by<R: Record>(
        &self,
        db: &Connection,
        term: &'static str,
    ) -> Result<Vec<(String, u32)>, StoreError> {
        let sql = format!(
            "SELECT {term}, count(*) FROM records WHERE kind = '{}'{} GROUP BY 1",
            R::KIND,
            self.conditions
        );
        let mut select = db.prepare_cached(&sql)?;
        Ok(select
            .query_map(params_from_iter(&self.values), |row| row.try_into())?
            .collect::<Result<_, _>>()?)
    }
}
