//! The Modbus driver: what to ask of which unit, and when.

mod line;
mod read;
mod request;
mod rtu;
mod shared;
mod tcp;

use std::collections::HashMap;
use std::fmt::Display;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;
use tokio_modbus::{ExceptionCode, Request};

use line::{Converter, Serial};
use read::{Channels, Probe};
pub(crate) use request::{Reply, read, refusal};
use rtu::Rtu;
use tcp::Tcp;

use crate::driver::{Backoff, Driver, Failure, Handle, Ledger, Retired, next_poll, wait_until};
use crate::{Command, Fault, Link, ReportSender, Wiring};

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

/// A request from outside the wiring. Its reply is an error only if the bus itself is down.
pub(crate) struct Errand {
    pub unit: u8,
    pub request: Request<'static>,
    pub given: Instant,
    pub reply: oneshot::Sender<Result<Reply, Fault>>,
}

pub(crate) type Errands = mpsc::Sender<Errand>;

/// `None` if the link is not Modbus.
pub(crate) fn start(link: &Link, reports: ReportSender, rivals: Vec<Retired>) -> Option<(Handle, Errands)> {
    let (errands, inbox) = mpsc::channel(1);
    let driver = match link {
        Link::ModbusTcp { address } => Handle::spawn(Modbus::new(Tcp::new(address), reports, inbox), rivals),
        Link::ModbusRtu { port, baud, parity, stop_bits, frame_gap } => {
            let port = Rtu::new(Serial::new(port, *baud, *parity, *stop_bits), *frame_gap);
            Handle::spawn(Modbus::new(port, reports, inbox), rivals)
        }
        Link::ModbusRtuOverTcp { address, frame_gap } => {
            let port = Rtu::new(Converter(address.clone()), *frame_gap);
            Handle::spawn(Modbus::new(port, reports, inbox), rivals)
        }
        Link::Mqtt { .. } => return None,
    };
    Some((driver, errands))
}

pub(crate) fn check_unit(link: &Link, unit: u8) -> Result<(), Fault> {
    if unit == 0 && !matches!(link, Link::ModbusTcp { .. }) {
        return Err(Fault::Refused("unit 0 addresses every device on a serial bus".to_owned()));
    }
    Ok(())
}

struct Modbus<P> {
    port: P,
    ledger: Ledger,
    link: Backoff,
    boards: Vec<Channels>,
    probes: Vec<Probe>,
    errands: mpsc::Receiver<Errand>,
    errand: Option<Errand>,
    /// How many requests in a row each unit has left unanswered.
    silences: HashMap<u8, u32>,
    /// Until then, commands for dead units fail at once, which leaves the bus to the living.
    resting_until: Instant,
}

impl<P: Port> Modbus<P> {
    fn new(port: P, reports: ReportSender, errands: mpsc::Receiver<Errand>) -> Self {
        Self {
            ledger: Ledger::new(reports),
            link: Backoff::new(port.to_string()),
            port,
            boards: Vec::new(),
            probes: Vec::new(),
            errands,
            errand: None,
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
        if let Reply::None(fault) = &reply {
            let relays = self.boards.iter().filter(|board| board.unit == unit).flat_map(Channels::relays);
            let sensors = self.probes.iter().filter(|probe| probe.unit == unit).map(|probe| probe.sensor.id);
            relays.chain(sensors).take(1).for_each(|point| self.ledger.missed(point, fault));
        }
        reply
    }

    async fn run_errand(&mut self) {
        let Some(errand) = self.errand.take().filter(|errand| !errand.reply.is_closed()) else { return };
        match self.call(errand.unit, errand.request.clone()).await {
            Reply::Doubtful => self.errand = Some(errand),
            reply => _ = errand.reply.send(Ok(reply)),
        }
    }

    async fn read_board(&mut self, index: usize) {
        let (unit, request) = (self.boards[index].unit, self.boards[index].request());
        let reply = self.call(unit, request).await;
        let board = &mut self.boards[index];
        let fault = match reply {
            Reply::Answer(words) => {
                board.observe(&words, &mut self.ledger);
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
        let poll = next_poll(boards.flat_map(Channels::relays).any(|relay| self.ledger.is_on(relay)));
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
                Reply::Answer(words) => {
                    probe.backoff.recover();
                    probe.take(Ok(&words), &self.ledger);
                }
                // A register that this model lacks must not hide the others.
                Reply::Exception(exception @ ExceptionCode::IllegalDataAddress) => {
                    probe.backoff.recover();
                    probe.take(Err(&refusal(exception)), &self.ledger);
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
        if let Some(errand) = self.errand.take() {
            let _ = errand.reply.send(Err(fault.clone()));
        }
        self.boards.iter().flat_map(Channels::relays).for_each(|relay| self.ledger.lost(relay, fault));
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
        self.boards = Channels::plan(&wiring.relays, &self.port);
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
        let find = |(board, index): (&Channels, usize)| Some((index, board.unit, board.write(command)?));
        let found = self.boards.iter().zip(0..).find_map(find);
        let (index, unit, write) = found.ok_or_else(|| Fault::not_wired().not_sent())?;
        let (began, was_dead) = (Instant::now(), self.is_dead(unit));
        if was_dead && began < self.resting_until {
            return Err(Fault::Timeout.not_sent());
        }

        self.ledger.aim(command.relay, command.switch.percent());
        let reply = self.call(unit, write).await;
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
            |board: &Channels| board.written.is_some_and(|written| now - written > READ_BACK_WITHIN);
        if let Some(overdue) = self.boards.iter().position(is_overdue)
            && self.prepare().await.is_ok()
        {
            self.read_board(overdue).await;
        }
        Ok(())
    }

    async fn due(&mut self) {
        let [board, probe] = [self.first_board(), self.first_probe()].map(|first| first.map(|(due, _)| due));
        let errand = self.errand.as_ref().map(|errand| errand.given);
        let moment = if self.link.is_failing() {
            probe.into_iter().chain([self.link.retry_at()]).min()
        } else {
            board
                .into_iter()
                .chain(probe)
                .chain(errand)
                .min()
                .map(|due| self.port.ready_at().map_or(due, |at| at.max(due)))
        };
        tokio::select! {
            biased;
            Some(errand) = self.errands.recv(), if errand.is_none() => self.errand = Some(errand),
            () = wait_until(moment) => {}
        }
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
        let (board, probe) = (self.first_board(), self.first_probe());
        let is_first = |errand: &Errand| board.into_iter().chain(probe).all(|(due, _)| errand.given <= due);
        if self.errand.as_ref().is_some_and(is_first) {
            return self.run_errand().await;
        }
        match (board, probe) {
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
