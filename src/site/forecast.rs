//! The weather service that the owner has chosen.

use serde::{Deserialize, Serialize};

use super::{Hidden, Position};

/// `[forecast]`
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ForecastSource {
    pub service: WeatherService,
    pub key: Option<Hidden>,
    /// In place of the service's own.
    pub url: Option<url::Url>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WeatherService {
    OpenMeteo,
    /// The Korea Meteorological Administration.
    Kma,
}

impl Position {
    /// Its cell in the KMA's 5 km grid, a Lambert conformal conic projection. `None` outside the grid.
    pub fn kma_cell(self) -> Option<(u16, u16)> {
        const EARTH_RADIUS_IN_CELLS: f64 = 6371.00877 / 5.0;
        const STANDARD_PARALLELS: [f64; 2] = [30.0, 60.0];
        const ORIGIN: Position = Position { latitude: 38.0, longitude: 126.0 };
        const ORIGIN_CELL: (f64, f64) = (43.0, 136.0);

        let stretch = |latitude: f64| (45.0 + latitude / 2.0).to_radians().tan();
        let [south, north] = STANDARD_PARALLELS;
        let cone = (south.to_radians().cos() / north.to_radians().cos()).ln()
            / (stretch(north) / stretch(south)).ln();
        let radius = |latitude| {
            EARTH_RADIUS_IN_CELLS * south.to_radians().cos() / cone
                * (stretch(south) / stretch(latitude)).powf(cone)
        };
        let angle = cone * (self.longitude - ORIGIN.longitude).to_radians();
        let x = (ORIGIN_CELL.0 + radius(self.latitude) * angle.sin()).round();
        let y = (ORIGIN_CELL.1 + radius(ORIGIN.latitude) - radius(self.latitude) * angle.cos()).round();
        ((1.0..=149.0).contains(&x) && (1.0..=253.0).contains(&y)).then_some((x as u16, y as u16))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cities_lie_in_their_known_cells() {
        for (latitude, longitude, cell) in [
            (37.5665, 126.9780, Some((60, 127))),
            (35.1796, 129.0756, Some((98, 76))),
            (33.4996, 126.5312, Some((53, 38))),
            (52.52, 13.40, None),
        ] {
            assert_eq!(Position { latitude, longitude }.kma_cell(), cell);
        }
    }
}
