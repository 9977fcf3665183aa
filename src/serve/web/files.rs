//! `/api/files`: what public mode has shared. A stranger's command made it, so it is only ever a download.

use axum::body::Body;
use axum::extract::{Path, RawQuery, State};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use headgate_assistant::public::{SharedFiles, Signature};
use http::StatusCode;
use http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH};
use jiff::Timestamp;
use tokio::fs::File;
use tokio::io::AsyncReadExt;
use url::form_urlencoded::byte_serialize;

use super::refuse;

const CHUNK: usize = 64 << 10;
/// With `attachment`, these keep it from running as a page or a script of this origin.
const HEADERS: [(&str, &str); 6] = [
    ("content-type", "application/octet-stream"),
    ("content-security-policy", "sandbox; default-src 'none'"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-store"),
];

pub async fn download(
    State(files): State<SharedFiles>,
    Path(id): Path<String>,
    RawQuery(query): RawQuery,
) -> Response {
    open(files, id, query).await.unwrap_or_else(|| {
        refuse(StatusCode::NOT_FOUND, "not_found", "This link is wrong, or older than 24 hours.")
    })
}

async fn open(files: SharedFiles, id: String, query: Option<String>) -> Option<Response> {
    let (id, signature): (_, Signature) = (id.parse().ok()?, serde_html_form::from_str(&query?).ok()?);
    let path =
        tokio::task::spawn_blocking(move || files.find(id, &signature, Timestamp::now())).await.ok()??;
    let name: String = byte_serialize(path.file_name()?.as_encoded_bytes()).collect();
    let file = File::open(&path).await.ok()?;
    let own = [
        (CONTENT_DISPOSITION, format!("attachment; filename*=UTF-8''{name}")),
        (CONTENT_LENGTH, file.metadata().await.ok()?.len().to_string()),
    ];
    Some((HEADERS, own, streamed(file)).into_response())
}

/// In pieces, since a file may be large, and many may fetch it at once.
pub fn streamed(file: File) -> Body {
    Body::from_stream(stream::try_unfold(file, |mut file| async move {
        let mut chunk = Vec::with_capacity(CHUNK);
        std::io::Result::Ok((file.read_buf(&mut chunk).await? > 0).then_some((chunk, file)))
    }))
}
