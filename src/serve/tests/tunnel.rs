use std::sync::Arc;

use headgate_relay::site::Enrolment;
use tokio::net::TcpSocket;
use tokio_rustls::TlsConnector;

use super::browser::PASSWORD;
use super::*;
use crate::Fingerprint;
use crate::web::MOST_CONNECTIONS_EACH;

pub async fn exchange(relay: &Loopback, request: &str) -> Option<String> {
    let stream = TcpStream::connect(relay.ticket.relay.to_string()).await.unwrap();
    let connector = TlsConnector::from(Arc::new(Fingerprint::of(&relay.certificate).pin().unwrap()));
    let mut stream = connector.connect("localhost".try_into().unwrap(), stream).await.ok()?;
    stream.write_all(request.as_bytes()).await.ok()?;
    Some(read_to_end(&mut stream).await)
}

async fn through(relay: &Loopback, headers: &str) -> Option<u16> {
    let request = format!("GET /api/health HTTP/1.1\r\n{headers}\r\nConnection: close\r\n\r\n");
    exchange(relay, &request).await?.get(9..12)?.parse().ok()
}

impl Served {
    pub async fn behind_a_relay() -> Self {
        let served = Self::new().await;
        let relay = Loopback::start(&served.folder()).await.unwrap();
        until(&relay, Some(200)).await;
        Self { relay: Some(relay), ..served }
    }
}

async fn until(relay: &Loopback, status: Option<u16>) {
    let wait = async {
        while through(relay, "Host: localhost").await != status {
            time::sleep(Duration::from_millis(20)).await;
        }
    };
    time::timeout(PATIENCE, wait).await.unwrap();
}

#[tokio::test]
async fn a_running_site_joins_and_leaves_and_answers_visitors_by_its_public_name_alone() {
    let served = Served::new().await;
    let (context, relay) = (served.site.gate.context(), Loopback::start(&served.folder()).await.unwrap());
    until(&relay, Some(200)).await;
    let url = relay.ticket.url();
    assert_eq!(context.link("/mcp"), format!("{url}/mcp"));
    assert_eq!(through(&relay, &format!("Host: {}\r\nOrigin: {url}", &url[8..])).await, Some(200));
    assert_eq!(through(&relay, "Host: localhost\r\nOrigin: https://other.test").await, Some(403));
    assert_eq!(through(&relay, &format!("Host: {}", served.address)).await, Some(403));

    Enrolment::remove(&served.folder()).unwrap();
    until(&relay, None).await;
    time::timeout(PATIENCE, async {
        while context.relay_url.get().is_some() {
            time::sleep(Duration::from_millis(20)).await;
        }
    })
    .await
    .unwrap();
}

#[tokio::test]
async fn one_peer_cannot_take_all_of_the_sites_own_port() {
    let served = Served::new().await;
    let connect = async || {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 2], 0).into()).unwrap();
        socket.connect(served.address).await.unwrap()
    };
    let mut open = Vec::new();
    for _ in 0..MOST_CONNECTIONS_EACH {
        open.push(connect().await);
    }
    assert_eq!(Answer::of(&read_to_end(&mut connect().await).await).status, 503);
    assert_eq!(served.request("GET /api/health", &[], "").await.status, 200);
}

#[tokio::test]
async fn a_visitors_cookies_are_secure_and_their_guesses_do_not_count_against_this_machine() {
    let mut served = Served::behind_a_relay().await;
    let mut known = served.signed_in("admin", "").await;
    for _ in 0..10 {
        assert_eq!(served.browser().sign_in("admin", "wrong").await.status, 403);
    }
    assert_eq!(served.browser().sign_in("admin", PASSWORD).await.status, 429);
    let cookie = known.sign_in("admin", PASSWORD).await.header("set-cookie").to_owned();
    assert!(cookie.starts_with("__Host-headgate_session=") && cookie.ends_with("; Secure"), "{cookie}");
    let local_page = format!("Origin: http://{}", served.address);
    assert_eq!(served.request("POST /stop", &[&known.cookie_header(), &local_page], "").await.status, 403);

    served.relay = None;
    assert_eq!(served.browser().sign_in("admin", PASSWORD).await.status, 303);
}
