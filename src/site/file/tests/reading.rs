use std::time::Duration;

use headgate_hal::Link;
use unicode_normalization::UnicodeNormalization;

use super::{EXAMPLE, edited, example, load, with_sequence};
use crate::file::{export, import};
use crate::{MaxOn, Site, Weekday};

/// Each slot as its outputs and its offsets in seconds.
fn plan(site: &Site, day: usize) -> Vec<String> {
    let layout = site.sequences[0].layout(Weekday::ALL[day]);
    let describe = |slot: &crate::Slot| {
        let names: Vec<_> = slot.members.iter().map(|member| site.output_name(member.output)).collect();
        format!("{} {}-{}", names.join("+"), slot.from.as_secs(), slot.until.as_secs())
    };
    layout.slots.iter().map(describe).collect()
}

#[test]
fn the_example_applies_as_it_stands() {
    let site = example();
    assert_eq!(site.timezone.iana_name(), Some("Europe/Berlin"));
    assert_eq!(site.buses[0].link, Link::ModbusTcp { address: "127.0.0.1:5020".into() });
    assert_eq!(
        site.buses[1].link,
        Link::Mqtt { host: "127.0.0.1".into(), port: 1883, login: None, tls: None }
    );
    let [pump, a, b, ..] = &site.outputs[..] else { panic!() };
    assert_eq!(pump.max_on, MaxOn::Limit(Duration::from_hours(3)));
    assert_eq!((a.supply, b.default_run), (Some(pump.id), Duration::from_mins(5)));
    assert_eq!(site.path(a.place).unwrap(), "House 1 > Bench A");
    assert_eq!(site.inputs[0].every, Duration::from_secs(10));
    assert_eq!(site.sequences[0].enabled_days().map(Weekday::index).collect::<Vec<_>>(), [0, 2, 4]);
    assert_eq!(plan(&site, 0), ["Valve A 0-605", "Valve B+관수 밸브 3 600-905"]);
}

#[test]
fn other_ways_to_save_or_type_it_give_the_same_site() {
    let site = example();
    let saved = [format!("\u{feff}{EXAMPLE}"), EXAMPLE.replace('\n', "\r\n"), EXAMPLE.nfd().collect()];
    let typed = [
        ("Europe/Berlin", " europe/BERLIN"),
        ("\"modbus-tcp\"", "\"Modbus TCP\""),
        ("\"xy-md02\"", "\"XY_MD02\""),
        ("\"pump\"", "\"PUMP\""),
        ("mqtt://127.0.0.1:1883", "MQTT://127.0.0.1/"),
        ("mqtt://127.0.0.1:1883", "127.0.0.1"),
        ("bus = \"cabinet\"", "bus = \"Cabinet \""),
        ("board = \"relays\"", "board = \"RELAYS\""),
        ("[\"Valve A\"]", "\"valve  a\""),
        ("\"mon\", \"wed\", \"fri\"", "\"Friday\", \"MON\", \"Wed.\", \"fri\""),
        ("[\"mon\", \"wed\", \"fri\"]", "\"Mon, Wed, Fri\""),
        ("\"06:00\"", "06:00:00"),
        ("\"06:00\"", "\"6 am\""),
        ("\"3h\"", "\"180 minutes\""),
        ("channel = 2", "channel = \"2\""),
        ("channel = 2", "channel = 2.0"),
        ("unit = 2", "unit = 0x02"),
        ("52.52", "\"52.52\""),
        ("active = true", "active = \"Yes\""),
    ];
    for text in saved.into_iter().chain(typed.map(|(from, to)| edited(from, to))) {
        assert_eq!(load(&text, &site), site, "{text}");
    }
    assert_eq!(load(&edited("52.52", "52"), &site).position.unwrap().latitude, 52.0);
}

#[test]
fn what_an_active_function_starts_or_calls_is_an_active_user() {
    for active in [true, false] {
        let text = with_sequence(&format!(
            "active = false\nsteps = [{{ outputs = 'Valve A', run = '10m' }}]\n\
             [[function]]\nname = 'Rinse'\ntype = 'action_list'\nactive = false\n\
             actions = [{{ output = 'Valve A', run = '1m' }}]\n\
             [[function]]\nname = 'Noon'\ntype = 'daily_time'\nactive = {active}\nat = '12:00'\n\
             actions = [{{ sequence = 'Test' }}, {{ list = 'Rinse' }}]"
        ));
        let site = load(&text, &Site::default());
        let users = crate::file::edit::users_of(&site, site.sequences[0].steps[0].output.0);
        assert_eq!(Vec::from_iter(users.iter().map(|user| user.is_active)), [active; 2]);
    }
}

#[test]
fn minus_zero_is_zero() {
    let site = example();
    assert!(load(&edited("52.52", "-0.0"), &site).position.unwrap().latitude.is_sign_positive());
}

#[test]
fn days_can_be_ranges() {
    for (typed, days) in
        [("weekdays", &[0, 1, 2, 3, 4][..]), ("Weekends", &[5, 6]), ("sat - Tues", &[0, 1, 5, 6])]
    {
        let site = load(&edited("[\"mon\", \"wed\", \"fri\"]", &format!("{typed:?}")), &Site::default());
        assert_eq!(site.sequences[0].enabled_days().map(Weekday::index).collect::<Vec<_>>(), days);
    }
}

#[test]
fn a_renamed_point_keeps_its_id_by_its_wiring() {
    let old = example();
    let new = load(
        &EXAMPLE
            .replace("Valve A", "North")
            .replace("House 1 air", "Air")
            .replace("relays]", "box]")
            .replace("\"relays\"", "\"box\""),
        &old,
    );
    assert_eq!((new.outputs[1].name.as_str(), new.outputs[1].id), ("North", old.outputs[1].id));
    assert_eq!((new.inputs[0].name.as_str(), new.inputs[0].id), ("Air", old.inputs[0].id));
    assert_eq!(new.sequences, old.sequences);
}

#[test]
fn a_renamed_place_or_sequence_keeps_its_id_by_what_is_in_it() {
    let old = example();
    let text = EXAMPLE.replace("House 1", "Tunnel").replace("Bench A", "North").replace("Morning", "Dawn");
    let new = load(&text.replace("Valve A", "Drip").replace("\"10m\"", "\"12m\""), &old);
    let places = |site: &Site| site.places.iter().map(|place| (place.id, place.parent)).collect::<Vec<_>>();
    assert_eq!((new.places[1].name.as_str(), places(&new)), ("North", places(&old)));
    let steps = |site: &Site| site.sequences[0].steps.iter().map(|step| step.id).collect::<Vec<_>>();
    assert_eq!((new.sequences[0].name.as_str(), new.sequences[0].id), ("Dawn", old.sequences[0].id));
    assert_eq!(steps(&new), steps(&old));

    let others = load(&text.replace("place = \"North\"", "").replace("06:00", "18:00"), &old);
    assert!(old.place(others.places[1].id).is_none() && old.sequence(others.sequences[0].id).is_none());
}

#[test]
fn a_name_outranks_wiring_and_no_id_is_given_twice() {
    let old = example();
    let moved = edited("channel = 2", "channel = 9")
        + "[[output]]\nname = \"New\"\nkind = \"valve\"\nboard = \"relays\"\nchannel = 2";
    let new = load(&moved, &old);
    assert_eq!((new.outputs[1].id, new.outputs[1].channel), (old.outputs[1].id, 9));
    assert!(old.output(new.outputs[5].id).is_none());

    let replaced = load(&edited("channel = 2", "channel = 9").replace("Valve A", "North"), &old);
    assert!(old.output(replaced.outputs[1].id).is_none());
    assert_eq!(replaced.sequences[0].steps[0].output, replaced.outputs[1].id);
}

#[test]
fn steps_keep_their_ids_through_an_edit() {
    let old = example();
    let steps = "{ outputs = \"Valve B\", run = \"1m\" },\n{ outputs = [\"Valve A\"]";
    let new = load(&edited("{ outputs = [\"Valve A\"]", steps), &old);
    let was = |id| old.sequences[0].steps.iter().position(|step| step.id == id);
    let places: Vec<_> = new.sequences[0].steps.iter().map(|step| was(step.id)).collect();
    assert_eq!(places, [Some(1), Some(0), None, Some(2)]);
    assert_eq!(new.sequences[0].id, old.sequences[0].id);
}

#[test]
fn a_weekday_can_have_its_own_window_and_steps() {
    let text = with_sequence(
        r#"active = true
        end = "18:00"
        every = "2h"
        steps = [
          { outputs = "Valve A", run = "10m" },
          { outputs = "Valve B", run = "5m" },
          { outputs = "Shed light", whole_pass = true, lead = "5s" },
        ]
        [sequence.on.thu]
        start = "07:00"
        every = "none"
        steps = [{ outputs = ["Valve B", "관수 밸브 3"], run = "1m" }, { outputs = "Valve A" }]
        [sequence.on.weekends]
        steps = [{ outputs = "Valve B" }, { outputs = "Shed light", enabled = false }]"#,
    );
    let site = load(&text, &Site::default());
    assert_eq!(plan(&site, 0), ["Valve A 0-600", "Valve B 600-900", "Shed light 5-900"]);
    assert_eq!(plan(&site, 3), ["Valve B+관수 밸브 3 0-60", "Valve A 60-660", "Shed light 5-660"]);
    assert_eq!(plan(&site, 6), ["Valve B 0-300"]);
    let thursday = site.sequences[0].days[3].window;
    assert_eq!(
        (thursday.start, thursday.end, thursday.every),
        ("7:00".parse().unwrap(), "18:00".parse().ok(), None)
    );
}

#[test]
fn export_leaves_defaults_out() {
    let text = export(&example());
    assert!(text.contains(
        "[[output]]\nname = \"Pump\"\nkind = \"pump\"\nboard = \"relays\"\nchannel = 1\nmax_on = \"3h\"\n\n"
    ));
    assert!(text.ends_with(&EXAMPLE[EXAMPLE.find("steps = [").unwrap()..]), "{text}");
}

#[test]
fn the_manuals_examples_apply() {
    let manual = include_str!("../../../../docs/site-file.md");
    let blocks = manual.split("```toml\n").skip(1).map(|block| block.split("```").next().unwrap());
    let imported = import(&blocks.collect::<String>(), &Site::default()).unwrap();
    assert_eq!((imported.site.sequences.len(), imported.warnings), (2, vec![]));
}
