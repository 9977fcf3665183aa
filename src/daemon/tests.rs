//! Starting and stopping, with a relay board on Modbus TCP that shows what reaches the wire.

mod board;

use std::fs;
use std::net::TcpListener;
use std::sync::Arc;

use board::play_board;
use headgate_serve::admin::Client;
use headgate_site::{Site, file};
use headgate_tool_tests::fixture::person;
use headgate_tools::Object;
use parking_lot::Mutex;
use serde_json::json;
use tempfile::TempDir;
use tokio::task::{JoinHandle, spawn_blocking};

use super::*;

const PUMP: u8 = 0b01;
const VALVE: u8 = 0b10;
const ANY_PORT: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(std::net::Ipv4Addr::LOCALHOST), 0);

struct Rig {
    folder: Folder,
    /// Each state that the coils have been in, a bit for each.
    coils: Arc<Mutex<Vec<u8>>>,
    board: JoinHandle<()>,
    _directory: TempDir,
}

impl Rig {
    /// The folder's path is too long for a socket address.
    async fn new(coils: u8) -> Self {
        let listener = tokio::net::TcpListener::bind(ANY_PORT).await.unwrap();
        let text = format!(
            r#"
            name = "Test"
            timezone = "Europe/Berlin"
            bus.cabinet = {{ kind = "modbus-tcp", address = "{}" }}
            board.relays = {{ profile = "modbus-coils", bus = "cabinet", unit = 1 }}
            output = [
                {{ name = "Pump", kind = "pump", board = "relays", channel = 1, lead = "50ms", lag = "50ms" }},
                {{ name = "Valve", kind = "valve", board = "relays", channel = 2, supply = "Pump" }},
            ]"#,
            listener.local_addr().unwrap()
        );
        let directory = TempDir::new().unwrap();
        let folder = Folder::new(directory.path().join("long".repeat(40)));
        initialise(folder.path(), &file::import(&text, &Site::default()).unwrap().site).unwrap();
        let coils = Arc::new(Mutex::new(vec![coils]));
        Self {
            folder,
            board: tokio::spawn(play_board(listener, coils.clone())),
            coils,
            _directory: directory,
        }
    }

    async fn start(&self, listen: SocketAddr) -> Result<Daemon, String> {
        Daemon::start(self.folder.clone(), listen, Hal::new).await.map_err(|error| error.to_string())
    }

    async fn watering(&self) -> Daemon {
        let daemon = self.start(ANY_PORT).await.unwrap();
        let arguments = json!({ "device_id": "Valve", "state": "on", "duration_minutes": 5 });
        let reply =
            daemon.gate().call(person(), "operate_device", serde_json::from_value(arguments).unwrap()).await;
        assert!(!reply.is_error(), "{}", reply.text);
        let pumping = async {
            while self.coils.lock().last() != Some(&(PUMP | VALVE)) {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(20), pumping).await.unwrap();
        daemon
    }

    fn assert_stopped_pump_first(&self) {
        let coils = self.coils.lock();
        assert!(coils.ends_with(&[PUMP | VALVE, VALVE, 0]), "{coils:?}");
        assert!(!self.folder.admin_socket().exists() && !self.folder.mcp_socket().exists());
        self.folder.lock().unwrap();
    }
}

#[tokio::test]
async fn a_daemon_replaces_stale_sockets_in_a_long_path_and_shuts_a_second_one_out() {
    let rig = Rig::new(0).await;
    fs::remove_file(rig.folder.last_good()).unwrap();
    for stale in [rig.folder.admin_socket(), rig.folder.mcp_socket()] {
        fs::write(stale, "").unwrap();
    }
    let daemon = rig.start(ANY_PORT).await.unwrap();
    assert_eq!(rig.folder.load_last_good().unwrap().outputs.len(), 2);
    assert!(rig.start(ANY_PORT).await.err().unwrap().starts_with("another Headgate process"));

    tokio::net::TcpStream::connect(daemon.url().strip_prefix("http://").unwrap()).await.unwrap();
    let mut client = Client::connect(&rig.folder).unwrap();
    let reply = spawn_blocking(move || client.call("list_keys", Object::new())).await.unwrap().unwrap();
    assert_eq!(reply["call_state"], "executed");
    daemon.shut_down().await.unwrap();
}

#[tokio::test]
async fn a_daemon_waits_for_a_command_that_has_the_folder() {
    let rig = Rig::new(0).await;
    let command = rig.folder.lock().unwrap();
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_millis(300));
        drop(command);
    });
    rig.start(ANY_PORT).await.unwrap().shut_down().await.unwrap();
}

#[tokio::test]
async fn shutting_down_stops_the_pump_and_then_closes_the_valve() {
    let rig = Rig::new(0).await;
    rig.watering().await.shut_down().await.unwrap();
    rig.assert_stopped_pump_first();
}

#[tokio::test]
async fn a_silent_board_fails_the_shutdown_only_if_something_had_been_on() {
    let (idle, watering) = (Rig::new(0).await, Rig::new(0).await);
    let daemons = (idle.start(ANY_PORT).await.unwrap(), watering.watering().await);
    idle.board.abort();
    watering.board.abort();
    let (idle, watering) = tokio::join!(daemons.0.shut_down(), daemons.1.shut_down());
    idle.unwrap();
    assert!(watering.unwrap_err().to_string().contains("Valve has not confirmed that it is off"));
}

#[tokio::test]
async fn outputs_go_safe_though_the_port_is_taken() {
    let (rig, taken) = (Rig::new(PUMP | VALVE).await, TcpListener::bind(ANY_PORT).unwrap());
    assert!(rig.start(taken.local_addr().unwrap()).await.err().unwrap().starts_with("cannot listen on"));
    rig.assert_stopped_pump_first();
}

#[tokio::test]
async fn outputs_go_safe_though_the_database_is_gone() {
    let rig = Rig::new(PUMP | VALVE).await;
    fs::remove_file(rig.folder.database()).unwrap();
    assert!(rig.start(ANY_PORT).await.err().unwrap().contains("holds no Headgate data"));
    rig.assert_stopped_pump_first();
}

#[test]
fn the_time_to_decide_is_whole_seconds_up_to_a_week() {
    assert_eq!(environment::seconds_to_decide("2").unwrap(), Duration::from_secs(2));
    for bad in ["", "0", "-1", "15m", "1.5", "604801"] {
        let error = environment::seconds_to_decide(bad).unwrap_err().to_string();
        assert!(error.starts_with("HEADGATE_MCP_CONFIRM_TTL_SEC is"), "{error}");
    }
}
