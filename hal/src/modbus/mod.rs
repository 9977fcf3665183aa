//! The Modbus driver: what to ask of which unit, and when.

mod read;
mod rtu;
mod shared;
mod tcp;

use std::collections::HashMap;
use std::fmt::Display;
use std::io::ErrorKind;
use std::time::Duration;

use tokio::time::{Instant, timeout};
use tokio_modbus::client::{Client, Context};
use tokio_modbus::prelude::SlaveContext;
use tokio_modbus::{ExceptionCode, Request, Response, Slave};

use read::{Coils, Probe};
pub(crate) use rtu::Rtu;
pub(crate) use tcp::Tcp;

use crate::driver::{Backoff, Driver, Failure, Ledger, next_poll, next_sample, wait_until};
use crate::{Command, Fault, ReportSender, Switch, Wiring};

/// How long a run of commands may put off reading them back.
const READ_BACK_WITHIN: Duration = Duration::from_millis(250);

/// A way to carry Modbus requests.
pub(crate) trait Port: Display + Send + 'static {
    /// When a request could go out without waiting; `None` while the port is closed.
    fn ready_at(&self) -> Option<Instant>;

    /// Opens the port if need be, and makes sure that nothing is left over from earlier requests.
    fn prepare(&mut self) -> impl Future<Output = Result<(), Fault>> + Send;

    fn call(&mut self, unit: u8, request: Request<'static>) -> impl Future<Output = Reply> + Send;

    fn close(&mut self) -> impl Future<Output = ()> + Send;
}

pub(crate) enum Reply {
    Answer(Response),
    Exception(ExceptionCode),
    /// Something came that may be the late answer to an earlier request. Ask again.
    Doubtful,
    None(Fault),
}

/// One request and its reply, which is checked to be the right size for it.
async fn exchange(context: &mut Context, unit: u8, request: Request<'static>, limit: Duration) -> Reply {
    context.set_slave(Slave(unit));
    let fault = match timeout(limit, context.call(request.clone())).await {
        Ok(Ok(Ok(response))) if answers(&request, &response) => return Reply::Answer(response),
        Ok(Ok(Ok(_))) => Fault::Garbled("the reply does not fit the request".to_owned()),
        Ok(Ok(Err(exception))) => return Reply::Exception(exception),
        Ok(Err(tokio_modbus::Error::Protocol(_))) => {
            Fault::Garbled("the reply is for another request".to_owned())
        }
        Ok(Err(tokio_modbus::Error::Transport(error))) => match error.kind() {
            ErrorKind::InvalidData | ErrorKind::UnexpectedEof => Fault::Garbled(error.to_string()),
            // At the end of a stream the library gives whatever error the thread last had.
            _ => Fault::unreachable("the connection was lost"),
        },
        Err(_) => Fault::Timeout,
    };
    Reply::None(fault)
}

fn answers(request: &Request, response: &Response) -> bool {
    match (request, response) {
        (Request::ReadCoils(_, count), Response::ReadCoils(bits)) => {
            bits.len() == usize::from(*count).next_multiple_of(8)
        }
        (Request::ReadInputRegisters(_, count), Response::ReadInputRegisters(words))
        | (Request::ReadHoldingRegisters(_, count), Response::ReadHoldingRegisters(words)) => {
            words.len() == usize::from(*count)
        }
        (Request::WriteSingleCoil(coil, on), Response::WriteSingleCoil(echoed_coil, echoed_on)) => {
            (coil, on) == (echoed_coil, echoed_on)
        }
        _ => false,
    }
}

fn refusal(exception: ExceptionCode) -> Fault {
    Fault::Refused(format!("exception {} ({exception})", u8::from(exception)))
}

pub(crate) struct Modbus<P> {
    port: P,
    ledger: Ledger,
    link: Backoff,
    boards: Vec<Coils>,
    probes: Vec<Probe>,
    /// How many requests in a row each unit has left unanswered.
    silences: HashMap<u8, u32>,
    /// Until then, commands for dead units fail at once, which leaves the bus to the living.
    resting_until: Instant,
}

impl<P: Port> Modbus<P> {
    pub fn new(port: P, reports: ReportSender) -> Self {
        Self {
            ledger: Ledger::new(reports),
            link: Backoff::new(port.to_string()),
            port,
            boards: Vec::new(),
            probes: Vec::new(),
            silences: HashMap::new(),
            resting_until: Instant::now(),
        }
    }

    fn is_dead(&self, unit: u8) -> bool {
        self.silences.get(&unit).is_some_and(|&silences| silences >= 2)
    }

    async fn call(&mut self, unit: u8, request: Request<'static>) -> Reply {
        let reply = match self.port.call(unit, request).await {
            Reply::Exception(
                code @ (ExceptionCode::GatewayPathUnavailable | ExceptionCode::GatewayTargetDevice),
            ) => Reply::None(Fault::unreachable(code)),
            reply => reply,
        };
        let silences = self.silences.entry(unit).or_default();
        *silences = if matches!(reply, Reply::None(_)) { silences.saturating_add(1) } else { 0 };
        reply
    }

    async fn read_board(&mut self, index: usize) {
        let (unit, request) = (self.boards[index].unit, self.boards[index].request());
        let reply = self.call(unit, request).await;
        let board = &mut self.boards[index];
        let fault = match reply {
            Reply::Answer(response) => {
                board.states(&response).for_each(|(relay, on)| self.ledger.observed(relay, on));
                board.backoff.recover();
                (board.due, board.written) = (next_poll(false), None);
                return self.watch_while_on(unit);
            }
            Reply::Doubtful => return,
            Reply::Exception(ExceptionCode::IllegalDataAddress) if board.relays().count() > 1 => {
                let upper_half = board.split(&self.port);
                return self.boards.push(upper_half);
            }
            Reply::Exception(exception) => refusal(exception),
            Reply::None(fault) => fault,
        };
        board.backoff.fail(&fault);
        (board.due, board.written) = (board.backoff.retry_at(), None);
        if board.backoff.lost().is_some() {
            board.relays().for_each(|relay| self.ledger.lost(relay, &fault));
        }
    }

    fn watch_while_on(&mut self, unit: u8) {
        let boards = self.boards.iter().filter(|board| board.unit == unit);
        let poll = next_poll(boards.flat_map(Coils::relays).any(|relay| self.ledger.is_on(relay)));
        for board in self.boards.iter_mut().filter(|board| board.unit == unit) {
            board.due = board.due.min(poll);
        }
    }

    async fn read_probe(&mut self, index: usize) {
        let Probe { unit, backoff, .. } = &self.probes[index];
        if backoff.may_retry() {
            let reply = self.call(*unit, self.probes[index].request()).await;
            let probe = &mut self.probes[index];
            match reply {
                Reply::Answer(response) => {
                    probe.backoff.recover();
                    self.ledger.sampled(probe.sensor.id, probe.values(&response));
                    probe.due = next_sample(probe.due, probe.sensor.every);
                }
                Reply::Doubtful => return,
                Reply::Exception(exception) => probe.backoff.fail(&refusal(exception)),
                Reply::None(fault) => probe.backoff.fail(&fault),
            }
        }
        let probe = &mut self.probes[index];
        if let Some(fault) = probe.backoff.lost().cloned() {
            probe.miss(&fault, &self.ledger);
        }
    }

    /// While the link is down, no relay's state is known and each sample is a fault.
    fn report_outage(&mut self) {
        let Some(fault) = self.link.lost() else { return };
        self.boards.iter().flat_map(Coils::relays).for_each(|relay| self.ledger.lost(relay, fault));
        for probe in self.probes.iter_mut().filter(|probe| probe.due <= Instant::now()) {
            probe.miss(fault, &self.ledger);
        }
    }

    fn first_board(&self) -> Option<(Instant, usize)> {
        self.boards.iter().map(|board| board.due).zip(0..).min()
    }

    fn first_probe(&self) -> Option<(Instant, usize)> {
        self.probes.iter().map(|probe| probe.due).zip(0..).min()
    }
}

impl<P: Port> Driver for Modbus<P> {
    fn ledger(&mut self) -> &mut Ledger {
        &mut self.ledger
    }

    async fn configure(&mut self, wiring: &Wiring) {
        self.boards = Coils::plan(&wiring.relays, &self.port);
        self.probes.retain(|probe| wiring.sensors.contains(&probe.sensor));
        for sensor in &wiring.sensors {
            if self.probes.iter().all(|probe| probe.sensor != *sensor) {
                self.probes.extend(Probe::new(sensor, &self.port));
            }
        }
    }

    async fn prepare(&mut self) -> Result<(), Fault> {
        let prepared = self.port.prepare().await;
        match &prepared {
            Ok(()) if self.link.is_failing() => {
                self.link.recover();
                self.silences.clear();
                self.boards.iter_mut().for_each(|board| board.due = Instant::now());
            }
            Ok(()) => {}
            Err(fault) => {
                self.link.fail(fault);
                self.report_outage();
            }
        }
        prepared
    }

    async fn switch(&mut self, command: Command) -> Result<(), Failure> {
        let find = |(board, index): (&Coils, usize)| Some((index, board.unit, board.coil(command.relay)?));
        let found = self.boards.iter().zip(0..).find_map(find);
        let (index, unit, coil) = found.ok_or_else(|| Fault::not_wired().not_sent())?;
        let (began, was_dead) = (Instant::now(), self.is_dead(unit));
        if was_dead && began < self.resting_until {
            return Err(Fault::Timeout.not_sent());
        }

        let reply = self.call(unit, Request::WriteSingleCoil(coil, command.switch != Switch::Off)).await;
        let now = Instant::now();
        if self.is_dead(unit) {
            self.resting_until = now + 2 * (now - began);
            // A flood of commands must not keep the polls from finding this out.
            if let Reply::None(fault) = &reply {
                self.boards[index].relays().for_each(|relay| self.ledger.lost(relay, fault));
            }
        }
        let board = &mut self.boards[index];
        if !(was_dead && matches!(reply, Reply::None(_))) {
            board.due = board.due.min(now);
        }
        match reply {
            Reply::Answer(_) | Reply::Doubtful => board.written.get_or_insert(now),
            Reply::Exception(exception) => return Err(refusal(exception).maybe_sent()),
            Reply::None(fault) => return Err(fault.maybe_sent()),
        };
        self.ledger.sent(command.relay, command.id);

        let is_overdue =
            |board: &Coils| board.written.is_some_and(|written| now - written > READ_BACK_WITHIN);
        if let Some(overdue) = self.boards.iter().position(is_overdue)
            && self.prepare().await.is_ok()
        {
            self.read_board(overdue).await;
        }
        Ok(())
    }

    async fn due(&mut self) {
        let [board, probe] = [self.first_board(), self.first_probe()].map(|first| first.map(|(due, _)| due));
        let moment = if self.link.is_failing() {
            probe.into_iter().chain([self.link.retry_at()]).min()
        } else {
            board.into_iter().chain(probe).min().map(|due| self.port.ready_at().map_or(due, |at| at.max(due)))
        };
        wait_until(moment).await;
    }

    async fn tend(&mut self) {
        if !self.link.may_retry() {
            return self.report_outage();
        }
        // Connecting is a turn of its own, so that a command need not wait for a read as well.
        let was_open = self.port.ready_at().is_some() && !self.link.is_failing();
        if self.prepare().await.is_err() || !was_open {
            return;
        }
        match (self.first_board(), self.first_probe()) {
            (Some((due, board)), probe) if probe.is_none_or(|probe| due <= probe.0) => {
                self.read_board(board).await
            }
            (_, Some((_, probe))) => self.read_probe(probe).await,
            _ => {}
        }
    }

    async fn settle(&mut self) {
        while let Some(index) =
            self.boards.iter().position(|board| board.relays().any(|relay| self.ledger.is_owed(relay)))
        {
            if self.prepare().await.is_ok() {
                self.read_board(index).await;
            }
        }
    }

    async fn close(&mut self) {
        self.port.close().await;
    }
}
