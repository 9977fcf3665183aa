//! GPIO lines through the kernel's character device.

use std::path::PathBuf;

use gpiocdev::chip::{self, Chip};
use gpiocdev::line::{Bias, Value};
use gpiocdev::request::{Builder, Request};

use super::{Chips, Line};
use crate::{Fault, Polarity};

/// The chip behind the 40-pin header of a Raspberry Pi 5, a 4, and the earlier ones.
pub const HEADER_LABELS: [&str; 3] = ["pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835"];

#[derive(Clone)]
pub(crate) struct Kernel;

impl Chips for Kernel {
    type Line = Request;

    fn request(&self, label: Option<&str>, line: u16, polarity: Polarity) -> Result<Request, Fault> {
        let mut builder = on_line(label, line, polarity)?;
        let towards_off = match polarity {
            Polarity::ActiveHigh => Bias::PullDown,
            Polarity::ActiveLow => Bias::PullUp,
        };
        // A released line can become an input, and a Pi keeps its pull. Other chips may refuse one.
        if label.is_none_or(|label| HEADER_LABELS.contains(&label)) {
            builder.with_bias(towards_off);
        }
        builder.as_output(Value::Inactive).request().map_err(Fault::unreachable)
    }
}

pub(super) fn on_line(label: Option<&str>, line: u16, polarity: Polarity) -> Result<Builder, Fault> {
    let chips = chip::chips().map_err(Fault::unreachable)?.into_iter().map(|path| {
        let label = Chip::from_path(&path).and_then(|chip| chip.info()).map(|info| info.label);
        (path, label.map_err(|error| error.to_string()))
    });
    let mut builder = Request::builder();
    builder.on_chip(find_chip(label, chips)?).with_consumer("headgate").with_line(line.into());
    if polarity == Polarity::ActiveLow {
        builder.as_active_low();
    }
    Ok(builder)
}

/// Chip numbers move between kernels. Labels do not.
pub(super) fn find_chip(
    label: Option<&str>,
    chips: impl Iterator<Item = (PathBuf, Result<String, String>)>,
) -> Result<PathBuf, Fault> {
    let wanted = label.as_ref().map_or(&HEADER_LABELS[..], std::slice::from_ref);
    let mut seen = Vec::new();
    for (path, label) in chips {
        match label {
            Ok(label) if wanted.contains(&label.as_str()) => return Ok(path),
            Ok(label) => seen.push(label),
            Err(error) => seen.push(format!("{}: {error}", path.display())),
        }
    }
    Err(Fault::Unreachable(format!("no GPIO chip has a label in {wanted:?}; there are {seen:?}")))
}

impl Line for Request {
    fn set(&self, on: bool) -> Result<(), Fault> {
        self.set_lone_value(if on { Value::Active } else { Value::Inactive }).map_err(Fault::unreachable)
    }

    fn is_on(&self) -> Result<bool, Fault> {
        Ok(self.lone_value().map_err(Fault::unreachable)? == Value::Active)
    }
}
