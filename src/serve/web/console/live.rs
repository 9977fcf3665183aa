//! Tells an open page that something has changed. The page then fetches itself again, so the stream
//! carries nothing about the site, and no rights need checking here.

use std::convert::Infallible;
use std::sync::LazyLock;
use std::time::Duration;

use axum::extract::State;
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use headgate_net::{Seat, Seats};
use headgate_tools::Gate;
use http::StatusCode;
use tokio::sync::watch::Receiver;
use tokio::time::{Instant, sleep, sleep_until};

use super::{Person, Visit};
use crate::web::port::{MOST_CONNECTIONS, MOST_CONNECTIONS_EACH};

/// A page that hears nothing for longer than this knows that it has lost its connection.
const BEAT_EVERY: Duration = Duration::from_secs(10);
const READINGS_AT_MOST_EVERY: Duration = Duration::from_secs(10);
/// Gathers a burst of changes into one.
const REST: Duration = Duration::from_millis(400);

struct Listener {
    visit: Visit,
    gate: Gate,
    state: Receiver<()>,
    writes: Receiver<()>,
    samples: Receiver<()>,
    told_of_readings: Instant,
    _seat: Seat,
}

/// Half of the port's connections, in all and for one address, so that open pages cannot keep a Stop out.
static SEATS: LazyLock<Seats> = LazyLock::new(|| Seats::new(MOST_CONNECTIONS / 2, MOST_CONNECTIONS_EACH / 2));

pub async fn events(State(gate): State<Gate>, visit: Visit) -> Response {
    if Person::of(&visit, &gate).is_none() {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    let Some(seat) = SEATS.take(Some(visit.peer.0).filter(|peer| !peer.to_canonical().is_loopback())) else {
        return StatusCode::SERVICE_UNAVAILABLE.into_response();
    };
    let engine = &gate.context().engine;
    let (state, writes, samples) = (engine.state_changes(), gate.changes(), engine.samples());
    let listener =
        Listener { visit, gate, state, writes, samples, told_of_readings: Instant::now(), _seat: seat };
    let news =
        stream::unfold(listener, |mut listener| async move { Some((listener.next().await?, listener)) });
    let words = stream::iter(["hello"]).chain(news).chain(stream::iter(["bye"]));
    let events = words.map(|word| Ok::<_, Infallible>(Event::default().data(word)));
    // Tells nginx not to hold it back.
    ([("x-accel-buffering", "no")], Sse::new(events)).into_response()
}

impl Listener {
    /// `None` once the session has ended, or the engine.
    async fn next(&mut self) -> Option<&'static str> {
        sleep(REST).await;
        let (samples, due) = (&mut self.samples, self.told_of_readings + READINGS_AT_MOST_EVERY);
        let readings = async {
            sleep_until(due).await;
            samples.changed().await
        };
        let word = tokio::select! {
            biased;
            _ = self.state.changed() => "state",
            _ = self.writes.changed() => "state",
            _ = readings => "readings",
            () = sleep(BEAT_EVERY) => "beat",
        };
        match word {
            "state" => [&mut self.state, &mut self.writes].into_iter().for_each(Receiver::mark_unchanged),
            "readings" => self.told_of_readings = Instant::now(),
            _ => {}
        }
        let is_open =
            self.gate.context().engine.is_running() && Person::of(&self.visit, &self.gate).is_some();
        is_open.then_some(word)
    }
}
