//! A site whose relays outlive the daemon, and are watched from outside it.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::json;
use tokio::runtime::Runtime;

use crate::board::play_board;
use crate::harness::Site;

pub const VALVE: u8 = 0b01;
pub const DRIP: u8 = 0b10;

pub struct Cabinet {
    pub site_file: String,
    history: Arc<Mutex<Vec<u8>>>,
    _board: Runtime,
}

impl Cabinet {
    pub fn new() -> Self {
        let (board, history) = (Runtime::new().unwrap(), Arc::new(Mutex::new(vec![0])));
        let listener = board.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let site_file = format!(
            r#"
            name = "Test"
            timezone = "UTC"
            bus.cabinet = {{ kind = "modbus-tcp", address = "{}" }}
            board.relays = {{ profile = "modbus-coils", bus = "cabinet", unit = 1 }}
            output = [
                {{ name = "Valve", kind = "valve", board = "relays", channel = 1 }},
                {{ name = "Drip", kind = "valve", board = "relays", channel = 2 }},
            ]
            "#,
            listener.local_addr().unwrap()
        );
        board.spawn(play_board(listener, history.clone()));
        Self { site_file, history, _board: board }
    }

    /// A bit for each coil that is on.
    pub fn coils(&self) -> u8 {
        *self.history.lock().last().unwrap()
    }

    pub fn openings(&self, coil: u8) -> usize {
        self.history.lock().windows(2).filter(|states| !states[0] & states[1] & coil != 0).count()
    }
}

pub fn create_key(site: &Site, name: &str) -> String {
    site.ok(&["key", "create", "--user", "admin", "--name", name])
}

/// Returns the request's id.
pub fn ask_for_the_valve(site: &Site, key: &str) -> String {
    let pending = site.ask(
        key,
        "operate_device",
        json!({ "device_id": "Valve", "state": "on", "duration_minutes": 5 }),
    );
    pending["confirmation_id"].as_str().unwrap_or_else(|| panic!("{pending}")).to_owned()
}
