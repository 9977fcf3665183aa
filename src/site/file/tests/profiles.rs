//! A site's own profiles.

use super::{EXAMPLE, load};
use crate::file::import;
use crate::{Site, diff};

const OWN: &str = r#"
[profile.lamps]
channels = [1, 2]

[profile.lamps.protocol]
transport = "simulated"
longest_timer_seconds = 60

[board.lamps]
profile = "lamps"

[[output]]
name = "Lamp"
kind = "light"
board = "lamps"
channel = 2
"#;

fn site(own: &str, current: &Site) -> Site {
    load(&format!("{EXAMPLE}{own}"), current)
}

#[test]
fn a_sites_own_profile_is_stored_with_it_and_reaches_its_relays() {
    let stored = serde_json::to_string(&site(OWN, &Site::default())).unwrap();
    let site: Site = serde_json::from_str(&stored).unwrap();
    let relay = site.relay(site.outputs.last().unwrap()).unwrap();
    assert_eq!(relay.profile.longest_timer, Some(std::time::Duration::from_secs(60)));
}

#[test]
fn an_edit_to_a_profile_shows_in_the_difference_and_closes_its_outputs() {
    let old = site(OWN, &Site::default());
    let new = site(&OWN.replace("60", "90"), &old);
    let lines: Vec<_> = diff(&old, &new).iter().map(ToString::to_string).collect();
    assert_eq!(lines, [r#"changed profile "lamps": protocol.longest_timer_seconds from 60 to 90"#]);
    assert_eq!(old.disturbed_by(&new), [old.outputs.last().unwrap().id]);
}

#[test]
fn a_mistake_in_a_profile_is_reported_once_at_its_line() {
    for (right, wrong) in [("60", "\"soon\""), ("[1, 2]", "[2, 1]"), ("longest_timer", "longest_time_")] {
        let text = format!("{EXAMPLE}{}", OWN.replace(right, wrong));
        let mistakes = import(&text, &Site::default()).unwrap_err();
        let [mistake] = &mistakes.found[..] else { panic!("{mistakes}") };
        assert!(text.lines().nth(mistake.line - 1).unwrap().contains(wrong), "{mistake}");
    }
}
