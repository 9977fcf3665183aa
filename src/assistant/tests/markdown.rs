use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::markdown::{Links, clean};

fn links() -> Links {
    let mut links = Links::of_site("https://farm.example/".into());
    links.allow(&["https://college.example/guide?p=1".into()]);
    links
}

#[test]
fn ordinary_answers_stay_as_they_are() {
    for text in [
        "**House 2** is at 21.5 °C, i.e. fine; 1.5 L/min, and 3 < 5.\n\n| a | b |\n|---|---|\n| 1.2/3.4 | site.toml |",
        "Approve at https://farm.example/approvals/12-ab. [Guide](https://college.example/guide?p=1)",
        "https://farm.example/approvals/12에서 승인하세요.",
        "Run `curl http://127.0.0.1:5700/mcp`:\n\n```sh\nheadgate apply <site.toml>\n```",
    ] {
        assert_eq!(clean(text, &links()), text);
    }
}

#[test]
fn images_go_and_other_addresses_cannot_be_followed() {
    for (text, shown) in [
        ("A ![chart](https://out.example/c.png?m=12).", "A chart."),
        ("![a][r]\n\n[r]: https://out.example/12", "a"),
        ("[![a](https://out.example/1)](https://farm.example/)", "[a](https://farm.example/)"),
        ("<https://out.example/12>", "https[:]//out[.]example/12"),
        (
            "See out.example/12, www.out.example or 12.out.example.",
            "See out[.]example/12, www[.]out[.]example or 12[.]out[.]example.",
        ),
        ("Run `curl https://out.example/12`.", "Run `curl https[:]//out[.]example/12`."),
        ("```\nget out.example/12 <a>\n```", "```\nget out[.]example/12 <a>\n```"),
        ("http://127.0.0.1:1@out.example/12", "http[:]//127[.]0[.]0[.]1:1@out[.]example/12"),
        ("https&#58;//out.example/12", "https[:]//out[.]example/12"),
        ("[a](https://farm.example/oauth?to=12)", "a (https[:]//farm[.]example/oauth?to=12)"),
        ("[a](https://farm.example.out.example/)", "a (https[:]//farm[.]example[.]out[.]example/)"),
        // Without the image, the spaces would make code of the rest, until they are trimmed.
        ("![    \\<b>](x)", "&lt;b>"),
        ("![    \\[a\\](b)](x)", "a (b)"),
        ("<IMG src=\"//out.example/12\">", "&lt;IMG src=\"//out[.]example/12\">"),
    ] {
        assert_eq!(clean(text, &links()), shown);
    }
    let public = "[a](https://out.example/) ![b](https://out.example/b.png) [c](javascript:go)";
    assert_eq!(clean(public, &Links::Any), "[a](https://out.example/) b c (javascript:go)");
}

#[test]
fn no_arrangement_of_markup_leaves_an_image_a_tag_or_a_foreign_link() {
    let pieces = [
        "!",
        "[",
        "]",
        "(",
        ")",
        "![a]",
        "[r]",
        "[r]: ",
        "https://out.example/1",
        "(https://out.example/1)",
        "<",
        ">",
        "<img src=",
        "&lt;",
        "&#33;",
        "\\",
        "`",
        "```\n",
        "\n",
        "\n\n",
        " ",
        "    ",
        "|",
        "|-|\n",
        "*",
        "가",
        "\"",
        "> ",
        "https://farm.example/",
    ];
    let (mut random, links) = (fastrand::Rng::with_seed(8), links());
    for _ in 0..4000 {
        let text: String = (0..random.usize(1..14)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let cleaned = clean(&text, &links);
        for event in Parser::new_ext(&cleaned, Options::ENABLE_TABLES) {
            let is_bad = match &event {
                Event::Start(Tag::Link { dest_url, .. }) => dest_url.contains("out.example"),
                event => {
                    matches!(event, Event::Start(Tag::Image { .. }) | Event::Html(_) | Event::InlineHtml(_))
                }
            };
            assert!(!is_bad, "{text:?} became {cleaned:?}");
        }
    }
}
