//! An answer in the Markdown that every Teams client shows, in messages of a size that Teams takes.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// In UTF-16 units, as Teams counts.
const LONGEST_MESSAGE: usize = 20_000;

/// At least one.
pub fn messages(answer: &str) -> Vec<String> {
    let text = without_tables_and_headings(answer.trim());
    // A message in underscores is a placeholder to whoever reads the chat by program.
    let inside = text.strip_prefix('_').and_then(|text| text.strip_suffix('_'));
    split(&inside.map_or_else(|| text.clone(), |inside| format!("*{inside}*")), LONGEST_MESSAGE)
}

fn without_tables_and_headings(text: &str) -> String {
    let (mut written, mut copied) = (String::new(), 0);
    let mut rows: Vec<Vec<&str>> = Vec::new();
    for (event, range) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
        let source = &text[range.clone()];
        let replacement = match event {
            Event::Start(Tag::TableHead | Tag::TableRow) => {
                rows.push(Vec::new());
                continue;
            }
            Event::Start(Tag::TableCell) => {
                rows.last_mut().into_iter().for_each(|row| row.push(source.trim()));
                continue;
            }
            Event::End(TagEnd::Table) => as_lines(&std::mem::take(&mut rows)),
            Event::Start(Tag::Heading { .. }) if source.starts_with('#') => {
                format!("**{}**\n\n", source.trim().trim_start_matches('#').trim().trim_matches('*'))
            }
            _ => continue,
        };
        written.extend([&text[copied..range.start], &replacement]);
        copied = range.end;
    }
    (written + &text[copied..]).trim_end().to_owned()
}

/// A line for each row, in which each cell but the first has its heading.
fn as_lines(rows: &[Vec<&str>]) -> String {
    let Some((headings, rows)) = rows.split_first() else { return String::new() };
    let line = |row: &Vec<&str>| {
        let others = headings.iter().zip(row).skip(1).filter(|(_, cell)| !cell.is_empty());
        let others: String = others.map(|(heading, cell)| format!(" · {heading}: {cell}")).collect();
        format!("- {}{others}\n", row.first().unwrap_or(&""))
    };
    rows.iter().map(line).collect()
}

/// At the end of a paragraph, a line or a word, if one is in the second half. Nothing is lost.
fn split(mut text: &str, longest: usize) -> Vec<String> {
    let mut parts = Vec::new();
    loop {
        let mut units = 0;
        let Some((limit, _)) = text.char_indices().find(|(_, c)| {
            units += c.len_utf16();
            units > longest
        }) else {
            parts.push(text.to_owned());
            return parts;
        };
        let after =
            |gap: &str| text[..limit].rfind(gap).map(|at| at + gap.len()).filter(|end| *end > limit / 2);
        let (part, rest) = text.split_at(["\n\n", "\n", " "].into_iter().find_map(after).unwrap_or(limit));
        parts.push(part.to_owned());
        text = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tables_and_headings_are_rewritten_but_code_is_not() {
        let answer = "## Soil\n| Bed | Now | Aim |\n|---|---|---|\n| **A** | 12 % | |\n| B | 30 % | 25 % |\n\n```\n# a | b\n```";
        let shown = "**Soil**\n\n- **A** · Now: 12 %\n- B · Now: 30 % · Aim: 25 %\n\n```\n# a | b\n```";
        assert_eq!(messages(answer), [shown]);
        assert_eq!(messages("_Done._"), ["*Done.*"]);
    }

    #[test]
    fn a_long_answer_is_split_within_the_limit_and_loses_nothing() {
        assert_eq!(messages(&"가".repeat(20_000)).len(), 1);
        assert_eq!(messages(&"가".repeat(20_001))[1], "가");
        assert_eq!(split("one two\n\nthree four", 14), ["one two\n\n", "three four"]);
        let mut random = fastrand::Rng::with_seed(9);
        for _ in 0..500 {
            let text: String =
                (0..random.usize(..90)).map(|_| ["a", "물", "🌱", " ", "\n"][random.usize(..5)]).collect();
            let parts = split(&text, 10);
            assert!(
                parts.concat() == text && parts.iter().all(|part| part.encode_utf16().count() <= 10),
                "{parts:?}"
            );
        }
    }
}
