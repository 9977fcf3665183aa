//! What goes into a message, and what is taken out of one.

use std::cell::OnceCell;

use rumqttc::Publish;
use serde_json::Value;

use crate::profile::mqtt::{CHANNEL, Message, TOPIC};

/// A message that has come. It is parsed at most once, and only if somebody wants it.
pub(crate) struct Heard {
    message: Publish,
    json: OnceCell<Option<Value>>,
}

impl Heard {
    pub fn new(message: Publish) -> Self {
        Self { message, json: OnceCell::new() }
    }

    pub fn topic(&self) -> &str {
        &self.message.topic
    }

    /// Whether the broker had kept it from some earlier time.
    pub fn is_retained(&self) -> bool {
        self.message.retain
    }

    /// The value at a path like `a.b.0`, as text. The empty path is the whole payload.
    pub fn text(&self, path: &str) -> Option<String> {
        let whole = || {
            String::from_utf8_lossy(&self.message.payload).trim_start_matches('\u{feff}').trim().to_owned()
        };
        if path.is_empty() {
            return Some(whole()).filter(|text| !text.is_empty());
        }
        let root = self.json.get_or_init(|| serde_json::from_str(&whole()).ok()).as_ref()?;
        let found = path.split('.').try_fold(root, |value, key| match value {
            Value::Array(items) => items.get(key.parse::<usize>().ok()?),
            _ => value.get(key),
        })?;
        Some(found.as_str().map_or_else(|| found.to_string(), str::to_owned))
    }
}

/// One channel of one device.
#[derive(Clone)]
pub(crate) struct Names {
    pub device: String,
    pub channel: u16,
}

impl Names {
    /// The user's text goes in last, so that it is never taken for a placeholder.
    pub fn fill(&self, template: &str) -> String {
        template.replace(CHANNEL, &self.channel.to_string()).replace(TOPIC, &self.device)
    }

    /// In a JSON payload the device's name stays text.
    pub fn message(&self, Message { topic, payload }: &Message) -> Message {
        let is_json = payload.starts_with("{\"") || payload.starts_with("{ ") || payload.starts_with('[');
        let device = if is_json {
            self.device.replace('\\', "\\\\").replace('"', "\\\"")
        } else {
            self.device.clone()
        };
        Message { topic: self.fill(topic), payload: Self { device, ..*self }.fill(payload) }
    }
}
