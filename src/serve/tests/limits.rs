//! The limits of the sockets, and what a client in a tight loop meets.

use super::stdio::Connection;
use super::*;
use crate::serve::unix::MOST_CONNECTIONS;
use crate::store::testing::count;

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
    client.send("[".repeat(100_000)).await;
    assert_eq!(client.ask("tools/call", read_call()).await["result"]["isError"], false);
}
