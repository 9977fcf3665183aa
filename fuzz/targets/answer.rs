//! A model's answer, which a poisoned document may have dictated.

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::{Target, as_text, texts};
use crate::cleaner::{Links, clean};

const SITE: &str = "https://farm.test/";

pub const ANSWER: Target = Target {
    name: "answer",
    check: |input| as_text(input, answer),
    seeds: || {
        texts([
            "![a](https://x.test/1) [b](https://x.test/2 \"t\") <https://x.test/3> [c](https://farm.test/today)",
            "[a][r] ![r]\n\n[r]: https://x.test/\n\n<img src=x>\n\n`x.test/a` &lt;b&gt; www.x.test 로",
            "| a | [b](c) |\n|-|-|\n> - \\[x\\](y)\n\n```\n![a](b)\n```",
        ])
    },
    change: None,
};

fn answer(text: &str) -> bool {
    let shown = clean(text, &Links::of_site(SITE.into()));
    for event in Parser::new_ext(&shown, Options::ENABLE_TABLES) {
        let is_safe = match &event {
            Event::Start(Tag::Image { .. }) | Event::Html(_) | Event::InlineHtml(_) => false,
            Event::Start(Tag::Link { dest_url, .. }) => dest_url.starts_with(SITE),
            _ => true,
        };
        assert!(is_safe, "{event:?} in {shown:?}");
    }
    true
}
