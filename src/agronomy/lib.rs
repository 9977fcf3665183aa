//! What the sky and the weather mean for a crop. No I/O and no clock.

pub mod accumulation;
pub mod et0;
pub mod sun;
pub mod vpd;

const SECONDS_A_DAY: f64 = 86_400.0;
