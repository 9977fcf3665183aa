use std::time::Duration;

use headgate_access::{self as access, Identity};
use headgate_control::{Commanded, Happening};
use headgate_hal::Hal;
use headgate_records::knowledge::Manual;
use headgate_store::audit::Door;
use headgate_store::{self as store, Folder, Store};
use headgate_tools::{Caller, Context, Gate, Settings};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const SITE: &str = r#"
name = "Test"
timezone = "Europe/Berlin"
latitude = 52.52
longitude = 13.40

[[place]]
name = "House 1"
kind = "facility"

[[place]]
name = "Bench A"
kind = "bay"
in = "House 1"

[board.relays]
profile = "sim-relays"

[board.air]
profile = "sim-air"

[[output]]
name = "Pump"
kind = "pump"
board = "relays"
channel = 1
lead = "50ms"
lag = "50ms"

[[output]]
name = "Valve A"
kind = "valve"
place = "Bench A"
board = "relays"
channel = 2
supply = "Pump"

[[output]]
name = "Valve B"
kind = "valve"
place = "House 1"
board = "relays"
channel = 3
supply = "Pump"
default_run = "5m"

[[output]]
name = "Lamp"
kind = "light"
board = "relays"
channel = 4

[[input]]
name = "House 1 air"
place = "House 1"
board = "air"
every = "1s"
"#;

static MANUAL: Manual = Manual::of(&[
    ("storage.md", "# Storage\n\n## Backup and restore\n\n`headgate restore` brings a backup back.\n"),
    ("outputs.md", "# Outputs\n\nEvery run has a deadline.\n"),
]);

pub struct Fixture {
    pub gate: Gate,
    pub directory: TempDir,
}

pub fn person() -> Caller {
    Caller { identity: Identity::admin(), door: Door::Cli }
}

fn open(directory: &TempDir, time_to_decide: Duration) -> Gate {
    let settings = Settings {
        manual: &MANUAL,
        listening_url: "http://127.0.0.1:5700".into(),
        time_to_decide,
        protocol: Default::default(),
    };
    let context = Context::running(Folder::new(directory.path()), settings, Hal::new).unwrap();
    // A test's own program has no command with which to be the child.
    Gate::new(Context { shrink_picture: headgate_records::picture::shrink, ..context })
}

impl Fixture {
    pub async fn new() -> Self {
        Self::with(SITE, Settings::DEFAULT_TIME_TO_DECIDE).await
    }

    pub async fn with(site: &str, time_to_decide: Duration) -> Self {
        let directory = TempDir::new().unwrap();
        let store = Store::create(&Folder::new(directory.path())).unwrap();
        store.write(|db| access::create_admin(db)).await.unwrap();
        drop(store);
        let fixture = Self { gate: open(&directory, time_to_decide), directory };
        fixture.apply(site).await;
        fixture
    }

    /// A clean shutdown, and a new daemon on the same folder.
    pub async fn restart(&mut self) {
        self.gate.context().engine.shut_down().await.unwrap();
        self.gate.context().store.flush().await.unwrap();
        self.gate = open(&self.directory, Settings::DEFAULT_TIME_TO_DECIDE);
    }

    /// A new daemon on the database as it lies on the disk now, with no shutdown and nothing flushed.
    pub fn after_a_power_cut(self) -> Self {
        self.after_a_power_cut_with(|_| ())
    }

    /// The same, with something done to the folder while no daemon runs.
    pub fn after_a_power_cut_with(self, meanwhile: impl FnOnce(&Folder)) -> Self {
        let directory = TempDir::new().unwrap();
        let [old, new] = [&self.directory, &directory].map(|at| Folder::new(at.path()).database());
        for suffix in ["", "-wal"] {
            std::fs::copy(format!("{}{suffix}", old.display()), format!("{}{suffix}", new.display()))
                .unwrap();
        }
        meanwhile(&Folder::new(directory.path()));
        Self { gate: open(&directory, Settings::DEFAULT_TIME_TO_DECIDE), directory }
    }

    pub async fn call(&self, caller: &Caller, tool: &str, arguments: Value) -> Value {
        let Value::Object(arguments) = arguments else { panic!("arguments are an object") };
        self.gate.call(caller.clone(), tool, arguments).await.body.into()
    }

    /// As a person, and it must work.
    pub async fn run(&self, tool: &str, arguments: Value) -> Value {
        let reply = self.call(&person(), tool, arguments).await;
        assert_eq!(reply["call_state"], "executed", "{reply}");
        reply
    }

    pub async fn apply(&self, site: &str) -> Value {
        self.run("apply_site", json!({ "text": site })).await
    }

    /// An assistant with every module.
    pub async fn assistant(&self) -> Caller {
        let name = uuid::Uuid::new_v4().to_string();
        self.key(json!({ "user": "admin", "name": name, "profile": "configuration" })).await
    }

    pub async fn key(&self, arguments: Value) -> Caller {
        let created = self.run("create_key", arguments).await;
        let identity = self.gate.context().access.authenticate(created["secret"].as_str().unwrap()).unwrap();
        Caller { identity, door: Door::McpHttp }
    }

    pub async fn decide(&self, caller: &Caller, decision: &str, pending: &Value) -> Value {
        let arguments = json!({ "decision": decision, "confirmation_id": pending["confirmation_id"] });
        self.call(caller, "respond_to_confirmation", arguments).await
    }

    /// The outputs that are told to be on.
    pub fn on(&self) -> Vec<String> {
        let engine = &self.gate.context().engine;
        let (controller, now) = (engine.controller(), engine.now().mono);
        let on = controller.site().outputs.iter().filter(|output| {
            controller.output_status(output.id, now).unwrap().commanded == Some(Commanded::On)
        });
        on.map(|output| output.name.to_string()).collect()
    }

    pub async fn wait_until_on(&self, names: &[&str]) {
        for _ in 0..2000 {
            if self.on() == names {
                return;
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        panic!("{:?} are on, not {names:?}", self.on());
    }

    /// The run log, oldest first, without the clock's alarms, which depend on the machine.
    pub async fn log(&self) -> Vec<String> {
        let store = &self.gate.context().store;
        store.flush().await.unwrap();
        let entries = store.read(|db| store::journal::recent(db, None, 1000)).await.unwrap();
        let events = entries
            .iter()
            .rev()
            .map(|entry| &entry.what)
            .filter(|what| !matches!(what, Happening::AlarmRaised(_)));
        events.map(Happening::to_string).collect()
    }
}
