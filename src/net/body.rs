//! The one reader of a request's body, within limits of size and time.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;

const BODY_WITHIN: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
pub enum Unread {
    #[error("A request must be whole, and {} at most.", size(*.0))]
    TooLarge(usize),
    #[error("A request's body must arrive within {} s.", BODY_WITHIN.as_secs())]
    TooSlow,
}

fn size(bytes: usize) -> String {
    if bytes >= 1 << 20 { format!("{} MiB", bytes >> 20) } else { format!("{} KiB", bytes >> 10) }
}

impl Unread {
    pub fn status(&self) -> StatusCode {
        match self {
            Self::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::TooSlow => StatusCode::REQUEST_TIMEOUT,
        }
    }
}

impl IntoResponse for Unread {
    fn into_response(self) -> Response {
        let error = if matches!(self, Self::TooSlow) { "too_slow" } else { "too_large" };
        super::refuse(self.status(), error, self)
    }
}

pub async fn read(body: Body, most_bytes: usize) -> Result<Bytes, Unread> {
    if body.size_hint().lower() > most_bytes as u64 {
        return Err(Unread::TooLarge(most_bytes));
    }
    tokio::time::timeout(BODY_WITHIN, gather(body, most_bytes)).await.map_err(|_| Unread::TooSlow)?
}

/// Each piece is copied and let go. One that is kept holds on to the whole buffer that it was read into, so a
/// body that came a byte at a time would take thousands of times its size.
async fn gather(body: Body, most_bytes: usize) -> Result<Bytes, Unread> {
    let (mut pieces, mut whole) = (body.into_data_stream(), Vec::new());
    while let Some(piece) = pieces.next().await {
        match piece {
            Ok(piece) if whole.len() + piece.len() <= most_bytes => whole.extend_from_slice(&piece),
            _ => return Err(Unread::TooLarge(most_bytes)),
        }
    }
    Ok(whole.into())
}

#[cfg(test)]
mod tests {
    use axum::extract::{FromRequest, Request};

    use super::*;
    use crate::Json;

    fn trickle() -> Body {
        let buffer = Bytes::from(vec![b'1'; 8192]);
        Body::from_stream(futures_util::stream::iter(0..3).map(move |at| {
            assert!(buffer.is_unique());
            std::io::Result::Ok(buffer.slice(at..=at))
        }))
    }

    #[tokio::test]
    async fn a_trickled_body_holds_on_to_no_buffer_and_has_its_limit() {
        assert_eq!(read(trickle(), 3).await.unwrap(), "111");
        assert!(matches!(read(trickle(), 2).await, Err(Unread::TooLarge(2))));
    }

    #[tokio::test]
    async fn json_is_read_in_the_same_way() {
        let request = Request::builder().header("content-type", "application/json").body(trickle()).unwrap();
        assert_eq!(Json::<u8>::from_request(request, &()).await.unwrap().0, 111);
    }
}
