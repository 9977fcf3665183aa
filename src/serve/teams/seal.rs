//! Proof that the bot itself wrote something that comes back to it. A new secret voids every seal.

use headgate_site::TeamsBot;
use ring::hmac;
use serde::Serialize;

fn key(bot: &TeamsBot) -> hmac::Key {
    hmac::Key::new(hmac::HMAC_SHA256, format!("seal {} {}", bot.app_id, bot.secret.0).as_bytes())
}

fn bytes(facts: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(facts).expect("texts, ids and numbers are JSON")
}

pub fn of(bot: &TeamsBot, facts: &impl Serialize) -> String {
    hex::encode(hmac::sign(&key(bot), &bytes(facts)))
}

pub fn holds(seal: &str, bot: &TeamsBot, facts: &impl Serialize) -> bool {
    hex::decode(seal).is_ok_and(|tag| hmac::verify(&key(bot), &bytes(facts), &tag).is_ok())
}
