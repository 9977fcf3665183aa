//! `[[notify]]` and `[publish]`. No mistake repeats an address or a token.

use headgate_hal::Link;
use url::Url;

use super::names::Names;
use super::settings::{Settings, Value, array, string};
use super::table::{Field, Table};
use super::{alarms, boards};
use crate::{
    Bus, Channel, Hidden, Interest, Name, Publishing, Recipient, RecipientId, Severity, Site, parse_header,
    parse_ntfy,
};

const MOST_RECIPIENTS: usize = 32;
const LONGEST_TOPIC: usize = 500;
const DISCOVERY: &str = "homeassistant";
const KEYS: &[&str] =
    &["name", "kind", "events", "severity", "url", "secret", "header", "token", "bus", "topic"];
/// They frame or sign the request.
const OWN_HEADERS: &[&str] =
    &["host", "content-length", "content-type", "transfer-encoding", "connection", "x-headgate-signature"];

type ReadChannel = fn(&Table, &Names<Bus>) -> Option<Channel>;
const KINDS: &[(&str, ReadChannel)] =
    &[(Channel::WEBHOOK, webhook), (Channel::NTFY, ntfy), (Channel::MQTT, mqtt)];

pub fn recipients(file: &Table, buses: &Names<Bus>, current: &Site) -> Vec<Recipient> {
    let mut names = Names::<()>::new("target");
    let tables = names.declare_all(file.tables("notify", "this target", KEYS, MOST_RECIPIENTS));
    let mut spare: Vec<_> = current.recipients.iter().collect();
    let recipient = |(name, table): (Name, Table)| {
        let events = table.get("events").map_or(Interest::ALL.to_vec(), events);
        let severity = alarms::severity(&table).unwrap_or(Severity::Info);
        let channel = table.need("kind", "\"ntfy\"")?.one_of(KINDS)?(&table, buses)?;
        // A target that is only renamed keeps what waits for it.
        let kept = spare
            .iter()
            .position(|old| old.name.matches(&name))
            .or_else(|| spare.iter().position(|old| !names.has(&old.name) && old.channel == channel));
        let id = kept.map_or_else(RecipientId::random, |at| spare.remove(at).id);
        Some(Recipient { id, name, channel, events, severity })
    };
    tables.into_iter().filter_map(recipient).collect()
}

fn events(field: Field) -> Vec<Interest> {
    let words = Interest::ALL.map(|interest| (interest.word(), interest));
    let items = field.list(10);
    if items.is_empty() {
        field.at.warn("with no `events`, this target is told nothing", "Remove the key to send it all.");
    }
    let chosen: Vec<_> = items.into_iter().filter_map(|item| item.one_of(&words)).collect();
    Interest::ALL.into_iter().filter(|interest| chosen.contains(interest)).collect()
}

fn webhook(table: &Table, _: &Names<Bus>) -> Option<Channel> {
    table.only_for("ntfy", &["token"]);
    table.only_for("MQTT", &["bus", "topic"]);
    let is_header =
        |line: &str| parse_header(line).is_some_and(|(name, _)| !OWN_HEADERS.contains(&name.as_str()));
    let header = table.get("header").and_then(|field| {
        hidden(field, is_header, "a header that can be set", "\"Authorization: Bearer TOKEN\"")
    });
    let secret = table.get("secret").and_then(Field::text).map(|secret| Hidden(secret.to_owned()));
    const EXAMPLE: &str = "\"https://example.org/hook\"";
    let url = hidden(table.need("url", EXAMPLE)?, is_web, "an http or https address", EXAMPLE)?;
    Some(Channel::Webhook { url, secret, header })
}

fn ntfy(table: &Table, _: &Names<Bus>) -> Option<Channel> {
    table.only_for("a webhook", &["secret", "header"]);
    table.only_for("MQTT; an ntfy topic is the end of `url`", &["bus", "topic"]);
    let is_token = |token: &str| token.chars().all(|c| c.is_ascii_graphic());
    let token = table.get("token").and_then(|field| hidden(field, is_token, "an access token", "\"tk_…\""));
    const EXAMPLE: &str = "\"https://ntfy.sh/your-topic\"";
    let is_topic = |url: &str| is_web(url) && parse_ntfy(url).is_some();
    let url = hidden(table.need("url", EXAMPLE)?, is_topic, "the address of a topic", EXAMPLE)?;
    Some(Channel::Ntfy { url, token })
}

fn mqtt(table: &Table, buses: &Names<Bus>) -> Option<Channel> {
    table.only_for("a webhook or ntfy", &["url", "secret", "header", "token"]);
    let topic = table.need("topic", "\"headgate/notices\"").and_then(topic);
    Some(Channel::Mqtt { bus: broker(table, buses)?, topic: topic? })
}

fn is_web(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
}

fn hidden(field: Field, is_right: impl Fn(&str) -> bool, what: &str, example: &str) -> Option<Hidden> {
    match field.text()? {
        text if is_right(text) => Some(Hidden(text.to_owned())),
        _ => field
            .at
            .refuse(format_args!("`{}` is not {what}", field.key), format_args!("Write it like {example}.")),
    }
}

fn broker(table: &Table, buses: &Names<Bus>) -> Option<Name> {
    let field = table.need("bus", "\"broker\"")?;
    match buses.resolve(field)? {
        Bus { name, link: Link::Mqtt { .. } } => Some(name.clone()),
        Bus { name, .. } => {
            field.at.refuse(format_args!("\"{name}\" is not an MQTT bus"), "Name one that is.")
        }
    }
}

fn topic(field: Field) -> Option<String> {
    match boards::topic(field)? {
        topic if topic.starts_with('$') => {
            field.cannot_be(&topic, "Topics that start with $ are the broker's own.")
        }
        topic if topic.len() > LONGEST_TOPIC => {
            field.cannot_be(&topic, format_args!("Keep to {LONGEST_TOPIC} bytes."))
        }
        topic => Some(topic),
    }
}

pub fn publishing(file: &Table, buses: &Names<Bus>, site: &Site) -> Option<Publishing> {
    let table =
        file.get("publish")?.table("`publish`", &["bus", "topic", "home_assistant", "discovery_prefix"])?;
    let discovers = table.get("home_assistant").and_then(Field::flag).unwrap_or(true);
    if !discovers {
        table.only_for("home_assistant = true", &["discovery_prefix"]);
    }
    let prefix = table.get("discovery_prefix").and_then(topic).unwrap_or_else(|| DISCOVERY.to_owned());
    let topic = table.get("topic").and_then(topic).unwrap_or_else(|| usual_topic(&site.name));
    Some(Publishing { bus: broker(&table, buses)?, topic, discovery: discovers.then_some(prefix) })
}

/// Named after the site, so that several sites can share a broker.
fn usual_topic(site: &Name) -> String {
    let name = site.as_str().to_lowercase();
    let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    format!("headgate/{}", if words.is_empty() { "site".to_owned() } else { words.join("-") })
}

pub fn describe_recipient(recipient: &Recipient) -> Settings {
    let hidden = |value: Option<&Hidden>| value.map(|value| Value::Secret(string(&value.0)));
    let kind = Settings::default().text("kind", Some(recipient.channel.word()));
    let channel = match &recipient.channel {
        Channel::Webhook { url, secret, header } => kind
            .put("url", hidden(Some(url)), false)
            .put("secret", hidden(secret.as_ref()), false)
            .put("header", hidden(header.as_ref()), false),
        Channel::Ntfy { url, token } => {
            kind.put("url", hidden(Some(url)), false).put("token", hidden(token.as_ref()), false)
        }
        Channel::Mqtt { bus, topic } => kind.text("bus", Some(bus)).text("topic", Some(topic)),
    };
    let events = array(recipient.events.iter().map(|interest| interest.word()));
    channel.put("events", Some(Value::Plain(events)), recipient.events == Interest::ALL).text_or_default(
        "severity",
        recipient.severity.word(),
        recipient.severity == Severity::Info,
    )
}

/// Its keys stand at the top of the file, as `publish.bus` and so on.
pub fn describe_publishing(general: Settings, site: &Site) -> Settings {
    let Some(Publishing { bus, topic, discovery }) = &site.publishing else { return general };
    let prefix = discovery.as_ref().map(|prefix| Value::Plain(string(prefix)));
    general
        .text("publish.bus", Some(bus))
        .text("publish.topic", Some(topic))
        .put(
            "publish.home_assistant",
            Some(Value::Plain(discovery.is_some().to_string())),
            discovery.is_some(),
        )
        .put("publish.discovery_prefix", prefix, discovery.as_deref() == Some(DISCOVERY))
}
