//! Why water waited, was cut back or was shut off, as the journal keeps it.

use std::fmt;
use std::time::Duration;

use headgate_agronomy::et0::Method;
use headgate_site::{Clash, Name, OutputId};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::journal::rounded;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hold {
    Paused { by: Name },
    NoWaterWindow,
    Dry { name: Name },
    Clash(Clash),
    Resting { pump: Name },
}

/// Flows are in litres a minute.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FlowFault {
    Low {
        flow: f64,
    },
    High {
        flow: f64,
    },
    Leak {
        flow: f64,
    },
    /// Several of this supply's valves have had the same fault.
    Supply,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wetness {
    Raining,
    Rain { mm: f64 },
    Soil { reading: f64 },
    SmallDeficit { mm: f64 },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Adjustment {
    Budget { percent: u16 },
    Deficit { mm: f64 },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WaterEvent {
    Waits {
        sequence: Name,
        why: Hold,
    },
    GoesOn {
        sequence: Name,
        after: Duration,
    },
    /// The steps still to come were brought forward.
    MovedUp {
        sequence: Name,
        by: Duration,
    },
    Shortened {
        sequence: Name,
        output: OutputId,
        name: Name,
        run: Duration,
        why: Adjustment,
    },
    /// A valve has opened, and its pump may not follow yet.
    PumpRests {
        output: OutputId,
        name: Name,
        pump: Name,
        left: Duration,
    },
    /// A function's run has joined the queue.
    RunWaits {
        function: Name,
        output: OutputId,
        name: Name,
        why: Hold,
    },
    RunGoesOn {
        function: Name,
        output: OutputId,
        name: Name,
        after: Duration,
    },
    /// Its run ended this much short of its flush.
    NotFlushed {
        output: OutputId,
        name: Name,
        left: Duration,
    },
    /// The time cap came before the litres.
    DoseShort {
        output: OutputId,
        name: Name,
        litres: f64,
        wanted: f64,
    },
    Locked {
        output: OutputId,
        name: Name,
        fault: FlowFault,
    },
    Learned {
        output: OutputId,
        name: Name,
        flow: f64,
    },
    /// In J/cm². Below the threshold, the longest gap has run out.
    RadiationStart {
        sequence: Name,
        sum: f64,
    },
    /// With no method, it is the stated fallback.
    DayClosed {
        sequence: Name,
        date: Date,
        et0_mm: f64,
        method: Option<Method>,
    },
    /// A skip could not be judged, so the pass waters.
    SensorUnknown {
        sequence: Name,
        sensor: Name,
    },
}

impl WaterEvent {
    pub fn output(&self) -> Option<OutputId> {
        match self {
            Self::Shortened { output, .. }
            | Self::PumpRests { output, .. }
            | Self::RunWaits { output, .. }
            | Self::RunGoesOn { output, .. }
            | Self::NotFlushed { output, .. }
            | Self::DoseShort { output, .. }
            | Self::Locked { output, .. }
            | Self::Learned { output, .. } => Some(*output),
            _ => None,
        }
    }
}

impl fmt::Display for Hold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Paused { by } => write!(f, "paused by {by}"),
            Self::NoWaterWindow => f.write_str("no watering at this time of day"),
            Self::Dry { name } => write!(f, "the water for {name} is low, or its level is unknown"),
            Self::Clash(clash) => clash.fmt(f),
            Self::Resting { pump } => write!(f, "{pump} is resting"),
        }
    }
}

impl fmt::Display for FlowFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Low { flow } => write!(f, "too little flow, {flow:.1} L/min"),
            Self::High { flow } => write!(f, "too much flow, {flow:.1} L/min"),
            Self::Leak { flow } => write!(f, "a leak of {flow:.1} L/min with every valve shut"),
            Self::Supply => f.write_str("the same flow fault on several of its valves"),
        }
    }
}

impl fmt::Display for Wetness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Raining => f.write_str("the rain switch is active"),
            Self::Rain { mm } => write!(f, "{mm:.1} mm of rain has fallen"),
            Self::Soil { reading } => write!(f, "the soil is wet enough, at {reading}"),
            Self::SmallDeficit { mm } => write!(f, "the soil lacks only {mm:.1} mm"),
        }
    }
}

impl fmt::Display for WaterEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Waits { sequence, why } => write!(f, "{sequence} waits: {why}"),
            Self::GoesOn { sequence, after } => write!(f, "{sequence} goes on after {}", rounded(*after)),
            Self::MovedUp { sequence, by } => {
                write!(f, "{sequence} goes to its next step {} early", rounded(*by))
            }
            Self::Shortened { sequence, name, run, why, .. } => {
                write!(f, "{sequence} shortened {name} to {}: ", rounded(*run))?;
                match why {
                    Adjustment::Budget { percent } => write!(f, "the budget is {percent}%"),
                    Adjustment::Deficit { mm } => write!(f, "the soil lacks {mm:.1} mm"),
                }
            }
            Self::PumpRests { name, pump, left, .. } => {
                write!(f, "{name} gets no water for {}: {pump} is resting", rounded(*left))
            }
            Self::RunWaits { function, name, why, .. } => write!(f, "{function} waits for {name}: {why}"),
            Self::RunGoesOn { function, name, after, .. } => {
                write!(f, "{function} gets {name} after {}", rounded(*after))
            }
            Self::NotFlushed { name, left, .. } => {
                let left = rounded(*left);
                write!(
                    f,
                    "{name} has fertiliser left in its line, so its next run begins with {left} of plain water"
                )
            }
            Self::DoseShort { name, litres, wanted, .. } => {
                write!(f, "{name} reached its time cap with {litres:.0} of {wanted:.0} L measured")
            }
            Self::Locked { name, fault, .. } => write!(f, "{name} is shut and locked: {fault}"),
            Self::Learned { name, flow, .. } => write!(f, "{name} was measured at {flow:.1} L/min"),
            Self::RadiationStart { sequence, sum } => write!(f, "{sequence} starts after {sum:.0} J/cm²"),
            Self::DayClosed { sequence, date, et0_mm, method } => {
                let method = match method {
                    Some(Method::PenmanMonteith) => "by Penman-Monteith",
                    Some(Method::Hargreaves) => "from temperature alone",
                    None => "the fallback",
                };
                write!(f, "{sequence}: ET0 on {date} was {et0_mm:.2} mm, {method}")
            }
            Self::SensorUnknown { sequence, sensor } => {
                write!(f, "{sequence} is not held back by {sensor}, which gives no good reading")
            }
        }
    }
}
