//! A building's design figures, and what follows from them and its outline.

use geo::{Area, Euclidean, Length};
use serde::{Deserialize, Serialize};

use super::{Geometry, Ground, Heading, rounded};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Facility {
    pub eave_height_m: Option<f64>,
    /// Without it, the roof is flat.
    pub ridge_height_m: Option<f64>,
    /// Gabled roofs side by side, each along the long side.
    pub spans: Option<f64>,
    /// Of the cover, in W/(m²·K).
    pub u_value: Option<f64>,
    pub heating_kw: Option<f64>,
    pub cooling_kw: Option<f64>,
    pub fan_m3_per_h: Option<f64>,
    pub vent_area_m2: Option<f64>,
}

/// What cannot be worked out from the figures is `None`.
#[derive(Debug, Serialize)]
pub struct Capacity {
    pub floor_area_m2: f64,
    pub length_m: f64,
    pub width_m: f64,
    pub volume_m3: Option<f64>,
    /// Walls, gables and roof.
    pub cover_area_m2: Option<f64>,
    /// Through the cover alone.
    pub heat_loss_w_per_k: Option<f64>,
    /// How far above the outside the heating can hold it.
    pub heating_lift_c: Option<f64>,
    pub fan_air_changes_per_h: Option<f64>,
    pub vent_percent_of_floor: Option<f64>,
}

impl Facility {
    pub fn capacity(&self, outline: &Geometry) -> Option<Capacity> {
        let ground = Ground::new(outline, Heading::LongSide, 0.0).ok()?;
        let (floor, width) = (ground.flat.unsigned_area(), ground.width_m());
        let perimeter: f64 = ground.flat.iter().map(|part| Euclidean.length(part.exterior())).sum();
        let rise = self.ridge_height_m.zip(self.eave_height_m).map_or(0.0, |(ridge, eave)| ridge - eave);
        let roof = floor * (2.0 * rise * self.spans.unwrap_or(1.0) / width).hypot(1.0);
        let volume = self.eave_height_m.map(|eave| floor * (eave + rise / 2.0));
        let cover = self.eave_height_m.map(|eave| perimeter * eave + width * rise + roof);
        let loss = cover.zip(self.u_value).map(|(cover, u_value)| cover * u_value);
        let shown = |value: Option<f64>| value.map(|value| rounded(value, 1));
        let ratio = |above: Option<f64>, below: Option<f64>| shown(above.zip(below).map(|(a, b)| a / b));
        Some(Capacity {
            floor_area_m2: rounded(floor, 1),
            length_m: rounded(ground.length_m(), 1),
            width_m: rounded(width, 1),
            volume_m3: shown(volume),
            cover_area_m2: shown(cover),
            heat_loss_w_per_k: shown(loss),
            heating_lift_c: ratio(self.heating_kw, loss.map(|watts| watts / 1000.0)),
            fan_air_changes_per_h: ratio(self.fan_m3_per_h, volume),
            vent_percent_of_floor: ratio(self.vent_area_m2, Some(floor / 100.0)),
        })
    }
}
