use super::*;

impl Served {
    pub async fn rest(&self, key: &str, body: &str) -> Answer {
        let headers = [format!("X-API-KEY: {key}"), format!("Content-Length: {}", body.len())];
        self.request("POST /mcp/tools/call", &[&headers[0], &headers[1]], body).await
    }
}

#[tokio::test]
async fn only_the_description_needs_no_key_and_the_switch_covers_all() {
    let served = Served::new().await;
    let routes = [
        ("GET /mcp/info", 200),
        ("GET /mcp/openapi.json", 200),
        ("GET /mcp/tools/list", 401),
        ("POST /mcp/tools/call", 401),
    ];
    for (route, status) in routes {
        assert_eq!(served.request(route, &[], "").await.status, status, "{route}");
    }
    let listed = served.request("GET /mcp/tools/list", &[&served.bearer()], "").await.json();
    let by_mcp =
        served.post(&[&served.bearer()], &legacy(1, "tools/list", json!({})).to_string()).await.json();
    assert_eq!(listed["tools"], by_mcp["result"]["tools"]);
    served.site.run("set_ai_switch", json!({ "switch": "external-mcp", "on": false })).await;
    for route in routes.map(|(route, _)| route).into_iter().chain(["GET /api/v1/mcp/quality"]) {
        assert_eq!(served.request(route, &[&served.bearer()], "").await.status, 503, "{route}");
    }
}

#[tokio::test]
async fn arguments_come_as_an_object_as_text_or_not_at_all() {
    let served = Served::new().await;
    let given = write_call()["arguments"].clone();
    for arguments in [given.clone(), given.to_string().into()] {
        let body = json!({ "name": "operate_device", "arguments": arguments, "agent_id": "a label" });
        let answer = served.rest(&served.key, &format!("\u{feff}{body}")).await.json();
        assert_eq!(answer["structuredContent"]["call_state"], "pending_approval", "{answer}");
        assert_eq!(answer["content"][0]["text"], answer["structuredContent"].to_string());
    }
    for rest in ["", r#","arguments":null"#, r#","arguments":" ""#, r#","arguments":"{}""#] {
        let answer = served.rest(&served.key, &format!(r#"{{"name":"get_local_time"{rest}}}"#)).await;
        assert_eq!(answer.json()["isError"], false, "{rest}");
    }
    assert_eq!(served.latest_door("get_local_time").await, "rest");
    let unknown = served.rest(&served.key, r#"{"name":"nothing"}"#).await.json();
    assert_eq!(unknown["structuredContent"]["reason_code"], "unknown_tool");
    for (body, cause) in [
        (json!({ "arguments": {} }), "missing field `name`"),
        (json!({ "name": "a", "arguments": [1] }), "must be an object"),
        (json!({ "name": "a", "arguments": "{" }), "must be an object"),
        (json!({ "name": "a", "arguments": format!(r#"{{"a":{}"#, "[".repeat(9999)) }), "recursion limit"),
        (json!({ "name": "operate_device", "arguments": given, "dry_run": true }), "unknown field `dry_run`"),
    ] {
        let refused = served.rest(&served.key, &body.to_string()).await;
        assert_eq!(refused.status, 400);
        refused.assert_says(&[cause]);
    }
    let too_large =
        served.request("POST /mcp/tools/call", &[&served.bearer(), "Content-Length: 4194305"], "").await;
    assert_eq!(too_large.status, 413);
}

#[tokio::test]
async fn call_quality_counts_assistants_calls_for_those_who_may_see_the_logs() {
    let served = Served::new().await;
    let lost = json!({ "name": "get_output_state", "arguments": { "device_id": "A secret" } });
    for call in [write_call(), lost, json!({ "name": "stop" }), json!({ "name": "made_up" })] {
        served.call_with(&served.key, call).await;
    }
    served.rest(&served.key, r#"{"name":"get_local_time"}"#).await;
    let get = async |query: &str, header: &str| {
        served.request(&format!("GET /api/v1/mcp/quality{query}"), &[header], "").await
    };

    let answer = get("?days=1&transport=", &served.bearer()).await;
    let all = answer.json();
    let counts =
        ["calls", "pending", "empty", "refused", "failed", "bundles"].map(|name| all[name].as_u64().unwrap());
    assert_eq!(counts, [5, 1, 1, 1, 1, 2], "{all}");
    assert!(all["read_ms"]["p90"].is_number() && all["by_tool"]["operate_device"]["pending"] == 1);
    assert!(
        ["admin", "tester", "A secret", "made_up"].iter().all(|word| !answer.body.contains(word)),
        "{all}"
    );
    assert_eq!(get("?transport=rest", &served.bearer()).await.json()["calls"], 1);
    for query in ["?days=2", "?days=many", "?transport=pigeon"] {
        assert_eq!(get(query, &served.bearer()).await.status, 400, "{query}");
    }
    assert_eq!(get("", "Accept: */*").await.status, 401);
    for (role, status) in [("monitor", 200), ("guest", 403)] {
        assert_eq!(get("", &served.signed_in(role, role).await.cookie_header()).await.status, status);
    }
}
