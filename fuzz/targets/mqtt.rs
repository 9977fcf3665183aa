//! What a device, or anyone else on its broker, publishes. Every built-in MQTT profile reads each payload.

use headgate_hal::{Fault, Meaning, Profile};
use serde_json::Value;

use super::{Target, texts};
use crate::mutate;

pub const PAYLOAD: Target = Target {
    name: "mqtt_payload",
    check: payload,
    seeds: || {
        texts([
            r#"{"temperature":21.46,"humidity":"55"}"#,
            r#"{"deduplicationId":"7","object":{"temperature":-3,"humidity":9.9e1}}"#,
            r#"{"DS18B20":{"Id":"01","Temperature":18.5},"TempUnit":"C"}"#,
            r#"{"id":1,"result":{"id":0,"output":true}}"#,
            r#"{"state":"ON","brightness":127}"#,
            r#"{"state":"OFF","flow":0.4,"battery":80,"current_device_status":"water_leakage"}"#,
            r#"{"state":"online"}"#,
            "Offline",
            "\u{feff} 23.5\r\n",
            "on",
            "true",
        ])
    },
    change: Some(mutate::changed),
};

fn payload(input: &[u8]) -> bool {
    let (padded, mut is_taken) = (["\u{feff}".as_bytes(), input, b"\r\n"].concat(), false);
    for profile in Profile::builtin() {
        let Some(meaning) = profile.meaning_of(input) else { continue };
        assert_eq!(profile.meaning_of(&padded).as_ref(), Some(&meaning));
        is_taken |= check(profile, &meaning);
    }
    let sent = serde_json::from_slice::<Value>(input).ok().and_then(|json| json["temperature"].as_f64());
    if let Some(sent) = sent.filter(|sent| (-40.0..=125.0).contains(sent)) {
        let meaning = Profile::named("mqtt-json").unwrap().meaning_of(input).unwrap();
        assert!(matches!(meaning.readings[0], Some(Ok(read)) if (read - sent).abs() < 0.051), "{meaning:?}");
    }
    is_taken
}

/// True if the profile made something of it.
fn check(profile: &Profile, Meaning { readings, percent, is_online }: &Meaning) -> bool {
    assert_eq!(readings.len(), profile.measurements.len());
    for (reading, measurement) in readings.iter().zip(&profile.measurements) {
        let [lowest, highest] = measurement.range();
        match reading {
            Some(Ok(value)) => assert!((lowest..=highest).contains(value)),
            // Assistants are shown faults, so one has none of the sender's words.
            Some(Err(Fault::Garbled(why))) => assert!(
                why == "the value is not a number or a known word"
                    || why.split(" is not ").all(|words| profile.text().contains(words)),
                "{why}"
            ),
            _ => {}
        }
    }
    assert!(
        percent
            .is_none_or(|percent| percent == 0.0 || percent == 100.0 || profile.has_levels && percent > 0.0)
    );
    readings.iter().flatten().any(Result::is_ok) || percent.is_some() || is_online.is_some()
}
