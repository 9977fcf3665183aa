mod alarms;
mod mistakes;
mod pi;
mod profiles;
mod reading;
mod round_trip;

use super::import;
use crate::testing::*;
