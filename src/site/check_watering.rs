//! Irrigation options that the site cannot carry out.

use super::{Anchor, Clash, Cycle, DayMark, Finding, FindingCode, Layout, Output, OutputId, Sequence, Site};

impl Site {
    /// The first output that a pass would have on beyond a limit, all by itself.
    pub fn overload(&self, layout: &Layout) -> Option<(&Output, Clash)> {
        let is_bound = |output: &Output| {
            output.water.most_open.is_some()
                || output.water.most_flow.is_some()
                || !output.water.excludes.is_empty()
        };
        if !self.outputs.iter().any(is_bound) {
            return None;
        }
        layout.members().find_map(|(slot, member)| {
            let with = layout.members().filter(|(other, with)| {
                with.output != member.output && (other.from..other.until).contains(&slot.from)
            });
            let mut running: Vec<_> = with.filter_map(|(_, with)| self.output(with.output)).collect();
            running.sort_by_key(|output| output.id);
            running.dedup_by_key(|output| output.id);
            let output = self.output(member.output)?;
            Some((output, self.clash(output, &running)?))
        })
    }

    pub(super) fn check_watering(&self, sequence: &Sequence) -> Vec<Finding> {
        let (name, watering) = (&sequence.name, &sequence.watering);
        let mut findings = Vec::new();
        let mut add = |code, output: Option<OutputId>, fact: String, advice: &str| {
            let (sentence, advice) = (format!("\"{name}\" {fact}"), advice.to_owned());
            let days = sequence.enabled_days().collect();
            findings.push(Finding { code, days, output, sentence, advice, blocks: true });
        };
        let overload = sequence.enabled_days().find_map(|day| self.overload(&sequence.layout(day)));
        if let Some((output, clash)) = overload {
            let fact = format!("runs \"{}\" together with others, but {clash}", output.name);
            add(FindingCode::Overload, Some(output.id), fact, "Run them in turn, with no overlap.");
        }

        let mut lacks = |holds: bool, fact: &str, advice: &str| {
            if holds {
                add(FindingCode::WateringOption, None, fact.to_owned(), advice);
            }
        };
        let windows: Vec<_> = sequence.enabled_days().map(|day| sequence.day(day).window).collect();
        let (repeats, ends) = (
            windows.iter().any(|window| window.every.is_some()),
            windows.iter().filter(|window| window.end.is_some()).count(),
        );
        let by_sun = watering.anchor.map(Anchor::mark).is_some_and(|mark| !matches!(mark, DayMark::Clock(_)));
        lacks(
            self.position.is_none() && (by_sun || watering.balance.is_some()),
            "goes by the sun, but the site has no position",
            "Give the site its latitude and longitude.",
        );
        lacks(
            watering.anchor.is_some() && (repeats || ends > 0 || watering.radiation.is_some()),
            "has `start_at` or `finish_by`, which make one pass a day",
            "Take away its `end`, `every` and `radiation`.",
        );
        lacks(
            watering.radiation.is_some() && (repeats || ends < windows.len()),
            "starts by radiation, between its `start` and its `end`",
            "Give it an `end`, and no `every`.",
        );
        lacks(
            watering.balance.is_some() && !watering.litres.is_empty(),
            "has both `balance` and `litres` to say how much",
            "Keep one of them.",
        );
        let runs = sequence.enabled_days().flat_map(|day| sequence.steps_on(day)).map(|step| step.run);
        lacks(
            watering.cycle.is_some_and(|cycle| {
                runs.max().is_some_and(|run| cycle.count(watering.budgeted(run)) > Cycle::MOST.into())
            }),
            &format!("splits a step into more than {} cycles", Cycle::MOST),
            "Make `cycle` longer.",
        );
        for output in watering.litres.iter().filter_map(|(output, _)| self.output(*output)) {
            let fact = format!("gives \"{}\" litres, but", output.name);
            let is_step = sequence.steps.iter().any(|step| step.output == output.id);
            lacks(!is_step, &format!("{fact} no step"), "Add the step, or take it out of `litres`.");
            let advice = "Give it, or its supply, a `meter`.";
            lacks(self.meter_of(output).is_none(), &format!("{fact} nothing measures them"), advice);
        }
        if let Some((injection, doser)) =
            watering.injection.and_then(|own| Some((own, self.output(own.doser)?)))
        {
            let fact = format!("injects with \"{}\"", doser.name);
            let steps = sequence.steps.iter().filter_map(|step| self.output(step.output));
            let metered: Vec<_> = steps.filter(|output| self.meter_of(output).is_some()).collect();
            let most = metered.iter().filter_map(|valve| valve.water.flow).fold(0.0, f64::max);
            lacks(
                metered.is_empty(),
                &format!("{fact}, but no step has a meter"),
                "Give the supply a `meter`.",
            );
            lacks(
                doser.water.flow.is_none_or(|flow| flow * 1000.0 < most * injection.ml_per_litre),
                &format!("{fact}, whose flow is not stated or is too small"),
                "State its `flow` in litres a minute, or lower `ml_per_litre`.",
            );
            lacks(
                sequence.steps.iter().any(|step| step.output == doser.id),
                &format!("{fact}, which is also a step"),
                "Remove that step.",
            );
        }
        findings
    }
}
