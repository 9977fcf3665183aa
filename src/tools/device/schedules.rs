//! What may run an output, and when it is next to.

use headgate_control::{Controller, Now};
use headgate_records::schedule::Job;
use headgate_site::{Function, Name, OutputId, Sequence};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::preview::capped;

/// So many starts are searched for one whose day includes the output.
const STARTS_SOUGHT: usize = 50;

#[derive(Debug, Serialize, Deserialize)]
pub struct NextRun {
    pub at: String,
    pub by: String,
}

pub(super) struct Schedules {
    pub names: Vec<Name>,
    pub sentences: Vec<String>,
    pub next: Option<NextRun>,
}

impl Schedules {
    pub fn of(controller: &Controller, outputs: &[OutputId], jobs: &[Job], now: Now) -> Self {
        let site = controller.site();
        let (mut names, mut sentences) = (Vec::new(), Vec::new());
        let booked = outputs.iter().filter_map(|output| controller.next_booking(*output));
        let mut coming: Vec<_> = booked.map(|(at, cause)| (now.wall_at(at), cause.to_string())).collect();

        let is_used = |sequence: &&Sequence| sequence.steps.iter().any(|step| outputs.contains(&step.output));
        for sequence in site.sequences.iter().filter(is_used) {
            let next = next_step(controller, sequence, outputs, now.wall);
            let is = match controller.pass_status(sequence.id, now.mono).map(|pass| pass.waiting_for) {
                Some(Some(why)) => format!("is waiting: {why}"),
                Some(None) => "is running".to_owned(),
                None if !sequence.active => "is inactive".to_owned(),
                None if sequence.watering.radiation.is_some() => "starts by the sum of radiation".to_owned(),
                None => next.map_or("has no start that includes it".to_owned(), |at| {
                    format!("next runs it at {}", site.local_time(at))
                }),
            };
            sentences.push(format!("The sequence {} {is}.", sequence.name));
            coming.extend(next.map(|at| (at, format!("sequence {}", sequence.name))));
            names.push(sequence.name.clone());
        }

        let runs_it = |function: &&Function| {
            site.runs_of(function)
                .map(|(output, _)| output)
                .chain(function.rule.held())
                .any(|id| outputs.contains(&id))
        };
        for function in site.functions.iter().filter(runs_it) {
            let Some(status) = controller.function_status(function.id) else { continue };
            let name = &function.name;
            sentences.push(if function.active {
                format!("The function {name} is active. {}", status.why.join(" ")).trim_end().to_owned()
            } else {
                format!("The function {name} is inactive.")
            });
            coming.extend(status.next_start.map(|at| (at, format!("function {name}"))));
            names.push(name.clone());
        }

        coming.extend(jobs.iter().filter_map(|job| {
            job.reservation().filter(|own| own.run.is_some() && outputs.contains(&own.output))?;
            Some((job.next_time(site, now.wall)?, format!("a reservation of {}", job.owner)))
        }));
        let next = coming.into_iter().min().map(|(at, by)| NextRun { at: site.local_time(at), by });
        Self { names, sentences: capped(sentences), next }
    }
}

fn next_step(
    controller: &Controller,
    sequence: &Sequence,
    outputs: &[OutputId],
    now: Timestamp,
) -> Option<Timestamp> {
    let after = |time| controller.next_start(sequence.id, time);
    std::iter::successors(after(now), |start| after(start.at)).take(STARTS_SOUGHT).find_map(|start| {
        let layout = sequence.layout(start.day);
        let own = layout.members().filter(|(_, member)| outputs.contains(&member.output));
        start.at.checked_add(own.map(|(slot, _)| slot.from).min()?).ok()
    })
}
