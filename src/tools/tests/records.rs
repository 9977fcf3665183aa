use headgate_store::testing::execute;
use headgate_tools::testing::Version;
use headgate_tools::{Class, Drawer, Spec, Target};

use super::samples::{site_of, site_text};

#[tokio::test]
async fn a_records_version_is_all_that_its_row_holds() {
    let site = site_of(&site_text()).await;
    let (context, id) = (site.gate.context(), uuid::Uuid::new_v4());
    let after = |sql: &str| {
        execute(&context.store, sql.to_owned().leak());
        Version::of(&[Target::record("jottings", id)], context).unwrap()
    };
    let absent = after("CREATE TABLE jottings (id TEXT PRIMARY KEY, text TEXT)");
    let first = after(&format!("INSERT INTO jottings VALUES ('{id}', 'aphids')"));
    assert_eq!(after("INSERT INTO jottings VALUES ('other', 'rain')"), first);
    assert_ne!(after("UPDATE jottings SET text = 'aphidz'"), first);
    assert!(first != absent && after("DELETE FROM jottings") == absent);
}

#[tokio::test]
async fn a_record_write_does_not_wait_for_an_edit_of_the_site() {
    let site = site_of(&site_text()).await;
    let spec = |class| Spec::new("jot", "Jot", Drawer::Record, class, "");
    let _edit = headgate_tools::testing::lock_site(&site.gate, &spec(Class::Config)).await.unwrap();
    assert!(headgate_tools::testing::lock_site(&site.gate, &spec(Class::Record)).await.is_none());
    let saving = &headgate_tools::find("knowledge_save").unwrap().spec;
    assert!(headgate_tools::testing::lock_site(&site.gate, saving).await.is_none());
}
