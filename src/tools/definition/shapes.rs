//! What replacing a device does to the map.

use headgate_records::map::{DeviceId, Map, Shape};
use headgate_records::{self as records, Row, Stamp};
use headgate_site::file::edit::{Action, DeviceEdit};
use headgate_site::{InputId, Name, OutputId};

use crate::{Context, Failure};

/// The shapes that go to the heir, as they then are.
pub(super) struct Inheritance(Vec<Row<Shape>>);

impl Inheritance {
    /// It blocks.
    pub fn of(context: &Context, edit: &DeviceEdit) -> Result<Self, Failure> {
        let Action::HandOver(heir) = edit.action else { return Ok(Self(Vec::new())) };
        let is_output = context.engine.site().output(OutputId(heir)).is_some();
        let device =
            |id| if is_output { DeviceId::Output(OutputId(id)) } else { DeviceId::Input(InputId(id)) };
        Ok(Self(context.read(Map::load)?.handed_over(device(edit.id), device(heir))))
    }

    pub fn lines(&self) -> Vec<String> {
        let fittings = self.0.iter().filter(|row| row.record.equipment().is_some()).count();
        let marker =
            (fittings < self.0.len()).then(|| "on the map, the new device takes the marker".to_owned());
        let fed =
            (fittings > 0).then(|| format!("on the map, the new device feeds {fittings} of the fittings"));
        marker.into_iter().chain(fed).collect()
    }

    /// Returns a warning if it could not.
    pub async fn save(self, context: &Context, by: &Name) -> Option<String> {
        if self.0.is_empty() {
            return None;
        }
        let stamp = Stamp::now(by);
        let saved = context.store.write(move |db| {
            self.0
                .iter()
                .try_for_each(|row| records::change(db, row.id, row.version, &row.record, &stamp).map(drop))
        });
        saved.await.err().map(|error| format!("The map still shows the old device: {error}"))
    }
}
