//! Minutes, litres and conflicts, as `headgate plan` and every preview count them.

use std::collections::HashMap;
use std::time::Duration;

use headgate_site::OutputId;

use super::{Controller, Ending, Happening, Hold, WaterEvent};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Usage {
    pub output: OutputId,
    pub runs: usize,
    pub time: Duration,
    /// By its stated or learned flow.
    pub litres: Option<f64>,
}

impl Controller {
    /// Adds these runs up for each output, in the site's order.
    pub fn usage(&self, runs: impl IntoIterator<Item = (OutputId, Duration)>) -> Vec<Usage> {
        let mut sums: HashMap<OutputId, (usize, Duration)> = HashMap::new();
        for (output, time) in runs {
            let sum = sums.entry(output).or_default();
            *sum = (sum.0 + 1, sum.1 + time);
        }
        let used = self.site.outputs.iter().filter_map(|output| {
            let (runs, time) = *sums.get(&output.id)?;
            let litres = self.expected_flow(output.id).map(|flow| flow * time.as_secs_f64() / 60.0);
            Some(Usage { output: output.id, runs, time, litres })
        });
        used.collect()
    }
}

impl Happening {
    /// Something did not run as it was laid out, and the weather is not why.
    pub fn is_conflict(&self) -> bool {
        match self {
            Self::StepSkipped { why, .. } => !matches!(why, Ending::Wet(_)),
            Self::Ran { ending, .. } => matches!(ending, Ending::MaxOn | Ending::Held(Hold::Clash(_))),
            Self::Water(event) => matches!(
                event,
                WaterEvent::Waits { .. }
                    | WaterEvent::RunWaits { .. }
                    | WaterEvent::NotFlushed { .. }
                    | WaterEvent::DoseShort { .. }
                    | WaterEvent::PumpRests { .. }
            ),
            Self::StartOverlapped { .. } | Self::FunctionSkipped { .. } => true,
            _ => false,
        }
    }
}
