//! What anybody on the internet can send to a relay, and the ticket that a site is given.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use rustls::{ClientConfig, ClientConnection, RootCertStore};
use serde_json::json;
use tokio::io::AsyncReadExt;

use super::{Target, as_text, finish, texts};
use crate::handshake::{Greeting, PROTOCOL, Purpose, Verdict};
use crate::hello::{self, Wanted};
use crate::ticket::{Endpoint, SiteName, Ticket, Token};

pub const HANDSHAKE: Target = Target {
    name: "tunnel_handshake",
    check: handshake,
    seeds: || {
        let greeting = |(purpose, name): (_, &str)| {
            Greeting { purpose, token: Token([7; 32]), name: name.parse().unwrap() }.to_bytes()
        };
        [(Purpose::Link, "farm.test"), (Purpose::Probe, "gärtnerei.test")].map(greeting).into()
    },
    change: None,
};

pub const HELLO: Target = Target {
    name: "tls_hello",
    check: hello,
    seeds: || {
        let in_records = |whole: &[u8]| -> Vec<u8> {
            whole[5..]
                .chunks(50)
                .flat_map(|piece| [&[22, 3, 1, 0, piece.len() as u8], piece].concat())
                .collect()
        };
        vec![client_hello(b"h2"), client_hello(PROTOCOL), in_records(&client_hello(b"http/1.1"))]
    },
    change: None,
};

/// A name, an address, or the JSON inside a ticket.
pub const TICKET: Target = Target {
    name: "tunnel_ticket",
    check: |input| as_text(input, ticket),
    seeds: || {
        let (relay, bytes) = ("relay.test:8443".parse::<Endpoint>().unwrap(), "07".repeat(32));
        let inside = json!({ "name": "farm.test", "relay": relay, "fingerprint": bytes, "token": bytes });
        texts([&inside.to_string(), " Gärtnerei.Test. ", "밭。a", "[::1]:8443", "192.0.2.1:443"])
    },
    change: None,
};

fn client_hello(protocol: &[u8]) -> Vec<u8> {
    let builder = ClientConfig::builder_with_provider(headgate_net::tls::provider().into());
    let builder = builder.with_safe_default_protocol_versions().unwrap();
    let mut config = builder.with_root_certificates(RootCertStore::empty()).with_no_client_auth();
    config.alpn_protocols = vec![protocol.into()];
    let mut bytes = Vec::new();
    ClientConnection::new(Arc::new(config), "farm.test".try_into().unwrap())
        .unwrap()
        .write_tls(&mut bytes)
        .unwrap();
    bytes
}

/// It is logged, kept in a file, and looked up as it is spelt.
fn check_name(name: &SiteName) {
    let is_plain = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'-' | b'_');
    assert!(name.as_str().len() <= 253 && name.as_str().bytes().all(is_plain), "{name}");
    assert_eq!(name.as_str().parse::<SiteName>().unwrap(), *name);
}

fn handshake(input: &[u8]) -> bool {
    let verdict = finish(Verdict::read(&mut &input[..])).ok().map(|verdict| verdict as u8);
    assert_eq!(verdict, input.first().copied().filter(|byte| *byte <= 2));
    let mut rest = input;
    let read = finish(Greeting::read(&mut rest));
    assert!(input.len() - rest.len() <= 289);
    let Ok(greeting) = read else { return false };
    assert_eq!(input.len() - rest.len(), 34 + usize::from(input[33]));
    assert_eq!(greeting.to_bytes()[..33], input[..33]);
    assert_eq!(finish(Greeting::read(&mut &greeting.to_bytes()[..])).unwrap(), greeting);
    check_name(&greeting.name);
    true
}

fn hello(input: &[u8]) -> bool {
    let mut rest = input;
    let read = finish(hello::read(&mut rest));
    assert!(input.len() - rest.len() <= hello::LARGEST);
    let Ok(whole) = read else { return false };
    assert_eq!([&whole.bytes, rest].concat(), input);
    if let Wanted::Site(Some(name)) = &whole.wanted {
        check_name(name);
    }
    // Where the network cuts it must not change where it goes.
    let (early, late) = input.split_at(usize::from(input[input.len() - 1]) % input.len());
    let mut pieces = early.chain(late);
    let cut = finish(hello::read(&mut pieces)).unwrap();
    let (early, late) = pieces.into_inner();
    assert_eq!((cut.wanted, &[&cut.bytes, early, late].concat()[..]), (whole.wanted, input));
    true
}

fn ticket(text: &str) -> bool {
    let name = text.parse().inspect(check_name);
    let endpoint = text.parse().inspect(|read: &Endpoint| {
        assert_eq!(read.to_string().parse::<Endpoint>().unwrap(), *read);
    });
    let ticket = text.parse().or_else(|_| format!("hgr_{}", URL_SAFE_NO_PAD.encode(text)).parse());
    let ticket = ticket.inspect(|read: &Ticket| {
        check_name(&read.name);
        assert_eq!(read.expose().unwrap().parse::<Ticket>().unwrap(), *read);
    });
    name.is_ok() || endpoint.is_ok() || ticket.is_ok()
}
