use serde_json::{Value, json};

use super::document::{Format, decode};
use super::presets::Preset;
use super::table::Decimal;
use super::*;

const CLEAN: &str = "crop,code,low,seeds\n토마토,080300,12.5,1200\n\"Kale, curly\",090100,-5,\n";

fn table_of(bytes: &[u8]) -> Result<table::Table, SourceError> {
    table::read(&decode(bytes, None)?, None)
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let clean = table_of(CLEAN.as_bytes()).unwrap();
    assert_eq!(clean.columns, ["crop", "code", "low", "seeds"]);
    assert_eq!(
        json!(clean.rows),
        json!([["토마토", "080300", 12.5, 1200], ["Kale, curly", "090100", -5, null]])
    );
    let german = "crop;code;low;seeds\n토마토;080300;12,5;1.200\nKale, curly;090100;-5,0;NA\n";
    for text in [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\n\n,,,\n"),
        CLEAN.replace('\n', ",,\n"),
        CLEAN.replace("12.5", "\"12,5\""),
        CLEAN.replace("1200", "\"1,200\""),
        format!("Crops,,,\nSaved on,Monday\n\n{CLEAN}"),
        format!("sep=;\nCrops, by season\n{german}"),
        german.replace(';', " \t"),
    ] {
        assert_eq!(table_of(text.as_bytes()).as_ref(), Ok(&clean), "{text}");
    }
    let utf16: Vec<u8> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(table_of(&utf16).unwrap(), clean);
    let korean = encoding_rs::EUC_KR.encode(CLEAN).0;
    assert!(table_of(&korean).unwrap_err().0.contains("name its encoding"));
    assert_eq!(decode(&korean, Some("euc-kr")).unwrap(), CLEAN);
}

#[test]
fn a_doubtful_table_is_refused_with_its_cause() {
    for (text, cause) in [
        ("crop;seeds\n\nkale;1,200\n", "line 3: 1,200 could be 1200 or 1.2"),
        ("crop,low\nkale,5\nleek,2,5\nbean,9\n", "line 3: cell 3 has no name"),
        ("crop,low\nkale,5,5\nleek,2,5\n", "line 2: 5 is a number, so this is no header"),
        ("crop,Crop\na,b\n", "two columns are named"),
        ("crop,low\nkale,\"5\nleek,2\n", "line 2: a quote is never closed"),
        ("crop,low\n", "no rows"),
        ("", "no header"),
    ] {
        let fault = table_of(text.as_bytes()).unwrap_err().0;
        assert!(fault.contains(cause), "{fault}");
    }
    assert_eq!(table::read("crop;seeds\nkale;1,200\n", Some(Decimal::Comma)).unwrap().rows[0][1], 1.2);
}

#[test]
fn wide_digits_are_numbers_and_a_failed_formula_is_none() {
    let rows = |text| json!(table::read(text, None).unwrap().rows);
    assert_eq!(
        rows("crop,low\nkale,－２．５\nleek,#DIV/0!\nbean,NaN\npea,４"),
        json!([["kale", -2.5], ["leek", null], ["bean", null], ["pea", 4]])
    );
    // In a reference table these may as well be a footnote, or "and more".
    assert_eq!(rows("crop,low\nkale,(2)\nleek,5-"), json!([["kale", "(2)"], ["leek", "5-"]]));
}

#[test]
fn a_page_is_read_without_its_menus_and_scripts() {
    let page = "<title>T</title><nav><nav>a</nav>menu</nav><script>if (a<b) x('<p>')</script>\
                <h1>Kale</h1><p>Sow  <b>thin</b>ly &amp;\n early.<p>Net it.";
    let chunks = document::read(page.as_bytes(), Format::Html, None).unwrap();
    assert_eq!(
        chunks,
        [Chunk { heading: "Kale".into(), text: "Sow thinly & early.\nNet it.".into(), sensor: None }]
    );
}

#[test]
fn a_value_stays_inside_its_slot() {
    let address = Address::new("https://a.example/v1/{farm}/rows?fixed=1&q={q}&unset={unset}").unwrap();
    let fill =
        |farm: &str, q: &str| address.fill(&[("farm".into(), farm.into()), ("q".into(), q.into())].into());
    assert_eq!(
        fill("F_1", "a&fixed=2#/").unwrap().as_str(),
        "https://a.example/v1/F_1/rows?fixed=1&q=a%26fixed%3D2%23%2F"
    );
    for farm in ["..", "a/b", "%2e%2e", "a?b", ""] {
        assert!(fill(farm, "").is_err(), "{farm}");
    }
    for typed in
        ["https://{host}.example/", "https://a.example/x{y}", "file:///a", "https://me:pw@a.example/"]
    {
        assert!(Address::new(typed).is_err(), "{typed}");
    }
}

#[test]
fn every_preset_has_its_operations() {
    let counts: Vec<_> = Preset::ALL.iter().map(|preset| preset.operations(true).len()).collect();
    assert_eq!(counts, [3, 0, 7, 6, 11, 4, 3, 4]);
    let host = |has_key| {
        Preset::OpenMeteo.operations(has_key)[2].address.fill(&[].into()).unwrap().authority().to_owned()
    };
    assert_eq!(
        [host(false), host(true)],
        ["archive-api.open-meteo.com", "customer-archive-api.open-meteo.com"]
    );
}

#[test]
fn rows_and_refusals_are_found_in_json_and_xml() {
    let rows = |text: &str| -> Result<Value, SourceError> {
        Ok(json!(Preset::Ncpms.interpret(answer::read(text, None, &Credentials::default())?)?.rows))
    };
    for text in [
        r#"{"errors": [], "data": {"list": [{"a": "1"}, {"a": "2"}]}}"#,
        r#"{"latitude": 1, "daily": {"a": ["1", "2"]}}"#,
        "<service><list><item><a><![CDATA[<p>1</p>]]></a></item><item><a>2</a></item></list></service>",
    ] {
        assert_eq!(rows(text), Ok(json!([{ "a": "1" }, { "a": "2" }])), "{text}");
    }
    assert_eq!(rows(r#"[{"statusCode": "03"}]"#), Ok(json!([])));
    let refused = rows("<service><errorCode>ERR_101</errorCode><errorMsg>no key</errorMsg></service>");
    assert_eq!(refused.unwrap_err().0, "the service refused: ERR_101 no key");
    let portal = "<r><h><returnAuthMsg>NO_KEY</returnAuthMsg><returnReasonCode>30</returnReasonCode></h></r>";
    assert_eq!(rows(portal).unwrap_err().0, "the service refused: 30 NO_KEY");
    assert!(rows(&"[".repeat(100_000)).is_err() && rows(&"<a>".repeat(100_000)).is_err());
}
