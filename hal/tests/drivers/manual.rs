//! The page that lists the profiles is made from them.

#[path = "../../../tests/support/generated.rs"]
mod generated;

use headgate_hal::Profile;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/device-table.md");
const REGENERATE: &str = "HEADGATE_WRITE_DOCS=1 cargo test -p headgate-hal --test drivers device_table";

fn row(profile: &Profile) -> String {
    let Profile { name, description, .. } = profile;
    let levels = if profile.has_levels { ", with levels" } else { "" };
    let channels =
        profile.channels.as_ref().map(|range| format!("{} to {}{levels}", range.start(), range.end()));
    let timer = match profile.longest_timer.map(|longest| longest.as_secs() / 60) {
        Some(minutes @ ..1440) => format!("up to {minutes} min"),
        Some(_) => "yes".to_owned(),
        None if channels.is_some() => "no".to_owned(),
        None => String::new(),
    };
    format!("| [`{name}`](#{name}) | {description} | {} | {timer} |\n", channels.unwrap_or_default())
}

fn section(profile: &Profile) -> String {
    let measurements = profile.measurements.iter().map(|measurement| match measurement.unit.as_str() {
        "" => format!("`{}`", measurement.name),
        unit => format!("`{}` ({unit})", measurement.name),
    });
    let items = [
        ("Measures", measurements.collect::<Vec<_>>().join(", ")),
        ("Set up", profile.setup.join(" ")),
        ("Checked", profile.checked.clone()),
        ("Not checked", profile.not_checked.clone()),
    ];
    let items =
        items.iter().filter(|(_, text)| !text.is_empty()).map(|(label, text)| format!("- {label}: {text}\n"));
    format!("\n## {}\n\n{}", profile.name, items.collect::<String>())
}

#[test]
fn the_device_table_is_up_to_date() {
    let all = |part: fn(&Profile) -> String| {
        Profile::builtin().iter().map(|profile| part(profile)).collect::<String>()
    };
    let page = format!(
        "# Device table\n\n<!-- Made from boards/ by `{REGENERATE}` -->\n\n\
         **None of these has been tried on physical hardware.** For another device, [write a profile](profiles.md).\n\n\
         | Profile | Device | Channels | Timer of its own |\n|---|---|---|---|\n{}{}",
        all(row),
        all(section)
    );
    generated::assert_current(PAGE, &page, REGENERATE);
}
