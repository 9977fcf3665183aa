use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;

use headgate_site::file::LARGEST_FILE;
use headgate_tool_tests::fixture::SITE;
use headgate_tools::Object;
use tokio::task::block_in_place;

use super::*;
use crate::admin::{Client, LONGEST_LINE};
use crate::unix::{self, MOST_CONNECTIONS};

fn call(client: &mut Client, tool: &str, arguments: Value) -> std::io::Result<Value> {
    block_in_place(|| client.call(tool, serde_json::from_value(arguments).unwrap())).map(Value::from)
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn the_administrator_is_a_person_who_can_approve() {
    let served = Served::new().await;
    let assistant = served.site.assistant().await;
    let pending = served.site.call(&assistant, "operate_device", write_call()["arguments"].clone()).await;
    let mut client = Client::connect(&served.folder()).unwrap();
    let decision = json!({ "decision": "approve", "confirmation_id": pending["confirmation_id"] });
    assert_eq!(call(&mut client, "respond_to_confirmation", decision).unwrap()["call_state"], "executed");
    served.site.wait_until_on(&["Pump", "Valve B"]).await;
    assert_eq!(served.latest_door("respond_to_confirmation").await, "cli");
}

#[tokio::test]
async fn the_sockets_have_their_modes_and_go_with_the_doors() {
    let mut served = Served::new().await;
    let folder = served.folder();
    let modes = || {
        let mode = |file: std::fs::Metadata| file.permissions().mode() & 0o7777;
        [folder.admin_socket(), folder.mcp_socket()].map(|path| path.metadata().ok().map(mode))
    };
    assert_eq!(modes(), [Some(0o600), Some(0o660)]);
    served.doors = None;
    assert_eq!(modes(), [None, None]);
    assert_eq!(Client::connect(&folder).err().unwrap().kind(), ErrorKind::NotFound);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn the_largest_site_file_fits_and_a_longer_or_broken_line_is_refused() {
    let served = Served::new().await;
    let text = format!("{SITE}#{}", "\"".repeat(LARGEST_FILE - SITE.len() - 1));
    let mut client = Client::connect(&served.folder()).unwrap();
    assert_eq!(call(&mut client, "apply_site", json!({ "text": text })).unwrap()["call_state"], "executed");

    let mut stream = unix::connect(&served.folder().admin_socket()).unwrap();
    stream.write_all(b"stop\n{\"tool\":\"list_keys\"}\n").unwrap();
    stream.write_all(&vec![b' '; LONGEST_LINE + 1]).unwrap();
    let replies: Vec<Value> =
        BufReader::new(stream).lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect();
    let states: Vec<_> = replies.iter().map(|reply| &reply["call_state"]).collect();
    assert_eq!(states, ["refused", "executed", "refused"]);
    assert_eq!(replies[2]["message"], "A call may be 16 MiB at most.");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_command_past_the_limit_is_told_why() {
    let served = Served::new().await;
    let mut clients: Vec<_> =
        (0..=MOST_CONNECTIONS).map(|_| Client::connect(&served.folder()).unwrap()).collect();
    let refused = call(&mut clients[MOST_CONNECTIONS], "list_keys", json!({})).unwrap();
    assert_eq!(refused["message"], "128 commands are connected already. Try again.");
    assert_eq!(call(&mut clients[0], "list_keys", json!({})).unwrap()["call_state"], "executed");
}

#[tokio::test]
async fn a_daemon_that_does_not_answer_is_a_time_out() {
    // The call blocks the only thread that could serve it.
    let served = Served::new().await;
    let mut client = Client::connect(&served.folder()).unwrap();
    client.set_timeout(Duration::from_millis(10)).unwrap();
    assert_eq!(client.call("list_keys", Object::new()).unwrap_err().kind(), ErrorKind::TimedOut);
}
