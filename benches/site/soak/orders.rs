//! Opens one valve again and again, and notes what was asked and when.

use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use serde_json::{Value, json};

use super::boards::Boards;
use super::schedule::{Schedule, seconds};
use super::valves::{Opener, PASS_EVERY, Valve};
use crate::client::{Client, Era, Transport};
use crate::daemon::{Headgate, valve as name};
use crate::switching::open;

/// Keeps the requests that a stalled disk refuses under the key's hourly cap.
const AFTER_A_REFUSAL: Duration = Duration::from_secs(100);
const LOOK_EVERY: Duration = Duration::from_millis(250);

pub struct Order {
    pub asked: Instant,
    /// The run's time counts from here at the latest. Only an approval, which is saved first, has it after `asked`.
    pub begun: Instant,
    pub length: Duration,
    /// An approval that was acknowledged as executed.
    pub is_approved: bool,
}

impl Order {
    fn at(asked: Instant, length: Duration) -> Self {
        Self { asked, begun: asked, length, is_approved: false }
    }

    /// When the valve should close, if it opened at `on`.
    pub fn due(&self, on: Instant) -> Instant {
        on.clamp(self.asked, self.begun) + self.length
    }
}

pub fn keep_busy(
    valve: Valve,
    headgate: &Headgate,
    boards: &Boards,
    schedule: &Schedule,
) -> Result<(Valve, Vec<Order>)> {
    if valve.opener == Opener::Sequence {
        return Ok((valve, passes(valve, schedule)?));
    }
    let (mut person, name) = (headgate.person()?, name(valve.number));
    let (mut random, mut orders) = (schedule.random(valve.number), Vec::new());
    while schedule.wait(seconds(&mut random, 1..8)) {
        let (asked, length) = (Instant::now(), seconds(&mut random, 2..15));
        let order = match valve.opener {
            Opener::Approval => {
                let mut assistant = Client::connect(headgate, Transport::Http, Era::Modern)?;
                let ask = assistant.prepare("operate_device", open(&name, valve.usual_run()));
                let Ok(request) = assistant.call::<Value>(&ask) else {
                    schedule.wait(AFTER_A_REFUSAL);
                    continue;
                };
                let decision =
                    json!({ "confirmation_id": request["confirmation_id"], "decision": "approve" });
                let asked = Instant::now();
                let is_approved =
                    person.ask("respond_to_confirmation", decision)?["call_state"] == "executed";
                Order { asked, begun: Instant::now(), length: valve.usual_run(), is_approved }
            }
            Opener::PersonUntilOff => {
                person.ask("operate_device", open(&name, Duration::from_mins(10)))?;
                std::thread::sleep(length.saturating_sub(asked.elapsed()));
                let order = Order::at(asked, asked.elapsed());
                person.ask("operate_device", json!({ "device_id": name, "state": "off" }))?;
                order
            }
            _ => {
                person.ask("operate_device", open(&name, length))?;
                Order::at(asked, length)
            }
        };
        // One order at a time, so that each opening has one cause.
        schedule.wait((order.begun + order.length).saturating_duration_since(Instant::now()));
        while boards.is_open(valve.number) && schedule.wait(LOOK_EVERY) {}
        orders.push(order);
    }
    Ok((valve, orders))
}

/// The starts that the calendar owes, from the one before the soak until after it.
fn passes(valve: Valve, schedule: &Schedule) -> Result<Vec<Order>> {
    let (now, wall) = (Instant::now(), SystemTime::UNIX_EPOCH.elapsed()?);
    let last = now - Duration::from_nanos_u128(wall.as_nanos() % PASS_EVERY.as_nanos());
    let starts = (0..).map(|count| last + PASS_EVERY * count);
    let owed = starts.take_while(|start| *start < schedule.period.end + 4 * PASS_EVERY);
    Ok(owed.map(|start| Order::at(start, valve.usual_run())).collect())
}
