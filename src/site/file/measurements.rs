//! `"Air.temperature"`: one measurement of one input.

use super::names::Names;
use super::source::did_you_mean;
use super::table::Field;
use super::values::same_word;
use crate::{Input, MeasurementRef, Name, Site};

impl Field<'_> {
    /// An input that measures one thing may be named alone. `site` has the file's boards.
    pub fn measurement(self, inputs: &Names<Input>, site: &Site) -> Option<MeasurementRef> {
        let text = self.text()?;
        // An input's name may hold a dot, but a measurement's cannot.
        let split = text.rsplit_once('.').and_then(|(name, word)| Some((Name::new(name).ok()?, word.trim())));
        let whole = Name::new(text).ok().filter(|name| inputs.has(name));
        let (name, word) = match (split, whole) {
            (Some((name, word)), whole) if whole.is_none() || inputs.has(&name) => (name, Some(word)),
            _ => (self.name()?, None),
        };
        let input = inputs.resolve_name(&name, self.at)?;
        let known: Vec<_> = site.measurements(input).iter().map(|own| own.name.as_str()).collect();
        let all = format!("Write \"{name}.{}\". It measures {}.", known.first()?, known.join(", "));
        let measurement = match (word, known.as_slice()) {
            (None, [only]) => only,
            (None, _) => self.at.refuse(format_args!("\"{name}\" measures more than one thing"), all)?,
            (Some(word), known) => {
                let exact = known.iter().find(|own| **own == word);
                exact.or_else(|| known.iter().find(|own| same_word(own, word))).or_else(|| {
                    let cause = format_args!("\"{name}\" does not measure \"{word}\"");
                    self.at.refuse(cause, did_you_mean(word, known.iter().copied(), all))
                })?
            }
        };
        Some(MeasurementRef { input: input.id, measurement: (*measurement).to_owned() })
    }
}
