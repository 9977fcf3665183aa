//! Profiles from the command line, and a board that has timers of its own.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::harness::{Site, eventually};

const BUSY_UNIT: u8 = 6;
const HEAD: &str = "name = 'Test'\ntimezone = 'UTC'\n";

/// One relay of a Waveshare board on Modbus TCP, beside registers that all hold 250 and a busy unit.
struct Board {
    address: SocketAddr,
    /// When the timer runs out. An "off" clears it.
    timer: Arc<Mutex<Option<Instant>>>,
}

impl Board {
    /// `step` is how long its tenth of a second really lasts.
    fn new(step: Duration) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let board = Self { address: listener.local_addr().unwrap(), timer: Arc::default() };
        let timer = board.timer.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let mut frame = [0; 12];
                while stream.read_exact(&mut frame).is_ok() {
                    let reply = match frame[6] {
                        BUSY_UNIT => vec![frame[7] | 0x80, 6],
                        _ => answer(&frame[7..], &mut timer.lock(), step),
                    };
                    stream
                        .write_all(&[&frame[..5], &[reply.len() as u8 + 1, frame[6]], &reply].concat())
                        .ok();
                }
            }
        });
        board
    }

    fn bus(&self) -> String {
        format!("{HEAD}[bus.line]\nkind = 'modbus-tcp'\naddress = '{}'\n", self.address)
    }

    fn site(&self) -> Site {
        Site::with(&format!(
            "{}[board.relays]\nprofile = 'waveshare-modbus-relay'\nbus = 'line'\nunit = 1\n\
             [[output]]\nname = 'Valve'\nkind = 'valve'\nboard = 'relays'\nchannel = 1\n",
            self.bus()
        ))
    }
}

fn is_running(timer: Option<Instant>) -> bool {
    timer.is_some_and(|end| Instant::now() < end)
}

fn answer(request: &[u8], timer: &mut Option<Instant>, step: Duration) -> Vec<u8> {
    match *request {
        [1, ..] => return vec![1, 1, is_running(*timer).into()],
        [function @ (3 | 4), .., count] => {
            return [vec![function, 2 * count], [0, 250].repeat(count.into())].concat();
        }
        [5, 2, 0, high, low] => *timer = Some(Instant::now() + step * u16::from_be_bytes([high, low]).into()),
        [5, 0, 0, 0, 0] => *timer = None,
        _ => panic!("unexpected request {request:02x?}"),
    }
    request.to_vec()
}

#[test]
fn with_the_daemon_killed_and_never_restarted_the_board_closes_the_valve() {
    let board = Board::new(Duration::from_millis(100));
    let site = board.site();
    let daemon = site.start();
    let began = Instant::now();
    site.ok(&["on", "Valve", "--for", "5s"]);
    drop(daemon);
    assert!(is_running(*board.timer.lock()));
    eventually(|| !is_running(*board.timer.lock()));
    let closed = board.timer.lock().expect("nobody sent an off");
    assert!(closed >= began + Duration::from_secs(5));
}

#[test]
fn a_valve_whose_timer_runs_ten_times_too_long_is_closed_by_the_daemon() {
    let board = Board::new(Duration::from_secs(1));
    let site = board.site();
    let _daemon = site.start();
    site.ok(&["on", "Valve", "--for", "3s"]);
    let by_itself = board.timer.lock().unwrap();
    eventually(|| board.timer.lock().is_none());
    assert!(Instant::now() < by_itself);
}

#[test]
fn every_built_in_profile_can_be_added_to_a_site_file_as_it_is_printed() {
    let site = Site::with(HEAD);
    let listed = site.json(&["profiles", "--json"]);
    let names = listed.as_array().unwrap().iter().map(|profile| profile["name"].as_str().unwrap());
    let profiles: String = names.map(|name| site.ok(&["profiles", name])).collect();
    site.ok(&["apply", &site.file(&format!("{HEAD}{profiles}"))]);
    let exported = site.ok(&["export"]);
    assert!(exported.contains("[profile.my-shelly-gen2]"));
    site.ok(&["apply", &site.file(&exported)]);
    assert_eq!(site.ok(&["export"]), exported);
    assert!(site.run(&["profiles", "sdm12"]).err.contains("sdm120"));
}

#[test]
fn the_manuals_profiles_work_in_a_running_daemon() {
    let blocks = include_str!("../../docs/profiles.md").split("```toml\n").skip(1);
    let examples: String = blocks.map(|block| block.split("```").next().unwrap()).collect();
    let board = Board::new(Duration::ZERO);
    let site = Site::with(&board.bus());
    let _daemon = site.start();
    site.ok(&["apply", &site.file(&(board.bus() + &examples))]);
    let level = || site.run(&["call", "get_sensor_reading", r#"{"device_id":"Tank"}"#]).out;
    eventually(|| level().contains("0.25"));
}

#[test]
fn a_busy_probe_stores_no_value_and_is_not_taken_for_dry() {
    let probe = |name, unit| {
        format!(
            "[board.{name}]\nprofile = 'soil-dfrobot'\nbus = 'line'\nunit = {unit}\n\
             [[input]]\nname = '{name}'\nboard = '{name}'\nevery = '1s'\n\
             [[alarm]]\nname = '{name} dry'\nreading = '{name}.volumetric_water_content'\nbelow = 30\n"
        )
    };
    let board = Board::new(Duration::from_millis(100));
    let site = Site::with(&[board.bus(), probe("busy", BUSY_UNIT), probe("sound", 1)].concat());
    let _daemon = site.start();
    let status = || site.ok(&["status"]);
    eventually(|| ["sound dry", "device busy"].iter().all(|words| status().to_lowercase().contains(words)));
    assert!(!status().contains("busy dry"), "{}", status());
    let samples = |name: &str| {
        let detail = site.json(&["call", "get_sensor_detail", &format!(r#"{{"loc_id": "{name}"}}"#)]);
        detail["series"][0]["stats"]["count"].as_u64().unwrap_or(0)
    };
    assert!(samples("sound") > 0 && samples("busy") == 0);
}
