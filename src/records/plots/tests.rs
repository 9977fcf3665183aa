use headgate_site::{Position, Site};
use jiff::civil::date;

use super::*;
use crate::programs::Recipe;

fn recipe() -> Recipe {
    let stage = |name, days| {
        let name = Name::literal(name);
        Stage { key: StageKey::of(&name), name, days, targets: BTreeMap::new(), guidance: None }
    };
    Recipe {
        stages: vec![stage("a", Some(10)), stage("b", Some(10)), stage("c", Some(5)), stage("d", None)],
        ..Recipe::default()
    }
}

fn march(day: i8) -> Date {
    date(2027, 3, day)
}

fn plot() -> Plot {
    Plot {
        name: Name::literal("Salad"),
        kind: CropKind::Vegetation,
        subject: Name::literal("Lettuce"),
        variety: None,
        color: None,
        place: PlaceId::random(),
        geometry: None,
        started_on: march(1),
        expected_end_on: None,
        ended: None,
        program: None,
        auto_advance: false,
        own: Adjustments::default(),
    }
}

fn course(plot: &Plot) -> Course {
    Course::of(plot, Some(&recipe()))
}

fn starts(plot: &Plot) -> Vec<i8> {
    course(plot).stages.iter().map(|stage| stage.start.unwrap().day()).collect()
}

#[test]
fn a_stage_waits_to_be_confirmed_unless_the_plot_follows_the_calendar() {
    let (mut plot, by) = (plot(), Name::literal("kim"));
    assert_eq!(starts(&plot), [1, 11, 21, 26]);
    assert_eq!([date(2027, 2, 28), march(12)].map(|on| course(&plot).current(on)), [None, Some(0)]);
    assert_eq!(course(&Plot { auto_advance: true, ..plot.clone() }).current(march(11)), Some(1));
    assert!(course(&plot).proposed(march(10)).is_none());
    assert!(course(&plot).confirm(&mut plot, 1, None, march(10), &by).is_err());
    assert!(course(&plot).confirm(&mut plot, 1, Some(march(11)), march(10), &by).is_err());
    assert_eq!(course(&plot).confirm(&mut plot.clone(), 1, None, march(12), &by), Ok(march(11)));

    course(&plot).confirm(&mut plot, 2, Some(march(8)), march(9), &by).unwrap();
    assert_eq!((starts(&plot), course(&plot).current(march(9))), (vec![1, 8, 8, 13], Some(2)));
    assert!(course(&plot).confirm(&mut plot, 1, Some(march(9)), march(9), &by).is_err());
    assert_eq!(
        course(&plot).as_stages().iter().map(|stage| stage.days).collect::<Vec<_>>(),
        [Some(7), Some(5), None]
    );
}

#[test]
fn only_what_is_ahead_can_be_moved_and_later_stages_follow() {
    let (mut plot, today) = (plot(), march(5));
    course(&plot).reschedule(&mut plot, 3, Move::To(march(28)), today).unwrap();
    course(&plot).reschedule(&mut plot, 1, Move::By(2), today).unwrap();
    assert_eq!(starts(&plot), [1, 13, 23, 30]);
    course(&plot).reschedule(&mut plot, 0, Move::Length(6), today).unwrap();
    assert_eq!(starts(&plot), [1, 7, 17, 24]);
    for (index, wanted) in [
        (0, Move::By(1)),
        (1, Move::To(march(4))),
        (2, Move::To(march(7))),
        (1, Move::Length(-1)),
        (1, Move::By(i32::MIN)),
    ] {
        assert!(course(&plot).reschedule(&mut plot, index, wanted, today).is_err());
    }
    assert!(course(&plot).remove(&mut plot, 0, today).is_err());
    course(&plot).reschedule(&mut plot, 3, Move::Length(3), today).unwrap();
    assert_eq!(plot.expected_end_on, Some(march(27)));
}

#[test]
fn day_is_from_sunrise_to_sunset() {
    let at = |latitude| Site { position: Some(Position { latitude, longitude: 0.0 }), ..Site::default() };
    for (site, time, is_day) in [
        (at(52.0), "2027-06-21T04:30Z", true),
        (at(52.0), "2027-12-21T07:30Z", false),
        (at(78.0), "2027-06-21T00:10Z", true),
        (at(78.0), "2027-12-21T12:00Z", false),
        (Site::default(), "2027-12-21T07:30Z", true),
        (Site::default(), "2027-06-21T18:00Z", false),
    ] {
        assert_eq!(is_daytime(&site, time.parse().unwrap()), is_day, "{time}");
    }
}
