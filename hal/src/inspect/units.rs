//! Single questions to the units of one Modbus bus.

use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;
use tokio_modbus::Request;

use super::{Finding, Inspector, Verdict};
use crate::driver::Handle;
use crate::modbus::{self, Errand, Errands, Reply, refusal};
use crate::profile::Protocol;
use crate::profile::modbus::Modbus;
use crate::{Address, Fault, Link, Profile, RegisterTable};

/// Each request takes its turn among the bus's polls, behind any command.
pub struct ModbusUnits {
    inspector: Inspector,
    link: Link,
    queue: Errands,
    /// The driver, if it was started for this.
    own: Option<Handle>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readdressed {
    /// It answers at the new address.
    Done,
    /// It accepted the address, but does not answer there. Many do only after a power cycle.
    NeedsRestart,
}

impl ModbusUnits {
    pub(super) fn new(inspector: Inspector, link: &Link, running: Option<Errands>) -> Result<Self, Fault> {
        let (own, queue) = match running {
            Some(queue) => (None, queue),
            None => {
                let started = modbus::start(link, mpsc::unbounded_channel().0, Vec::new());
                let (driver, queue) = started.ok_or_else(|| refuse("it is not a Modbus bus"))?;
                (Some(driver), queue)
            }
        };
        Ok(Self { inspector, link: link.clone(), queue, own })
    }

    /// Returns once a bus that was opened for this is free again.
    pub async fn close(self) {
        if let Some(driver) = self.own {
            driver.retire().ended().await;
        }
    }

    /// Any reply counts, even a refusal. An absent unit takes two time-outs. A garbled reply is an
    /// error: it often means two units at one address, or the wrong speed.
    pub async fn is_there(&self, unit: u8) -> Result<bool, Fault> {
        // Some devices keep silent about a function that they lack.
        for (table, address) in [(RegisterTable::Holding, 0), (RegisterTable::Input, 1)] {
            match self.call(unit, modbus::read(table, address, 1)).await? {
                Reply::None(fault @ Fault::Garbled(_)) => return Err(fault),
                Reply::None(_) => {}
                _ => return Ok(true),
            }
        }
        Ok(false)
    }

    /// Bits come as 0 or 1.
    pub async fn read(
        &self,
        unit: u8,
        table: RegisterTable,
        first: u16,
        count: u16,
    ) -> Result<Vec<u16>, Fault> {
        if !(1..=125).contains(&count) || first.checked_add(count - 1).is_none() {
            return Err(refuse("a read has 1 to 125 registers, up to address 65535"));
        }
        words(self.call(unit, modbus::read(table, first, count)).await?)
    }

    /// Every device at `from` takes the new address, so connect one at a time.
    pub async fn set_address(&self, profile: &Profile, from: u8, to: u8) -> Result<Readdressed, Fault> {
        let register = match &profile.protocol {
            Protocol::Modbus(modbus) => modbus.unit_address,
            _ => None,
        };
        let register = register.ok_or_else(|| refuse("the profile does not say how to set an address"))?;
        if !(1..=247).contains(&to) {
            return Err(refuse("an address is from 1 to 247"));
        }
        self.check_has_no_outputs(from)?;
        let held = self.read(from, RegisterTable::Holding, register.address, register.words()).await?;
        if register.decode(register.address, &held) != Some(from.into()) {
            return Err(refuse(
                "its address is not where the profile says, so it may be another kind of device",
            ));
        }
        if self.is_there(to).await? {
            return Err(refuse("a unit already has that address"));
        }
        // The site may have been edited during those waits.
        self.check_has_no_outputs(from)?;
        let write = match &register.encode(to.into())[..] {
            [word] => Request::WriteSingleRegister(register.address, *word),
            words => Request::WriteMultipleRegisters(register.address, words.to_vec().into()),
        };
        // Some answer from the new address, or not at all.
        let written = words(self.call(from, write).await?);
        if self.is_there(to).await? {
            Ok(Readdressed::Done)
        } else {
            written.map(|_| Readdressed::NeedsRestart)
        }
    }

    fn check_has_no_outputs(&self, unit: u8) -> Result<(), Fault> {
        if self.inspector.known().with_relays.contains(&Address::Modbus { link: self.link.clone(), unit }) {
            return Err(refuse("outputs are wired to that unit, and could no longer be switched off"));
        }
        Ok(())
    }

    pub(super) async fn settings(
        self,
        modbus: &Modbus,
        unit: u8,
        channels: &[u16],
    ) -> Result<Vec<Finding>, Fault> {
        let findings = self.run_checks(modbus, unit, channels).await;
        self.close().await;
        findings
    }

    async fn run_checks(&self, modbus: &Modbus, unit: u8, channels: &[u16]) -> Result<Vec<Finding>, Fault> {
        let mut findings = Vec::new();
        for check in &modbus.checks {
            let channels =
                if check.each_channel { channels.iter().copied().map(Some).collect() } else { vec![None] };
            for channel in channels {
                let address =
                    check.address.saturating_add(channel.map_or(0, |channel| modbus.offset(channel)));
                let verdict = match self.read(unit, RegisterTable::Holding, address, 1).await {
                    Ok(words) => Verdict::of(check.safe.contains(&words[0]), &words[0].to_string()),
                    Err(fault @ Fault::Refused(_)) => Verdict::Unknown(fault),
                    Err(fault) => return Err(fault),
                };
                findings.push(Finding::new(&check.name, channel, verdict, &check.mend));
            }
        }
        Ok(findings)
    }

    /// Fails only if the bus itself does.
    async fn call(&self, unit: u8, request: Request<'static>) -> Result<Reply, Fault> {
        modbus::check_unit(&self.link, unit)?;
        let (reply, outcome) = oneshot::channel();
        let gone = || Fault::unreachable("the bus was taken out of the site");
        self.queue.send(Errand { unit, request, given: Instant::now(), reply }).await.map_err(|_| gone())?;
        outcome.await.map_err(|_| gone())?
    }
}

fn words(reply: Reply) -> Result<Vec<u16>, Fault> {
    match reply {
        Reply::Answer(words) => Ok(words),
        Reply::Exception(exception) => Err(refusal(exception)),
        Reply::Doubtful => Err(Fault::Timeout),
        Reply::None(fault) => Err(fault),
    }
}

fn refuse(reason: &str) -> Fault {
    Fault::Refused(reason.to_owned())
}
