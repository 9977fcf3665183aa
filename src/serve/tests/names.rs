use http::HeaderMap;
use http::header::{HOST, ORIGIN};

use crate::Address;

const LOOPBACK: &str = "127.0.0.1:5700";
const ONE_INTERFACE: &str = "192.0.2.7:5700";
const EVERYWHERE: &str = "0.0.0.0:5700";

fn address(listen: &str) -> Address {
    Address { machine: "pi".into(), ..Address::new(listen.parse().unwrap()) }
}

fn allows(listen: &str, hosts: &[&str], origins: &[&str]) -> bool {
    let named = hosts.iter().map(|host| (HOST, host)).chain(origins.iter().map(|origin| (ORIGIN, origin)));
    let headers: HeaderMap = named.map(|(name, value)| (name, value.parse().unwrap())).collect();
    address(listen).check(&headers, Some("https://Farm.example.org/headgate")).is_ok()
}

#[test]
fn only_loopback_is_served_without_tls() {
    let urls =
        [LOOPBACK, "[::1]:80", ONE_INTERFACE, EVERYWHERE, "[::]:1"].map(|listen| address(listen).url());
    let expected = [
        "http://127.0.0.1:5700",
        "http://[::1]:80",
        "https://192.0.2.7:5700",
        "https://pi:5700",
        "https://pi:1",
    ];
    assert_eq!(urls, expected);
}

#[test]
fn a_host_is_one_of_our_names_exactly() {
    let cases = [
        (["localhost", "LOCALHOST:9000", "127.0.0.1:5700", "[::1]:5700", "farm.example.org"], [true; 3]),
        (
            ["192.0.2.7:5700", "192.0.2.7", "192.0.2.7:443", "192.0.2.7:1", "192.0.2.7:80"],
            [false, true, true],
        ),
        (["192.0.2.8", "[2001:db8::1]:5700", "pi", "Pi:5700", "pi.local:5700"], [false, false, true]),
        (
            ["localhost.example", "127.0.0.1.example", "pi.example", "xpi", "farm.example.org.example"],
            [false; 3],
        ),
        (["", "localhost@example", "example@localhost", "localhost:x", "myfarm.example.org"], [false; 3]),
    ];
    for (hosts, expected) in cases {
        for host in hosts {
            let allowed = [LOOPBACK, ONE_INTERFACE, EVERYWHERE].map(|listen| allows(listen, &[host], &[]));
            assert_eq!(allowed, expected, "{host}");
        }
    }
    assert!(!allows(LOOPBACK, &[], &[]));
    assert!(!allows(LOOPBACK, &["localhost", "example"], &[]));
}

#[test]
fn an_origin_is_the_public_url_or_the_address_that_was_called() {
    let public = "https://farm.example.org";
    for origin in ["http://127.0.0.1:5700", "http://localhost:5700", public, "https://farm.example.org:443"] {
        assert!(allows(LOOPBACK, &[LOOPBACK], &[origin]), "{origin}");
    }
    for origin in [
        "null",
        "",
        "http://localhost:3000",
        "https://localhost:5700",
        "http://127.0.0.1.example:5700",
        "http://farm.example.org",
        "https://farm.example.org:8443",
        "https://farm.example.org.example",
    ] {
        assert!(!allows(LOOPBACK, &[LOOPBACK], &[origin]), "{origin}");
        assert!(!allows(LOOPBACK, &["farm.example.org"], &[public, origin]), "{origin}");
    }
    assert!(allows(EVERYWHERE, &[ONE_INTERFACE], &["https://192.0.2.7:5700"]));
    assert!(!allows(EVERYWHERE, &[ONE_INTERFACE], &["https://192.0.2.8:5700"]));
}
