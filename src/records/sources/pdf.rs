//! The text of a PDF, which is parsed in a [`child`].

use std::collections::BTreeMap;

use anyhow::{Context as _, bail, ensure};
use lopdf::content::Content;
use lopdf::{Document, Encoding, Object, ObjectId};

use super::SourceError;
use super::document::MOST_TEXT;
use crate::child;

/// The hidden command that runs [`serve`].
pub const COMMAND: &str = "read-pdf";
/// In thousandths of the font's size. A wider gap inside a line is a space.
const WORD_GAP: f32 = 150.0;

/// Each page's text. It blocks.
pub fn pages(pdf: &[u8]) -> Result<Vec<String>, SourceError> {
    let json =
        child::run(&[COMMAND], pdf).map_err(|why| SourceError(format!("the PDF cannot be read: {why}")))?;
    serde_json::from_slice(&json).map_err(SourceError::new)
}

pub fn serve() -> anyhow::Result<()> {
    child::serve(|pdf| {
        extract(pdf).and_then(|pages| Ok(serde_json::to_vec(&pages)?)).map_err(|error| format!("{error:#}"))
    })
}

fn extract(pdf: &[u8]) -> anyhow::Result<Vec<String>> {
    let document = Document::load_mem(pdf)?;
    ensure!(!document.is_encrypted(), "it needs a password");
    let (mut pages, mut bytes) = (Vec::new(), 0);
    for (number, page) in document.get_pages() {
        let text = page_text(&document, page).with_context(|| format!("page {number}"))?;
        bytes += text.len();
        if bytes > MOST_TEXT {
            bail!("it has over {} MiB of text", MOST_TEXT >> 20);
        }
        pages.push(text);
    }
    Ok(pages)
}

/// The library's own extraction joins the last word of a line to the first of the next.
fn page_text(document: &Document, page: ObjectId) -> anyhow::Result<String> {
    let fonts = document.get_page_fonts(page)?;
    let encodings: BTreeMap<_, _> = fonts
        .iter()
        .filter_map(|(name, font)| Some((name.as_slice(), font.get_font_encoding(document).ok()?)))
        .collect();
    let (mut text, mut encoding) = (String::new(), None);
    let (mut height, mut last_height, mut last_letters) = (0.0_f32, 0.0_f32, 0);
    for operation in Content::decode(&document.get_page_content(page))?.operations {
        let number =
            |at: usize| operation.operands.get(at).and_then(|operand| operand.as_float().ok()).unwrap_or(0.0);
        match operation.operator.as_str() {
            "Tf" => {
                encoding = operation.operands.first().and_then(|name| encodings.get(name.as_name().ok()?))
            }
            "BT" => height = 0.0,
            "Tm" => height = number(5),
            "Td" | "TD" => {
                height += number(1);
                // Some programs place each letter by itself, and write their spaces out.
                text.extend((last_letters > 1 && !text.ends_with(char::is_whitespace)).then_some(' '));
            }
            "T*" => text.push('\n'),
            operator @ ("Tj" | "TJ" | "'" | "\"") => {
                if (height - last_height).abs() > 0.5 || !operator.starts_with('T') {
                    text.push('\n');
                }
                let shown = encoding
                    .zip(operation.operands.last())
                    .map(|(encoding, operand)| shown(encoding, operand));
                let shown = shown.unwrap_or_default();
                (last_height, last_letters) = (height, shown.chars().count());
                text.push_str(&shown);
            }
            _ => {}
        }
    }
    Ok(text.replace(|letter: char| letter.is_control() && letter != '\n', " "))
}

fn shown(encoding: &Encoding, operand: &Object) -> String {
    match operand {
        Object::String(bytes, _) => {
            Document::decode_text(encoding, bytes).unwrap_or_else(|_| "\u{fffd}".into())
        }
        Object::Array(parts) => parts.iter().map(|part| shown(encoding, part)).collect(),
        gap if gap.as_float().is_ok_and(|gap| gap < -WORD_GAP) => " ".into(),
        _ => String::new(),
    }
}
