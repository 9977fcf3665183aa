//! From a file or a web page to chunks.

use std::collections::BTreeMap;

use encoding_rs::{Encoding, UTF_8};
use serde::{Deserialize, Serialize};

use super::fetch::off_thread;
use super::{Address, Credentials, SourceError, html, pdf};
use crate::knowledge::chunks::{self, Chunk};

pub const LARGEST_FILE: usize = 10 << 20;
/// Indexing it keeps other writes waiting.
pub(super) const MOST_TEXT: usize = 2 << 20;
const MOST_CHUNKS: usize = 5000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Format {
    Text,
    Markdown,
    Html,
    Pdf,
}

/// A byte order mark wins over `label`, and with neither it is UTF-8.
pub fn decode(bytes: &[u8], label: Option<&str>) -> Result<String, SourceError> {
    let named = |label: &str| {
        Encoding::for_label(label.as_bytes())
            .ok_or_else(|| SourceError(format!("{label:?} is not a known encoding")))
    };
    let (text, encoding, is_broken) = label.map_or(Ok(UTF_8), named)?.decode(bytes);
    if is_broken || text.contains('\0') {
        return Err(SourceError(format!(
            "it is not {} text; save it as UTF-8, or name its encoding, such as euc-kr or windows-1252",
            encoding.name()
        )));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// It blocks.
pub fn read(bytes: &[u8], format: Format, encoding: Option<&str>) -> Result<Vec<Chunk>, SourceError> {
    let chunks = match format {
        Format::Text => chunks::of_text("", &decode(bytes, encoding)?),
        Format::Markdown => chunks::of_markdown(&decode(bytes, encoding)?),
        Format::Html => chunks::of_markdown(&html::to_markdown(&decode(bytes, encoding)?)),
        Format::Pdf => {
            let pages = pdf::pages(bytes)?.into_iter().zip(1..);
            pages.flat_map(|(text, number)| chunks::of_text(&format!("page {number}"), &text)).collect()
        }
    };
    if chunks.is_empty() {
        return Err(SourceError::new("it holds no text; a scan or a page made by scripts cannot be read"));
    }
    within_limits(chunks)
}

pub(super) fn within_limits(chunks: Vec<Chunk>) -> Result<Vec<Chunk>, SourceError> {
    if chunks.len() > MOST_CHUNKS || chunks.iter().map(|chunk| chunk.text.len()).sum::<usize>() > MOST_TEXT {
        return Err(SourceError(format!(
            "it has over {} MiB of text or {MOST_CHUNKS} sections",
            MOST_TEXT >> 20
        )));
    }
    Ok(chunks)
}

pub async fn fetch(
    url: &Address,
    credentials: &Credentials,
    encoding: Option<String>,
) -> Result<Vec<Chunk>, SourceError> {
    let (page, credentials) =
        (credentials.get(url, BTreeMap::new(), LARGEST_FILE).await?, credentials.clone());
    off_thread(move || {
        let format = match page.content_type.split(';').next().unwrap_or_default().trim() {
            _ if page.body.starts_with(b"%PDF-") => Format::Pdf,
            "text/html" | "application/xhtml+xml" => Format::Html,
            "text/markdown" => Format::Markdown,
            _ => Format::Text,
        };
        let chunks = read(&page.body, format, encoding.as_deref().or(page.charset()))?;
        let blot = |chunk: Chunk| Chunk {
            sensor: chunk.sensor,
            heading: credentials.blot(&chunk.heading),
            text: credentials.blot(&chunk.text),
        };
        Ok(chunks.into_iter().map(blot).collect())
    })
    .await
}
