//! Journals: asking for one, listing them, and reading one by day, week or month.

use headgate_records::map::rounded;
use headgate_records::plots::Crops;
use headgate_records::plots::journal::{
    Day, Granularity, Journal, JournalId, MOST_DAYS, Pages, Status, Subject,
};
use headgate_records::{self as records, Row};
use headgate_site::{Name, PlaceId, Site};
use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{GivenDate, find, place, today, write_spec};
use crate::record::{Edit, Edited, limits, look_up};
use crate::several::given;
use crate::space::spec;
use crate::{
    Caller, Change, Class, Context, Failure, Page, Preview, ReadTool, Spec, Target, Tool, WriteTool,
};

/// Its id, name and place. The whole site has only a name.
fn target(
    context: &Context,
    subject: Subject,
    typed: &str,
) -> Result<(Option<Uuid>, Name, Option<PlaceId>), Failure> {
    let site = context.engine.site();
    match (subject, place(&site, typed)) {
        (Subject::Plot, _) => {
            let crops = context.read(Crops::load)?;
            let row = find(&crops, typed, today(context))?;
            Ok((Some(row.id.0), row.record.name.clone(), Some(row.record.place)))
        }
        (_, Ok(place)) => Ok((Some(place.id.0), place.name.clone(), Some(place.id))),
        (Subject::Site, Err(_))
            if Name::new(typed)
                .is_ok_and(|name| name.matches(&site.name) || name.key().as_str() == "site") =>
        {
            Ok((None, site.name.clone(), None))
        }
        (_, Err(missing)) => Err(missing),
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct CreatePlotJournal {
    pub target_type: Subject,
    pub target_id: String,
    pub start: GivenDate,
    pub end: GivenDate,
    #[schemars(skip)]
    pub granularity: Option<Granularity>,
}

/// The daemon builds it afterwards, so that it holds up no other change.
#[derive(Serialize, Deserialize)]
pub struct JournalOrder {
    edit: Edit<Journal>,
    summary: String,
}

impl Tool for CreatePlotJournal {
    const SPEC: Spec = write_spec("create_plot_journal", "Make a journal", Class::Approval, "Save a journal of readings and runs.")
        .hiding(&["granularity"])
        .with_hint("Dates are YYYY-MM-DD. zone is any place. For the whole site, target_type and target_id are both `site`.");
    type Output = Edited;
}

impl WriteTool for CreatePlotJournal {
    type Change = JournalOrder;

    fn propose(self, context: &Context) -> Result<JournalOrder, Failure> {
        let (target_id, name, place) = target(context, self.target_type, &self.target_id)?;
        let (start, end) = (self.start.needed("start")?, self.end.needed("end")?.min(today(context)));
        if !(0..MOST_DAYS).contains(&(end - start).get_days()) {
            return Err(Failure::invalid(format!("A journal covers 1 to {MOST_DAYS} days, up to today.")));
        }
        let summary = format!("Make a journal of {name} from {start} to {end}.");
        let journal = Journal {
            name: Name::new(&format!("{:.70}, {start} to {end}", name.as_str())).map_err(Failure::invalid)?,
            target_type: self.target_type,
            target_id,
            place,
            start,
            end,
            granularity: self.granularity.unwrap_or_default(),
            status: Status::Pending,
            error: None,
        };
        Ok(JournalOrder { edit: Edit::create(journal), summary })
    }
}

impl Change for JournalOrder {
    type Output = Edited;

    fn preview(&self, _: &Context) -> Result<Preview, Failure> {
        Ok(Preview::of(&self.summary))
    }

    async fn apply(self, context: &Context, by: &Name) -> Result<Edited, Failure> {
        let edited = self.edit.apply(context, by).await?;
        context.crop_edits.send_replace(());
        Ok(Edited { status: Status::Pending.as_str(), ..edited })
    }

    fn targets(&self) -> Vec<Target> {
        self.edit.targets()
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ListPlotJournals {
    #[schemars(skip)]
    pub target_type: Option<Subject>,
    pub target_id: Option<String>,
    #[schemars(skip)]
    pub limit: Option<usize>,
    #[schemars(skip)]
    pub offset: Option<usize>,
}

#[derive(Debug, Serialize)]
pub struct Journals {
    #[serde(flatten)]
    pub page: Page,
    pub journals: Vec<JournalSummary>,
}

#[derive(Debug, Serialize)]
pub struct JournalSummary {
    pub journal_id: JournalId,
    pub name: Name,
    pub target_type: Subject,
    pub start: Date,
    pub end: Date,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl From<Row<Journal>> for JournalSummary {
    fn from(Row { id, record, .. }: Row<Journal>) -> Self {
        let Journal { name, target_type, start, end, status, error, .. } = record;
        Self { journal_id: id, name, target_type, start, end, status, error }
    }
}

impl Tool for ListPlotJournals {
    const SPEC: Spec = spec("list_plot_journals", "Journals", Class::Read, "Saved journals.").hiding(&[
        "target_type",
        "limit",
        "offset",
    ]);
    type Output = Journals;
}

impl ReadTool for ListPlotJournals {
    async fn read(self, context: &Context, _: &Caller) -> Result<Journals, Failure> {
        let listing = context.off_thread(move |context| {
            let wanted = given(self.target_id).map(|typed| match self.target_type {
                Some(subject) => target(context, subject, &typed),
                None => {
                    target(context, Subject::Site, &typed).or_else(|_| target(context, Subject::Plot, &typed))
                }
            });
            let wanted = wanted.transpose()?.map(|(id, ..)| id);
            let mut rows = context.read(records::list::<Journal>)?;
            rows.retain(|Row { record: journal, .. }| {
                wanted.map_or(self.target_type.is_none_or(|subject| subject == journal.target_type), |id| {
                    id == journal.target_id
                })
            });
            rows.reverse();
            let page = Page::cut(&mut rows, self.offset, Some(limits::rows(self.limit, 50, 200)));
            Ok(Journals { page, journals: rows.into_iter().map(Into::into).collect() })
        });
        listing.await
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct GetPlotJournal {
    pub journal_id: String,
    pub granularity: Option<Granularity>,
    pub date_from: Option<GivenDate>,
    pub date_to: Option<GivenDate>,
}

#[derive(Debug, Serialize)]
pub struct JournalRead {
    #[serde(flatten)]
    pub journal: JournalSummary,
    pub periods: Vec<Period>,
    #[serde(rename = "_omitted", skip_serializing_if = "Option::is_none")]
    pub omitted: Option<&'static str>,
}

#[derive(Debug, Serialize)]
pub struct Period {
    pub from: Date,
    pub to: Date,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stages: Vec<Name>,
    /// Over the time that has readings.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub growing_degree_days: Option<f64>,
    /// Readings are missing, so that sum is too low.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub growing_degree_days_incomplete: bool,
    pub readings: Vec<PeriodReading>,
    pub runs: Vec<PeriodRuns>,
}

#[derive(Debug, Serialize)]
pub struct PeriodReading {
    pub sensor: Name,
    pub measurement: String,
    pub unit: String,
    pub min: f64,
    pub mean: f64,
    pub max: f64,
    pub days_with_data: usize,
}

#[derive(Debug, Serialize)]
pub struct PeriodRuns {
    pub output: Name,
    pub runs: u32,
    pub minutes: f64,
}

impl Tool for GetPlotJournal {
    const SPEC: Spec = spec("get_plot_journal", "A journal", Class::Read, "Read a journal.");
    type Output = JournalRead;
}

impl ReadTool for GetPlotJournal {
    async fn read(self, context: &Context, _: &Caller) -> Result<JournalRead, Failure> {
        let reading = context.off_thread(move |context| {
            let row = look_up::<Journal>(context, &self.journal_id)?;
            let Some(Row { record: pages, .. }) =
                context.read(|db| records::get::<Pages>(db, row.id.of_pages()))?
            else {
                return Ok(JournalRead { journal: row.into(), periods: Vec::new(), omitted: None });
            };
            let Journal { start, end, granularity, .. } = row.record;
            let from = self.date_from.and_then(GivenDate::date).map_or(start, |from| from.max(start));
            let to = self.date_to.and_then(GivenDate::date).map_or(end, |to| to.min(end));
            let dates: Vec<_> =
                from.series(jiff::Span::new().days(1)).take_while(|date| *date <= to).collect();
            let (granularity, site) = (self.granularity.unwrap_or(granularity), context.engine.site());
            let periods = dates.chunk_by(|a, b| granularity.period_of(*a) == granularity.period_of(*b));
            Ok(JournalRead {
                journal: row.into(),
                periods: periods
                    .map(|dates| period(&site, &pages, dates[0], dates[dates.len() - 1]))
                    .collect(),
                omitted: pages
                    .is_cut
                    .then_some("Some sensors or outputs did not fit. Make journals of smaller places."),
            })
        });
        reading.await
    }
}

/// Of the devices that `site` has, so that a hidden one stays hidden.
fn period(site: &Site, pages: &Pages, from: Date, to: Date) -> Period {
    let series = pages.series.iter().filter_map(|series| {
        let days: Vec<Day> = series.days.range(from..=to).map(|(_, day)| *day).collect();
        Some((site.input(series.input)?, series, days)).filter(|(.., days)| !days.is_empty())
    });
    let warmth = pages.degree_days.iter().filter(|sums| site.input(sums.input).is_some());
    let warmth: Vec<_> = warmth.flat_map(|sums| sums.days.range(from..=to)).map(|(_, day)| *day).collect();
    let degree_days = warmth.iter().map(|(sum, _)| *sum).reduce(|a, b| a + b).map(|sum| rounded(sum, 2));
    let complete_days = warmth.iter().filter(|(_, is_complete)| *is_complete).count() as i32;
    let readings = series.map(|(input, series, days)| {
        let count: f64 = days.iter().map(|day| day.count as f64).sum();
        PeriodReading {
            sensor: input.name.clone(),
            measurement: series.measurement.clone(),
            unit: series.unit.clone(),
            min: days.iter().map(|day| day.min).fold(f64::MAX, f64::min),
            mean: rounded(days.iter().map(|day| day.mean * day.count as f64).sum::<f64>() / count, 2),
            max: days.iter().map(|day| day.max).fold(f64::MIN, f64::max),
            days_with_data: days.len(),
        }
    });
    let runs = pages.outputs.iter().filter_map(|ran| {
        let (runs, seconds) =
            ran.days.range(from..=to).map(|(_, day)| *day).reduce(|a, b| (a.0 + b.0, a.1 + b.1))?;
        Some(PeriodRuns {
            output: site.output(ran.output)?.name.clone(),
            runs,
            minutes: rounded(seconds / 60.0, 1),
        })
    });
    let mut stages: Vec<_> = pages.stages.range(from..=to).map(|(_, stage)| stage.clone()).collect();
    stages.dedup();
    Period {
        from,
        to,
        stages,
        growing_degree_days: degree_days,
        growing_degree_days_incomplete: degree_days.is_some() && complete_days <= (to - from).get_days(),
        readings: readings.collect(),
        runs: runs.collect(),
    }
}
