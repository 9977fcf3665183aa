//! A copy of the controller that knows only a part of its site.

use std::sync::Arc;

use headgate_site::Site;

use super::Controller;
use super::plumbing::Plumbing;

impl Controller {
    /// For looking and forecasting. `part` is this controller's site with things left out, in the same
    /// order. All state that is kept in the order of one of the site's lists must be cut here.
    pub fn narrowed_to(&self, part: Arc<Site>) -> Self {
        let mut view = self.clone();
        let states = part.outputs.iter().filter_map(|output| self.plumbing.index(output.id));
        view.outputs = states.map(|index| self.outputs[index].clone()).collect();
        view.passes.retain(|pass| part.sequence(pass.sequence).is_some());
        view.interrupted.retain(|pass| part.sequence(pass.sequence).is_some());
        view.functions.narrow_to(&part);
        view.calendar.follow_edits(&self.site, &part, self.now);
        view.readings.follow_edits(&self.site, &part, self.now.mono);
        let outputs = self.site.outputs.iter().filter(|output| part.output(output.id).is_none());
        let inputs = self.site.inputs.iter().filter(|input| part.input(input.id).is_none());
        let sequences = self.site.sequences.iter().filter(|sequence| part.sequence(sequence.id).is_none());
        let functions = self.site.functions.iter().filter(|function| part.function(function.id).is_none());
        if !view.alarms.is_empty() {
            let left_out: Vec<_> = outputs
                .map(|output| output.id.to_string())
                .chain(inputs.map(|input| input.id.to_string()))
                .chain(sequences.map(|sequence| sequence.id.to_string()))
                .chain(functions.map(|function| function.id.to_string()))
                .collect();
            // By the ids in its kind, so that kinds added later are covered too.
            view.alarms.retain(|alarm| {
                let kind = format!("{:?}", alarm.kind);
                !left_out.iter().any(|id| kind.contains(id))
            });
        }
        view.plumbing = Arc::new(Plumbing::of(&part));
        view.site = part;
        // Drops the alarms of rules that are left out, and the names of such sensors.
        view.forget_the_unwatched();
        view.effects.clear();
        view
    }
}
