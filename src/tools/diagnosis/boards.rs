//! Whether buses and boards answer.

use std::collections::HashMap;
use std::time::Duration;

use headgate_engine::{Engine, Quality};
use headgate_hal::{Address, Fault, Hal, Health, Inspector, Link, PointId, Report, Reported, Transport};
use headgate_site::{Board, Name, Site};
use tokio::time::{Instant, sleep, timeout_at};

use super::{About, Finding, settings, some_of};
use crate::Context;

/// How long a device that has said nothing yet is given.
const FIRST_WORD_WITHIN: Duration = Duration::from_secs(8);

/// What is known of an output or input. One that has none was not tried.
#[derive(Clone, PartialEq)]
pub(super) enum Contact {
    Good,
    Unheard,
    Stale,
    Failing(Fault),
}

pub(super) type Contacts = HashMap<PointId, Contact>;

pub(super) fn live(engine: &Engine) -> Contacts {
    let (controller, now) = (engine.controller(), engine.now().mono);
    let site = controller.site();
    let outputs = site.outputs.iter().filter_map(|output| {
        let status = controller.output_status(output.id, now)?;
        let contact = match status.reported {
            Reported::Unknown => status.fault.map_or(Contact::Unheard, Contact::Failing),
            Reported::On | Reported::Off => Contact::Good,
        };
        Some((PointId::from(output.id), contact))
    });
    let inputs = site.inputs.iter().map(|input| {
        let readings = engine.readings(site, input);
        let worst = readings.iter().find(|reading| reading.quality != Quality::Good);
        let contact = worst.map_or(Contact::Good, |reading| match (&reading.fault, reading.quality) {
            (Some(fault), _) => Contact::Failing(fault.clone()),
            (None, Quality::Stale) => Contact::Stale,
            (None, _) => Contact::Unheard,
        });
        (PointId::from(input.id), contact)
    });
    outputs.chain(inputs).collect()
}

/// With no daemon, drivers are started that get no command. Opening a line of the Pi's own would set
/// it, so those outputs are left out.
async fn probe(site: &Site, inspector: &Inspector, now: jiff::Timestamp) -> (Contacts, Hal) {
    let mut wiring = site.wiring(now);
    wiring.relays.retain(|relay| !matches!(relay.profile.transport, Transport::Gpio | Transport::Pi));
    let points = wiring.relays.iter().map(|relay| relay.id).chain(wiring.sensors.iter().map(|it| it.id));
    let mut contacts: Contacts = points.map(|point| (point, Contact::Unheard)).collect();
    let (sender, mut reports) = tokio::sync::mpsc::unbounded_channel();
    let mut hal = Hal::new(sender).inspected_by(inspector.clone());
    hal.configure(&wiring);
    let give_up = Instant::now() + FIRST_WORD_WITHIN;
    while contacts.values().any(|contact| *contact == Contact::Unheard) {
        let Ok(Some(report)) = timeout_at(give_up, reports.recv()).await else { break };
        let (point, fault) = match report {
            Report::Relay { relay, state: Reported::Unknown, .. } => {
                let board = wiring.relays.iter().find(|own| own.id == relay).map(|own| &own.address);
                let Some((_, fault)) = board.and_then(|board| inspector.health(board)?.last_fault) else {
                    continue;
                };
                (relay, Some(fault))
            }
            Report::Relay { relay, .. } => (relay, None),
            Report::Failed { relay, fault, .. } => (relay, Some(fault)),
            Report::Sample { sensor, values } => {
                (sensor, values.into_iter().filter_map(Result::err).find(|fault| *fault != Fault::Absent))
            }
        };
        contacts.insert(point, fault.map_or(Contact::Good, Contact::Failing));
    }
    (contacts, hal)
}

pub(super) async fn examine(context: Context) -> Vec<Finding> {
    let (engine, site) = (&context.engine, context.engine.site());
    let (contacts, _drivers) = if engine.is_running() {
        let give_up = Instant::now() + FIRST_WORD_WITHIN;
        while live(engine).values().any(|contact| *contact == Contact::Unheard) && Instant::now() < give_up {
            sleep(Duration::from_millis(100)).await;
        }
        (live(engine), None)
    } else {
        let (contacts, hal) = probe(&site, engine.inspector(), engine.now().wall).await;
        (contacts, Some(hal))
    };
    let survey = Survey::new(&site, engine.inspector(), &contacts);
    let mut findings = survey.findings(|_| true);
    let answering = site.boards.iter().filter(|board| survey.answers(board)).cloned().collect();
    findings.extend(settings::check(site.clone(), engine.inspector(), answering).await);
    findings
}

struct Point<'a> {
    name: &'a Name,
    is_output: bool,
    contact: Option<&'a Contact>,
}

pub(super) struct Survey<'a> {
    site: &'a Site,
    inspector: &'a Inspector,
    points: HashMap<&'a str, Vec<Point<'a>>>,
}

impl<'a> Survey<'a> {
    pub fn new(site: &'a Site, inspector: &'a Inspector, contacts: &'a Contacts) -> Self {
        let outputs = site.outputs.iter().map(|it| (&it.board, &it.name, PointId::from(it.id), true));
        let inputs = site.inputs.iter().map(|it| (&it.board, &it.name, PointId::from(it.id), false));
        let mut points: HashMap<&str, Vec<Point>> = HashMap::new();
        for (board, name, id, is_output) in outputs.chain(inputs) {
            let point = Point { name, is_output, contact: contacts.get(&id) };
            points.entry(board.key().as_str()).or_default().push(point);
        }
        Self { site, inspector, points }
    }

    fn on(&self, board: &Board) -> &[Point<'a>] {
        self.points.get(board.name.key().as_str()).map_or(&[], Vec::as_slice)
    }

    /// A refusal or a wild value is an answer too.
    fn answers(&self, board: &Board) -> bool {
        self.on(board).iter().any(|point| {
            matches!(
                point.contact,
                Some(Contact::Good | Contact::Failing(Fault::OutOfRange(_) | Fault::Refused(_)))
            )
        })
    }

    /// Of the boards in use that are `wanted`, and their buses.
    pub fn findings(&self, wanted: impl Fn(&Board) -> bool) -> Vec<Finding> {
        let used: Vec<_> = self.site.boards.iter().filter(|board| !self.on(board).is_empty()).collect();
        let (mut findings, mut working) = (Vec::new(), Vec::new());
        for bus in &self.site.buses {
            let is_on_it = |board: &&Board| board.bus.as_ref().is_some_and(|name| name.matches(&bus.name));
            let boards: Vec<&Board> = used.iter().copied().filter(is_on_it).collect();
            if !boards.iter().any(|board| wanted(board)) {
                continue;
            }
            let answering = boards.iter().filter(|board| self.answers(board)).count();
            let has_failed =
                |point: &Point| matches!(point.contact, Some(Contact::Failing(_) | Contact::Stale));
            let about = About("bus", &bus.name);
            findings.push(if answering > 0 {
                working.push(bus.name.key());
                about.ok(format!("{answering} of {} boards answer", boards.len()))
            } else if boards.iter().any(|board| self.on(board).iter().any(has_failed)) {
                let (cause, mend) = bus_advice(&bus.link);
                about.problem("none of its boards answers", mend).because(cause)
            } else {
                about.skipped("none of its boards has been heard yet", "Check again once one has reported.")
            });
        }
        for board in used.into_iter().filter(|board| wanted(board)) {
            let bus_works = board.bus.as_ref().is_some_and(|bus| working.contains(&bus.key()));
            findings.extend(self.site.address(board).map(|address| self.board(board, &address, bus_works)));
        }
        findings
    }

    fn board(&self, board: &Board, address: &Address, bus_works: bool) -> Finding {
        let (about, points) = (About("board", &board.name), self.on(board));
        let health = self.inspector.health(address).unwrap_or_default();
        let bad: Vec<_> = points.iter().filter(|point| point.contact != Some(&Contact::Good)).collect();
        let names = some_of(&bad.iter().map(|point| point.name).collect::<Vec<_>>());
        let failing = bad.iter().find_map(|point| match point.contact {
            Some(Contact::Failing(fault)) => Some(fault),
            _ => None,
        });
        let fault = failing.or(health.last_fault.as_ref().map(|(_, fault)| fault));
        let (cause, mend) = advice(address, fault, &health, bus_works);
        if bad.is_empty() {
            let all = some_of(&points.iter().map(|point| point.name).collect::<Vec<_>>());
            return match health.last_fault.as_ref().filter(|(at, _)| at.elapsed().is_ok_and(|age| age < RECENT)) {
                Some((_, fault)) if health.missed_replies + health.failed_commands + health.failed_samples >= FLAKY => about
                    .warning(
                        format!(
                            "answers now, but has missed {} replies, {} commands and {} samples; lately it {fault}",
                            health.missed_replies, health.failed_commands, health.failed_samples
                        ),
                        mend,
                    )
                    .because(cause),
                _ => about.ok(format!("answers: {all}")),
            };
        }
        let is_lost = |point: &&Point| {
            point.contact == Some(&Contact::Stale) || point.is_output && point.contact.is_some()
        };
        match fault {
            Some(fault) => about.problem(format!("{names}: the device {fault}"), mend).because(cause),
            None if bad.iter().any(is_lost) => {
                about.problem(format!("{names}: the device is silent"), mend).because(cause)
            }
            None if bad.iter().all(|point| point.contact.is_none()) => about.skipped(
                format!("{names}: not tried, since opening these outputs would set them"),
                "Start Headgate, and run doctor again.",
            ),
            None => about.warning(
                format!("{names}: not heard yet"),
                format!("Some sensors report seldom. If it stays so: {mend}"),
            ),
        }
    }
}

/// This many faults, the last of them so recent, are more than chance.
const FLAKY: u64 = 3;
const RECENT: Duration = Duration::from_hours(1);

fn bus_advice(link: &Link) -> (&'static str, &'static str) {
    match link {
        Link::ModbusRtu { .. } => (
            "The adapter is unplugged, A and B are swapped, the speed is wrong, or the boards have no power.",
            "Check `port`, `baud` and `parity`, the wires and the supply. `headgate scan BUS` shows what answers.",
        ),
        Link::ModbusTcp { .. } | Link::ModbusRtuOverTcp { .. } => (
            "The gateway is off or has another address, or it speaks the other of modbus-tcp and modbus-rtu-over-tcp.",
            "Check its power and cable, and the bus's `address` and `kind`. `headgate scan BUS` shows what answers.",
        ),
        Link::Mqtt { .. } => (
            "The broker is down or refuses the login, or its devices are all offline.",
            "Check that the broker runs, and the bus's `url`, login and certificates.",
        ),
    }
}

/// The likely cause, and what to do.
fn advice(
    address: &Address,
    fault: Option<&Fault>,
    health: &Health,
    bus_works: bool,
) -> (&'static str, &'static str) {
    match (address, fault) {
        (_, Some(Fault::OutOfRange(_))) => (
            "The probe is loose or broken, or the profile is for another model.",
            "Check the probe's lead, and compare the profile with the device's manual.",
        ),
        (Address::Modbus { .. }, Some(Fault::Garbled(_))) => (
            "Two units share an address, the speed is wrong, or the line is noisy.",
            "Connect one unit at a time and run `headgate scan BUS`. Check the shield and the end resistors.",
        ),
        (Address::Modbus { .. }, Some(Fault::Refused(_))) => (
            "The unit lacks the registers or channels that the profile asks for.",
            "Check `channel`, and run `headgate scan BUS` for likely profiles.",
        ),
        (Address::Modbus { .. }, _) if bus_works => (
            "The bus works, so this unit has no power, a loose wire, or another address or speed.",
            "Check its supply and terminals, and find its address with `headgate scan BUS`.",
        ),
        (Address::Mqtt { .. }, _) if health.online == Some(false) => (
            "The broker says that it is offline: it has lost its power or its radio link.",
            "Check its supply or battery, and its signal.",
        ),
        (Address::Mqtt { .. }, _) if bus_works => (
            "The broker works, so the device is off or uses another topic.",
            "Compare the board's `topic` with the device's own, and check its supply.",
        ),
        (Address::Modbus { link, .. } | Address::Mqtt { link, .. }, _) => bus_advice(link),
        _ => (
            "The interface is not turned on, another program holds the line, or a wire is loose.",
            "Turn it on in raspi-config, look for another user of the line with `gpioinfo`, and check the wiring.",
        ),
    }
}
