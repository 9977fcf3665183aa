use super::{import, load};
use crate::file::export;
use crate::{Site, diff};

const BASE: &str = r#"
name = "Hill & Dale"
timezone = "UTC"
bus.broker = { kind = "mqtt", url = "mqtt://broker.example" }
bus.cabinet = { kind = "modbus-tcp", address = "cabinet.example" }
board.air = { profile = "sim-air" }
input = [{ name = "No. 1", board = "air" }]
"#;

const FULL: &str = r#"
publish = { bus = "Broker", discovery_prefix = "ha" }
alarm = [
  { name = "Frost", reading = "no. 1 . Temperature", below = -0.5, above = 35, delay = "5m", hysteresis = 1, latch = true, severity = "critical" },
  { name = "Damp", reading = "No. 1.humidity", above = 95 },
]
notify = [
  { name = "A", kind = "webhook", url = "https://a.example/h", secret = "s", header = "X-Key: k", events = "alarms" },
  { name = "B", kind = "ntfy", url = "https://b.example/topic", token = "tk", severity = "warning" },
  { name = "C", kind = "mqtt", bus = "broker", topic = "farm/news" },
]
"#;

#[test]
fn everything_survives_an_export_and_a_rename_keeps_its_id() {
    let site = load(&format!("{BASE}{FULL}"), &Site::default());
    assert_eq!(site.publishing.as_ref().unwrap().topic, "headgate/hill-dale");
    assert_eq!(load(&export(&site), &site), site);
    let edited =
        FULL.replace("Frost", "Cold").replace("\"A\"", "\"Z\"").replace("95", "90").replace("/topic", "/new");
    let edited = load(
        &format!("{BASE}{}", edited.replace("discovery_prefix = \"ha\"", "home_assistant = false")),
        &site,
    );
    assert_eq!(load(&export(&edited), &edited), edited);
    assert_eq!(
        diff(&site, &edited).iter().map(ToString::to_string).collect::<Vec<_>>(),
        [
            r#"changed site "Hill & Dale": publish.home_assistant from true to false"#,
            r#"changed site "Hill & Dale": publish.discovery_prefix from "ha" to (not set)"#,
            r#"renamed alarm "Frost" to "Cold""#,
            r#"changed alarm "Damp": above from 95.0 to 90.0"#,
            r#"renamed target "A" to "Z""#,
            r#"changed target "B": url from (hidden) to (hidden)"#,
        ]
    );
}

#[test]
fn each_mistake_is_named_and_repeats_no_secret() {
    let alarm = |keys| format!("alarm = [{{ name = 'A', {keys} }}]");
    let notify = |keys| format!("notify = [{{ name = 'A', {keys} }}]");
    for (text, cause) in [
        (alarm("reading = 'No. 1', above = 1"), "measures more than one thing"),
        (alarm("reading = 'No. 1.temprature', above = 1"), "temperature"),
        (alarm("reading = 'No. 2.humidity', above = 1"), "no input called \"No. 2\""),
        (alarm("reading = 'No. 1.humidity'"), "no threshold"),
        (alarm("reading = 'No. 1.humidity', above = nan"), "cannot be"),
        (alarm("reading = 'No. 1.humidity', above = 1, below = 2"), "higher than"),
        (alarm("reading = 'No. 1.humidity', above = 2, below = 1, hysteresis = 1"), "spans all"),
        (notify("kind = 'webhook', url = 'a.example/SECRET'"), "not an http"),
        (notify("kind = 'webhook', url = 'http://a.example', header = 'Bearer SECRET'"), "not a header"),
        (notify("kind = 'webhook', url = 'http://a.example', header = 'Host: SECRET'"), "not a header"),
        (notify("kind = 'ntfy', url = 'https://SECRET.example/'"), "address of a topic"),
        (notify("kind = 'mqtt', bus = 'cabinet', topic = 'a'"), "not an MQTT bus"),
        ("publish = { bus = 'broker', topic = 'a/#' }".to_owned(), "wildcards"),
    ] {
        let mistakes = import(&format!("{BASE}{text}"), &Site::default()).unwrap_err();
        let said = mistakes.to_string();
        assert!(
            mistakes.found.len() == 1 && said.contains(cause) && !said.contains("SECRET"),
            "{text}: {said}"
        );
    }
    let fahrenheit =
        import(&format!("{BASE}{}", alarm("reading = 'No. 1.temperature', above = 95")), &Site::default());
    assert!(fahrenheit.unwrap().warnings[0].to_string().contains("from -40 to 80 °C"));
}
