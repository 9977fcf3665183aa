use fastrand::Rng;

use super::*;
use crate::handshake::{Greeting, Purpose};
use crate::ticket::Token;
use crate::{Endpoint, SiteName};

/// Noise, or `good` with bytes changed, cut off or added.
fn spoil(random: &mut Rng, good: &[u8]) -> Vec<u8> {
    let mut bytes = good.to_vec();
    for _ in 0..random.u8(1..4) {
        let at = random.usize(..=bytes.len());
        match random.u8(..8) {
            0 => random.fill(&mut bytes),
            1 => bytes.truncate(at),
            2 => bytes.extend((0..random.usize(..400)).map(|_| random.u8(..))),
            _ => bytes.get_mut(at).into_iter().for_each(|byte| *byte = random.u8(..)),
        }
    }
    bytes
}

#[tokio::test]
async fn any_bytes_make_an_error_or_the_greeting_that_they_spell() {
    let good = Greeting { purpose: Purpose::Link, token: Token([7; 32]), name: "farm.test".parse().unwrap() };
    assert_eq!(Greeting::read(&mut &good.to_bytes()[..]).await.unwrap(), good);
    let mut accepted = 0;
    for seed in 0..10_000 {
        let bytes = spoil(&mut Rng::with_seed(seed), &good.to_bytes());
        let mut rest = &bytes[..];
        let Ok(greeting) = Greeting::read(&mut rest).await else { continue };
        assert_eq!(bytes.len() - rest.len(), 34 + usize::from(bytes[33]), "seed {seed}");
        assert_eq!(greeting.to_bytes()[..33], bytes[..33], "seed {seed}");
        assert!(
            greeting
                .name
                .as_str()
                .bytes()
                .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'-' | b'_'))
        );
        assert_eq!(Greeting::read(&mut &greeting.to_bytes()[..]).await.unwrap(), greeting, "seed {seed}");
        accepted += 1;
    }
    assert!((1000..9000).contains(&accepted), "{accepted}");
}

#[tokio::test]
async fn any_bytes_make_an_error_or_a_hello_that_keeps_all_that_was_read() {
    let (good, mut accepted) = (client_hello("farm.test"), 0);
    for seed in 0..3000 {
        let bytes = spoil(&mut Rng::with_seed(seed), &good);
        let mut rest = &bytes[..];
        let Ok(hello) = hello::read(&mut rest).await else { continue };
        assert_eq!([&hello.bytes, rest].concat(), bytes, "seed {seed}");
        accepted += 1;
    }
    assert!((100..2900).contains(&accepted), "{accepted}");
}

#[tokio::test]
async fn a_hello_may_come_in_many_records_but_not_past_its_limit() {
    let in_records = |message: &[u8]| -> Vec<u8> {
        message.chunks(50).flat_map(|piece| [&[22, 3, 1, 0, piece.len() as u8], piece].concat()).collect()
    };
    let hello = hello::read(&mut &in_records(&client_hello("farm.test")[5..])[..]).await.unwrap();
    assert_eq!(hello.wanted, hello::Wanted::Site("farm.test".parse().ok()));

    let large = in_records(&[&[1, 0, 0xf0, 0], &[0; 0xf000][..]].concat());
    let mut rest = &large[..];
    assert!(hello::read(&mut rest).await.is_err());
    assert_eq!(large.len() - rest.len(), hello::LARGEST);
}

#[test]
fn names_addresses_and_tickets_are_read_as_people_paste_them() {
    assert_eq!(" Gärtnerei.Example. ".parse::<SiteName>().unwrap().as_str(), "xn--grtnerei-0za.example");
    for bad in ["", "https://a.test", "a.test:443", "192.0.2.1", "*.a.test", "a..test", &"a.".repeat(200)] {
        assert!(bad.parse::<SiteName>().is_err(), "{bad}");
    }
    for (text, full) in [("R.test", "r.test:443"), ("[::1]", "[::1]:443"), ("[::1]:8443", "[::1]:8443")] {
        assert_eq!(text.parse::<Endpoint>().unwrap().to_string(), full);
    }
    assert!(["r.test:0", "https://r.test", "::1"].iter().all(|bad| bad.parse::<Endpoint>().is_err()));

    let scratch = tempfile::tempdir().unwrap();
    let ticket = hub::add(&Folder::new(scratch.path()), "a.test".parse().unwrap(), None, None).unwrap();
    let word = ticket.expose().unwrap();
    assert_eq!(format!("\u{feff}{}\r\n{}\r\n", &word[..70], &word[70..]).parse::<Ticket>().unwrap(), ticket);
    assert!(word[..word.len() - 4].parse::<Ticket>().is_err());
    assert_eq!(ticket.url(), "https://a.test");
}
