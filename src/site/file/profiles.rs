//! `[profile.NAME]`

use std::sync::Arc;

use headgate_hal::Profile;

use super::MOST_PROFILES;
use super::table::Table;

/// The profiles that a board can name, the site's own first.
pub struct Profiles<'a> {
    /// One with a mistake keeps its name, so that its boards are not blamed as well.
    own: Vec<(&'a str, Option<Arc<Profile>>)>,
}

pub fn read<'a>(file: &Table<'a>) -> Profiles<'a> {
    let own = file.named("profile", "[profile.my-meter]", MOST_PROFILES).into_iter().map(|field| {
        if Profile::named(field.key).is_some() {
            field.at.warn(
                format_args!("this hides the built-in profile {}", field.key),
                "Give it another name, unless that is meant.",
            );
        }
        let profile = match Profile::from_value(field.key, field.value.clone()) {
            Ok(profile) => Some(Arc::new(profile)),
            Err(error) => field.at.source.at(error.offset).refuse(error.cause, ADVICE),
        };
        (field.key, profile)
    });
    Profiles { own: own.collect() }
}

const ADVICE: &str = "Compare it with a built-in profile.";

impl Profiles<'_> {
    pub fn own(&self) -> Vec<Arc<Profile>> {
        self.own.iter().filter_map(|(_, profile)| profile.clone()).collect()
    }

    pub fn choices(&self) -> Vec<(&str, Option<&Arc<Profile>>)> {
        let builtin = Profile::builtin().iter().map(|profile| (profile.name.as_str(), Some(profile)));
        self.own.iter().map(|(name, profile)| (*name, profile.as_ref())).chain(builtin).collect()
    }
}
