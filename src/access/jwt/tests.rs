use std::time::Duration;

use serde_json::{Value, json};

use super::published::Kept;
use super::testing::Signer;
use super::*;

fn check(token: &str, signer: &Signer) -> Result<(), JwtError> {
    let expected = Expected {
        issuer: "https://login.example",
        audience: "site",
        now: Timestamp::constant(1000, 0),
        leeway: super::issuer::LEEWAY,
    };
    Unverified::parse(token, expected)?
        .verify::<Value>(&serde_json::from_value(signer.key_set()).unwrap())
        .map(drop)
}

fn claims_with(name: &str, value: Value) -> Value {
    let mut claims = json!({ "iss": "https://login.example", "aud": "site", "exp": 2000 });
    claims[name] = value;
    claims
}

#[test]
fn every_registered_claim_is_checked() {
    let signer = Signer::new("1");
    for (name, value, verdict) in [
        ("aud", json!(["other", "site"]), Ok(())),
        ("aud", json!("site/"), Err(JwtError::Audience("site".into()))),
        ("aud", Value::Null, Err(JwtError::Malformed)),
        ("iss", json!("https://login.example/"), Err(JwtError::Issuer)),
        ("exp", json!(941), Ok(())),
        ("exp", json!(940), Err(JwtError::Time)),
        ("exp", Value::Null, Err(JwtError::Malformed)),
        ("nbf", json!(1060), Ok(())),
        ("nbf", json!(1061), Err(JwtError::Time)),
    ] {
        assert_eq!(check(&signer.sign(&claims_with(name, value)), &signer), verdict, "{name}");
    }
}

#[test]
fn only_the_published_key_with_its_own_algorithm_signs() {
    let (signer, claims) = (Signer::new("1"), claims_with("sub", json!("kim")));
    assert_eq!(check(&signer.sign_with(&json!({ "alg": "ES256" }), &claims), &signer), Ok(()));
    assert_eq!(check(&Signer::new("1").sign(&claims), &signer), Err(JwtError::Signature));
    assert_eq!(check(&Signer::new("2").sign(&claims), &signer), Err(JwtError::UnknownKey));
    for algorithm in ["none", "HS256", "RS256", "ES384"] {
        assert_eq!(
            check(&signer.sign_with(&json!({ "alg": algorithm }), &claims), &signer),
            Err(JwtError::Signature)
        );
    }
    let critical = signer.sign_with(&json!({ "alg": "ES256", "crit": ["b64"] }), &claims);
    for malformed in ["", ".", "..", "a.b.c", &critical] {
        assert_eq!(check(malformed, &signer), Err(JwtError::Malformed));
    }
}

#[tokio::test(start_paused = true)]
async fn a_copy_bridges_an_outage_for_a_while_and_the_issuer_is_not_pestered() {
    let (kept, minute) = (Kept::default(), Duration::from_mins(1));
    let get = async |fresh_for, answer: Result<u8, &str>| {
        kept.get(fresh_for, 15 * minute, async { answer.map_err(str::to_owned) }).await.map(|copy| *copy)
    };
    assert_eq!(get(minute, Ok(1)).await, Ok(1));
    assert_eq!(get(Duration::ZERO, Ok(2)).await, Ok(1));
    tokio::time::advance(14 * minute).await;
    assert_eq!(get(minute, Err("down")).await, Ok(1));
    tokio::time::advance(minute).await;
    assert_eq!(get(minute, Err("down")).await, Err("down".into()));
    tokio::time::advance(minute).await;
    assert_eq!(get(minute, Ok(3)).await, Ok(3));
}
