//! English and Korean. A text that lacks either, or an argument in either, does not compile.

use std::time::Duration;

use axum::extract::Query;
use axum::response::{IntoResponse, Response};
use headgate_store::column::word_enum;
use serde::Deserialize;

use super::visit::{Cookie, LocalPath, Visit};

word_enum!(Language, "a language" { English = "en", Korean = "ko" });

/// Declares `Words`, with a method for each text, which a template calls as `{{ t.greeting(name) }}`.
///
/// ```text
/// words! { greeting(name) = "Hello, {name}", "{name} 님, 안녕하세요"; }
/// ```
macro_rules! words {
    ($($text:ident $(($($argument:ident),+))? = $english:literal, $korean:literal;)+) => {
        #[derive(Clone, Copy)]
        pub struct Words(pub $crate::web::console::Language);

        impl Words {
            $(pub fn $text(self $($(, $argument: impl std::fmt::Display)+)?) -> String {
                use $crate::web::console::Language;
                match self.0 {
                    Language::English => std::fmt::format(format_args!($english $($(, $argument = $argument)+)?)),
                    Language::Korean => std::fmt::format(format_args!($korean $($(, $argument = $argument)+)?)),
                }
            })+
        }
    };
}
pub(crate) use words;

words! {
    seconds(count) = "{count} s", "{count}초";
    minutes(count) = "{count} min", "{count}분";
    hours(count) = "{count} h", "{count}시간";
}

impl Language {
    /// The first of ours in an `Accept-Language` header, which browsers send in order of preference.
    pub fn accepted(header: &str) -> Self {
        let mut ours = header.split(',').filter_map(|range| range.split([';', '-']).next()?.parse().ok());
        ours.next().unwrap_or(Self::English)
    }

    /// The other language, and its own name for itself.
    pub fn other(self) -> (Self, &'static str) {
        match self {
            Self::English => (Self::Korean, "한국어"),
            Self::Korean => (Self::English, "English"),
        }
    }

    /// Rounded down to one unit.
    pub fn roughly(self, duration: Duration) -> String {
        match duration.as_secs() {
            seconds @ ..120 => Words(self).seconds(seconds),
            seconds @ ..7200 => Words(self).minutes(seconds / 60),
            seconds => Words(self).hours(seconds / 3600),
        }
    }
}

impl From<Language> for headgate_assistant::Language {
    fn from(language: Language) -> Self {
        match language {
            Language::English => Self::English,
            Language::Korean => Self::Korean,
        }
    }
}

#[derive(Deserialize)]
pub struct Choice {
    to: Language,
    #[serde(default)]
    back: LocalPath,
}

pub async fn choose(visit: Visit, Query(choice): Query<Choice>) -> Response {
    (visit.set_cookie(Cookie::Language, choice.to.as_str()), visit.redirect(choice.back.as_str()))
        .into_response()
}
