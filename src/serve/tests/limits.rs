//! The limits of the sockets, and what a client in a tight loop meets.

use headgate_store::testing::count;

use super::stdio::Connection;
use super::*;
use crate::unix::MOST_CONNECTIONS;

#[tokio::test]
async fn a_reader_in_a_tight_loop_is_served_and_a_refused_writer_cannot_flood_the_write_audit() {
    let served = Served::new().await;
    let store = &served.site.gate.context().store;
    let (mut client, before) = (Connection::open(&served).await, count(store, "audit_writes"));
    for _ in 0..130 {
        assert_eq!(client.ask("tools/call", read_call()).await["result"]["isError"], false);
        assert_eq!(served.call_with(&served.key, read_call()).await.reply()["call_state"], "executed");
        assert_eq!(client.ask("tools/call", json!({ "name": "resume" })).await["result"]["isError"], true);
    }
    client.ask("tools/call", write_call()).await;
    store.flush().await.unwrap();
    assert_eq!((count(store, "audit_writes") - before, count(store, "audit_reads")), (120 + 1, 260 + 10));
}

#[tokio::test]
async fn each_socket_tells_a_connection_past_its_limit_why() {
    let served = Served::new().await;
    for socket in [served.folder().mcp_socket(), served.folder().admin_socket()] {
        let mut open = Vec::new();
        for _ in 0..MOST_CONNECTIONS {
            open.push(Connection::to(socket.clone()).await);
        }
        let refusal = Connection::to(socket).await.line().await;
        assert!(refusal.contains("128") && refusal.contains("connected already"), "{refusal}");
    }
}

#[tokio::test]
async fn deep_nesting_is_refused_on_the_socket_and_the_next_call_is_served() {
    let served = Served::new().await;
    let mut client = Connection::open(&served).await;
    let nested = (0..20).fold(json!(1), |inner, _| json!([inner]));
    let call = json!({ "name": "propose_plan", "arguments": { "steps": nested } });
    assert!(client.ask("tools/call", call).await.to_string().contains("16 levels"));
    assert_eq!(client.ask("tools/call", read_call()).await["result"]["isError"], false);
}

#[tokio::test]
async fn a_line_that_cannot_be_read_is_refused_under_its_id_and_the_next_call_is_served() {
    let served = Served::new().await;
    let mut client = Connection::open(&served).await;
    let deep = format!(r#"{{"a":{}{}}}"#, "[".repeat(100_000), "]".repeat(100_000));
    let long = "a".repeat(9 << 20);
    let start = r#"{"jsonrpc":"2.0","method":"tools/call""#;
    for (line, id, code, says) in [
        ("hello".to_owned(), None, -32700, "must be JSON"),
        ("[".repeat(100_000), None, -32700, "128 deep"),
        (format!(r#"{start},"params":{deep},"id":7}}"#), Some(7), -32700, "128 deep"),
        (format!(r#"{start},"id":7,"params":{{"na"#), Some(7), -32700, "must be JSON"),
        (format!(r#"{start},"id":7"#), None, -32700, "must be JSON"),
        (r#"{"id":7,"method":"ping"}"#.to_owned(), Some(7), -32600, "JSON-RPC 2.0"),
        (r#"{"id":7}"#.to_owned(), None, -32600, "JSON-RPC 2.0"),
        (format!(r#"{start},"id":7,"params":"{long}"}}"#), Some(7), -32600, "4 MiB"),
        (format!(r#"{start},"params":"{long}","id":7}}"#), None, -32600, "4 MiB"),
    ] {
        let refusal = client.exchange(line).await;
        assert_eq!((refusal["id"].as_u64(), &refusal["error"]["code"]), (id, &json!(code)), "{refusal}");
        assert!(refusal["error"]["message"].as_str().unwrap().contains(says), "{refusal}");
        let marked = format!("\u{feff}{}\r", modern(1, "tools/call", read_call()));
        assert_eq!(client.exchange(marked).await["result"]["isError"], false);
    }
    client.send(format!(r#"{start},"params":{deep}}}"#)).await;
    assert_eq!(client.ask("tools/call", read_call()).await["result"]["isError"], false);
}
