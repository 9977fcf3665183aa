//! The bounds of what is written down.

use headgate_records::Record;
use headgate_records::subject::Selection;
use headgate_site::{Name, is_invisible, shortened};

use crate::{Context, Failure};

const MOST_TAGS: usize = 20;
/// Word and Pages put some of these in pasted text.
const LINE_ENDS: [char; 6] = ['\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'];

fn check_length(argument: &str, typed: &str, longest: usize) -> Result<(), Failure> {
    if typed.trim().chars().nth(longest).is_some() {
        return Err(Failure::invalid(format!("{argument} can have {longest} characters at most.")));
    }
    Ok(())
}

/// One harmless line, or `None` for a blank one.
pub(crate) fn line(argument: &str, typed: Option<String>, longest: usize) -> Result<Option<String>, Failure> {
    let line = typed.unwrap_or_default().replace(is_invisible, " ");
    check_length(argument, &line, longest)?;
    Ok(Some(line.trim().to_owned()).filter(|line| !line.is_empty()))
}

/// Trimmed, with plain line ends and nothing invisible.
pub(crate) fn prose(argument: &str, typed: &str, longest: usize) -> Result<String, Failure> {
    check_length(argument, typed, longest)?;
    let text = typed.replace("\r\n", "\n").replace(LINE_ENDS, "\n");
    match text.replace(|c| is_invisible(c) && !matches!(c, '\n' | '\t'), "").trim() {
        "" => Err(Failure::invalid(format!("{argument} cannot be empty."))),
        text => Ok(text.to_owned()),
    }
}

pub(crate) fn name(argument: &str, typed: &str) -> Result<Name, Failure> {
    Name::new(typed).map_err(|error| Failure::invalid(format!("{argument}: {error}.")))
}

/// From a list with commas, each once.
pub(crate) fn tags(typed: Option<&str>) -> Result<Vec<Name>, Failure> {
    let mut tags: Vec<Name> = Vec::new();
    let typed = typed.unwrap_or_default().split([',', ';', '，', '、']);
    for word in typed.map(|tag| tag.trim().trim_start_matches('#')).filter(|tag| !tag.is_empty()) {
        let tag = name("tags", word)?;
        if !tags.iter().any(|known| known.matches(&tag)) {
            tags.push(tag);
        }
        if tags.len() > MOST_TAGS {
            return Err(Failure::invalid(format!("Give {MOST_TAGS} tags at most.")));
        }
    }
    Ok(tags)
}

/// The start of its first line, for a text that was given no title.
pub(crate) fn headline(text: &str) -> Result<Name, Failure> {
    name("title", &shortened(text.lines().next().unwrap_or_default(), 60))
}

/// Zero is a client's filler for none.
pub(crate) fn rows(asked: Option<usize>, usual: usize, most: usize) -> usize {
    asked.filter(|&asked| asked > 0).unwrap_or(usual).min(most)
}

/// Refuses one more of a kind that has `most`.
pub(crate) fn check_room<R: Record>(context: &Context, most: usize) -> Result<(), Failure> {
    if context.read(|db| Selection::default().count::<R>(db))? >= most {
        return Err(Failure::failed(format!("A site holds {most} {}s at most. Delete some first.", R::KIND)));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_kind_of_line_end_joins_two_words() {
        let pasted = "a\r\nb\rc\u{b}d\u{2028}e\u{200b}f";
        assert_eq!(super::prose("note", pasted, 20).unwrap(), "a\nb\nc\nd\nef");
    }
}
