//! The one way in which plots and programs are written, so that no write moves a coordinator's
//! targets without showing it.

use headgate_records::plots::{Crops, Plot, PlotId, Shift};
use headgate_records::programs::{Program, ProgramId};
use headgate_records::{self as records, Record, Row, Rows, Stamp};
use headgate_site::Name;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::today;
use crate::preview::capped;
use crate::record::{Claim, Edit, Edited};
use crate::space::programs::UNREVIEWED;
use crate::{Change, Context, Failure, Object, Preview, ReasonCode, Target};

#[derive(Serialize, Deserialize)]
pub struct CropChange {
    write: Write,
    /// Without the targets, which `shifts` has.
    wording: Preview,
    /// The day from which `shifts` were worked out.
    today: Date,
    shifts: Vec<Shift>,
}

/// Each edit comes with the record as it will be.
#[derive(Serialize, Deserialize)]
enum Write {
    Plot(Box<(Edit<Plot>, Option<Plot>)>),
    NewPlots(Vec<(PlotId, Plot)>),
    Program(Box<(Edit<Program>, Option<Program>)>),
}

fn edit_of<R: Record>(old: Option<&Row<R>>, new: &Option<R>) -> Result<Edit<R>, Failure> {
    match (old.cloned(), new.clone()) {
        (None, Some(new)) => Ok(Edit::create(new)),
        (Some(old), Some(new)) => Ok(Edit::change(old, new)),
        (Some(old), None) => Ok(Edit::delete(old)),
        (None, None) => Err(Failure::invalid("There is nothing to change.")),
    }
}

fn put<R: Record>(rows: &mut Rows<R>, id: R::Id, record: Option<&R>, by: &Name) {
    let rows = Rows::make_mut(rows);
    match (rows.iter().position(|row| row.id == id), record.cloned()) {
        (Some(at), Some(record)) => rows[at].record = record,
        (Some(at), None) => drop(rows.remove(at)),
        (None, Some(record)) => {
            rows.push(Row { id, version: 1, created: Stamp::now(by), changed: Stamp::now(by), record });
        }
        (None, None) => {}
    }
}

impl Write {
    /// What it would do to the active coordinators, hidden ones too.
    fn shifts(&self, context: &Context, before: &Crops, from: Date) -> Result<Vec<Shift>, Failure> {
        let (mut after, by) = (before.clone(), &context.caller.identity.user);
        match self {
            Self::Plot(plot) => put(&mut after.plots, plot.0.id, plot.1.as_ref(), by),
            Self::NewPlots(plots) => {
                plots.iter().for_each(|(id, plot)| put(&mut after.plots, *id, Some(plot), by))
            }
            Self::Program(program) => put(&mut after.programs, program.0.id, program.1.as_ref(), by),
        }
        let is_at_odds = |crops: &Crops, plot: &Plot| {
            plot.program.is_some() && crops.program_of(plot).is_none_or(|program| program.kind != plot.kind)
        };
        let was_at_odds = |id| before.plots.iter().any(|row| row.id == id && is_at_odds(before, &row.record));
        if let Some(Row { record: plot, .. }) =
            after.plots.iter().find(|row| is_at_odds(&after, &row.record) && !was_at_odds(row.id))
        {
            return Err(Failure::invalid(match after.program_of(plot) {
                Some(program) => {
                    format!("The plot {} is {}, and its program {}.", plot.name, plot.kind, program.kind)
                }
                None => format!("The plot {} uses that program, which would be gone.", plot.name),
            }));
        }
        Ok(before.shifts_to(&after, &context.engine.whole().site(), from))
    }
}

impl CropChange {
    fn new(context: &Context, crops: &Crops, write: Write, wording: Preview) -> Result<Self, Failure> {
        let today = today(context);
        Ok(Self { shifts: write.shifts(context, crops, today)?, write, wording, today })
    }

    /// Another plot, a review or an activation may have changed what it means since it was shown.
    fn check_shifts(&self, context: &Context, crops: &Crops) -> Result<(), Failure> {
        if self.write.shifts(context, crops, self.today)? == self.shifts {
            return Ok(());
        }
        let message = "It would now change a coordinator's targets in another way than was shown. Ask again.";
        Err(Failure::refused(ReasonCode::TargetChanged, message))
    }

    pub(super) fn of_plot(
        context: &Context,
        crops: &Crops,
        old: Option<&Row<Plot>>,
        new: Option<Plot>,
        wording: Preview,
    ) -> Result<Self, Failure> {
        let mut edit = edit_of(old, &new)?.with("summary", &wording.summary);
        if let Some(new) = &new {
            new.check().map_err(Failure::invalid)?;
            let course = crops.course(new);
            let stage = course.stage_on(today(context)).filter(|_| new.is_active(today(context)));
            edit = edit.with("stage", stage.map(|dated| &dated.stage.name));
        }
        if !wording.conflicts.is_empty() {
            edit = edit.with("warnings", &wording.conflicts);
        }
        Self::new(context, crops, Write::Plot(Box::new((edit, new))), wording)
    }

    pub(super) fn of_new_plots(
        context: &Context,
        crops: &Crops,
        plots: Vec<Plot>,
        wording: Preview,
    ) -> Result<Self, Failure> {
        plots.iter().try_for_each(Plot::check).map_err(Failure::invalid)?;
        let plots = plots.into_iter().map(|plot| (PlotId::random(), plot)).collect();
        Self::new(context, crops, Write::NewPlots(plots), wording)
    }

    pub(in crate::space) fn of_program(
        context: &Context,
        crops: &Crops,
        old: Option<&Row<Program>>,
        new: Option<Program>,
        wording: Preview,
    ) -> Result<Self, Failure> {
        let mut edit = edit_of(old, &new)?;
        if let Some(new) = &new {
            new.latest.check().map_err(Failure::invalid)?;
            edit = edit.with("needs_review", new.needs_review());
            if new.needs_review() {
                edit = edit.with("_reading", [UNREVIEWED]);
            }
        }
        Self::new(context, crops, Write::Program(Box::new((edit, new))), wording)
    }
}

impl Change for CropChange {
    type Output = Edited;

    fn preview(&self, context: &Context) -> Result<Preview, Failure> {
        self.check_shifts(context, &context.read(Crops::load)?)?;
        let mut preview = self.wording.clone();
        for shift in &self.shifts {
            preview.summary += &format!(" This changes the targets of {}.", shift.name);
            let [before, after] = shift.lines().map(capped);
            preview.plan_before.extend(before);
            preview.plan_after.extend(after);
        }
        Ok(preview)
    }

    async fn apply(self, context: &Context, by: &Name) -> Result<Edited, Failure> {
        self.check_shifts(context, &context.store.read(Crops::load).await?)?;
        let mut edited = match self.write {
            Write::Plot(plot) => plot.0.apply(context, by).await,
            Write::Program(program) => program.0.apply(context, by).await,
            Write::NewPlots(plots) => create_all(context, plots, Stamp::now(by)).await,
        };
        context.crop_edits.send_replace(());
        if let (Ok(edited), false) = (&mut edited, self.shifts.is_empty()) {
            let lines = self.shifts.iter().flat_map(|shift| shift.lines().into_iter().skip(1).flatten());
            edited.details.insert("targets".into(), capped(lines.collect()).into());
        }
        edited
    }

    fn targets(&self) -> Vec<Target> {
        let of_program = |id: ProgramId| Target::record(records::TABLE, id.0);
        let own: Vec<Target> = match &self.write {
            Write::Plot(plot) => {
                let program = plot.1.as_ref().and_then(|plot| plot.program).map(of_program);
                plot.0.targets().into_iter().chain(program).collect()
            }
            Write::NewPlots(plots) => {
                plots.iter().take(1).map(|(_, plot)| Target::Place(plot.place)).collect()
            }
            // A program is the whole site's. The edit checks its own version.
            Write::Program(_) => return Vec::new(),
        };
        let coordinators = self.shifts.iter().map(|shift| Target::Function(shift.coordinator));
        own.into_iter().chain(coordinators).collect()
    }

    fn claim(&self) -> Option<Claim> {
        if let Write::Program(program) = &self.write { program.0.claim() } else { None }
    }

    fn is_inert(&self) -> bool {
        self.shifts.is_empty()
    }
}

async fn create_all(context: &Context, plots: Vec<(PlotId, Plot)>, stamp: Stamp) -> Result<Edited, Failure> {
    let made = plots.iter().map(|(id, plot)| json!({ "plot_id": id, "name": plot.name })).collect();
    let name = format!("{} plots", plots.len());
    context
        .store
        .write(move |db| plots.iter().try_for_each(|(id, plot)| records::create(db, *id, plot, &stamp)))
        .await?;
    Ok(Edited { status: "created", name, details: Object::from_iter([("plots".to_owned(), made)]) })
}
