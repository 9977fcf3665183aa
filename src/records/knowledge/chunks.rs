//! Cuts a long text into passages that can be cited alone.

use headgate_site::InputId;

/// In characters.
const LONGEST_CHUNK: usize = 1200;
const LONGEST_TITLE: usize = 100;

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Chunk {
    /// The headings above it, such as `Pumps > Lag`. Empty before the first.
    pub heading: String,
    pub text: String,
    /// The sensor whose figures it holds.
    pub sensor: Option<InputId>,
}

pub fn of_text(heading: &str, text: &str) -> Vec<Chunk> {
    let text = text.lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
    let (mut rest, mut chunks) = (text.trim(), Vec::new());
    while !rest.is_empty() {
        let (passage, after) = rest.split_at(first_cut(rest));
        chunks.push(Chunk { heading: heading.to_owned(), text: passage.trim_end().to_owned(), sensor: None });
        rest = after.trim_start();
    }
    chunks
}

/// At the strongest break that leaves the chunk a third full or more.
fn first_cut(text: &str) -> usize {
    let Some((limit, _)) = text.char_indices().nth(LONGEST_CHUNK) else { return text.len() };
    let cut = |mark: &&str| text[..limit].rfind(mark).map(|at| at + mark.len()).filter(|&at| at > limit / 3);
    ["\n\n", "\n", ". ", " "].iter().find_map(cut).unwrap_or(limit)
}

/// No chunk runs across a heading.
pub fn of_markdown(text: &str) -> Vec<Chunk> {
    let (mut chunks, mut section, mut is_code) = (Vec::new(), String::new(), false);
    let mut above: Vec<(usize, String)> = Vec::new();
    let path = |above: &[(usize, String)]| {
        above.iter().map(|(_, title)| title.as_str()).collect::<Vec<_>>().join(" > ")
    };
    for line in text.lines() {
        is_code ^= line.trim_start().starts_with("```");
        match heading(line).filter(|_| !is_code) {
            Some((level, title)) => {
                chunks.extend(of_text(&path(&above), &std::mem::take(&mut section)));
                above.retain(|(outer, _)| *outer < level);
                above.push((level, title.to_owned()));
            }
            None => section.extend([line, "\n"]),
        }
    }
    chunks.extend(of_text(&path(&above), &section));
    chunks
}

/// A longer line that starts like a heading is kept as text, so that none of it is lost.
fn heading(line: &str) -> Option<(usize, &str)> {
    let (marks, title) = line.split_once(' ')?;
    let is_heading = (1..=6).contains(&marks.len()) && marks.bytes().all(|mark| mark == b'#');
    (is_heading && title.chars().count() <= LONGEST_TITLE).then(|| (marks.len(), title.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_keep_their_headings_and_every_word() {
        let long = "관수를 아침에 한다. ".repeat(400) + &"x".repeat(3000);
        let chunks = of_markdown(&format!("# A\r\none\r\n## B\n```\n# code\n```\n## C\n{long}\n# D\ntwo"));
        let mut headings: Vec<_> = chunks.iter().map(|chunk| chunk.heading.as_str()).collect();
        headings.dedup();
        assert_eq!(headings, ["A", "A > B", "A > C", "D"]);
        assert!(chunks.iter().all(|chunk| chunk.text.chars().count() <= LONGEST_CHUNK));
        let kept = chunks.iter().filter(|chunk| chunk.heading == "A > C").map(|chunk| chunk.text.as_str());
        assert_eq!(kept.collect::<String>().replace(' ', ""), long.replace(' ', ""));
    }
}
