//! What the site's own words are called in the visitor's language.

use headgate_site::Weekday;
use jiff::Timestamp;

use super::Formats;
use super::equipment::measurement_label;

impl Formats {
    pub fn series(&self, sensor: &str, measurement: &str) -> String {
        format!("{sensor} · {}", measurement_label(self.language, measurement))
    }

    pub fn day_name(&self, day: Weekday) -> String {
        self.weekday(jiff::civil::Weekday::Monday.wrapping_add(i64::from(u8::from(day)))).to_owned()
    }

    /// [`Self::when`], for a time as the tools write it.
    pub fn when_local(&self, text: &str) -> String {
        text.parse().map_or_else(|_| text.to_owned(), |at: Timestamp| self.when(at))
    }
}
