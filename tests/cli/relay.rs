//! A relay and a site, each in a process of its own.

use std::net::SocketAddr;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::net::TcpSocket;

use crate::cabinet::{Cabinet, VALVE};
use crate::harness::{Process, Site, eventually};

struct Pair {
    relay: Site,
    site: Site,
    address: SocketAddr,
    /// Keeps the port from other tests while the relay is down.
    _reserved: TcpSocket,
}

impl Pair {
    fn new(site_file: &str) -> Self {
        let reserved = TcpSocket::new_v4().unwrap();
        reserved.set_reuseaddr(true).unwrap();
        reserved.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let address = reserved.local_addr().unwrap();
        Self { relay: Site::empty(), site: Site::with(site_file), address, _reserved: reserved }
    }

    fn start_relay(&self) -> Process {
        let mut command = self.relay.command(&["relay", "--listen", &self.address.to_string()]);
        let relay = Process(command.stderr(Stdio::null()).spawn().unwrap());
        eventually(|| std::net::TcpStream::connect(self.address).is_ok());
        relay
    }

    fn add(&self) -> String {
        self.relay.ok(&["relay", "add", "localhost", "--address", &self.address.to_string()])
    }

    fn own_certificate(&self, name: &str) -> String {
        let made = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
        let path = self.site.data().join("public.pem");
        std::fs::write(&path, made.cert.pem() + &made.key_pair.serialize_pem()).unwrap();
        path.display().to_string()
    }

    fn join(&self, ticket: &str, name: &str) -> crate::harness::Ran {
        let pem = self.own_certificate(name);
        self.site.run(&["relay", "join", ticket, "--certificate", &pem, "--key", &pem])
    }

    /// The links of the chain that need mending, for a visitor who trusts the site's certificate.
    fn broken(&self) -> Vec<String> {
        let mut command = self.site.command(&["relay", "check", "--json"]);
        let output = command.env("SSL_CERT_FILE", self.site.data().join("public.pem")).output().unwrap();
        let findings: Vec<Value> = serde_json::from_slice(&output.stdout).unwrap();
        let mut doctor = self.site.command(&["doctor", "--json"]);
        let doctor = doctor.env("SSL_CERT_FILE", self.site.data().join("public.pem")).output().unwrap();
        let checkup: Value = serde_json::from_slice(&doctor.stdout).unwrap();
        let of_relay = checkup["findings"].as_array().unwrap().iter().filter(|it| it["check"] == "relay");
        assert_eq!(of_relay.count(), findings.len());
        let broken = findings.iter().filter(|finding| !finding["mend"].is_null());
        let broken: Vec<_> = broken.map(|finding| finding["link"].as_str().unwrap().to_owned()).collect();
        assert_eq!((findings.len(), output.status.success()), (3, broken.is_empty()));
        broken
    }
}

#[test]
fn with_the_relay_killed_mid_run_the_valve_closes_on_time_and_the_tunnel_is_back_within_5_s() {
    let cabinet = Cabinet::new();
    let pair = Pair::new(&cabinet.site_file);
    let (relay, _daemon) = (pair.start_relay(), pair.site.start());
    assert_eq!(pair.join(&pair.add(), "localhost").code, 0);
    eventually(|| pair.broken().is_empty());

    // Long enough for the pause between dials to reach its longest.
    let (run, asked) = (Duration::from_secs(5), Instant::now());
    pair.site.ok(&["on", "Valve", "--for", "5s"]);
    let opened = Instant::now();
    drop(relay);
    assert_eq!((cabinet.coils(), pair.broken()), (VALVE, vec!["tunnel".to_owned()]));
    eventually(|| cabinet.coils() == 0);
    assert!(
        asked.elapsed() >= run && opened.elapsed() < run + Duration::from_secs(1),
        "{:?}",
        opened.elapsed()
    );

    let (_relay, returned) = (pair.start_relay(), Instant::now());
    eventually(|| pair.broken().is_empty());
    assert!(returned.elapsed() < Duration::from_secs(5), "{:?}", returned.elapsed());
    assert_eq!(cabinet.openings(VALVE), 1);
}

#[test]
fn a_site_is_enrolled_renewed_and_revoked_with_no_restart_and_its_ticket_stays_out_of_the_export() {
    let pair = Pair::new(crate::harness::SITE);
    let (exported, ticket, _relay) = (pair.site.ok(&["export"]), pair.add(), pair.start_relay());
    let cut = pair.join(&ticket[..100], "localhost");
    assert!(cut.err.contains("cut short") && !cut.err.contains(&ticket[..100]), "{cut:?}");
    assert!(pair.join(&ticket, "other.test").err.contains("is not a certificate for localhost"));
    assert_eq!(pair.join(&ticket, "localhost").code, 0);
    assert_eq!((pair.broken(), pair.site.ok(&["export"])), (vec!["tunnel".to_owned()], exported));

    let _daemon = pair.site.start();
    eventually(|| {
        pair.broken().is_empty() && pair.relay.json(&["relay", "list", "--json"])[0]["linked"] == true
    });
    pair.own_certificate("localhost");
    eventually(|| pair.broken().is_empty());

    pair.relay.ok(&["relay", "revoke", "localhost"]);
    assert_eq!(pair.broken(), ["tunnel"]);
    assert!(pair.join(&ticket, "localhost").err.contains("revoked"));
    assert_eq!(pair.join(&pair.add(), "localhost").code, 0);
    eventually(|| pair.broken().is_empty());
}
