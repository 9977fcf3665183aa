//! The site as assistants know it: without the devices that are hidden from them.

use super::{Output, OutputId, Reference, Site};

impl Site {
    pub fn hides_anything(&self) -> bool {
        self.outputs.iter().any(|output| output.hidden_from_ai)
            || self.inputs.iter().any(|input| input.hidden_from_ai)
    }

    /// Whatever uses a hidden device goes with it.
    pub fn for_assistants(&self) -> Self {
        let is_shown = |id: &OutputId| self.output(*id).is_none_or(|output| !output.hidden_from_ai);
        let is_read = |id: super::InputId| self.input(id).is_none_or(|input| !input.hidden_from_ai);
        let water = |water: &super::Water| super::Water {
            meter: water.meter.filter(|meter| is_read(meter.input)),
            dry_run: water.dry_run.clone().filter(|dry_run| is_read(dry_run.sensor.input)),
            excludes: water.excludes.iter().copied().filter(is_shown).collect(),
            ..*water
        };
        let outputs = self.outputs.iter().filter(|output| !output.hidden_from_ai);
        let sequences = self.sequences.iter().filter(|sequence| {
            sequence.outputs().all(|output| is_shown(&output)) && sequence.watering.inputs().all(is_read)
        });
        let alarms = self.alarms.iter().filter(|rule| is_read(rule.reading.input));
        let functions = self.functions.iter().filter(|function| {
            self.used_by(function).iter().all(|reference| match reference {
                Reference::Output(id) => is_shown(id),
                Reference::Sensor(of) => is_read(of.input),
                Reference::Sequence(id) => sequences.clone().any(|shown| shown.id == *id),
                Reference::Place(_) | Reference::List(_) => true,
            })
        });
        Self {
            functions: functions.cloned().collect(),
            outputs: outputs
                .map(|output| Output {
                    supply: output.supply.filter(is_shown),
                    water: water(&output.water),
                    ..output.clone()
                })
                .collect(),
            inputs: self.inputs.iter().filter(|input| !input.hidden_from_ai).cloned().collect(),
            sequences: sequences.cloned().collect(),
            alarms: alarms.cloned().collect(),
            ..self.clone()
        }
    }
}
