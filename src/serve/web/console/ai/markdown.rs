//! A model's Markdown as HTML. The assistant has cleaned it already; this relies on none of that.

use askama::filters::Safe;
use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd, html};

const SCROLLING: &str = r#"<div class="scroll" tabindex="0">"#;

/// HTML stays text, an image leaves only its words, and only a web address becomes a link.
pub fn render(markdown: &str) -> Safe<String> {
    let (mut events, mut linked) = (Vec::new(), Vec::new());
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Html(text) | Event::InlineHtml(text) => events.push(Event::Text(text)),
            Event::Start(Tag::HtmlBlock) => events.push(Event::Start(Tag::Paragraph)),
            Event::End(TagEnd::HtmlBlock) => events.push(Event::End(TagEnd::Paragraph)),
            Event::Start(Tag::Image { .. }) | Event::End(TagEnd::Image) => {}
            Event::Start(Tag::Link { ref dest_url, .. }) => {
                let is_web = is_web_address(dest_url);
                linked.push(is_web);
                events.extend(is_web.then_some(event));
            }
            Event::End(TagEnd::Link) => events.extend((linked.pop() == Some(true)).then_some(event)),
            // Below the page's own headings, and those of an approval card.
            Event::Start(Tag::Heading { .. }) => {
                events.push(Event::Start(Tag::Heading {
                    level: HeadingLevel::H4,
                    id: None,
                    classes: Vec::new(),
                    attrs: Vec::new(),
                }));
            }
            Event::End(TagEnd::Heading(_)) => events.push(Event::End(TagEnd::Heading(HeadingLevel::H4))),
            Event::Start(Tag::Table(_)) => events.extend([Event::Html(SCROLLING.into()), event]),
            Event::End(TagEnd::Table) => events.extend([event, Event::Html("</div>".into())]),
            Event::SoftBreak => events.push(Event::HardBreak),
            _ => events.push(event),
        }
    }
    let mut text = String::new();
    html::push_html(&mut text, events.into_iter());
    Safe(text)
}

pub fn is_web_address(address: &str) -> bool {
    address.starts_with("https://") || address.starts_with("http://")
}

#[cfg(test)]
mod tests {
    use super::render;

    #[test]
    fn only_formatting_and_web_links_become_html() {
        let cases = [
            ("**wet** <b onclick=x>", "<p><strong>wet</strong> &lt;b onclick=x&gt;</p>\n"),
            ("<script>x()</script>", "<p>&lt;script&gt;x()&lt;/script&gt;</p>\n"),
            ("![a bench](https://example.org/a.png)", "<p>a bench</p>\n"),
            ("[a](javascript:x) [b](JaVa&#115;cript:x) [c](//example.org) [d](sign-out)", "<p>a b c d</p>\n"),
            ("[a](https://example.org/)", "<p><a href=\"https://example.org/\">a</a></p>\n"),
            ("# Title", "<h4>Title</h4>\n"),
        ];
        for (markdown, html) in cases {
            assert_eq!(render(markdown).0, html);
        }
    }
}
