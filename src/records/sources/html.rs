//! The text of a web page, with its headings and without its menus and scripts.

use html5gum::{DefaultEmitter, Token, Tokenizer};

const UNREAD: &[&str] =
    &["script", "style", "title", "nav", "footer", "noscript", "template", "svg", "select", "iframe"];

pub fn to_markdown(html: &str) -> String {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let mut text = String::new();
    // The element that is being passed over, and how many of its kind are open.
    let mut unread: Option<(String, usize)> = None;
    for Ok(token) in Tokenizer::new_with_emitter(html, emitter) {
        let (name, opens) = match token {
            Token::StartTag(tag) if tag.self_closing && tag.name.as_slice() == b"svg" => continue,
            Token::StartTag(tag) => (String::from_utf8_lossy(&tag.name).into_owned(), true),
            Token::EndTag(tag) => (String::from_utf8_lossy(&tag.name).into_owned(), false),
            Token::String(words) if unread.is_none() => {
                push_words(&mut text, &String::from_utf8_lossy(&words.value));
                continue;
            }
            _ => continue,
        };
        unread = match unread {
            Some((outer, open)) if outer == name => {
                Some((outer, if opens { open + 1 } else { open - 1 })).filter(|(_, open)| *open > 0)
            }
            None if opens && UNREAD.contains(&name.as_str()) => Some((name, 1)),
            None => {
                push_break(&mut text, &name, opens);
                None
            }
            inside => inside,
        };
    }
    text
}

fn push_words(text: &mut String, words: &str) {
    for letter in words.chars() {
        if !letter.is_whitespace() {
            text.push(letter);
        } else if !text.ends_with(char::is_whitespace) {
            text.push(' ');
        }
    }
}

fn push_break(text: &mut String, element: &str, opens: bool) {
    let level = ["h1", "h2", "h3", "h4", "h5", "h6"].iter().position(|heading| *heading == element);
    let is_block =
        matches!(element, "p" | "div" | "br" | "li" | "tr" | "dt" | "dd" | "pre" | "section" | "table");
    if (is_block || level.is_some()) && !text.ends_with('\n') {
        text.push('\n');
    }
    match level.filter(|_| opens) {
        Some(level) => text.push_str(&format!("{} ", "#".repeat(level + 1))),
        None if opens && matches!(element, "td" | "th") => text.push_str(" | "),
        None => {}
    }
}
