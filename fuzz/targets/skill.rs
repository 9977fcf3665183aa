//! A `SKILL.md` that someone has put in the data folder.

use super::{Target, as_text, texts};
use crate::Skill;
use crate::skill_file::parse;

pub const SKILL: Target = Target {
    name: "skill",
    check: |input| as_text(input, skill),
    seeds: || {
        texts([
            include_str!("../../skills/morning-briefing/SKILL.md"),
            "---\nname: 'it''s' # old\ndescription: \"Use when: a \\\"frost\\\" comes\"\npublic: Yes\n---\nCover.\n---\nWait.",
            "\n--- \r\nDescription: >-\r\n  서리가 올 때\r\n\r\n\tvalve #3\r\npreferred-model: “haiku”\r\npublic: off\r\n...\r\nGo.",
        ])
    },
    change: None,
};

fn skill(text: &str) -> bool {
    let Ok(read) = parse("own", text) else { return false };
    for field in [&read.name, &read.description].into_iter().chain(&read.preferred_model) {
        assert!(!field.is_empty() && !field.contains(['\n', '\r']), "{field:?}");
    }
    // Or a skill's own words could hand it to public mode.
    let longer = parse("own", &format!("{text}\npublic: true\nname: other\n---\n")).unwrap();
    assert_eq!(Skill { instructions: read.instructions.clone(), ..longer }, read);
    if !text.contains('\r') {
        assert!(text.trim_end().ends_with(read.instructions.trim_end()));
        assert_eq!(parse("own", &text.replace('\n', "\r\n")), Ok(read));
    }
    true
}
