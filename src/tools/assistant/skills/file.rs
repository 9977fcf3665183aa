//! `SKILL.md`. Its front matter is read more leniently than YAML, in which the common
//! `description: Use when: …` is an error.

use super::Skill;

/// Without a `name`, it is called after its folder. Its name and lengths are yet to be checked.
pub(super) fn parse(folder: &str, text: &str) -> Result<Skill, &'static str> {
    let is_rule =
        |line: &&str| line.trim_end().len() >= 3 && line.trim_end().bytes().all(|byte| byte == b'-');
    let lines: Vec<_> = text.trim_start().lines().collect();
    let end = lines.iter().skip(1).position(|line| is_rule(line) || line.trim_end() == "...");
    let Some(end) = end.filter(|_| lines.first().is_some_and(is_rule)) else {
        return Err("It must start with a `description:` line between two lines of `---`.");
    };
    let field = |key| value(&lines[1..=end], key);
    let public = match field("public").map(|word| word.to_lowercase()).as_deref() {
        Some("true" | "yes" | "on") => true,
        Some("false" | "no" | "off") | None => false,
        Some(_) => return Err("`public` is true or false."),
    };
    Ok(Skill {
        name: field("name").unwrap_or_else(|| folder.to_owned()),
        description: field("description").ok_or("Its front matter has no `description:`.")?,
        instructions: lines[end + 2..].join("\n"),
        preferred_model: field("preferred_model"),
        public,
    })
}

/// As one line, however it is quoted or folded.
fn value(lines: &[&str], key: &str) -> Option<String> {
    let (at, first) = lines.iter().enumerate().find_map(|(at, line)| {
        let (name, rest) = line.split_once(':')?;
        name.trim_end().replace('-', "_").eq_ignore_ascii_case(key).then(|| (at, rest.trim()))
    })?;
    let more = lines[at + 1..].iter().take_while(|line| line.is_empty() || line.starts_with([' ', '\t']));
    let is_block = first.starts_with(['>', '|']);
    let parts = (!is_block).then_some(first).into_iter().chain(more.copied());
    let text = parts.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ");
    let text = if is_block { text } else { unquoted(&text) };
    (!text.is_empty()).then_some(text)
}

fn unquoted(text: &str) -> String {
    for (open, close, escaped) in [('"', '"', "\\\""), ('\'', '\'', "''"), ('“', '”', "”")] {
        let Some((inside, after)) = text.strip_prefix(open).and_then(|rest| rest.rsplit_once(close)) else {
            continue;
        };
        if after.is_empty() || after.starts_with(" #") {
            return inside.replace(escaped, &close.to_string());
        }
    }
    // In "valve #3" the sign starts no comment.
    text.split(" # ").next().unwrap_or(text).to_owned()
}
