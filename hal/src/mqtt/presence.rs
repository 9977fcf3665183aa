//! What the broker says of whether a device is there.

use std::sync::Arc;

use super::payload::{Heard, Names};
use crate::Fault;
use crate::profile::mqtt::{Mqtt, same_word};

pub(super) struct Presence {
    profile: Arc<Mqtt>,
    /// Each of the profile's presence topics, and whether it last said online.
    topics: Vec<(String, Option<bool>)>,
}

impl Presence {
    pub fn new(profile: &Arc<Mqtt>, names: &Names) -> Self {
        let topics = profile.presence.iter().map(|presence| (names.fill(&presence.topic), None)).collect();
        Self { profile: profile.clone(), topics }
    }

    pub fn topics(&self) -> impl Iterator<Item = &String> {
        self.topics.iter().map(|(topic, _)| topic)
    }

    /// Returns whether the message spoke of presence.
    pub fn hear(&mut self, message: &Heard) -> bool {
        let mut topics = self.topics.iter_mut().zip(&self.profile.presence);
        let Some(((_, said), words)) = topics.find(|((topic, _), _)| topic == message.topic()) else {
            return false;
        };
        let text = message.text(&words.path).unwrap_or_default();
        let is_presence = same_word(&text, &words.online) || same_word(&text, &words.offline);
        if is_presence {
            *said = Some(same_word(&text, &words.online));
        }
        is_presence
    }

    /// Offline if any topic says so, and online if all do.
    pub fn is_online(&self) -> Option<bool> {
        let said = || self.topics.iter().map(|(_, said)| *said);
        if said().any(|said| said == Some(false)) { Some(false) } else { said().min().flatten() }
    }

    /// The device has just spoken, whatever the broker said.
    pub fn overrule(&mut self) {
        self.topics.iter_mut().for_each(|(_, said)| _ = said.take_if(|online| !*online));
    }

    pub fn forget(&mut self) {
        self.topics.iter_mut().for_each(|(_, said)| *said = None);
    }
}

pub(super) fn offline() -> Fault {
    Fault::unreachable("the broker says that it is offline")
}
