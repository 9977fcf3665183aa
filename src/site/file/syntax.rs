//! TOML syntax, with advice for the slips that people and word processors make.

use toml::Spanned;
use toml::de::{DeTable, Error};

use super::source::Source;
use crate::is_invisible;

/// The parser keeps every error, which for megabytes of nonsense would fill a small computer's memory.
const LARGEST_READ_PAST_ERRORS: usize = 128 << 10;

pub fn parse<'a>(source: &Source<'a>) -> Option<DeTable<'a>> {
    if source.text.len() > LARGEST_READ_PAST_ERRORS {
        return DeTable::parse(source.text)
            .map(Spanned::into_inner)
            .map_err(|error| note(source, &[error]))
            .ok();
    }
    let (document, errors) = DeTable::parse_recoverable(source.text);
    note(source, &errors);
    errors.is_empty().then(|| document.into_inner())
}

fn note(source: &Source, errors: &[Error]) {
    let mut errors: Vec<_> =
        errors.iter().map(|error| (error.span().map_or(0, |span| span.start), error.message())).collect();
    errors.sort_by_key(|(offset, _)| *offset);
    // Later errors on a line follow from its first.
    errors.dedup_by_key(|(offset, _)| source.at(*offset).line());
    for (offset, message) in &errors {
        let at = source.at(*offset);
        at.mistake(format_args!("this is not valid TOML: {message}"), advice(at.line_text(), message));
    }
}

/// Never repeats the line, which may hold a password.
fn advice(line: &str, message: &str) -> String {
    if line.contains('\r') {
        return "Save the file with Unix or Windows line ends.".to_owned();
    }
    let code = line.split('#').next().unwrap_or_default().trim_matches([' ', '\t']);
    let unseen = |c: &char| !matches!(c, ' ' | '\t') && (c.is_whitespace() || is_invisible(*c));
    let value = code.split_once('=').map(|(_, value)| value.trim());
    let is_number = |text: &str| text.parse::<f64>().is_ok();
    if let Some(c) = code.chars().find(unseen) {
        return format!("Retype this line: it holds the invisible character U+{:04X}.", u32::from(c));
    }
    match value {
        _ if code.contains(['“', '”', '„', '‘', '’', '«', '»']) => {
            "Replace the curly quotes with straight ones (\")."
        }
        _ if code.starts_with("```") => "Remove this line: it is Markdown.",
        _ if message.contains("duplicate") => {
            "Give it once. Each place, output, input and sequence starts with its own heading, like [[output]]."
        }
        _ if code.starts_with('[') => {
            "Write a heading like [[output]] or [board.relays], and quote a name with spaces or accents: \
             [board.\"Shed relays\"]."
        }
        _ if code.starts_with(['{', '}', ']']) => {
            "Write each step like { outputs = [\"Valve A\"], run = \"10m\" }, with a comma after it."
        }
        _ if code.contains('\\') => "Write a backslash twice, or put the text in single quotes.",
        Some(value) if value.contains(',') && is_number(&value.replace(',', ".")) => {
            "Write a decimal point, not a comma."
        }
        Some(value) if is_number(value) => "Write a number like 7 or 0.5, with no zeros in front.",
        Some(value) if ["true", "false", "yes", "no"].contains(&value.to_lowercase().as_str()) => {
            "Write true or false, in small letters."
        }
        Some(_) => "Put names, times and durations in double quotes, and close every quote and bracket.",
        None => "Write a setting as key = \"value\", and start a comment with #.",
    }
    .to_owned()
}
