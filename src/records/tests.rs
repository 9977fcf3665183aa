use headgate_site::Name;
use headgate_store::testing::{count, fresh};
use serde::{Deserialize, Serialize};

use super::subject::Selection;
use super::*;

record_id!(JottingId);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Jotting(String);

impl Record for Jotting {
    type Id = JottingId;
    const KIND: &'static str = "jotting";

    fn label(&self) -> String {
        self.0.clone()
    }

    fn searched_text(&self) -> Option<String> {
        Some(self.0.clone())
    }
}

fn search(db: &rusqlite::Connection, query: &str) -> Result<Vec<Row<Jotting>>, headgate_store::StoreError> {
    Ok(Selection::default().with_words(Some(query)).page(db, None, 0, 9)?.1)
}

fn stamp() -> Stamp {
    Stamp::now(&Name::literal("admin"))
}

#[test]
fn a_write_that_rests_on_an_old_version_changes_nothing() {
    let (_directory, _, store) = fresh();
    let written = store.write(|db| {
        let (id, jotting) = (JottingId::random(), |text: &str| Jotting(text.into()));
        create(db, id, &jotting("aphids"), &stamp())?;
        assert!(change(db, id, 1, &jotting("thrips"), &stamp())?);
        assert!(!change(db, id, 1, &jotting("mites"), &stamp())? && !delete::<Jotting>(db, id, 1)?);
        let row = get::<Jotting>(db, id)?.unwrap();
        assert_eq!((row.version, row.record), (2, jotting("thrips")));
        assert!(search(db, "aphids")?.is_empty());
        assert!(delete::<Jotting>(db, id, 2)? && list::<Jotting>(db)?.is_empty());
        Ok(())
    });
    written.wait().unwrap();
    assert_eq!(count(&store, "record_words"), 0);
}

#[test]
fn parsed_rows_follow_every_write_and_every_database() {
    static PARSED: memo::Memo<Jotting> = memo::Memo::new();
    let texts = |db: &rusqlite::Connection| {
        Vec::from_iter(PARSED.list(db).unwrap().iter().map(|row| row.record.0.clone()))
    };
    let (first, second, jotting) =
        (JottingId::random(), JottingId::random(), |text: &str| Jotting(text.into()));
    let at = |second| Stamp { at: jiff::Timestamp::from_second(second).unwrap(), ..stamp() };
    // The second database has the same ids and versions, as after a restore.
    for (start, last) in [(0, "thrips"), (10, "slugs")] {
        let (_directory, _, store) = fresh();
        let written = store.write(move |db| {
            create(db, first, &jotting("aphids"), &at(0))?;
            create(db, second, &jotting("mites"), &at(0))?;
            change(db, first, 1, &jotting("ants"), &at(start + 1))?;
            change(db, first, 2, &jotting(last), &at(start + 2))?;
            assert_eq!(texts(db), [last, "mites"]);
            assert!(Rows::ptr_eq(&PARSED.list(db)?, &PARSED.list(db)?));
            change(db, second, 1, &jotting("moths"), &at(0))?;
            assert_eq!(texts(db), [last, "moths"]);
            delete::<Jotting>(db, second, 2)?;
            assert_eq!(texts(db), [last]);
            Ok(())
        });
        written.wait().unwrap();
    }
}

#[test]
fn words_are_found_as_people_write_them() {
    let (_directory, _, store) = fresh();
    let texts = [
        "아침에 관수를 했다",
        "양액 밸브가 샌다",
        "무는 물을 좋아한다",
        "Watered the café's tomatoes",
        "사이 EC가 높다",
    ];
    let written = store.write(move |db| {
        texts.iter().try_for_each(|text| create(db, JottingId::random(), &Jotting((*text).into()), &stamp()))
    });
    written.wait().unwrap();
    let decomposed: String = unicode_normalization::UnicodeNormalization::nfd("관수").collect();
    for (queries, expected) in [
        (&["관수", "관수는", "관수하려면", "아침 관수", &decomposed][..], Some(texts[0])),
        (&["양액밸브", "밸브는"], Some(texts[1])),
        (&["무", "물", "물이", "무를"], Some(texts[2])),
        (&["watering", "TOMATO", "cafe", "how to water a tomato?", "\"tomato* (water:"], Some(texts[3])),
        (&["ec", "ＥＣ"], Some(texts[4])),
        (&["사과", "", "\"", "*", "NEAR(a b)", "tomato NOT", "\0", "관수 밸브"], None),
    ] {
        for query in queries {
            let found = store.read_blocking(|db| search(db, query)).unwrap();
            let found: Vec<_> = found.iter().map(|row| row.record.0.as_str()).collect();
            assert_eq!(found, Vec::from_iter(expected), "{query}");
        }
    }
}
