//! English and Korean. A text that lacks either, or an argument in either, does not compile.

use axum::extract::Query;
use axum::response::{IntoResponse, Response};
pub use headgate_records::assistant::Language;
use serde::Deserialize;

use super::visit::{Cookie, LocalPath, Visit};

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

/// The first of ours in an `Accept-Language` header, which browsers send in order of preference.
pub fn accepted_language(header: &str) -> Language {
    let mut ours = header.split(',').filter_map(|range| range.split([';', '-']).next()?.parse().ok());
    ours.next().unwrap_or(Language::English)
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
