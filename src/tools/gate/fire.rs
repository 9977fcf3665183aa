//! Firing reservations. Each time is recorded as spent before anything moves, and then passes the checks
//! of its owner's own call.

use std::time::Instant;

use headgate_records::schedule::{Firing, FiringOutcome, Job, JobId, JobState, Reservation, Step, table};
use headgate_site::{Name, OutputId};
use headgate_store::audit::{self, Door};
use jiff::Timestamp;
use serde_json::json;
use tokio::task::JoinSet;

use super::{Gate, Outcome, audit_row, commit, rights};
use crate::device::{OperateDevice, Operation};
use crate::failure::to_object;
use crate::schedule::{ScheduleDeviceControl, describe, version_of};
use crate::{Caller, Change, Context, Failure, ReasonCode, Tool};

impl Gate {
    /// Does all that is due by `clock`, and returns when something next is. An error means that the ledger
    /// could not be read or written, and that it is worth trying again.
    pub async fn settle_reservations(
        &self,
        clock: impl Fn() -> Timestamp + Clone + Send + Sync + 'static,
    ) -> Result<Option<Timestamp>, Failure> {
        loop {
            let (mut wakes, mut tasks) = (Vec::new(), JoinSet::new());
            for job in self.context().store.read(table::watched).await? {
                match self.step_of(&job, clock())? {
                    Some(Step::Wait(until)) => wakes.extend(until),
                    // Side by side, so that a device that does not answer makes no other late.
                    _ => {
                        let (gate, clock) = (self.clone(), clock.clone());
                        tasks.spawn(async move { gate.settle(job.id, clock).await });
                    }
                }
            }
            if tasks.is_empty() {
                return Ok(wakes.into_iter().min());
            }
            tasks.join_all().await.into_iter().collect::<Result<(), _>>()?;
        }
    }

    /// `None` if it has become void.
    fn step_of(&self, job: &Job, now: Timestamp) -> Result<Option<Step>, Failure> {
        let controller = self.context().engine.controller();
        let step = job.step(controller.site(), now, controller.clock_trust());
        let is_live = !matches!(step, Step::Interrupted(_)) && job.state == JobState::Pending;
        match job.reservation().filter(|_| is_live) {
            Some(own) if own.version != version_of(self.context(), own.output)? => Ok(None),
            _ => Ok(Some(step)),
        }
    }

    async fn settle(&self, id: JobId, clock: impl Fn() -> Timestamp) -> Result<(), Failure> {
        // From here on, neither the job nor the site can be edited.
        let _guard = self.lock_site(&OperateDevice::SPEC).await;
        let context = self.context();
        let Some(mut job) = context.store.read(move |db| table::find(db, id)).await? else { return Ok(()) };
        let Some(reservation) = job.reservation().cloned() else { return Ok(()) };
        let (site, noticed) = (context.engine.site(), clock());
        let (due, outcome, detail) = match self.step_of(&job, noticed)? {
            Some(Step::Wait(_)) => return Ok(()),
            Some(Step::Rearm(due)) => {
                job.arm(due);
                return self.save_job(&job).await;
            }
            None => {
                let why =
                    "its output, or the site's time zone or position, has changed since it was approved";
                self.report(
                    &job,
                    reservation.output,
                    &format!("is void: {why}. Edit it to approve it again"),
                )
                .await;
                return self
                    .save_job(&Job { state: JobState::Void, note: Some(format!("Void: {why}.")), ..job })
                    .await;
            }
            Some(Step::Miss(due, why)) => (due, FiringOutcome::Missed, Some(why.to_owned())),
            Some(Step::Interrupted(due)) => {
                (due, FiringOutcome::Unknown, Some("its outcome was never saved".to_owned()))
            }
            Some(Step::Fire(due)) => {
                job.record(&site, Firing { due, noticed, outcome: FiringOutcome::Begun, detail: None });
                if let Err(failure) = self.save_job(&job).await {
                    let trouble = "has not run, because it could not be recorded first";
                    self.report(&job, reservation.output, trouble).await;
                    return Err(failure);
                }
                let (outcome, detail) = self.fire(&job, &reservation, noticed).await;
                (due, outcome, detail)
            }
        };
        let trouble = match outcome {
            FiringOutcome::Missed => Some("was missed, and is not run late"),
            FiringOutcome::Refused => Some("did not run"),
            FiringOutcome::Unknown => Some("may or may not have run"),
            FiringOutcome::Begun | FiringOutcome::Ran | FiringOutcome::Skipped => None,
        };
        // The alarm first: a power cut between the two repeats it, and loses none.
        if let Some((trouble, why)) = trouble.zip(detail.as_deref()) {
            self.report(&job, reservation.output, &format!("{trouble}: {}", why.trim_end_matches('.'))).await;
        }
        job.record(&site, Firing { due, noticed, outcome, detail });
        self.save_job(&job).await
    }

    async fn fire(
        &self,
        job: &Job,
        reservation: &Reservation,
        now: Timestamp,
    ) -> (FiringOutcome, Option<String>) {
        let (context, started) = (self.context(), Instant::now());
        let controller = context.engine.controller();
        let waits = reservation.run.and(controller.site().output(reservation.output));
        if let Some(delay) =
            controller.rain_delay(now).filter(|_| waits.is_some_and(|own| own.waits_for_rain()))
        {
            return (FiringOutcome::Skipped, Some(format!("{} set a rain delay", delay.by)));
        }
        let owner = owner_of(context, job);
        let outcome: Outcome = async {
            let by = Name::new(&format!("{}'s reservation", job.owner)).unwrap_or_else(|_| job.owner.clone());
            check_owner(context, job)?;
            to_object(Operation::from(reservation).apply(context, &by).await?)
        }
        .await;
        if let Some(owner) = owner {
            let (spec, arguments) = (OperateDevice::SPEC, json!({ "job_id": job.id }).to_string());
            let reply = self.envelope(spec.class, outcome.clone());
            let row = audit::Row {
                reason: Some(describe(controller.site(), job)),
                ..audit_row(&owner, spec.name, audit::Kind::Write, arguments, &reply, started)
            };
            if let Err(failure) = commit(context.store.write(move |db| audit::insert(db, &row))).await {
                tracing::error!("the firing of job {} is not in the audit: {failure}", job.id);
            }
        }
        match outcome {
            Ok(_) => (FiringOutcome::Ran, None),
            Err(failure) if failure.in_doubt => (FiringOutcome::Unknown, Some(failure.message)),
            Err(failure) => (FiringOutcome::Refused, Some(failure.message)),
        }
    }

    async fn save_job(&self, job: &Job) -> Result<(), Failure> {
        let job = job.clone();
        commit(self.context().store.write(move |db| table::save(db, &job))).await
    }

    async fn report(&self, job: &Job, output: OutputId, trouble: &str) {
        let engine = &self.context().engine;
        let message = format!("The reservation \"{}\" {trouble}.", describe(&engine.site(), job));
        if let Err(error) = engine.report_reservation(output, message).await {
            tracing::error!("no alarm was raised for job {}: {error}", job.id);
        }
    }
}

fn owner_of(context: &Context, job: &Job) -> Option<Caller> {
    Some(Caller { identity: context.access.user(job.owner.as_str())?.into(), door: Door::Schedule })
}

/// Whether its owner could make this reservation now.
fn check_owner(context: &Context, job: &Job) -> Result<(), Failure> {
    let Some(reservation) = job.reservation() else { return Ok(()) };
    let gone =
        || Failure::refused(ReasonCode::Unauthorized, format!("Its owner, {}, has been removed.", job.owner));
    let owner = owner_of(context, job).ok_or_else(gone)?;
    rights::check_may_do(
        context,
        &owner.identity,
        &ScheduleDeviceControl::SPEC,
        &Operation::from(reservation),
    )
}

/// A sentence for each coming reservation that its owner no longer has the right to. For a change of
/// rights that has been made already, so a ledger that cannot be read is a sentence too.
pub(crate) async fn stranded_reservations(context: &Context) -> Vec<String> {
    let jobs = match context.store.read(table::watched).await {
        Ok(jobs) => jobs,
        Err(error) => return vec![format!("The reservations that this affects are not known: {error}.")],
    };
    let site = context.engine.site();
    let stranded = jobs.iter().filter(|job| job.state == JobState::Pending).filter_map(|job| {
        let lack = check_owner(context, job).err()?;
        Some(format!("Reservation {} will not run: {}. {lack}", job.id, describe(&site, job)))
    });
    stranded.collect()
}
