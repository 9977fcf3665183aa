//! A form's answer that is shown once: a secret to copy, or a sentence.

use askama::Template;

use super::{Language, Page, Shown, words};

words! {
    copy_now = "Copy it now. It cannot be shown again.", "지금 복사하세요. 다시 볼 수 없습니다.";
}

#[derive(Template)]
#[template(path = "secret.html")]
struct ShownOnce<'a> {
    t: Words,
    heading: &'a str,
    advice: &'a str,
    secret: &'a str,
}

pub fn shown_once(language: Language, heading: &str, advice: &str, secret: &str) -> Shown {
    Ok(Page::new(heading.to_owned(), &ShownOnce { t: Words(language), heading, advice, secret })?.narrow())
}

#[derive(Template)]
#[template(ext = "html", source = r#"<p class="note {{ tone }}" role="status">{{ text }}</p>"#)]
struct Told<'a> {
    tone: &'a str,
    text: &'a str,
}

pub fn told(title: String, tone: &str, text: &str) -> Shown {
    Ok(Page::new(title, &Told { tone, text })?.narrow())
}
