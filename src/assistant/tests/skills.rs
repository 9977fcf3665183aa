use super::*;

fn load(name: &str) -> Step {
    Step::call("load_skill", json!({ "name": name }))
}

#[tokio::test]
async fn every_tool_that_a_shipped_skill_names_is_one_that_the_assistant_has() {
    let rig = Rig::new([load("Morning briefing"), Step::say("So.")]).await;
    rig.ask("Brief me").await.unwrap();
    assert!(
        rig.results()[0].contains("## Gather")
            && !rig.last_request()["system"].to_string().contains("## Gather")
    );
    let mut known = rig.offered();
    known.extend(
        rig.site.gate.usable_tools(&person().built_in().identity).map(|tool| tool.spec.name.to_owned()),
    );
    let skills = rig.site.run("list_skills", json!({})).await["skills"].take();
    let folders = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../skills")).unwrap();
    assert_eq!(skills.as_array().unwrap().len(), folders.count());
    for skill in skills.as_array().unwrap() {
        let named: Vec<_> = skill["instructions"].as_str().unwrap().split('`').skip(1).step_by(2).collect();
        assert!(named.len() > 5);
        for name in named {
            assert!(known.iter().any(|tool| tool == name), "{} names {name}", skill["name"]);
        }
    }
}

#[tokio::test]
async fn a_skill_is_read_however_it_was_saved_or_its_fault_is_named() {
    let site = Fixture::new().await;
    let folder = site.directory.path().join("skills/Frost_Watch");
    std::fs::create_dir_all(&folder).unwrap();
    let listed = async |bytes: &[u8]| {
        std::fs::write(folder.join("skill.MD"), bytes).unwrap();
        site.run("list_skills", json!({})).await
    };
    let plain =
        "---\nname: frost-watch\ndescription: Use when: it's cold at bed #3\n---\nCover.\n---\nWait.\n";
    let with = |front: &str| format!("\n--- \n{front}\n---\n\nCover.\n---\nWait.").into_bytes();
    for bytes in [
        plain.as_bytes().to_vec(),
        format!("\u{feff}{}", plain.replace('\n', "\r\n")).into_bytes(),
        format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        with("# Ours\nDescription : \"Use when: it's cold at bed #3\" # quoted"),
        with("description: 'Use when: it''s cold at bed #3'\nmetadata:\n  name: other\nallowed-tools: [a]"),
        with("description: >-\n  Use when: it's cold\n\n  at bed #3\nname: Frost watch # ours"),
        with("description:\n\tUse when: it's cold at bed #3\npublic: No"),
    ] {
        let skill = listed(&bytes).await["skills"][2].take();
        let read = json!([
            skill["name"],
            skill["description"],
            skill["instructions"],
            skill["public"],
            skill["origin"]
        ]);
        assert_eq!(
            read,
            json!(["frost-watch", "Use when: it's cold at bed #3", "Cover.\n---\nWait.", false, "folder"])
        );
    }
    for (bytes, fault) in [
        (b"# Frost".to_vec(), "two lines of"),
        (b"".to_vec(), "two lines of"),
        (with("name: frost"), "no `description:`"),
        (with("description: a\nname: 9"), "starts with a letter"),
        (with("description: a\npublic: maybe"), "true or false"),
        (b"---\ndescription: caf\xe9\n---\nx".to_vec(), "UTF-8"),
        (vec![b'x'; 300_000], "larger"),
    ] {
        let listed = listed(&bytes).await;
        assert!(
            listed["faults"][0].as_str().unwrap().contains(fault) && listed["skills"][4].is_null(),
            "{}",
            listed["faults"]
        );
    }
}

#[tokio::test]
async fn a_stored_skill_has_versions_and_a_stale_edit_loses_nothing() {
    let site = Fixture::new().await;
    let save = async |text: &str, expected_version: u32| {
        let skill = json!({ "name": "commissioning", "description": "Ours", "instructions": text, "expected_version": expected_version });
        site.call(&person(), "save_skill", skill).await
    };
    let get = async |version: Option<u32>| {
        site.run("get_skill", json!({ "name": "commissioning", "version": version })).await
    };
    assert_eq!(save("One", 0).await["version"], 1);
    let (a, b) = tokio::join!(save("Two", 1), save("Two", 1));
    assert_eq!([a, b].iter().filter(|reply| reply["reason_code"] == "target_changed").count(), 1);
    assert_eq!(save("Lost", 0).await["reason_code"], "target_changed");
    assert_eq!(save(&"x".repeat(24_001), 2).await["reason_code"], "invalid_arguments");
    assert!(get(None).await["instructions"] == "Two" && get(Some(1)).await["instructions"] == "One");
    site.run("delete_skill", json!({ "name": "commissioning", "expected_version": 2 })).await;
    assert_eq!(get(None).await["origin"], "shipped");
}

#[tokio::test]
async fn a_skill_chooses_its_model_unless_the_person_has_or_a_tool_has_run() {
    let rig =
        Rig::new([load("deep"), load("deep"), Step::say("A."), read(), load("deep"), Step::say("B.")]).await;
    let skill =
        json!({ "name": "deep", "description": "Hard", "instructions": "Think.", "preferred_model": "opus" });
    rig.site.run("save_skill", skill).await;
    let answer = rig.ask("Hello").await.unwrap();
    assert!(answer.model == "claude-opus-5-5" && answer.fallback.is_none() && rig.results() == ["Think."]);
    assert_eq!(rig.ask("Hello").await.unwrap().model, "claude-sonnet-5-5");
    rig.model.then([load("deep"), Step::say("C.")]);
    let request =
        Request { model: rig.assistant.resolve_model("haiku").await, ..protected(person(), "Hello") };
    assert_eq!(rig.assistant.ask(request, |_| ()).await.unwrap().model, "claude-haiku-5-5");
}
