use super::*;
use crate::mcp::LARGEST_MESSAGE;

impl Served {
    async fn ask(&self, version: &str, method: &str, params: Value) -> Value {
        let name = params["name"].as_str().map(|name| format!("Mcp-Name: {name}"));
        let mut headers = vec![self.bearer(), format!("MCP-Protocol-Version: {version}")];
        let message = if version == MODERN {
            headers.extend(name.into_iter().chain([format!("Mcp-Method: {method}")]));
            modern(1, method, params)
        } else {
            legacy(1, method, params)
        };
        let headers: Vec<_> = headers.iter().map(String::as_str).collect();
        self.post(&headers, &message.to_string()).await.json()
    }

    async fn tools(&self, version: &str) -> Vec<Value> {
        self.ask(version, "tools/list", json!({})).await["result"]["tools"].as_array().unwrap().clone()
    }
}

#[tokio::test]
async fn both_eras_open_with_instructions_and_no_session() {
    let served = Served::new().await;
    let opened = served.post(&[&served.bearer()], &initialize().to_string()).await;
    assert!(!opened.head.contains("mcp-session-id"));
    let result = &opened.json()["result"];
    assert_eq!(
        (&result["protocolVersion"], &result["serverInfo"]["name"]),
        (&json!(LEGACY), &json!("headgate"))
    );
    let discovered = &served.ask(MODERN, "server/discover", json!({})).await["result"];
    assert!(discovered["supportedVersions"].as_array().unwrap().contains(&json!(MODERN)));
    assert!(discovered["instructions"].as_str().unwrap().contains("approval_url"));
    assert_eq!(discovered["instructions"], result["instructions"]);
    assert_eq!(served.request("GET /mcp", &[&served.bearer()], "").await.status, 405);
}

#[tokio::test]
async fn each_key_is_offered_its_own_tools_with_every_annotation() {
    let mut served = Served::new().await;
    let named = |tools: &[Value], name: &str| tools.iter().find(|tool| tool["name"] == name).cloned();
    let hints = |reads: bool| json!({ "readOnlyHint": reads, "destructiveHint": !reads, "idempotentHint": reads, "openWorldHint": false });
    for version in [LEGACY, MODERN] {
        let tools = served.tools(version).await;
        assert!(
            tools.iter().all(|tool| tool["title"].is_string() && tool["inputSchema"]["type"] == "object")
        );
        assert_eq!(named(&tools, "operate_device").unwrap()["annotations"], hints(false));
        assert_eq!(named(&tools, "list_pending_confirmations").unwrap()["annotations"], hints(true));
        assert_eq!(named(&tools, "create_key"), None);
    }
    served.key = served.issue(json!({ "user": "admin", "name": "viewer", "readonly": true })).await;
    let tools = served.tools(MODERN).await;
    assert!(named(&tools, "list_pending_confirmations").is_some());
    assert_eq!(named(&tools, "operate_device"), None);
}

#[tokio::test]
async fn a_write_waits_for_a_person_and_the_key_cannot_be_that_person() {
    let served = Served::new().await;
    for version in [LEGACY, MODERN] {
        let result = &served.ask(version, "tools/call", write_call()).await["result"];
        let body = &result["structuredContent"];
        assert_eq!((&body["call_state"], &result["isError"]), (&json!("pending_approval"), &json!(false)));
        assert_eq!(
            serde_json::from_str::<Value>(result["content"][0]["text"].as_str().unwrap()).unwrap(),
            *body
        );

        let arguments = json!({ "decision": "approve", "confirmation_id": body["confirmation_id"] });
        let approve = json!({ "name": "respond_to_confirmation", "arguments": arguments });
        let refused = &served.ask(version, "tools/call", approve).await["result"];
        assert_eq!(refused["structuredContent"]["reason_code"], "needs_person");
        assert_eq!(refused["isError"], true);
    }
    assert_eq!(served.site.on(), [""; 0]);
    assert_eq!(served.latest_door("operate_device").await, "mcp_http");
}

#[tokio::test]
async fn an_unknown_tool_and_broken_json_are_protocol_errors() {
    let served = Served::new().await;
    for version in [LEGACY, MODERN] {
        let error = &served.ask(version, "tools/call", json!({ "name": "operate_devise" })).await["error"];
        assert_eq!(error["code"], -32602);
        assert!(error["message"].as_str().unwrap().contains("operate_device"));
    }
    for broken in ["{".to_owned(), "[".repeat(100_000)] {
        let answer = served.post(&[&served.bearer()], &broken).await;
        assert_eq!((answer.status, &answer.json()["error"]["code"]), (400, &json!(-32700)));
    }
}

#[tokio::test]
async fn a_key_comes_in_three_ways_and_stops_working_when_revoked() {
    let served = Served::new().await;
    let list = legacy(1, "tools/list", json!({})).to_string();
    let ways = ["Authorization: Bearer", "authorization: bearer", "Authorization: Basic", "X-API-KEY:"];
    let ways = ways.map(|way| format!("{way} {}", served.key));
    for way in &ways {
        assert_eq!(served.post(&[way], &list).await.status, 200, "{way}");
    }
    let missing = served.post(&[], &list).await;
    assert_eq!((missing.status, &missing.json()["error"]), (401, &json!("unauthorized")));
    assert!(missing.head.contains("www-authenticate: bearer"));
    assert_eq!(served.post(&[&format!("{}x", served.bearer())], &list).await.status, 401);

    served.revoke().await;
    for way in &ways {
        let refused = served.post(&[way], &list).await;
        assert_eq!((refused.status, &refused.json()["error"]), (401, &json!("invalid_token")));
        assert!(refused.head.contains("error=\"invalid_token\""));
    }
}

#[tokio::test]
async fn the_largest_body_is_served_and_a_larger_one_is_refused() {
    let served = Served::new().await;
    let ping = legacy(1, "ping", json!({})).to_string();
    let largest = " ".repeat(LARGEST_MESSAGE - ping.len()) + &ping;
    assert_eq!(served.post(&[&served.bearer()], &largest).await.status, 200);

    let too_many = LARGEST_MESSAGE + 1;
    let chunk = format!("{too_many:x}\r\n {largest}");
    for (header, body) in
        [(format!("Content-Length: {too_many}"), ""), ("Transfer-Encoding: chunked".into(), &chunk)]
    {
        let refused = served.request("POST /mcp", &[&served.bearer(), &header], body).await;
        assert_eq!((refused.status, &refused.json()["error"]), (413, &json!("too_large")));
    }
}

#[tokio::test]
async fn a_notes_photo_is_image_content() {
    let (served, data) = (Served::new().await, headgate_tool_tests::samples::PHOTO);
    served.site.run("create_note", json!({ "note": "Spots" })).await;
    served.site.run("attach_photo", json!({ "note_id": "Spots", "filename": "a", "data": data })).await;
    let key = served.issue(json!({ "user": "admin", "name": "viewer" })).await;
    let call = json!({ "name": "get_note_attachment", "arguments": { "note_id": "Spots" } });
    let result = served.call_with(&key, call).await.json()["result"].take();
    let data = result["content"][1]["data"].as_str().filter(|data| data.starts_with("/9j/")).unwrap();
    assert_eq!(result["content"][1], json!({ "type": "image", "data": data, "mimeType": "image/jpeg" }));
    assert_eq!(result.to_string().matches(data).count(), 1);
}
