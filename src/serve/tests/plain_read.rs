use super::*;
use crate::web::plain_read::PlainRead;

const PLAIN: &str = "Content-Type: application/json";
/// Means the same, and is left to rmcp.
const SPELT_OUT: &str = "Content-Type: application/json; charset=utf-8";

struct Case {
    headers: Vec<String>,
    body: String,
}

impl Case {
    fn of(version: &str, call: Value) -> Self {
        let mut headers = vec![
            "Accept: application/json, text/event-stream".to_owned(),
            format!("MCP-Protocol-Version: {version}"),
        ];
        let message = if version == MODERN {
            headers.push("Mcp-Method: tools/call".into());
            headers.push(format!("Mcp-Name: {}", call["name"].as_str().unwrap()));
            modern(7, "tools/call", call)
        } else {
            legacy(7, "tools/call", call)
        };
        Self { headers, body: message.to_string() }
    }

    fn is_recognised(&self, content_type: &str) -> bool {
        let headers = self.headers.iter().map(String::as_str).chain([content_type]);
        let request = headers
            .map(|header| header.split_once(": ").unwrap())
            .fold(http::Request::post("/mcp"), |request, (name, value)| request.header(name, value));
        PlainRead::recognise(&request.body(()).unwrap().into_parts().0, self.body.as_bytes()).is_some()
    }

    /// Without the time of day.
    async fn answer(&self, served: &Served, content_type: &str) -> (u16, bool, String) {
        let (key, length) = (served.bearer(), format!("Content-Length: {}", self.body.len()));
        let headers = self.headers.iter().map(String::as_str).chain([content_type, &key, &length]);
        let answer = served.request("POST /mcp", &headers.collect::<Vec<_>>(), &self.body).await;
        let mut pieces = answer.body.split("farm_local");
        let start = pieces.next().unwrap();
        let timeless = pieces.map(|piece| piece.split_once(',').unwrap().1).chain([start]).collect();
        (answer.status, answer.head.contains("content-type: application/json"), timeless)
    }

    /// Each with one thing missing, doubled or changed.
    fn variations(&self) -> Vec<Self> {
        let with_headers = |headers| Self { headers, body: self.body.clone() };
        let mut cases = Vec::new();
        for (index, header) in self.headers.iter().enumerate() {
            let others = [&self.headers[..index], &self.headers[index + 1..]].concat();
            for instead in [vec![], vec![header.clone(); 2], vec![format!("{header}x")]] {
                cases.push(with_headers([others.clone(), instead].concat()));
            }
        }
        for name in ["Mcp-Session-Id", "Last-Event-Id", "Mcp-Param-X", "Mcp-Method", "Mcp-Name"] {
            cases.push(with_headers([self.headers.clone(), vec![format!("{name}: 1"); 2]].concat()));
        }
        let message: Value = serde_json::from_str(&self.body).unwrap();
        let meta = |key: &str| format!("params _meta io.modelcontextprotocol/{key}");
        let paths =
            ["jsonrpc", "id", "method", "result", "params", "params arguments", "params requestState"]
                .map(str::to_owned)
                .into_iter()
                .chain(["protocolVersion", "clientCapabilities", "clientInfo", "logLevel"].map(meta))
                .chain(["params _meta".into(), "params _meta progressToken".into()]);
        for path in paths {
            for value in
                [json!(null), json!(1.5), json!("x"), json!(LEGACY), json!(MODERN), json!({}), json!([])]
            {
                let mut changed = message.clone();
                *path.split(' ').fold(&mut changed, |value, key| &mut value[key]) = value;
                cases.push(Self { headers: self.headers.clone(), body: changed.to_string() });
            }
        }
        let as_lists = [
            json!(["2.0", "tools/call", 7, message["params"]]),
            legacy(
                7,
                "tools/call",
                json!([
                    message["params"]["name"],
                    {},
                    message["params"]["_meta"].as_object().cloned().unwrap_or_default()
                ]),
            ),
        ];
        cases.extend(as_lists.map(|body| Self { headers: self.headers.clone(), body: body.to_string() }));
        cases
    }
}

#[tokio::test]
async fn a_plain_read_is_answered_as_rmcp_would_answer_it() {
    let served = Served::new().await;
    for version in ["2025-03-26", LEGACY, MODERN] {
        let calls = [
            read_call(),
            json!({ "name": "get_output_state", "arguments": { "device_id": "Nowhere" } }),
            json!({ "name": "get_tool_detail", "arguments": { "tool_name": "nothing" } }),
        ];
        let plain = calls.map(|call| Case::of(version, call));
        assert!(plain.iter().all(|case| case.is_recognised(PLAIN) && !case.is_recognised(SPELT_OUT)));
        for case in plain[0].variations().iter().chain(&plain) {
            assert_eq!(
                case.answer(&served, PLAIN).await,
                case.answer(&served, SPELT_OUT).await,
                "{:?} {}",
                case.headers,
                case.body
            );
        }
    }
    assert_eq!(served.latest_door("get_output_state").await, "mcp_http");
}

#[test]
fn what_may_need_a_person_is_no_plain_read() {
    let through_drawer = json!({ "name": "use_tool", "arguments": { "tool_name": "operate_device" } });
    for version in [LEGACY, MODERN] {
        for call in [write_call(), through_drawer.clone(), json!({ "name": "nothing" })] {
            assert!(!Case::of(version, call).is_recognised(PLAIN));
        }
    }
}
