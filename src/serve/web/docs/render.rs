//! A page of the manual as HTML, with the links and anchors that it has in the repository.

use std::collections::HashMap;

use headgate_records::knowledge::Manual;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd, html};

#[derive(Clone)]
pub struct Document {
    /// Without `.md`.
    pub name: &'static str,
    pub title: &'static str,
    /// The minor version for which it was last checked.
    pub reviewed: Option<&'static str>,
    /// Without its front matter.
    pub markdown: &'static str,
}

impl Document {
    pub fn read(file: &'static str, bytes: &'static [u8]) -> Option<Self> {
        let (name, text) = (file.strip_suffix(".md")?, str::from_utf8(bytes).ok()?);
        let split = text.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---\n"));
        let (front, markdown) = split.unwrap_or(("", text));
        let reviewed = front.lines().find_map(|line| line.strip_prefix("reviewed:"));
        Some(Self {
            name,
            title: markdown.lines().find_map(|line| line.strip_prefix("# ")).unwrap_or(name),
            reviewed: reviewed.map(|version| version.trim().trim_matches('"')),
            markdown: markdown.trim_start(),
        })
    }

    /// `root` is what a proxy puts before every path.
    pub fn html(&self, manual: &Manual, root: &str) -> String {
        let events: Vec<_> = Parser::new_ext(self.markdown, Options::ENABLE_TABLES).collect();
        let (mut anchors, mut is_linked) = (HashMap::new(), false);
        let shown = events.iter().enumerate().filter_map(|(at, event)| {
            let mut event = event.clone();
            match &mut event {
                Event::Start(Tag::Heading { id, .. }) => {
                    *id = Some(anchor(&events[at..], &mut anchors).into())
                }
                Event::Start(Tag::Image { dest_url, .. }) => {
                    *dest_url = address(manual, root, dest_url).unwrap_or_default().into();
                }
                Event::Start(Tag::Link { dest_url, .. }) => {
                    let address = address(manual, root, dest_url);
                    is_linked = address.is_some();
                    *dest_url = address?.into();
                }
                Event::End(TagEnd::Link) if !is_linked => return None,
                Event::Html(text) if text.starts_with("<!--") => return None,
                Event::Html(text) | Event::InlineHtml(text) => return Some(Event::Text(text.clone())),
                _ => {}
            }
            Some(event)
        });
        let mut page = String::new();
        html::push_html(&mut page, shown);
        page
    }
}

/// As code hosts make it. `heading` starts at one.
fn anchor(heading: &[Event], taken: &mut HashMap<String, usize>) -> String {
    let inside = heading.iter().take_while(|event| !matches!(event, Event::End(TagEnd::Heading(_))));
    let words = inside.filter_map(|event| match event {
        Event::Text(text) | Event::Code(text) => Some(text.to_lowercase().replace(' ', "-")),
        _ => None,
    });
    let mut anchor: String = words.collect();
    anchor.retain(|letter| letter.is_alphanumeric() || "-_".contains(letter));
    let count = taken.entry(anchor.clone()).or_default();
    *count += 1;
    if *count == 1 { anchor } else { format!("{anchor}-{}", *count - 1) }
}

/// `None` for a file of the repository that is not served.
fn address(manual: &Manual, root: &str, written: &str) -> Option<String> {
    let (path, anchor) = written.split_at(written.find('#').unwrap_or(written.len()));
    if path.is_empty() || path.contains(':') {
        return Some(written.to_owned());
    }
    let file = match path.trim_start_matches("../").trim_start_matches("docs/") {
        "README.md" => return Some(format!("{root}/docs")),
        "CHANGELOG.md" => "changelog.md",
        file if path.starts_with("../") && manual.file(file).is_none() => return None,
        file => file,
    };
    Some(format!("{root}/docs/{}{anchor}", file.trim_end_matches(".md")))
}
