//! Export and import over random sites, with sequences as free as the model allows.

use std::time::Duration;

use fastrand::Rng;
use headgate_hal::{Identity, Link, Login, Parity, Polarity, Profile, Tls};
use jiff::tz::TimeZone;

use super::load;
use crate::file::export;
use crate::*;

fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}

fn maybe<T>(random: &mut Rng, make: impl FnOnce(&mut Rng) -> T) -> Option<T> {
    (random.u8(..3) == 0).then(|| make(random))
}

fn name(random: &mut Rng, kind: &str, index: usize) -> Name {
    let awkward = pick(random, &["", " 밸브", " \"x\"", ".a\\b", " # it's", "]"]);
    Name::new(&format!("{kind}{index}{awkward}")).unwrap()
}

fn time(random: &mut Rng) -> Duration {
    Duration::from_millis(pick(random, &[0, 2_500, 60_000, 60_000, 600_000, 5_400_001]))
}

/// Some are spelt like the names that unnamed groups get, and some differ only in case.
fn group(random: &mut Rng) -> Name {
    Name::literal(pick(random, &["g1", "g1", "G1", "g2", "g3", "g2+", "North"]))
}

fn window(random: &mut Rng) -> Window {
    let clock = |random: &mut Rng| pick(random, &["00:00", "06:00", "06:30:15", "22:00"]).parse().unwrap();
    let every = maybe(random, |random| Duration::from_mins(pick(random, &[1, 120])));
    Window { start: clock(random), end: maybe(random, clock), every }
}

fn sequence(random: &mut Rng, name: Name, outputs: &[Output]) -> Sequence {
    let mut steps: Vec<Step> = Vec::new();
    for _ in 0..random.usize(..8) {
        let fresh = Step {
            label: maybe(random, |random| Name::literal(pick(random, &["Early", "early", "Late"]))),
            enabled: random.u8(..5) > 0,
            group: maybe(random, group),
            mode: match random.u8(..5) {
                0 => StepMode::WholePass { lead: time(random), lag: time(random) },
                _ => StepMode::Single,
            },
            ..Step::new(pick(random, outputs).id, time(random))
        };
        let twin = steps.last().filter(|_| random.u8(..3) == 0);
        steps.push(twin.map_or(fresh.clone(), |last| Step {
            id: fresh.id,
            output: fresh.output,
            ..last.clone()
        }));
    }
    let (usual, share_enabled) = (window(random), pick(random, &[0, 2, 3, 4]));
    let days = Weekday::ALL.map(|_| {
        let differs = |random: &mut Rng| StepOverride {
            enabled: maybe(random, Rng::bool),
            run: maybe(random, time),
            group: maybe(random, |random| maybe(random, group).map_or(Grouping::Alone, Grouping::With)),
            position: maybe(random, |random| random.usize(..5)),
        };
        Day {
            enabled: random.u8(..4) < share_enabled,
            window: maybe(random, window).unwrap_or(usual),
            overrides: maybe(random, |random| steps.iter().map(|step| (step.id, differs(random))).collect())
                .unwrap_or_default(),
        }
    });
    Sequence {
        id: SequenceId::random(),
        name,
        active: false,
        overlap: time(random),
        steps,
        days,
        watering: Default::default(),
    }
}

fn buses_and_boards(random: &mut Rng, site: &mut Site) {
    let password = pick(random, &["", " p\"a\\s\ns "]).to_owned();
    let links = [
        match (pick(random, &["plc.local:502", "[::1]:5020"]).into(), random.bool()) {
            (address, true) => Link::ModbusTcp { address },
            (address, false) => Link::ModbusRtuOverTcp { address, frame_gap: Duration::from_millis(5) },
        },
        Link::ModbusRtu {
            port: "/dev/serial/by-id/usb-1a86".into(),
            baud: 9600,
            parity: pick(random, &[Parity::None, Parity::Even, Parity::Odd]),
            stop_bits: random.u8(1..=2),
            frame_gap: Duration::from_millis(pick(random, &[0, 20])),
        },
        Link::Mqtt {
            host: pick(random, &["broker", "::1", "127.0.0.1"]).into(),
            port: pick(random, &[1883, 1884]),
            login: random.bool().then(|| Login { username: "me".into(), password }),
            tls: random.bool().then(|| Tls {
                ca_file: random.bool().then(|| "/etc/ca.pem".into()),
                identity: random
                    .bool()
                    .then(|| Identity { cert_file: "/a.pem".into(), key_file: "/a.key".into() }),
            }),
        },
    ];
    for (index, link) in links.into_iter().enumerate() {
        site.buses.push(Bus { name: name(random, "bus", 9 - index), link });
    }
    for name in ["xy-md02", "my_own-2"].into_iter().take(random.usize(..3)) {
        let like =
            if name == "xy-md02" { Profile::named(name).unwrap() } else { &pick(random, Profile::builtin()) };
        site.profiles.push(Profile::parse(name, like.text()).unwrap().into());
    }
    for (index, profile) in
        ["modbus-coils", "tasmota-relay", "gpio", "sim-relays", "xy-md02"].into_iter().enumerate()
    {
        let modbus = matches!(profile, "modbus-coils" | "xy-md02");
        let mqtt = profile == "tasmota-relay";
        site.boards.push(Board {
            name: name(random, "board", 9 - index),
            profile: profile.into(),
            pi: None,
            bus: (modbus || mqtt).then(|| site.buses[if mqtt { 2 } else { random.usize(..2) }].name.clone()),
            unit: modbus.then(|| random.u8(1..=247)),
            topic: mqtt.then(|| "yard/Shed".into()),
            chip: (profile == "gpio" && random.bool()).then(|| "mcp23017".into()),
        });
    }
}

fn output(random: &mut Rng, site: &Site, index: usize) -> Output {
    let board = pick(random, &site.boards[..4]);
    let kind = maybe(random, |_| OutputKind::Valve).unwrap_or(pick(random, &OutputKind::ALL));
    // Only these boards have channels to spare for a motor.
    let has_room = matches!(board.profile.as_str(), "gpio" | "modbus-coils" | "sim-relays");
    let kind = if kind.has_motor() && !has_room { OutputKind::Fan } else { kind };
    let max_on = match random.u8(..3) {
        0 if kind.may_be_continuous() => MaxOn::Continuous,
        1 => MaxOn::Limit(Duration::from_mins(pick(random, &[5, 600]))),
        _ => kind.default_max_on(),
    };
    let timing = |random: &mut Rng| PumpTiming {
        lead: Duration::ZERO,
        lag: Duration::from_secs(9),
        rest: time(random),
    };
    let motor = kind.has_motor().then(|| crate::Motor {
        close_channel: index as u16 + 9,
        travel: Duration::from_secs(20),
        reverse_pause: Duration::from_secs(pick(random, &[1, 2])),
        safe_position: maybe(random, |random| crate::Percent::of_share(random.f64())),
    });
    Output {
        water: Default::default(),
        motor,
        watts: (!kind.has_motor() && index.is_multiple_of(3)).then_some(37.5),
        sheltered: kind.moves_water() && random.bool(),
        id: OutputId::random(),
        name: name(random, "output", index),
        kind,
        place: maybe(random, |random| pick(random, &site.places).id),
        polarity: (board.profile == "gpio")
            .then(|| pick(random, &[Polarity::ActiveHigh, Polarity::ActiveLow])),
        board: board.name,
        channel: index as u16 + 1,
        supply: None,
        max_on,
        default_run: maybe(random, |_| Duration::from_secs(90)).unwrap_or(kind.default_run(max_on)),
        hidden_from_ai: random.bool(),
        pump: kind.may_supply_valves().then(|| maybe(random, timing).unwrap_or_default()),
    }
}

fn site(random: &mut Rng) -> Site {
    let mut site = Site {
        name: name(random, "site", 0),
        timezone: TimeZone::get(pick(random, &["UTC", "Asia/Seoul", "America/St_Johns"])).unwrap(),
        position: maybe(random, |random| Position { latitude: random.f64() * 1e-6, longitude: -179.0 }),
        public_url: maybe(random, |_| "https://farm.example:8443/gate".into()),
        oauth: maybe(random, |random| crate::OutsideIssuer {
            issuer: "https://login.example".into(),
            revocation_list: maybe(random, |_| "https://login.example/revoked".parse().unwrap()),
        }),
        teams: maybe(random, |random| crate::TeamsBot {
            name: Name::literal("온실 봇"),
            organisation: Name::literal("Green \"Valley\""),
            tenant: uuid::Uuid::from_u128(random.u128(..)),
            app_id: uuid::Uuid::from_u128(random.u128(..)),
            secret: crate::Hidden("a~b.c\\d".into()),
            severity: pick(random, &crate::Severity::ALL),
            cloud: maybe(random, |_| crate::BotCloud {
                issuer: "https://api.example".into(),
                openid_url: "https://keys.example/openid".parse().unwrap(),
                login_url: "https://login.example".parse().unwrap(),
            })
            .unwrap_or_default(),
        }),
        audit_days: pick(random, &[1, 365, 3650]),
        history_limit: crate::Megabytes(pick(random, &[10, 1000, 100_000])),
        ..Site::default()
    };
    for index in 0..random.usize(1..5) {
        let parent = site.places.last().map(|place| place.id).filter(|_| random.bool());
        let kind = pick(random, &[PlaceKind::Site, PlaceKind::Zone, PlaceKind::Facility, PlaceKind::Bay]);
        site.places.push(Place { id: PlaceId::random(), name: name(random, "place", index), kind, parent });
    }
    random.shuffle(&mut site.places);
    buses_and_boards(random, &mut site);
    site.outputs = (0..random.usize(1..8)).map(|index| output(random, &site, index)).collect();
    let pump = site.outputs.iter().find(|output| output.pump.is_some()).map(|pump| pump.id);
    for valve in site.outputs.iter_mut().filter(|output| output.kind == OutputKind::Valve) {
        valve.supply = pump.filter(|_| random.bool());
    }
    for index in 0..random.usize(..3) {
        site.inputs.push(Input {
            max_age: random.bool().then_some(Duration::from_hours(48)),
            id: InputId::random(),
            name: name(random, "input", index),
            place: maybe(random, |random| pick(random, &site.places).id),
            board: site.boards[4].name.clone(),
            every: pick(random, &[Input::DEFAULT_EVERY, Duration::from_millis(1500)]),
            hidden_from_ai: random.bool(),
        });
    }
    for index in 0..3 {
        let name = name(random, "sequence", index);
        let sequence = sequence(random, name, &site.outputs);
        let active = site.check_sequence(&sequence).iter().all(|finding| !finding.blocks);
        site.sequences.push(Sequence { active, ..sequence });
    }
    site
}

/// What a sequence does on each enabled day, with no ids in it.
fn behaviour(site: &Site, sequence: &Sequence) -> Vec<String> {
    let on = |day| {
        let layout = sequence.layout(day);
        let members = layout.members().map(|(slot, member)| {
            let label = &sequence.steps.iter().find(|step| step.id == member.step).unwrap().label;
            (site.output_name(member.output), label, &slot.group, slot.from, slot.until, slot.whole_pass)
        });
        let slot_sizes: Vec<_> = layout.slots.iter().map(|slot| slot.members.len()).collect();
        format!(
            "{:?}",
            (day, sequence.day(day).window, layout.length, slot_sizes, members.collect::<Vec<_>>())
        )
    };
    sequence.enabled_days().map(on).collect()
}

fn sites() -> impl Iterator<Item = Site> {
    (0..200).map(|seed| site(&mut Rng::with_seed(seed)))
}

#[test]
fn export_then_import_changes_nothing() {
    for site in sites() {
        let text = export(&site);
        let again = load(&text, &site);
        assert_eq!(diff(&site, &again), [], "{text}");
        assert_eq!(again, site);
    }
}

#[test]
fn an_export_rebuilds_the_site_on_a_new_machine() {
    for site in sites() {
        let text = export(&site);
        let rebuilt = load(&text, &Site::default());
        assert_eq!(export(&rebuilt), text);
        for (old, new) in site.sequences.iter().zip(&rebuilt.sequences) {
            assert_eq!(behaviour(&rebuilt, new), behaviour(&site, old), "{text}");
        }
    }
}

#[test]
fn any_edit_to_a_sequence_reaches_the_site_and_shows_in_the_difference() {
    let random = &mut Rng::with_seed(1);
    for old in sites().take(100) {
        let mut wanted = old.clone();
        let first = &old.sequences[0];
        wanted.sequences[0] = Sequence { id: first.id, ..sequence(random, first.name.clone(), &old.outputs) };
        let new = load(&export(&wanted), &old);
        assert_eq!(behaviour(&new, &new.sequences[0]), behaviour(&wanted, &wanted.sequences[0]));
        assert_eq!(diff(&old, &new).is_empty(), old == new);
        assert!(diff(&old, &new).iter().all(|difference| difference.name == first.name));
    }
}
