//! Makes a model's Markdown safe to show. An image is fetched with no click, and a chat previews links, so a
//! poisoned document could have the model spell the site's data into an address.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd, TextMergeWithOffset};

/// Taking one thing out can put another together, so it is done until nothing changes.
const MOST_PASSES: usize = 8;
/// In characters. A chat may take what follows an address as part of it.
const LONGEST_SUFFIX: usize = 4;

#[derive(Clone, Debug)]
pub(crate) enum Links {
    /// To any web address. The run knows nothing of the site.
    Any,
    /// To the site's own pages, and to exactly these. Another is shown as `https[:]//example[.]com`.
    Only { site: Option<String>, known: Vec<String> },
}

impl Default for Links {
    fn default() -> Self {
        Self::NONE
    }
}

impl Links {
    pub const NONE: Self = Self::Only { site: None, known: Vec::new() };

    /// `site` ends with a slash.
    pub fn of_site(site: String) -> Self {
        Self::Only { site: Some(site).filter(|site| site.starts_with("http")), known: Vec::new() }
    }

    pub fn allow(&mut self, links: &[String]) {
        if let Self::Only { known, .. } = self {
            known.extend_from_slice(links);
        }
    }

    fn allows(&self, link: &str) -> bool {
        let is_web = link.starts_with("https://") || link.starts_with("http://");
        let Self::Only { site, known } = self else { return is_web };
        let is_own = site.as_ref().and_then(|site| link.strip_prefix(site.as_str())).is_some_and(is_plain);
        is_web && (is_own || known.iter().any(|known| known == link))
    }

    /// Chats make links of bare addresses too.
    fn defuse_text(&self, text: &str) -> String {
        let defused = |word: &str| {
            // Without the punctuation around it, or the particle that Korean joins to it.
            let address = word.trim_matches(|c: char| !c.is_ascii_alphanumeric() && c != '/');
            let after = word.split_once(address).map_or("", |(_, after)| after).trim_end();
            // The manual's commands have these, and they lead off no machine.
            let is_loopback = address.strip_prefix("http://127.0.0.1:").is_some_and(is_plain);
            let is_allowed = (is_loopback || self.allows(address)) && after.chars().count() <= LONGEST_SUFFIX;
            if matches!(self, Self::Any) || is_allowed || !looks_like_address(word.trim_end()) {
                word.to_owned()
            } else {
                word.replace(address, &defanged(address))
            }
        };
        text.split_inclusive(char::is_whitespace).map(defused).collect()
    }
}

/// With a query, a page could be made to fetch or lead elsewhere.
fn is_plain(path: &str) -> bool {
    path.chars().all(|c| c.is_ascii_alphanumeric() || "/-_#".contains(c))
}

fn looks_like_address(word: &str) -> bool {
    let mut hosts = word.split_inclusive(|c: char| !c.is_alphanumeric() && !matches!(c, '.' | '-' | '_'));
    word.contains("://")
        || hosts.any(|host| {
            let name = host.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
            let labels: Vec<_> = name.split('.').filter(|label| !label.is_empty()).collect();
            let has_path = host.ends_with(['/', '?', '#', ':']) && !word.ends_with(host);
            let ends_like_host = labels
                .last()
                .is_some_and(|end| end.len() > 1 && end.chars().all(|c| c.is_ascii_alphabetic()));
            let is_ip = labels.len() == 4 && labels.iter().all(|label| label.parse::<u8>().is_ok());
            // `site.toml` has no room for data.
            (ends_like_host || is_ip) && labels.len() > 1 && has_path || ends_like_host && labels.len() > 2
        })
}

fn defanged(address: &str) -> String {
    address.replace("[.]", ".").replace("://", "[:]//").replace('.', "[.]")
}

pub(crate) fn clean(text: &str, links: &Links) -> String {
    let mut text = text.trim().to_owned();
    for _ in 0..MOST_PASSES {
        let mut cleaned = pass(&text, links);
        if cleaned == text {
            // Code included, since the reader's parser may not agree on what is code.
            cleaned = without_images(&text);
        }
        // Even trimming can turn code into markup, so only what was parsed last is shown.
        if cleaned == text {
            return text;
        }
        text = cleaned;
    }
    let inert = text.replace(['[', ']', '<', '>', '&', '\\'], " ");
    links.defuse_text(&inert).replace("](", "] (")
}

fn without_images(text: &str) -> String {
    let tags: Vec<_> = text
        .to_ascii_lowercase()
        .match_indices("<img")
        .map(|(at, _)| (at..at + 1, "< ".to_owned()))
        .collect();
    edited(text, tags).replace("![", "! [").trim().to_owned()
}

fn pass(text: &str, links: &Links) -> String {
    let parser = Parser::new_ext(text, Options::ENABLE_TABLES);
    let definitions = parser.reference_definitions().iter().map(|(_, definition)| definition);
    let unwanted =
        definitions.filter(|definition| !links.allows(&definition.dest) || definition.title.is_some());
    let mut edits: Vec<_> = unwanted.map(|definition| (definition.span.clone(), String::new())).collect();
    let (mut events, mut is_code) = (TextMergeWithOffset::new(parser.into_offset_iter()), false);
    while let Some((event, range)) = events.next() {
        let replacement = match event {
            Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => {
                is_code = !is_code;
                continue;
            }
            Event::Start(Tag::Image { .. }) => words_inside(&mut events),
            Event::Start(Tag::Link { dest_url, .. }) if !links.allows(&dest_url) => {
                match words_inside(&mut events) {
                    words if words == *dest_url => defanged(&words),
                    words if matches!(&*dest_url, "." | ":" | "") => words,
                    words => format!("{words} ({})", defanged(&dest_url)),
                }
            }
            Event::Html(_) | Event::InlineHtml(_) => text[range.clone()].replace('<', "&lt;"),
            // A chat may preview an address in code too.
            Event::Code(_) => links.defuse_text(&text[range.clone()]),
            Event::Text(_) if is_code => links.defuse_text(&text[range.clone()]),
            Event::Text(words) => match links.defuse_text(&words) {
                defused if defused == *words => continue,
                defused => defused.replace('<', "&lt;"),
            },
            _ => continue,
        };
        edits.push((range, replacement));
    }
    edited(text, edits)
}

/// Up to the end of the element that has just started.
fn words_inside<'a>(events: &mut impl Iterator<Item = (Event<'a>, Range<usize>)>) -> String {
    let (mut words, mut depth) = (String::new(), 0);
    for (event, _) in events {
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) if depth == 0 => break,
            Event::End(_) => depth -= 1,
            Event::Text(text) | Event::Code(text) => words += &text,
            _ => words.push(' '),
        }
    }
    words
}

/// One that overlaps an earlier one is left for the next pass.
fn edited(text: &str, mut edits: Vec<(Range<usize>, String)>) -> String {
    edits.sort_by_key(|(range, _)| range.start);
    let (mut result, mut done) = (String::new(), 0);
    for (range, replacement) in edits {
        if range.start >= done {
            result.extend([&text[done..range.start], replacement.as_str()]);
            done = range.end;
        }
    }
    result + &text[done..]
}
