//! A form with a file.

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, FromRequest, FromRequestParts, Multipart, Request};
use axum::response::{IntoResponse, Response};
use headgate_tools::Gate;
use http::StatusCode;
use serde::de::DeserializeOwned;

use super::{Person, Posted, Problem};
use crate::web::body;

/// For the other fields, and the lines between the parts.
const SLACK: usize = 64 << 10;

/// The part named `file`. A text field of that name has no file name.
#[derive(Default)]
pub struct File {
    pub name: String,
    pub bytes: Bytes,
}

/// Like [`Posted`], for `multipart/form-data` with a file of about `LARGEST` bytes at most.
pub struct Uploaded<T, const LARGEST: usize>(pub Person, pub T, pub File);

impl<T: DeserializeOwned, const LARGEST: usize> FromRequest<Gate> for Uploaded<T, LARGEST> {
    type Rejection = Response;

    async fn from_request(request: Request, gate: &Gate) -> Result<Self, Response> {
        let (mut parts, body) = request.into_parts();
        // A stranger gets no megabytes of memory.
        Person::from_request_parts(&mut parts, gate).await.map_err(IntoResponse::into_response)?;
        let whole = body::read(body, LARGEST + SLACK).await;
        let whole = whole.map_err(|unread| Problem::new(unread.status(), unread).into_response())?;
        let mut multipart = Request::from_parts(parts.clone(), Body::from(whole));
        DefaultBodyLimit::disable().apply(&mut multipart);
        let (fields, file) = split(multipart)
            .await
            .map_err(|error| Problem::new(StatusCode::BAD_REQUEST, error).into_response())?;
        let Posted(person, form) =
            Posted::from_request(Request::from_parts(parts, fields.into()), gate).await?;
        Ok(Self(person, form, file))
    }
}

/// The other fields come back as a plain form.
async fn split(request: Request) -> anyhow::Result<(String, File)> {
    let mut parts = Multipart::from_request(request, &()).await?;
    let (mut fields, mut file) = (Vec::new(), File::default());
    while let Some(part) = parts.next_field().await? {
        match part.name().unwrap_or_default().to_owned() {
            name if name == "file" => {
                file =
                    File { name: part.file_name().unwrap_or_default().to_owned(), bytes: part.bytes().await? }
            }
            name => fields.push((name, part.text().await?)),
        }
    }
    Ok((url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish(), file))
}
