//! The manual, as pages, as Markdown and as `llms.txt`. It needs no sign-in, and says nothing of the site.

mod render;

use std::fmt::Write;

use askama::Template;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};
use headgate_records::knowledge::Manual;
use http::StatusCode;
use http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use render::Document;

use super::{Base, VERSION, refuse};

/// In the menu's order, each with its label.
const GUIDES: [(&str, &str); 4] =
    [("overview", "Overview"), ("usage", "Usage"), ("agents", "For agents"), ("changelog", "Changelog")];
const SUMMARY: &str = "The on-site controller for greenhouses, fields, parks and buildings. \
AI assistants see everything and move nothing without a person.";
const PLAIN: &str = "text/plain; charset=utf-8";
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

type Shelf = State<&'static Manual>;

pub fn router(manual: &'static Manual) -> Router {
    let overview =
        async |State(manual): Shelf, Extension(base): Extension<Base>| show(manual, &base, "overview");
    let any = async |State(manual): Shelf, Extension(base): Extension<Base>, Path(name): Path<String>| {
        show(manual, &base, &name)
    };
    Router::new()
        .route("/docs", get(overview))
        .route("/docs/", get(overview))
        .route("/docs/{*name}", get(any))
        .route("/llms.txt", get(index))
        .route("/llms-full.txt", get(everything))
        .with_state(manual)
}

#[derive(Template)]
#[template(path = "docs.html")]
struct Layout<'a> {
    root: &'a str,
    page: &'a Document,
    html: String,
    guides: [(&'a str, &'a str); 4],
    /// On the overview, every other page.
    contents: Vec<Document>,
    version: &'a str,
}

fn show(manual: &Manual, base: &Base, name: &str) -> Response {
    if let Some(file) = manual.file(name) {
        let kind = match name.rsplit('.').next() {
            Some("md") => "text/markdown; charset=utf-8",
            Some("svg") => "image/svg+xml",
            Some("png") => "image/png",
            _ => PLAIN,
        };
        return served(kind, file);
    }
    let (pages, root) = (documents(manual), base.prefix());
    let Some(page) = pages.iter().find(|page| page.name == name) else {
        return refuse(
            StatusCode::NOT_FOUND,
            "not_found",
            "The manual has no such page. It begins at /docs.",
        );
    };
    let contents = pages.iter().filter(|other| name == "overview" && !is_guide(other)).cloned().collect();
    let layout =
        Layout { root, page, html: page.html(manual, root), guides: GUIDES, contents, version: VERSION };
    match layout.render() {
        Ok(html) => served("text/html; charset=utf-8", html),
        Err(error) => refuse(StatusCode::INTERNAL_SERVER_ERROR, "failed", error),
    }
}

async fn index(State(manual): Shelf, Extension(base): Extension<Base>) -> Response {
    let (guides, rest): (Vec<_>, Vec<_>) = documents(manual).into_iter().partition(is_guide);
    let mut text = format!("# Headgate\n\n> {SUMMARY}\n");
    writeln!(text, "\nVersion {VERSION}. Every page in one file: {}", base.link("/llms-full.txt")).ok();
    for (heading, pages) in [("Docs", guides), ("Manual", rest)] {
        writeln!(text, "\n## {heading}\n").ok();
        for page in pages {
            writeln!(text, "- [{}]({})", page.title, base.link(&format!("/docs/{}.md", page.name))).ok();
        }
    }
    served(PLAIN, text)
}

async fn everything(State(manual): Shelf, Extension(base): Extension<Base>) -> Response {
    let mut pages = documents(manual);
    pages.sort_by_key(|page| page.name == "changelog");
    let mut text = format!("Headgate {VERSION}\n");
    for page in pages {
        write!(text, "\n<!-- {} -->\n\n{}", base.link(&format!("/docs/{}.md", page.name)), page.markdown)
            .ok();
    }
    served(PLAIN, text)
}

/// The guides, and then the rest by name.
fn documents(manual: &Manual) -> Vec<Document> {
    let mut pages: Vec<_> =
        manual.all_files().filter_map(|(name, bytes)| Document::read(name, bytes)).collect();
    pages.sort_by_key(|page| {
        (GUIDES.iter().position(|(name, _)| *name == page.name).unwrap_or(usize::MAX), page.name)
    });
    pages
}

fn is_guide(page: &Document) -> bool {
    GUIDES.iter().any(|(name, _)| *name == page.name)
}

fn served(kind: &'static str, body: impl IntoResponse) -> Response {
    ([(CONTENT_TYPE, kind), (CONTENT_SECURITY_POLICY, POLICY), (X_CONTENT_TYPE_OPTIONS, "nosniff")], body)
        .into_response()
}
