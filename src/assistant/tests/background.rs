use std::time::Duration;

use jiff::Timestamp;

use super::*;

impl Rig {
    async fn work_in(&self, hours: u64) -> Result<(), AskError> {
        self.assistant.do_background_work(Timestamp::now() + Duration::from_hours(hours)).await
    }
}

#[tokio::test]
async fn the_summary_comes_when_due_and_can_only_advise() {
    let note = Step::call("create_note", json!({ "note": "Mine" }));
    let rig = Rig::new([lamp_on(), note, Step::say("All is well."), Step::say("Still well.")]).await;
    rig.work_in(0).await.unwrap();
    assert!(rig.model.requests().is_empty());
    rig.site.run("set_assistant", json!({ "summary_hours": 6 })).await;
    rig.work_in(0).await.unwrap();
    assert!(
        rig.results().iter().all(|result| result.contains("insufficient_role")) && rig.results().len() == 2
    );
    let pending = async || rig.site.run("list_advice", json!({ "status": "pending" })).await.to_string();
    rig.work_in(5).await.unwrap();
    assert!(pending().await.contains("All is well.") && pending().await.contains("Built-in summary"));
    rig.work_in(7).await.unwrap();
    assert!(pending().await.contains("Still well.") && !pending().await.contains("All is well."));
    rig.site.run("set_assistant", json!({ "running": false })).await;
    rig.work_in(70).await.unwrap();
    assert_eq!(rig.model.requests().len(), 4);
}

#[tokio::test]
async fn a_passage_is_digested_once_and_then_found_by_other_words() {
    let rig = Rig::unregistered([Step::fail(401), Step::say("Thin sowing. 콜라비, brassica")]).await;
    // "Sow kohlrabi thinly."
    let source = json!({ "name": "Handbook", "kind": "markdown", "data": "U293IGtvaGxyYWJpIHRoaW5seS4=" });
    let search =
        async |query| rig.site.run("knowledge_search", json!({ "query": query })).await["results"][0].clone();
    rig.site.run("add_source", source.clone()).await;
    rig.site.run("add_knowledge", json!({ "content": "A note of mine.", "tags": "a" })).await;
    rig.work_in(0).await.unwrap();
    rig.model.register(&rig.site.gate).await;
    assert!(
        rig.work_in(0).await.is_err()
            && search("kohlrabi").await.is_object()
            && search("콜라비").await.is_null()
    );
    for _ in 0..2 {
        rig.work_in(0).await.unwrap();
        rig.site.run("add_source", source.clone()).await;
    }
    let found = search("콜라비").await;
    assert!(
        found["content"] == "Sow kohlrabi thinly."
            && found["model_digest"] == "Thin sowing. 콜라비, brassica",
        "{found}"
    );
    assert!(rig.model.requests().len() == 2 && rig.offered().is_empty());
}

#[tokio::test]
async fn the_summary_reads_nobodys_personal_notes() {
    let search = || Step::call("knowledge_search", json!({ "query": "kohlrabi" }));
    let rig = Rig::new([search(), Step::say("Yours."), search(), Step::say("Everyone's.")]).await;
    let note = json!({ "content": "Kohlrabi bores me.", "tags": "a", "visibility": "personal" });
    rig.site.run("add_knowledge", note).await;
    rig.ask("Kohlrabi?").await.unwrap();
    assert!(rig.results()[0].contains("bores"));
    rig.site.run("set_assistant", json!({ "summary_hours": 6 })).await;
    rig.work_in(0).await.unwrap();
    assert!(rig.model.requests().len() == 4 && !rig.results()[0].contains("bores"));
}
