use super::{EXAMPLE, edited, with_sequence};
use crate::Site;
use crate::file::{LARGEST_FILE, MOST_STEPS, Mistake, Mistakes, import};

fn mistakes(text: &str) -> Mistakes {
    import(text, &Site::default()).map(|imported| imported.warnings).expect_err(text)
}

/// There is just one, it is on a line that holds `line`, and it says `words`.
#[track_caller]
fn assert_only(found: &[Mistake], text: &str, line: &str, words: &str) {
    let [mistake] = found else { panic!("wanted only {words:?}, got {found:#?}") };
    let blamed = text.lines().nth(mistake.line - 1).unwrap();
    assert!(blamed.contains(line), "{mistake}: blames {blamed:?}, not {line:?}");
    assert!(mistake.to_string().contains(words), "{mistake}: does not say {words:?}");
    assert!(mistake.suggestion.as_ref().is_some_and(|suggestion| !suggestion.is_empty()));
}

#[track_caller]
fn assert_refused(text: &str, line: &str, words: &str) {
    assert_only(&mistakes(text).found, text, line, words);
}

#[track_caller]
fn assert_warned(text: &str, line: &str, words: &str) {
    assert_only(&import(text, &Site::default()).unwrap().warnings, text, line, words);
}

/// Each row replaces a part of the example, and the mistake is on the last line of what it puts there.
#[track_caller]
fn assert_edits_refused(rows: &[(&str, &str, &str)]) {
    for (from, to, words) in rows {
        assert_refused(&edited(from, to), to.lines().last().unwrap(), words);
    }
}

fn extended(more: &str) -> String {
    format!("{EXAMPLE}\n{more}\n")
}

#[test]
fn a_mistake_reads_as_line_cause_and_suggestion() {
    let text = "name = \"A\"\ntimezone = \"UTC\"\n[[place]]\nname = \"É\"\nkind = \"bay\"\n  im = \"É\"";
    let found = mistakes(text);
    assert_eq!(found.to_string(), "line 6: this place has an unknown key, \"im\". Did you mean \"in\"?");
    assert_eq!(found.found[0].column, 3);
}

#[test]
fn syntax_slips_are_named() {
    assert_edits_refused(&[
        ("\"Riverside Nursery\"", "“Riverside Nursery”", "curly quotes"),
        ("\"Riverside Nursery\"", "\"Riverside Nursery", "close every quote"),
        ("\"3h\"", "3h", "in double quotes"),
        ("52.52", "52,52", "decimal point"),
        ("unit = 1", "unit\u{a0}= 1", "U+00A0"),
        ("unit = 1", "unit = 01", "no zeros in front"),
        ("unit = 1", "unit = 1\nunit = 7", "Give it once"),
        ("active = true", "active = True", "small letters"),
        ("latitude = 52.52", "```", "Remove this line"),
    ]);
    assert!(mistakes(&EXAMPLE.replace('\n', "\r")).to_string().contains("Unix or Windows line ends"));
}

#[test]
fn bad_values_are_named() {
    assert_edits_refused(&[
        ("max_on", "maxon", "Did you mean \"max_on\"?"),
        ("channel = 2", "Channel = 2", "Did you mean \"channel\"?"),
        ("\"pump\"", "\"pmup\"", "Did you mean \"pump\"?"),
        ("\"xy-md02\"", "\"xy-md2\"", "Did you mean \"xy-md02\"?"),
        ("channel = 2", "channel = [2]", "single value"),
        ("channel = 2", "channel = 2.5", "whole number"),
        ("channel = 2", "channel = 0", "from 1 to 256"),
        ("unit = 1", "unit = 256", "from 0 to 255"),
        ("active = true", "active = \"maybe\"", "true or false"),
        ("\"3h\"", "180", "\"180s\" for seconds or \"180m\" for minutes"),
        ("\"3h\"", "\"a while\"", "Write a duration"),
        ("\"3h\"", "\"-3h\"", "minus sign"),
        ("\"3h\"", "\"0s\"", "or more"),
        ("\"3h\"", "\"8d\"", "\"168h\" or less"),
        ("\"3h\"", "\"continuous\"", "a pump cannot be continuous"),
        ("lead = \"2s\"", "lead = \"2h\"", "\"5m\" or less"),
        ("\"10s\"", "\"500ms\"", "\"1s\" or more"),
        ("\"06:00\"", "\"25:00\"", "time of day"),
        ("\"06:00\"", "6.50", "time of day"),
        ("\"wed\"", "\"wensday\"", "Did you mean \"Wednesday\"?"),
        ("\"wed\"", "3", "not a weekday"),
        ("Europe/Berlin", "Europe/Berln", "Did you mean \"Europe/Berlin\"?"),
        ("Europe/Berlin", "Berlin", "Did you mean \"Europe/Berlin\"?"),
        ("Europe/Berlin", "UTC+1", "by its city"),
        ("52.52", "95", "from -90 to 90"),
        ("52.52", "nan", "from -90 to 90"),
        ("13.40", "13.4\noauth_issuer = \"http://login.example\"", "plain https"),
        ("13.40", "13.4\noauth_revocation_list = \"https://a.example/r\"", "needs `oauth_issuer`"),
        ("13.40", "13.4\npublic_url = \"farm.example\"", "http or https"),
        ("13.40", "13.4\npublic_url = \"https://farm.example/?a=1\"", "http or https"),
        ("\"Shed light\"", "\"Shed\\u001b[2K\"", "invisible"),
    ]);
    assert_refused(&edited("longitude = 13.40", ""), "latitude", "no `longitude`");
    assert_refused(&edited("channel = 2", ""), "[[output]]", "no `channel`");
    assert_eq!(mistakes("").found.len(), 2, "an empty file must not wipe a site");
}

#[test]
fn bad_references_are_named() {
    assert_edits_refused(&[
        ("[\"Valve A\"]", "[\"Vlave A\"]", "Did you mean \"Valve A\"?"),
        ("[\"Valve A\"]", "[\"Valve A\", \"valve a\"]", "twice"),
        ("in = \"House 1\"", "in = \"Huose 1\"", "Did you mean \"House 1\"?"),
        ("in = \"House 1\"", "in = \"Bench A\"", "inside itself"),
        ("board = \"shed\"", "board = \"xyz\"", "Add that board"),
        ("\"Shed light\"", "\"VALVE  A\"", "already called \"Valve A\""),
        ("\"House 1 air\"", "\"pump\"", "already called \"Pump\""),
        ("supply = \"Pump\"", "supply = \"Shed light\"", "a light, not a pump"),
        ("kind = \"light\"", "kind = \"light\"\nsupply = \"pump\"", "only for a valve"),
        ("channel = 2", "channel = 2\nrest = \"1m\"", "only for a pump"),
        ("default_run = \"5m\"", "default_run = \"3h\"", "longer than `max_on`"),
        ("default_run = \"5m\"", "default_run = \"4s\"", "lead plus lag, 4s"),
    ]);
    let brief = edited("kind = \"light\"", "kind = \"valve\"\nmax_on = \"3s\"\nsupply = \"Pump\"");
    assert_refused(&brief, "3s", "lead plus lag, 4s");
    let ring = edited("kind = \"facility\"", "kind = \"facility\"\nin = \"Bench A\"");
    assert_eq!(mistakes(&ring).found.len(), 2);
}

#[test]
fn bad_wiring_is_named() {
    const BROKER: &str = "url = \"mqtt://127.0.0.1:1883\"";
    assert_edits_refused(&[
        ("channel = 3", "channel = 2 # again", "\"Valve A\" (line"),
        ("channel = 2", "channel = 2\npolarity = \"active-low\"", "only for an output on a GPIO board"),
        ("bus = \"cabinet\"", "bus = \"broker\"", "wrong kind of bus"),
        ("board = \"air\"", "board = \"spare\"", "measures nothing"),
        ("board = \"shed\"", "board = \"air\"", "has no relays"),
        ("topic = \"shed\"", "topic = \"shed/#\"", "wildcards"),
        ("topic = \"shed\"", "topic = \"shed\"\nunit = 3", "only for a Modbus board"),
        (BROKER, "url = \"mqtt://broker\"\nca_file = \"/ca.pem\"", "mqtts://"),
        (BROKER, "url = \"mqtts://broker\"\nca_file = \"ca.pem\"", "whole path"),
        ("mqtt://", "http://", "not a host and port"),
        ("127.0.0.1:5020", "127.0.0.1:70000", "not a host and port"),
        ("127.0.0.1:5020", "127.0.0.010", "not a host and port"),
        ("kind = \"mqtt\"", "kind = \"mqtt\"\nbaud = 9600", "only for a bus of the kind modbus-rtu"),
    ]);
    let gpio = "[board.pins]\nprofile = \"gpio\"\n[[output]] # fan\nname = \"Fan\"\nkind = \"fan\"\nboard = \"pins\"\nchannel = 17";
    assert_refused(&extended(gpio), "# fan", "no `polarity`");

    let serial = |name: &str| {
        format!("[bus.{name}]\nkind = \"modbus-rtu\"\nbaud = 9600\nport = \"/dev/x\" # {name}\n")
    };
    assert_refused(&extended(&(serial("one") + &serial("two"))), "# two", "already has this serial port");
    let broadcast = serial("line") + "[board.all]\nprofile = \"modbus-coils\"\nbus = \"line\"\nunit = 0";
    assert_refused(&extended(&broadcast), "unit = 0", "from 1 to 247");
}

#[test]
fn one_relay_cannot_be_reached_under_two_names() {
    let twin = |bus: &str, board: &str| {
        extended(&format!(
            "[bus.twin]\n{bus}\n[board.twin]\n{board}\n\
             [[output]]\nname = \"Twin\"\nkind = \"fan\"\nboard = \"twin\"\nchannel = 1 # twin"
        ))
    };
    let tcp = "kind = \"modbus-tcp\"\naddress = \"LocalHost:5020\"";
    let broker = "kind = \"mqtt\"\nurl = \"mqtt://127.0.0.1\"\nusername = \"other\"";
    for (bus, board, first) in [
        (tcp, "profile = \"modbus-coils\"\nbus = \"cabinet\"\nunit = 1", "Pump"),
        (tcp, "profile = \"modbus-coils\"\nbus = \"twin\"\nunit = 1", "Pump"),
        (broker, "profile = \"tasmota-relay\"\nbus = \"twin\"\ntopic = \"shed\"", "Shed light"),
    ] {
        assert_refused(&twin(bus, board), "# twin", first);
    }
    let other_unit = twin(tcp, "profile = \"modbus-coils\"\nbus = \"twin\"\nunit = 9");
    assert!(import(&other_unit, &Site::default()).is_ok());
}

#[test]
fn a_sequence_that_cannot_run_is_refused_only_if_active() {
    for (body, line, words) in [
        ("days = []\nsteps = { outputs = \"Valve A\", run = \"1m\" }", "days", "no day"),
        ("steps = []", "steps", "no step"),
        ("end = \"06:05\"\nsteps = { outputs = \"Valve A\", run = \"10m\" }", "end", "window of 5m"),
        (
            "steps = [\n{ outputs = \"Valve A\", run = \"1m\" },\n{ outputs = \"Pump\", whole_pass = true },\n]",
            "Pump",
            "Remove",
        ),
        (
            "steps = { outputs = \"Valve A\", run = \"1m\" }\n[sequence.on.thu]\nsteps = { outputs = \"Valve A\", run = \"3h\" }",
            "3h",
            "(Thursday)",
        ),
    ] {
        assert_refused(&with_sequence(&format!("active = true\n{body}")), line, words);
        assert_warned(&with_sequence(&format!("active = false\n{body}")), line, words);
    }
}

#[test]
fn bad_steps_and_weekday_tables_are_named() {
    let usual = "active = true\nend = \"08:00\"\nsteps = [{ outputs = \"Valve A\", run = \"1m\" }, \
                 { outputs = \"Shed light\", whole_pass = true }]";
    for (day, line, words) in [
        ("start = \"17:00\"", "on.thu", "until 08:00 on the next day"),
        ("[sequence.on.weekdays]", "on.weekdays", "Thursday already has a table"),
        ("steps = { outputs = \"Shed light\", run = \"5m\" }", "5m", "whole-pass"),
        ("steps = { outputs = \"Valve B\" }", "Valve B", "no `run`"),
        ("steps = { outputs = [], run = \"5m\" }", "5m", "names no output"),
        ("steps = { outputs = \"Valve A\", run = \"5m\", lag = \"1s\" }", "lag", "whole_pass = true"),
        ("steps = { outputs = \"Shed light\", run = \"5m\", whole_pass = true }", "5m", "`run` is only for"),
        ("steps = [\"Valve A\"]", "Valve A", "must be a table"),
    ] {
        assert_refused(&with_sequence(&format!("{usual}\n[sequence.on.thu]\n{day}")), line, words);
    }
}

#[test]
fn likely_oversights_are_warned_of() {
    assert_eq!(import(EXAMPLE, &Site::default()).unwrap().warnings, []);
    assert_warned(&edited("active = true", ""), "[[sequence]]", "will not start");
    assert_warned(&edited("Europe/Berlin", "EST"), "EST", "no daylight saving");
    assert_warned(&edited("\"10m\"", "\"0s\""), "0s", "skips this step");
    assert_warned(&extended("[sequence.on.thu]"), "on.thu", "not among");
    assert_warned(&extended("[sequence.on.wed]\nsteps = []"), "steps = []", "nothing to run (Wednesday)");
    assert_warned(&EXAMPLE.replace("supply = \"Pump\"", ""), "lead", "no valve names \"Pump\"");
    assert_warned(&edited("board = \"spare\"", "board = \"spare\"\nsupply = \"pump\""), "\"pump\"", "timer");
    let uneven = "active = true\nsteps = [\n{ outputs = \"Valve A\", run = \"1m\", group = \"a\" },\n\
                  { outputs = \"Valve B\", run = \"9m\", group = \"A\" }]";
    assert_warned(&with_sequence(uneven), "9m", "runs for 1m");
}

#[test]
fn all_mistakes_come_in_line_order_up_to_a_cap() {
    let text = edited("\"10m\"", "10").replace("\"facility\"", "\"shack\"").replace("unit = 2", "unit = -2");
    let causes: Vec<_> = mistakes(&text).found.into_iter().map(|mistake| mistake.cause).collect();
    assert_eq!(
        causes,
        ["`kind` cannot be \"shack\"", "`unit` cannot be \"-2\"", "`run` is 10, with no unit"]
    );

    let many = mistakes(&"?\n".repeat(250));
    assert_eq!((many.found.len(), many.omitted), (Mistakes::MOST_LISTED, 150));
    assert!(many.to_string().ends_with("and 150 more"));
}

#[test]
fn limits_are_stated() {
    assert!(mistakes(&" ".repeat(LARGEST_FILE + 1)).to_string().contains("larger than 2 MiB"));
    assert_refused(&"?\n".repeat(70_000), "?", "not valid TOML");
    let steps = |count| format!("steps = [{}]", "{ outputs = \"Valve A\", run = \"5s\" },".repeat(count));
    assert!(import(&with_sequence(&steps(MOST_STEPS)), &Site::default()).is_ok());
    assert_refused(&with_sequence(&steps(MOST_STEPS + 1)), "steps", "Keep to 1000");
    assert_refused(&format!("name = {}{}", "[".repeat(5000), "]".repeat(5000)), "name", "not valid TOML");

    let nest =
        |level: usize| format!("[[place]]\nname = \"{level}\"\nkind = \"zone\"\nin = \"{}\"\n", level - 1);
    let nested = |levels| {
        extended(&format!(
            "[[place]]\nname = \"1\"\nkind = \"site\"\n{}",
            (2..=levels).map(nest).collect::<String>()
        ))
    };
    assert!(import(&nested(16), &Site::default()).is_ok());
    assert_refused(&nested(17), "in = \"16\"", "16 levels");
}

#[test]
fn messages_hold_no_password_and_no_control_character() {
    for (from, to) in [
        ("mqtt://", "mqtt://me:hunter2@"),
        ("[board.relays]", "password = \"hunter2\"\n[board.relays]"),
        ("[board.relays]", "password = \"hunter2\n[board.relays]"),
        ("[board.relays]", "pasword = \"hunter2\"\n[board.relays]"),
        ("unit = 1", "\"\\u001b[2K\" = 1"),
        ("unit = 1", "unit = 1\u{1b}"),
    ] {
        let said = mistakes(&edited(from, to)).to_string();
        assert!(!said.contains("hunter2") && !said.contains('\u{1b}'), "{said}");
    }
}

#[test]
fn a_mangled_file_is_read_or_refused_with_a_real_line() {
    let mut random = fastrand::Rng::with_seed(7);
    let pieces: Vec<_> = EXAMPLE.split_inclusive([' ', '\n', '"']).collect();
    for _ in 0..300 {
        let mut mangled = pieces.clone();
        for _ in 0..random.usize(1..4) {
            mangled[random.usize(..pieces.len())] = pieces[random.usize(..pieces.len())];
        }
        let text = mangled.concat();
        let noted =
            import(&text, &Site::default()).map_or_else(|refused| refused.found, |read| read.warnings);
        assert!(noted.iter().all(|mistake| (1..=text.split('\n').count()).contains(&mistake.line)), "{text}");
    }
}
