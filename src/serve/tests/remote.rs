use std::fs;
use std::io::{Cursor, Write};

use super::*;
use crate::Fingerprint;
use crate::mcp::UNKNOWN_KEY;
use crate::pipe::remote;
use crate::tls::Certificate;

async fn pipe(url: &str, key: &str, pin: Option<Fingerprint>, input: String) -> Result<Vec<u8>, String> {
    let mut output = Vec::new();
    remote::join(url, key, pin, Cursor::new(input), &mut output)
        .await
        .map_err(|error| format!("{error:#}"))?;
    Ok(output)
}

#[tokio::test]
async fn both_eras_pass_over_plain_loopback_and_over_pinned_tls() {
    for scheme in [Scheme::HTTP, Scheme::HTTPS] {
        let served = Served::over(scheme.clone()).await;
        let (url, pin) =
            (format!("{scheme}://{}", served.address), served.doors.as_ref().unwrap().fingerprint());
        for input in conversations() {
            assert_conversation_answered(&pipe(&url, &served.key, pin, input).await.unwrap());
        }
        assert!(pipe(&url, "hgk_wrong", pin, String::new()).await.unwrap_err().ends_with(UNKNOWN_KEY));
    }
}

#[tokio::test]
async fn the_daemons_own_errors_come_through() {
    let served = Served::new().await;
    let input = format!("{{\n{}", modern(1, "tools/call", json!({ "name": "물 주기" })));
    let output = pipe(&format!("http://{}/mcp", served.address), &served.key, None, input).await.unwrap();
    let codes: Vec<_> = messages(&output).iter().map(|answer| answer["error"]["code"].clone()).collect();
    assert_eq!(codes, [-32700, -32602]);
}

#[tokio::test]
async fn a_lost_daemon_is_an_error_for_the_request_and_for_the_pipe() {
    let mut served = Served::new().await;
    let (url, key) = (format!("http://{}", served.address), served.key.clone());
    let ((input, mut client), mut output) = (std::io::pipe().unwrap(), Vec::new());
    let lose_daemon = async move {
        writeln!(client, "{}", modern(1, "tools/call", write_call())).unwrap();
        while !served.site.run("list_pending_confirmations", json!({})).await.to_string().contains("Valve B")
        {
        }
        drop(served.doors.take());
        while TcpStream::connect(served.address).await.is_ok() {}
        writeln!(client, "{}", modern(2, "tools/call", read_call())).unwrap();
    };
    let both = async { tokio::join!(remote::join(&url, &key, None, input, &mut output), lose_daemon) };
    assert!(time::timeout(PATIENCE, both).await.unwrap().0.is_err());
    assert_eq!(messages(&output)[1]["error"]["code"], -32603);
}

#[tokio::test]
async fn a_certificate_that_is_neither_pinned_nor_vouched_for_is_refused() {
    let served = Served::over(Scheme::HTTPS).await;
    let (url, wrong) = (format!("https://{}", served.address), "00".repeat(32).parse().ok());
    let error = pipe(&url, &served.key, wrong, String::new()).await.unwrap_err();
    assert!(error.contains("not the pinned one"), "{error}");
    assert!(pipe(&url, &served.key, None, String::new()).await.is_err());
    let plain =
        read_to_end(&mut served.send("GET /api/health HTTP/1.1\r\nHost: localhost\r\n\r\n").await).await;
    assert!(!plain.contains("HTTP"));
}

#[test]
fn the_key_never_travels_in_clear() {
    let refusal = |url, pin| remote::Remote::new(url, "hgk_key", pin).err().map(|error| error.to_string());
    for url in ["http://192.0.2.1:5700", "http://localhost.example", "http://127.0.0.1.example/mcp"] {
        assert!(refusal(url, None).unwrap().contains("use https"), "{url}");
    }
    for url in ["pi.example:5700", "ftp://localhost", "http://localhost@pi.example"] {
        assert!(refusal(url, None).unwrap().starts_with("write the address"), "{url}");
    }
    assert!(refusal("http://localhost", "00".repeat(32).parse().ok()).unwrap().contains("needs an https"));
    assert_eq!(refusal("http://[::1]:5700", None), None);
}

#[test]
fn a_fingerprint_reads_with_or_without_colons() {
    let fingerprint: Fingerprint = ["AB"; 32].join(":").parse().unwrap();
    assert_eq!(fingerprint.to_string(), "ab".repeat(32));
    assert!("ab".repeat(31).parse::<Fingerprint>().is_err());
}

#[test]
fn the_certificate_is_made_once_and_the_users_own_comes_first() {
    let directory = tempfile::tempdir().unwrap();
    let folder = Folder::new(directory.path());
    let load = || Certificate::load(&folder, vec!["pi".into()]).map(|loaded| loaded.fingerprint.to_string());
    let write = |name, text: String| fs::write(directory.path().join(name), text).unwrap();
    assert_eq!(load().unwrap(), load().unwrap());

    let own = rcgen::generate_simple_self_signed(["farm.example.org".to_owned()]).unwrap();
    write("tls-cert.pem", own.cert.pem());
    assert!(load().unwrap_err().to_string().contains("tls-key.pem"));
    write("tls-key.pem", rcgen::KeyPair::generate().unwrap().serialize_pem());
    assert!(load().unwrap_err().to_string().starts_with("cannot use"));
    write("tls-key.pem", own.key_pair.serialize_pem());
    assert_eq!(load().unwrap(), hex::encode(ring::digest::digest(&ring::digest::SHA256, own.cert.der())));
}
